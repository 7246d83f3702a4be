"""`ovood fit` from end to end, on the colour detector, to which every red block is a hazard."""

import json
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from colour_detector import RED, ColourDetector, street
from recordings import compressed, time_ns, write_rosbag2

from bag_tools.cli import main
from bag_tools.fingerprint import SeenFrames
from bag_tools.runs.events import find_events
from bag_tools.runs.folder import Run
from bag_tools.runs.verdicts.journal import Subject
from bag_tools.runs.verdicts.store import Store
from bag_tools.training.tuning import inputs, tuner
from bag_tools.training.tuning.check import Check, Figure
from bag_tools.training.tuning.obstacles import MatchedCanvas, Obstacles
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.geometry.boxes import iou
from ovood_ros.heads.weights import read_learned

PROMPT = Path(__file__).parents[3] / "released/version_1/prompt.safetensors"
SMALL = ["device=cpu", "fast=false", "precision=float32", "views.side_px=256", "names=none"]
SMALL += ["views.zoom=false", "health.enabled=false", "segmenter.enabled=false"]
ORNAMENT, CRATE = (110, 100, 134, 124), (30, 50, 54, 74)


@pytest.fixture(autouse=True)
def small_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in ("ovood_ros.pipeline", "bag_tools.training.tuning.starting"):
        monkeypatch.setattr(f"{module}.load_detector", lambda _: ColourDetector())
    monkeypatch.setattr(Obstacles, "hazard", lambda *_, **__: np.float32([[[*RED, 1]] * 20] * 20))
    monkeypatch.setattr(MatchedCanvas, "lit", lambda _, sprite, *__: sprite)
    monkeypatch.setattr(tuner, "ANCHOR_FRAMES", 3)
    monkeypatch.setattr(tuner, "CHECK_FRAMES", 8)


def png(boxes, seed):
    return cv2.imencode(".png", street(*((box, RED) for box in boxes), seed=seed)[..., ::-1])[1]


def stills(name, frames):
    Path(name).mkdir()
    for number, boxes in enumerate(frames):
        Path(name, f"{number}.png").write_bytes(png(boxes, number + 20 * len(name)))
    return name


def detect(source, out, prompt=PROMPT, threshold=0.5):
    settings = [*SMALL, f"prompts=learned:{prompt}", f"threshold={threshold}"]
    words = ["detect", source, "--out", out, "--no-carry"]
    assert main([*words, *(f"--set={setting}" for setting in settings)]) == 0
    return Run(out)


def judge(run, *verdicts):
    rows = (f"{number},{verdict}\n" for number, verdict in enumerate(verdicts, 1))
    (run.path / "events.csv").write_text("event,verdict\n" + "".join(rows))


def publishes(prompt, *boxes, threshold=0.5):
    """For each of these red blocks, on a new frame that shows them all."""
    settings = [*SMALL, f"prompts=learned:{prompt}", f"threshold={threshold}"]
    found = Pipeline(load_config(settings=settings))(street(*((b, RED) for b in boxes), seed=255))
    return (iou(np.array(boxes), found.hazards.boxes_xyxy) > 0.3).any(axis=1).tolist()


def test_verdicts_remove_an_ornament_but_not_its_like_on_the_road(capsys):
    judge(run := detect(stills("own", [[ORNAMENT]] * 9), "first"), "no", "no", "no")
    assert main(["fit", "first", "--out", "mine"]) == 0
    assert "Pasted obstacles" in capsys.readouterr().out

    assert publishes(PROMPT, ORNAMENT, CRATE) == [True, True]
    assert publishes("mine", ORNAMENT, CRATE) == [False, True]
    known = SeenFrames(read_learned("mine").seen_frames)
    seen = [known.use_of(record.fingerprint) for record in run.records()]
    assert seen[:3] == ["fit"] * 3 and "" in seen
    left_out = read_learned("mine").report["check"][1]
    assert (left_out["before"], left_out["after"]) == (left_out["of"], 0)


def test_the_printed_setting_keeps_the_other_prompts_and_holds_in_any_folder(capsys):
    judge(detect(stills("own", [[ORNAMENT]] * 3), "first"), "no")
    prompts = f"--set=prompts=[learned:{PROMPT}, traffic cone:-1]"
    assert main(["fit", "first", "--out", "ours, it's new", prompts]) == 0
    words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    config = load_config(settings=[words[words.index("--set") + 1]])
    assert config.prompts == [f"learned:{Path.cwd()}/ours, it's new", "traffic cone:-1"]


