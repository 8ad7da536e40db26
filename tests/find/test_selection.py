import pytest

from dbstar_profiling.find.columns import column_tokens, frame_tokens
from dbstar_profiling.metadata import Document, Metadata, Metric


def test_a_small_warehouse_is_given_whole(site):
    selection = site.tables("orders: id total", "notes: body").finder().select("order totals")
    assert selection.columns == {"orders": ["id", "total"], "notes": ["body"]}
    assert (selection.tables_left_out, selection.other_tables) == (0, [])


def test_only_chosen_tables_are_scanned_and_the_rest_are_counted(crowded):
    finder = crowded.tables("orders: id total").finder()
    selection = finder.select("order totals", also=["LOREM_AMET", "no_such_table"])
    assert set(selection.columns) == {"orders", "lorem_amet"}
    assert selection.tables_left_out == 35
    assert not set(selection.other_tables) & set(selection.columns)
    assert not any("ipsum" in statement for statement in crowded.warehouse.statements)


def test_a_question_that_matches_nothing_gets_the_central_tables(crowded):
    crowded.tables("hub: id", "left_arm: hub_id", "right_arm: hub_id")
    assert crowded.finder().select("zebra").profile.tables[0].name == "hub"


def test_a_bridge_between_chosen_tables_is_added(crowded):
    crowded.tables("actors: id age", "films: id genre", "parts: actor_id film_id")
    selection = crowded.finder().select("actors' ages by film genre", token_budget=700)
    assert set(selection.columns) == {"actors", "films", "parts"}


def test_a_family_is_offered_as_one_table(crowded):
    shards = [f"events_{year}" for year in range(2020, 2025)]
    selection = crowded.tables(*(f"{name}: action" for name in shards)).finder().select("events in 2022")
    assert selection.families == {}
    assert [table.name for table in selection.profile.tables] == ["events"]
    assert selection.tables_left_out == 36


def test_a_table_known_to_hold_a_named_value_is_added(crowded):
    crowded.run("CREATE TABLE aa AS SELECT 'Umbrella' AS firm", "CREATE TABLE ab AS FROM aa")
    finder = crowded.tables("orders: id total").finder()
    crowded.analyzer.profile(["aa", "ab"])
    selection = finder.select("order totals of umbrella")
    assert list(selection.columns) == ["orders", "aa"]
    assert [match.value for match in selection.values] == ["Umbrella"]


@pytest.mark.parametrize("budget", [300, 1000])
def test_a_wide_table_keeps_its_key_time_and_relevant_columns_within_the_budget(site, budget):
    padding = ", ".join(f"range % 7 AS pad_{number}" for number in range(120))
    site.run(
        f"CREATE TABLE loans AS SELECT {padding}, range AS loan_id,"
        " DATE '2024-01-01' + range::INT % 9 AS opened,"
        " range % 5 AS int_rate, ['Leeds', 'York'][range % 2 + 1] AS office FROM range(50)"
    )
    rules = Document("rules.md", "# Rates\nRates are yearly.\n# Other\n" + "Unrelated words.\n\n" * 500)
    finder = site.finder(Metadata(documents=[rules]))
    selection = finder.select("Average rate in Leeds", token_budget=budget)
    kept = selection.columns["loans"]
    assert {"loan_id", "opened", "int_rate", "office"} <= set(kept)
    assert [passage.text for passage in selection.passages] == ["Rates\nRates are yearly."]
    spent = sum(column_tokens(selection.profile.tables[0].column(name)) for name in kept)
    assert 0.8 * budget < spent + frame_tokens(selection.profile) + selection.passages[0].tokens <= budget
    assert finder.passages("SELECT avg(int_rate) FROM loans", 50) == selection.passages


def test_named_metrics_come_first_and_unrelated_ones_not_at_all(crowded):
    metrics = [
        Metric("order_count", "dbt", tables=["orders"]),
        Metric("uptime", "dbt", tables=["elit_elit"]),
        Metric("aov", "dbt", label="Basket size", tables=["orders"]),
    ]
    selection = crowded.tables("orders: id").finder(Metadata(metrics=metrics)).select("basket size")
    assert [metric.name for metric in selection.metrics] == ["aov", "order_count"]


def test_a_few_marts_are_all_given_before_any_staging_table(site):
    columns = " ".join(f"field_{letter}" for letter in "abcdefghijklmnop")
    subjects = ("orders", "depots", "vans")
    site.tables(*(f"{layer}_{subject}: {columns}" for layer in ("raw", "stg", "dim") for subject in subjects))
    chosen = list(site.finder().select("orders", token_budget=1400).columns)
    assert chosen == ["dim_orders", "dim_depots", "dim_vans", "stg_orders"]


def test_a_year_leads_to_a_column_of_years_and_not_to_one_named_for_it(site):
    finder = site.tables(
        "census: town estimate_2020", "report_count: year reports", "report_kind: kind reports"
    ).finder()
    assert finder.find("reports in 2020")[0].name == "report_count"


def test_asking_for_one_version_drops_no_other_that_the_question_names(crowded):
    finder = crowded.tables(*(f"rates_v{number}: fee" for number in (1, 2, 3))).finder()
    selection = finder.select("fee in rates v1 and v2", also=["rates_v3"])
    assert {table.name for table in selection.profile.tables} == {"rates_v1", "rates_v2", "rates_v3"}
