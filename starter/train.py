"""Train the starter: `python -m starter.train -o runs/starter`. Run it again to resume."""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import torch
from peft import LoraConfig, inject_adapter_in_model
from transformers import AutoModel, AutoTokenizer, TrainerCallback, set_seed
from transformers.trainer_utils import get_last_checkpoint

from benchmarks.domains import add_data_flag
from hf_fewner import EpisodicTrainer, EpisodicTrainingArguments, MannerForFewShotNER
from hf_fewner.hub.starter import STARTER_ENCODER, read_update
from hf_fewner.modeling.encoder import make_windower
from hf_fewner.modeling.example import Example
from hf_fewner.modeling.hardware import has_fast_bfloat16
from hf_fewner.modeling.passages import make_passages
from hf_fewner.modeling.reading import read_passages
from hf_fewner.training.devices import choose_device
from starter.episodes import make_episodes
from starter.prepare import LINKS, prepared
from starter.saving import save_starter
from starter.settings import PREDICTING

_RANK = 16
# Lower layers stay as they are, which saves a sixth of the work.
_TUNED_LAYERS = list(range(4, 12))


@torch.no_grad()
def fill_memory(model: MannerForFewShotNER, tokenizer, labelled: list[Example]) -> None:
    """Replace the memory by fresh vectors of the sources' types. Training's are stale, noisy and variously named."""
    by_type = defaultdict(list)
    for example in random.Random(0).sample(labelled, len(labelled)):
        for name in {entity.label for entity in example.entities}:
            by_type[name].append(example)
    model.eval()
    model.memory.reset()
    windower = make_windower(tokenizer, model.config)
    for name, examples in sorted(by_type.items()):
        model.config.set_types([name])
        _, units, _ = read_passages(model, make_passages(windower, examples[: model.config.memory_size], [name]))
        model.memory.write(name, units.vectors, torch.Generator().manual_seed(0))
    model.forget()


class Snapshots(TrainerCallback):
    """Keeps the update of every checkpoint, for `starter.dev_scores`, and ends the run early if asked."""

    def __init__(self, stop_at: int | None) -> None:
        self.stop_at = stop_at

    def on_save(self, args, state, control, *, model, **kwargs) -> None:
        save_starter(model, Path(args.output_dir, f"step-{state.global_step}"))
        control.should_training_stop |= state.global_step == self.stop_at


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="for checkpoints and `weights/`")
    parser.add_argument("--sentences", type=Path, help="the prepared sentences; by default made in the output folder")
    parser.add_argument("--continue-from", type=Path, help="a starter's weights folder to train further")
    parser.add_argument("--steps", type=int, default=1500, help="of one episode each")
    parser.add_argument("--stop-at", type=int, help="end at this checkpoint, to compare recipes")
    parser.add_argument("--rate", type=float, default=7e-4)
    parser.add_argument("--no-links", action="store_true", help="train on the labelled sources alone")
    parser.add_argument("--every", type=int, default=100, help="steps between checkpoints")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.output.mkdir(parents=True, exist_ok=True)
    sources = prepared(args.data, args.sentences or args.output / "sentences.json.xz")
    links = sources.pop(LINKS)
    labelled = [example for examples in sources.values() for example in examples]
    episodes = make_episodes(labelled, [] if args.no_links else links, count=args.steps, seed=args.seed)
    texts = [example.text.lower() for episode in episodes for example in (*episode.support, *episode.query)]
    print(f"The episodes hold {len(texts)} sentences, {len(set(texts))} of them distinct.", flush=True)

    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape, and packed batches seldom repeat one
    set_seed(args.seed)
    tokenizer = AutoTokenizer.from_pretrained(STARTER_ENCODER)
    # Few sentences are seen twice, so dropout would only cost time.
    encoder = AutoModel.from_pretrained(STARTER_ENCODER, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    model = MannerForFewShotNER.from_encoder(encoder, projection_size=768, description_weight=1.0)
    linear = ["query", "key", "value", "dense"]
    low_rank = LoraConfig(r=_RANK, lora_alpha=_RANK, target_modules=linear, layers_to_transform=_TUNED_LAYERS)
    inject_adapter_in_model(low_rank, model.encoder)
    if args.continue_from:
        update = read_update(args.continue_from)
        model.load_state_dict({name: update[name] for name in update if not name.startswith("memory.")}, strict=False)

    arguments = EpisodicTrainingArguments(
        args.output,
        max_steps=args.steps,
        per_device_train_batch_size=1,
        learning_rate=args.rate,
        head_learning_rate=3e-4,
        warmup_steps=40,
        # Level for most of the way, so that an early checkpoint does not depend on the length of the run.
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": args.steps // 2, "decay_type": "linear"},
        max_grad_norm=1.0,
        bf16=has_fast_bfloat16(choose_device()),
        use_cpu=choose_device().type == "cpu",
        dataloader_num_workers=int(torch.cuda.is_available()),
        logging_steps=20,
        save_steps=args.every,
        save_total_limit=1,
        seed=args.seed,
    )
    callbacks = [Snapshots(args.stop_at)]
    trainer = EpisodicTrainer(model, arguments, train_dataset=episodes, processing_class=tokenizer, callbacks=callbacks)
    trainer.train(resume_from_checkpoint=get_last_checkpoint(args.output))
    if trainer.state.global_step == args.steps:
        fill_memory(model, tokenizer, labelled)
        model.config.update(PREDICTING)
        save_starter(model, args.output / "weights")


if __name__ == "__main__":
    main()
