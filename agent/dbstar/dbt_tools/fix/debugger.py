"""What no rule mends goes to the Debugger, whose patch is vetted, guarded and built."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, Self

from dbstar.dbt_tools.fix.briefing import Briefing
from dbstar.dbt_tools.fix.confirm import against_last_build, doubt
from dbstar.dbt_tools.fix.repair import Problem, Risk
from dbstar.dbt_tools.fix.rewrite import Rewrite, Unplaced
from dbstar.dbt_tools.fix.slips import slip_risk, vet_jinja_slip
from dbstar.dbt_tools.fix.vetting import MAY_DROP_ROWS, vet_reach, vet_reads, vet_source, vet_sql
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.jinja import Macros
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import quote


class _Explained(Reply):
    cause: str = ""


class Patch(Rewrite, _Explained):
    """Empty to give up. The cause comes first in its schema, so that a model names it before it edits."""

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
        self._macros = Macros(build.copy.documents().values())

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
                if patch.is_empty:
                    return [*rejections, f"The Debugger offers no patch. {patch.cause}".strip()]
                tried = patch.code or patch.model_dump_json(include={"edits"})
                self._try(problem, key, patch)
                return rejections
            except UnreadableReply as error:
                return [*rejections, f"The Debugger's reply can't be read ({error})."]
            except (Rejected, Unplaced) as rejection:
                rejections.append(str(rejection))
                self._run.emit("replaced", f"Rejected a patch of {build.name(key)}. {rejection}")
            following = self._route(key, context, rejections) if attempt < self._run.limits.repairs else None
            if following is None:
                break
            key = following
        return rejections

    def mend_unparsed(self, problem: Problem) -> list[str]:
        """As `mend`, for a file that stops dbt from parsing the project. Only a slip may be mended."""
        diagnosis, copy = problem.diagnoses[0], self._build.copy
        file, rejections = diagnosis.file or "", list[str]()
        old = copy.texts[file]
        for _ in range(max(1, self._run.limits.repairs)):
            self._run.emit("repairing", f"Asking the Debugger about {file}")
            prompt = sections(
                f"Dialect: {self._build.dialect}. dbt can't parse {file}.",
                untrusted("failures", diagnosis.cause),
                untrusted("model", old),
                untrusted("rejections", "\n".join(rejections)),
            )
            try:
                patch = self._run.consult("Debugger", instructions("dbt_debugger"), prompt, Patch)
            except UnreadableReply as error:
                return [*rejections, f"The Debugger's reply can't be read ({error})."]
            if patch.is_empty:
                return [*rejections, f"The Debugger offers no patch. {patch.cause}".strip()]
            try:
                new = patch.applied_to(old)
            except Unplaced as error:
                rejections.append(str(error))
                continue
            reason = "It changes nothing." if new == old else vet_jinja_slip(old, new, self._macros)
            if reason is None:
                copy.write(file, new)
                self._accept(problem, file, patch, old)
                break
            rejections.append(reason)
        return rejections

    def _accept(self, problem: Problem, file: str, patch: Patch, old: str) -> None:
        new, diagnosis = self._build.copy.texts[file], problem.diagnoses[0]
        # SQL that ran had no slip of syntax, so there a new name or comma is a change of meaning.
        did_run = bool(problem.failed) and diagnosis.kind not in ("sql_error", "jinja_error")
        risk = None if did_run else slip_risk(old, new)
        problem.files, problem.risk = {file: new}, Risk.HIGH if risk is None else risk
        diagnosis.file, diagnosis.line, diagnosis.blame = file, None, "code"
        diagnosis.cause += f" The Debugger says: {patch.cause}" if patch.cause else ""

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
        new = patch.applied_to(old)
        if reason := vet_source(old, new, self._macros):
            raise Rejected(reason)
        is_slip = slip_risk(old, new) is not None
        if key not in build.compiled and not is_slip:
            raise Rejected("It changes more than the slip that stops dbt from compiling it.")
        earlier = self._compile(key, known=build.compiled[key]) if key in build.compiled else None
        statuses = {other: result.status for other, result in build.results.items()}
        is_built = False
        build.copy.write(file, new)
        try:
            compiled = self._compile(key)
            whole, *partial = earlier or compiled
            if not is_slip and (reason := vet_reach(old, new, compiled)):
                raise Rejected(reason)
            doubts = [self._vet(key, a, b, is_slip) for a, b in zip([whole, *partial], compiled, strict=True)]
            self._check_rows(key, whole, compiled[0])
            narrowing = next((reason for reason in doubts if reason in MAY_DROP_ROWS), None)
            refusal = Rejected(f"It {narrowing}, which may drop rows, and no earlier build bears that out.")
            if narrowing and not any(map(build.before, build.downstream([key]))):
                raise refusal
            is_built = True
            self._rebuild([file])
            self._check_results(problem, key, statuses)
            if narrowing and doubt(against_last_build(build), Problem(key, problem.diagnoses)):
                raise refusal
        except Rejected:
            build.copy.write(file, old)
            if is_built:
                self._rebuild([file])
            raise
        problem.key, problem.diagnoses[0].node = key, build.name(key)
        self._accept(problem, file, patch, old)

    def _compile(self, key: str, known: str | None = None) -> list[str]:
        """The SQL of a full build and, for an incremental model, of a later one too."""
        build = self._build
        is_incremental = build.materialized(key) == "incremental"
        if known and not is_incremental:
            return [known]
        compiled = []
        for flags in (["--full-refresh"], [])[: 1 + is_incremental]:
            run = build.compile(key, flags)
            build.adopt(run)
            code = run.manifest.get("nodes", {}).get(key, {}).get("compiled_code")
            if not run.succeeded or not code:
                raise Rejected("dbt can't compile it; check each ref() and source().")
            compiled.append(code)
        return compiled

    def _vet(self, key: str, old: str, new: str, is_slip: bool) -> str | None:
        build = self._build
        if reason := vet_reads(build, key, old, new):
            raise Rejected(reason)
        # A slip in the Jinja may have left out much of the SQL.
        refusal, reason = (None, None) if is_slip else vet_sql(old, new, build.dialect)
        if refusal:
            raise Rejected(refusal)
        return reason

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
