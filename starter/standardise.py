"""Stores beside a shipped starter how its states are standardised: `python -m starter.standardise starter`."""

import argparse

from safetensors.numpy import save_file

from hf_fewner.hub.load import open_starter
from hf_fewner.lineage import STANDARDISATION_FILE, STARTERS, STARTERS_FOLDER, WEIGHTS
from hf_fewner.runtime.encoder import make_windower
from hf_fewner.runtime.errors import checksum_of
from hf_fewner.runtime.learner import STANDARDISATION, sample_standardisation


def standardise(name: str) -> None:
    """The file names the weights that it is of, so that a test can tell when it is stale."""
    model, tokenizer = open_starter(name)
    parts = sample_standardisation(model, make_windower(tokenizer, model.config))
    folder = STARTERS_FOLDER / name
    notes = {"weights": str(checksum_of(folder / WEIGHTS))}
    save_file(dict(zip(STANDARDISATION, parts, strict=True)), folder / STANDARDISATION_FILE, notes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=STARTERS)
    for name in parser.parse_args().names:
        standardise(name)
