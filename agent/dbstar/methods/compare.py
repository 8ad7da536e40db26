"""Is the difference real: rates or means compared between groups or periods."""

from __future__ import annotations

import datetime as dt
import itertools
import re
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, model_validator

from dbstar.answer.method import ChartPoint
from dbstar.core.errors import StepError
from dbstar.core.numbers import format_cell
from dbstar.methods import independence
from dbstar.methods.base import SIGNIFICANCE, Method, Outcome, Row, Source, Span, Unfit, p_reference, words
from dbstar.present.wording.template import literal
from dbstar_profiling.catalog import text_literal

if TYPE_CHECKING:
    from dbstar.methods.differences import Difference, Group

MOST_GROUPS = 30
REST = "the rest"
_MOST_IN_PAIRS = 6
_FEWEST_ROWS = 10
_FEWEST_EVENTS = 5
_NAMED = 2
_CODE = re.compile(r"true|false|yes|no|y|n|\d+", re.IGNORECASE)
# Each row's pull on its group's figure, and the variance of that pull if its trials were independent.
_SCORES = """
    SELECT observed.*, group_count, (x - w * figure) / size AS score,
      w * figure * (1 - figure) / (size * size) AS chance_variance
    FROM observed JOIN (
      SELECT group_name AS level_name, NULLIF(SUM(w), 0) AS size, SUM(x) / NULLIF(SUM(w), 0) AS figure,
        COUNT(*) OVER () AS group_count
      FROM observed GROUP BY group_name
    ) AS levels ON level_name = group_name"""


