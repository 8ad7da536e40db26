"""The dbt tools' results, as a model may see them."""

from __future__ import annotations

from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.audit.report import Audit
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.diff.result import DiffResult, Effect
from dbstar.dbt_tools.fix.result import FixResult
from dbstar.dbt_tools.proposals.report import GeneratedTests
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.write.result import WriteResult
from dbstar.sharing.views import Json, Views, only


class DbtViews(Views):
    def audit(self, audit: Audit) -> Json:
        view = only(audit.to_dict(), "status clean") | {"summary": audit.summary}
        models = [
            {"name": model.name, "status": model.status, "grain": model.grain} for model in audit.models
        ]
        return view | {"models": models} | self._model_findings(audit)

    def proposals(self, generated: GeneratedTests) -> Json:
        view = only(generated.to_dict(), "status tests") | {"patch": generated.patch}
        for test, shown in zip(generated.tests, view["tests"], strict=True):
            if self.privacy.level == "schema":
                shown["reason"] = "It holds on every row."
            if test.quotes and not self.privacy.may_quote(test.quotes):
                shown["arguments"], view["patch"] = {}, None
                view["withheld"] = "The patch lists values that may not be shared; run the command instead."
        return view | self._model_findings(generated)

    def _model_findings(self, outcome: Audit | GeneratedTests) -> Json:
        return {
            "findings": [self.finding(finding) for finding in outcome.findings],
            "not_checked": [{"model": check.model, "check": check.name} for check in outcome.not_checked],
        }

    def fix(self, result: FixResult) -> Json:
        view = only(result.to_dict(), "status patch unverified_patch first_moved")
        shares_rows = self.privacy.level == "rows"
        view["diagnoses"] = []
        for diagnosis in result.diagnoses:
            shown = only(
                to_jsonable(diagnosis), "node kind blame file column line code failures mended_by source"
            )
            # The lineage of a failing row isn't known here, so its values stay with the person.
            if shares_rows:
                shown |= {
                    "cause": self.privacy.without_quoted(diagnosis.cause),
                    "row_count": diagnosis.row_count,
                }
            view["diagnoses"].append(shown)
        return view | self._comparison(result)

    def diff(self, result: DiffResult) -> Json:
        view = only(result.to_dict(), "status base files edited first_moved exposures")
        view["metrics"] = [self._effect(effect) for effect in result.metrics]
        view["saved_questions"] = [self._effect(effect) for effect in result.saved_questions]
        # Where dbt can't parse the project, its error quotes only code.
        if any(check.name == "parse" for check in result.checks):
            view["text"] = result.text
        return view | self._comparison(result) | {"findings": list(map(self._built, result.findings))}

    def write(self, result: WriteResult) -> Json:
        view = only(result.to_dict(), "status models reading patch unverified_patch")
        if self.privacy.level == "rows":
            view["text"] = self.privacy.without_quoted(result.text)
        return view | self._comparison(result) | {"findings": list(map(self._built, result.findings))}

    def _built(self, finding: ModelFinding) -> Json:
        """What a finding quotes comes from the scratch copy, whose columns' marks aren't known here."""
        if finding.quotes:
            return only(to_jsonable(finding), "check severity model file") | {
                "message": finding.schema_message
            }
        return self.finding(finding)

    def _effect(self, effect: Effect) -> Json:
        is_shared = self.privacy.level != "schema" and effect.identical is not None
        return only(to_jsonable(effect), "name identical" + " before after" * is_shared)

    def _comparison(self, result: FixResult | DiffResult | WriteResult) -> Json:
        checks = [{"name": check.name, "outcome": check.outcome} for check in result.checks]
        return {"diffs": list(map(self._data_diff, result.diffs)), "checks": checks}

    def _data_diff(self, diff: DataDiff) -> Json:
        """Its samples are masked already."""
        keys = "model identical key columns_added columns_removed columns_retyped columns_renamed note"
        if self.privacy.level == "schema":
            changed = [{"column": change.column} for change in diff.columns_changed]
            return only(to_jsonable(diff), keys) | {"columns_changed": changed}
        keys += " rows_before rows_after rows_added rows_removed rows_changed columns_changed"
        view = only(to_jsonable(diff), keys + " samples" * (self.privacy.level == "rows"))
        moved = (
            total for total in diff.totals if diff.total(total.column) and total.column not in diff.private
        )
        return view | {"totals": to_jsonable(list(moved))}
