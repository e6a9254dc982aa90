"""Any BERT-like encoder: fetched and updated, and at work on packed, unpadded or stock rows, on any device."""

import hashlib
import logging
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import torch
from safetensors import SafetensorError
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from .errors import InputError
from .example import is_unspaced
from .scores import VIEWS, piece_index, view_of
from .windows import Window, Windower, pack

_POSITIONS_FROM_ZERO = frozenset(["bert", "distilbert", "electra", "modernbert"])
_POSITIONS_AFTER_PADDING = frozenset(["roberta", "xlm-roberta", "camembert"])

ENCODER = "encoder."  # how the names of its weights begin in a model
DOWN, UP = ".lora_A.default.weight", ".lora_B.default.weight"
TWINS, CAPITAL = f"{ENCODER}twins", f"{ENCODER}capital"  # see `add_twins`
# On CUDA, transformers would fetch kernels from the Hub: that fails offline, and one may have no backward pass.
NO_KERNELS: dict[str, Any] = {"use_kernels": False}
_FETCH_OPTIONS = ("token", "cache_dir", "local_files_only")
_FOLDER_OPTIONS = (*_FETCH_OPTIONS, "revision", "subfolder")
_ROWS_IN_CACHE = 64

Fetched = TypeVar("Fetched")


def cache_first(fetch: Callable[..., Fetched], *arguments: Any, **options: Any) -> Fetched:
    """Fetch from a pinned commit, which cannot change. transformers would ask the Hub about each file all the same."""
    with suppress(OSError, ValueError):
        return fetch(*arguments, **options | {"local_files_only": True})
    return fetch(*arguments, **options)


def load_encoder(source: str | os.PathLike[str], **options: Any) -> PreTrainedModel:
    """A pretrained encoder in fp32. transformers would fill the weights that it cannot find with random ones."""
    options |= {"trust_remote_code": False, "output_loading_info": True, "ignore_mismatched_sizes": True}
    if options.get("local_files_only"):  # where peft is installed, the search for an adapter would not heed it
        options["adapter_kwargs"] = {"local_files_only": True}
    with _without_load_report():
        encoder, report = AutoModel.from_pretrained(source, dtype=torch.float32, **NO_KERNELS | options)
    check_weights(report)
    return encoder


@contextmanager
def _without_load_report() -> Iterator[None]:
    """It warns of the pretraining head, which is dropped on purpose."""
    logger = logging.getLogger("transformers.modeling_utils")

    def is_other(record: logging.LogRecord) -> bool:
        return "LOAD REPORT" not in record.getMessage()

    logger.addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)


def check_weights(report: dict[str, Any]) -> None:
    """Refuse a model if the report of `from_pretrained` shows that its weights do not suit its config."""
    lacking = [*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])]
    if needed := [name for name in lacking if not name.startswith("pooler.")]:
        raise InputError(f"its weights lack {min(needed)}, or hold it in another shape. Copy or save the model again.")


class Origin(NamedTuple):
    """What an encoder can be rebuilt from: one on the Hub, at a commit, and an update for `apply_update`."""

    encoder: str
    revision: str
    update: Mapping[str, torch.Tensor]

    def rebuild(self, options: Mapping[str, Any]) -> dict[str, torch.Tensor]:
        """Its weights in fp32, by their names in a model. `options` are those of `from_pretrained`."""
        with _fetching(self.encoder, self.revision):
            encoder = cache_first(load_encoder, self.encoder, revision=self.revision, **_among(options, _FETCH_OPTIONS))
        try:
            add_twins(encoder, self.update)
            state = {
                ENCODER + name: value for name, value in encoder.state_dict().items() if not name.startswith("pooler.")
            }
            apply_update(state, self.update)
        except (IndexError, KeyError, RuntimeError, ValueError) as error:
            raise InputError(f"the update does not suit the encoder {self.encoder}. Save the model again.") from error
        return state


def add_twins(encoder: PreTrainedModel, update: Mapping[str, torch.Tensor]) -> None:
    """If the update has `TWINS`, give each of those pieces a capitalised twin: its embedding plus the `CAPITAL`."""
    if TWINS in update:
        table: Any = encoder.get_input_embeddings()
        rows = table.weight.data
        # In place, as transformers would take a new layer for one that has yet to be initialised.
        table.weight.data = torch.cat([rows, rows[update[TWINS].long()] + update[CAPITAL].float()])
        table.num_embeddings = encoder.config.vocab_size = len(table.weight)


