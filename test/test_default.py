"""The default preset on real weights and real frames."""

from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from bag_tools.datasets import open_dataset
from ovood_ros.config.keys import changed
from ovood_ros.detections import Fate
from ovood_ros.detectors.check import probe_picture
from ovood_ros.frames import Fault, Frame, Notice
from ovood_ros.geometry.boxes import inside, iou
from ovood_ros.heads.weights import load_learned
from ovood_ros.wire.images import read_image


@pytest.fixture(scope="module")
def dog_frame(data):
    with av.open(str(data / "videos" / "dog_on_road.mp4")) as video:
        frames = (frame for n, frame in enumerate(video.decode(video=0)) if n == 6)
        return next(frames).to_ndarray(format="rgb24")


@pytest.fixture(scope="module")
def on_dog(default_pipeline, dog_frame):
    """The result for the dog's frame under other settings."""
    pairs = [(default_pipeline.stream(still=True), Frame(dog_frame))]
    features = default_pipeline.encode(pairs)

    def result(**settings):
        pipeline = default_pipeline.variant(changed(default_pipeline.config, settings))
        return pipeline.process(pairs, features)[0]

    return result


def test_the_dog_is_the_only_hazard_and_the_people_are_road_users(on_dog):
    result, dog = on_dog(), on_dog(prompts=["dog"], calibrate=False).candidates[:1]
    assert len(result.hazards) == 1
    assert iou(result.hazards.boxes_xyxy, dog.boxes_xyxy) > 0.7
    assert list(result.road_users.labels).count("person") >= 2
    assert result.road.confidence > 0.6


def test_a_text_prompt_publishes_alone_at_the_same_threshold(on_dog):
    found = on_dog(prompts=["dog", "ladder"]).hazards
    assert set(found.labels) == {"dog"}
    assert iou(found.boxes_xyxy[:1], on_dog().hazards.boxes_xyxy) > 0.7


def test_adding_a_prompt_lowers_no_hazard(on_dog):
    before = on_dog().candidates[:10]
    after = on_dog(prompts=["learned:default", "ladder", "tree", "dog"]).candidates
    same_object = iou(before.boxes_xyxy, after.boxes_xyxy) > 0.3
    assert ((same_object * after.raw_scores).max(axis=1) >= before.raw_scores - 1e-4).all()


def test_a_background_prompt_takes_away_only_what_it_names(on_dog):
    assert len(on_dog(prompts=["learned:default", "manhole cover:-1", "shadow:-1"]).hazards) == 1
    result = on_dog(prompts=["learned:default", "dog:-1"])
    assert len(result.hazards) == 0 and Fate.BACKGROUND in result.candidates.fates


def test_a_person_lying_in_the_lane_is_a_hazard(default_pipeline, data):
    photo = read_image(data / "RoadAnomaly_jpg" / "frames" / "animals14_Dekemhare_Road.jpg")
    man = np.ascontiguousarray(photo[205:470, 350:490])
    mask = np.zeros(man.shape[:2], np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(man, mask, (8, 6, 124, 258), None, None, 3, cv2.GC_INIT_WITH_RECT)
    rgb = read_image(data / "highway_stills" / "straight_lines1.jpg").copy()
    np.copyto(rgb[500:640, 520:785], np.rot90(man), where=np.rot90(mask % 2 == 1)[..., None])
    place = np.float32([[520, 500, 785, 640]])
    assert (iou(default_pipeline(rgb).hazards.boxes_xyxy, place) > 0.4).any()


def test_traffic_on_a_clear_highway_is_no_hazard(default_pipeline, data):
    result = default_pipeline(read_image(data / "highway_stills" / "test4.jpg"))
    assert len(result.hazards) == 0 and list(result.road_users.labels).count("car") >= 2


@pytest.mark.parametrize(
    "crop_xyxy", [(0, 330, 1920, 1080), (0, 0, 1300, 620), (600, 0, 1300, 1080)]
)
def test_the_zoom_finds_the_far_road_whatever_the_pitch_and_shape(
    default_pipeline, data, crop_xyxy
):
    sample = open_dataset(data / "dataset_ObstacleTrack").samples[15]
    left, top, right, bottom = crop_xyxy
    frame = Frame(np.ascontiguousarray(sample.rgb()[top:bottom, left:right]))
    [encoded] = default_pipeline.encode([(default_pipeline.stream(still=True), frame)])
    far_object = sample.truth().hazards_xyxy - (left, top, left, top)
    assert inside(far_object, np.float32([encoded.views[1].view.region_xyxy])) == pytest.approx(1)


def test_a_sequence_is_encoded_in_one_call_once_the_road_is_known(
    default_pipeline, dog_frame, monkeypatch
):
    calls, encode = [], default_pipeline.detector.encode_views
    monkeypatch.setattr(
        default_pipeline.detector, "encode_views", lambda v: calls.append(len(v)) or encode(v)
    )
    stream = default_pipeline.stream()
    for n in range(2):
        default_pipeline.process([(stream, Frame(cv2.add(dog_frame, n), 10**9 + n * 10**8))])
    assert calls == [1, 1, 2]


def test_one_patch_that_is_not_finite_makes_the_frame_untrusted(default_pipeline):
    pairs = [(default_pipeline.stream(still=True), Frame(probe_picture((640, 360))))]
    [encoded] = default_pipeline.encode(pairs)
    embeddings = encoded.features[1].embeddings.clone()
    embeddings[7, 3] = float("nan")
    features = [encoded.features[0], replace(encoded.features[1], embeddings=embeddings)]
    [result] = default_pipeline.process(pairs, [replace(encoded, features=features)])
    assert Fault.NON_FINITE in result.faults


def test_a_lost_road_hides_no_small_hazard(default_pipeline, data):
    blinded = load_learned("default", default_pipeline.detector)
    blinded.heads.road.linear.bias.sub_(100)
    pipeline = default_pipeline.variant(default_pipeline.config, [blinded])
    rgb = read_image(min((data / "dataset_ObstacleTrack/images").glob("validation_*")))
    usual, lost = default_pipeline(rgb), pipeline(rgb)
    assert lost.notices == (Notice.ROAD_LOST,) and lost.road is None
    assert lost.faults == (Fault.NO_ROAD,) and lost.publishable
    assert iou(usual.hazards.boxes_xyxy[:1], lost.hazards.boxes_xyxy).max(initial=0) > 0.3
