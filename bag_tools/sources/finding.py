"""From the paths that a user names to the sources that they hold."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bag_tools.bags.layout import METADATA
from bag_tools.bags.reader import Bag, is_bag
from bag_tools.datasets import Dataset, Sample, find_dataset
from bag_tools.files import visible
from bag_tools.sources.bag_camera import BagCamera, configured_topics, find_topic, image_topics
from bag_tools.sources.selection import Selection
from bag_tools.sources.source import Source, printable
from bag_tools.sources.stills import Stills
from bag_tools.sources.video_file import VIDEO_SUFFIXES, VideoFile
from ovood_ros.config import Config
from ovood_ros.errors import InputError
from ovood_ros.wire.images import IMAGE_SUFFIXES

MANIFEST = "manifest.json"
"""With `config.yaml` it marks a run folder, whose bags and videos are results, not recordings."""


def find_sources(
    paths: Sequence[Path], selection: Selection | None = None, config: Config | None = None
) -> list[Source]:
    """Every source with a selected frame, each under a name of its own."""
    selection = selection or Selection()
    found: dict[tuple[Path, str], Source] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist")
        path = Path(os.path.abspath(path.parent if path.name == METADATA else path))  # noqa: PTH100
        if not (things := list(_search(path, set()))):
            raise InputError(f"{path} is no bag, video, image or dataset, and holds none")
        for thing in things:
            for source in _cameras(thing, selection, config) if isinstance(thing, Bag) else [thing]:
                found.setdefault((source.path.resolve(), source.topic), source)
    sources = list(found.values())
    if selection.topics and not any(source.topic for source in sources):
        raise InputError(f"--topic is for bags, and {sources[0].path} is none")
    cameras = [source for source in sources if isinstance(source, BagCamera)]
    for name in selection.topics:
        if not any(camera.topic in find_topic(camera.bag, name) for camera in cameras):
            topics = ", ".join(image_topics(cameras[0].bag))
            raise InputError(f"no bag has images on {name}; {cameras[0].path} has {topics}")
    _give_names(sources)
    for source in sources:
        source.chosen = selection.choose(source)
        source.bit_depth = config.of_camera(source.camera).bit_depth if config else 0
    if not any(len(source.chosen) for source in sources):
        longest = max(sources, key=lambda source: source.times_ns.max(initial=-1))
        if not len(longest.times_ns):
            raise InputError("; ".join([f"{longest.path} holds no frame", *longest.damage]))
        raise InputError(
            f"no frame lies between --start and --end; those of {longest.name} "
            f"run from {longest.times_ns[0] / 1e9:.1f} to {longest.times_ns[-1] / 1e9:.1f} s"
        )
    return sources


def reopen(path: Path, topic: str) -> Source:
    """The source that a run has read, with all of its frames."""
    if topic:
        return BagCamera(Bag(path), topic)
    for source in _search(path, set()):
        if isinstance(source, Source) and source.path == path:
            return source
    raise InputError(f"{path} is gone")


def _search(path: Path, entered: set[Path]) -> Iterator[Source | Bag]:
    if is_bag(path):
        yield Bag(path)
    elif path.suffix.lower() in VIDEO_SUFFIXES and path.is_file():
        yield VideoFile(path)
    elif path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
        yield Stills(path, [Sample(path.stem, path)])
    elif (path.is_dir() or not entered) and (dataset := find_dataset(path)):
        yield Stills(path, dataset.samples)
    elif path.is_dir() and path.resolve() not in entered and not _is_run(path):
        entered.add(path.resolve())
        entries = visible(path)
        images = {
            p: Sample(p.stem, p)
            for p in entries
            if p.suffix.lower() in IMAGE_SUFFIXES and not p.is_dir()
        }
        if images:
            yield Stills(path, Dataset.of(path.name, path, images.values()).samples)
        for entry in entries:
            if entry not in images:
                yield from _search(entry, entered)


def _is_run(folder: Path) -> bool:
    return (folder / MANIFEST).exists() and (folder / "config.yaml").exists()


def _cameras(bag: Bag, selection: Selection, config: Config | None) -> list[Source]:
    masks = find_topic(bag, config.road.mask_topic) if config else []
    topics = [t for t in image_topics(bag) if t not in masks and len(bag.index([t]))]
    if not topics:
        raise InputError("; ".join([f"{bag.path} has no image topic with a message", *bag.damage]))
    wishes = [[name] for name in selection.topics]
    if not wishes and config and (config.cameras or (config.image != "image" and len(topics) > 1)):
        wishes = [configured_topics(config, camera) for camera in config.cameras or [""]]
    if not wishes and len(topics) > 1:
        raise InputError(
            f"{bag.path} has several image topics; choose with --topic: {', '.join(topics)}"
        )
    cameras: list[Source] = []
    lacking = []
    for names in wishes or [topics]:
        if there := [t for name in names for t in find_topic(bag, name) if t in topics]:
            cameras.append(BagCamera(bag, there[0], config))
        else:
            lacking.append(f"{bag.path} has no images on {names[0]}")
    if lacking and not (cameras and selection.topics):
        raise InputError(f"{lacking[0]}; it has {', '.join(topics)}")
    for camera in cameras:
        camera.damage = [*camera.damage, *lacking]
    return cameras


def _give_names(sources: list[Source]) -> None:
    """As much of the end of its path as tells it from the others, and if need be its topic."""
    cameras = Counter(source.path for source in sources)
    depths = dict.fromkeys(cameras, 1)
    while True:
        names = {path: printable(str(Path(*path.parts[-n:]))) for path, n in depths.items()}
        uses = Counter(names.values())
        if not (alike := [p for p in names if uses[names[p]] > 1 and depths[p] < len(p.parts)]):
            break
        depths.update({path: depths[path] + 1 for path in alike})
    for source in sources:
        source.name = names[source.path] + (f":{source.topic}" if cameras[source.path] > 1 else "")
