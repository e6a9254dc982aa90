"""The baselines of MANNER's tables, written from their papers' descriptions."""

from .baseline import Baseline
from .neighbours import NNShot, SimBERT
from .protobert import ProtoBERT
from .structshot import StructShot
from .transferbert import TransferBERT

BASELINES: dict[str, type[Baseline]] = {
    "transferbert": TransferBERT,
    "simbert": SimBERT,
    "protobert": ProtoBERT,
    "nnshot": NNShot,
    "structshot": StructShot,
}
