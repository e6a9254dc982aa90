"""Fails a process whose Gloo threads live until it exits, which would otherwise abort it only now and then."""

import atexit
import os
import sys
from contextlib import suppress
from pathlib import Path


@atexit.register
def refuse_live_threads():
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # the thread has just ended
            if "gloo_runloop" in name.read_text():
                print("The process group is still open.", file=sys.stderr, flush=True)
                os._exit(1)
