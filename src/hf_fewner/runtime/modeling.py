"""What both models do alike: hold an encoder, read windows through it, and save the code that runs them."""

import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from huggingface_hub import HfApi
from safetensors.torch import load_file
from torch import nn
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.dynamic_module_utils import get_relative_import_files
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME, PushToHubMixin, cached_file

from .configuration import ENTRY, NERConfig
from .encoder import (
    ENCODER,
    NO_KERNELS,
    SPECIAL,
    TWINS,
    CompactTokenizer,
    Origin,
    encode_words,
    folder_options,
    has_bert_layers,
    is_in_16_bits,
    piece_kinds,
    send,
    tagging_budget,
    views_in,
    weights_digest,
    word_places,
)
from .errors import InputError, check_file, checksum_of, modes_in, restore_modes, warn
from .example import KEPT_FILES, Example
from .scores import VIEWS, as_numpy, piece_index, regressed
from .spans import Tables
from .tagger import Tagger
from .windows import Packed, Window, Windower, read_by_length

_PUSH_OPTIONS = ("repo_id", "commit_message", "create_pr", "private", "token")
TOKENIZER_FILES = ("tokenizer.json", "added_tokens.json", "special_tokens_map.json")  # which a compact folder lacks
_ROUNDING = 1e-6  # of an update that was added in 32 bits. A gradient step moves a weight more
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_BLOCK = 1024  # values in a disk's block
_COMPARED_PIECES, _OTHER_KINDS = 10_000, 0.02  # the share allows for another version of Unicode


class Pushed(PushToHubMixin):
    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """As in transformers. It then removes any examples that an earlier push published."""
        if options.pop("compact", False):
            raise InputError("a push with `compact=True` needs hf_fewner. Open the model with `hf_fewner.load`.")
        if options.get("private"):
            repo_id = open_repo(repo_id, True, options.get("token"))
        commit: Any = super().push_to_hub(repo_id, **options)
        revision = commit.pr_revision or options.get("revision")
        HfApi(token=options.get("token")).delete_files(commit.repo_url.repo_id, list(KEPT_FILES), revision=revision)
        return commit


