"""Reads checkpoint files without running anything that they hold."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from ovood_ros.errors import ModelError

_KNOWN = re.compile(
    r"""(torch\.nn\.modules|ultralytics\.nn|torchvision\.transforms|clip\.model)(\.\w+)*\.[A-Z]\w*
    | ultralytics\.(yolo\.)?utils\.(IterableSimpleNamespace|loss\.\w+|tal\.\w+)
    | argparse\.Namespace | pathlib\.(_local\.)?(Posix|Windows)Path
    | numpy\.dtype | numpy\._?core\.multiarray\.scalar
    | clip\.clip\._convert_image_to_rgb | builtins\.getattr""",
    re.VERBOSE,
)
"""What the training scripts of MDETR and YOLO store beside tensors."""


class Record:
    """Stands in for each class that a pickle names, so that none is imported, built or called."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, state: object) -> None:
        self.fields: dict[str, Any] = state if isinstance(state, dict) else {}

    def tensors(self, prefix: str = "") -> dict[str, Tensor]:
        """Returns the state dict of the module that this record stands in for."""
        own = {**self.fields["_parameters"], **self.fields["_buffers"]}
        found = {prefix + name: value for name, value in own.items() if value is not None}
        for name, child in self.fields["_modules"].items():
            if child is not None:
                found.update(child.tensors(f"{prefix}{name}."))
        return found


def read_checkpoint(path: Path) -> dict[str, Any]:
    """A safetensors file, or one from `torch.save` through torch's restricted unpickler."""
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        if foreign := sorted(name for name in names if not _KNOWN.fullmatch(name)):
            raise ModelError(
                f"{path} is refused: it carries code ({foreign[0]!r}); use the published file, "
                "or save the model's state dict alone"
            )
        with torch.serialization.safe_globals([(Record, name) for name in names]):
            checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True)
    except ModelError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise ModelError(
            f"cannot read {path} as a checkpoint ({type(error).__name__}): it is cut short, "
            "damaged, or from neither torch.save nor safetensors; get it again"
        ) from error
    if not isinstance(checkpoint, dict):
        raise ModelError(f"{path} holds no dictionary; save the model's state dict")
    return checkpoint


def load_tensors(
    targets: Mapping[str, Tensor], tensors: Mapping[str, Any], path: Path, spare: str = "$^"
) -> None:
    """Fill a model's state dict. The file must have just its keys, and any that match `spare`."""
    ignored = re.compile(f"num_batches_tracked|{spare}")
    needed = [key for key in targets if not ignored.search(key)]
    if missing := [key for key in needed if not isinstance(tensors.get(key), Tensor)]:
        raise ModelError(
            f"{path} lacks {len(missing)} of the model's tensors, such as {missing[0]}"
        )
    if extra := [key for key in tensors if key not in targets and not ignored.search(str(key))]:
        raise ModelError(f"{path} is of another model: this one has no {extra[0]!r}")
    for key in needed:
        if tensors[key].shape != targets[key].shape:
            raise ModelError(
                f"{path} is of another model: {key} is {list(tensors[key].shape)}, "
                f"not {list(targets[key].shape)}"
            )
        targets[key].copy_(tensors[key].detach())
