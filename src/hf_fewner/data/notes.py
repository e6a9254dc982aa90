"""What a reader skipped or a writer dropped, counted so that a file gives one warning."""

import warnings
from collections import Counter

from ..modeling.errors import InputError, InputWarning


class Notes:
    """Counts by cause, each with the place where it first came up.

    Attributes:
        place: Where the current record is, as `file:line`. Readers and writers keep it up to date.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.place = name
        self.counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, cause: str, count: int = 1) -> None:
        """Count a cause, worded as a plural such as "rejected tasks skipped"."""
        if count:
            self.counts[cause] += count
            self._first.setdefault(cause, self.place)

    def error(self, problem: object) -> InputError:
        """An error at the current record."""
        return InputError(f"{self.place}: {problem}")

    def summary(self) -> str:
        return "; ".join(
            f"{cause}: {count:,}" + (f" (first at {self._first[cause]})" if self._first[cause] != self.name else "")
            for cause, count in self.counts.items()
        )

    def warn(self) -> None:
        if self.counts:
            warnings.warn(f"{self.name}: {self.summary()}.", InputWarning, stacklevel=3)
