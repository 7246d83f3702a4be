"""The base of the named numbers that a weights file holds beside its tensors."""

from pydantic import BaseModel, ConfigDict


class Parameters(BaseModel):
    """Fields have no defaults. The values come from the file, so no edit of code changes them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
