"""The figures in docs/fitting.md.

    python benchmarks/fitting.py DATA WORK OUT [PART...]

WORK is the work folder of `ovood train`, and OUT a folder for the runs and the fitted prompts;
those that are there already are used again.
Each fit reads one half of a camera's frames and is tested on the other, with real cut-outs that
neither it nor the segmenter has seen. RoadObstacle21 gets the models that left its frame out.
"""

import argparse
import shutil
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import cv2
import fitting_scenes as scenes
import numpy as np

from bag_tools.cli import main
from bag_tools.datasets import Truth
from bag_tools.folds import FOLDS, LEFT_OUT
from bag_tools.runs.events import find_events
from bag_tools.runs.folder import EVENTS, Run
from bag_tools.runs.verdicts.journal import Subject
from bag_tools.runs.verdicts.store import Store
from bag_tools.training import examples
from bag_tools.training.segmenter import backgrounds, pasting
from bag_tools.training.segmenter.objects import Objects, pick
from bag_tools.training.segmenter.trials import whole_canvas
from ovood_ros import Pipeline
from ovood_ros.frames import Frame
from ovood_ros.geometry.boxes import inside, iou
from ovood_ros.heads.weights import load_learned, read_learned
from ovood_ros.segmenter.weights import read_segmenter

PARTS = ("ornament", "cracks", "missed", "careless")
LABELS, OBJECTS_PER_FRAME = 10, 6


def count(frames, before, *afters):
    """Frames, objects, the objects that each pipeline finds, and the false alarms of each."""
    totals, objects, number = np.zeros((1 + len(afters), 2), int), 0, 0
    for rgb, truth in frames:
        frame, hazards = Frame(rgb), truth.hazards_xyxy
        features = before.encode([(before.stream(still=True), frame)])
        objects, number = objects + len(hazards), number + 1
        for row, pipeline in enumerate((before, *afters)):
            [result] = pipeline.process([(pipeline.stream(still=True), frame)], features)
            hits = iou(boxes := result.hazards.boxes_xyxy, hazards) >= 0.1
            unsure = (inside(boxes, truth.boxes_xyxy[truth.crowd]) > 0.5).any(axis=1)
            totals[row] += hits.any(axis=0).sum(), (~hits.any(axis=1) & ~unsure).sum()
    return np.array([number, objects, *totals.T.ravel()])


def show(title, counts):
    found, false_alarms = (" > ".join(map(str, own)) for own in np.split(counts[2:], 2))
    frames, objects = counts[:2]
    print(f"{title}: found {found} of {objects}; false alarms {false_alarms} in {frames} frames")


