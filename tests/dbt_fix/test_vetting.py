import pytest

from dbstar.dbt_tools.fix import vetting
from dbstar.dbt_tools.fix.repair import Risk
from dbstar.dbt_tools.fix.slips import slip_risk
from dbstar.dbt_tools.fix.vetting import vet_reach, vet_sql
from dbstar.dbt_tools.scratch.jinja import Macros

CONFIG = "{{ config(materialized='table') }}\n"
MODEL = CONFIG + "select id, {{ cents('amount') }} as amount from {{ ref('payments') }}"
SQL = "select o.id, p.amount from orders o left join payments p on p.order_id = o.id where o.day > 3"
MACROS = Macros(
    [
        "{% macro cents(name) %}{{ adapter.dispatch('cents')(name) }}{% endmacro %}",
        "{% macro default__cents(name) %}{{ name }} / 100{% endmacro %}",
        "{% macro tidy_up() %}{{ purge() }}{% endmacro %}",
        "{% macro purge() %}{% do run_query('delete from payments') %}{% endmacro %}",
    ]
)
LOOP = (
    "select {% for k in kinds %} sum({{ k }}), {% endfor %} id from {{ ref('payments') }} where kind = 'paid'"
)


def vet_source(old, new):
    return vetting.vet_source(old, new, MACROS)


@pytest.mark.parametrize(
    ("broken", "sound", "risk"),
    [
        (LOOP.replace("endfor", "endif"), LOOP, Risk.NONE),
        (LOOP.replace("{{ k }}", "{{ k }"), LOOP, Risk.NONE),
        (LOOP.replace(" id", " id,,"), LOOP, Risk.NONE),
        (MODEL.replace("cents", "cnets"), MODEL, Risk.NONE),
        (LOOP.replace("{% endfor %}", ""), LOOP, Risk.HIGH),
        (LOOP.replace("endfor", "endif").replace("paid", "paidd"), LOOP, Risk.HIGH),
    ],
)
def test_a_slip_may_be_mended_and_needs_the_last_build_only_if_it_leaves_a_choice(broken, sound, risk):
    assert (vet_source(broken, sound), slip_risk(broken, sound)) == (None, risk)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{{ tidy_upp() }}", "{{ tidy_up() }}"),
        ("{{ tidy_up() }", "{{ tidy_up() }}"),
        ("{# {{ purge() }} #}", "{{ purge() }}"),
        ("{{ run_qeury('drop table t') }}", "{{ run_query('drop table t') }}"),
        ("{{ confg(post_hook='drop table t') }}", "{{ config(post_hook='drop table t') }}"),
        ("{% if false %}{{ run_query(q) }}", "{% if false %}{% endif %}{{ run_query(q) }}"),
    ],
)
def test_mending_a_slip_may_not_set_a_statement_running(old, new):
    assert vet_source(f"{old} select 1", f"{new} select 1")


@pytest.mark.parametrize(
    ("tag", "is_allowed"),
    [
        ("{{ cents('amount') }}", True),
        ("{{ dbt.date_trunc('day', 'paid_at') }}", True),
        ("{% for kind in var('kinds') | list %}", True),
        ("{{ config(materialized='table') }}", True),
        ("{{ config(materialized='table', post_hook='drop table t') }}", False),
        ("{{ tidy_up() }}", False),
        ("{{ unheard_of() }}", False),
        ("{% set ref = purge %}", False),
        ("{% set go = purge %}", False),
        ("{{ [purge][0]() }}", False),
        ("{{ adapter.drop_relation(this) }}", False),
        ("{{ env_var('PASSWORD') }}", False),
        ("{% do kinds.append(1) %}", False),
    ],
)
def test_new_jinja_may_call_only_what_runs_no_statement(tag, is_allowed):
    assert (MACROS.refusal(tag) is None) == is_allowed


