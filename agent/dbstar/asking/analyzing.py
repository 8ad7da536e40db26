"""`Agent.analyze`: a method on the rows of someone's own SELECT."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dbstar.answer import Plan, PlannedStep
from dbstar.core.errors import DbstarError, StepError
from dbstar.methods.registry import method_step, read_method


def analysis_plan(sql: str, arguments: Mapping[str, Any]) -> Plan:
    try:
        method = read_method(arguments)
    except StepError as error:
        raise DbstarError(f"The method can't be read. {error}") from None
    reading = f"The method {method.method}, on the rows of the query given."
    return Plan(reading, [PlannedStep("The rows, as given.", sql), method_step(method)])
