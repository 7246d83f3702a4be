import pytest
from fakes import blob_config, scene
from node.rig import BLOB_NODE, Rig, boxes, image

from ovood_ros.config.keys import to_flat
from ovood_ros.node.session import COMMAND
from ovood_ros.wire.images import encode_jpeg, read_image

pytestmark = pytest.mark.ros

RED, GREEN = [20, 100, 60, 130], [200, 100, 250, 140]


def _frame(seed):
    return image(scene((RED, 0.8), (GREEN, 0.5, "green"), seed=seed))


def test_every_key_is_a_parameter_with_a_description(rig):
    keys = list(to_flat(blob_config()))
    reply = rig.ask("describe_parameters", "rcl_interfaces/srv/DescribeParameters", names=keys)
    assert [d.name for d in reply.descriptors if d.description] == keys
    assert {d.name for d in reply.descriptors if not d.read_only} == {"prompts", "threshold"}


def test_the_node_answers_while_a_prompt_is_being_encoded(rig, tmp_path):
    from rclpy.parameter import Parameter

    before, prompts = rig.get("prompts"), [str(tmp_path)]
    assert rig.set("prompts", before).successful
    client, parameter = rig.clients["set_parameters"], Parameter("prompts", value=prompts)
    reply = client.call_async(client.srv_type.Request(parameters=[parameter.to_parameter_msg()]))
    try:
        rig.until((tmp_path / "encoding").exists)
        assert rig.get("prompts") == before and rig.state() == "active" and not reply.done()
    finally:
        (tmp_path / "finish").touch()
    rig.until(reply.done)
    assert reply.result().results[0].successful and rig.get("prompts") == prompts
    assert rig.set("prompts", before).successful


def test_prompts_change_any_number_of_times_and_in_any_order(rig):
    for seed, (prompts, expected) in enumerate(
        [(["green"], [GREEN]), (["red", "green"], [RED, GREEN]), (["green", "red"], [RED, GREEN])]
        * 2
    ):
        assert rig.set("prompts", prompts).successful
        _, hazards = rig.send(_frame(seed))
        assert boxes(hazards) == expected
        assert {d.results[1].hypothesis.class_id for d in hazards.detections} == set(prompts)
        assert rig.get("prompts") == prompts


def test_text_is_encoded_once_for_each_change(rig):
    before = rig.model_counts()["encoded_prompts"]
    rig.set("prompts", ["green"])
    changed = rig.model_counts()["encoded_prompts"]
    for seed in range(3):
        rig.send(_frame(seed))
    assert before < changed == rig.model_counts()["encoded_prompts"]


def test_the_threshold_changes_and_takes_an_integer(rig):
    assert rig.set("threshold", 0).successful
    assert rig.set("threshold", 0.99).successful
    assert boxes(rig.send(_frame(0))[1]) == []
    assert rig.set("threshold", 0.7).successful
    assert boxes(rig.send(_frame(1))[1]) == [RED]


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("threshold", 1.5, "less than or equal to 1"),
        ("threshold", 1.0, "would never publish"),
        ("threshold", "high", "valid number"),
        ("threshold", None, "threshold"),
        ("prompts", [""], "empty"),
        ("prompts", ["very " * 20 + "red"], "limit of 14 tokens"),
        ("device", "cuda", "read-only"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason_and_changes_nothing(rig, key, value, reason):
    before = rig.get(key)
    result = rig.set(key, value)
    assert not result.successful and reason in result.reason
    assert rig.get(key) == before and boxes(rig.send(_frame(0))[1]) == [RED]


@pytest.mark.parametrize(
    ("text", "arguments", "reason"),
    [
        ("/**: {ros__parameters: {treshold: 0.2}}", [], "did you mean 'threshold'"),
        ("/other: {ros__parameters: {threshold: 0.2}}", [], "does not apply to /ovood_"),
        ("ovood: {ros__parameters: {threshold: 0.2}}", [], "does not apply to /ovood_"),
        ("threshold: 0.2", [], "ros__parameters"),
        ("/**: {ros__parameters: {prompts: []}}", [], "prompts: the list is empty"),
        ("/**: {ros__parameters: {image: a b}}", [], "'a b' is not a valid topic name"),
        ("/**: {ros__parameters: {threshold: 0.2}}", ["--preset", "stok"], "did you mean 'stock'"),
    ],
)
def test_a_bad_start_ends_with_one_line_and_code_2(ros, tmp_path, text, arguments, reason):
    (file := tmp_path / "params.yaml").write_text(text)
    with Rig(arguments=[*arguments, "--ros-args", "--params-file", str(file), "--"]) as rig:
        assert rig.process.wait(120) == 2
        assert reason in rig.log().splitlines()[-1] and "Traceback" not in rig.log()


def test_later_sources_win_and_sections_for_other_nodes_are_left_alone(ros, tmp_path):
    (plain := tmp_path / "plain.yaml").write_text("threshold: 0.1\nnms_iou: 0.1\nviews.flip: true")
    (file := tmp_path / "params.yaml").write_text(
        "/**/ovood: {ros__parameters: {threshold: 0.2, nms_iou: 1, node: {autostart: false}}}\n"
        "planner: {ros__parameters: {speed: 3}}"
    )
    arguments = ["--preset", "stock", "--config", str(plain), "--set", "threshold=0.3"]
    with Rig(None, [*arguments, "--ros-args", "--params-file", str(file), "--"], BLOB_NODE) as rig:
        keys = "combine", "views.flip", "nms_iou", "threshold"
        assert [rig.get(key) for key in keys] == ["mean", True, 1.0, 0.3]


@pytest.mark.weights
def test_a_crop_is_a_prompt_on_a_running_node_and_hazards_are_named(
    ros, default_weights, data, tmp_path
):
    pictures = data / "dataset_ObstacleTrack" / "images"
    dog = read_image(pictures / "validation_24.webp")[722:955, 815:1028]
    (tmp_path / "rex.jpg").write_bytes(encode_jpeg(dog))
    with Rig(command=COMMAND) as rig:
        rig.describe()
        assert rig.set("prompts", [f"image:{tmp_path}/rex.jpg"]).successful
        refusal = rig.set("prompts", [f"image:{tmp_path}/gone.jpg"])
        assert not refusal.successful and "gone.jpg" in refusal.reason
        _, hazards = rig.send(image(read_image(pictures / "validation_25.webp")))
    said = [result.hypothesis.class_id for result in hazards.detections[0].results]
    assert said == ["hazard", "image:rex", "animal", "pet", "dog"]
