"""What every part of the config has in common."""

from typing import Annotated, Any, Literal, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, field_validator

from ovood_ros.geometry.polygons import parse_polygon


class Section(BaseModel):
    """The base class of config sections. A field's docstring is its description in the docs.

    Values are scalars or flat lists of one type, since ROS parameters allow nothing else.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_type_it(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if get_origin(annotation) is Literal and isinstance(value, str):
            return value.strip().lower()
        if get_origin(annotation) is list and isinstance(value, str):
            return [value] if value else []
        if get_origin(annotation) is list and value == [""]:
            return []  # A ROS parameter file cannot hold an empty list.
        if annotation in (int, float) and isinstance(value, bool):
            raise ValueError("must be a number")
        return value


def _polygon_or_nothing(text: str) -> str:
    if text:
        parse_polygon(text)
    return text


Polygon = Annotated[str, AfterValidator(_polygon_or_nothing)]
