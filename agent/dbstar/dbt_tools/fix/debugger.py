"""What no rule mends goes to the Debugger, whose patch is vetted, guarded and built."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, Self

from dbstar.dbt_tools.fix.briefing import Briefing
from dbstar.dbt_tools.fix.confirm import Comparison
from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.repair import Problem
from dbstar.dbt_tools.fix.splice import with_endings_of
from dbstar.dbt_tools.fix.vetting import MAY_DROP_ROWS, vet_reach, vet_source, vet_sql
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.sql.guard import Guard
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import quote


class Patch(Reply):
    cause: str = ""
    code: str
    """The whole file; empty to give up."""

    @classmethod
    def from_prose(cls, text: str) -> Self | None:
        fenced = re.findall(r"```[\w+-]*[ \t]*\r?\n(.*?)```", text, re.DOTALL)
        return cls(code=fenced[-1]) if fenced and text.count("```") % 2 == 0 else None


class Route(Reply):
    reason: str = ""
    action: Literal["retry", "go_upstream", "escalate"]
    model: str = ""


class Rejected(Exception):
    """Its message quotes nothing from the data, or only what privacy has passed."""


class Debugger:
    def __init__(self, run: Run, build: Build, rebuild: Callable[[list[str]], None]) -> None:
        self._run = run
        self._build = build
        self._rebuild = rebuild

    def mend(self, problem: Problem) -> list[str]:
        """On success the patch is in the copy and in `problem`. Returns why each other patch was rejected."""
        build, key = self._build, problem.key
        rejections: list[str] = []
        tried = ""
        for attempt in range(1, max(1, self._run.limits.repairs) + 1):
            self._run.emit("repairing", f"Asking the Debugger about {build.name(key)}")
            context = Briefing(build).problem(problem, key)
            history = sections(
                untrusted("rejected patch", tried), untrusted("rejections", "\n".join(rejections))
            )
            try:
                patch = self._run.consult(
                    "Debugger", instructions("dbt_debugger"), sections(context, history), Patch
                )
                if not patch.code.strip():
                    return [*rejections, f"The Debugger offers no patch. {patch.cause}".strip()]
                tried = patch.code
                self._try(problem, key, patch)
                return rejections
            except UnreadableReply as error:
                return [*rejections, f"The Debugger's reply can't be read ({error})."]
            except Rejected as rejection:
                rejections.append(str(rejection))
                self._run.emit("replaced", f"Rejected a patch of {build.name(key)}. {rejection}")
            following = self._route(key, context, rejections) if attempt < self._run.limits.repairs else None
            if following is None:
                break
            key = following
        return rejections

    def _route(self, key: str, context: str, rejections: list[str]) -> str | None:
        build = self._build
        upstream = {build.name(other): other for other in build.ancestors(key) if build.is_patchable(other)}
        listed = untrusted("upstream models", ", ".join(list(upstream)[:30]))
        prompt = sections(context, listed, untrusted("rejections", "\n".join(rejections)))
        try:
            route = self._run.consult("Router", instructions("dbt_router"), prompt, Route)
        except UnreadableReply:
            return None
        return {"retry": key, "go_upstream": upstream.get(route.model), "escalate": None}[route.action]

    def _try(self, problem: Problem, key: str, patch: Patch) -> None:
        build, file = self._build, self._build.file(key)
        old = build.copy.texts[file]
        new = with_endings_of(old, patch.code)
        if reason := vet_source(old, new):
            raise Rejected(reason)
        whole, *partial = self._compile(key, known=build.compiled.get(key))
        statuses = {other: result.status for other, result in build.results.items()}
        is_built = False
        build.copy.write(file, new)
        try:
            compiled = self._compile(key)
            if reason := vet_reach(old, new, compiled):
                raise Rejected(reason)
            doubts = [self._vet(key, a, b) for a, b in zip([whole, *partial], compiled, strict=True)]
            self._check_rows(key, whole, compiled[0])
            narrowing = next((doubt for doubt in doubts if doubt in MAY_DROP_ROWS), None)
            refusal = Rejected(f"It {narrowing}, which may drop rows, and no earlier build bears that out.")
            if narrowing and not any(map(build.before, build.downstream([key]))):
                raise refusal
            is_built = True
            self._rebuild([file])
            self._check_results(problem, key, statuses)
            if narrowing and Comparison(build, [key]).doubt(Problem(key, [], evidence=Evidence.WEAK)):
                raise refusal
        except Rejected:
            build.copy.write(file, old)
            if is_built:
                self._rebuild([file])
            raise
        problem.key, problem.files = key, {file: new}
        problem.evidence = Evidence.WEAK if any(doubts) else Evidence.FAIR
        diagnosis = problem.diagnoses[0]
        diagnosis.node, diagnosis.file, diagnosis.blame = build.name(key), file, "code"
        diagnosis.cause += f" The Debugger says: {patch.cause}" if patch.cause else ""

    def _compile(self, key: str, known: str | None = None) -> list[str]:
        """The SQL of a full build and, for an incremental model, of a later one too."""
        build = self._build
        is_incremental = build.materialized(key) == "incremental"
        if known and not is_incremental:
            return [known]
        compiled = []
        for flags in (["--full-refresh"], [])[: 1 + is_incremental]:
            run = build.compile(key, flags)
            code = run.manifest.get("nodes", {}).get(key, {}).get("compiled_code")
            if not run.succeeded or not code:
                raise Rejected("dbt can't compile it; check each ref() and source().")
            compiled.append(code)
        return compiled

    def _vet(self, key: str, old: str, new: str) -> str | None:
        build = self._build
        verdict = build.guard.check(new)
        if verdict.query is None:
            raise Rejected(
                f"The guard refuses it. {' '.join(finding.message for finding in verdict.findings)}"
            )
        strict = Guard(build.catalog, build.sandbox.settings.access)
        known = {finding.message for finding in strict.check(old).findings}
        if barred := [
            finding.message for finding in strict.check(new).findings if finding.message not in known
        ]:
            raise Rejected(f"The guard refuses it. {barred[0]}")
        parents = {build.owner(table) for table in verdict.query.tables}
        before = Reading(old, build.catalog)
        already = set(before.resolver.sources.read.values()) if before.resolver else set()
        for table in set(verdict.query.tables) - already:
            if not re.search(
                rf"""['"]{re.escape(build.nodes.get(build.owner(table) or "", {}).get("name", " "))}['"]""",
                build.copy.texts[build.file(key)],
            ):
                raise Rejected(f"It reads {table.name} without ref() or source().")
        if key in parents and build.table(key) not in already:
            raise Rejected("It reads its own earlier rows.")
        refusal, doubt = vet_sql(old, new, build.dialect)
        if refusal:
            raise Rejected(refusal)
        return doubt

    def _check_rows(self, key: str, old: str, new: str) -> None:
        """A patch may merge the copies of a row, but must keep every row and column that there was."""
        build = self._build
        before, after = Reading(old, build.catalog), Reading(new, build.catalog)
        if len(after.names) < len(before.names):
            raise Rejected("It drops a column.")
        queries = [verdict.query for verdict in map(build.guard.check, (old, new))]
        had, has = (build.count(query.sql) if query else None for query in queries)
        if has == 0 and had != 0:
            raise Rejected("It leaves the model with no rows.")
        if had is None or has is None or has >= had or not (queries[0] and queries[1]):
            return
        names = [name.lower() for name in build.key_columns(key)] or before.names[:1]
        keys = []
        for reading, query in ((before, queries[0]), (after, queries[1])):
            columns = [quote(column.name) for column in map(reading.output, names) if column]
            keys.append(f"SELECT {', '.join(columns)} FROM ({query.sql}\n) AS side")
        if build.count(" EXCEPT ".join(keys)) != 0:
            raise Rejected(f"It drops rows: some values of {', '.join(names)} are gone.")

    def _check_results(self, problem: Problem, key: str, statuses: dict[str, str]) -> None:
        build = self._build
        for other, result in build.results.items():
            is_worse = statuses.get(other) in ("success", "pass") and result.status not in ("success", "pass")
            is_own = other == key or build.nodes[other].get("attached_node") == key
            is_new = is_own and statuses.get(other) == "skipped"
            if is_worse or ((other in problem.failed or is_new) and build.has_failed(other)):
                failed = other if build.has_failed(other) or result.status == "warn" else None
                raise Rejected(
                    Briefing(build).failure(failed)
                    if failed
                    else f"It stops {build.name(other)} from running."
                )
        if build.has_failed(key):
            raise Rejected(Briefing(build).failure(key))
