"""The dbt tools' results, as a model may see them."""

from __future__ import annotations

from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.audit.report import Audit
from dbstar.dbt_tools.fix.result import FixResult
from dbstar.dbt_tools.proposals.report import GeneratedTests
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
        view = only(result.to_dict(), "status patch unverified_patch")
        shares_rows = self.privacy.level == "rows"
        view["diagnoses"] = []
        for diagnosis in result.diagnoses:
            shown = only(to_jsonable(diagnosis), "node kind blame file failures mended_by source")
            # The lineage of a failing row isn't known here, so its values stay with the person.
            if shares_rows:
                shown |= {
                    "cause": self.privacy.without_quoted(diagnosis.cause),
                    "row_count": diagnosis.row_count,
                }
            view["diagnoses"].append(shown)
        keys = "model identical columns_added columns_removed columns_retyped"
        keys += " rows_before rows_after rows_added rows_removed rows_changed" * (
            self.privacy.level != "schema"
        )
        view["diffs"] = [only(to_jsonable(diff), keys) for diff in result.diffs]
        return view | {"checks": [{"name": check.name, "outcome": check.outcome} for check in result.checks]}
