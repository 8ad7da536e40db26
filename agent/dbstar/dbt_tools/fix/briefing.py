"""What the Debugger is told of a problem: its failures and their context, as far as privacy allows."""

from __future__ import annotations

from sqlglot import exp

from dbstar.core.jsonable import dumps
from dbstar.dbt_tools.fix.repair import Problem
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import excluded_columns
from dbstar.dbt_tools.scratch.workspace import ScratchWorkspace, private_columns
from dbstar.llm.prompts import sections, untrusted
from dbstar.sql.lineage import result_origins
from dbstar.sql.query import Query
from dbstar.workspace.privacy import MASK, Privacy

_MOST_FAILURES = 5
_MOST_ROWS = 5
_MOST_COLUMNS = 120


class Briefing:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._privacy = Privacy(ScratchWorkspace(build))

    def problem(self, problem: Problem, key: str) -> str:
        """`key` is the model to be patched."""
        build = self._build
        failures = [self.failure(failed) for failed in problem.failed[:_MOST_FAILURES]]
        return sections(
            f"Dialect: {build.dialect}. The model to mend is {build.name(key)}, a {build.materialized(key)}.",
            untrusted("failures", "\n\n".join(failures)),
            untrusted("diagnosis", problem.hint + self._place(problem, key)),
            untrusted("inputs", "\n".join(map(self._columns, build.parents(key)))),
            untrusted("documentation", self._documentation(key)),
            untrusted("model", build.copy.texts[build.file(key)]),
        )

    def _place(self, problem: Problem, key: str) -> str:
        diagnosis, file = problem.diagnoses[0], self._build.file(key)
        if not diagnosis.line or diagnosis.file != file:
            return ""
        code = self._build.copy.texts[file].split("\n")[diagnosis.line - 1 : diagnosis.line]
        return f" See line {diagnosis.line}: {''.join(code).strip()}"

    def failure(self, key: str) -> str:
        build = self._build
        if build.has_erred(key) or build.kind(key) == "unit_test":
            return f"{build.name(key)} fails: {self._error(key)}"
        count = build.results[key].failures
        lines = [
            f"The test {build.name(key)} fails"
            + (f" with {count} rows." if self._privacy.level != "schema" else ".")
        ]
        lines.append(build.nodes[key]["raw_code"] if not build.nodes[key].get("test_metadata") else "")
        if self._privacy.level == "rows" and (query := build.checked(key)):
            rows = build.ask(f"SELECT * FROM ({query.sql}\n) AS failing LIMIT {_MOST_ROWS}") or []
            sources = result_origins(query, len(rows[0])) if rows else []
            shown = [not any(self._is_private(*source) for source in origin.values) for origin in sources]
            lines.append(f"Its first rows ({', '.join(query.tree.named_selects)}):")
            lines += [
                dumps([self._privacy.cell(c) if ok else MASK for c, ok in zip(row, shown, strict=True)])
                for row in rows
            ]
        return "\n".join(filter(None, lines))

    def _error(self, key: str) -> str:
        build = self._build
        # A view fails only when it is read, so the error may quote a value from anywhere upstream.
        tables = [table for other in build.ancestors(key) if (table := build.table(other))]
        everything = Query("", build.dialect, exp.select("*"), tables)
        return self._privacy.error(build.error(key), everything)

    def _is_private(self, table: str, column: str) -> bool:
        key = self._build.owner(self._build.catalog[table])
        return key is None or column.lower() in private_columns(self._build, key)

    def _columns(self, key: str) -> str:
        build = self._build
        table, hidden = build.table(key), excluded_columns(build, key)
        reading = None if table else build.reading(key)
        columns = (
            [f"{c.name} {c.type}" for c in table.columns if c.name.lower() not in hidden] if table else []
        )
        listed = ", ".join((reading.names if reading else columns)[:_MOST_COLUMNS])
        unique = build.key_columns(key)
        return f"{build.name(key)} ({build.kind(key)}): {listed}" + (
            f"; one row per {', '.join(unique)}" if unique else ""
        )

    def _documentation(self, key: str) -> str:
        node = self._build.nodes[key]
        columns = [
            f"{name}: {column['description']}"
            for name, column in node.get("columns", {}).items()
            if column.get("description")
        ]
        return self._privacy.text("\n".join([node.get("description", ""), *columns[:_MOST_COLUMNS]]))
