"""Lets pydantic write NumPy arrays into JSON and read them back, without pickle."""

import base64
import io
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema


def _to_text(array: NDArray[Any]) -> str:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return base64.b64encode(file.getvalue()).decode()


def _from_text(text: str) -> Any:
    try:
        return np.lib.format.read_array(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
    except Exception as error:  # A damaged header can raise almost anything.
        raise ValueError("the stored array is damaged") from error


_SCHEMA = core_schema.no_info_after_validator_function(
    _from_text,
    core_schema.str_schema(),
    serialization=core_schema.plain_serializer_function_ser_schema(_to_text),
)
StoredArray = Annotated[NDArray[Any], GetPydanticSchema(lambda *_: _SCHEMA)]
"""An array that is a part of a stream's state."""
