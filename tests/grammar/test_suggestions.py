"""Suggested questions, a report's questions, and how little is profiled to plan."""

from dbstar.grammar import Refusal, suggest_questions, topic_questions
from tests.grammar.shop import TODAY, planned, rows


def test_every_suggestion_is_answered(shop):
    with shop.active():
        suggestions = suggest_questions(shop, count=4)
    assert len(set(suggestions)) == 4
    assert all(rows(shop, question) for question in suggestions)


def test_a_topic_gives_cuts_that_add_up(shop):
    with shop.active():
        topic = topic_questions("amount in 2023", shop, TODAY)
    assert (topic.is_additive, topic.has_time, topic.period) == (True, True, "in 2023")
    assert {"region", "status"} <= set(topic.dimensions)
    for by in ("", "month", *topic.dimensions):
        assert sum(row[-1] for row in rows(shop, topic.question(by, topic.period))) == 440


def test_a_topic_may_name_things_or_an_amount_that_is_not_added(shop):
    with shop.active():
        things, price, unknown = (
            topic_questions(t, shop, TODAY) for t in ("cancelled orders", "price", "weather")
        )
    assert rows(shop, things.question()) == [(3,)]
    assert (price.measure, price.is_additive, price.has_time) == ("average price", False, False)
    assert isinstance(unknown, Refusal) and "'weather'" in unknown.message


def test_a_large_warehouse_is_profiled_only_where_the_question_points(source):
    others = "".join(
        f"CREATE TABLE t{chr(97 + n // 26)}{chr(97 + n % 26)}x AS SELECT 1 AS c{n};" for n in range(300)
    )
    workspace = source(others + "CREATE TABLE parcels AS SELECT 4 AS weight;")
    assert rows(workspace, "average weight of parcels") == [(4,)]
    with workspace.active():
        assert sum(workspace.analyzer.cached(table.name) is not None for table in workspace.catalog) < 30


def test_one_version_is_never_passed_off_as_all(source):
    versions = range(40)
    workspace = source("".join(f"CREATE TABLE events_v{n} AS SELECT 1 AS amount;" for n in versions))
    assert isinstance(planned(workspace, "total amount"), Refusal)
