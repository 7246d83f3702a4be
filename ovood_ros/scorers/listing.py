"""Which of a config's prompts are in force, and the order in which the heads take them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from ovood_ros.config import Config
from ovood_ros.errors import ConfigError
from ovood_ros.prompts.parsing import Prompt, parse_prompt, parse_prompts
from ovood_ros.scorers.protocol import Learned
from ovood_ros.scorers.rescoring import rescored_prompts

File = TypeVar("File", bound=Learned)


def prompts_in_force(config: Config, learned: Sequence[File]) -> tuple[Config, Sequence[File]]:
    """Leaves `learned:default` out where a file was fitted from it.

    The best prompt wins, so the default would bring back every false alarm that the fit removed.
    """
    prompts = [prompt for prompt in parse_prompts(config.prompts) if prompt.kind == "learned"]
    pairs = list(zip(prompts, learned, strict=False))
    tuned = [prompt.value for prompt, file in pairs if file.replaces_shipped or file.corrections]
    if tuned and config.combine == "mean":
        raise ConfigError(f"learned:{tuned[0]} corrects its own score, so it needs combine=max")
    replacing = [prompt for prompt, file in pairs if file.replaces_shipped]
    if len(replacing) > 1:
        first, second = (prompt.value for prompt in replacing[:2])
        raise ConfigError(
            f"learned:{first} and learned:{second} would undo each other, since each holds the "
            "default; list one, or give all their runs to one 'ovood fit'"
        )
    if not replacing or replacing[0].is_shipped:
        return config, learned
    kept = [entry for entry in config.prompts if not parse_prompt(entry).is_shipped]
    config = config.model_copy(update={"prompts": kept})
    config.check_can_publish()
    return config, [file for prompt, file in pairs if not prompt.is_shipped]


@dataclass(frozen=True)
class Listing:
    fitted: list[Prompt]
    texts: list[Prompt]
    images: list[Prompt]
    background_texts: list[Prompt]
    background_images: list[Prompt]
    rescored: list[Prompt]
    """These need their plain scores from the heads. Rescoring applies the weight afterwards."""

    @classmethod
    def of(cls, config: Config, learned: Sequence[Learned]) -> Listing:
        prompts = parse_prompts(config.prompts)

        def of_kind(kind: str, sign: int = 1) -> list[Prompt]:
            return [own for own in prompts if own.kind == kind and sign * own.weight > 0]

        return cls(
            *(of_kind("learned"), of_kind("text"), of_kind("image")),
            *(of_kind("text", -1), of_kind("image", -1)),
            rescored=[own.prompt for own in rescored_prompts(config, learned)],
        )

    @property
    def wanted(self) -> list[Prompt]:
        """The prompts that are no background, in the order of the heads' labels."""
        return [*self.fitted, *self.texts, *self.images]

    @property
    def weights(self) -> list[float]:
        return [1.0 if own in self.rescored else own.weight for own in self.wanted]

    @property
    def background_weights(self) -> list[float]:
        return [-own.weight for own in (*self.background_texts, *self.background_images)]