def apply_update(state: Mapping[str, torch.Tensor], update: Mapping[str, torch.Tensor]) -> None:
    """Add each pair of low-rank factors to its layer's weight, and copy any other tensor, in place."""
    for name, tensor in update.items():
        if name.endswith(DOWN):
            layer, down = name.removesuffix(DOWN), tensor.double()
            weight, up = state[f"{layer}.weight"], update[layer + UP].double()
            # Products of 16-bit factors add up exactly in 64 bits, so every machine gets the same weights.
            for rows, factor in zip(weight.split(_ROWS_IN_CACHE), up.split(_ROWS_IN_CACHE), strict=True):
                rows.copy_((factor @ down).add_(rows))
        elif not name.endswith((UP, TWINS, CAPITAL)):
            state[name].copy_(tensor)


def weights_digest(weights: Iterable[tuple[str, torch.Tensor]]) -> str:
    """Of tensors in the order of their names. A large one may come as several runs of rows, under one name."""
    digest, last = hashlib.sha256(), None
    for name, tensor in weights:
        digest.update(b"" if name == last else name.encode())
        digest.update(tensor.float().contiguous().numpy().data)
        last = name
    return digest.hexdigest()


class CompactTokenizer:
    """What `AutoTokenizer` finds in a compact folder. It gives the tokenizer of the encoder that the folder names."""

    @classmethod
    def register_for_auto_class(cls) -> None:
        """transformers calls this on a folder's own class."""

    @classmethod
    def settings(cls, encoder: str, revision: str) -> dict[str, Any]:
        """The folder's `tokenizer_config.json`."""
        auto_map = {"AutoTokenizer": [None, f"{__name__.rpartition('.')[2]}.{cls.__name__}"]}
        return {"auto_map": auto_map, "fetched_from": [encoder, revision]}

    @staticmethod
    def named_in(source: str | os.PathLike[str], **options: Any) -> list[str] | None:
        """The encoder and revision to fetch a folder's tokenizer from, or None if the folder has its own."""
        return get_tokenizer_config(source, **folder_options(options)).get("fetched_from")

    @classmethod
    def from_pretrained(cls, source: str | os.PathLike[str], **options: Any) -> PreTrainedTokenizerBase:
        if not (named := cls.named_in(source, **options)):
            raise InputError(f"the tokenizer_config.json of {source} names no encoder. Copy or save the model again.")
        return fetch_tokenizer(*named, **options)


def fetch_tokenizer(encoder: str, commit: str, /, **options: Any) -> PreTrainedTokenizerBase:
    """`options` are those that a compact folder was opened with. What only locates that folder is left out."""
    dropped = {"revision", "subfolder", "code_revision", "trust_remote_code", "config", "name_or_path"}
    options = {name: value for name, value in options.items() if name not in dropped and not name.startswith("_")}

    def fetch(**options: Any) -> PreTrainedTokenizerBase:
        tokenizer = AutoTokenizer.from_pretrained(encoder, revision=commit, trust_remote_code=False, **options)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes if it finds no files
            raise OSError("there are no tokenizer files")
        return tokenizer

    with _fetching(encoder, commit):
        return cache_first(fetch, **options)


@contextmanager
def _fetching(encoder: str, revision: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"a compact model needs its encoder, {encoder} at revision {revision}, which could not be fetched from the "
            "Hugging Face Hub or read from its cache. Check the connection, or use a model that is saved in full."
        ) from error


def folder_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those options of `from_pretrained` that find a file of the same folder or repo."""
    return _among(options, _FOLDER_OPTIONS)


def _among(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def make_windower(tokenizer: PreTrainedTokenizerBase, config: PreTrainedConfig) -> Windower:
    """The windower for a model of ours, given its tokenizer and config."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{type(tokenizer).__name__} gives no offsets. Use an encoder that has a tokenizer.json.")
    settings, made = window_settings(tokenizer, config), vars(tokenizer).get("shared_windowers", {})
    if (key := tuple(settings.values())) not in made:
        made[key] = Windower(tokenizer.backend_tokenizer, **settings)
    return made[key]


def share_windowers(tokenizer: PreTrainedTokenizerBase) -> None:
    """Let all models with this tokenizer, which must not change any more, use one windower. Each holds a copy of it."""
    vars(tokenizer).setdefault("shared_windowers", {})


def window_settings(tokenizer: PreTrainedTokenizerBase, config: PreTrainedConfig) -> dict[str, Any]:
    """The keywords of that windower."""
    # RoBERTa and its kin keep their first two positions for padding.
    positions = getattr(config.encoder_config, "max_position_embeddings", 512) - 2
    sizes = {"max_pieces": min(config.window_size, positions), "unknown_id": tokenizer.unk_token_id or 0}
    return sizes | {"syllables": config.syllables}


