"""The types that `Agent` returns, for front ends to name. It loads them all, so import it only for types."""

# ruff: noqa: F401

from dbstar.asking.browse import Joins, TableList, TableView
from dbstar.asking.checking import CheckResult
from dbstar.asking.profile_report import PlannedScan, ProfileReport
from dbstar.dbt_tools.audit.report import Audit
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.diff.result import DiffResult
from dbstar.dbt_tools.fix.result import Diagnosis, FixResult
from dbstar.dbt_tools.impact.result import Impact
from dbstar.dbt_tools.proposals.report import GeneratedTests
from dbstar.dbt_tools.survey.findings import ModelCheck, ModelFinding
from dbstar.dbt_tools.write.result import WriteResult
from dbstar.doctor.report import Report as DoctorReport
from dbstar.evaluation.results import Evaluation
from dbstar.glossary.entries import Glossary
from dbstar.library.repair import Repair
from dbstar.methods.registry import AnyMethod
from dbstar.report.document import Report, ReportSummary
from dbstar.saved.export import Export
from dbstar.saved.folder import SavedSummary
from dbstar.saved.headline import TrendPoint
from dbstar.schedule.delivery import AlertTest
from dbstar.schedule.status import AlertChoices, SavedStatus
from dbstar.workspace.runlog import RunSummary, Turn
from dbstar_profiling.find import Match
from dbstar_profiling.profile import ColumnProfile, TableProfile
