"""Encoding each sentence once, for benchmarks that score one encoder under many supports."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import torch

from hf_fewner import MannerForFewShotNER
from hf_fewner.modeling import encoder as encoders
from hf_fewner.modeling import modeling_manner, tagging
from hf_fewner.modeling.encoder import encode_packed, packed_inputs
from hf_fewner.modeling.windows import Window
from hf_fewner.training.lower_layers import lower_layers_cached


@contextmanager
def remembering(model: MannerForFewShotNER, states: dict[bytes, torch.Tensor] | None = None) -> Iterator[None]:
    """Within the context the encoder, which must not change, reads only windows that are not yet in `states`."""
    states = {} if states is None else states

    def encode_new(encoder, input_ids: torch.Tensor, segment_ids: torch.Tensor) -> torch.Tensor:
        places = [segment_ids == segment for segment in range(1, int(segment_ids.max()) + 1)]
        pieces = [input_ids[place].cpu().numpy() for place in places]
        if new := [ids for ids in pieces if ids.tobytes() not in states]:
            inputs = packed_inputs([Window(ids, ids[:0]) for ids in new], encoder.config)
            ids, segments = (inputs[key].to(model.device) for key in ("input_ids", "segment_ids"))
            hidden = encode_packed(encoder, ids, segments)
            states.update({ids.tobytes(): hidden[segments == segment] for segment, ids in enumerate(new, 1)})
        hidden = torch.zeros(*input_ids.shape, encoder.config.hidden_size, device=model.device)
        for place, ids in zip(places, pieces, strict=True):
            hidden[place] = states[ids.tobytes()]
        return hidden

    def encode_words(encoder, input_ids, segment_ids, word_index) -> torch.Tensor:
        return encode_new(encoder, input_ids, segment_ids).flatten(0, 1)[word_index]

    with (
        patch.object(modeling_manner, "encode_packed", encode_new),
        patch.object(tagging, "encode_words", encode_words),
    ):
        yield


@contextmanager
def remembering_lower_layers(ner, texts: list[str], states: dict[bytes, torch.Tensor]) -> Iterator[None]:
    """The same for tagging these texts with a fitted pipeline, below the layers that its fit may tune."""
    config = ner.model.config
    frozen = config.encoder_config.num_hidden_layers - config.fit_settings["recipe"]["tuned_layers"]
    windows = [window for text in ner.preprocess(texts)[1] for window in text.windows]
    # The quick path for tagging does not call the encoder's modules, so it would pass by the cache.
    with (
        lower_layers_cached(ner.model.encoder, windows, frozen, states),
        patch.object(encoders, "has_bert_layers", lambda _: False),
    ):
        yield
