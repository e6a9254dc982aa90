"""The look of the docs' plots."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def panels_saved_to(file: Path, count: int, inches: tuple[float, float]) -> Iterator[list]:
    """A row of panels to draw on. The same drawing gives the same bytes, so a rerun leaves no diff."""
    from matplotlib import pyplot

    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    pyplot.rcParams |= {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    figure, panels = pyplot.subplots(1, count, figsize=inches, layout="constrained", squeeze=False)
    yield list(panels[0])
    figure.savefig(file, metadata={"Date": None, "Creator": None})
