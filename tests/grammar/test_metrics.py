"""Plans over defined metrics, synonyms and descriptions, and in Snowflake's dialect."""

import pytest

from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.grammar import Refusal
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.spec.schema import Schema
from dbstar.sql.guard import Guard
from dbstar_profiling.catalog import Catalog, Column, Table
from dbstar_profiling.metadata import ColumnMetadata, Dimension, Metadata, Metric, TableMetadata
from dbstar_profiling.profile import ColumnProfile, Join, Profile, TableProfile

COLUMNS = {
    "PLANTS": {"PLANT_ID": "NUMBER", "NAME": "VARCHAR", "ZONE": "VARCHAR"},
    "BATCHES": {"PLANT_ID": "NUMBER", "MADE_ON": "DATE", "UNITS": "NUMBER", "X1": "FLOAT", "note": "VARCHAR"},
}
DIMENSIONS = [
    Dimension("metric_time", "BATCHES", "MADE_ON", is_time=True),
    Dimension("plant__name", "PLANTS", "NAME"),
    Dimension("plant__zone", "PLANTS", "ZONE"),
]


def metric(name, **details):
    return Metric(name, "dbt", tables=["BATCHES"], dimensions=DIMENSIONS, **details)


@pytest.fixture(scope="module")
def schema():
    tables = [
        Table(("DB", "S", name), [Column(*c) for c in columns.items()]) for name, columns in COLUMNS.items()
    ]
    profiles = [
        TableProfile(name, 9, [ColumnProfile(*column, null_count=0) for column in columns.items()])
        for name, columns in COLUMNS.items()
    ]
    profiles[0].keys = [["PLANT_ID"]]
    profiles[0].column("ZONE").common_values = [("Alpine", 5), ("a\\b", 4)]
    join = Join("BATCHES", ["PLANT_ID"], "PLANTS", ["PLANT_ID"], "dbt", "many-to-one", 0)
    described = {
        "X1": ColumnMetadata("The humidity, in percent."),
        "UNITS": ColumnMetadata(synonyms=["pieces"]),
    }
    metadata = Metadata(
        tables={"PLANTS": TableMetadata(synonyms=["factory"]), "BATCHES": TableMetadata(columns=described)},
        metrics=[
            metric("scrap", synonyms=["waste"]),
            metric("good_output", label="Output"),
            metric("hours"),
            metric(
                "scrap_rate",
                numerator="scrap",
                denominator="good_output",
                is_percentage=True,
                definition="scrap / good_output",
            ),
        ],
    )
    return Schema(Profile(profiles, [join]), Catalog(tables, "snowflake"), metadata, lambda *_: False)


@pytest.fixture(scope="module")
def plan(schema):
    return Planner(schema, Lexicon(schema)).plan


def test_a_rate_relative_to_its_own_denominator_is_ranked_with_its_inputs(plan):
    found = plan("Which factories have the highest scrap rate relative to output this quarter?")
    start = "DATE_TRUNC('quarter', CURRENT_DATE)"
    assert MetricQuery.from_json(found.steps[0].code) == MetricQuery(
        ["scrap_rate", "scrap", "good_output"],
        ["plant__name", "plant"],
        [
            MetricFilter("metric_time__day", ">=", start),
            MetricFilter("metric_time__day", "<", f"{start} + INTERVAL '3 MONTH'"),
        ],
    )
    assert 'ORDER BY "scrap_rate" DESC NULLS LAST' in found.steps[-1].code
    assert "LIMIT" not in found.steps[-1].code
    assert found.percentages == ["scrap_rate"]
    assert "scrap_rate as scrap / good_output" in found.steps[0].description


def test_a_synonym_a_value_and_a_grain(plan):
    query = MetricQuery.from_json(plan("monthly waste in alpine").steps[0].code)
    assert query == MetricQuery(
        ["scrap"], ["metric_time__month"], [MetricFilter("plant__zone", "in", "('Alpine')")]
    )


@pytest.mark.parametrize(
    "question",
    [
        "scrap rate relative to hours",
        "scrap by note",
        "average scrap",
        "scrap and total units",
        "scrap with no batches",
    ],
)
def test_a_metric_is_never_bent(plan, question):
    assert isinstance(plan(question), Refusal)


@pytest.mark.parametrize(
    ("question", "fragment"),
    [
        ("average humidity by zone", "AVG(BATCHES.X1)"),
        ("pieces by note last month", 'BATCHES."note"'),
        ("number of plants with zone 'a\\b'", "'a\\\\b'"),
        ("Which factory has the fewest batches?", "DB.S.PLANTS AS PLANTS"),
    ],
)
def test_snowflake_sql_passes_the_guard(schema, plan, question, fragment):
    sql = plan(question).steps[0].code
    assert fragment in sql
    assert Guard(schema.catalog).check(sql).findings == []
