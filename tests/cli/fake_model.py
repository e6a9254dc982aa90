"""A stand-in for a fitted model. `python -m tests.cli.fake_model ARGS` is `fewner ARGS` with it in place."""

import os
import re
import signal
import sys
from types import SimpleNamespace

from hf_fewner.cli import tagging
from hf_fewner.cli.app import main

NAMES = {
    "Ada": ("person", 0.9),
    "Alan": ("person", 0.4),
    "Oslo": ("city", 0.8),
    "=SUM": ("city", 0.7),
    "@Bob": ("person", 0.7),
}


class FakeTagger:
    def __init__(self):
        self.types = ["person", "city"]
        self.config = SimpleNamespace(text_hashes={}, training_sets=[])
        self.loads = []
        self.calls = []

    def load(self, model, *, device=None):
        self.loads.append((model, device))
        return self

    def __call__(self, texts):
        self.calls.append(texts)
        if "Ctrl-C" in texts:
            os.kill(os.getpid(), signal.SIGINT)
        if os.environ.get("KILLED_AT") in texts:
            os.kill(os.getpid(), signal.SIGKILL)
        return [[self.entity(match) for match in re.finditer("|".join(NAMES), text)] for text in texts]

    def entity(self, match):
        label, score = NAMES[match[0]]
        return {"entity_group": label, "score": score, "word": match[0], "start": match.start(), "end": match.end()}


if __name__ == "__main__":
    sys.modules["hf_fewner.api"] = SimpleNamespace(load=FakeTagger().load)
    tagging.quiet_transformers = lambda: None
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell makes its background jobs ignore it
    main()
