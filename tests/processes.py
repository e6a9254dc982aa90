"""Starting two processes that train together on the loopback interface."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

TESTS = Path(__file__).parent


def _environment():
    paths = filter(None, [str(TESTS / "exit_check"), os.environ.get("PYTHONPATH")])
    return os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(paths),
    }


def launch_command(*arguments):
    """`accelerate launch` for two processes on the CPU, and its environment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    address = ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]
    return [*launch, *address, *map(str, arguments)], _environment() | {"HF_HUB_OFFLINE": "1"}


def run_pair(module, *arguments, devices=2):
    """Runs a module as ranks 0 and 1, and gives their exit statuses."""
    shared = _environment() | {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}
    with ExitStack() as stack:
        processes = []
        for rank in range(2):
            environment = shared | {"RANK": str(rank), "LOCAL_RANK": str(rank % devices)}
            process = subprocess.Popen([sys.executable, "-m", module, *arguments], cwd=TESTS.parent, env=environment)
            stack.callback(process.wait)
            stack.callback(process.kill)
            processes.append(process)
        return [process.wait(timeout=600) for process in processes]
