"""The pipeline's tracking stage: one camera's tracks of hazards and of road users."""

from __future__ import annotations

from dataclasses import dataclass

from ovood_ros.config.vehicle import TrackingConfig
from ovood_ros.detections import Objects
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.tracking.names import TrackNames
from ovood_ros.tracking.tracker import Tracker


@dataclass
class Tracks:
    hazards: Tracker
    road_users: Tracker
    names: TrackNames
    prompts: frozenset[Prompt] = frozenset()
    """The prompts that the last frame was scored with."""

    @classmethod
    def of(cls, config: TrackingConfig) -> Tracks:
        return cls(Tracker(config), Tracker(config), TrackNames())

    def forget(self) -> None:
        self.hazards.forget()
        self.road_users.forget()

    def update(
        self,
        objects: Objects,
        prompts: frozenset[Prompt],
        threshold: float,
        width_px: int,
        elapsed_s: float | None,
    ) -> Objects:
        """Gives track ids and steady names. `elapsed_s` is None where the stamps do not tell."""
        if prompts != self.prompts:
            self._change_prompts(prompts)
        hazards = self.hazards.update(objects.candidates, threshold, width_px, elapsed_s)
        # At a threshold of 0, each road user gets its id at once.
        users = self.road_users.update(objects.road_users, 0, width_px, elapsed_s)
        return Objects(self.names.steady(hazards).best_first(), users)

    def _change_prompts(self, prompts: frozenset[Prompt]) -> None:
        """A track ends with the prompt that found it, and a new background prompt ends them all."""
        if any(prompt.weight < 0 for prompt in prompts - self.prompts):
            self.hazards.forget()
        self.hazards.forget({prompt.label for prompt in self.prompts - prompts})
        self.prompts = prompts
