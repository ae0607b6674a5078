"""Results as plain JSON values."""

import dataclasses
import math
from pathlib import Path
from typing import Any


def to_json(value: Any) -> Any:
    """A value as strict JSON can hold it.

    Args:
        value: A result of oc's, or any dataclass, table or array.
    """
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "model_dump"):
        value = value.model_dump()
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "to_dict"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case dict():
            return {str(key): to_json(inner) for key, inner in value.items()}
        case list() | tuple():
            return [to_json(inner) for inner in value]
        case float():
            return value if math.isfinite(value) else None
        case Path():
            return str(value)
    return None if type(value).__name__ == "NAType" else value
