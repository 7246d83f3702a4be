"""Every key, with its default, its limits and its description."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_serializer, field_validator, model_validator

from ovood_ros.config.detectors import DETECTORS
from ovood_ros.config.node import NodeConfig
from ovood_ros.config.postprocess import FallenConfig, RawScoresConfig
from ovood_ros.config.road import RoadConfig
from ovood_ros.config.section import Section
from ovood_ros.config.segmenter import SegmenterConfig
from ovood_ros.config.vehicle import CameraConfig, HealthConfig, TrackingConfig, VehicleConfig
from ovood_ros.errors import ConfigError, suggest
from ovood_ros.prompts.parsing import MAX_PROMPT_CHARS, MAX_PROMPTS, parse_prompts

MAX_CAMERAS = 16
LIVE_KEYS = ("prompts", "threshold")
"""What may change on a running pipeline."""
_NO_FILE = ("default", "none")

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]


class DetectorConfig(Section):
    name: str = "owlvit"
    """The model family."""
    weights: str = ""
    """A hub name or a local path; empty for the family's default. `random` makes full-size
    random weights, which are good for timing only."""
    text_weights: str = ""
    """YOLO-World's CLIP text encoder or MDETR's tokenizer: a hub name or a folder; empty for the
    published one."""
    revision: str = ""
    """Of weights from the hub; empty for the pinned one, or `main` for other weights."""

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name.lower() not in DETECTORS:
            raise ValueError(f"unknown detector '{name}'; {suggest(name, DETECTORS)}")
        return name.lower()


class ViewsConfig(Section):
    side_px: int = Field(768, ge=0, le=2048, multiple_of=32)
    """The whole frame is seen at its own aspect ratio, with this long side. 0: the model's own
    preprocessing."""
    zoom: bool = True
    """Also look closely at the far road."""
    zoom_shares: list[Annotated[float, Field(ge=0.05, le=1)]] = Field([0.4], max_length=8)
    """The width of each zoomed view, as a share of the frame's long side."""
    zoom_width_px: int = Field(768, ge=64, le=2048, multiple_of=32)
    """A zoomed view is resized to this width."""
    zoom_height_px: int = Field(224, ge=64, le=2048, multiple_of=32)
    """And to this height."""
    zoom_above_road: float = Field(0.25, ge=0, le=1)
    """The share of a zoomed view that lies above the road's far end."""
    edge_margin: float = Field(0.01, ge=0, le=0.25)
    """A box within this share of a zoomed view's edge may be cut off there, and scores 0."""
    flip: bool = False
    """Also look at the mirror image (test-time augmentation)."""
    rotations_deg: list[float] = Field([], max_length=8)
    """Also look at the frame turned by each of these angles (test-time augmentation)."""

    @property
    def zoom_size_wh(self) -> tuple[int, int]:
        return self.zoom_width_px, self.zoom_height_px


