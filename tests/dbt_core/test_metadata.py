import dataclasses

from dbstar.core.settings import Access
from dbstar.dbt.manifest import describe_tables
from dbstar.dbt.metadata import read_metadata
from dbstar_profiling.catalog import Catalog, Column, ForeignKey, Table


def test_tables_are_described(workspace):
    tables = workspace.metadata.tables
    layers = [
        tables[name].layer
        for name in ("accounts", "stg_accounts", "int_case_recoveries", "dim_accounts", "time_spine")
    ]
    assert layers == ["source", "staging", "intermediate", "mart", "utility"]
    personal = [name for name, column in tables["dim_accounts"].columns.items() if column.personal]
    assert personal == ["holder_name", "holder_email"]
    assert tables["rpt_quarterly_returns"].tested_keys == [["institution_id", "quarter_start"]]
    assert (tables["transactions"].time_column, tables["transactions"].stale_after_hours) == ("booked", 72)
    assert "typology" in tables["fct_fraud_cases"].columns["fraud_type"].synonyms
    link = ForeignKey("fct_recoveries", ("fraud_case_id",), "fct_fraud_cases", ("fraud_case_id",))
    assert (link, "dbt") in workspace.metadata.relationships


def test_metrics_are_described(workspace):
    metrics = {metric.name: metric for metric in workspace.metadata.metrics}
    rate = metrics["fraud_loss_rate"]
    assert (rate.label, rate.numerator, rate.denominator) == (
        "Fraud loss rate",
        "fraud_losses",
        "transaction_volume",
    )
    assert (rate.is_percentage, rate.is_additive, metrics["fraud_losses"].is_additive) == (True, False, True)
    assert "SUM(amount) of fct_transactions where transaction__status = 'settled'" in rate.definition
    places = {item.name: (item.table, item.column, item.is_time) for item in rate.dimensions}
    assert places["metric_time"] == ("fct_fraud_cases", "fraud_date", True)
    assert places["institution__name"] == ("dim_institutions", "institution_name", False)
    assert "fraud_case__fraud_type" not in places


def test_the_cache_gives_the_same_metadata_and_survives_damage(workspace, tmp_path):
    def read():
        return read_metadata(workspace.project, workspace.catalog, workspace.settings, tmp_path)

    fresh = read()
    assert read() == fresh
    (path,) = tmp_path.rglob("metadata-*.json")
    path.write_bytes(path.read_bytes().replace(b"Fraud loss rate", b"Fraud gain rate"))
    assert read() == fresh


def test_what_may_not_be_read_is_not_offered(workspace, tmp_path):
    tables = [dataclasses.replace(table) for table in workspace.catalog if table.name != "fct_transactions"]
    settings = dataclasses.replace(workspace.settings, access=Access(exclude_columns=["region"]))
    metadata = read_metadata(workspace.project, Catalog(tables, "duckdb"), settings, tmp_path)
    metrics = {metric.name: metric for metric in metadata.metrics}
    assert "fraud_loss_rate" not in metrics
    names = {item.name for item in metrics["fraud_losses"].dimensions}
    assert "institution__name" in names
    assert not names & {"transaction__channel", "institution__region"}


def model(name, *parents, **fields):
    place = {"database": "db", "schema": "s", "relation_name": f"db.s.{name}"}
    return {"resource_type": "model", "name": name, "depends_on": {"nodes": list(parents)}, **place, **fields}


def generic_test(kind, column, *parents, where=None, **arguments):
    return {
        "resource_type": "test",
        "column_name": column,
        "config": {"where": where},
        "test_metadata": {"name": kind, "kwargs": arguments},
        "depends_on": {"nodes": list(parents)},
    }


def test_snowflake_names_ephemeral_models_and_partial_tests():
    columns = [Column("ID", "NUMBER"), Column("BOSS", "NUMBER")]
    catalog = Catalog(
        [Table(("DB", "S", name), columns) for name in ("ORDERS", "orders", "STAFF")], "snowflake"
    )
    manifest = {
        "sources": {"staff": model("staff", resource_type="source", source_name="hr")},
        "nodes": {
            "hidden": model("hidden", "staff", relation_name=None),
            "plain": model("orders", "hidden", columns={"id": {"tags": ["PII"]}, "gone": {}}),
            "quoted": model("orders", relation_name='db.s."orders"', description="Quoted"),
            "some": generic_test("unique", "id", "plain", where="boss > 0"),
            "self": generic_test("relationships", "boss", "staff", field="id"),
            "link": generic_test(
                "relationships",
                "id",
                "plain",
                "staff",
                field="boss",
                model="{{ get_where_subquery(source('hr', 'staff')) }}",
            ),
        },
    }
    metadata = describe_tables(manifest, catalog)
    orders = metadata.tables["ORDERS"]
    assert (orders.parents, orders.tested_keys, list(orders.columns)) == (["STAFF"], [], ["ID"])
    assert orders.columns["ID"].personal
    assert metadata.tables["orders"].description == "Quoted"
    assert [link for link, _ in metadata.relationships] == [
        ForeignKey("STAFF", ("BOSS",), "STAFF", ("ID",)),
        ForeignKey("STAFF", ("ID",), "ORDERS", ("BOSS",)),
    ]
