from bag_tools.datasets import Truth
from bag_tools.scoring import quick
from bag_tools.scoring.sizes import BANDS, size_figures
from ovood_ros.detections import Detections


def test_a_band_starts_at_its_lower_bound_and_goes_by_the_area_of_the_box():
    sizes = [(11, 13), (12, 12), (4, 99), (20, 20), (32, 32), (64, 64), (70, 70)]
    boxes = [(100 * n, 0, 100 * n + width, height) for n, (width, height) in enumerate(sizes)]
    truth = Truth.of(boxes, areas=[1] * 7, crowd=[False] * 6 + [True])
    found = Detections.of([boxes[1], boxes[3], boxes[5]], [0.9] * 3, ["a"] * 3)
    figures = size_figures(quick.rank([truth], [found]))
    assert [figures[f"objects_{band.key}"] for band in BANDS] == [1, 2, 1, 1, 1]
    assert [figures[f"recall_{band.key}"] for band in BANDS] == [0, 0.5, 1, 0, 1]
