"""The name of what a figure was measured on."""

import platform
import re
from pathlib import Path

import torch


def device_name(device: str | None = None) -> str:
    """By default, that of the device which a fit would choose."""
    if device == "cuda" or (device is None and torch.cuda.is_available()):
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    pattern = r"cpu family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.*)"
    match = re.search(pattern, info.read_text()) if info.exists() else None
    # A virtual machine gives every generation the same name.
    name = f"{match[3]} (family {match[1]}, model {match[2]})" if match else platform.processor()
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}, threads: {torch.get_num_threads()}"
