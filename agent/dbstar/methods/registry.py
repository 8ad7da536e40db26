"""The methods by name, and a method step's code: its arguments as JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from dbstar.answer import PlannedStep
from dbstar.core.errors import StepError
from dbstar.methods.base import Method
from dbstar.methods.change.method import Why
from dbstar.methods.compare import Compare
from dbstar.methods.forecast import Forecast
from dbstar.methods.regression import Correlation, Regression
from dbstar.methods.unusual import Unusual

VERSION = 1
AnyMethod = Annotated[
    Why | Unusual | Compare | Correlation | Regression | Forecast, Field(discriminator="method")
]
_READER: TypeAdapter[Method] = TypeAdapter(AnyMethod)


def read_method(code: str | Mapping[str, Any]) -> Method:
    try:
        arguments = dict(json.loads(code) if isinstance(code, str) else code)
    except (ValueError, TypeError):
        raise StepError('A method is a JSON object, such as {"method": "forecast", "time": "day"}.') from None
    if (version := arguments.pop("version", VERSION)) != VERSION:
        raise StepError(f"The method has format version {version}, which this dbstar can't read; upgrade it.")
    try:
        return _READER.validate_python(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:3])) or "method"
        raise StepError(f"{place}: {first['msg'].removeprefix('Value error, ').rstrip('.')}.") from None


def method_step(method: Method) -> PlannedStep:
    arguments = method.model_dump(mode="json", exclude_defaults=True)
    code = json.dumps({"version": VERSION, "method": method.method, **arguments})
    return PlannedStep(method.description, code, "method")
