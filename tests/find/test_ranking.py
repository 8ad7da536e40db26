import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from dbstar.cli import build_app
from dbstar_profiling.families.names import periods_in
from dbstar_profiling.metadata import Metadata, Metric, TableMetadata


def names(finder, question, top=10):
    return [match.name for match in finder.find(question, top)]


@pytest.mark.parametrize(
    ("question", "table"),
    [
        ("How many line items are there?", "lineitem"),
        ("Which inventor is busiest?", "rawinventor"),
        ("List the violations", "violatn"),
        ("Transaction amounts", "txn_log"),
        ("Which departments exist?", "dept"),
        ("Show each zipcode", "places"),
        ("By merchant category code", "outlets"),
        ("Who are our vendors?", "suppliers"),
        ("Count the subcsriptions", "subscriptions"),
        ("What was the humidity?", "obs"),
        ("Readings of SO2", "so2_levels"),
    ],
)
def test_a_table_is_found_however_its_schema_spells_the_word(site, question, table):
    site.tables(
        *("lineitem: a", "rawinventor: b", "violatn: c", "txn_log: amt", "dept: d", "places: zip_code"),
        *("outlets: mcc", "suppliers: e", "subscriptions: f", "obs: rh", "so2_levels: g", "no2_levels: g"),
    ).run("COMMENT ON COLUMN obs.rh IS 'Relative humidity'")
    assert names(site.finder(), question)[0] == table
    assert site.warehouse.statements == []


@pytest.mark.parametrize(
    "question", ["", "the of", "zebra", "'; DROP TABLE x; (*[\\", "²" + "9" * 5000, "\ud800"]
)
def test_an_unrelated_question_finds_nothing(site, question):
    assert site.tables("orders: id total").finder().find(question) == []


def test_shards_are_one_family_named_for_the_date_asked_about(site):
    shards = ["events_20231231", "events_20240101", "events_20240102", "events_20240201"]
    finder = site.tables(*(f"{name}: user_id action" for name in shards), "events_archive: blob").finder()
    best = finder.find("event actions")[0]
    assert (best.name, best.members) == ("events_20240201", shards)
    assert names(finder, "event actions on January 1st, 2024")[0] == "events_20240101"
    assert names(finder, "event actions on 2024-01-02")[0] == "events_20240102"
    assert names(finder, "event actions in Dec 2023")[0] == "events_20231231"


def test_tables_that_only_look_like_shards_stay_apart(site):
    finder = site.tables("pm10_daily: v", "pm25_daily: v", "sheet_1: a b", "sheet_2: c d").finder()
    assert [len(match.members) for match in finder.find("daily sheet")] == [1, 1, 1, 1]


def test_shards_named_by_month_are_in_date_order(site):
    finder = site.tables("sales_feb_2024: a", "sales_jan_2024: a", "sales_dec_2023: a").finder()
    assert finder.find("sales")[0].members == ["sales_dec_2023", "sales_jan_2024", "sales_feb_2024"]


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("5th of March 2024", [(2024, 3, 5)]),
        ("from 2019 to 2021", [(2019,), (2021,)]),
        ("t_202403", [(2024, 3)]),
        ("county_2018_5yr", [(2018,)]),
        ("order 12345678", []),
    ],
)
def test_periods(text, periods):
    assert periods_in(text) == periods


def test_marts_rank_above_staging_by_name_unless_staging_is_asked_for(site):
    finder = site.tables("stg_orders: amount", "raw_orders: amount", "fct_orders: amount tax fee").finder()
    assert names(finder, "order amount") == ["fct_orders", "stg_orders", "raw_orders"]
    assert names(finder, "order amount in the raw data")[0] == "raw_orders"


def test_metadata_sets_layers_and_leads_from_metrics_and_synonyms(site):
    site.tables("orders: amount", "order_summary: amount", "parties: x")
    metadata = Metadata(
        tables={
            "orders": TableMetadata(layer="staging"),
            "order_summary": TableMetadata(layer="mart"),
            "parties": TableMetadata(synonyms=["patrons"]),
        },
        metrics=[Metric("churn", "dbt", tables=["parties"])],
        version="1",
    )
    assert names(site.finder(), "order amount")[0] == "orders"
    finder = site.finder(metadata)
    assert names(finder, "order amount")[0] == "order_summary"
    assert names(finder, "patrons") == names(finder, "churn") == ["parties"]


def test_join_neighbours_follow_a_match(crowded):
    crowded.tables("visits: visit_id clinic_id", "clinics: id town").run(
        "CREATE TABLE staff (id INT PRIMARY KEY)", "CREATE TABLE rota (shift TEXT, who INT REFERENCES staff)"
    )
    assert names(crowded.finder(), "visits") == ["visits", "clinics"]
    assert names(crowded.finder(), "shifts") == ["rota", "staff"]


def test_scores_fall_and_top_is_honoured_beyond_the_first_picks(crowded):
    matches = crowded.finder().find("filler magna", top=33)
    assert len({match.name for match in matches}) == 33
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)


def test_a_warm_find_reads_no_catalog_until_it_changes(site):
    site.tables("orders: id").finder().find("orders")
    assert names(site.finder(), "orders") == ["orders"]
    assert site.warehouse.catalog_reads == 0
    assert names(site.tables("refunds: id").finder(), "refunds") == ["refunds"]


def test_loading_rows_keeps_the_index(site):
    site.tables("orders: id").finder().find("orders")
    (index,) = site.cache.glob("find-*")
    built = index.stat().st_ino
    assert names(site.run("INSERT INTO orders VALUES (1)").finder(), "orders") == ["orders"]
    assert index.stat().st_ino == built


def test_a_connection_without_a_catalog_version_still_sees_changes(site, monkeypatch):
    finder = site.tables("orders: id").finder()
    monkeypatch.setattr(site.warehouse, "catalog_version", lambda: None)
    assert names(finder, "refunds") == []
    site.tables("refunds: id")
    assert names(finder, "refunds") == ["refunds"]


@pytest.mark.parametrize("kept", [0, 50, 4096, 9000])
def test_a_damaged_index_is_rebuilt(crowded, kept):
    expected = names(crowded.finder(), "magna")
    (index,) = crowded.cache.glob("find-*")
    content = index.read_bytes()
    index.write_bytes(content[:kept] + b"\xff" * (len(content) - kept))
    assert names(crowded.finder(), "magna") == expected


def test_an_index_that_cannot_be_saved_still_answers(site):
    site.tables("orders: id").finder().find("orders")
    (index,) = site.cache.glob("find-*")
    index.unlink()
    index.mkdir()
    assert names(site.finder(), "orders") == ["orders"]


def test_threads_share_a_finder(crowded):
    finder = crowded.finder()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: names(finder, "lorem"), range(8)))
    assert found == [names(finder, "lorem")] * 8


def test_the_command_prints_a_table_or_json(site):
    site.tables("events_2023: a", "events_2024: a", '"[red]events": b')

    def run(*arguments):
        return CliRunner().invoke(build_app(), ["find", *arguments, "--data", str(site.path)])

    (best,) = json.loads(run("events in 2023", "--json", "--top", "1").stdout)["tables"]
    assert (best["name"], best["members"]) == ("events_2023", ["events_2023", "events_2024"])
    shown = run("events").stdout
    assert "2, from events_2023 to events_2024" in shown
    assert "[red]events" in shown
    assert "No table" in run("zebra").stdout
    assert run("events", "--top", "0").exit_code == 2
