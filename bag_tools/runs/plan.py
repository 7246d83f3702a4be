"""What a run is asked to do: written down at its start, and compared when it is resumed."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import yaml

import ovood_ros
from bag_tools.files import atomic
from bag_tools.runs.folder import CONFIG, SourceInfo, read_manifest
from bag_tools.runs.maps import MAPS
from bag_tools.runs.record import VERSION
from bag_tools.sources import Selection, Source
from bag_tools.sources.finding import MANIFEST
from ovood_ros.config import Config
from ovood_ros.config.keys import from_flat, to_flat
from ovood_ros.config.loading import RUN_KEY, read_values, read_yaml
from ovood_ros.errors import InputError
from ovood_ros.prompts.parsing import parse_prompts

LIBRARIES = ("numpy", "av", "rosbags")
PLACE_FACTS = ("device", "fallback")
"""They say where a run ran; the other facts say what ran."""


@dataclass(frozen=True)
class Model:
    """What a loaded pipeline says about itself."""

    facts: dict[str, Any]
    seen_frames: dict[str, list[str]]

    def difference(self, earlier: "Model") -> str:
        """In words; empty if both give the same results."""
        facts = {key: value for key, value in self.facts.items() if key not in PLACE_FACTS}
        changed = _difference({key: earlier.facts.get(key) for key in facts}, facts)
        return changed or (
            ""
            if self.seen_frames == earlier.seen_frames
            else "a learned prompt or the segmenter changed"
        )


@dataclass(frozen=True)
class Plan:
    config: Config
    sources: Sequence[Source]
    selection: Selection
    maps: bool = False
    """Write the anomaly maps. A run that began with them goes on writing them when resumed."""

    def write(self, folder: Path, model: Model) -> None:
        """The lists that grow with the input go into the manifest, so the config stays small."""
        versions = _runtime_versions(self.config)
        versions |= {name: metadata.version(name) for name in LIBRARIES if find_spec(name)}
        versions |= {"opencv": cv2.__version__, "python": platform.python_version()}
        summary = {
            "version": VERSION,
            RUN_KEY: self.config.model_dump(mode="json"),
            "facts": model.facts | _learned_facts(self.config),
            "libraries": {"ovood_ros": ovood_ros.__version__, **versions},
        }
        with atomic(folder / CONFIG) as path:
            path.write_text(yaml.safe_dump(summary, sort_keys=False, allow_unicode=True), "utf-8")
        manifest = {**self._manifest(), "seen_frames": model.seen_frames}
        with atomic(folder / MANIFEST) as path:
            path.write_text(json.dumps(manifest, indent=1), "utf-8")
        if self.maps:
            (folder / MAPS).mkdir(exist_ok=True)

    def check_unchanged(self, folder: Path) -> Model | None:
        """Refuses to resume another run than this one. Returns the model that it began with.

        A run of format version 1 is tied to no model, because all of its sources start again.
        """
        earlier, now = read_manifest(folder), self._manifest()
        facts = read_yaml(folder / CONFIG)["facts"]
        sources = [{s["name"]: s for s in manifest["sources"]} for manifest in (earlier, now)]
        changed = (
            _difference(to_flat(from_flat(read_values(folder / CONFIG))), to_flat(self.config))
            or _difference(earlier["selection"], now["selection"])
            or _changed_input(earlier["config_files"], now["config_files"])
            or _changed_input(*sources)
        )
        tied = earlier["version"] > 1
        if tied and not changed and not _learned_facts(self.config).items() <= facts.items():
            changed = "a learned prompt or the segmenter changed"
        if not changed and list(sources[0]) != list(sources[1]):
            changed = "the sources are in another order"
        if not changed and self.maps and not (folder / MAPS).is_dir():
            changed = "it began without --maps"
        refuse_if(changed, folder)
        return Model(facts, earlier["seen_frames"]) if tied else None

    def _manifest(self) -> dict[str, Any]:
        manifest = {
            "version": VERSION,
            "selection": asdict(self.selection),
            "sources": [asdict(describe(source)) for source in self.sources],
            "config_files": {name: _signature(files) for name, files in _files_of(self.config)},
        }
        plain: dict[str, Any] = json.loads(json.dumps(manifest, default=str))
        return plain


def refuse_if(changed: str, folder: Path) -> None:
    if changed:
        raise InputError(f"cannot resume {folder}: {changed}; start a new run with another --out")


def describe(source: Source) -> SourceInfo:
    return SourceInfo(
        source.name,
        source.path,
        source.topic,
        source.still,
        source.start_ns,
        len(source.chosen),
        _signature(source.files),
        tuple(source.damage),
    )


def _runtime_versions(config: Config) -> dict[str, str]:
    if not config.bundle:
        return {name: metadata.version(name) for name in ("torch", "transformers")}
    import onnxruntime  # Its builds have several names on PyPI.

    return {"onnxruntime": onnxruntime.__version__}


def _learned_facts(config: Config) -> dict[str, str]:
    """By content: a new fit or release puts other weights under the same name."""
    if config.bundle:  # The pipeline's own facts have its checksum.
        return {}
    files: dict[str, list[Path]] = {}
    if config.learned_feature:
        from ovood_ros.heads.weights import SHIPPED, learned_path

        names = [p.value for p in parse_prompts(config.prompts) if p.kind == "learned"]
        files["learned_sha256"] = [learned_path(name) for name in names or [SHIPPED]]
    if config.segmenter.enabled:
        from ovood_ros.segmenter.weights import segmenter_path

        files["segmenter_sha256"] = [segmenter_path(config.segmenter.weights)]
    return {
        key: " ".join(hashlib.sha256(path.read_bytes()).hexdigest()[:12] for path in paths)
        for key, paths in files.items()
    }


def _files_of(config: Config) -> Iterable[tuple[str, list[Path]]]:
    names = [prompt.value for prompt in parse_prompts(config.prompts) if prompt.kind == "image"]
    names += [config.names] if config.own_names else []
    names += [camera.road.mask_file for camera in (config, *config.camera.values())]
    for name in filter(None, names):
        path = Path(name).expanduser()
        yield name, sorted(path.iterdir()) if path.is_dir() else [path]


def _signature(files: Iterable[Path]) -> str:
    """From names, sizes and times of change, as reading hours of recordings takes too long."""
    digest = hashlib.sha256()
    for file in filter(Path.is_file, files):
        stat = file.stat()
        digest.update(os.fsencode(f"{file.name} {stat.st_size} {stat.st_mtime_ns}\n"))
    return digest.hexdigest()[:32]


def _difference(earlier: dict[str, Any], now: dict[str, Any]) -> str:
    keys = (key for key in earlier | now if earlier.get(key) != now.get(key))
    return next((f"{key} was {earlier.get(key)!r} and is now {now.get(key)!r}" for key in keys), "")


def _changed_input(earlier: dict[str, Any], now: dict[str, Any]) -> str:
    for name in (*earlier, *now):
        if earlier.get(name) != now.get(name):
            how = (
                "is new" if name not in earlier else "has changed" if name in now else "is missing"
            )
            return f"the input {name} {how}"
    return ""
