"""Presets, files and `KEY=VALUE` settings, laid over each other in that order."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ovood_ros.config.keys import field_of, flatten, from_flat
from ovood_ros.config.schema import Config
from ovood_ros.errors import ConfigError, suggest

MAX_FILE_BYTES = 256 * 1024
MAX_DEPTH = 16
PARAMETERS = "ros__parameters"
RUN_KEY = "config"
"""A run's `config.yaml` holds the config under this key, beside what else it records."""
ROS_KEYS = ("use_sim_time", "start_type_description_service", "qos_overrides")
"""Parameters of every ROS node; they are no part of the config."""


def preset_folder() -> Path:
    """Both builds install `config/` as `ovood_ros/presets`; a checkout has it at its root."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "presets"
    return installed if installed.is_dir() else package.parent / "config"


def preset_names() -> list[str]:
    return sorted(path.stem for path in preset_folder().glob("*.yaml"))


def preset_path(name: str) -> Path:
    if name.lower() not in preset_names():
        raise ConfigError(f"unknown preset '{name}'; {suggest(name, preset_names())}")
    return preset_folder() / f"{name.lower()}.yaml"


class _Loader(yaml.SafeLoader):
    """Refuses what PyYAML would take silently or slowly: repeated keys, aliases, deep nesting."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not allowed, as in ROS parameter files")
        if self.depth >= MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested deeper than the limit of {MAX_DEPTH}")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        if isinstance(node, yaml.MappingNode):
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise yaml.YAMLError(f"the key '{key.value}' is given twice")
                seen.add(str(key.value))
        return node


def _parse_yaml(text: str | bytes, origin: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None


def read_yaml(path: Path, example: str = "threshold: 0.3") -> dict[Any, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_FILE_BYTES // 1024} KiB")
    tree = _parse_yaml(data, path)
    if not isinstance(tree, dict):
        raise ConfigError(f"{path} must hold keys and values, such as '{example}'")
    return tree


def node_sections(tree: Mapping[Any, Any]) -> dict[str, dict[str, Any]]:
    """A ROS parameter file's flat keys, by node pattern such as `/**`. Empty for plain YAML."""
    sections: dict[str, dict[str, Any]] = {}
    stray = []
    for key, value in flatten(tree).items():
        node, found, name = key.partition(f".{PARAMETERS}.")
        if ".ros_parameters." in key:
            raise ConfigError(f"write '{PARAMETERS}', with two underscores")
        if not found:
            stray.append(key)
        elif name.split(".")[0] not in ROS_KEYS:
            pattern = "/" + "/".join(word.strip("/") for word in node.split("."))
            sections.setdefault(pattern, {})[name] = value
    if sections and stray:
        raise ConfigError(f"the key '{stray[0]}' stands outside '{PARAMETERS}'")
    return sections


def read_values(path: Path) -> dict[str, Any]:
    """Flat keys from a ROS parameter file, plain YAML, or a run's `config.yaml`."""
    tree = read_yaml(path)
    if isinstance(tree.get(RUN_KEY), dict):
        # A run stores every key, so one that lacks these was made before there was a segmenter.
        tree = {"segmenter": {"enabled": False}, **tree[RUN_KEY]}
        if isinstance(segmenter := tree["segmenter"], dict) and "zoom_width_px" in segmenter:
            # A run that lacks this key saw each strip as one window.
            segmenter.setdefault("zoom_windows", 1)
    try:
        sections = node_sections(tree)
        if len(named := [node for node in sections if "*" not in node]) > 1:
            raise ConfigError(f"it configures several nodes ({', '.join(named)}); keep one")
        values = {key: value for keys in sections.values() for key, value in keys.items()}
        if not any(f".{PARAMETERS}." in key for key in flatten(tree)):
            values = flatten(tree)
        for key in values:
            field_of(key)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    return values


def parse_setting(setting: str) -> tuple[str, Any]:
    """`KEY=VALUE`. A list is written `[a, b]`; pydantic converts everything else from text."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals:
        raise ConfigError(f"'{setting}' must be written KEY=VALUE")
    field = field_of(key)
    if isinstance(field.default, list) and text.startswith("["):
        # YAML would read `tire: 0.5` as a mapping.
        return key, _parse_yaml(re.sub(r":\s+(?=[-+.\d])", ":", text), f"the value of {key}")
    if isinstance(field.default, list) and re.search(r"\D,|,\D", text):
        raise ConfigError(f'{key} is a list: write [{text}] for several, or ["{text}"] for one')
    return key, text


def load_config(
    preset: str = "default",
    file: Path | str | None = None,
    settings: Iterable[str] | Mapping[str, Any] = (),
) -> Config:
    """`settings` holds `KEY=VALUE` strings, or maps dotted keys to values."""
    values = read_values(preset_path(preset))
    if file is not None:
        values.update(read_values(Path(file)))
    values.update(settings if isinstance(settings, Mapping) else map(parse_setting, settings))
    return from_flat(values)
