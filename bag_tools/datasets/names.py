"""What labelling tools make of the names of images and videos."""

import re
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

from ovood_ros.wire.images import IMAGE_SUFFIXES

SPLITS = ("train", "training", "val", "valid", "validation", "test", "testing")
CVAT_FRAME = re.compile(r"frame_(\d{6,})")
"""CVAT names a video's frame by its index, whatever the task's first frame and step."""
ROBOFLOW = re.compile(r"(.*?)(?:_(?:jpe?g|png|bmp|webp|tiff?))*\.rf\.[0-9a-z]+", re.IGNORECASE)
_LABEL_STUDIO = re.compile(r"[0-9a-f]{8}(?:-|__)(.+)")


def stem_of(file_name: str) -> str:
    """Ids may hold dots, so only an image's suffix goes."""
    name = PurePosixPath(file_name.replace("\\", "/"))
    return name.stem if name.suffix.lower() in IMAGE_SUFFIXES else name.name


def path_of(reference: str) -> str:
    """The path in a file name, or in a URL such as Label Studio's `/data/local-files/?d=a.jpg`."""
    reference = reference.replace("\\", "/")
    if not ("://" in reference or reference.startswith("/data/")):
        return reference
    try:
        url = urlsplit(reference)
    except ValueError:
        return reference
    return parse_qs(url.query).get("d", [unquote(url.path)])[0]


def plain(stem: str) -> str:
    """The tools replace spaces and punctuation, each in its own way."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", stem.casefold())) or stem


def originals(stem: str) -> set[str]:
    """In their plain form, the names that the file may have had before it was uploaded."""
    matches = (pattern.fullmatch(stem) for pattern in (ROBOFLOW, _LABEL_STUDIO))
    return {plain(stem), *(plain(match[1]) for match in matches if match)}


def frame_name(index: int) -> str:
    return f"frame_{index:06}"
