from dbstar.metrics.sql import _in_one_zone
from dbstar.sql.parsing import parse_select
from dbstar.sql.render import render
from dbstar_profiling.catalog import Catalog, Column, Table


def test_a_metrics_time_is_cut_in_the_sessions_zone():
    table = Table(("D", "S", "T"), [Column("SEEN", "TIMESTAMP_TZ"), Column("SENT", "TIMESTAMP_NTZ")])
    select = parse_select(
        "SELECT DATE_TRUNC('month', seen), DATE_TRUNC('day', sent) FROM d.s.t", "snowflake", verbatim=True
    )
    written = render(_in_one_zone(select, Catalog([table], "snowflake")), "snowflake")
    assert "DATE_TRUNC('month', CAST(seen AS TIMESTAMPLTZ)), DATE_TRUNC('day', sent)" in written
