"""Train a starter: `python -m starter.train starter -o runs/starter`. Run it again to resume."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from peft import LoraConfig, inject_adapter_in_model
from transformers import AutoModel, AutoTokenizer, TrainerCallback, set_seed
from transformers.trainer_utils import get_last_checkpoint

from benchmarks.domains import add_data_flag
from hf_fewner import EpisodicTrainer, EpisodicTrainingArguments, MannerForFewShotNER
from hf_fewner.hub.load import open_starter
from hf_fewner.hub.starters import read_update
from hf_fewner.lineage import SMALL_STARTER, STARTERS
from hf_fewner.runtime.encoder import DOWN, UP, choose_device, has_fast_bfloat16
from starter.episodes import Episodes
from starter.prepare import prepared
from starter.recipes import RECIPES, pool_weights
from starter.saving import save_small_starter, save_starter

_RANK = 32
_HEAD_RATE = 2e-4
# Lower layers stay as they are, which saves a sixth of the work.
_TUNED_LAYERS = list(range(4, 12))


class Snapshots(TrainerCallback):
    """Keeps the update of every checkpoint, for `starter.dev_scores`."""

    def __init__(self, save: Callable[[Path], None]) -> None:
        self.save = save

    def on_save(self, args, state, control, **kwargs) -> None:
        self.save(Path(args.output_dir, f"step-{state.global_step}"))


def quick_to_train(model: MannerForFewShotNER) -> MannerForFewShotNER:
    """Few texts are seen twice, so dropout would only cost time. A CPU's fused attention is slow to differentiate."""
    model.encoder.set_attn_implementation("eager")
    for layer in model.encoder.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0
    return model


def low_rank_model(name: str, tokenizer, *, in_16_bits: bool) -> MannerForFewShotNER:
    """The starter's encoder, frozen, with an update that is zero so far."""
    encoder = AutoModel.from_pretrained(
        STARTERS[name].encoder,
        revision=STARTERS[name].revision,
        use_kernels=False,
        dtype=torch.bfloat16 if in_16_bits else torch.float32,
    )
    model = MannerForFewShotNER.from_encoder(
        encoder, tokenizer=tokenizer, projection_size=768, **RECIPES[name].settings
    )
    linear = ["query", "key", "value", "dense"]
    low_rank = LoraConfig(r=_RANK, lora_alpha=_RANK, target_modules=linear, layers_to_transform=_TUNED_LAYERS)
    inject_adapter_in_model(low_rank, model.encoder)
    for parameter in model.parameters():
        parameter.data = parameter.data.float() if parameter.requires_grad else parameter.data
    for layer in model.modules():
        layer.cast_input_dtype_enabled = False  # peft would widen each input, for autocast to narrow again
    return quick_to_train(model)


@torch.no_grad()
def continue_from(model: MannerForFewShotNER, folder: Path) -> None:
    """Take the heads and the update of a starter's folder, which may be of a lower rank."""
    parameters = dict(model.named_parameters())
    for key, tensor in read_update(folder).items():
        if key.endswith((DOWN, UP)) or key.startswith(("span_head.", "projection.")):
            parameters[key][tuple(map(slice, tensor.shape))] = tensor


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("-o", "--output", type=Path, required=True, help="for checkpoints and `weights/`")
    parser.add_argument("--texts", type=Path, default=Path("runs/starter-texts.json.gz"), help="made if it is missing")
    parser.add_argument("--continue-from", type=Path, help="a starter's weights folder to train further")
    parser.add_argument("--steps", type=int, help="of one episode in each process; by default the recipe's")
    parser.add_argument("--rate", type=float, help="by default the recipe's")
    parser.add_argument("--without", nargs="+", default=[], help="collections to leave out")
    parser.add_argument("--every", type=int, default=500, help="steps between checkpoints")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.name == SMALL_STARTER and not args.continue_from:
        parser.error(f"{SMALL_STARTER} goes on from the weights that starter.distil makes. Add --continue-from.")
    return args


def main() -> None:
    args = parse_arguments()
    recipe, pinned, device = RECIPES[args.name], STARTERS[args.name], choose_device()
    steps, rate = args.steps or recipe.steps, args.rate or recipe.rate
    arguments = EpisodicTrainingArguments(
        args.output,
        max_steps=steps,
        learning_rate=rate,
        head_learning_rate=_HEAD_RATE,
        warmup_steps=min(40, steps // 10),
        max_grad_norm=1.0,
        bf16=has_fast_bfloat16(device),
        use_cpu=device.type == "cpu",
        dataloader_num_workers=int(device.type == "cuda"),
        logging_steps=50,
        disable_tqdm=True,
        save_steps=args.every,
        save_total_limit=1,
        seed=args.seed,
    )
    collections = prepared(args.data, args.texts)
    pools = {name: texts for collection in collections.values() for name, texts in collection.items()}
    shares = {name: share for name, share in recipe.shares.items() if name not in args.without}
    episodes = Episodes(pools, pool_weights(collections, shares), steps * arguments.world_size, args.seed)

    set_seed(args.seed)
    if args.name == SMALL_STARTER:  # all of its layers learn
        model, tokenizer = open_starter(args.name, args.continue_from)
        save = partial(save_small_starter, quick_to_train(model), tokenizer, read_update(args.continue_from))
    else:
        tokenizer = AutoTokenizer.from_pretrained(pinned.encoder, revision=pinned.revision)
        model = low_rank_model(args.name, tokenizer, in_16_bits=arguments.bf16)
        save = partial(save_starter, model)
        if args.continue_from:
            continue_from(model, args.continue_from)
    trainer = EpisodicTrainer(
        model, arguments, train_dataset=episodes, processing_class=tokenizer, callbacks=[Snapshots(save)]
    )
    trainer.train(resume_from_checkpoint=get_last_checkpoint(args.output))
    if arguments.should_save:
        model.config.update(recipe.predicting)
        save(args.output / "weights", **({"scale": recipe.scale} if recipe.scale != 1 else {}))


if __name__ == "__main__":
    main()
