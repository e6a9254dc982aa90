"""Train the starter: `python -m starter.train -o runs/starter`. Run it again to resume."""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path
from statistics import mean

import torch
from peft import LoraConfig, inject_adapter_in_model
from transformers import AutoTokenizer, TrainerCallback, set_seed
from transformers.trainer_utils import get_last_checkpoint

from benchmarks.domains import CROSSNER, ENGLISH, add_data_flag, at_most, f1_of, read_split
from hf_fewner import EpisodicTrainer, EpisodicTrainingArguments, MannerForFewShotNER
from hf_fewner.data.sampling import sample_shots
from hf_fewner.hub.starter import STARTER_ENCODER, read_update, save_starter
from hf_fewner.modeling.encoder import make_windower
from hf_fewner.modeling.example import Example
from hf_fewner.modeling.passages import make_passages
from hf_fewner.modeling.pipeline_ner import FewShotNERPipeline
from hf_fewner.modeling.tagging import read_passages
from hf_fewner.training.devices import choose_device, has_fast_bfloat16
from starter.episodes import StarterEpisodes
from starter.prepare import LINKS, prepared

_DEV_SENTENCES = 200
_EPISODES_A_STEP = 2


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
        model.support.clear()
        model.support.declare([name])
        _, units, _ = read_passages(model, make_passages(windower, examples[: model.config.memory_size], [name]))
        model.memory.write(name, units.vectors, torch.Generator().manual_seed(0))
    model.support.clear()


class DevCurve(TrainerCallback):
    """Appends F1 on the domains' dev sets, without gradients, to a file."""

    def __init__(self, data: Path, file: Path, every: int, labelled: list[Example]) -> None:
        self.data, self.file, self.every, self.labelled = data, file, every, labelled

    def on_step_end(self, args, state, control, *, model, processing_class, **kwargs) -> None:
        if state.global_step % self.every:
            return
        fill_memory(model, processing_class, self.labelled)
        ner = FewShotNERPipeline(model, processing_class, device=model.device)
        point = {"step": state.global_step}
        for shots in (1, 5):
            scores = {}
            for domain in ENGLISH:
                ner.add_examples(sample_shots(read_split(self.data, domain, "train"), shots))
                scores[domain] = f1_of(ner, at_most(read_split(self.data, domain, "dev"), _DEV_SENTENCES))
                model.support.clear()
            scores["crossner"] = mean(scores.pop(domain) for domain in CROSSNER)
            point |= {f"{name} {shots}-shot": round(score, 1) for name, score in scores.items()}
        with self.file.open("a") as stream:
            print(json.dumps(point), file=stream)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="for checkpoints, the curve and `weights/`")
    parser.add_argument("--sentences", type=Path, help="the prepared sentences; by default made in the output folder")
    parser.add_argument("--continue-from", type=Path, help="a starter's weights folder to train further")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--rate", type=float, default=3e-4)
    parser.add_argument("--rank", type=int, default=16)
    parser.add_argument("--size", type=int, default=768, help="of the typing space")
    parser.add_argument("--link-share", type=float, default=0.3, help="of episodes; below 0, links are not used")
    parser.add_argument("--every", type=int, default=250, help="steps between checkpoints and points of the curve")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.output.mkdir(parents=True, exist_ok=True)
    sources = prepared(args.data, args.sentences or args.output / "sentences.json.xz")
    links = sources.pop(LINKS)
    labelled = [example for examples in sources.values() for example in examples]
    episodes = StarterEpisodes(
        labelled,
        links if args.link_share >= 0 else [],
        link_share=args.link_share,
        count=args.steps * _EPISODES_A_STEP,
        seed=args.seed,
    )

    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape, and packed batches seldom repeat one
    set_seed(args.seed)
    tokenizer = AutoTokenizer.from_pretrained(STARTER_ENCODER)
    model = MannerForFewShotNER.from_encoder(STARTER_ENCODER, projection_size=args.size, description_weight=1.0)
    inject_adapter_in_model(LoraConfig(r=args.rank, lora_alpha=args.rank, target_modules="all-linear"), model.encoder)
    if args.continue_from:
        update = read_update(args.continue_from)
        model.load_state_dict({name: update[name] for name in update if not name.startswith("memory.")}, strict=False)

    arguments = EpisodicTrainingArguments(
        args.output,
        max_steps=args.steps,
        per_device_train_batch_size=_EPISODES_A_STEP,
        learning_rate=args.rate,
        head_learning_rate=3e-4,
        warmup_steps=0.05,
        max_grad_norm=1.0,
        bf16=has_fast_bfloat16(choose_device()),
        use_cpu=choose_device().type == "cpu",
        dataloader_num_workers=int(torch.cuda.is_available()),
        logging_steps=50,
        save_steps=args.every,
        save_total_limit=1,
        seed=args.seed,
    )
    curve = DevCurve(args.data, args.output / "curve.jsonl", args.every, labelled)
    trainer = EpisodicTrainer(model, arguments, train_dataset=episodes, processing_class=tokenizer, callbacks=[curve])
    trainer.train(resume_from_checkpoint=get_last_checkpoint(args.output))
    fill_memory(model, tokenizer, labelled)
    save_starter(model, args.output / "weights")


if __name__ == "__main__":
    main()
