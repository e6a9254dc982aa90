"""The pipeline that a saved model brings along, and the file through which transformers loads all of its code.

transformers fetches what a file imports only while that file is new to it. This one it checks at every load, and it
imports every other, so a download that was interrupted is completed.
"""

# ruff: noqa: E402, F401
from transformers.utils.versions import require_version

from .errors import LOWEST_TRANSFORMERS

require_version(f"transformers>={LOWEST_TRANSFORMERS}", "This model needs that version: pip install -U transformers")

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from transformers import Pipeline

from .configuration import BertPartialCRFConfig, MannerConfig
from .encoder import TWINS, fastest_precision, make_windower, use_one_thread_if_forked
from .example import Example
from .learner import Learner, LearningTagger
from .memory import Memory
from .modeling import ModelTagger, NERModel, Pushed, take_push_options
from .modeling_crf import BertPartialCRF
from .modeling_manner import MannerForFewShotNER
from .passages import Passage
from .regression import Regression
from .rules import Rules
from .scores import Outputs
from .spans import Tables
from .tagger import Tagger
from .viterbi import decode
from .windows import Window


class FewShotNERPipeline(ModelTagger, LearningTagger, Pushed, Pipeline):  # type: ignore[misc]
    """Finds entities in text of any length, and learns from further examples at once."""

    model: NERModel
    tokenizer: Any

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(self, model: NERModel, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("device") is None and torch.backends.mps.is_available() and not hasattr(model, "hf_device_map"):
            kwargs["device"] = model.device  # transformers would move it to MPS, which is untried
        # "auto" is what `pipeline()` passes unless its caller named a dtype.
        self._chooses_precision = kwargs.get("dtype") == "auto"
        Pipeline.__init__(self, model, *args, **{"task": "token-classification", **kwargs})
        if "task" in kwargs:  # from `pipeline()`. hf_fewner checks as it loads
            self.model.check_tokenizer(self.tokenizer)
        super().__init__(self.model.eval(), make_windower(self.tokenizer, self.model.config))

    @property
    def learner(self) -> Learner:
        return Learner(self.model, self.windower)

    @contextmanager
    def computing(self) -> Iterator[None]:
        use_one_thread_if_forked()
        if self.model.training:  # as a Trainer leaves it
            self.model.eval()
        precision = fastest_precision(self.model.encoder) if self._chooses_precision else None
        with self.device_placement(), torch.autocast(self.model.device.type, precision) if precision else nullcontext():
            yield

    def word_outputs(self, windows: Sequence[Window], tables: Tables) -> np.ndarray:
        with self.computing():
            return super().word_outputs(windows, tables)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """Save the tokenizer and the model, whose method takes the keywords."""
        push = take_push_options(save_directory, kwargs)
        self.model.save_pretrained(save_directory, **kwargs)
        if not kwargs.get("compact") or TWINS in self.model.encoder_origin().update:
            self.tokenizer.save_pretrained(save_directory)
        if push:
            self.push_to_hub(**push)