class Compare(Method):
    """Test whether a mean or a rate differs between groups or periods. Give a row for each observation."""

    description: ClassVar[str] = "Test the differences from each group's counts and moments."
    method: Literal["compare"] = "compare"
    value: str = Field(description="The column compared: a number, or for a share 1 and 0.")
    per: str | None = Field(default=None, description="The column whose total divides that of `value`.")
    share: bool = Field(
        default=False, description="Whether `value` counts successes, of one or of `per` trials."
    )
    pooled: bool = Field(
        default=False, description="Whether the rows are trials that were grouped only to be counted."
    )
    group: str | None = Field(default=None, description="The column whose values are compared.")
    groups: list[str] = Field(
        default=[],
        max_length=MOST_GROUPS,
        description="Only these, each less those after it. One alone is set against all the rest.",
    )
    time: str | None = Field(
        default=None, description="The date column, to compare `periods` instead of groups."
    )
    periods: list[Span] = Field(default=[], max_length=MOST_GROUPS)
    within: list[str] = Field(
        default=[], max_length=10, description="Categories within which it may reverse."
    )
    units: list[str] = Field(
        default=[], max_length=3, description="Keys that several rows may share, as a customer's."
    )

    every: str | None = Field(
        default=None,
        description="Where rows are groups' daily totals, their date: a group with no row for one had zero.",
    )

    @model_validator(mode="after")
    def _has_sides(self) -> Self:
        if bool(self.group) == bool(self.time and len(self.periods) > 1):
            raise ValueError("give either `group`, or `time` with two or more `periods`")
        if self.every and (self.per or self.share or self.within or self.units or len(self.groups) == 1):
            raise ValueError("`every` is only for the plain totals of whole groups")
        return self

    def _order(self, now: dt.datetime) -> list[str]:
        if not self.group:
            return [str(span.on(now)) for span in self.periods]
        return self.groups + [REST] * (len(self.groups) == 1)

    def _value_sql(self, source: Source) -> str:
        return source.flag(self.value) if self.share and not self.per else source.number(self.value)

    def _group_sql(self, source: Source, now: dt.datetime) -> str:
        if self.group:
            name = f"CAST({source.column(self.group)} AS VARCHAR)"
            if len(self.groups) != 1:
                return name
            one = text_literal(self.groups[0], source.dialect)
            return f"CASE WHEN {name} = {one} THEN {one} WHEN {name} <> {one} THEN '{REST}' END"
        periods = [span.on(now) for span in self.periods]
        if any(one.start in other for one, other in itertools.permutations(periods, 2)):
            raise StepError("The periods overlap, so some rows would be compared with themselves.")
        day = source.day(self.time or "")
        cases = (f"WHEN {days.test(day)} THEN '{days}'" for days in periods)
        return f"CASE {' '.join(cases)} END"

    def plain_figure(self, source: Source, now: dt.datetime) -> str:
        group, value = self._group_sql(source, now), self._value_sql(source)
        # A divisor may be each day's count of different people, which is rightly added up here.
        figure = f"{'SUM' if self.per else 'AVG'}({value}) AS figure"
        return f"SELECT {group} AS group_name, {figure} FROM {source.name} GROUP BY {group}"

    def aggregate(self, source: Source, now: dt.datetime) -> str:
        group, value = self._group_sql(source, now), self._value_sql(source)
        segments = {f"segment_{at}": source.label(name) for at, name in enumerate(self.within)}
        columns = {"group_name": group, "x": value, "w": source.number(self.per) if self.per else "1"}
        tests = [f"{sql} IS NOT NULL" for sql in (group, columns["w"] if self.per else value)]
        if self.per:
            columns["x"] = f"COALESCE({value}, 0)"
        if self.every:
            columns["on_day"] = source.day(self.every)
        if self.group and self.groups[1:]:
            tests.append(
                f"{group} IN ({', '.join(text_literal(name, source.dialect) for name in self.groups)})"
            )
        columns |= segments | {f"unit_{at}": source.column(name) for at, name in enumerate(self.units)}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        sets = ", ".join(["(group_name)", *(f"(group_name, {name})" for name in segments)])
        moments = ", COVAR_SAMP(x, w) AS covariance, VAR_SAMP(w) AS volume_variance" * bool(self.per)
        scores = f", scores AS ({_SCORES})" * bool(self.units)
        of_trials = self.share and self.pooled
        clusters = independence.joins(len(self.units), ["score"], by_group=True, of_trials=of_trials)
        calendar = " CROSS JOIN (SELECT COUNT(DISTINCT on_day) AS day_count FROM observed) AS calendar"
        return f"""
            WITH observed AS (SELECT {selected} FROM {source.name} WHERE {" AND ".join(tests)}),
            moments AS (
              SELECT {", ".join(["group_name", *segments])}, COUNT(*) AS row_count, SUM(x) AS amount,
                SUM(w) AS volume, VAR_SAMP(x) AS amount_variance{moments},
                SUM(CASE WHEN x < 0 OR x > w OR x <> FLOOR(x) THEN 1 ELSE 0 END) AS not_counts
              FROM observed
              GROUP BY GROUPING SETS ({sets})
            ){scores}
            SELECT * FROM moments{clusters}{calendar * bool(self.every)}"""

    def compute(self, rows: list[Row], now: dt.datetime) -> Outcome:
        from statsmodels.stats.multitest import multipletests

        from dbstar.methods.differences import between_means, between_shares

        if self.share and any(row["not_counts"] for row in rows):
            # More successes than trials, or parts of one, make it a ratio like any other.
            return self.model_copy(update={"share": False}).compute(rows, now)
        outcome, rows = Outcome(), [_with_zeros(row) if self.every else row for row in rows if row["volume"]]
        groups = self._groups(rows, self._order(now), outcome)
        # With many groups, each is set beside the first: the largest, unless they were named.
        pairs = (
            itertools.combinations(groups, 2)
            if len(groups) <= _MOST_IN_PAIRS
            else ((g, groups[0]) for g in groups[1:])
        )
        test = between_shares if self.share else between_means
        differences = sorted(itertools.starmap(test, pairs), key=lambda each: (each.p_value, -abs(each.size)))
        adjusted = [float(p) for p in multipletests([d.p_value for d in differences], method="holm")[1]]
        real = [difference for difference, p in zip(differences, adjusted, strict=True) if p < SIGNIFICANCE]
        self._check_sizes(outcome, groups)
        reversed_in = self._check_segments(outcome, rows, real)
        self._tabulate(outcome, differences, adjusted)
        self._check_independence(outcome, rows[0], groups)
        outcome.template = self._wording(outcome, len(real), reversed_in)
        outcome.basis = "a z-test of shares" if self.share else "Welch's t-test"
        outcome.basis += ", with 95% intervals" + " and Holm's correction" * (len(differences) > 1)
        return outcome

    def _groups(self, rows: list[Row], order: list[str], outcome: Outcome) -> list[Group]:
        from dbstar.methods.differences import Group

        wholes = [row for row in rows if all(row[f"segment_{at}"] is None for at in range(len(self.within)))]
        if len(wholes) > MOST_GROUPS:
            raise Unfit("groups", f"There are more than {MOST_GROUPS} groups; name the ones to compare.")
        groups = sorted(map(Group.of, wholes), key=lambda group: (-group.volume, group.name))
        usable = [group for group in groups if self.share or group.rows > 1]
        for name in sorted({*order, *(group.name for group in groups)} - {group.name for group in usable}):
            outcome.assume("enough_rows", "", f"{name} has too few rows to be compared at all.")
        if len(usable) < 2:
            raise Unfit("enough_rows", "Fewer than two groups have enough rows to be compared.")
        if order:
            return sorted(usable, key=lambda group: order.index(group.name))
        return sorted(usable, key=lambda group: -group.figure) if len(usable) <= _MOST_IN_PAIRS else usable

    def _check_sizes(self, outcome: Outcome, groups: list[Group]) -> None:
        share = sum(group.amount for group in groups) / sum(group.volume for group in groups)
        if self.share:
            small = [g.name for g in groups if g.volume * min(share, 1 - share) < _FEWEST_EVENTS]
            need = f"{_FEWEST_EVENTS} of each outcome to be expected"
        else:
            small, need = [g.name for g in groups if g.rows < _FEWEST_ROWS], f"{_FEWEST_ROWS} rows"
        fault = f"There are too few rows for {', '.join(small)}: the test needs {need} in each group."
        outcome.assume("enough_rows", f"Each group has at least {need}.", fault if small else None)

    def _check_independence(self, outcome: Outcome, row: Row, groups: list[Group]) -> None:
        independence.check_independence(outcome, row, self.units, 1)
        if (
            self.share
            and self.per
            and not self.pooled
            and (freedom := sum(group.rows - 1 for group in groups))
        ):
            by_chance = sum(group.figure * (1 - group.figure) / group.volume for group in groups)
            effect = sum(group.variance for group in groups) / by_chance if by_chance else 0
            if independence.is_inflated(effect, freedom):
                fault = (
                    "The trials aren't independent: rows differ by more than chance. "
                    f"{independence.understated(effect)}"
                )
                outcome.assume(independence.CHECK, independence.ASSUMPTION, fault)

    def _check_segments(self, outcome: Outcome, rows: list[Row], real: list[Difference]) -> str | None:
        """Simpson's paradox. Returns the first category within which a difference reverses."""
        from dbstar.methods.differences import Group, within_segments

        faults: dict[str, str] = {}
        for (at, name), difference in itertools.product(enumerate(self.within), real):
            one, other = (
                {
                    r[f"segment_{at}"]: Group.of(r)
                    for r in rows
                    if r["group_name"] == g.name and r[f"segment_{at}"] is not None
                }
                for g in (difference.one, difference.other)
            )
            pairs = [(one[segment], other[segment]) for segment in sorted(one.keys() & other.keys())]
            if len(pairs) < 2:
                continue
            size, error = within_segments(pairs)
            stated = (
                f"{difference.one.name} minus {difference.other.name} is "
                f"{self._shown(difference.size)} overall, "
                f"but {self._shown(size)} within each {words(name)}"
            )
            are_all_opposed = all((a.figure - b.figure) * difference.size < 0 for a, b in pairs)
            if size * difference.size < 0 and (are_all_opposed or abs(size) > 2 * error):
                faults.setdefault(
                    name, f"The result reverses within segments: {stated}. The groups' mixes differ."
                )
            elif size / difference.size < 0.5:
                outcome.note(
                    "holds_within_segments", f"Much of the difference is in the groups' mixes: {stated}."
                )
        if self.within:
            assumption = f"No difference reverses within {', '.join(map(words, self.within))}."
            outcome.assume("holds_within_segments", assumption, *faults.values())
        return next(iter(faults), None)

    def _shown(self, figure: float) -> str:
        return format_cell(figure, percentage=self.percent or self.share)

    def _tabulate(self, outcome: Outcome, differences: list[Difference], adjusted: list[float]) -> None:
        figure = "rate" if self.share or self.per else "mean"
        table = []
        for difference, p_value in zip(differences, adjusted, strict=True):
            one, other = difference.one, difference.other
            row: Row = {
                "group": one.name,
                "versus": other.name,
                figure: one.figure,
                f"versus_{figure}": other.figure,
            }
            row |= {"difference": difference.size, "lower": difference.lower, "upper": difference.upper}
            row |= {"p_value": difference.p_value} | ({"adjusted_p_value": p_value} if adjusted[1:] else {})
            row["significant"] = p_value < SIGNIFICANCE
            row["n"], row["versus_n"] = (int(g.volume) if self.share else g.rows for g in (one, other))
            table.append(row)
            name = f"{one.name} minus {other.name}"
            outcome.points.append(
                ChartPoint(
                    name, None, difference.size, difference.lower, difference.upper, row["significant"]
                )
            )
        outcome.columns, outcome.rows = list(table[0]), [list(row.values()) for row in table]
        outcome.claimed = [*outcome.columns[2:4], "significant"]
        outcome.is_percentage = self.percent or self.share
        outcome.percentages = outcome.columns[2:7] * outcome.is_percentage
        outcome.title = f"Difference in {self.subject(self.value)}, with its 95% interval"

    def _wording(self, outcome: Outcome, real: int, reversed_in: str | None) -> str:
        is_code = self.group and all(_CODE.fullmatch(name) for row in outcome.rows for name in row[:2])
        link = f"where {literal(words(self.group))} is" if self.group and is_code else "for"

        def stated(row: int) -> str:
            sides = (
                f"{{{row}.#2}} {link} {{{row}.group}} (n = {{{row}.n}}) against "
                f"{{{row}.#3}} {link} {{{row}.versus}} (n = {{{row}.versus_n}})"
            )
            interval = f"likely between {{{row}.lower}} and {{{row}.upper}}"
            return f"{sides}, a difference of {{{row}.difference}} ({interval}{p_reference(outcome, row)})"

        subject = self.subject(self.value)
        if len(outcome.rows) == 1:
            verdict = (
                "statistically significant"
                if real
                else "not statistically significant, so it could be chance"
            )
            text = f"The difference in {subject} is {verdict}: {stated(0)}."
        elif real:
            named = "; ".join(map(stated, range(min(real, _NAMED))))
            text = (
                f"Allowing for the number of comparisons, {subject} differs "
                f"significantly: {named}. The table has the rest."
            )
        else:
            text = (
                f"Allowing for the number of comparisons, no difference in {subject} "
                f"is significant. The nearest is {stated(0)}."
            )
        return text + (f" But it reverses within each {literal(words(reversed_in))}." if reversed_in else "")


def _with_zeros(row: Row) -> Row:
    """A group's moments, had it a zero for each date on which only other groups have rows."""
    days, known, amount = row["day_count"], row["row_count"], float(row["amount"])
    if days <= known:
        return row
    squares = float(row["amount_variance"] or 0) * (known - 1) + amount**2 * (1 / known - 1 / days)
    return row | {"row_count": days, "volume": days, "amount_variance": squares / (days - 1)}
