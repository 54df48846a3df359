"""JSON values, checked against a schema, with errors that say where they stand."""

from typing import Annotated, Any, TypeVar

import pydantic

from fairseq_caar.errors import InputError

Record = TypeVar("Record", bound=pydantic.BaseModel)
Text = Annotated[str, pydantic.StringConstraints(pattern=r"\S")]

_CURES = {
    "missing": "is missing; add it",
    "model_type": "should be an object in { }",
    "string_pattern_mismatch": "is empty; fill it in",
}


def validate(schema: type[Record], value: Any, where: str) -> Record:
    try:
        return schema.model_validate(value)
    except pydantic.ValidationError as error:
        # A misspelt key is also a missing one, but the spelling is the cure.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        cures = _CURES | {
            "extra_forbidden": f"is an unknown key; choose from {', '.join(schema.model_fields)}"
        }
        cure = cures.get(fault["type"], fault["msg"].removeprefix("Input "))
        keys = [f'"{key}"' for key in fault["loc"] if isinstance(key, str)]
        raise InputError(f"{where}: {' '.join([*keys[-1:], cure])}") from error
