import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.core.errors import DbstarError
from dbstar.core.settings import Access
from dbstar.warehouse.snowflake.listing import may_hold
from dbstar_profiling.catalog import Column, ForeignKey
from tests.snowflake.server import failure, rows

TOO_MUCH = failure(
    90030,
    "Information schema query returned too much data. Please repeat query with more selective predicates.",
    "22000",
)
TABLES = (
    "TABLE_SCHEMA TABLE_NAME TABLE_TYPE ROW_COUNT:fixed BYTES:fixed CREATED LAST_ALTERED IS_HYBRID COMMENT"
)
COLUMNS = (
    "TABLE_SCHEMA TABLE_NAME COLUMN_NAME ORDINAL_POSITION:fixed DATA_TYPE NUMERIC_PRECISION:fixed "
    "NUMERIC_SCALE:fixed COMMENT"
)


def names(warehouse):
    return [table.name for table in warehouse.catalog()]


def table_row(name, kind="BASE TABLE", altered="2026-01-02", hybrid="NO"):
    return ["PUBLIC", name, kind, 5, 2048, "2026-01-01", altered, hybrid, f"About {name}"]


def column_row(table, name="ID", position=1, kind="NUMBER"):
    return ["PUBLIC", table, name, position, kind, *((38, 0) if kind == "NUMBER" else (None, None)), "A note"]


def script(server, tables, columns=None):
    server.reply(r"INFORMATION_SCHEMA\.TABLES", rows(TABLES.split(), *tables))
    columns = columns or [column_row(table[1]) for table in tables]
    server.reply(r"INFORMATION_SCHEMA\.COLUMNS", rows(COLUMNS.split(), *columns))


def test_a_database_is_read_in_four_statements(server, connect):
    catalog = connect().catalog()
    assert len(server.statements) == 4
    assert (catalog.default_database, catalog.default_schema) == ("STORE", "PUBLIC")
    assert [column.type for column in catalog["ORDERS"].columns] == [
        "NUMBER(38,0)",
        "NUMBER(12,2)",
        "VARIANT",
    ]
    assert (catalog["ORDERS"].row_count, catalog["BIG_ORDERS"].is_view) == (3, True)
    assert catalog["Web Events"].sql == '"STORE"."RAW"."Web Events"'


@pytest.mark.parametrize(
    ("access", "expected"),
    [
        (Access(databases=["ledger"]), ["ENTRIES"]),
        (Access(databases=["ledg*", "STORE"], exclude=["raw.*", "big_*"]), ["ENTRIES", "ORDERS"]),
        (Access(include=["big_orders", "raw.*"]), ["BIG_ORDERS", "Web Events"]),
        (Access(include=["ledger.public.*"]), ["ENTRIES"]),
    ],
)
def test_databases_and_patterns(connect, access, expected):
    assert names(connect(access=access)) == expected


def test_a_projects_databases_are_added_unless_the_settings_name_some(connect):
    assert "ENTRIES" in names(connect(project_databases=["ledger"]))
    assert "ENTRIES" not in names(connect(project_databases=["ledger"], access=Access(databases=["store"])))


def test_with_no_database_named_snowflakes_own_are_left_out(server, connect):
    listed = [["LEDGER", "STANDARD"], ["SNOWFLAKE", "APPLICATION"], ["USER$ME", "PERSONAL DATABASE"]]
    server.reply("^SHOW DATABASES", rows(["name", "kind"], *listed))
    assert connect({"database": None, "schema": None}).databases() == ["LEDGER"]


def test_what_cannot_be_listed_is_named_and_the_rest_is_kept(server, connect):
    server.reply('"STORE".INFORMATION', failure(3030, "Shared database is no longer available for use."))
    warehouse = connect(access=Access(databases=["store", "ledger", "missing"]))
    assert names(warehouse) == ["ENTRIES"]
    assert re.search("missing doesn't exist.*STORE can't be listed: Shared", " ".join(warehouse.problems()))
    with pytest.raises(DbstarError, match="no database named missing"):
        connect(access=Access(databases=["missing"])).catalog()
    with pytest.raises(DbstarError, match="no longer available"):
        connect().catalog()


def test_names_that_differ_only_in_case_and_special_types(server, connect):
    kinds = ["OBJECT", "ARRAY", "GEOGRAPHY", "VECTOR", "BINARY"]
    special = [column_row("orders", kind.title(), 9 - index, kind) for index, kind in enumerate(kinds)]
    script(server, [table_row("ORDERS"), table_row("orders")], [column_row("ORDERS"), *special])
    catalog = connect().catalog()
    assert [table.sql for table in catalog] == ['"STORE"."PUBLIC"."ORDERS"', '"STORE"."PUBLIC"."orders"']
    assert catalog["ORDERS"].columns == [Column("ID", "NUMBER(38,0)", "A note")]
    assert (catalog["ORDERS"].bytes, catalog["ORDERS"].comment) == (2048, "About ORDERS")
    assert [column.kind for column in catalog["orders"].columns] == [
        "other",
        "other",
        "other",
        "json",
        "json",
    ]


def test_too_much_data_narrows_by_schema_and_skips_excluded_ones(server, connect):
    server.reply("table_schema NOT IN", TOO_MUCH)
    assert names(connect()) == ["BIG_ORDERS", "ORDERS", "Web Events"]
    server.requests.clear()
    assert names(connect(access=Access(exclude=["raw.*"]))) == ["BIG_ORDERS", "ORDERS"]
    assert not [sql for sql in server.statements if "table_schema = 'RAW'" in sql]