class NERModel(Pushed, PreTrainedModel):
    """An encoder for a subclass to put heads on."""

    config: NERConfig
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _supports_sdpa = True
    piece_kinds: torch.Tensor
    folders_with_examples: frozenset[Path] = frozenset()

    def __init__(self, config: NERConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.encoder = encoder or AutoModel.from_config(config.encoder_config)
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None
        self.encoder.use_kernels = False  # a caller may have loaded it with them
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("piece_kinds", torch.zeros(config.encoder_config.vocab_size, dtype=torch.uint8))

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """As in transformers. A compact folder's encoder is fetched, so the model is whole either way."""
        source, config = pretrained_model_name_or_path, kwargs.get("config")
        wants_report, kwargs = kwargs.get("output_loading_info"), NO_KERNELS | kwargs | {"output_loading_info": True}
        is_checked = source is None or check_files(source, kwargs)
        if source is not None and (compact := _compact_setting(config or source, kwargs)):
            origin, state = _read_compact(source, compact, kwargs)
            loaded: Any = super().from_pretrained(
                None, *args, state_dict=state, **kwargs | {"config": config or source}
            )
            model, report = loaded
            model.name_or_path = model.config.name_or_path = os.fspath(source)
            # With the encoder, which passes to every model made from this one. A plain tuple pickles without our code.
            model.encoder.origin = tuple(origin)
        else:
            loaded = super().from_pretrained(source, *args, **kwargs)
            model, report = loaded
            if {ENCODER + name for name, _ in model.encoder.named_parameters()} <= set(report["missing_keys"]):
                raise InputError("its weights lack the encoder. Copy or save it again, with its own config.json.")
        if not (report["missing_keys"] or report["mismatched_keys"]):  # what was not read holds anything
            model.check_values(is_checked)
        model.config.compact = None
        model.finish_loading(source, kwargs)
        return loaded if wants_report else model

    def check_values(self, is_checked: bool) -> None:
        """Refuse weights that are no numbers. Unless their files were checked, look for a block that was wiped."""
        for name, tensor in self.state_dict().items():
            if tensor.is_floating_point() and tensor.numel() and not tensor.is_meta and not tensor.max() < torch.inf:
                raise InputError(
                    f"its weights are damaged: {name} has values that are no numbers. Copy or fit it anew."
                )
        for name, layer in () if is_checked else self.encoder.named_modules():
            if isinstance(layer, nn.Linear) and not layer.weight.is_meta:
                values = layer.weight.detach().flatten()
                if not values[: len(values) // _BLOCK * _BLOCK].view(-1, _BLOCK).any(dim=1).all():
                    warn(f"the model's {name} has a run of zeros. Unless you pruned it, it is damaged: copy it again.")
                    break

    def check_tokenizer(self, tokenizer: PreTrainedTokenizerBase) -> None:
        """Refuse one whose pieces are not those that the model knows by their kinds."""
        known = self.piece_kinds[:_COMPARED_PIECES]
        is_foreign = tokenizer.vocab_size > self.config.encoder_config.vocab_size
        if not is_foreign and not known.is_meta and known.any():
            is_foreign = bool((piece_kinds(tokenizer, len(known)) != known.cpu()).sum() > _OTHER_KINDS * len(known))
        if is_foreign:
            raise InputError("its tokenizer is another model's. Put back the one that it was saved with.")

    def finish_loading(self, source: str | os.PathLike[str], options: dict[str, Any]) -> None:
        """What is left to do once the weights are read from `source`, with these options of `from_pretrained`."""

    @property
    def examples(self) -> list[Example] | None:
        """Those that the model has at hand, or None if it keeps none."""
        return None

    @property
    def reads_all_views(self) -> bool:
        """Whether a regression takes part, which needs more of the encoder than its output."""
        raise NotImplementedError

    def heads(self) -> list[nn.Linear]:
        """The layers on the encoder's output for a word's first piece."""
        raise NotImplementedError

    def tables(self) -> dict[str, torch.Tensor]:
        """All else that `word_outputs` and a `Head` need."""
        raise NotImplementedError

    def tag_scores(self, outputs: torch.Tensor, lengths: Sequence[int]) -> torch.Tensor:
        """`[words, 1 + 4 * types]` log-scores of BIOES tags, with gradients, from the `word_outputs` of some texts."""
        raise NotImplementedError

    def apply_heads(self, views: torch.Tensor) -> torch.Tensor:
        """The outputs of the `heads()` side by side, for `[words, views, hidden]` states."""
        with self.full_precision():
            hidden = self.dropout(views[:, -1].to(self.heads()[0].weight.dtype))
            return torch.hstack([head(hidden) for head in self.heads()]).float()

    def word_outputs(self, views: torch.Tensor, tables: dict[str, torch.Tensor]) -> torch.Tensor:
        """`[words, width]`: those, and then the corrections of any regression."""
        with self.full_precision():
            corrections = [regressed(tables, views.float())] if "word_weights" in tables else []
            return torch.hstack([self.apply_heads(views), *corrections])

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.encoder.set_input_embeddings(value)

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        *,
        keep_examples: bool | None = None,
        compact: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save the weights and config, with the code that runs them where hf_fewner is not installed.

        `keep_examples` adds the examples' texts and labels. By default only a folder that has them already does.
        `compact` names the encoder in place of holding it, which only one without gradient steps allows.
        """
        folder, push = Path(save_directory), take_push_options(save_directory, kwargs, compact=compact)
        setting = None
        if compact:
            setting, state = self.compact_form()
            kwargs |= {"state_dict": state, "max_shard_size": "50GB"}
        folder.mkdir(parents=True, exist_ok=True)
        modes = modes_in(folder)
        if is_main_process:
            keep_examples = self.keeps_examples_in(folder, keep_examples)
            self.save_code(folder)  # first, as it may be refused
            self.save_examples(folder, keep_examples)
        self.config.compact = setting
        try:
            super().save_pretrained(folder, is_main_process, **kwargs)
        finally:
            self.config.compact = None
        if setting and is_main_process and not setting.get("own_tokenizer"):
            named = CompactTokenizer.settings(setting["encoder"], setting["revision"])
            (folder / "tokenizer_config.json").write_text(json.dumps(named, indent=2) + "\n", encoding="utf-8")
            for name in TOKENIZER_FILES:
                (folder / name).unlink(missing_ok=True)
        if is_main_process and (folder / CONFIG_NAME).exists():
            names = {*KEPT_FILES, *(file.name for file in code_files())}
            own = sorted(file for file in folder.iterdir() if file.name in names or _WEIGHTS.fullmatch(file.name))
            _record_checksums(folder, own)
            # safetensors makes its files private to their owner, whatever the umask.
            restore_modes({CONFIG_NAME: (folder / CONFIG_NAME).stat().st_mode} | modes, own)
        if push and is_main_process:  # transformers' own would leave out the code
            self.push_to_hub(**push)

    def compact_form(self) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
        """The config's `compact` and the tensors to store, once they have proved to give this model's weights."""
        origin, state = self.encoder_origin(), self.state_dict()
        rebuilt, own = origin.rebuild({}), {name: state.pop(name) for name in list(state) if name.startswith(ENCODER)}
        if own.keys() != rebuilt.keys() or not all(_is_rounded(own[name], rebuilt[name]) for name in own):
            raise not_compact(self.why_encoder_differs(origin))
        digest = weights_digest(sorted(rebuilt.items()))
        state = {name: _narrowed(tensor) for name, tensor in state.items()} | dict(origin.update)
        setting = {"encoder": origin.encoder, "revision": origin.revision, "digest": digest}
        return setting | ({"own_tokenizer": True} if TWINS in origin.update else {}), state

    def encoder_origin(self) -> Origin:
        """What the encoder was built from, whatever has happened to it since."""
        if not (origin := getattr(self.encoder, "origin", None)):
            raise not_compact("only hf_fewner can tell where the encoder of a full folder came from")
        return Origin(*origin)

    def why_encoder_differs(self, origin: Origin) -> str:
        if steps := self.config.fit_settings.get("steps"):
            return f"its encoder was changed by {steps} gradient steps. A fit with `steps=0` takes none"
        return "its encoder was changed, by gradient steps on it or on its base, or by a save in 16 bits"

    def keeps_examples_in(self, folder: Path, asked: bool | None) -> bool:
        """Whether a save to this folder is to hold the examples. The model remembers the answer."""
        if asked and self.examples is None:
            raise InputError(
                "the model holds no examples to keep: a CRF never does, nor a model that was loaded without them."
            )
        folder = folder.resolve()
        keeps = folder in self.folders_with_examples if asked is None else asked
        self.folders_with_examples = self.folders_with_examples - {folder} | ({folder} if keeps else set())
        return keeps

    def save_examples(self, folder: Path, wanted: bool) -> None:
        """Write the examples if they are wanted, and remove those of an earlier model."""
        for name in KEPT_FILES:
            (folder / name).unlink(missing_ok=True)

    def save_code(self, folder: str | os.PathLike[str]) -> None:
        """Write the Python files that travel with a checkpoint."""
        for file in code_files():
            shutil.copyfile(file, Path(folder, file.name))

    def train(self, mode: bool = True) -> Self:
        """Training changes how good and how sure a model is, so in any loop the scores and the calibration go."""
        if mode:
            self.config.calibration = self.config.tuned_calibration = None
            self.config.fit_settings.pop("calibrated_on", None)
            self.config.outdate_scores()
        return super().train(mode)

    def check_can_learn(self) -> None:
        """Refuse, if learning more would spoil the model."""

    def full_precision(self) -> torch.autocast:
        """A context without autocast: only the encoder may compute in 16 bits."""
        return torch.autocast(self.device.type, enabled=False)

    def encode_pieces(
        self, input_ids: torch.Tensor | None, attention_mask: torch.Tensor | None, **stock: Any
    ) -> tuple[torch.Tensor, torch.Tensor, dict[str, Any]]:
        """A stock tokenizer's rows through the encoder. `stock` holds further arguments of that, or None.

        Returns:
            The `[words, views, hidden]` states, the `[batch, pieces]` kind of each piece, and the `hidden_states`
            and `attentions` for an output.
        """
        if input_ids is None:
            raise InputError("the model tells where words begin from input_ids. Pass them, also beside inputs_embeds.")
        stock = {name: value for name, value in stock.items() if value is not None}
        ids = None if "inputs_embeds" in stock else input_ids
        wants_states = stock.pop("output_hidden_states", self.encoder.config.output_hidden_states)
        every_layer = wants_states or self.reads_all_views
        output = self.encoder(input_ids=ids, attention_mask=attention_mask, output_hidden_states=every_layer, **stock)
        kinds = self.piece_kinds[input_ids]
        if attention_mask is not None:
            kinds = kinds.masked_fill(attention_mask == 0, SPECIAL)
        states = {
            "hidden_states": output.hidden_states if wants_states else None,
            "attentions": output.get("attentions"),
        }
        return views_in(output, piece_index(*word_places(kinds), kinds.numel())), kinds, states


class ModelTagger(Tagger):
    """Tags with a model as it is at each call. It should be in eval mode."""

    def __init__(self, model: NERModel, windower: Windower) -> None:
        self.model, self.windower = model, windower

    @property
    def config(self) -> NERConfig:
        return self.model.config

    @property
    def examples(self) -> list[Example]:
        return self.model.examples or []

    def tables(self) -> Tables:
        return numpy_tables(self.model)

    def word_outputs(self, windows: Sequence[Window], tables: Tables) -> np.ndarray:
        return head_outputs(self.model, windows, tables)


def open_repo(repo_id: str, private: bool | None, token: bool | str | None) -> str:
    """Make a model's repo unless it exists, and give its full name. One that exists would keep its visibility."""
    api = HfApi(token=token)
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
    if private and not api.model_info(repo_id).private:
        raise InputError(
            f"{repo_id} exists and is public, so a private push would publish the model. "
            "Make the repo private in its settings, or name another."
        )
    return repo_id


def check_files(source: str | os.PathLike[str], options: dict[str, Any]) -> bool:
    """Refuse files of weights that are not as they were saved. False if the folder has no checksums to tell by."""

    def find(name: str) -> str | None:
        return cached_file(source, name, _raise_exceptions_for_missing_entries=False, **folder_options(options))

    config = find(CONFIG_NAME)
    checksums = json.loads(Path(config).read_bytes()).get("checksums") if config else None
    for name, checksum in (checksums or {}).items():
        if (_WEIGHTS.fullmatch(name) or name in KEPT_FILES) and (file := find(name)):
            check_file(Path(file), checksum)
    return bool(checksums)


def _record_checksums(folder: Path, files: Sequence[Path]) -> None:
    """In the config, which goes wherever the weights go. Those of the code tell a later save what was edited."""
    values = json.loads((folder / CONFIG_NAME).read_bytes())
    values["checksums"] = {file.name: checksum_of(file) for file in files if file.suffix != ".jsonl"}
    (folder / CONFIG_NAME).write_text(json.dumps(values, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def not_compact(cause: str) -> InputError:
    return InputError(f"the model cannot be compact, as {cause}. To save it in full, leave out `compact=True`.")


def _compact_setting(config: Any, options: dict[str, Any]) -> dict[str, str] | None:
    """That of a config, or of the one in a folder or repo."""
    if isinstance(config, PreTrainedConfig):
        return getattr(config, "compact", None)
    return PreTrainedConfig.get_config_dict(config, **folder_options(options))[0].get("compact")


def _read_compact(
    source: str | os.PathLike[str], setting: dict[str, str], options: dict[str, Any]
) -> tuple[Origin, dict[str, torch.Tensor]]:
    """The origin of a compact folder's encoder, and all weights of its model."""
    if not (isinstance(setting, dict) and {"encoder", "revision", "digest"} <= setting.keys()):
        raise InputError('"compact" in its config.json lacks the encoder, revision or digest. Copy or save it again.')
    stored = load_file(str(cached_file(source, SAFE_WEIGHTS_NAME, **folder_options(options))))
    # Copies, since the file may be saved over while the model lives.
    update = {name: stored.pop(name).clone() for name in list(stored) if name.startswith(ENCODER)}
    origin = Origin(setting["encoder"], setting["revision"], update)
    rebuilt = origin.rebuild(options)
    if weights_digest(sorted(rebuilt.items())) != setting["digest"]:
        raise InputError(
            f"{origin.encoder} and the stored update do not give the encoder that the model was saved with. "
            "Copy the model again, and check that no local folder has that encoder's name."
        )
    widened = {name: value.float() if value.dtype == torch.float16 else value for name, value in stored.items()}
    return origin, rebuilt | {name: value.clone() for name, value in widened.items()}


def _is_rounded(weight: torch.Tensor, exact: torch.Tensor) -> bool:
    weight, exact = weight.cpu(), exact.to(weight.dtype)
    return torch.equal(weight, exact) or (
        weight.shape == exact.shape and torch.allclose(weight, exact, _ROUNDING, _ROUNDING / 2)
    )


def _narrowed(tensor: torch.Tensor) -> torch.Tensor:
    """In half precision if that loses nothing, as with a starter's heads and memory."""
    return tensor.half() if tensor.dtype == torch.float32 and torch.equal(tensor.half().float(), tensor) else tensor


def take_push_options(
    folder: str | os.PathLike[str], options: dict[str, Any], *, compact: bool = False
) -> dict[str, Any] | None:
    """Remove what asks for a push from the options of `save_pretrained`, and give it as those of `push_to_hub`."""
    if not options.pop("push_to_hub", False):
        return None
    given = {key: options.pop(key) for key in _PUSH_OPTIONS if key in options}
    return {"repo_id": Path(folder).resolve().name, "compact": compact or options.get("compact", False)} | given


def code_files() -> list[Path]:
    """Those that travel with a checkpoint."""
    entry = Path(__file__).with_name(f"{ENTRY}.py")
    return sorted({entry, *map(Path, get_relative_import_files(entry))})


@torch.no_grad()
def read_views(
    model: NERModel, windows: Sequence[Window], finish: Callable[[torch.Tensor], torch.Tensor], *, all_views: bool
) -> np.ndarray:
    """`[words, width]`: what `finish` makes of the `[words, views, hidden]` states of the windows' words.

    Without `all_views` it gets only the last view, which is what the heads read.
    """
    device, config = model.device, model.config.encoder_config

    def finished(views: torch.Tensor) -> np.ndarray:
        with model.full_precision():
            return as_numpy(finish(views.float()))

    def read(packed: Packed) -> np.ndarray:
        inputs = (send(torch.from_numpy(array), device) for array in packed)
        return finished(encode_words(model.encoder, *inputs, all_views=all_views))

    return read_by_length(
        windows,
        read,
        width=finished(torch.zeros(1, len(VIEWS), config.hidden_size, device=device)).shape[1],
        pad_id=config.pad_token_id or 0,
        budget=tagging_budget(device, config.hidden_size),
        # In 16 bits, padding changes the rounding, and with it a doubtful entity.
        pads=has_bert_layers(model.encoder) or not is_in_16_bits(model.encoder),
        out_of_memory=(torch.OutOfMemoryError,),
    )


@torch.no_grad()
def head_outputs(model: NERModel, windows: Sequence[Window], tables: Tables | None = None) -> np.ndarray:
    """`[words, width]`: the model's `word_outputs` for the windows' words, by default under its own tables."""
    tensors = (
        {name: torch.from_numpy(table).to(model.device) for name, table in tables.items()} if tables else model.tables()
    )
    return read_views(model, windows, partial(model.word_outputs, tables=tensors), all_views="word_weights" in tensors)


def numpy_tables(model: NERModel) -> dict[str, np.ndarray]:
    """The model's `tables()`, for a `Head`."""
    with model.full_precision():
        return {name: as_numpy(table) for name, table in model.tables().items()}