@pytest.mark.parametrize(
    ("false_alarms", "hazards", "remarks"),
    [
        ((4, 0, 4), (1, 3, 3), []),
        ((4, 1, 4), (3, 3, 3), ["False alarms that remain: 1"]),
        ((0, 0, 4), (0, 0, 0), ["False alarms that the learned prompt did not publish: 4"]),
        ((0, 0, 0), (0, 1, 3), ["Hazards that are still missed: 2"]),
    ],
)
def test_the_check_explains_labels_that_were_not_learned(false_alarms, hazards, remarks):
    check = Check(Figure("", *false_alarms), Figure("", *hazards), [], Figure("", 9, 9, 9), True)
    assert [remark.split(".")[0] for remark in check.remarks()] == remarks


def test_compare_and_score_mark_all_frames_that_the_fit_has_seen(capsys):
    source = stills("own", [[ORNAMENT, CRATE], [ORNAMENT], [], []])
    first = detect(source, "first")
    ornaments = (event.box_xyxy[0] > CRATE[2] for event in find_events(first.records()))
    judge(first, *("no" if ornament else "yes" for ornament in ornaments))
    assert main(["fit", "first", "--out", "mine"]) == 0
    assert [record.seen for record in detect(source, "again", "mine").records()] == ["fit"] * 4
    assert main(["compare", "first", "again"]) == 3
    assert "a fit has seen every real hazard" in capsys.readouterr().out
    assert "a fit has seen 4 of these 4 frames" in Path("again/report.html").read_text()
    assert "a fit has seen" not in Path("first/report.html").read_text()


def test_one_verdict_on_a_track_counts_for_several_of_its_frames():
    frames = [("/cam", time_ns(n), compressed(png([ORNAMENT], n).tobytes(), n)) for n in range(12)]
    write_rosbag2(Path("drive"), frames)
    judge(detect("drive", "first"), "no")
    chosen = inputs.labelled_inputs([Path("first")], [])
    assert sum(len(example.false_alarms_xyxy) for example in chosen.fitted) >= 4


def test_a_confirmed_hazard_is_known_in_the_left_out_frames_too():
    frames = [("/cam", time_ns(n), compressed(png([CRATE], n).tobytes(), n)) for n in range(35)]
    write_rosbag2(Path("drive"), frames)
    judge(detect("drive", "first"), "yes")
    left_out = inputs.labelled_inputs([Path("first")], []).left_out
    assert {len(example.truth().hazards_xyxy) for example in left_out} == {1}


def test_a_drawn_box_teaches_a_missed_object_and_a_second_fit_keeps_it():
    run = detect(stills("own", [[CRATE], [], [], []]), "first", threshold=0.9999)
    assert publishes(PROMPT, CRATE, threshold=0.9999) == [False]
    box = Subject(origin="drawn", source=run.sources[0].name, index=0, box_xyxy=CRATE)
    with Store(run).changing() as decisions:
        decisions[box.key] = box.judged(True, 1)
    assert main(["fit", "first", "--out", "mine"]) == 0
    assert publishes("mine", CRATE, threshold=0.9999) == [True]

    judge(detect(stills("others", [[CRATE], []]), "second", "mine", threshold=0.9999), "yes")
    assert main(["fit", "second", "--out", "later"]) == 0
    assert publishes("later", CRATE, threshold=0.9999) == [True]


def test_a_fit_that_would_go_blind_writes_nothing_and_says_why(monkeypatch, capsys):
    monkeypatch.setattr(tuner, "ANCHOR_FRAMES", 0)
    frames = [[(20 + 28 * n, 60, 26 + 30 * n, 66 + 2 * n)] for n in range(8)]
    judge(run := detect(stills("own", frames), "first"), "no", "no", "no", "no", "no")
    assert main(["fit", run.path, "--out", "out/mine"]) == 2
    assert "may lose 5 points at most" in capsys.readouterr().err
    assert not list(Path("out").iterdir())


def test_a_recording_with_a_coco_file_is_accepted():
    frames = [("/cam", time_ns(n), compressed(png([ORNAMENT], n).tobytes(), n)) for n in range(6)]
    Path("labelled").mkdir()
    write_rosbag2(Path("labelled/drive"), frames)
    images = [
        {"id": n, "file_name": f"frame_{n:06}.png", "width": 256, "height": 128} for n in range(6)
    ]
    coco = {"images": images, "annotations": [], "categories": [{"id": 1, "name": "hazard"}]}
    Path("labelled/labels.json").write_text(json.dumps(coco))
    settings = (f"--set={setting}" for setting in [*SMALL, f"prompts=learned:{PROMPT}"])
    assert main(["fit", "labelled", "--out", "mine", *settings]) == 0
    assert publishes("mine", ORNAMENT) == [False]


def test_a_run_with_no_verdicts_or_whose_recording_is_gone_is_refused(capsys):
    run = detect(stills("own", [[ORNAMENT]]), "first")
    assert main(["fit", "first", "--out", "mine"]) == 2
    assert "has no verdicts" in capsys.readouterr().err
    judge(run, "no")
    shutil.rmtree("own")
    assert main(["fit", "first", "--out", "mine"]) == 2
    assert "is gone or has changed" in capsys.readouterr().err
