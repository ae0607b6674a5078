"""The base of typed results that are stored or printed as JSON."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


def in_json_as(key: str, **options: Any) -> Any:
    """A field whose key in JSON, which users' programs read, is not its name."""
    return Field(validation_alias=key, serialization_alias=key, **options)
