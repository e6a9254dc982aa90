"""What a process costs. Needs Linux or macOS."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path


def peak_megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def run_fewner(*arguments: str | Path) -> tuple[float, float]:
    """Seconds and peak megabytes of one command, in a process of its own."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "hf_fewner", *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages)
    return time.perf_counter() - start, peak_megabytes(usage)