class Config(CameraConfig):
    detector: DetectorConfig = DetectorConfig()
    bundle: str = ""
    """A folder from `ovood bundle`, which then runs through ONNX Runtime in place of torch."""
    device: str = Field("auto", pattern=r"^(auto|cpu|(cuda|tensorrt)(:\d+)?)$")
    """`auto` (a GPU if there is one), `cpu`, `cuda` or `cuda:N`; with a bundle, also `tensorrt` or
    `tensorrt:N`."""
    threads: int = Field(0, ge=0, le=1024)
    """How many threads the models use on the CPU. 0: as many as the CPU affinity, the cgroup's
    quota and `OMP_NUM_THREADS` allow."""
    precision: Precision = "auto"
    """`auto` follows the processor's features. Boxes are always computed in float32."""
    fast: bool = True
    """Use CUDA graphs, fused kernels and reduced precision, if they pass the warm-up check."""
    prompts: list[str] = ["learned:default"]
    """Entries `[learned:|image:]VALUE[:WEIGHT]`; a negative weight marks background."""
    combine: Literal["max", "mean", "joint"] = "max"
    """`max`: the best prompt wins. `mean`: the paper's ensemble, a weighted mean over separate
    passes. `joint`: its baseline, all prompts in one pass."""
    calibrate: bool = True
    """Put the scores of text prompts on the scale of the learned one, so that one threshold
    serves all. Off: the model's raw scores."""
    road_users: list[Annotated[str, Field(min_length=1, max_length=MAX_PROMPT_CHARS)]] = Field(
        ["car", "van", "truck", "bus", "motorcycle", "bicycle", "person", "cyclist"],
        max_length=MAX_PROMPTS,
    )
    """What goes to `~/road_users`, and is no hazard unless it has fallen."""
    names: str = Field("default", min_length=1)
    """The tree from which hazards are named: a YAML file, `default`, or `none`. `default` names
    nothing where no learned prompt's file is in use."""
    threshold: float = Field(0.5, ge=0, le=1)
    """The least score of a hazard; under 1."""
    rank_below_threshold: bool = True
    """Candidates under the threshold count towards AP. The paper leaves them out."""
    nms_iou: float = Field(0.4, gt=0, le=1)
    """Boxes that overlap by more than this are one object."""
    views: ViewsConfig = ViewsConfig()
    segmenter: SegmenterConfig = SegmenterConfig()
    fallen: FallenConfig = FallenConfig()
    raw_scores: RawScoresConfig = RawScoresConfig()
    tracking: TrackingConfig = TrackingConfig()
    vehicle: VehicleConfig = VehicleConfig()
    health: HealthConfig = HealthConfig()
    node: NodeConfig = NodeConfig()
    cameras: list[str] = Field([], max_length=MAX_CAMERAS)
    """Names of several cameras. `camera.<name>.<key>` overrides a camera key for one of them."""
    camera: dict[str, CameraConfig] = {}

    @field_validator("device", mode="before")
    @classmethod
    def _in_any_case(cls, device: Any) -> Any:
        return device.lower() if isinstance(device, str) else device

    @field_validator("names")
    @classmethod
    def _words_in_any_case(cls, names: str) -> str:
        return names.lower() if names.lower() in _NO_FILE else names

    @field_validator("prompts")
    @classmethod
    def _parse(cls, prompts: list[str]) -> list[str]:
        parse_prompts(prompts)
        return prompts

    @model_validator(mode="before")
    @classmethod
    def _cameras_inherit(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(values.get("camera", {}), dict):
            return values
        names = values.get("cameras") or []
        shared = {key: values[key] for key in CameraConfig.model_fields if key in values}
        own: Any = {
            str(name): {} for name in (names if isinstance(names, list) else [names]) if name
        }
        own.update(values.get("camera", {}))
        return {**values, "camera": {name: merged(shared, keys) for name, keys in own.items()}}

    @field_serializer("camera")
    def _only_their_own(self, cameras: dict[str, CameraConfig]) -> dict[str, Any]:
        """Inherited values are not written out, or a later change of them would reach no camera."""
        shared = self.model_dump(include=set(CameraConfig.model_fields))
        own = {name: _differing(camera.model_dump(), shared) for name, camera in cameras.items()}
        return {name: keys for name, keys in own.items() if keys}

    @model_validator(mode="after")
    def _cameras_are_named(self) -> Config:
        for name in self.cameras:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or self.cameras.count(name) > 1:
                raise ValueError(f"cameras: '{name}' must be unique, of letters, digits and _")
        if stray := sorted(self.camera.keys() - set(self.cameras)):
            raise ValueError(f"camera.{stray[0]} is set, but '{stray[0]}' is not in cameras")
        return self

    @model_validator(mode="after")
    def _detector_has_the_features(self) -> Config:
        if (feature := self.learned_feature) and not DETECTORS[self.detector.name].embeds:
            raise ValueError(
                f"{feature} needs an embedding for each box, which {self.detector.name} lacks; "
                f"start from the preset '{self.detector.name}'"
            )
        if feature == "a learned prompt" and not self.calibrate:
            raise ValueError(
                "a learned prompt does not share a threshold with raw scores; "
                "set calibrate=true and threshold=0.5, or give text prompts only"
            )
        return self

    @model_validator(mode="after")
    def _segmenter_runs_for_its_road(self) -> Config:
        if not self.segmenter.enabled and any(road.source == "segmenter" for road in self.roads):
            raise ValueError("road.source 'segmenter' needs segmenter.enabled")
        return self

    @model_validator(mode="after")
    def _tensorrt_runs_a_bundle(self) -> Config:
        if self.device.startswith("tensorrt") and not self.bundle:
            raise ValueError("device 'tensorrt' needs bundle, a folder from 'ovood bundle'")
        return self

    def check_can_publish(self) -> None:
        """Refuses a threshold that no score can pass, under which every road would look clear.

        It is no validator, since stored runs with such a config must still open.
        """
        highest, cause = 1.0, "no score is over 1"
        weight = max(prompt.weight for prompt in parse_prompts(self.prompts))
        if self.combine != "mean" and weight < 1:
            highest, cause = weight, f"the prompts' weights keep every score under {weight:g}"
        if self.threshold >= highest:
            raise ConfigError(f"threshold {self.threshold:g} would never publish a hazard: {cause}")

    @property
    def learned_feature(self) -> str:
        """A setting that stands on a learned prompt's file, or "" if there is none."""
        kinds = {prompt.kind for prompt in parse_prompts(self.prompts)}
        features = {
            "a learned prompt": "learned" in kinds,
            "an image prompt": "image" in kinds,
            "a tree of names": self.own_names,
            "calibrate": self.calibrate,
            "road.source 'learned'": any(road.source == "learned" for road in self.roads),
        }
        return next((name for name, used in features.items() if used), "")

    @property
    def segmenter_backbone(self) -> str:
        """Where the detector's weights are random, so are these, and nothing is downloaded."""
        return self.segmenter.backbone or ("random" if self.detector.weights == "random" else "")

    @property
    def own_names(self) -> bool:
        return self.names not in _NO_FILE

    @property
    def roads(self) -> list[RoadConfig]:
        return [camera.road for camera in (self, *self.camera.values())]

    def of_camera(self, name: str = "") -> CameraConfig:
        """The settings of a named camera, or without a name those of the only one."""
        return self.camera[name] if name else self


def _differing(top: Any, base: Any) -> Any:
    """The part of nested dictionaries that `merged` needs to make `top` from `base`."""
    if not isinstance(top, dict):
        return top
    return {key: _differing(value, base[key]) for key, value in top.items() if value != base[key]}


def merged(base: Any, top: Any) -> Any:
    """Nested dictionaries, one laid over the other."""
    if not (isinstance(base, dict) and isinstance(top, dict)):
        return top
    return {**base, **{key: merged(base.get(key), value) for key, value in top.items()}}
