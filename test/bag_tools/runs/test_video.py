from pathlib import Path

import numpy as np
from fakes import scene
from recordings import write_images

from bag_tools.sources import find_sources
from ovood_ros.drawing import HAZARD


def test_the_video_shows_the_boxes_at_the_recordings_pace(detect, bag):
    detect(bag, "--out", "run", "--video", "--rate", "5", "--set", "prompts=red")
    (video,) = find_sources([Path("run/annotated.mp4")])
    assert (video.times_ns[:4] // 10**6).tolist() == [0, 200, 400, 600]
    above_the_crate = [shot.decode()[:96].astype(int) for shot in video.frames()]
    marked = [(np.abs(rgb - HAZARD).sum(axis=2) < 90).any() for rgb in above_the_crate]
    assert np.flatnonzero(marked).tolist() == [3, 4, 5, 6, 7]


def test_stills_of_any_size_and_broken_ones_make_one_video(detect):
    folder = write_images(Path("photos"), [scene(size_wh=(321, 181)), scene(size_wh=(90, 200))])
    (folder / "00.jpg").write_text("no picture")
    assert detect(folder, "--out", "run", "--video")[0] == 0
    (video,) = find_sources([Path("run/annotated.mp4")])
    assert [shot.decode().shape for shot in video.frames()] == [(180, 320, 3)] * 3
