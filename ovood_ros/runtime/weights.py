"""Finds weights on disk, or fetches them once. With weights on disk no host is contacted."""

import hashlib
from pathlib import Path
from typing import Any

from ovood_ros.config.detectors import DETECTORS
from ovood_ros.config.schema import DetectorConfig
from ovood_ros.errors import ModelError

RANDOM = "random"
_FILES = ["*.json", "*.txt", "*.safetensors"]


def weights_folder(config: DetectorConfig) -> Path:
    """The folder of a model in the layout of transformers."""
    entry = DETECTORS[config.name]
    name = config.weights or entry.weights
    revision = config.revision or (entry.revision if name == entry.weights else "main")
    return model_folder(name, revision, "detector.weights")


def model_folder(name: str, revision: str, key: str) -> Path:
    """`name` is a folder or a hub name, and `key` the setting that it comes from."""
    from huggingface_hub import snapshot_download

    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if name.startswith((".", "/", "~")) or name.count("/") != 1:
        raise ModelError(f"{key}: '{name}' is neither a folder nor a hub name")
    for offline in (True, False):
        try:
            folder = Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=_FILES, local_files_only=offline
                )
            )
        except Exception as error:  # The hub's client raises those of several HTTP libraries.
            reason = str(error).strip().partition("\n")[0]
        else:
            if any(folder.glob("*.safetensors")):
                return folder
            reason = "it holds no safetensors file"
    raise ModelError(
        f"cannot get the weights '{name}' ({reason}); run 'ovood fetch' while online, "
        f"or set {key} to a local folder"
    )


def revision_of(path: Path) -> str:
    """A hub snapshot's commit, else a digest of the weights."""
    if path.parent.name == "snapshots":
        return path.name
    digest = hashlib.sha256()
    for file in sorted(path.glob("*.safetensors")) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return f"sha256:{digest.hexdigest()}"


def load_pretrained(model_class: Any, folder: Path, **options: Any) -> Any:
    """A transformers model in float32. Weights that lack a layer are refused."""
    import torch
    from safetensors import SafetensorError
    from transformers.utils import logging

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # Its report lists harmless spare tensors.
    try:
        model, report = model_class.from_pretrained(
            folder,
            dtype=torch.float32,
            local_files_only=True,
            use_safetensors=True,
            output_loading_info=True,
            **options,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"cannot load {folder} as {model_class.__name__}: {reason}") from None
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(report["missing_keys"]):
        raise ModelError(
            f"{folder} lacks {len(missing)} tensors of {model_class.__name__}, such as {missing[0]}"
        )
    return model.eval().requires_grad_(False)
