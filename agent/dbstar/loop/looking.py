"""What `look` shows: a table's rows or a column's values, within the sharing level. It is never a step."""

from __future__ import annotations

from dbstar.core.errors import LimitExceeded
from dbstar.core.jsonable import dumps
from dbstar.loop.executor import execute
from dbstar.loop.result_text import WHOLE_ROWS, result_lines
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import Privacy
from dbstar_profiling.catalog import QueryError, Table, quote, text_literal

_SAMPLE_ROWS = 5
_MOST_COLUMNS = 24


def sample_rows(workspace: Workspace, privacy: Privacy, table: Table) -> str:
    if privacy.level != "rows":
        return "Its columns are in the catalog above. Its rows are withheld from you."
    names = ", ".join(quote(column.name) for column in table.columns[:_MOST_COLUMNS])
    sql = f"SELECT {names} FROM {table.sql} LIMIT {WHOLE_ROWS + 1}"
    return _shown(workspace, privacy, sql, _SAMPLE_ROWS)


def column_values(workspace: Workspace, privacy: Privacy, column: BaseColumn, containing: str) -> str:
    if not privacy.may_quote([column.key]):
        return "Its values are withheld from you."
    name, where = quote(column.column.name), ""
    if containing:
        sought = text_literal(containing.lower(), workspace.warehouse.dialect)
        where = f" WHERE CONTAINS(LOWER(CAST({name} AS VARCHAR)), {sought})"
    counts = f"SELECT {name}, COUNT(*) AS row_count FROM {column.table.sql}{where} GROUP BY 1"
    return _shown(workspace, privacy, f"{counts} ORDER BY 2 DESC, 1 LIMIT {WHOLE_ROWS + 1}", WHOLE_ROWS // 2)


def _shown(workspace: Workspace, privacy: Privacy, sql: str, rows_of_many: int) -> str:
    verdict = workspace.guard.check(sql)
    if verdict.query is None:
        return " ".join(finding.message for finding in verdict.findings)
    try:
        result = execute(workspace.warehouse, verdict.query, WHOLE_ROWS + 1)
    except QueryError as error:
        return privacy.error(str(error), verdict.query)
    except LimitExceeded as error:
        return str(error)
    rows = privacy.rows(verdict.query, result.rows, len(result.columns))
    lines = result_lines(rows, rows_of_many, is_numbered=False)
    extent = "That is all." if len(lines) == len(rows) else "There are more."
    return "\n".join([dumps(result.columns), *lines, extent])
