"""The first stage of `starter-small`: a small encoder learns what `starter` makes of each word.

python -m starter.distil -o runs/distilled

Run it again to resume. `starter.train starter-small --continue-from runs/distilled/weights` is the second stage.
"""

import argparse
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy, normalize
from transformers import AutoTokenizer, set_seed

from hf_fewner import MannerForFewShotNER
from hf_fewner.lineage import SMALL_STARTER, STARTERS
from hf_fewner.runtime.configuration import NAMING_SETTINGS
from hf_fewner.runtime.encoder import (
    CAPITAL,
    TWINS,
    choose_device,
    encode_packed,
    has_fast_bfloat16,
    load_encoder,
    make_windower,
    packed_inputs,
)
from hf_fewner.runtime.viterbi import OUTSIDE
from hf_fewner.runtime.windows import Window, Windower, batches
from hf_fewner.training.casing import add_capitals, learning_capitals
from starter.recipes import RECIPES
from starter.saving import save_small_starter
from starter.teacher import SHARDS, Shard, Teacher, add_teacher_flags
from starter.train import quick_to_train

_STEP_PIECES = 1024
_RATE, _HEAD_RATE, _WARMUP = 5e-4, 2e-3, 0.02
_ENTITY_WEIGHT = 2.0  # how much more a word counts if the teacher takes it for part of an entity
_SPAN_WEIGHT, _SIMILARITY_WEIGHT = 0.3, 10.0


class Space(NamedTuple):
    """The `[width, size]` axes along which the teacher's vectors vary most, and their `[size]` mean and spread."""

    axes: torch.Tensor
    mean: torch.Tensor
    spread: torch.Tensor

    @classmethod
    def of(cls, outputs: torch.Tensor, size: int) -> "Space":
        """From a sample of `[words, 5 + width]` outputs. The axes are not centred, so that they keep cosines."""
        vectors, weights = outputs[:, 5:].double(), _weights(outputs)[:, None]
        axes = torch.linalg.eigh(vectors.T @ (weights * vectors)).eigenvectors[:, -size:]
        axes = axes * axes.sum(dim=0).sign()  # the same on every machine
        within = vectors @ axes
        return cls(axes.float(), within.mean(dim=0).float(), within.var(dim=0).mean().sqrt().float())


def losses(model: MannerForFewShotNER, states: torch.Tensor, outputs: torch.Tensor, space: Space) -> torch.Tensor:
    """Of the typing vectors, the positions and the similarity of words, for `[words, hidden]` states."""
    weights, vectors = _weights(outputs), outputs[:, 5:] @ space.axes
    errors = ((model.projection(states) - vectors) / space.spread).square().mean(dim=1)
    positions = cross_entropy(model.span_head(states), outputs[:, :5].softmax(dim=1), reduction="none")
    # The regression reads the states themselves, so words must be alike there as they are for the teacher.
    own, wanted = normalize(states - states.mean(dim=0), dim=1), normalize(vectors - vectors.mean(dim=0), dim=1)
    apart = weights @ (own @ own.T - wanted @ wanted.T).square() @ weights / len(weights) ** 2
    return torch.stack([(weights * errors).mean(), _SPAN_WEIGHT * positions.mean(), _SIMILARITY_WEIGHT * apart])


def _weights(outputs: torch.Tensor) -> torch.Tensor:
    weights = 1 + _ENTITY_WEIGHT * (1 - outputs[:, :5].softmax(dim=1)[:, OUTSIDE])
    return weights / weights.mean()


def targets(shard: Shard, windower: Windower) -> Iterator[tuple[Window, np.ndarray]]:
    """Each of the student's windows, with the teacher's row for each of its words. The two may join other words."""
    for text, end, count in zip(windower(shard.texts), shard.counts.cumsum(), shard.counts, strict=True):
        rows = end - count + shard.starts[end - count : end].searchsorted(text.words[:, 0], side="right") - 1
        cuts = np.cumsum([len(window.word_pieces) for window in text.windows[:-1]], dtype=np.int64)
        yield from zip(text.windows, np.split(rows, cuts), strict=False)


