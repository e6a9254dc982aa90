"""The end of a program that runs as several processes."""

import gc

from torch import distributed


def close_process_group() -> None:
    """Stop the group's threads, if there is a group. Call it last, when no trainer is referred to any more.

    Gloo's threads need the GIL to free their last tensors. If they are late, an open group aborts the exiting
    interpreter, and one that a trainer kept alive deadlocks, as DDP frees it while holding the GIL.
    """
    if distributed.is_available() and distributed.is_initialized():
        gc.collect()
        distributed.destroy_process_group()
