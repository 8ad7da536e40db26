"""Proposes tests for each selected node, and turns them into a patch."""

from __future__ import annotations

from collections import defaultdict

from dbstar.core.errors import StepError
from dbstar.dbt.edits import Edit, patch_of, write_edits
from dbstar.dbt_tools.proposals.files import YamlFiles, entry_path
from dbstar.dbt_tools.proposals.report import GeneratedTests, ProposedTest
from dbstar.dbt_tools.proposals.spelling import has_composite_test, spell, yaml_name
from dbstar.dbt_tools.proposals.writing import Entry, NewTest
from dbstar.dbt_tools.survey.expectation import Expectation, named
from dbstar.dbt_tools.survey.expectations import find_expectations
from dbstar.dbt_tools.survey.findings import ModelCheck, ModelFinding, ranked
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.references import References
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.probes.wording import listed

_CLOSED_ENTRY = "Its YAML entry is in brackets or shared through an anchor, so no added line can extend it."


def generate_tests(survey: Survey, *, apply: bool) -> GeneratedTests:
    nodes = survey.prepare(["model", "seed", "snapshot", "source"], with_tests=False)
    proposals = _Proposals(survey)
    with survey.reading():
        references = References(survey)
        for node in survey.each(nodes, "Reading"):
            with survey.own_limits(), survey.attempt(node, "rows"):
                subject = survey.subject(node)
                if not subject.rows:
                    raise StepError("It has no rows, so nothing can be learnt from it.")
                proposals.consider(subject, find_expectations(survey, references, subject))
    package = nodes[0].fields["package_name"]
    edits = proposals.edits(
        YamlFiles(survey.project, [n for n in survey.nodes if n.fields["package_name"] == package])
    )
    if apply:
        write_edits(survey.project.directory, edits)
    return GeneratedTests(
        "incomplete" if survey.checks else "done",
        list(proposals.tests.values()),
        ranked(proposals.problems),
        survey.checks,
        patch_of(edits),
        apply and bool(edits),
        survey.usage,
    )


class _Proposals:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._own_composite_test = has_composite_test(survey.project.manifest())
        self._entries: dict[Node, Entry] = {}
        self.tests: dict[NewTest, ProposedTest] = {}
        self.problems: list[ModelFinding] = []

    def consider(self, subject: Subject, expectations: list[Expectation]) -> None:
        node, tests = subject.node, []
        for expected in expectations:
            claims = [claim for claim in node.claims if claim.is_about(expected.kind, expected.columns)]
            if expected.problem:
                if not any(map(expected.is_excused_by, claims)):
                    self.problems.append(expected.problem)
            elif not claims:
                with self._survey.attempt(node, "writing"):
                    tests.append(self._propose(subject, expected))
        if tests:
            columns = [yaml_name(name, subject.warehouse.dialect) for name in subject.names]
            self._entries[node] = Entry(entry_path(node), columns, tests, exists=node.yaml_file is not None)

    def edits(self, files: YamlFiles) -> list[Edit]:
        homes: dict[str, list[Entry]] = defaultdict(list)
        for node, entry in self._entries.items():
            if node.is_versioned:
                self._withdraw(entry.tests, "It is versioned, and its versions share their YAML entry.")
            else:
                homes[files.home_of(node)].append(entry)
        edits = []
        for path, entries in sorted(homes.items()):
            tests = [test for entry in entries for test in entry.tests]
            for test in tests:
                self.tests[test].file = path
            try:
                edit, refused = files.edit(path, entries)
            except StepError as error:
                self._withdraw(tests, str(error))
            else:
                self._withdraw(refused, _CLOSED_ENTRY)
                edits += [edit] if len(refused) < len(tests) else []
        return edits

    def _propose(self, subject: Subject, expected: Expectation) -> NewTest:
        test = spell(subject, expected, own_composite_test=self._own_composite_test)
        self.tests[test] = ProposedTest(
            subject.node.label,
            expected.kind if len(expected.columns) == 1 else "unique_combination",
            expected.columns,
            expected.reason,
            test.arguments,
            quotes=[(subject.table.name, column) for column in expected.columns if expected.values],
        )
        return test

    def _withdraw(self, tests: list[NewTest], why: str) -> None:
        by_model = defaultdict(list)
        for proposed in map(self.tests.pop, tests):
            by_model[proposed.model].append(f"{proposed.test} on {named(proposed.columns)}")
        for model, names in by_model.items():
            self._survey.checks.append(
                ModelCheck("writing", "not_run", f"{why} Add by hand: {listed(names)}.", model)
            )
