"""Tag a `datasets.Dataset`, and keep the rows that mention something.

python examples/tag_dataset.py runs/quick-start examples/new_tickets.txt -o runs/tagged.jsonl
"""

import argparse

from datasets import Dataset

import hf_fewner

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("model", help="a folder or hub id")
parser.add_argument("file", help="a text on each line")
parser.add_argument("-o", "--output", required=True, help="for native records, which `fewner fit` reads")
options = parser.parse_args()

ner = hf_fewner.load(options.model)
tagged = ner.annotate(Dataset.from_text(options.file), text_column="text")
kept = tagged.filter(lambda row: row["entities"])
kept.to_json(options.output, force_ascii=False)
print(f"{len(kept)} of {len(tagged)} rows have entities.")
