"""Runs a command beside a real OpenSearch server on loopback, whose URL it gets as FEWNER_OPENSEARCH.

    python -m tests.opensearch_server COMMAND...

The server comes from conda-forge, through micromamba. To reuse a conda environment that has it, set OPENSEARCH_ENV.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

START_SECONDS = 600


def install(prefix):
    if not shutil.which("micromamba"):
        sys.exit("Install micromamba, or set OPENSEARCH_ENV to a conda environment with conda-forge's opensearch.")
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run(["micromamba", "create", "-q", "-y", "-p", prefix, *channel, "opensearch=3"], check=True)
    return prefix


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(prefix, scratch):
    home, state, port = prefix / "libexec/opensearch", scratch / "state", free_port()
    for name in ("plugins", "extensions", "logs"):  # the package has no empty folders
        (home / name).mkdir(exist_ok=True)
    shutil.copytree(home / "config", state / "config")
    options = state / "config/jvm.options"
    options.write_text(options.read_text().replace("logs/", f"{state}/"))
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}  # the server refuses to be root
    if user:
        scratch.chmod(0o755)
        for path in (state, *state.rglob("*")):
            shutil.chown(path, "nobody")
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": 0,
        "path.data": state / "data",
        "path.logs": state / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    environment = {
        "PATH": os.defpath,
        "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
        "OPENSEARCH_PATH_CONF": str(state / "config"),
        "OPENSEARCH_TMPDIR": str(state),
        "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
    }
    command = [home / "bin/opensearch", *(f"-E{key}={value}" for key, value in settings.items())]
    with (
        (log := scratch / "server.log").open("w") as output,
        subprocess.Popen(command, env=environment, cwd=state, stdout=output, stderr=output, **user) as server,
    ):
        try:
            if not comes_up(server, port):
                sys.exit(f"OpenSearch did not start:\n{log.read_text()[-4000:]}")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def comes_up(server, port):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            connection = HTTPConnection("127.0.0.1", port, timeout=60)
            connection.request("GET", "/_cluster/health?wait_for_status=yellow")
            if connection.getresponse().status == 200:
                return True
        time.sleep(1)
    return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server is stopped too
    with tempfile.TemporaryDirectory(prefix="opensearch-") as folder:
        prefix = Path(os.environ.get("OPENSEARCH_ENV") or install(Path(folder, "env"))).resolve()
        with running(prefix, Path(folder)) as url:
            sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"FEWNER_OPENSEARCH": url}).returncode)