def packed_inputs(
    windows: Sequence[Window], config: PreTrainedConfig, *, all_views: bool = False
) -> dict[str, torch.Tensor]:
    """The fields of `Packed` as tensors, with `last_index` only for `all_views`.

    An encoder that is not known to take packed rows gets padded ones.
    """
    packed = pack(windows, pad_id=config.pad_token_id or 0, share_rows=can_pack(config))
    return {
        name: torch.from_numpy(array) for name, array in packed._asdict().items() if all_views or name != "last_index"
    }


def encode_packed(encoder: PreTrainedModel, input_ids: torch.Tensor, segment_ids: torch.Tensor) -> torch.Tensor:
    """`[rows, length]` ids and segments to `[rows, length, hidden]`. No piece sees another segment."""
    return _run_packed(encoder, input_ids, segment_ids).last_hidden_state


def _run_packed(encoder: PreTrainedModel, input_ids: torch.Tensor, segment_ids: torch.Tensor, **options: Any) -> Any:
    config = encoder.config
    if not can_pack(config):
        return encoder(input_ids=input_ids, attention_mask=(segment_ids > 0).long(), **options)

    together = segment_ids[:, :, None] == segment_ids[:, None, :]  # [rows, length, length]
    places = torch.arange(input_ids.shape[1], device=input_ids.device)
    position_ids = (places - together.byte().argmax(dim=2)) * (segment_ids > 0)
    if config.model_type in _POSITIONS_AFTER_PADDING:
        position_ids = position_ids + config.pad_token_id + 1

    def additive(visible: torch.Tensor) -> torch.Tensor:
        # A boolean mask would be silently wrong under eager attention.
        return torch.zeros_like(visible, dtype=encoder.dtype).masked_fill_(~visible, -torch.inf)[:, None]

    mask: torch.Tensor | dict[str, torch.Tensor] = additive(together)
    if config.model_type == "modernbert":
        near = (places[:, None] - places).abs() <= config.local_attention // 2
        mask = {"full_attention": additive(together), "sliding_attention": additive(together & near)}
    return encoder(input_ids=input_ids, attention_mask=mask, position_ids=position_ids, **options)


def views_in(output: Any, index: torch.Tensor) -> torch.Tensor:
    """An encoder's output as the `[words, views, hidden]` states at a `[4, words]` piece index.

    Only the last view, unless the output has the `hidden_states`.
    """
    layers = [*(output.get("hidden_states") or [None])[:-1], output.last_hidden_state]
    views = VIEWS if len(layers) > 1 else VIEWS[-1:]
    return torch.stack([view_of(view, layers[view.layer(len(layers) - 1)].flatten(0, 1), index) for view in views], 1)


def encode_views(
    encoder: PreTrainedModel, input_ids: torch.Tensor, segment_ids: torch.Tensor, index: torch.Tensor, all_views: bool
) -> torch.Tensor:
    """`views_in` for packed rows."""
    return views_in(_run_packed(encoder, input_ids, segment_ids, output_hidden_states=all_views), index)


def encode_words(
    encoder: PreTrainedModel,
    input_ids: torch.Tensor,
    segment_ids: torch.Tensor,
    word_index: torch.Tensor,
    last_index: torch.Tensor,
    *,
    all_views: bool,
) -> torch.Tensor:
    """The `[words, views, hidden]` states of rows that hold one window each, by the quickest way for tagging."""
    index = piece_index(word_index, last_index, input_ids.numel())
    if has_bert_layers(encoder):
        return encode_unpadded(encoder, input_ids, segment_ids > 0, index, all_views)
    return encode_views(encoder, input_ids, segment_ids, index, all_views)


def can_pack(config: PreTrainedConfig) -> bool:
    return config.model_type in _POSITIONS_FROM_ZERO | _POSITIONS_AFTER_PADDING


_LIKE_BERT = frozenset(["bert", "roberta", "xlm-roberta", "camembert", "electra"])


def has_bert_layers(encoder: Any) -> bool:
    """Whether the encoder is embeddings followed by all of its layers, and those are BERT's."""
    config = encoder.config
    return (
        config.model_type in _LIKE_BERT
        and not getattr(config, "is_decoder", False)
        and not hasattr(encoder, "embeddings_project")
        and len(encoder.encoder.layer) == config.num_hidden_layers  # training may look the lower ones up
    )


