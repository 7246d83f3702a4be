import numpy as np
import pytest
import torch

from ovood_ros.detectors.check import disagreement, start_checked
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.graphs import CheckedGraph

FAST = Runtime(torch.device("cpu"), "bfloat16", fast=True)
BOXES = np.random.default_rng(0).random((1, 50, 4), np.float32)
SCORES = np.linspace(0.01, 0.6, 50, dtype=np.float32)[None]
PLAIN = Proposals(BOXES, SCORES)


def crash():
    raise RuntimeError("no kernel image\nfor this device")


class Flawed:
    """In the fast runtimes of some precisions it gives what `flaw` does."""

    def __init__(self, flaw, *precisions):
        self.flaw, self.precisions = flaw, precisions
        self.encode_views = self.encode_prompts = list

    def set_runtime(self, runtime):
        self.runtime = runtime

    def detect(self, features, prompts):
        flawed = self.runtime.fast and self.runtime.precision in self.precisions
        return [self.flaw() if flawed else PLAIN]


def test_rounding_and_another_order_of_rows_pass(caplog):
    detector = Flawed(lambda: Proposals(BOXES[:, ::-1] + 0.002, SCORES[:, ::-1] * 1.02), "bfloat16")
    assert start_checked(detector, FAST, [], "box") == ""
    assert detector.runtime == FAST
    assert not caplog.text


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        (lambda: Proposals(BOXES + 0.05, SCORES), "boxes move"),
        (lambda: Proposals(BOXES, SCORES / 3), "logits move"),
        (lambda: Proposals(BOXES, SCORES * np.nan), "not finite"),
        (crash, "RuntimeError: no kernel image"),
    ],
)
def test_a_wrong_fast_path_is_named_and_the_plain_one_runs(flaw, reason, caplog):
    detector = Flawed(flaw, "bfloat16", "float32")
    assert reason in start_checked(detector, FAST, [], "box")
    assert detector.runtime == FAST.plain()
    assert reason in caplog.text


def test_a_precision_that_fails_leaves_the_fast_path_in_float32():
    detector = Flawed(crash, "bfloat16")
    assert start_checked(detector, FAST, [], "box")
    assert detector.runtime == Runtime(FAST.device, "float32", fast=True)


def test_an_infinite_box_is_a_disagreement():
    assert "not finite" in disagreement(PLAIN, Proposals(BOXES * np.inf, SCORES))


def broken(x):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("graph", "warns"), [(lambda x: [x + x], False), (lambda x: [x], True), (broken, True)]
)
def test_a_graph_runs_only_if_it_gives_what_plain_calls_give(graph, warns, caplog):
    checked = CheckedGraph(lambda x: [2 * x], graph)
    assert [checked(torch.tensor(n))[0] for n in (1.0, 2.0)] == [2, 4]
    assert ("fails its check" in caplog.text) == warns == (checked.chosen is not graph)


@pytest.mark.parametrize(
    ("device", "asked_wh", "checked_wh"),
    [
        ("cpu", None, (448, 224)),
        ("cpu", (960, 960), (320, 320)),
        ("cpu", (768, 448), (768, 448)),
        ("cuda", None, None),
        ("cuda", (960, 960), (960, 960)),
    ],
)
def test_a_cpu_checks_small_views_and_a_gpu_the_real_ones(device, asked_wh, checked_wh):
    detector, seen = Flawed(crash), []
    detector.encode_views = seen.extend
    view = View.whole(np.zeros((1080, 1920, 3), np.uint8), asked_wh)
    start_checked(detector, Runtime(torch.device(device), fast=True), [view], "box")
    assert [view.size_wh for view in seen] == [checked_wh] * 2


@pytest.mark.parametrize(("flawed_px", "passes"), [({320}, True), ({320, 960}, False)])
def test_only_the_real_size_can_fail_the_check(flawed_px, passes):
    seen = []
    detector = Flawed(lambda: crash() if seen[-1].size_wh[0] in flawed_px else PLAIN, "bfloat16")
    detector.encode_views = seen.extend
    view = View.whole(np.zeros((9, 9, 3), np.uint8), (960, 960))
    assert (start_checked(detector, FAST, [view], "box") == "") == passes
    assert detector.runtime.precision == ("bfloat16" if passes else "float32")


def test_a_box_is_not_compared_with_a_faint_twin_of_it():
    """The twins come first, and lie exactly where the plain path has its best boxes."""
    scores = np.hstack([SCORES / 100, SCORES])
    plain = Proposals(np.hstack([BOXES + 0.002, BOXES]), scores)
    boxes = np.hstack([BOXES, BOXES + 0.002])
    assert disagreement(plain, Proposals(boxes, scores)) == ""
    assert "logits move" in disagreement(plain, Proposals(boxes, scores / 3))
