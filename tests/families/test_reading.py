"""A family through the guard, the profile, the probes and the planner."""

import random

import duckdb
import pytest

from dbstar import Agent
from tests.snowflake.server import shared_server

YEARS = {
    "orders_2023.csv": "Order ID,ordered_on,status,amount\n1,2023-01-05,paid,10\n2,2023-07-09,open,20\n",
    "orders_2024.csv": "order_id,status,ordered_on,amount,coupon\n"
    "3,Paid,2024-02-01,1.5,A\n4,open,2024-03-01,40,B\n",
}
SHARDS = """
CREATE SCHEMA web;
CREATE TABLE web.visits_2023 AS
    FROM (VALUES ('a@x.org', 'home', 3), ('b@x.org', 'shop', 4)) v(who, page, clicks);
CREATE TABLE web.visits_2024 AS FROM (VALUES ('a@x.org', 'home', 10)) v(who, page, clicks);
"""


def rows(agent, sql):
    result = agent.check(sql, rows=50)
    assert result.allowed, result.findings
    return result.rows


def csv(header, cells):
    return "\n".join([header, *(",".join(map(str, row)) for row in cells)]) + "\n"


def warnings(agent, sql, question=None):
    result = agent.check(sql, question=question)
    assert all(check.outcome != "not_run" for check in result.checks), result.checks
    return [finding.message for finding in result.findings if finding.blocks]


def test_yearly_files_are_one_table_and_keep_their_names(files):
    agent = files(YEARS)
    by_file = rows(agent, "SELECT source_file, SUM(amount), MAX(order_id) FROM orders GROUP BY 1 ORDER BY 1")
    assert by_file == [["orders_2023", 30, 2], ["orders_2024", 41.5, 4]]
    assert rows(agent, "SELECT SUM(amount) FROM orders_2023") == [[30]]
    for question, total in (
        ("What is the total amount?", 71.5),
        ("Total amount of orders in 2023", 30),
        ("Total amount in orders_2024", 41.5),
    ):
        answer = agent.ask(question)
        assert (answer.status, answer.rows) == ("verified", [[total]]), answer.text
    assert agent.find("orders").tables[0].family == "orders"
    files({"orders_2025.csv": YEARS["orders_2024.csv"].replace(",2024", ",2025")})
    assert rows(agent, "SELECT COUNT(*) FROM orders") == [[6]]


def test_the_profile_says_where_members_differ(files):
    many = "order_id,ordered_on,status,amount\n" + "".join(f"{n},2022-01-01,PAID,1\n" for n in range(10, 50))
    profile = files(YEARS | {"orders_2022.csv": many}).profile(tables=["orders"]).table("orders")
    notes = " ".join(profile.notes)
    assert (profile.row_count, profile.members) == (44, ["orders_2022", "orders_2023", "orders_2024"])
    assert '"coupon" is missing or empty in orders_2022, orders_2023' in notes
    assert "'Paid' in orders_2024" in notes and "'PAID' in orders_2022" in notes
    assert "orders_2022 has 40 rows" in notes


def test_a_model_is_shown_the_family_and_never_its_union(files, model):
    model.answers_with("SELECT SUM(amount) AS total FROM orders")
    assert files(YEARS).ask("What did the orders of 2023 and 2024 come to?").rows == [[71.5]]
    assert "2 files read as one" in model.prompts("planner")[0]
    assert "Members differ in spelling" in model.prompts("planner")[0]
    assert not any("UNION ALL SELECT" in prompt for prompt in model.prompts())


def test_partitions_become_columns(files):
    parts = {f"sales/year={y}/shop=A%26B/part-0.csv": f"item,units\npen,{y - 2020}\n" for y in (2023, 2024)}
    agent = files(parts)
    assert rows(agent, "SELECT shop, units FROM sales WHERE year = 2024") == [["A&B", 4]]
    assert agent.ask("total units in 2023").rows == [[3]]


def test_a_column_that_some_members_lack_is_doubted_only_where_they_are_read(files):
    agent = files({"a_2023.csv": "shop,kind,amount\nN,x,1\n", "a_2024.csv": "shop,kind,total\nN,x,5\n"})
    (warning,) = warnings(agent, "WITH t AS (SELECT * FROM a) SELECT SUM(total) FROM t")
    assert "missing or empty in a_2023" in warning and '"amount"' in warning
    assert warnings(agent, "SELECT COUNT(*) FROM a WHERE total > 0")
    assert not warnings(agent, "SELECT SUM(total) FROM a WHERE year = 2024")
    assert not warnings(agent, "SELECT SUM(COALESCE(total, amount)) FROM a")
    assert not warnings(agent, "SELECT shop, COUNT(*) FROM a GROUP BY shop")


