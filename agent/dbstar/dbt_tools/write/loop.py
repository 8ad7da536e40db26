"""The DS-STAR loop for a change to a project: plan, write, try, verify, and route what fails."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field

from dbstar.core.findings import Check
from dbstar.dbt_tools.fix.rewrite import Rewrite, Unplaced
from dbstar.dbt_tools.scratch.workspace import ScratchWorkspace
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.write.briefing import Briefing
from dbstar.dbt_tools.write.draft import Draft, Move, NotWritten, Rejected
from dbstar.dbt_tools.write.habits import Habits
from dbstar.dbt_tools.write.licence import is_mentioned
from dbstar.dbt_tools.write.trial import Trial
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.workspace.privacy import Privacy
from dbstar.workspace.run import Run

_MOST_STEPS = 8
_MODEL_NAME = re.compile(r"[a-z][a-z0-9_]{0,99}")


class Step(Reply):
    model: str
    folder: str = ""
    reads: list[str] = Field(default_factory=list)
    task: str


class Moved(Reply):
    model: str
    column: str = ""


class Plan(Reply):
    reading: str = ""
    refusal: str = ""
    steps: list[Step] = Field(default_factory=list)
    moves: list[Moved] = Field(default_factory=list)


class Described(Reply):
    name: str
    description: str


class Code(Rewrite):
    description: str = ""
    key: list[str] = Field(default_factory=list)
    columns: list[Described] = Field(default_factory=list)


class Waiver(Reply):
    check: str
    reason: str


class Verdict(Reply):
    reason: str = ""
    verdict: Literal["pass", "fail"]
    waivers: list[Waiver] = Field(default_factory=list)


class Route(Reply):
    reason: str = ""
    action: Literal["rewrite", "replan", "give_up"]
    model: str = ""


class WriteLoop:
    def __init__(
        self, run: Run, trial: Trial, request: str, nodes: list[Node], own: list[Node], habits: Habits
    ) -> None:
        self._run, self._trial, self._request, self._habits = run, trial, request, habits
        self._nodes = {node.name.lower(): node for node in nodes if node.kind != "source"}
        self._nodes |= {node.label.lower(): node for node in nodes}
        self._own = own
        self._briefing = Briefing(run.workspace, request, nodes, own, habits)
        self._plan: Plan | None = None
        self._drafts: dict[str, Draft] = {}
        self._rejected: dict[str, str] = {}
        """The code that each model last had, where that was rejected."""
        self._rejections: list[str] = []
        self.reading = ""

    def go(self) -> None:
        """On return, the trial's outcome holds. Raises NotWritten otherwise."""
        for attempt in range(self._run.limits.repairs + 1):
            try:
                plan = self._plan = self._plan or self._make_plan()
                drafts = [self._draft(step) for step in plan.steps]
                self._trial.attempt(drafts, self._allowed(plan))
                self._verify()
                return
            except UnreadableReply as error:
                raise NotWritten(f"The model's reply can't be read ({error}).") from None
            except Rejected as rejection:
                self._rejections.append(": ".join(filter(None, (rejection.model, str(rejection)))))
                self._run.emit("replaced", f"Rejected. {self._rejections[-1]}")
                if attempt < self._run.limits.repairs and not self._route(rejection):
                    break
        raise NotWritten(f"No attempt held. The last: {self._rejections[-1]}")

    @property
    def _history(self) -> str:
        return untrusted("rejections", "\n\n".join(self._rejections))

    def _make_plan(self) -> Plan:
        self._run.progress("Planning")
        prompt = sections(self._briefing.for_planner(), self._history)
        plan = self._run.consult("Planner", instructions("dbt_planner"), prompt, Plan)
        if plan.refusal or not plan.steps:
            raise NotWritten(plan.refusal or "The Planner finds nothing to write.")
        names = [step.model.lower() for step in plan.steps]
        if len(names) > _MOST_STEPS or len(set(names)) < len(names):
            raise Rejected(f"A plan has at most {_MOST_STEPS} steps, and one for each model.")
        for step in plan.steps:
            self._file(step)
        self.reading = plan.reading
        for number, step in enumerate(plan.steps, 1):
            self._run.emit("planned", f"Step {number}, {step.model}: {step.task}", number)
        return plan

    def _allowed(self, plan: Plan) -> set[Move]:
        moves = (Move(move.model.lower(), move.column.lower()) for move in plan.moves)
        return {move for move in moves if is_mentioned(move, self._request)}

    def _file(self, step: Step) -> str:
        name = step.model.lower()
        if node := self._nodes.get(name):
            if node not in self._own or node.file not in self._trial.build.copy.texts:
                raise Rejected(f"{name} isn't a SQL model of the project itself, so it can't be changed.")
            return node.file
        folders = {str(PurePosixPath(node.file).parent) for node in self._own}
        folder = step.folder.strip("/") or self._habits.folder
        if not _MODEL_NAME.fullmatch(name) or folder not in {*folders, self._habits.folder}:
            raise Rejected("A new model needs a plain lower-case name, and one of the listed folders.")
        if (self._trial.build.copy.project.directory / folder / f"{name}.sql").exists():
            raise Rejected(f"The file of {name} exists and is disabled; choose another name.")
        return f"{folder}/{name}.sql"

    def _draft(self, step: Step) -> Draft:
        name, file = step.model.lower(), self._file(step)
        if name in self._drafts:
            return self._drafts[name]
        self._run.progress(f"Writing {name}")
        before, node = self._trial.build.copy.originals.get(file), self._nodes.get(name)
        reads = [
            *(node.parents if node else []),
            *filter(None, (self._nodes.get(n.lower()) for n in step.reads)),
        ]
        context = self._briefing.for_coder(
            step.task, file, before, node, list(dict.fromkeys(reads)), [*self._drafts.values()]
        )
        tried = untrusted("your rejected code", self._rejected.get(name, ""))
        reply = self._run.consult(
            "Coder", instructions("dbt_coder"), sections(context, tried, self._history), Code
        )
        try:
            code = reply.applied_to(before) if before else reply.code.strip() + "\n"
        except Unplaced as error:
            raise Rejected(f"{error} Edits apply to the model to change, as it is shown.", name) from None
        if not code.strip():
            raise Rejected("A new model needs its whole source in code.", name)
        columns = {column.name.lower(): column.description for column in reply.columns}
        draft = Draft(
            name, file, before, code, reply.description, columns, [part.lower() for part in reply.key]
        )
        # One part of a longer key may rightly be NULL, as a group for rows that match nothing is.
        draft.filled = draft.key if len(draft.key) == 1 else []
        self._drafts[name] = draft
        return draft

    def _verify(self) -> None:
        outcome = self._trial.outcome
        privacy = Privacy(ScratchWorkspace(self._trial.build))
        if errors := [finding for finding in outcome.findings if finding.severity == "error"]:
            raise Rejected(" ".join(map(privacy.finding, errors)), errors[0].model)
        self._run.progress("Verifying it against the request")
        prompt = self._briefing.for_verifier(self._trial, self.reading)
        model = self._run.workspace.critic_llm
        verdict = self._run.consult("Verifier", instructions("dbt_verifier"), prompt, Verdict, model)
        outcome.checks.append(
            Check("request", "passed" if verdict.verdict == "pass" else "failed", verdict.reason)
        )
        if verdict.verdict == "fail":
            raise Rejected(f"The Verifier says: {verdict.reason}")
        reasons = {waiver.check: waiver.reason.strip() for waiver in verdict.waivers}
        for finding in (finding for finding in outcome.findings if finding.blocks):
            finding.waived = reasons.get(finding.check) or None
        if standing := [finding for finding in outcome.findings if finding.blocks]:
            raise Rejected(" ".join(map(privacy.finding, standing)), standing[0].model)
        for check in (
            check for check in outcome.checks if (check.name, check.outcome) == ("probes", "failed")
        ):
            check.outcome = "waived"

    def _route(self, rejection: Rejected) -> bool:
        """Forgets what must be done again. False to give up."""
        if self._plan is None:
            return True
        name = rejection.model
        if name not in self._drafts and name in {step.model.lower() for step in self._plan.steps}:
            # Its Coder's reply made no draft, so there is nothing to forget.
            return True
        # The first fault in a known model goes straight back to its Coder.
        if name not in self._drafts or name in self._rejected:
            steps = "\n".join(f"{step.model}: {step.task}" for step in self._plan.steps)
            prompt = sections(f"Request: {self._request}", untrusted("plan", steps), self._history)
            try:
                route = self._run.consult("Router", instructions("dbt_write_router"), prompt, Route)
            except UnreadableReply:
                return False
            if route.action == "give_up":
                return False
            name = route.model.lower() if route.action == "rewrite" else None
        if name is None or name not in self._drafts:
            self._plan, self._drafts, self._rejected = None, {}, {}
        else:
            self._rejected[name] = self._drafts.pop(name).code
        return True
