"""What is taken as meant, on plain tables under a manifest written here, so that dbt needn't run."""

from types import SimpleNamespace

import duckdb
import pytest

from dbstar.core.settings import load_settings
from dbstar.dbt_tools.survey.claims import Claim
from dbstar.dbt_tools.survey.expectation import Expectation
from dbstar.dbt_tools.survey.expectations import find_expectations
from dbstar.dbt_tools.survey.references import References
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.workspace import Workspace

TABLES = {
    "customers": """n as customer_id, ['Ann', 'Bo'][n % 2 + 1] as first_name,
        ['Rome', 'Oslo'][n % 2 + 1] as city,
        n * 3 as lifetime_value, 'c' || n || '@example.com' as email,
        timestamp '2024-01-01' + to_hours(n) as seen_at,
        date '2024-01-01' + n::int as cancelled_on, n % 3 as priority, n % 4 as number_of_children,
        case when n = 9 then 'tier_c' else ['tier_a', 'tier_b'][n % 2 + 1] end as tier,
        case when n < 9 then 'inactive' else 'active' end as status from range(200) as t(n)""",
    "employees": "n as id, nullif(n // 5, n) as manager_id from range(40) as t(n)",
    "orders": """least(n, 998) as order_id, n % 200 as customer_id, n % 40 as approved_by,
        case when n = 1 then 'Paid ' else ['paid', 'open'][n % 2 + 1] end as status,
        case when n = 1 then 'zzz' else ['web', 'shop'][n % 2 + 1] end as channel,
        case when n > 0 then n end as amount,
        case when n % 2 = 0 then n end as discount from range(1000) as t(n)""",
    "reviews": "n * 7 as customer_id, n as review_id, n as customer_type_id from range(20) as t(n)",
    "order_items": "n // 4 as order_id, n % 4 + 1 as line, n * 1.5 as price from range(400) as t(n)",
    "stock": "least(n, 998) // 10 as store_id, least(n, 998) % 10 as sku_id from range(1000) as t(n)",
    "clicks": "n % 9 as visitor_id, make_timestamp(n * 1000000) as clicked_at from range(90) as t(n)",
    "customer_summary": "n % 150 as customer_id, n as spend from range(200) as t(n)",
    "products": "n as product_id, today() as dbt_valid_from, today() as dbt_valid_to from range(9) as t(n)",
    "refunds": "n // 2 as refund_id, n as spend from range(40) as t(n)",
    "policies": "n as policy_id, date '2024-01-01' as effective_from from range(9) as t(n)",
}


@pytest.fixture(scope="module")
def meant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expectations")
    with duckdb.connect(folder / "db.duckdb") as connection:
        for name, sql in TABLES.items():
            connection.execute(f"create table {name} as select {sql}")
    nodes = {
        name: {
            **dict.fromkeys(("unique_id", "name", "relation_name", "original_file_path"), name),
            "resource_type": "model",
            "fqn": ["shop", name],
            "description": "Spend so far. One row per customer." if name == "customer_summary" else "",
        }
        for name in TABLES
    }
    # Half of its rows repeat: too many for a unique_key alone to explain, but the name says the same.
    nodes["refunds"]["config"] = {"materialized": "incremental", "unique_key": "refund_id"}

    class Described(Workspace):
        @property
        def project(self):
            return None if self._users else SimpleNamespace(manifest=lambda: {"nodes": nodes})

    workspace = Described(load_settings(data=[folder / "db.duckdb"], home=folder / "home"))
    survey = Survey(workspace, None, None, None, None)
    with survey.reading():
        references = References(survey)
        found = {
            (node.name, expected.kind, *expected.columns): "nearly" if expected.problem else "holds"
            for node in survey.nodes
            for expected in find_expectations(survey, references, survey.subject(node))
        }
    workspace.close()
    assert survey.checks == []
    return found


@pytest.mark.parametrize(
    ("expectation", "verdict"),
    [
        ("customers unique customer_id", "holds"),
        ("customers unique lifetime_value", None),
        ("customers unique email", None),
        ("customers unique seen_at", None),
        ("customers not_null cancelled_on", None),
        ("customers accepted_values first_name", None),
        ("customers accepted_values city", None),
        ("customers accepted_values number_of_children", None),
        ("customers accepted_values priority", "holds"),
        ("customers accepted_values status", "holds"),
        ("customers accepted_values tier", "holds"),
        ("employees relationships manager_id", "holds"),
        ("orders unique order_id", "nearly"),
        ("orders relationships customer_id", "holds"),
        ("orders relationships approved_by", "holds"),
        ("orders accepted_values status", "nearly"),
        ("orders accepted_values channel", "nearly"),
        ("orders not_null amount", "nearly"),
        ("orders not_null discount", None),
        ("reviews unique review_id", "holds"),
        ("reviews unique customer_id", None),
        ("reviews relationships customer_type_id", None),
        ("order_items unique order_id line", "holds"),
        ("stock unique store_id sku_id", "nearly"),
        ("clicks unique visitor_id clicked_at", None),
        ("customer_summary unique customer_id", "nearly"),
        ("products unique product_id", None),
        ("products unique product_id dbt_valid_from", "holds"),
        ("products not_null dbt_valid_to", None),
        ("refunds unique refund_id", "nearly"),
        ("policies unique policy_id", "holds"),
    ],
)
def test_only_what_is_likely_meant(meant, expectation, verdict):
    assert meant.get(tuple(expectation.split())) == verdict


def test_a_rare_value_that_the_project_accepts_is_no_problem():
    claim = Claim("accepted_values", ["status"], {"test_metadata": {"kwargs": {"values": ["paid", "void"]}}})
    assert Expectation("accepted_values", ["status"], values=["void"]).is_excused_by(claim)
    assert not Expectation("accepted_values", ["status"], values=["vod"]).is_excused_by(claim)