def test_a_schema_of_more_than_ten_thousand_objects_loses_none(server, connect):
    stored = [f"T{number:05d}'S" for number in range(10_050)]

    def quoted_in(text):
        return [name.replace("''", "'") for name in re.findall(r"'(T\d+''S)'", text)]

    def show_objects(request):
        after = "".join(quoted_in(request.body["sqlText"]))
        limit = int(re.search(r"LIMIT (\d+)", request.body["sqlText"])[1])
        return rows(["name"], *[[name] for name in stored if name > after][:limit])

    def by_name(header, row, most):
        def answer(request):
            asked = quoted_in(request.body["sqlText"])
            return rows(header.split(), *map(row, asked)) if 0 < len(asked) <= most else TOO_MUCH

        return answer

    server.reply("^SHOW SCHEMAS", rows(["name"], ["INFORMATION_SCHEMA"], ["PUBLIC"]))
    server.reply("^SHOW OBJECTS", show_objects)
    server.reply(r"INFORMATION_SCHEMA\.TABLES", by_name(TABLES, table_row, 1000))
    server.reply(r"INFORMATION_SCHEMA\.COLUMNS", by_name(COLUMNS, column_row, 600))
    warehouse = connect()
    assert names(warehouse) == stored
    assert warehouse.problems() == []
    assert len(server.statements) < 50


def test_versions_are_live_and_only_for_tables_whose_metadata_follows_their_rows(server, connect):
    others = [
        table_row("A_VIEW", "VIEW"),
        table_row("MATERIAL", "MATERIALIZED VIEW"),
        table_row("OUTSIDE", "EXTERNAL TABLE"),
        table_row("HYBRID", hybrid="YES"),
        table_row("HIDDEN", "TEMPORARY TABLE"),
        table_row("HIDDEN"),
    ]
    script(server, [table_row("PLAIN"), *others])
    warehouse = connect()
    tables = warehouse.catalog().tables
    before = warehouse.versions(tables)
    assert [name for name, version in before.items() if version] == ["PLAIN"]
    assert warehouse.versions_now(tables) == before
    script(server, [table_row("PLAIN", altered="2026-01-03")])
    assert warehouse.versions(tables) == before
    assert warehouse.versions_now(tables)["PLAIN"] not in (None, before["PLAIN"])
    server.reply("INFORMATION_SCHEMA", failure(2003, "Database 'STORE' does not exist or not authorized."))
    assert set(warehouse.versions_now(tables).values()) == {None}


def test_the_catalog_is_read_again_after_a_release(server, connect):
    script(server, [table_row("A")])
    warehouse = connect()
    first, version = warehouse.catalog(), warehouse.catalog_version()
    warehouse.release()
    assert warehouse.catalog() is first
    script(server, [table_row("A")], [column_row("A", "RENAMED")])
    assert warehouse.catalog() is first
    warehouse.release()
    assert warehouse.catalog()["A"].columns[0].name == "RENAMED"
    assert warehouse.catalog_version() != version


def test_declared_keys_keep_their_order_and_stay_within_the_catalog(server, connect):
    script(server, [table_row("LINES"), table_row("ORDERS")])
    place = ["database_name", "schema_name", "table_name", "column_name"]
    own = [*place, "key_sequence:fixed", "constraint_name"]
    imported = [
        *(f"{side}_{name}" for side in ("pk", "fk") for name in place),
        "key_sequence:fixed",
        "fk_name",
    ]
    lines, orders, secret = (["STORE", "PUBLIC", name] for name in ("LINES", "ORDERS", "SECRET"))
    server.reply("^SHOW PRIMARY", rows(own, [*lines, "NO", 2, "PK"], [*lines, "ORDER_ID", 1, "PK"]))
    server.reply("^SHOW UNIQUE KEYS IN SCHEMA", rows(own, *[[*secret, "X", 1, "U"]] * 10_000))
    server.reply("^SHOW UNIQUE KEYS IN TABLE", rows(own))
    server.reply('^SHOW UNIQUE KEYS IN TABLE.*"ORDERS"', rows(own, [*orders, "CODE", 1, "U"]))
    references = [[*orders, "ID", *lines, "ORDER_ID", 1, "F1"], [*secret, "ID", *lines, "SECRET_ID", 1, "F2"]]
    server.reply("^SHOW IMPORTED", rows(imported, *references))
    warehouse = connect()
    keys = warehouse.declared_keys(warehouse.catalog().tables)
    assert keys.unique == {"LINES": [("ORDER_ID", "NO")], "ORDERS": [("CODE",)]}
    assert keys.foreign == [ForeignKey("LINES", ("ORDER_ID",), "ORDERS", ("ID",))]


NAME = st.sampled_from(["a", "b", "AB"])
PATTERNS = st.lists(
    st.lists(st.sampled_from(["a", "B", "*", "a*", "?"]), min_size=1, max_size=3).map(".".join), max_size=3
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.tuples(NAME, NAME, NAME), PATTERNS, PATTERNS)
def test_no_permitted_table_is_in_a_skipped_database_or_schema(parts, include, exclude):
    access = Access(include=include, exclude=exclude)
    assert not access.permits(parts) or (may_hold(access, parts[0]) and may_hold(access, *parts[:2]))
