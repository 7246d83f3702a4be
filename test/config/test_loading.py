import pytest

from ovood_ros.config import load_config
from ovood_ros.config.keys import changed, from_flat, to_flat
from ovood_ros.config.loading import MAX_FILE_BYTES, preset_names
from ovood_ros.errors import ConfigError

ROS_FILE = "/**:\n  ros__parameters:\n    threshold: 0.25\n    road:\n      source: none\n"


def from_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
    return load_config(file=tmp_path / "c.yaml")


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_survives_the_trip_through_flat_keys(name):
    config = load_config(name)
    assert from_flat(to_flat(config)) == config


def test_a_setting_beats_the_file_which_beats_the_preset(tmp_path):
    (tmp_path / "c.yaml").write_text("threshold: 0.25\nnms_iou: 0.7\n")
    config = load_config("stock", tmp_path / "c.yaml", ["threshold=0.75"])
    assert (config.threshold, config.nms_iou, config.fast) == (0.75, 0.7, False)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ROS_FILE, "utf-8"),
        (ROS_FILE.replace("\n", "\r\n"), "utf-8-sig"),
        (ROS_FILE, "utf-16"),
        (ROS_FILE + "    use_sim_time: true\n", "utf-8"),
        ("threshold: '0.25'\n\nroad.source: None\n", "utf-8"),
        (
            "versions: {torch: x}\nconfig: {threshold: 0.25, road: {source: none}, segmenter: {}}",
            "utf-8",
        ),
    ],
)
def test_files_as_people_save_them_give_one_config(tmp_path, text, encoding):
    expected = load_config(settings=["threshold=0.25", "road.source=none"])
    assert from_text(tmp_path, text, encoding) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold: 0.2", "did you mean 'threshold'"),
        ("threshold: 0.2\nthreshold: 0.3", "twice"),
        ("road: {source: none}\nroad.source: prompt", "twice"),
        ("threshold: 0,2", "threshold: .*number"),
        ("threshold: .nan", "finite"),
        ("threshold: true", "number"),
        ("prompts: []", "empty"),
        ("road.source: polygon", "needs road.polygon"),
        ("road.polygon: 0,0 1,0 1,1", "set road.source"),
        ("calibrate: false", "learned prompt"),
        ("road.polygon: 0,0 1920,0 900,1080", "not pixels"),
        ("detector.name: owl_vit", "did you mean 'owlvit'"),
        ("detector.name: detr", "start from the preset 'detr'"),
        ("camera.left.image: /left", "not in cameras"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("[" * 500, "nested"),
        ("#" * (MAX_FILE_BYTES + 1), "limit"),
        ("", "keys and values"),
        ("/**:\n  ros_parameters:\n    threshold: 0.2", "ros__parameters"),
        (ROS_FILE + "nms_iou: 0.5", "outside"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_one_line_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        from_text(tmp_path, text)
    assert "\n" not in str(caught.value)


def test_an_unknown_preset_suggests_the_nearest():
    with pytest.raises(ConfigError, match="did you mean 'accurate'"):
        load_config("acurate")


@pytest.mark.parametrize(
    ("text", "prompts"),
    [
        ("tire", ["tire"]),
        ("[tire:0.5, 'a box']", ["tire:0.5", "a box"]),
        ("[tire: 0.5, box]", ["tire:0.5", "box"]),
    ],
)
def test_a_list_is_set_from_the_command_line(text, prompts):
    assert load_config(settings=[f"prompts={text}"]).prompts == prompts


def test_commas_without_brackets_are_ambiguous():
    with pytest.raises(ConfigError, match=r"\[tire,box\]"):
        load_config(settings=["prompts=tire,box"])


def test_a_camera_inherits_what_it_does_not_set():
    settings = {"cameras": ["a", "b"], "road.source": "prompt", "camera.b.road.source": "none"}
    config = changed(load_config(settings=settings), {"threshold": 0.4})
    assert [config.of_camera(name).road.source for name in "ab"] == ["prompt", "none"]


def test_a_stored_config_lets_a_later_setting_reach_the_cameras_that_inherit_it(tmp_path):
    own = {"camera.b.mount.height_m": 2, "camera.b.road.source": "none"}
    config = load_config(settings={"cameras": ["a", "b"], "mount.height_m": 1, **own})
    (file := tmp_path / "config.yaml").write_text(f"config: {config.model_dump_json()}")
    assert load_config(file=file) == config
    later = {"mount.height_m": 3, "mount.pitch_deg": 5}
    for result in load_config(file=file, settings=later), changed(config, later):
        mounts = [result.of_camera(name).mount for name in "ab"]
        assert [(mount.height_m, mount.pitch_deg) for mount in mounts] == [(3, 5), (2, 5)]


def test_a_run_that_stored_strips_but_no_windows_had_one(tmp_path):
    config = from_text(tmp_path, "config: {segmenter: {zoom_width_px: 756}}", "utf-8")
    assert config.segmenter.zoom_windows == 1
