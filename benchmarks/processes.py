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
    return run_python("-m", "hf_fewner", *arguments)


def run_python(*arguments: str | Path) -> tuple[float, float]:
    # An installed package has its bytecode, and a checkout must be allowed to write it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True, env=environment) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages)
    return time.perf_counter() - start, peak_megabytes(usage)
