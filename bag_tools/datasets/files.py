"""Finding and reading a dataset's files. Names match in any letter case."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import TypeAdapter, ValidationError

from bag_tools.files import visible
from ovood_ros.errors import FrameError, InputError
from ovood_ros.frames import check_size
from ovood_ros.wire.images import IMAGE_SUFFIXES

MAX_JSON_BYTES = 512 << 20

T = TypeVar("T")


def entries(folder: Path | None) -> list[Path]:
    return visible(folder) if folder and folder.is_dir() else []


def child(folder: Path | None, name: str) -> Path | None:
    names = os.listdir(folder) if folder and folder.is_dir() else []  # noqa: PTH208
    found = [own for own in names if own.lower() == name.lower()]
    return folder / min(found) if folder and found else None


def files_under(folder: Path | None, depth: int = 0) -> list[Path]:
    found = []
    for path in entries(folder):
        if not path.is_dir():
            found.append(path)
        elif depth:
            found += files_under(path, depth - 1)
    return found


def by_name(named: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for raw, path in named:
        # Messages and JSON hold only UTF-8.
        name = raw.encode(errors="surrogateescape").decode(errors="replace")
        if name in paths:
            raise InputError(f"{paths[name]} and {path} have the same name, '{name}'; remove one")
        paths[name] = path
    return paths


def images_in(folder: Path | None, depth: int = 0) -> dict[str, Path]:
    """By stem."""
    files = files_under(folder, depth)
    return by_name((path.stem, path) for path in files if path.suffix.lower() in IMAGE_SUFFIXES)


def ending_in(files: Iterable[Path], suffix: str) -> dict[str, Path]:
    """By what stands before the suffix."""
    matching = (path for path in files if path.name.lower().endswith(suffix.lower()))
    return by_name((path.name[: -len(suffix)], path) for path in matching)


def is_file(path: Path) -> bool:
    """For a name out of a label file, which may be too long or hold any character."""
    return os.path.isfile(path)  # noqa: PTH113


def start_of(path: Path) -> bytes:
    """Enough of a file to tell its format by words in ASCII, also if it is UTF-16."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1 << 16).replace(b"\0", b"")


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_JSON_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    try:
        return _read(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as that") from None


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(_read(path))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not valid XML: {error}") from None


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    try:
        return json.loads(_read(path), object_hook=object_hook)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    except MemoryError:
        raise too_large(path) from None


def too_large(path: Path) -> InputError:
    return InputError(f"there is not enough memory to read {path}; allow more, or split it")


def read_as(shape: TypeAdapter[T], path: Path, what: str) -> T:
    return validated(shape, read_json(path), path, what)


def validated(
    shape: TypeAdapter[T], tree: Any, path: Path, what: str, place: tuple[object, ...] = ()
) -> T:
    """`place` is where this part of the file is."""
    try:
        return shape.validate_python(tree)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, (*place, *first["loc"]))) or "the top level"
        raise InputError(f"{path} is not {what}: {where}: {first['msg'].lower()}") from None
    except MemoryError:
        raise too_large(path) from None


def read_values(path: Path, allowed: Collection[int] | None = None) -> NDArray[Any]:
    """A label image's own numbers: palette indices, and all 16 or 32 bits."""
    try:
        with Image.open(path) as image:
            check_size(*image.size)
            values = np.asarray(image)
    except (OSError, ValueError, SyntaxError, FrameError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the labels {path}: {error}") from None
    if values.ndim == 3:
        if values.shape[2] >= 3 and (values[..., :2] != values[..., 1:3]).any():
            raise InputError(f"{path} is a colour picture; labels have one number for each pixel")
        values = values[..., 0]
    if allowed is not None:
        changes = values.ravel()[1:][values.ravel()[1:] != values.ravel()[:-1]]
        if stray := {int(values[0, 0]), *np.unique(changes).tolist()} - set(allowed):
            raise InputError(
                f"{path} holds the value {min(stray)}, which is no label of its layout"
            )
    return values
