"""The base of the named numbers that a weights file holds beside its tensors."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("the lower end comes first")
    return ends


def _apart(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] == ends[1]:
        raise ValueError("the two ends must differ")
    return ends


Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Rank = Annotated[int, Field(ge=1, lt=100_000)]
"""A place in a sorted list, where 1 is the top."""
Range = Annotated[tuple[float, float], AfterValidator(_rising)]
Ramp = Annotated[tuple[float, float], AfterValidator(_apart)]
"""The inputs at which an output is 0 and 1. It is linear between them and constant beyond."""


class Parameters(BaseModel):
    """Fields have no defaults. The values come from the file, so no edit of code changes them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