class Study:
    def __init__(self, data, work, out):
        self.data, self.work, self.out, self.pipeline = data, work, out, Pipeline("default")
        every = backgrounds.streets(data / "streets", self.pipeline, work / "labels")
        german = [f for f in every if f.origin == "gtsdb" and f.fold == LEFT_OUT]
        cracked = [f for f in every if f.origin == "brazil_surface"]
        self.german, self.cracked = (
            (own[: len(own) // 2], own[len(own) // 2 :]) for own in (german, cracked)
        )
        objects = Objects(data / "cutouts", [LEFT_OUT], 0)
        self.cut_outs = SimpleNamespace(hazard=partial(pick, objects.cut_outs))
        self.ornament_scene = partial(
            scenes.ornament, objects.animals[1] / np.float32([1, 1, 1, 255])
        )

    def frames(self, streets, seed, things=None, objects=0, things_are_hazards=False):
        for number, street in enumerate(streets):
            random = np.random.default_rng([seed, number])
            canvas = whole_canvas(street, random)
            boxes = things(canvas, random) if things else []
            canvas.users_xyxy = np.concatenate([canvas.users_xyxy, np.reshape(boxes, (-1, 4))])
            pasting.scatter(canvas, self.cut_outs, objects, random)
            hazards = np.reshape(boxes if things_are_hazards else canvas.boxes, (-1, 4))
            hazards = hazards.clip(0, canvas.road.shape[::-1] * 2)
            crowd = [False] * len(hazards) + [True] * len(street.unsure_xyxy)
            truth = Truth.of(np.concatenate([hazards, street.unsure_xyxy]), crowd=crowd)
            yield canvas.rgb.clip(0, 255).astype(np.uint8), truth

    def stills(self, name, frames):
        if (folder := self.out / name / "stills").exists():
            return folder
        folder.mkdir(parents=True)
        for number, (rgb, _) in enumerate(frames):
            cv2.imwrite(str(folder / f"{number:03}.bmp"), rgb[..., ::-1])
        return folder

    def run(self, name, frames):
        folder = self.stills(name, frames)
        if not (path := folder.with_name("run")).exists():
            assert main(["detect", folder, "--out", path]) == 0
        return Run(path)

    def fit(self, name, *words):
        """The prompt, or None if the fit refused to write it."""
        path, start = self.out / f"{name}.safetensors", (time.monotonic(), time.process_time())
        if path.exists():
            return read_learned(str(path))
        code = main(["fit", *words, "--out", path])
        wall_s, cpu_s = np.subtract((time.monotonic(), time.process_time()), start)
        print(f"{name}: the fit took {wall_s:.0f} s, and {cpu_s:.0f} s of processor time")
        return read_learned(str(path)) if code == 0 else None

    def judged(self, name, run, verdicts):
        """A fit on verdicts for some events, spread over the run."""
        events = examples.thinned(find_events(run.records()), LABELS)
        rows = [f"{event.number},{verdicts[n % len(verdicts)]}" for n, event in enumerate(events)]
        shutil.copytree(run.path, copy := self.out / name / "judged", dirs_exist_ok=True)
        (copy / EVENTS).write_text("\n".join(["event,verdict", *rows]))
        return self.fit(name, copy)

    def using(self, *prompts):
        return [self.pipeline.variant(self.pipeline.config, [prompt]) for prompt in prompts]

    def obstacles(self, name, *prompts):
        """The corrections read only the frozen detector, so they suit each fold's models too."""
        frames = examples.labelled(self.data / "dataset_ObstacleTrack", {})
        segmenter, counts = self.pipeline.segmenter, []
        shipped = segmenter.weights
        for fold in range(FOLDS):
            segmenter.weights = read_segmenter(
                str(self.work / f"segmenter_without_{fold}.safetensors")
            )
            segmenter.network.use_decoder(segmenter.weights.decoder)
            path = self.work / f"prompt_without_{fold}.safetensors"
            base = load_learned(str(path), self.pipeline.detector)
            both = self.using(base, *(replace(base, corrections=p.corrections) for p in prompts))
            counts.append(count(((e.rgb(), e.truth()) for e in frames if e.fold == fold), *both))
        segmenter.weights = shipped
        segmenter.network.use_decoder(shipped.decoder)
        show(f"{name}, RoadObstacle21", sum(counts))

    def false_alarm(self, name, halves, things):
        own, other = (examples.thinned(half, 40) for half in halves)
        if prompt := self.judged(name, self.run(name, self.frames(own, 1, things)), ["no"]):
            both = self.pipeline, *self.using(prompt)
            show(f"{name}, other frames", count(self.frames(other, 2, things), *both))
            pasted = self.frames(other, 3, things, objects=OBJECTS_PER_FRAME)
            show(f"{name}, with cut-outs", count(pasted, *both))
            self.obstacles(name, prompt)

    def ornament(self):
        self.false_alarm("ornament", self.german, self.ornament_scene)

    def cracks(self):
        self.false_alarm("cracks", self.cracked, scenes.broken_asphalt)

    def missed(self):
        """The sign stands in every frame, and gets a box in ten."""
        own, other = (examples.thinned(half, 30) for half in self.german)
        frames = list(self.frames(own, 4, scenes.sign, things_are_hazards=True))
        run = self.run("missed", frames)
        boxes = [(row, box) for row, (_, t) in enumerate(frames) for box in t.hazards_xyxy.tolist()]
        with Store(run).changing() as decisions:
            for index, box in examples.thinned(boxes, LABELS):
                drawn = Subject(
                    origin="drawn", source=run.sources[0].name, index=index, box_xyxy=box
                )
                decisions[drawn.key] = drawn.judged(True, time.time_ns())
        if prompt := self.fit("missed", run.path):
            tests = self.frames(other, 5, scenes.sign, things_are_hazards=True)
            show("missed, other frames", count(tests, self.pipeline, *self.using(prompt)))

    def careless(self):
        """Verdicts that pay no heed to the picture, on a run full of real objects."""
        own, other = (
            examples.thinned(half, most) for half, most in zip(self.german, (18, 40), strict=True)
        )
        run = self.run("careless", self.frames(own, 6, self.ornament_scene, objects=3))
        kinds = {"all no": ["no"], "all yes": ["yes"], "in turn": ["yes", "no"]}
        prompts = {name: self.judged(name, run, verdicts) for name, verdicts in kinds.items()}
        written = {name: prompt for name, prompt in prompts.items() if prompt}
        title = " > ".join(["default", *written])
        tests = self.frames(other, 3, self.ornament_scene, objects=OBJECTS_PER_FRAME)
        show(title, count(tests, self.pipeline, *self.using(*written.values())))
        self.obstacles(title, *written.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("data", "work", "out"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    options = parser.parse_args()
    study = Study(options.data, options.work, options.out)
    for part in options.parts:
        getattr(study, part)()
