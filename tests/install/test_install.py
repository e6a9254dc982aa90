"""The package as users get it, in an environment that cannot see this checkout.

By default that environment borrows this one's libraries. With FEWNER_CLEAN_INSTALL=1, which `make test-install` sets,
it has only what the package declares, and the sdist and a git URL are installed too.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.dataset_scripts.test_dataset_build import CONLL, TEST_FILE

ROOT = Path(__file__).parents[2]
CLEAN = bool(os.environ.get("FEWNER_CLEAN_INSTALL"))
LITTER = ("runs/demo/config.json", "my-model/config.json", ".mypy_cache/x", "dataset_scripts/x/__pycache__/x.pyc")

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone, to know which files are tracked")

BENCHMARK = """
import hf_fewner
print(hf_fewner.__file__)
print(hf_fewner.load_benchmark("cross_dataset", "conll-1shot", data_dir="data")["test"][0]["support"][0]["text"])
"""


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    finished = subprocess.run(command, cwd=cwd, env=environment | variables, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def tracked():
    names = run("git", "ls-files", "-z", cwd=ROOT).split("\0")
    return {name for name in names if (ROOT / name).is_file()}


@pytest.fixture(scope="module")
def sources(tracked, tmp_path_factory):
    """What pip can be given, made from a copy of the checkout in which someone has worked."""
    clone = tmp_path_factory.mktemp("clone")
    for name in (*tracked, *LITTER):
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / (name if name in tracked else "LICENSE"), clone / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "--force", *tracked], ["commit", "--message", "All"]):
        run(*git, *command, cwd=clone)
    run(sys.executable, "-m", "build", "--no-isolation", cwd=clone)  # the sdist, and from that the wheel
    (wheel,), (sdist,) = clone.glob("dist/*.whl"), clone.glob("dist/*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{clone.as_uri()}"}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The folder of the programs of a new virtual environment."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", *([] if CLEAN else ["--without-pip"]), folder, cwd=folder)
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    if CLEAN:  # pinned, as the newest torch is a download of several GB
        pip = Path(paths["scripts"], "pip")
        run(pip, "install", "--no-compile", "--constraint", ROOT / "requirements-dev.txt", "torch", cwd=folder)
    else:  # .pth files in a folder that is added in this way are not read, so the editable install stays unseen
        Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return Path(paths["scripts"])


def test_the_wheel_holds_the_package_with_its_data_and_nothing_else(sources, tracked):
    expected = {name.removeprefix("src/") for name in tracked if name.startswith("src/")}
    expected |= {f"hf_fewner/{name}" for name in tracked if name.startswith(("dataset_scripts/", "model_cards/"))}
    with zipfile.ZipFile(sources["wheel"]) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_sdist_holds_no_runs_or_caches(sources, tracked):
    with tarfile.open(sources["sdist"]) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert names - tracked == {"PKG-INFO"}


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"] if CLEAN else ["wheel"])
def test_an_install_fits_predicts_and_loads_a_benchmark(source, sources, environment, tiny_encoder, tmp_path):
    def use(program, *args):
        return run(environment / program, *args, cwd=tmp_path, HF_HOME=str(tmp_path / "home"), HF_HUB_OFFLINE="1")

    if CLEAN:
        use("python", "-m", "pip", "uninstall", "--yes", "hf_fewner")
    flags = [] if CLEAN else ["--no-deps", "--no-index", "--ignore-installed"]
    use("python", "-m", "pip", "install", "--no-compile", *flags, sources[source])

    shutil.copy(ROOT / "examples" / "tickets.txt", tmp_path)
    use("fewner", "fit", "tickets.txt", "--base", tiny_encoder(), "--steps", "2", "-o", "model")
    assert json.loads(use("fewner", "predict", "model", "--text", "Ada left.")).keys() == {"text", "entities"}

    for name, text in CONLL.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(text)
    package, first_text = use("python", "-c", BENCHMARK).splitlines()
    assert Path(package).is_relative_to(environment.parent) and first_text == TEST_FILE
    use("fewner", "dataset", "build", "cross_dataset", "--data-dir", "data", "-o", "repo")
    assert "Yutai Hou" in (tmp_path / "repo" / "README.md").read_text()
