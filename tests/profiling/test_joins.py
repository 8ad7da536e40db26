import pytest

from dbstar_profiling.catalog import ForeignKey
from dbstar_profiling.metadata import Metadata


def test_prefixed_and_abbreviated_names_and_a_composite_key(database):
    joins = database.joins("""
        CREATE TABLE part AS SELECT i AS p_partkey, i % 5 + 1 AS p_size FROM range(1, 31) r(i);
        CREATE TABLE supplier AS SELECT i AS s_suppkey, 's' || i AS s_name FROM range(1, 6) r(i);
        CREATE TABLE stock AS SELECT p AS ps_partkey, (p + s) % 5 + 1 AS ps_suppkey
            FROM range(1, 31) a(p), range(2) b(s);
        CREATE TABLE line AS SELECT ps_partkey AS l_partkey, ps_suppkey AS l_suppkey, n + 1 AS l_quantity
            FROM stock, range(3) r(n);
    """)
    assert set(joins) == {
        "stock.ps_partkey > part.p_partkey",
        "stock.ps_suppkey > supplier.s_suppkey",
        "line.l_partkey > part.p_partkey",
        "line.l_suppkey > supplier.s_suppkey",
        "line.l_partkey+l_suppkey > stock.ps_partkey+ps_suppkey",
    }
    assert {(j.source, j.cardinality, j.orphan_rate) for j in joins.values()} == {
        ("inferred", "many-to-one", 0)
    }


def test_roles_synonyms_and_self_references(database):
    joins = database.joins("""
        CREATE TABLE employees AS SELECT i AS id, nullif(i // 3, 0) AS reports_to FROM range(1, 11) r(i);
        CREATE TABLE dim_customers AS SELECT i AS id, i % 3 + 2 AS support_rep_id FROM range(1, 31) r(i);
        CREATE TABLE stores AS SELECT i AS id, i % 2 + 1 AS manager_id FROM range(1, 6) r(i);
        CREATE TABLE sales AS SELECT i AS id, i % 9 + 1 AS buyer_id, i % 7 + 1 AS paying_customer_id
            FROM range(1, 61) r(i);
    """)
    assert set(joins) == {
        "employees.reports_to > employees.id",
        "dim_customers.support_rep_id > employees.id",
        "stores.manager_id > employees.id",
        "sales.buyer_id > dim_customers.id",
        "sales.paying_customer_id > dim_customers.id",
    }


def test_values_alone_join_codes_and_sparse_numbers(database):
    joins = database.joins("""
        CREATE TABLE airports AS SELECT unnest(['LHR', 'JFK', 'NRT', 'SYD']) AS iata;
        CREATE TABLE pilots AS SELECT 1000 + i * 37 AS id FROM range(20) r(i);
        CREATE TABLE flights AS SELECT i AS id, ['LHR', 'JFK', 'NRT'][i % 3 + 1] AS origin,
            1000 + i % 6 * 74 AS captain FROM range(50) r(i);
    """)
    assert set(joins) == {"flights.origin > airports.iata", "flights.captain > pilots.id"}


def test_small_integers_that_merely_overlap_are_no_join(database):
    assert not database.joins("""
        CREATE TABLE regions AS SELECT i AS id FROM range(1, 6) r(i);
        CREATE TABLE cars AS SELECT i AS id FROM range(1, 9) r(i);
        CREATE TABLE store_visits AS SELECT i AS id FROM range(1, 90) r(i);
        CREATE TABLE rooms AS SELECT i AS id FROM range(1, 6) r(i);
        CREATE TABLE products AS SELECT i AS product_id FROM range(1, 51) r(i);
        CREATE TABLE reviews AS SELECT i AS id, i % 5 + 1 AS stars, i % 5 + 1 AS store_id, i % 4 + 1 AS rooms,
            i % 3 + 1 AS product_type_id, i % 4 + 1 AS card_id,
            i % 50 + 1 AS quantity, i % 9 + 1 AS product_count FROM range(1, 201) r(i);
    """)


