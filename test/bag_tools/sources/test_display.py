import av
import cv2
import numpy as np
import pytest
from recordings import drive

from bag_tools.sources import find_sources

COLOURS = np.array([(255, 255, 255), (230, 20, 20), (40, 160, 60), (118, 118, 118)], np.uint8)
BARS = np.repeat(np.tile(COLOURS, (180, 1, 1)), 80, axis=1)
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]


def played(path, frame, prepare=lambda stream: None, options=None, edit=None, **fields):
    """The picture that is read from a video of this one frame."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, options={"crf": "5", **(options or {})})
        size = {"width": frame.width, "height": frame.height}
        for name, value in (size | fields).items():
            setattr(stream.codec_context, name, value)
        prepare(stream)
        container.mux(stream.encode(frame) + stream.encode(None))
    if edit:
        path.write_bytes(edit(path.read_bytes()))
    return next(find_sources([path])[0].frames()).decode().astype(int)


def frame_of(rgb):
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_display_matrix_turns_and_mirrors_the_picture(turns, mirrored, tmp_path):
    (rgb,) = drive(1)
    stored = np.rot90(rgb[:, ::-1] if mirrored else rgb, -turns)
    turn = lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored)  # noqa: E731
    assert np.abs(played(tmp_path / "a.mp4", frame_of(stored), turn) - rgb).mean() < 3


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_anamorphic_pixels_become_square(name, tmp_path):
    narrow = frame_of(cv2.resize(BARS, (240, 180)))
    shown = played(tmp_path / name, narrow, options={"x264-params": "sar=4/3"})
    assert shown.shape == BARS.shape and np.abs(shown - BARS).mean() < 3


def test_what_the_container_crops_is_hidden(tmp_path):
    def crop(data):
        """Adds a clean aperture of 160x100 to the sample entry."""
        clap = b"".join(n.to_bytes(4, "big") for n in (160, 1, 100, 1, 0, 1, 0, 1))
        entry = data.rindex(b"avcC") - 4
        for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
            at = data.rindex(parent, 0, entry) - 4
            size = int.from_bytes(data[at : at + 4], "big") + 40
            data = data[:at] + size.to_bytes(4, "big") + data[at + 4 :]
        return data[:entry] + b"\0\0\0\x28clap" + clap + data[entry:]

    shown = played(tmp_path / "a.mp4", frame_of(BARS), edit=crop)
    assert np.abs(shown - BARS[40:140, 80:240]).mean() < 3


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("tag", "red", "blue"), [(6, 0.299, 0.114), (1, 0.2126, 0.0722)])
def test_the_colour_matrix_and_range_are_honoured(tag, red, blue, full_range, tmp_path):
    r, g, b = np.moveaxis(BARS / 255, 2, 0)
    y = red * r + (1 - red - blue) * g + blue * b
    planes = np.stack([y, (b - y) / (2 - 2 * blue), (r - y) / (2 - 2 * red)], axis=2)
    planes = planes * (255 if full_range else [219, 224, 224]) + [0 if full_range else 16, 128, 128]
    planes = np.ascontiguousarray(np.moveaxis(planes, 2, 0).round(), np.uint8)
    frame = av.VideoFrame.from_ndarray(planes, format="yuv444p")
    fields = {"pix_fmt": "yuv444p", "colorspace": tag, "color_range": 1 + full_range}
    assert np.abs(played(tmp_path / "a.mkv", frame, **fields)[90, 40::80] - COLOURS).max() <= 3


def pq(light):
    scaled = (light * 203 / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * scaled) / (1 + 18.6875 * scaled)) ** 78.84375


def hlg(light):
    scene = (light * 0.203) ** (1 / 1.2)
    above = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), above)


def wide_video(path, signal, transfer):
    frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), format="rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range=1)
    tags = {"color_primaries": 9, "color_trc": transfer, "colorspace": 9, "color_range": 1}
    return played(path, frame, pix_fmt="yuv420p10le", **tags)[90, 40::80]


@pytest.mark.parametrize(
    ("transfer", "curve"), [(16, pq), (18, hlg), (1, lambda x: x ** (1 / 2.4))]
)
def test_hdr_and_wide_gamut_video_shows_the_scenes_colours(transfer, curve, tmp_path):
    light = (BARS / 255) ** 2.4 @ np.transpose(TO_BT2020)
    white, *colours = wide_video(tmp_path / "a.mp4", curve(light), transfer)
    assert white.min() > 225 and np.abs(colours - COLOURS[1:]).max() <= 10


def test_hdr_highlights_are_told_apart(tmp_path):
    light = np.repeat(np.tile([[0.5], [1], [2], [4]], (180, 1, 3)), 80, axis=1)
    assert np.diff(wide_video(tmp_path / "a.mp4", pq(light), 16)[:, 1]).min() >= 3


def test_an_interlaced_frame_has_no_comb(tmp_path):
    woven = np.full((192, 320, 3), 40, np.uint8)
    woven[60:120:2, 40:80] = woven[61:120:2, 140:180] = 220
    shown = played(tmp_path / "a.ts", frame_of(woven), options={"x264-params": "tff=1"})
    assert np.abs(np.diff(shown[70:110], axis=0)).max() < 20
    assert sorted(shown[90, [60, 160], 0]) == pytest.approx([40, 220], abs=10)
