"""How far a source has got, with the tracks and other state that its next frame needs."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from bag_tools.files import atomic
from ovood_ros.stream import StreamState


class Checkpoint(BaseModel):
    """It is stored as JSON, so a run folder cannot run code."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    layout: Literal[4] = 4
    """Raise it when the meaning of the state changes. An older checkpoint is then not loaded."""
    frames: NonNegativeInt = 0
    size_bytes: NonNegativeInt = 0
    """Of the records of those frames."""
    state: StreamState | None = None

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """One that is missing, damaged or of another release is the start of its source."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValueError):
            return cls()