def test_orphans_cardinality_and_repeated_keys_are_measured(database):
    joins = database.joins("""
        CREATE TABLE customers AS SELECT i AS customer_id FROM range(1, 11) r(i);
        CREATE TABLE customer_settings AS SELECT i AS customer_id FROM range(1, 6) r(i);
        CREATE TABLE products AS SELECT i AS id FROM range(1, 11) r(i) UNION ALL SELECT 3;
        CREATE TABLE orders AS SELECT i AS id, i % 10 + 1 AS product_id,
            CASE WHEN i < 10 THEN 99 WHEN i < 100 THEN i % 10 + 1 END AS customer_id FROM range(120) r(i);
    """)
    assert {name: (join.cardinality, join.orphan_rate) for name, join in joins.items()} == {
        "customer_settings.customer_id > customers.customer_id": ("one-to-one", 0),
        "orders.customer_id > customers.customer_id": ("many-to-one", pytest.approx(0.1)),
        "orders.product_id > products.id": ("many-to-many", 0),
    }


def test_a_matching_name_without_matching_values_is_no_join(database):
    assert not database.joins("""
        CREATE TABLE users AS SELECT i * 2 AS id FROM range(1, 300) r(i);
        CREATE TABLE posts AS SELECT i AS id, i % 250 * 2 + 1 AS user_id FROM range(900) r(i);
    """)


def test_identifiers_match_across_types(database):
    joins = database.joins("""
        CREATE TABLE users AS SELECT i AS id FROM range(1, 30) r(i);
        CREATE TABLE posts AS SELECT (i % 9 + 1)::TEXT AS user_id, (i % 7 + 1)::DOUBLE AS editor_user_id
            FROM range(90) r(i);
    """)
    assert set(joins) == {"posts.user_id > users.id", "posts.editor_user_id > users.id"}


def test_shards_and_tables_of_one_grain_do_not_refer_to_each_other(database):
    by_day = "SELECT s AS store_id, DATE '2024-01-01' + d::INT AS day FROM range(3) a(s), range(9) b(d)"
    assert not database.joins(f"""
        CREATE TABLE events_2023 AS SELECT i AS event_id FROM range(20) r(i);
        CREATE TABLE events_2024 AS SELECT i AS event_id FROM range(30) r(i);
        CREATE TABLE footfall AS {by_day}; CREATE TABLE takings AS {by_day};
    """)


def test_declared_and_tested_joins_need_no_evidence_and_are_measured(database):
    metadata = Metadata(relationships=[(ForeignKey("b", ("z",), "a", ("k",)), "dbt")])
    joins = database.joins(
        """CREATE TABLE a (k INT PRIMARY KEY); INSERT INTO a VALUES (1), (2);
        CREATE TABLE b (y INT REFERENCES a (k), z INT);
        INSERT INTO b VALUES (1, 1), (1, 7), (2, 8), (2, 9);""",
        metadata,
    )
    assert {name: (join.source, join.orphan_rate) for name, join in joins.items()} == {
        "b.y > a.k": ("declared", 0),
        "b.z > a.k": ("dbt", 0.75),
    }
    outline = database.analyzer(metadata).profile(metadata_only=True)
    assert [(join.cardinality, join.orphan_rate) for join in outline.joins] == [("unknown", None)] * 2


def test_a_table_is_joined_within_its_own_schema_first(database):
    tables = """CREATE SCHEMA {0}; CREATE TABLE {0}.users AS SELECT i AS id FROM range(9) r(i);
        CREATE TABLE {0}.posts AS SELECT i % 9 AS user_id FROM range(30) r(i);"""
    joins = database.joins(tables.format("blog") + tables.format("forum"))
    assert set(joins) == {"blog.posts.user_id > blog.users.id", "forum.posts.user_id > forum.users.id"}


