"""A variant of MANNER by subclassing: each prototype is the median of its mentions.

python examples/own_prototypes.py examples/tickets.txt
"""

import argparse

import torch

import hf_fewner


class MedianPrototypes(hf_fewner.MannerForFewShotNER):
    def make_prototypes(self, evidence, class_count):
        """`[rows, size]` vectors with their `[rows]` classes to `[classes, size]`. Zeros mark an empty class."""
        groups = [evidence.vectors[evidence.classes == index] for index in range(class_count)]
        empty = evidence.vectors.new_zeros(self.config.projection_size)
        return torch.stack([group.quantile(0.5, dim=0) if len(group) else empty for group in groups])


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("file", help="labelled examples")
parser.add_argument("--encoder", default="FacebookAI/roberta-base", help="a folder or hub id (default: %(default)s)")
parser.add_argument("--steps", type=int, help="gradient steps (default: by the amount of data)")
parser.add_argument("--output", default="runs/median", help="for the model (default: %(default)s)")
options = parser.parse_args()

torch.manual_seed(0)
ner = hf_fewner.fit(options.file, base=MedianPrototypes.from_encoder(options.encoder), steps=options.steps)
ner.save_pretrained(options.output)

# The prototypes are saved, so the model predicts without the subclass. To learn more, it needs the subclass again.
print(hf_fewner.load(options.output)("Maria Keller moved to Leeds."))
more = ["We met in [May](month)."]
ner = hf_fewner.fit(more, base=MedianPrototypes.from_pretrained(options.output), steps=0)
print(ner.types)
