"""The config as flat, dotted keys, which is how ROS and `--set` see it."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from ovood_ros.config.schema import Config
from ovood_ros.config.vehicle import CameraConfig
from ovood_ros.errors import ConfigError, suggest


def _leaves(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _leaves(type(field.default), f"{prefix}{name}.")
        elif name != "camera":
            yield prefix + name, field


FIELDS = dict(_leaves(Config))
CAMERA_FIELDS = dict(_leaves(CameraConfig))


def field_of(key: str) -> FieldInfo:
    """The type, default and description of a key, `camera.<name>.*` included."""
    words = key.split(".", 2)
    known = FIELDS
    if len(words) == 3 and words[0] == "camera":
        known = {f"camera.{words[1]}.{name}": field for name, field in CAMERA_FIELDS.items()}
    if key not in known:
        raise ConfigError(f"unknown key '{key}'; {suggest(key, known)}")
    return known[key]


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        key = f"{prefix}{name}"
        part = flatten(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
        if twice := flat.keys() & part.keys():
            raise ConfigError(f"the key '{min(twice)}' is given twice")
        flat.update(part)
    return flat


def to_flat(config: Config) -> dict[str, Any]:
    return flatten(config.model_dump())


def from_flat(values: Mapping[str, Any]) -> Config:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        field_of(key)
        *parents, leaf = key.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = value
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(word for word in first["loc"] if isinstance(word, str))
        reason = first["msg"].removeprefix("Value error, ")
        if first["type"] != "value_error":
            reason = f"{reason[0].lower()}{reason[1:]}, not {first['input']!r:.60}"
        raise ConfigError(f"{key}: {reason}" if key else reason) from None


def changed(config: Config, values: Mapping[str, Any]) -> Config:
    """A validated copy with these keys set."""
    return from_flat({**to_flat(config), **values})