@pytest.mark.parametrize("name", ["column_1", '"Unnamed: 0"', "row_id", "rank"])
def test_row_numbers_are_no_join(database, name):
    assert not database.joins(f"""
        CREATE TABLE countries AS SELECT i AS {name}, 'c' || i AS country FROM range(8) r(i);
        CREATE TABLE codes AS SELECT i AS {name}, i * 7 + 900 AS mcc FROM range(500) r(i);
    """)


def test_places_link_ends_and_inviters(database):
    joins = database.joins("""
        CREATE TABLE locations AS SELECT i AS id FROM range(1, 16) r(i);
        CREATE TABLE routes AS SELECT i AS id, i % 9 + 1 AS origin_id FROM range(1, 41) r(i);
        CREATE TABLE route_links AS SELECT i AS id, i % 7 + 1 AS source_id FROM range(1, 21) r(i);
        CREATE TABLE users AS SELECT i AS id, nullif(i // 4, 0) AS invited_by_id FROM range(1, 13) r(i);
    """)
    assert set(joins) == {
        "routes.origin_id > locations.id",
        "route_links.source_id > routes.id",
        "users.invited_by_id > users.id",
    }


def test_counters_and_keys_that_share_a_word_are_no_join(database):
    assert not database.joins("""
        CREATE TABLE players AS SELECT i AS id FROM range(1, 251) r(i);
        CREATE TABLE days AS SELECT i % 250 + 1 AS week_seq, i % 38 + 1 AS played FROM range(600) r(i);
        CREATE TABLE household_demographics AS SELECT i AS hd_demo_sk, 'a' AS hd_band FROM range(1, 21) r(i);
        CREATE TABLE customer_demographics AS SELECT i AS cd_demo_sk, 'b' AS cd_band FROM range(1, 61) r(i);
    """)


def test_a_key_of_four_columns_is_found_whole(database):
    joins = database.joins("""
        CREATE TABLE offering AS SELECT 'C' || c AS course, g AS stream, s AS semester, y AS year, 'x' AS room
            FROM range(5) a(c), range(1, 3) b(g), unnest(['Fall', 'Spring']) d(s), range(2020, 2023) e(y);
        CREATE TABLE takes AS SELECT n AS pupil, * EXCLUDE (room, n) FROM offering, range(3) r(n);
    """)
    assert set(joins) == {"takes.course+stream+semester+year > offering.course+stream+semester+year"}


def test_dates_refer_to_a_calendar_and_not_to_a_daily_series(database):
    days = "DATE '2024-01-01' + i::INT"
    joins = database.joins(f"""
        CREATE TABLE ref_calendar AS SELECT {days} AS full_date, i % 7 AS weekday FROM range(60) r(i);
        CREATE TABLE weather AS SELECT {days} AS measured, i / 2 AS rain FROM range(60) r(i);
        CREATE TABLE sales AS SELECT {days} AS sold_on, {days} - 9000 AS born FROM range(9) r(i), range(2);
    """)
    assert set(joins) == {
        "sales.sold_on > ref_calendar.full_date",
        "weather.measured > ref_calendar.full_date",
    }


def test_roles_that_only_hint_at_their_table(database):
    joins = database.joins("""
        CREATE TABLE Shippers AS SELECT i AS ShipperID, 's' || i AS Name FROM range(1, 7) r(i);
        CREATE TABLE team AS SELECT i AS team_id, 't' || i AS name FROM range(1, 13) r(i);
        CREATE TABLE Orders AS SELECT i AS OrderID, i % 3 + 1 AS ShipVia FROM range(100, 140) r(i);
        CREATE TABLE cup AS SELECT i AS cup_id, i % 4 + 5 AS winning_team, i % 3 + 1 AS teams
            FROM range(20, 29) r(i);
    """)
    assert set(joins) == {"Orders.ShipVia > Shippers.ShipperID", "cup.winning_team > team.team_id"}
