"""Single checkpoint files and their text models. Only `ovood fetch` downloads these."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

from huggingface_hub import constants, hf_hub_download, snapshot_download
from torch.hub import download_url_to_file

from ovood_ros.config.detectors import DETECTORS
from ovood_ros.config.schema import DetectorConfig
from ovood_ros.errors import ModelError

_HUB_NAME = r"\w[\w.-]*/\w[\w.-]*"


class TextModel(NamedTuple):
    name: str
    revision: str
    files: list[str]


def store() -> Path:
    """Returns the download folder. It is in the hub's cache, so one folder holds all weights."""
    return Path(constants.HF_ASSETS_CACHE) / "ovood"


def _not_stored(key: str, name: str, download: bool, error: Exception) -> ModelError:
    if download:
        reason = str(error).strip().partition("\n")[0]
        return ModelError(f"cannot download '{name}' ({reason}); set {key} to a local copy")
    return ModelError(
        f"'{name}' is not on this machine; run 'ovood fetch' with the same preset and settings "
        f"while online, or set {key} to a local copy"
    )


def _download(url: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    download_url_to_file(url, str(path))
    if not is_zipfile(path):  # torch does not notice a download that was cut short.
        path.unlink()
        raise OSError("what arrived is cut short, or no checkpoint")


def stored_file(config: DetectorConfig, urls: Mapping[str, str], download: bool = False) -> Path:
    """`detector.weights` is a local file, a published name in `urls`, or OWNER/REPO/FILE."""
    name = config.weights or DETECTORS[config.name].weights
    if config.weights and Path(name).expanduser().is_file():
        return Path(name).expanduser()
    on_hub = re.fullmatch(rf"({_HUB_NAME})/(.+)", name)
    if name not in urls and not on_hub:
        raise ModelError(
            f"detector.weights: '{name}' is no file; give a path, OWNER/REPO/FILE on the hub, "
            f"or one of {', '.join(urls)}"
        )
    try:
        if on_hub:
            return Path(
                hf_hub_download(
                    *on_hub.groups(),
                    revision=config.revision or None,
                    local_files_only=not download,
                )
            )
        path = store() / name
        if download and not is_zipfile(path):
            _download(urls[name], path)
        return path.resolve(strict=True)
    except Exception as error:  # The two download clients raise various libraries' errors.
        raise _not_stored("detector.weights", name, download, error) from None


def text_folder(config: DetectorConfig, default: TextModel, download: bool = False) -> Path:
    """`detector.text_weights` is a local folder or a hub name."""
    name = config.text_weights or default.name
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if not re.fullmatch(_HUB_NAME, name):
        raise ModelError(f"detector.text_weights: '{name}' is neither a folder nor a hub name")
    try:
        return Path(
            snapshot_download(
                name,
                revision=default.revision if name == default.name else None,
                allow_patterns=default.files,
                local_files_only=not download,
            )
        )
    except Exception as error:  # As above.
        raise _not_stored("detector.text_weights", name, download, error) from None
