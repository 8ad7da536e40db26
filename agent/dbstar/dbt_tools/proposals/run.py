"""Proposes tests for each selected node, and turns them into a patch."""

from __future__ import annotations

from collections import defaultdict

from dbstar.core.errors import StepError
from dbstar.dbt.edits import Edit, patch_of, write_edits
from dbstar.dbt_tools.proposals.choosing import FEWEST_ROWS, MOST_KEY_COLUMNS, Candidate, worth_merging
from dbstar.dbt_tools.proposals.files import YamlFiles, entry_path
from dbstar.dbt_tools.proposals.knowledge import Knowledge
from dbstar.dbt_tools.proposals.report import GeneratedTests, ProposedTest
from dbstar.dbt_tools.proposals.spelling import spell, yaml_name
from dbstar.dbt_tools.proposals.writing import Entry, NewTest
from dbstar.dbt_tools.survey.causes import at_their_causes
from dbstar.dbt_tools.survey.expectation import Expectation, named
from dbstar.dbt_tools.survey.expectations import find_expectations
from dbstar.dbt_tools.survey.findings import ModelCheck, ModelFinding, ranked
from dbstar.dbt_tools.survey.lineage import Lineage
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.references import References
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.probes.wording import listed

_CLOSED_ENTRY = "Its YAML entry is in brackets or shared through an anchor, so no added line can extend it."


def generate_tests(survey: Survey, *, apply: bool, everything: bool) -> GeneratedTests:
    nodes = survey.prepare(["model", "seed", "snapshot", "source"], to_write=True)
    lineage = Lineage(survey)
    proposals = _Proposals(survey, Knowledge(lineage, survey.nodes))
    with survey.reading():
        references = References(survey)
        for node in survey.each(nodes, "Reading"):
            with survey.own_limits(), survey.attempt(node, "rows"):
                subject = survey.subject(node)
                if not subject.rows:
                    raise StepError("It has no rows, so nothing can be learnt from it.")
                proposals.consider(subject, find_expectations(survey, references, subject))
        chosen = proposals.candidates if everything else worth_merging(proposals.candidates, lineage)
        for candidate in chosen:
            with survey.own_limits(), survey.attempt(candidate.node, "writing"):
                proposals.propose(candidate.subject, candidate.expected)
        problems = at_their_causes(proposals.problems, lineage)
    package = nodes[0].fields["package_name"]
    edits = proposals.edits(
        YamlFiles(survey.project, [n for n in survey.nodes if n.fields["package_name"] == package])
    )
    if apply:
        write_edits(survey.project.directory, edits)
    return GeneratedTests(
        "incomplete" if survey.checks else "done",
        list(proposals.tests.values()),
        ranked(problems),
        survey.checks,
        patch_of(edits),
        apply and bool(edits),
        survey.usage,
        len(proposals.candidates) - len(chosen),
    )


class _Proposals:
    def __init__(self, survey: Survey, knowledge: Knowledge) -> None:
        self._survey, self._knowledge, self._manifest = survey, knowledge, survey.project.manifest()
        self._entries: dict[Node, Entry] = {}
        self.candidates: list[Candidate] = []
        self.tests: dict[NewTest, ProposedTest] = {}
        self.problems: dict[Node, list[ModelFinding]] = defaultdict(list)

    def consider(self, subject: Subject, expectations: list[Expectation]) -> None:
        node, central = subject.node, set[str]()
        for expected in expectations:
            is_meant = len(expected.columns) <= MOST_KEY_COLUMNS and not self._knowledge.contradicts(
                node, expected
            )
            central.update(
                expected.columns if is_meant and expected.kind in ("unique", "relationships") else ()
            )
        for expected in expectations:
            claims = [claim for claim in node.claims if claim.is_about(expected.kind, expected.columns)]
            if len(expected.columns) > MOST_KEY_COLUMNS or self._knowledge.contradicts(node, expected):
                continue
            if expected.problem:
                if not any(map(expected.is_excused_by, claims)):
                    self.problems[node].append(expected.problem)
            elif not claims and subject.rows - subject.nulls[expected.columns[0]] >= FEWEST_ROWS:
                self.candidates.append(Candidate(subject, expected, central.issuperset(expected.columns)))

    def edits(self, files: YamlFiles) -> list[Edit]:
        homes: dict[str, list[Entry]] = defaultdict(list)
        for node, entry in [*self._shared_by_versions(), *self._entries.items()]:
            if entry.tests:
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

    def _shared_by_versions(self) -> list[tuple[Node, Entry]]:
        """Moves a column's test that holds for every version of a model to the entry that they share."""
        versions, shared = defaultdict(list), []
        for node in (node for node in self._survey.nodes if node.is_versioned):
            versions[node.fields["package_name"], node.name].append(node)
        for nodes in (nodes for nodes in versions.values() if all(node in self._entries for node in nodes)):
            first, *others = (self._entries[node] for node in nodes)
            common = []
            for test in [test for test in first.tests if test.column]:
                twins = [
                    (entry, twin) for entry in others for twin in entry.tests if vars(twin) == vars(test)
                ]
                if len(twins) == len(others):
                    common.append(test)
                    first.tests.remove(test)
                    self.tests[test].model = nodes[0].name
                    for entry, twin in twins:
                        entry.tests.remove(twin)
                        del self.tests[twin]
            shared.append((nodes[0], Entry(first.path, first.columns, common)))
        return shared

    def propose(self, subject: Subject, expected: Expectation) -> None:
        node = subject.node
        if expected.values and (others := self._knowledge.other_values(node, expected)):
            expected.values = sorted([*expected.values, *others])
            expected.reason += f" The SQL or its description provides for {len(others)} more."
        test = spell(subject, expected, self._manifest)
        columns = [yaml_name(name, subject.warehouse.dialect) for name in subject.names]
        version = str(node.fields["version"]) if node.is_versioned else None
        entry = Entry(entry_path(node), columns, [], node.yaml_file is not None, version)
        self._entries.setdefault(node, entry).tests.append(test)
        self.tests[test] = ProposedTest(
            subject.node.label,
            expected.kind if len(expected.columns) == 1 else "unique_combination",
            expected.columns,
            expected.reason,
            test.arguments,
            quotes=[(subject.table.name, column) for column in expected.columns if expected.values],
        )

    def _withdraw(self, tests: list[NewTest], why: str) -> None:
        by_model = defaultdict(list)
        for proposed in map(self.tests.pop, tests):
            by_model[proposed.model].append(f"{proposed.test} on {named(proposed.columns)}")
        for model, names in by_model.items():
            self._survey.checks.append(
                ModelCheck("writing", "not_run", f"{why} Add by hand: {listed(names)}.", model)
            )
