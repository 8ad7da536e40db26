import pytest

from dbstar.dbt_tools.fix.vetting import vet_reach, vet_source, vet_sql

CONFIG = "{{ config(materialized='table') }}\n"
MODEL = CONFIG + "select id, {{ cents('amount') }} as amount from {{ ref('payments') }}"
SQL = "select o.id, p.amount from orders o left join payments p on p.order_id = o.id where o.day > 3"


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
