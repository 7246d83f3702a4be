"""The `stock` preset against figures taken with the stock library and pycocotools alone."""

import pytest
from trees import metrics_of

from bag_tools.cli import main
from bag_tools.datasets import open_dataset
from bag_tools.sweep.lines import sweep
from bag_tools.sweep.plan import Plan

FOLDERS = ("dataset_ObstacleTrack", "RoadAnomaly_jpg")
KNOWN = {
    "foreground objects": ((0.015, 0.028), (0.038, 0.082)),
    "objects on road": ((0.078, 0.126), (0.035, 0.078)),
    "unexpected objects on road": ((0.044, 0.085), (0.025, 0.055)),
    "objects": ((0.102, 0.150), (0.028, 0.058)),
    "animals": ((0.209, 0.285), (0.145, 0.266)),
    "unusual items unexpectedly found along an isolated road": ((0.116, 0.188), (0.048, 0.098)),
}
"""AP and AP50 on each of the folders."""


def test_convert_detect_and_score_give_a_known_answer(data, default_weights, tmp_path):
    bag, run = tmp_path / "bag", tmp_path / "run"
    assert main(["convert", data / FOLDERS[0], "--out", bag]) == 0
    assert main(["detect", bag, "--out", run, "--preset", "stock", "--set", "prompts=animals"]) == 0
    assert main(["score", run, "--truth", bag]) == 0
    pooled = metrics_of(run)["all"]
    assert (pooled["AP"], pooled["AP50"]) == pytest.approx(KNOWN["animals"][0], abs=0.01)


@pytest.mark.accept
@pytest.mark.parametrize("column", [0, 1])
def test_a_sweep_gives_all_known_answers(data, default_weights, column):
    lines = sweep(Plan(preset="stock", prompts=list(KNOWN)), open_dataset(data / FOLDERS[column]))
    for line, known in zip(lines, KNOWN.values(), strict=True):
        assert (line.figures["AP"], line.figures["AP50"]) == pytest.approx(known[column], abs=0.01)
