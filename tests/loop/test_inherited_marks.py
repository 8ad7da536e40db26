"""A marked column's values are planted, and followed through views and dbt models under other names."""

import json
from pathlib import Path

import duckdb
import pytest

from dbstar import Agent
from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import Privacy
from tests.scripted_model import code, step

PEOPLE = """CREATE SCHEMA raw; CREATE TABLE raw.people AS SELECT range AS person_id,
    'zqmarkname' || range % 3 AS nickname, 'town' || range % 2 AS town, 10 + range AS pay FROM range(30);"""


def build(script, access='personal = ["people.nickname"]'):
    with duckdb.connect("shop.duckdb") as database:
        database.execute(PEOPLE + script)
    Path("dbstar.toml").write_text(f"[access]\n{access}\n")


def personal_in(table, **source):
    workspace = Workspace(load_settings(data=["shop.duckdb"], **source))
    with workspace.active():
        privacy = Privacy(workspace)
        found = {c.name for c in workspace.catalog[table].columns if privacy.is_personal(table, c.name)}
    workspace.close()
    return found


VIEWS = [
    ("SELECT * FROM raw.people", "nickname"),
    ("SELECT upper(nickname) || '!' AS a, town AS b, count(nickname) AS n FROM raw.people GROUP BY ALL", "a"),
    ("WITH s AS (SELECT * FROM raw.people), t AS (SELECT nickname AS a, pay FROM s) SELECT * FROM t", "a"),
    ("SELECT * RENAME (nickname AS a) FROM raw.people", "a"),
    ("SELECT * EXCLUDE (nickname) REPLACE (nickname AS town) FROM raw.people", "town"),
    ("SELECT town AS a, pay AS b FROM raw.people UNION ALL SELECT nickname, pay FROM raw.people", "a"),
    ("SELECT nickname AS a, a || 'x' AS b, pay FROM raw.people", "a b"),
    ("SELECT (SELECT max(nickname) FROM raw.people) AS a, 1 AS b", "a"),
    ("SELECT p::VARCHAR AS a, pay FROM raw.people AS p", "a"),
    ("SELECT u.a, town FROM raw.people, unnest([nickname]) AS u(a)", "a"),
    ("SELECT s.x AS a, pay FROM (SELECT {'x': nickname} AS s, pay FROM raw.people)", "a"),
    (
        "SELECT row_number() OVER (PARTITION BY nickname) AS a, lag(nickname) OVER () AS b FROM raw.people",
        "b",
    ),
    ("SELECT b AS a FROM raw.people AS p(z, b)", "a"),
    ("SELECT max(COLUMNS('nick.*')) AS a FROM raw.people", "a"),
    ("SELECT #2 AS a FROM raw.people", "a"),
    ("SELECT v AS a FROM raw.people UNPIVOT (v FOR k IN (nickname, town))", "a"),
    ("SELECT lower(nickname) FROM raw.people", "lower(nickname)"),
    (
        "WITH RECURSIVE r(a, b, n) AS (SELECT town, nickname, 1 FROM raw.people "
        "UNION ALL SELECT b, a, n + 1 FROM r WHERE n < 2) SELECT a FROM r",
        "a",
    ),
]


@pytest.mark.parametrize("hidden", ["", '\nexclude = ["raw.*"]'], ids=["seen", "hidden"])
def test_a_mark_passes_through_two_views_and_spares_other_columns(hidden):
    views = [
        f"CREATE VIEW inner_{n} AS {sql}; CREATE VIEW outer_{n} AS SELECT * FROM inner_{n};"
        for n, (sql, _) in enumerate(VIEWS)
    ]
    build("".join(views), f'personal = ["people.nickname"]{hidden}')
    found = {sql: personal_in(f"outer_{n}") for n, (sql, _) in enumerate(VIEWS)}
    assert found == {sql: set(names.split()) for sql, names in VIEWS}


