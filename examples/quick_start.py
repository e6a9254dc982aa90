"""Fit a model on five sentences, teach it a new type, save it and load it again.

python examples/quick_start.py
"""

import argparse

import hf_fewner

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--base", help="a folder or hub id (default: one that suits English)")
parser.add_argument("--output", default="runs/quick-start", help="for the model (default: %(default)s)")
options = parser.parse_args()

ner = hf_fewner.fit(
    [
        "[Ada Lovelace](person) was born in [London](city).",
        "[Alan Turing](person) studied in [Cambridge](city).",
        "The train from [Oslo](city) was late, said [Grace Hopper](person).",
        "[Kurt Gödel](person) moved to [Princeton](city) in March.",
        "We met [Emmy Noether](person) in [Göttingen](city).",
    ],
    base=options.base,
)
ner.add_examples(["She joined [Harvard](university)."])
ner.save_pretrained(options.output)

for entity in hf_fewner.load(options.output)("Grace Hopper left New York for Yale."):
    print(f"{entity['word']}\t{entity['entity_group']}\t{entity['score']:.2f}")