@pytest.mark.parametrize(
    "new",
    [
        MODEL.replace("'table'", "'table', post_hook='delete from payments'"),
        MODEL.replace("'table'", "'table', enabled=false"),
        MODEL.replace("'table'", "'ephemeral'"),
        "{{ config(severity='warn') }}" + MODEL,
        MODEL.removeprefix(CONFIG),
        MODEL + " {{ tidy_up() }}",
        MODEL + " {% do run_query('delete from payments') %}",
        MODEL + " {% call statement() %} delete from payments {% endcall %}",
        MODEL.replace("'amount'", "'amount) from x --'"),
        MODEL.replace("ref('payments')", "ref('payments') ~ tidy_up()"),
        MODEL.replace("ref('payments')", "ref(tidy_up())"),
        MODEL + " {{ tidy_up()",
    ],
)
def test_a_patch_may_not_change_the_jinja(new):
    assert "It changes the Jinja" in vet_source(MODEL, new)


def test_sql_that_a_block_captures_counts_as_jinja():
    old = "{% set query %} select 1 {% endset %}{% do run_query(query) %} select 2"
    assert vet_source(old, old.replace("select 1", "drop table t"))
    assert vet_source(old, old.replace("select 2", "select 3")) is None


def test_sql_comments_and_plain_reads_may_change():
    new = MODEL.replace("ref('payments')", 'source("raw", "payments")').replace("id,", "{# why #} key as id,")
    assert vet_source(MODEL, new) is None
    assert vet_source(MODEL, MODEL.replace("id,", "id ,\n")) == "It changes nothing."


def test_a_branch_that_is_not_compiled_may_not_change():
    old = "select a from t {% if target.name == 'prod' %} where a > 1 {% endif %}"
    assert vet_reach(old, old.replace("select a", "select b"), ["select b from t"]) is None
    assert "isn't compiled" in vet_reach(old, old.replace("> 1", "> 2"), ["select a from t"])


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (SQL.replace("select", "select distinct"), "DISTINCT"),
        (SQL.replace("select", "select distinct on (o.id)"), "DISTINCT"),
        (SQL.replace("payments p", "(select distinct * from payments) p"), "DISTINCT"),
        (f"{SQL} union select 1, 2", "DISTINCT"),
        (f"{SQL} group by all", "only removes duplicates"),
        (f"{SQL} qualify row_number() over (partition by o.id) = 1", "QUALIFY"),
        (f"{SQL} limit 10", "LIMIT"),
        (f"{SQL} and p.amount is not null", "adds a filter"),
        (f"select * from ({SQL}) where id <> 7", "adds a filter"),
        (SQL.replace("where", "anti join refunds r on r.id = o.id where"), "anti join"),
        (SQL.replace("left join", "join").replace("where", "and p.amount > 0 where"), "adds a filter"),
    ],
)
def test_a_patch_that_drops_rows_is_refused(new, reason):
    assert reason in vet_sql(SQL, new, "duckdb")[0]


@pytest.mark.parametrize(
    ("new", "doubt"),
    [
        (SQL.replace("> 3", "> 4"), "changes a filter"),
        (SQL.replace("p.amount", "coalesce(p.amount, 0)"), "fills in values"),
        (SQL.replace("p.amount", "0 as amount"), "selects a constant"),
        (SQL.replace("o.id,", "row_number() over (order by o.id) as id,"), "numbers or ranks rows"),
        (SQL.replace("left join", "join"), "adds an inner join"),
        (SQL.replace("where", "and p.method = 'card' where"), "narrows an outer join"),
        (SQL.replace("p.amount", "max(p.amount)") + " group by 1", "picks one row of several"),
    ],
)
def test_a_patch_that_could_hide_the_fault_needs_an_earlier_build(new, doubt):
    assert vet_sql(SQL, new, "duckdb") == (None, doubt)


@pytest.mark.parametrize(
    "new",
    [
        SQL.replace("payments p", "(select order_id, sum(amount) as amount from payments group by 1) p"),
        SQL.replace("where", "and p.shop_id = o.shop_id where"),
    ],
)
def test_the_real_repairs_of_a_fan_out_pass(new):
    assert vet_sql(SQL, new, "duckdb") == (None, None)


def test_sql_that_did_not_parse_may_have_only_its_syntax_mended():
    broken = "select o.id p.amount, form orders o, payments p"
    mended = "select o.id, p.amount from orders o, payments p"
    assert vet_sql(broken, mended, "duckdb") == (None, None)
    assert "adds distinct" in vet_sql(broken, mended.replace("select", "select distinct"), "duckdb")[0]
