"""Download a model from the Hugging Face hub: its settings first, and its weights if they suit."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lfc_jax.errors import InputError
from lfc_jax.models.pretrained.folder import CONFIG, INDEX, ModelFiles

_WAIT_SECONDS, _WAIT_SECONDS_WITH_COPY = 30, 5
_NAME = re.compile(r"((?:\w[\w.-]*/)?\w[\w.-]*)(?:@(.+))?", re.ASCII)
_SETTINGS = re.compile(
    r"(modules|config_sentence_transformers|sentence_bert_config|\d+_Pooling/config"
    r"|(pre)?processor_config|tokenizer|tokenizer_config)\.json|vocab\.txt|README\.md"
)


def earlier_downloads(name: str) -> list[Path]:
    """The model's folders in the hub's cache that have weights, with the named revision's first."""
    from huggingface_hub import try_to_load_from_cache

    if not (parts := _NAME.fullmatch(name)):
        return []
    repo, revision = parts.groups()
    with _asking(name):
        if not isinstance(config := try_to_load_from_cache(repo, CONFIG, revision=revision), str):
            return []
    named = Path(config).parent
    folders = dict.fromkeys([named] if revision else [named, *sorted(named.parent.iterdir())])
    return [folder for folder in folders if any(folder.glob("*.safetensors"))]


def download(name: str, progress: bool) -> Path:
    """The model's folder in the hub's cache. Without a network, an earlier download serves."""
    if not (parts := _NAME.fullmatch(name)):
        raise InputError(f"{name}: is no folder, and no model's name such as intfloat/e5-small-v2")
    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})

    (repo, revision), copies = parts.groups(), earlier_downloads(name)
    try:
        with _asking(name):
            wait = _WAIT_SECONDS_WITH_COPY if copies else _WAIT_SECONDS
            info = hub.model_info(repo, revision=revision, timeout=wait)
    except InputError:
        if copies:
            return copies[0]
        raise

    def cached(file: str) -> Any:
        path = hub.try_to_load_from_cache(repo, file, revision=info.sha)
        return path if isinstance(path, str) else None

    def fetch(file: str, bar: Any = Silent) -> Path:
        with _asking(name):
            path = cached(file) or hub.hf_hub_download(
                repo, file, revision=revision, tqdm_class=bar
            )
        return Path(path)

    present = [file.rfilename for file in info.siblings or []]
    if CONFIG not in present:
        raise InputError(f"{name}: cannot be used as an encoder: it has no {CONFIG}")
    files = ModelFiles(name, fetch(CONFIG).parent)
    with files.understanding():
        files.module()
        if INDEX in present:
            fetch(INDEX)
        new = [file for file in files.weight_files(present) if not cached(file)]
    if new:
        with _asking(name):
            urls = [hub.hf_hub_url(repo, file, revision=revision) for file in new]
            size = sum(hub.get_hf_file_metadata(url).size or 0 for url in urls)
        where = hub.constants.HF_HUB_CACHE
        print(f"Downloading {name} ({size / 1e6:,.0f} MB) to {where}.", file=sys.stderr)
    # The weights come last, so a folder that has them is whole.
    for file in filter(_SETTINGS.fullmatch, present):
        fetch(file)
    for file in new:
        fetch(file, None if progress and sys.stderr.isatty() else Silent)
    return files.folder


@contextmanager
def _asking(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client's errors share no base, and differ by its version.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            raise InputError(
                f"{name}: is no folder here, and the Hugging Face hub has no such model that is "
                f"open to you (status {status}); give its whole name, as owner/model"
            ) from error
        cause = (str(error).splitlines() or [type(error).__name__])[0][:160]
        raise InputError(
            f"{name}: cannot be downloaded from the Hugging Face hub ({cause}); try again with a "
            "network, or give a folder that holds the model"
        ) from error