def test_rows_that_are_in_several_members_are_not_added_twice(files):
    areas = {"Ohio": "Akron,5\nToledo,70", "Indiana": "Gary,9\nToledo,70", "Utah": "Provo,2\nOgden,3"}
    agent = files({f"thefts/{state}.csv": f"area,reports\n{text}\n" for state, text in areas.items()})
    assert "1 of the 6" in warnings(agent, "SELECT SUM(reports) FROM thefts")[0]
    assert not warnings(agent, "SELECT source_file, SUM(reports) FROM thefts GROUP BY 1")
    assert not warnings(agent, "SELECT SUM(reports) FROM (SELECT DISTINCT area, reports FROM thefts)")
    assert not warnings(agent, "SELECT SUM(reports) FROM thefts WHERE area <> 'Toledo'")


def test_copies_of_a_table_are_told_from_new_figures_for_the_same_things(files):
    agent = files(
        {
            "customers_2023.csv": "customer_id,joined_on,points\n1,2020-01-01,5\n2,2021-01-01,6\n",
            "customers_2024.csv": "customer_id,joined_on,points\n1,2020-01-01,8\n2,2021-01-01,9\n",
            "sales_2023.csv": "shop,units\nA,1\nB,2\nC,3\n",
            "sales_2024.csv": "shop,units\nA,1\nB,5\nC,7\n",
        }
    )
    assert "several members" in warnings(agent, "SELECT COUNT(*) FROM customers")[0]
    assert agent.ask("How many customers are there?").rows == [[2]]
    assert not warnings(agent, "SELECT SUM(units) FROM sales")


def test_copies_with_no_identifier_are_told_from_rows_alike_by_chance(files):
    chance = random.Random(3)

    def days(month, most):
        return [(f"{month}-{d:02}", dish, chance.randint(1, most)) for d in range(1, 29) for dish in "ab"]

    old, points = days("2023-12", 90), [(chance.random(), chance.random()) for _ in range(30)]
    members = {
        "meals": ("served,dish,covers", old, old + days("2024-01", 90)),
        "lunches": ("served,dish,covers", old, old[-3:] + days("2024-01", 90)),
        "points": ("width,height", points[:12], points),
        "tills": ("served,dish,covers", days("2023-12", 2), days("2023-12", 2)),
        "dice": ("colour,score", *([("red", chance.randint(1, 6)) for _ in range(40)] for _ in "ab")),
    }
    agent = files({f"{name}_{n}.csv": csv(own[0], own[n]) for name, own in members.items() for n in (1, 2)})
    copied = {name for name in members if warnings(agent, f"SELECT COUNT(*) FROM {name}")}
    assert copied == {"meals", "lunches", "points"}
    assert "56 of the 168" in warnings(agent, "SELECT SUM(covers) FROM meals")[0]
    assert not warnings(agent, "SELECT SUM(covers) FROM meals WHERE served >= '2024-01-01'")


def test_members_in_different_units_are_not_added(files):
    header = "grant_id,award,load,fee"
    agent = files(
        {
            "grants_2023.csv": csv(header, [(1, "$100", "5 kg", "€1"), (2, "$150", "6 kg", "€2")]),
            "grants_2024.csv": csv(header, [(3, "€120", "7 lbs", "3 EUR"), (4, "€90", "8 lbs", "4 EUR")]),
        }
    )
    assert agent.ask("Total award").status == "unverified"
    assert "$ in grants_2023, € in grants_2024" in warnings(agent, "SELECT SUM(award) FROM grants")[0]
    assert "differ in units" in " ".join(agent.profile(tables=["grants"]).table("grants").notes)
    for sql in (
        "SELECT AVG(load) FROM grants",
        "SELECT grant_id FROM grants ORDER BY award DESC LIMIT 1",
        "SELECT SUM(total) FROM (SELECT year, SUM(award) AS total FROM grants GROUP BY year)",
    ):
        assert "different units" in warnings(agent, sql)[0]
    for sql in (
        "SELECT SUM(fee), COUNT(award) FROM grants",
        "SELECT year, SUM(award) FROM grants GROUP BY year",
        "SELECT SUM(award) FROM grants WHERE year = 2024",
        "SELECT SUM(award * CASE WHEN year = 2024 THEN 1.1 ELSE 1 END) FROM grants",
    ):
        assert not warnings(agent, sql)


