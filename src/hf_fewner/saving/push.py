"""Pushing a model to the Hugging Face Hub."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo, HfApi
from huggingface_hub.errors import HfHubHTTPError
from transformers import PreTrainedTokenizerBase

from ..runtime.example import KEPT_FILES
from ..runtime.modeling import TOKENIZER_FILES, NERModel, open_repo
from .card import README, SPARE_CARD, is_edited, render_card, warn_of_kept_readme, write_card
from .code import outdated_code
from .commit import commit_folder
from .folder import compact_setting, named_tokenizer
from .hub_errors import explained_push
from .tokenizer import save_tokenizer

# Files of an earlier push, which would be taken for the new model's.
_EARLIER_FILES = ["model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json", SPARE_CARD]
_EARLIER_FILES += KEPT_FILES


def push_model(
    model: NERModel,
    tokenizer: PreTrainedTokenizerBase | None,
    repo_id: str,
    *,
    commit_message: str | None = None,
    commit_description: str | None = None,
    private: bool | None = None,
    token: bool | str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    max_shard_size: int | str | None = None,
    tags: str | list[str] | None = None,
    keep_examples: bool = False,
    compact: bool = False,
) -> CommitInfo:
    """Upload a model, and a tokenizer unless it is None, in one commit. No folder of the user's is touched."""
    if tags:
        model.add_model_tags(tags)
    with tempfile.TemporaryDirectory() as scratch:
        # First the save, which may be refused, and should then leave no empty repo.
        shard_size = max_shard_size or "50GB"
        model.save_pretrained(
            scratch, max_shard_size=shard_size, card=False, keep_examples=keep_examples, compact=compact
        )
        if tokenizer is not None:
            save_tokenizer(tokenizer, Path(scratch))
        with explained_push(repo_id):
            repo_id = open_repo(repo_id, private, token)
        write_card(render_card(model, repo_id, compact_setting(Path(scratch))), Path(scratch))
        commit: dict[str, Any] = {
            "commit_message": commit_message,
            "commit_description": commit_description,
        }
        return upload_model(Path(scratch), repo_id, token=token, revision=revision, create_pr=create_pr, **commit)


def upload_model(
    folder: Path,
    repo_id: str,
    *,
    token: bool | str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    ignored: Sequence[str] = (),
    commit_message: str | None = None,
    **commit: Any,
) -> CommitInfo:
    """Commit a saved model to a repo that exists. Only an edited README replaces one that was edited there."""
    api = HfApi(token=token)
    with explained_push(repo_id), tempfile.TemporaryDirectory() as scratch:
        if revision not in (None, "main") and not revision.startswith("refs/pr"):
            with suppress(*[HfHubHTTPError] if create_pr else []):  # a pull request needs no right to write
                api.create_branch(repo_id, branch=revision, exist_ok=True)
        present = api.list_repo_files(repo_id, revision=revision)
        outdated = outdated_code(present, [path.name for path in folder.iterdir()], repo_id)
        if not is_edited(folder / README) and README in present:
            published = api.hf_hub_download(repo_id, README, revision=revision, cache_dir=scratch)
            if is_edited(Path(published)):
                warn_of_kept_readme(f"The {README} of {repo_id}")
                shutil.copyfile(folder / README, folder / SPARE_CARD)
                ignored = [*ignored, README]
        return commit_folder(
            api,
            folder,
            repo_id,
            present=present,
            revision=revision,
            create_pr=create_pr,
            ignored=ignored,
            outdated=[*_EARLIER_FILES, *outdated, *(TOKENIZER_FILES if named_tokenizer(folder) else ())],
            commit_message=commit_message or "Upload model",
            **commit,
        )