def encode_unpadded(
    encoder: Any, input_ids: torch.Tensor, real: torch.Tensor, index: torch.Tensor, all_views: bool
) -> torch.Tensor:
    """The `[words, views, hidden]` states at a piece `index` of `[rows, length]` ids, with padding where not `real`.

    No padding is computed, and the last layer leaves out the pieces that nobody reads. Attention takes each run of
    rows of one length by itself: in 16 bits, its rounding would otherwise depend on the longest text of the batch.
    """
    kept = real.flatten().nonzero()[:, 0]  # [pieces], places in the flattened rows
    index = (real.flatten().cumsum(dim=0) - 1)[index]  # among those
    hidden = encoder.embeddings(input_ids=input_ids).flatten(0, 1).index_select(0, kept)
    runs = [(len(list(rows)), length) for length, rows in groupby(real.sum(dim=1).tolist())]
    # A product with a single row is rounded in another way, so one more piece goes along.
    layers, wanted, views = encoder.encoder.layer, pad(index[0], (0, 1)), []
    for depth, layer in enumerate(layers):
        if all_views:
            views += [view_of(view, hidden, index) for view in VIEWS if view.layer(len(layers)) == depth]
        context = _attend(layer.attention.self, hidden, runs)
        if layer is layers[-1]:
            context, hidden = context.index_select(0, wanted), hidden.index_select(0, wanted)
        hidden = layer.feed_forward_chunk(layer.attention.output(context, hidden))
    return torch.stack([*views, hidden[:-1]], dim=1)


def _attend(attention: Any, hidden: torch.Tensor, runs: Sequence[tuple[int, int]]) -> torch.Tensor:
    """`[pieces, hidden]` states to their context, for `runs` of so many rows of some length."""
    sizes, contexts = [rows * length for rows, length in runs], []
    projected = (projection(hidden).split(sizes) for projection in (attention.query, attention.key, attention.value))
    for run, *parts in zip(runs, *projected, strict=True):
        # Each is [rows, heads, length, head size].
        query, key, value = (part.view(*run, attention.num_attention_heads, -1).transpose(1, 2) for part in parts)
        contexts.append(scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(-1, hidden.shape[1]))
    return torch.cat(contexts)


OPENS_WORD, CONTINUES_WORD, STANDS_ALONE, SPECIAL, CONTINUES_CHARACTER = range(5)

# Byte-level vocabularies spell a printable byte as itself, and the others as the characters from 256 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + rank): byte for rank, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}


def piece_kinds(tokenizer: PreTrainedTokenizerBase, vocabulary_size: int) -> torch.Tensor:
    """`[vocabulary]`: the part that each piece plays in a word."""
    vocabulary = tokenizer.get_vocab()
    counts = {mark: sum(piece.startswith(mark) for piece in vocabulary) for mark in ("##", "Ġ", "▁")}
    mark = max(counts, key=counts.__getitem__)
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    kinds = [OPENS_WORD] * vocabulary_size
    for piece, index in vocabulary.items():
        if index < vocabulary_size:
            kinds[index] = SPECIAL if index in special else _kind(piece, mark)
    return torch.tensor(kinds, dtype=torch.uint8)


def _kind(piece: str, mark: str) -> int:
    """The kind of an ordinary piece. `mark` is WordPiece's sign of a continuation, or else the sign of a space."""
    bare = piece.removeprefix(mark)
    continues = (bare != piece) == (mark == "##")
    if mark == "Ġ" and bare and bare[0] in _BYTES:
        data = bytes(_BYTES.get(character, 0) for character in bare)
        if 0x80 <= data[0] < 0xC0:
            return CONTINUES_CHARACTER
        # The first bytes of a character tell its script, so any ending will do.
        bare = (data + b"\xa0" * 3).decode(errors="replace")
    if bare and (is_unspaced(bare[0]) or unicodedata.category(bare[0])[0] not in "LNM"):
        return STANDS_ALONE
    return CONTINUES_WORD if continues else OPENS_WORD


def word_starts(kinds: torch.Tensor) -> torch.Tensor:
    """`[batch, pieces]` kinds to whether each piece is the first of a word."""
    places = torch.arange(kinds.shape[1], device=kinds.device)
    characters = kinds.gather(1, (places * (kinds != CONTINUES_CHARACTER)).cummax(dim=1).values)
    before = pad(characters[:, :-1], (1, 0), value=SPECIAL)
    continues = (kinds == CONTINUES_WORD) & ((before == OPENS_WORD) | (before == CONTINUES_WORD))
    continues |= (kinds == CONTINUES_CHARACTER) & (before != SPECIAL)
    return (kinds != SPECIAL) & ~continues


