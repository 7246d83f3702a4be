"""From the paths that a user names to the sources that they hold."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bag_tools.bags.layout import METADATA
from bag_tools.bags.reader import Bag, is_bag
from bag_tools.datasets import ARCHIVES, Dataset, Sample, find_dataset
from bag_tools.files import visible
from bag_tools.sources.bag_camera import BagCamera, configured_topics, find_topic, image_topics
from bag_tools.sources.selection import Selection
from bag_tools.sources.source import Source, printable
from bag_tools.sources.stills import Stills
from bag_tools.sources.video_file import TRACK, VIDEO_SUFFIXES, VideoFile, video_tracks
from ovood_ros.config import Config
from ovood_ros.errors import InputError, ModelError
from ovood_ros.wire.images import IMAGE_SUFFIXES
from ovood_ros.wire.topics import DEPTH_TRANSPORT, base_topic, transport_topics

MANIFEST = "manifest.json"
"""With `config.yaml` it marks a run folder, whose bags and videos are results, not recordings."""
SKIPPED = "skipped: "
"""It starts each sentence of `Source.damage` that is about an input that did not run at all."""


class _ChoiceError(InputError):
    """The user has to choose, so skipping the recording would be no answer."""


def find_sources(
    paths: Sequence[Path], selection: Selection | None = None, config: Config | None = None
) -> list[Source]:
    """Every source with a selected frame, each under a name of its own.

    Inputs that cannot be read are named in the first source's `damage`, unless none can be.
    """
    selection = selection or Selection()
    found: dict[tuple[Path, str], Source] = {}
    skipped = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist")
        path = Path(os.path.abspath(path.parent if path.name == METADATA else path))  # noqa: PTH100
        if not (things := list(_search(path, set()))):
            advice = "; unpack it first" if path.suffix.lower() in ARCHIVES else ", and holds none"
            raise InputError(f"{path} is no bag, video, image or dataset{advice}")
        for thing in things:
            try:
                for source in _sources_in(thing, selection, config):
                    found.setdefault((source.path.resolve(), source.topic), source)
            except _ChoiceError:
                raise
            except InputError as error:
                skipped.append(printable(str(error)))
    if not (sources := list(found.values())):
        more = f" ({len(skipped) - 1} more inputs cannot be read either)" * (len(skipped) > 1)
        raise InputError(skipped[0] + more)
    _check_topics(sources, selection)
    _give_names(sources)
    sources[0].damage = [*sources[0].damage, *(SKIPPED + text for text in dict.fromkeys(skipped))]
    for source in sources:
        source.chosen = selection.choose(source)
        source.bit_depth = config.of_camera(source.camera).bit_depth if config else 0
    if not any(len(source.chosen) for source in sources):
        longest = max(sources, key=lambda source: source.times_ns.max(initial=-1))
        raise InputError(
            f"no frame lies between --start and --end; those of {longest.name} "
            f"run from {longest.times_ns[0] / 1e9:.1f} to {longest.times_ns[-1] / 1e9:.1f} s"
        )
    return sources


def reopen(path: Path, topic: str) -> Source:
    """The source that a run has read, with all of its frames."""
    if topic and not is_video(path):
        return BagCamera(Bag(path), topic)
    for source in _search(path, set()):
        if isinstance(source, InputError) and path.is_file():
            raise source
        if isinstance(source, Source) and (source.path, source.topic) == (path, topic):
            return source
    if is_video(path) and not topic:  # An older run has read one track, and does not name it.
        return VideoFile(path)
    raise InputError(f"{path} is gone")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def _search(path: Path, entered: set[Path]) -> Iterator[Source | Bag | InputError]:
    """All that lies at or below a path, with an error in the place of what cannot be opened."""
    try:
        if is_bag(path):
            yield Bag(path)
        elif is_video(path):
            yield from video_tracks(path)
        elif path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
            yield Stills(path, [Sample(path.stem, path)])
        elif path.suffix.lower() in (".heic", ".heif"):
            raise InputError(f"{path.parent} has HEIC photos, which must be converted to JPEG")
        elif path.is_dir():
            yield from _search_folder(path, entered)
        elif not entered and (dataset := find_dataset(path)):
            yield Stills(path, dataset.samples)
    except InputError as error:
        yield error
    except ModelError as error:  # The small install reads no video.
        yield InputError(f"cannot read {path}: {error}")
    except OSError as error:
        yield InputError(f"cannot read {error.filename or path}: {error.strerror}")


def _search_folder(path: Path, entered: set[Path]) -> Iterator[Source | Bag | InputError]:
    try:
        if dataset := find_dataset(path):
            yield Stills(path, dataset.samples)
            return
    except InputError as error:  # Faulty labels do not hide the recordings beside them.
        yield error
    if path.resolve() in entered or _is_run(path):
        return
    entered.add(path.resolve())
    entries = visible(path)
    images = {
        p: Sample(p.stem, p)
        for p in entries
        if p.suffix.lower() in IMAGE_SUFFIXES and not p.is_dir()
    }
    try:
        if images:
            yield Stills(path, Dataset.of(path.name, path, images.values()).samples)
    except InputError as error:
        yield error
    for entry in entries:
        if entry not in images:
            yield from _search(entry, entered)


def _is_run(folder: Path) -> bool:
    return (folder / MANIFEST).exists() and (folder / "config.yaml").exists()


def _sources_in(
    thing: Source | Bag | InputError, selection: Selection, config: Config | None
) -> list[Source]:
    if isinstance(thing, InputError):
        raise thing
    if isinstance(thing, Bag):
        return _cameras(thing, selection, config)
    if not len(thing.times_ns):
        raise InputError("; ".join([f"{thing.path} holds no frame", *thing.damage]))
    tracks = [name for name in selection.topics if re.fullmatch(rf"{TRACK}\d+", name)]
    if thing.topic and tracks and thing.topic not in tracks:
        if set(tracks).isdisjoint(own := [source.topic for source in video_tracks(thing.path)]):
            raise InputError(f"{thing.path} has no {tracks[0]}; it has {', '.join(own)}")
        return []
    return [thing]


def _check_topics(sources: Sequence[Source], selection: Selection) -> None:
    if selection.topics and not any(source.topic for source in sources):
        raise InputError(
            f"--topic is for bags and videos with several tracks, and {sources[0].path} is neither"
        )
    taken = {source.topic.strip("/") for source in sources}
    for name in selection.topics:
        if taken.isdisjoint(transport_topics(name.strip("/"))):
            first = next(source for source in sources if source.topic)
            if isinstance(first, BagCamera):
                topics = ", ".join(image_topics(first.bag))
                raise InputError(f"no bag has images on {name}; {first.path} has {topics}")
            tracks = ", ".join(source.topic for source in video_tracks(first.path))
            raise InputError(f"no video has the track {name}; {first.path} has {tracks}")


def _cameras(bag: Bag, selection: Selection, config: Config | None) -> list[Source]:
    masks = transport_topics(config.road.mask_topic.strip("/")) if config else []
    topics = [t for t in image_topics(bag) if t.strip("/") not in masks and len(bag.index([t]))]
    if not topics:
        types = ", ".join(sorted({topic.msgtype for topic in bag.topics.values()})[:8]) or "nothing"
        text = f"{bag.path} has no image topic with a message; it holds {types}"
        raise InputError("; ".join([text, *bag.damage]))
    wishes = [transport_topics(name) for name in selection.topics]
    if not wishes and config and (config.cameras or (config.image != "image" and len(topics) > 1)):
        wishes = [configured_topics(config, camera) for camera in config.cameras or [""]]
    notes = []
    if not wishes:
        pictures = [topic for topic in topics if not topic.endswith(DEPTH_TRANSPORT)] or topics
        if len(set(map(base_topic, pictures))) > 1:
            raise _ChoiceError(
                f"{bag.path} has several image topics; choose with --topic: {', '.join(topics)}"
            )
        ranked = [t for t in transport_topics(base_topic(pictures[0])) if t in pictures]
        wishes = [ranked or pictures]
        if len(ranked) > 1:
            notes.append(
                f"{bag.path} has its camera on {' and '.join(ranked)}; the first is read, "
                "and --topic chooses another"
            )
    cameras: list[Source] = []
    lacking = []
    for names in wishes:
        if there := [t for name in names for t in find_topic(bag, name) if t in topics]:
            cameras.append(BagCamera(bag, there[0], config))
        else:
            lacking.append(f"{bag.path} has no images on {names[0]}")
    if lacking and not (cameras and selection.topics):
        raise InputError(f"{lacking[0]}; it has {', '.join(topics)}")
    if not any(len(camera.times_ns) for camera in cameras):
        raise InputError(f"{bag.path} holds no frame")
    for camera in cameras:
        camera.damage = [*camera.damage, *lacking, *notes]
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
