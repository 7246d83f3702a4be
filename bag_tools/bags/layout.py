"""Which files make up a bag."""

import re
from pathlib import Path

import yaml

from bag_tools.files import visible

METADATA = "metadata.yaml"
_FILE = re.compile(
    r"(?P<name>.*?)(_(?P<part>\d+))?\.(?P<format>mcap|db3|bag)(?P<packed>\.zstd?)?(\.active)?",
    re.IGNORECASE,
)


def format_of(file: Path) -> tuple[str, bool]:
    """`mcap`, `db3`, `bag` or nothing, and whether the file is compressed as a whole."""
    match = _FILE.fullmatch(file.name)
    return (match["format"].lower(), bool(match["packed"])) if match else ("", False)


def bag_files(path: Path) -> list[Path]:
    """The files of the one bag that this file or folder is; none if it is something else."""
    if not path.is_dir():
        return [path] if format_of(path)[0] else []
    matches = _candidates(path)
    files = _unpacked_once(path)
    if (path / METADATA).is_file():
        listed = _listed(path)
        # If none of the listed files is there, they have been renamed.
        return [file for file in files if _plain(file.name) in listed] or files
    # Without metadata: the numbered parts that rosbag2 writes, and not `day_1` beside `day_2`.
    kinds = {(match["name"], match["format"].lower()) for match in matches.values()}
    parts = {match["part"] for match in matches.values()}
    if len(kinds) != 1 or next(iter(kinds))[1] == "bag":
        return []
    return files if "0" in parts or next(iter(kinds))[0] == path.name else []


def is_bag(path: Path) -> bool:
    return bool(bag_files(path))


def layout_faults(folder: Path) -> list[str]:
    """One sentence for each file that only the metadata, or only the folder, has."""
    if not (listed := _listed(folder)):
        return []
    taken = bag_files(folder)
    there = {_plain(file.name) for file in taken}
    return [
        *(f"{folder / name} is missing" for plain, name in listed.items() if plain not in there),
        *(
            f"{file} is not listed in {METADATA} and is left out; name that file to read it"
            for file in _unpacked_once(folder)
            if file not in taken
        ),
    ]


def _candidates(folder: Path) -> dict[Path, re.Match[str]]:
    return {f: m for f in visible(folder) if f.is_file() and (m := _FILE.fullmatch(f.name))}


def _unpacked_once(folder: Path) -> list[Path]:
    """A recorder that is killed while it compresses a file leaves that file in both forms."""
    matches = _candidates(folder)
    return [f for f, m in matches.items() if not (m["packed"] and f.with_suffix("") in matches)]


def _plain(name: str) -> str:
    return re.sub(r"\.zstd?$", "", name)


def _listed(folder: Path) -> dict[str, str]:
    """The metadata's files, by their unpacked names. All else that it says, the files say too."""
    try:
        metadata = yaml.safe_load((folder / METADATA).read_bytes())
        listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return {_plain(Path(name).name): Path(name).name for name in listed}
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return {}
