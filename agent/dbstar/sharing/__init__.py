"""Results as a calling model gets them: `share_with_model` and the masks apply."""

from __future__ import annotations

from dbstar.answer import Answer
from dbstar.asking.checking import CheckResult
from dbstar.asking.profile_report import ProfileReport
from dbstar.core.errors import DbstarError
from dbstar.dbt_tools.audit.report import Audit
from dbstar.dbt_tools.diff.result import DiffResult
from dbstar.dbt_tools.fix.result import FixResult
from dbstar.dbt_tools.impact.result import Impact
from dbstar.dbt_tools.proposals.report import GeneratedTests
from dbstar.dbt_tools.write.result import WriteResult
from dbstar.sharing.answers import DataViews
from dbstar.sharing.dbt import DbtViews
from dbstar.sharing.views import Json
from dbstar.workspace import Workspace


def shared(workspace: Workspace, result: object, max_rows: int) -> Json:
    match result:
        case Answer():
            return DataViews(workspace).answer(result, max_rows)
        case CheckResult():
            return DataViews(workspace).check(result, max_rows)
        case ProfileReport():
            return DataViews(workspace).profile(result)
        case Audit():
            return DbtViews(workspace).audit(result)
        case GeneratedTests():
            return DbtViews(workspace).proposals(result)
        case DiffResult():
            return DbtViews(workspace).diff(result)
        case Impact():
            return result.to_dict()
        case WriteResult():
            return DbtViews(workspace).write(result)
        case FixResult():
            return DbtViews(workspace).fix(result)
    raise DbstarError(f"A {type(result).__name__} has no form that is known to be safe to show a model.")