def distil(model: MannerForFewShotNER, windower: Windower, teacher: Teacher, args: argparse.Namespace) -> None:
    """Train the model in place, from the checkpoint if there is one."""
    device, checkpoint = model.device, args.output / "checkpoint.pt"
    space = Space.of(torch.from_numpy(teacher.shard(0).outputs).to(device).float(), model.config.projection_size)
    model.projection.bias.data[:] = space.mean
    model.projection.weight.data.zero_()
    trained = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    groups = [[one for name, one in trained.items() if name.startswith("encoder.") == kind] for kind in (True, False)]
    optimizer = torch.optim.AdamW([{"params": one} for one in groups], betas=(0.9, 0.98), weight_decay=0, fused=True)

    done = 0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint, map_location=device)
        model.load_state_dict(weights, strict=False)
        optimizer.load_state_dict(moments)
    for turn in range(done, args.shards):
        shard, started, sums = teacher.shard(turn % SHARDS), time.monotonic(), torch.zeros(3)
        random.Random(f"{args.seed}/{turn}").shuffle(pairs := list(targets(shard, windower)))
        steps = list(batches(pairs, lambda pair: len(pair[0].piece_ids), _STEP_PIECES))
        for step, batch in enumerate(steps):
            progress = (turn + (step + 0.5) / len(steps)) / args.shards
            for group, rate in zip(optimizer.param_groups, (_RATE, _HEAD_RATE), strict=True):
                group["lr"] = rate * min(progress / _WARMUP, 1 - progress)
            windows, rows = zip(*batch, strict=True)
            inputs = {key: part.to(device) for key, part in packed_inputs(windows, model.encoder.config).items()}
            with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
                hidden = encode_packed(model.encoder, inputs["input_ids"], inputs["segment_ids"])
            outputs = torch.from_numpy(shard.outputs[np.concatenate(rows)]).to(device).float()
            parts = losses(model, hidden.flatten(0, 1)[inputs["word_index"]].float(), outputs, space)
            parts.sum().backward()
            torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            sums += parts.detach().cpu()
        means = " ".join(f"{value:.4f}" for value in (sums / len(steps)).tolist())
        print(f"{turn + 1}: {means} in {len(steps)} steps, {time.monotonic() - started:.0f} s", flush=True)
        torch.save((turn + 1, trained, optimizer.state_dict()), part := checkpoint.with_suffix(".part"))
        part.replace(checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_teacher_flags(parser, "--teacher")
    parser.add_argument("-o", "--output", type=Path, required=True, help="for the checkpoint and `weights/`")
    parser.add_argument("--shards", type=int, default=150, help=f"to learn from. They repeat after {SHARDS}")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    teacher, pinned = Teacher(args.teacher, args.data, args.texts), STARTERS[SMALL_STARTER]

    set_seed(args.seed)
    tokenizer = AutoTokenizer.from_pretrained(pinned.encoder, revision=pinned.revision)
    settings = {**NAMING_SETTINGS, **RECIPES[SMALL_STARTER].settings, "has_trained_heads": True}
    encoder = load_encoder(pinned.encoder, revision=pinned.revision)
    model = quick_to_train(MannerForFewShotNER.from_encoder(encoder, tokenizer=tokenizer, **settings))
    tokenizer, twins = add_capitals(model, tokenizer)
    model.to(choose_device()).get_input_embeddings().requires_grad_(False)
    with learning_capitals(model, twins) as capital:
        distil(model, make_windower(tokenizer, model.config), teacher, args)
    capitals = {TWINS: torch.tensor(twins, dtype=torch.int32), CAPITAL: capital}
    save_small_starter(model, tokenizer, capitals, args.output / "weights")


if __name__ == "__main__":
    main()
