"""The syntax of an entry of `prompts`: `[learned:|image:]VALUE[:WEIGHT]`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

MAX_PROMPTS = 256
MAX_PROMPT_CHARS = 1024


@dataclass(frozen=True, order=True)
class Prompt:
    kind: Literal["text", "learned", "image"]
    value: str
    weight: float = 1.0
    """Negative for background."""

    @property
    def is_shipped(self) -> bool:
        return (self.kind, self.value) == ("learned", "default")

    @property
    def label(self) -> str:
        return self.value if self.kind == "text" else f"{self.kind}:{Path(self.value).stem}"


def parse_prompt(entry: str) -> Prompt:
    if len(entry) > MAX_PROMPT_CHARS:
        raise ValueError(f"a prompt is over the limit of {MAX_PROMPT_CHARS} characters")
    value, weight = entry, 1.0
    head, colon, tail = entry.rpartition(":")
    if colon and tail.strip(" +-.,0123456789eE") == "" and any(map(str.isdigit, tail)):
        try:
            value, weight = head, float(tail)
        except ValueError:
            raise ValueError(f"the weight of '{entry}' is not a number such as 0.5") from None
    if weight == 0 or not math.isfinite(weight):
        raise ValueError(f"the weight of '{entry}' must be finite and not 0")
    prefix, colon, rest = value.partition(":")
    kind = prefix.strip().lower()
    if colon and kind in ("learned", "image"):
        name = "default" if (kind, rest.strip().lower()) == ("learned", "default") else rest.strip()
        prompt = Prompt("learned" if kind == "learned" else "image", name, weight)
    else:
        prompt = Prompt("text", " ".join(value.split()), weight)
    if not prompt.value:
        raise ValueError(f"the prompt '{entry}' is empty")
    if prompt.kind == "learned" and weight < 0:
        raise ValueError(f"'{entry}': only a text or an image prompt can be background")
    return prompt


def parse_prompts(entries: Sequence[str]) -> list[Prompt]:
    """The prompts in a fixed order, so that the order in which they were given cannot matter."""
    if len(entries) > MAX_PROMPTS:
        raise ValueError(f"{len(entries)} prompts are over the limit of {MAX_PROMPTS}")
    prompts = sorted(map(parse_prompt, entries))
    if not prompts:
        raise ValueError("the list is empty; give at least one prompt")
    if all(prompt.weight < 0 for prompt in prompts):
        raise ValueError("every weight is negative; give at least one prompt that is no background")
    seen = set()
    for prompt in prompts:
        if (key := (prompt.kind, prompt.value.lower())) in seen:
            raise ValueError(f"'{prompt.value}' is given twice")
        seen.add(key)
    return prompts
