"""Everything that is likely meant to hold for one node."""

from __future__ import annotations

from dbstar.dbt_tools.survey.columns import find_required, find_value_sets
from dbstar.dbt_tools.survey.expectation import CHECKS, Expectation
from dbstar.dbt_tools.survey.grain import find_keys
from dbstar.dbt_tools.survey.references import References
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.survey import Survey


def find_expectations(survey: Survey, references: References, subject: Subject) -> list[Expectation]:
    """In the order in which a column's tests are usually written. The subject must have rows."""
    node = subject.node
    keys: list[Expectation] = []
    links: list[Expectation] = []
    required: list[Expectation] = []
    sets: list[Expectation] = []
    with survey.attempt(node, CHECKS["unique"]):
        keys += find_keys(subject)
    with survey.attempt(node, CHECKS["relationships"]):
        links += references.of(subject)
    referring = [link.columns[0] for link in links]
    with survey.attempt(node, CHECKS["not_null"]):
        required += find_required(subject, [key.columns for key in keys], referring)
    with survey.attempt(node, CHECKS["accepted_values"]):
        sets += find_value_sets(subject, [*subject.personal, *referring])
    return [*keys, *required, *links, *sets]