def test_a_member_with_no_deletion_mark_has_no_deleted_rows(database):
    agent = database(
        "CREATE TABLE pay_2023 AS SELECT i AS pay_id, 5 AS paid, i < 4 AS is_deleted FROM range(20) t(i);"
        "CREATE TABLE pay_2024 AS SELECT i AS pay_id, 5 AS paid FROM range(20, 40) t(i);"
        "CREATE TABLE tips_2023 AS SELECT pay_id AS tip_id, 1 AS tip, is_deleted FROM pay_2023;"
        "CREATE TABLE tips_2024 AS SELECT pay_id AS tip_id, 1 AS tip, pay_id < 25 AS deleted FROM pay_2024"
    )
    answer = agent.ask("Total paid")
    assert (answer.status, answer.rows) == ("verified", [[180]])
    assert warnings(agent, "SELECT SUM(paid) FROM pay WHERE NOT is_deleted")
    for mark in ("deleted", "is_deleted"):
        assert warnings(agent, f"SELECT SUM(tip) FROM tips WHERE NOT COALESCE({mark}, FALSE)")


def test_one_member_answers_only_a_question_about_that_member(files):
    hauls = {y: [(y * 100 + n, y - 2000 + n, 2021 + n % 2) for n in range(5)] for y in (2021, 2022, 2023)}
    agent = files({f"catch_{year}.csv": csv("haul_id,kilos,built", own) for year, own in hauls.items()})
    sql = "SELECT SUM(kilos) FROM catch_2023"
    for ending in ("in 2022", "over all years", "", "since 2022", "from 2021 to 2023", "in 2022 and 2023"):
        assert "catch_2022" in warnings(agent, sql, f"Total kilos {ending}")[0], ending
    for ending in ("in 2023", "after 2022", "in catch_2023", "in the latest year"):
        assert not warnings(agent, sql, f"Total kilos {ending}"), ending
    assert not warnings(agent, sql)
    assert not warnings(agent, f"{sql} WHERE built = 2022", "Total kilos of boats built in 2022")
    change = f"SELECT ({sql}) - (SELECT SUM(kilos) FROM catch_2021)"
    assert not warnings(agent, change, "How did total kilos change from 2021 to 2023?")


def test_a_member_that_cannot_be_read_is_not_passed_over(files):
    agent = files(YEARS | {"orders_2022.parquet": b"cut short"})
    assert "lacks orders_2022" in warnings(agent, "SELECT SUM(amount) FROM orders")[0]
    assert not warnings(agent, "SELECT SUM(amount) FROM orders WHERE YEAR(ordered_on) = 2024")


def test_an_answer_on_shards_gives_sql_that_runs_elsewhere(database, tmp_path):
    agent = database(SHARDS)
    shadowed = "WITH visits AS (SELECT web.visits.clicks FROM web.visits) SELECT SUM(clicks) FROM visits"
    assert rows(agent, shadowed) == [[17]]
    answer = agent.ask("total clicks by year")
    assert (answer.status, sorted(answer.rows)) == ("verified", [[2023, 7], [2024, 10]])
    agent.close()
    with duckdb.connect(tmp_path / "own.duckdb") as connection:
        assert sorted(connection.sql(answer.sql).fetchall()) == [(2023, 7), (2024, 10)]


@pytest.mark.parametrize("pattern", ["visits_2023.who", "visits.who"])
def test_a_column_excluded_under_one_name_is_excluded_under_the_other(database, pattern):
    agent = database(SHARDS, f"[access]\nexclude_columns = ['{pattern}']")
    assert not agent.check("SELECT who FROM web.visits").allowed
    assert not agent.check("SELECT who FROM web.visits_2023").allowed
    assert agent.profile(tables=["visits"]).table("visits").column("who") is None


def test_a_family_holds_only_permitted_members(database):
    more = "CREATE TABLE web.visits_2025 AS FROM web.visits_2024"
    agent = database(SHARDS + more, "[access]\ninclude = ['visits_2023', 'visits_2024']")
    assert rows(agent, "SELECT SUM(clicks) FROM web.visits") == [[17]]


def test_shards_on_snowflake():
    server = shared_server()
    server.execute(
        "CREATE DATABASE shards",
        "CREATE SCHEMA shards.public",
        "CREATE TABLE shards.public.hits_20240101 (page VARCHAR, clicks INT)",
        "CREATE TABLE shards.public.hits_20240102 (clicks INT, page VARCHAR, bot BOOLEAN)",
        "INSERT INTO shards.public.hits_20240101 VALUES ('home', 1), ('shop', 2)",
        "INSERT INTO shards.public.hits_20240102 VALUES (4, 'home', false)",
    )
    with server.connect(database="shards") as connection, Agent(connection=connection) as agent:
        answer = agent.ask("total clicks by page")
        assert (answer.status, sorted(answer.rows)) == ("verified", [["home", 5], ["shop", 2]])
        assert '"SHARDS"."PUBLIC"."HITS_20240101"' in answer.sql
        assert rows(agent, "SELECT SUM(clicks) FROM hits WHERE date = '2024-01-02'") == [[4]]
    server.execute(*(f"DROP TABLE shards.public.hits_2024010{day}" for day in (1, 2)))
