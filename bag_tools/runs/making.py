"""Makes a run folder, or finishes one that was broken off."""

import fcntl
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from bag_tools.files import SCRATCH_PREFIX, atomic
from bag_tools.runs.engines import Engine, NodeEngine, PipelineEngine
from bag_tools.runs.exports import write_exports
from bag_tools.runs.folder import CONFIG, FRAMES, PARTS, Run
from bag_tools.runs.maps import MapFolder
from bag_tools.runs.part import Part
from bag_tools.runs.plan import Model, Plan, describe, refuse_if
from bag_tools.runs.progress import Meter, progress_bar
from bag_tools.runs.record import read_records
from bag_tools.sources import Source, decoded
from bag_tools.sources.finding import MANIFEST
from ovood_ros.errors import InputError


class Executor(Protocol):
    """Runs the parts of a run, in this process or on a cluster, and waits for them."""

    model: Model

    def submit(self, parts: Sequence[Part], meter: Meter) -> None: ...


class LocalExecutor:
    def __init__(self, engine: Engine) -> None:
        self._engine, self.model = engine, engine.model

    def submit(self, parts: Sequence[Part], meter: Meter) -> None:
        for part in parts:
            part.run(self._engine, meter.advance)


@contextmanager
def in_this_process(plan: Plan) -> Iterator[Executor]:
    yield LocalExecutor(PipelineEngine(plan.config))


@contextmanager
def through_the_node(plan: Plan) -> Iterator[Executor]:
    from ovood_ros.node.replay import live_node

    (source,) = plan.sources
    size_wh, topic = source.size_wh() or (1920, 1080), source.topic
    with live_node(plan.config, source.still, source.camera, size_wh, topic) as node:
        yield LocalExecutor(NodeEngine(plan.config, node))


def check_free(folder: Path, resume: bool) -> bool:
    """Whether there is a run to go on with. Anything else in its place is an error."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return False
    is_run = (folder / MANIFEST).is_file()
    resumable = is_run or _failed_to_begin(folder)
    if not (resume and resumable):
        unfinished = resumable and not (folder / FRAMES).exists()
        hint = "add --resume to finish it, or " if unfinished else ""
        raise InputError(f"{folder} exists already; {hint}choose another --out")
    return is_run


def _failed_to_begin(folder: Path) -> bool:
    """Whether the folder holds only what a run writes before its manifest."""
    return (folder / PARTS).is_dir() and all(
        path.name in (PARTS, CONFIG) or path.name.startswith(SCRATCH_PREFIX)
        for path in folder.iterdir()
    )


def make_run(
    plan: Plan,
    folder: Path,
    resume: bool = False,
    open_executor: Callable[[Plan], AbstractContextManager[Executor]] = in_this_process,
) -> Run:
    begun = check_free(folder, resume)
    earlier = plan.check_unchanged(folder) if begun else None
    if not (folder / FRAMES).exists():
        _check_readable(plan.sources)
        with open_executor(plan) as executor:
            if earlier:
                refuse_if(executor.model.difference(earlier), folder)
            (folder / PARTS).mkdir(parents=True, exist_ok=True)
            try:
                with _locked(folder):
                    if not begun:
                        _begin(plan, folder, executor.model)
                    elif not earlier:  # It starts again, so it records the model that runs now.
                        plan.write(folder, executor.model)
                    _complete(plan, folder, executor)
            except KeyboardInterrupt:
                print(f"{folder} is unfinished; go on with --resume", file=sys.stderr)
                raise
            except OSError as error:
                cause = error.strerror or error
                raise InputError(f"{folder} is unfinished: {cause}; go on with --resume") from None
    for leftover in (folder / PARTS, *folder.glob(f"{SCRATCH_PREFIX}*")):
        shutil.rmtree(leftover, ignore_errors=True)
    return Run(folder)


def _check_readable(sources: Sequence[Source]) -> None:
    """Bad frames are counted, but with no good one at all the model need not even be loaded."""
    if not any(source.size_wh() for source in sources):
        source = next(source for source in sources if len(source.chosen))
        _, error = next(decoded(source.frames(source.chosen[:1])))
        raise InputError(f"no frame of {source.name} can be used: {error}")


def _begin(plan: Plan, folder: Path, model: Model) -> None:
    if (folder / MANIFEST).exists():
        raise InputError(f"another run has begun in {folder} meanwhile; choose another --out")
    plan.write(folder, model)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with (folder / PARTS / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another process is still writing {folder}") from None
        yield


def _complete(plan: Plan, folder: Path, executor: Executor) -> None:
    sources = [source for source in plan.sources if len(source.chosen)]
    maps = MapFolder.of_run(folder, len(plan.sources))
    parts = [Part(s, folder.absolute() / PARTS / f"{n}.jsonl", maps) for n, s in enumerate(sources)]
    with progress_bar("Detecting") as bar:
        total = sum(len(source.chosen) for source in sources)
        meter = Meter(bar, folder, total, sum(part.checkpoint().frames for part in parts))
        executor.submit([part for part in parts if not part.done], meter)

    records = (record for part in parts for record in read_records(part.path))
    write_exports(folder, [describe(source) for source in plan.sources], records, plan.config)
    with atomic(folder / FRAMES) as scratch, scratch.open("wb") as whole:
        for part in parts:
            with part.path.open("rb") as file:
                shutil.copyfileobj(file, whole)