def manifest(**models):
    def node(kind, name, schema, **more):
        built = {"database": "shop", "schema": schema, "relation_name": f"shop.{schema}.{name}"}
        return {
            "resource_type": kind,
            "name": name,
            "unique_id": name,
            "fqn": ["shop", name],
            **built,
            **more,
        }

    marked = {"nickname": {"meta": {"pii": True}}}
    nodes = {}
    for name, sql in models.items():
        parents = [other for other in ("people", *models) if f"'{other}')" in sql]
        needs = {"nodes": parents, "macros": ["macro.shop.handle", "macro.shop.dollars"]}
        nodes[name] = node("model", name, "main", raw_code=sql, depends_on=needs)
        if name == "inlined":
            nodes[name]["relation_name"] = None
    document = {
        "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"},
        "sources": {"people": node("source", "people", "raw", source_name="raw", columns=marked)},
        "nodes": nodes,
        "macros": {
            "macro.shop.handle": {"macro_sql": "{% macro handle() %}lower(nickname){% endmacro %}"},
            "macro.shop.dollars": {"macro_sql": "{% macro dollars(c) %}{{ c }} / 100{% endmacro %}"},
        },
    }
    Path("manifest.json").write_text(json.dumps(document))
    return {"manifest": "manifest.json"}


SOURCE = "{{ source('raw', 'people') }}"
MART = "CREATE TABLE mart AS SELECT nickname AS a, pay AS b FROM raw.people;"


@pytest.mark.parametrize(
    ("sql", "personal"),
    [
        (f"{{{{ config(materialized='table') }}}} select nickname as a, pay as b from {SOURCE}", "a"),
        ("select handle as a, pay as b from {{ ref('inlined') }}", "a"),
        (f"select {{{{ handle() }}}} as a, {{{{ dollars('pay') }}}} as b from {SOURCE}", "a"),
        (f"select nickname a, pay b from {SOURCE} {{% if is_incremental() %}} where 1 {{% endif %}}", "a"),
        (f"select {{{{ var('who') }}}} as a, pay as b from {SOURCE}", "a"),
        (f"select {{% for c in made_up %}} {{{{ c }}}}, {{% endfor %}} from {SOURCE}", "a b"),
        (f"select {{{{ made_up.star({SOURCE[2:-2]}) }}}} from {SOURCE}", "a b"),
    ],
)
@pytest.mark.parametrize("access", ["", 'exclude = ["raw.*"]'], ids=["seen", "hidden"])
def test_a_mark_on_a_source_passes_through_models_and_masks_what_cannot_be_traced(sql, personal, access):
    build(MART, access)
    source = manifest(mart=sql, inlined=f"select nickname as handle, pay from {SOURCE}")
    assert personal_in("mart", **source) == set(personal.split())


def test_no_prompt_result_or_hint_holds_an_inherited_value(model):
    build(MART + "CREATE VIEW shown AS SELECT a || '' AS handle, b FROM mart;", "")
    source = manifest(mart=f"select nickname as a, pay as b from {SOURCE}")
    sqls = ["SELECT * FROM shown", "SELECT COUNT(*) AS n FROM shown WHERE handle = 'qmarkname1'"]
    model.script(planner=[step(last=False), step()] * 3, coder=[code(sql) for sql in sqls * 6])
    model.script(debugger=[code("SELECT 1 AS n")] * 6, finalizer=[{"template": "{0.#0}"}] * 6)
    with Agent(data="shop.duckdb", limits={"rounds": 2}, **source) as agent:
        answer = agent.ask("Tell me about what is shown")
        results = [answer, agent.profile(), *(agent.check(sql, rows=5) for sql in sqls)]
        shared = [agent.for_model(result) for result in results]
        page = results[1].to_html()
    assert len(model.requests) >= 3 and "zqmarkname" in str(results[2].rows)
    assert "zqmarkname" not in json.dumps([model.requests, shared, page], default=str)


def test_a_refusal_suggests_no_inherited_value():
    build("CREATE VIEW shown AS SELECT person_id, nickname AS handle, town FROM raw.people;")
    with Agent(data="shop.duckdb") as agent:
        assert "town0" in agent.ask("How many shown are towm0?").text
        assert "zqmarkname" not in agent.ask("How many shown are zqmarknane1?").text


def test_what_is_made_from_an_excluded_column_is_excluded():
    view = "CREATE VIEW costs AS SELECT town, sum(pay) AS payroll, count(pay) AS paid "
    view += "FROM raw.people GROUP BY 1;"
    build(view, 'exclude_columns = ["people.pay"]')
    with Agent(data="shop.duckdb") as agent:
        assert [column.name for column in agent.profile().table("costs").columns] == ["town", "paid"]
        assert not agent.check("SELECT payroll FROM costs").allowed
        assert not agent.check("SELECT * FROM costs").allowed
        with duckdb.connect("shop.duckdb") as database:
            database.execute(view.replace("CREATE", "CREATE OR REPLACE").replace("count(", "max("))
        assert not agent.check("SELECT paid FROM costs").allowed