def word_places(kinds: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The `[words]` places of each word's first piece and of its last, in the flattened `[batch, pieces]`."""
    starts = word_starts(kinds)
    goes_on = pad(((kinds != SPECIAL) & ~starts)[:, 1:], (0, 1))
    return starts.flatten().nonzero()[:, 0], ((kinds != SPECIAL) & ~goes_on).flatten().nonzero()[:, 0]


def spread_over_pieces(word_scores: torch.Tensor, kinds: torch.Tensor, impossible: float) -> torch.Tensor:
    """`[words, tags]` IOB2 log-probabilities as `[batch, pieces, tags]`. A word's later pieces continue its entity."""
    starts = word_starts(kinds)
    outside = word_scores.new_full((1, word_scores.shape[1]), impossible)
    outside[0, 0] = 0
    word_of_piece = starts.flatten().cumsum(dim=0).view_as(starts) * (kinds != SPECIAL)
    scores = torch.cat([outside, word_scores])[word_of_piece]
    inside = torch.logaddexp(scores[..., 1::2], scores[..., 2::2])
    continued = torch.stack([torch.full_like(inside, impossible), inside], dim=-1).flatten(-2)
    return torch.where(starts[..., None], scores, torch.cat([scores[..., :1], continued], dim=-1))


_IMPORTED_BY = os.getpid()
_FEWEST_PIECES, _MOST_PIECES = 512, 65536
_NARROWEST_FOR_16_BITS = 256  # in a narrower encoder, casting costs more than it saves


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bf16. Emulation is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and (torch.cpu._is_amx_tile_supported() or torch.cpu._is_avx512_bf16_supported())


def fastest_precision(encoder: PreTrainedModel) -> torch.dtype | None:
    """The 16-bit type to autocast an fp32 encoder to, or None if it is best left as it is."""
    if encoder.dtype != torch.float32 or encoder.config.hidden_size < _NARROWEST_FOR_16_BITS:
        return None
    if has_fast_bfloat16(encoder.device):
        return torch.bfloat16
    has_tensor_cores = encoder.device.type == "cuda" and torch.cuda.get_device_capability(encoder.device) >= (7, 0)
    return torch.float16 if has_tensor_cores else None


def is_in_16_bits(encoder: PreTrainedModel) -> bool:
    kind = encoder.device.type
    return encoder.dtype != torch.float32 or (torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind))


def pieces_in_free_memory(device: torch.device, hidden_size: int) -> int:
    """How many pieces a CUDA device can encode at once in half of its free memory."""
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    bytes_a_piece = 4 * 32 * hidden_size  # in fp32, a layer's intermediate values and attention weights, with room
    pieces = (torch.cuda.mem_get_info(device)[0] + idle) // 2 // bytes_a_piece
    return min(max(pieces, _FEWEST_PIECES), _MOST_PIECES)


def use_one_thread_if_forked() -> None:
    """A forked process inherits OpenMP's record of its threads but not the threads, and would wait for them forever."""
    if os.getpid() != _IMPORTED_BY:
        torch.set_num_threads(1)


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """The tensor on the device. Only CUDA is sure to read the source before a copy that does not wait returns."""
    return tensor.to(device, non_blocking=device.type == "cuda")


_PIECES_AT_ONCE = {"cpu": 2048}
_PIECES_AT_ONCE_ON_AN_ACCELERATOR = 16384
_UNPADDED_PIECES_ON_A_CPU = 1024  # as none is wasted, a batch can be small enough for the cache


def piece_budget(device: torch.device) -> int:
    """How many pieces to encode in one call."""
    return _PIECES_AT_ONCE.get(device.type, _PIECES_AT_ONCE_ON_AN_ACCELERATOR)


def tagging_budget(device: torch.device, hidden_size: int) -> int:
    """The same without gradients."""
    if device.type == "cuda":
        return pieces_in_free_memory(device, hidden_size)
    return _UNPADDED_PIECES_ON_A_CPU if device.type == "cpu" else piece_budget(device)


def choose_device(name: str | int | torch.device | None = None) -> torch.device:
    """The named device, or else CUDA if it is present, or the CPU. Apple's MPS is untried, so it must be named."""
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if isinstance(name, int):
        name = "cpu" if name < 0 else f"cuda:{name}"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"there is no device {str(name)!r} here. Use cpu, or cuda or mps where present.") from error
