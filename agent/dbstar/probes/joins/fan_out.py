"""Fan-out and chasm traps: a join repeats the rows that an aggregate adds up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.probes.joins.counts import examine_column_count, examine_row_count
from dbstar.probes.joins.repeats import Grain, Repeats, all_grains, grains_of, measure, proven_single
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates
from dbstar.probes.wording import label
from dbstar.sql.analysis.expressions import value_columns
from dbstar.sql.analysis.lineage import Origin, base_columns
from dbstar.sql.analysis.terms import Term, terms
from dbstar_profiling.figures import percent
from dbstar_profiling.words import word_forms, word_set

_COUNTS = (exp.Count, exp.CountIf)
_SPREADS = (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop)
_QUANTILES = (exp.Median, exp.PercentileCont, exp.PercentileDisc, exp.Quantile)
_STATISTICS = (exp.Avg, *_SPREADS, *_QUANTILES)
# Such a column of a lookup table is often meant to count once for each row that refers to it.
_PER_UNIT = word_set("price cost fee rate weight credit point duration length unit calorie capacity")


@dataclass(frozen=True)
class Subject:
    aggregate: Aggregate
    term: Term
    grains: tuple[Grain, ...]
    """The tables that the term comes from. It is sound if the rows of any one of them are not repeated."""
    counts_rows: bool = False

    @property
    def value(self) -> exp.Expr:
        return self.term.origin.expression


def subjects(context: Context) -> Iterator[Subject]:
    for aggregate in aggregates(context.blocks, exp.Sum, *_COUNTS, *_STATISTICS):
        whole = Term(Origin((), aggregate.block, aggregate.argument))
        choices = _grains(aggregate, whole)
        if not any(choices):
            found = [Subject(aggregate, whole, tuple(all_grains(aggregate.block)), counts_rows=True)]
        else:
            # In `SUM(a - b)` over two tables, either part can be counted twice on its own.
            is_split = isinstance(aggregate.call, exp.Sum) and any(len(grains) > 1 for grains in choices)
            parts = terms(aggregate.block, aggregate.argument) if is_split else [whole]
            found = [Subject(aggregate, part, tuple(g)) for part in parts for g in _grains(aggregate, part)]
        yield from (subject for subject in found if any(grain.is_joined for grain in subject.grains))


def _grains(aggregate: Aggregate, term: Term) -> list[list[Grain]]:
    origin, is_sum = term.origin, isinstance(aggregate.call, exp.Sum)
    return grains_of(origin.block, value_columns(origin.expression), origin.path, past_groups=is_sum)


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, grains = subject.aggregate, subject.grains
    if subject.counts_rows:
        yield from examine_row_count(context, aggregate, grains)
        return
    if any(proven_single(context, grain) for grain in grains):
        return
    is_sum = isinstance(aggregate.call, exp.Sum)
    if not is_sum and any(proven_single(context, grain, aggregate.keys) for grain in grains):
        return
    # The two ends of a duration are no amounts.
    kinds = {base.column.kind for base in base_columns(subject.term.origin.block, subject.value)}
    if subject.value is not aggregate.argument and kinds and kinds <= {"date", "timestamp"}:
        return
    measured = []
    for grain in grains:
        measured.append(measure(context, aggregate, grain, subject.term))
        if not measured[-1].repeated:
            if is_sum and len(grains) == 1 and measured[-1].shared:
                yield _overlap(context, subject, measured[-1])
            return
    repeats = measured[0]
    if is_sum:
        yield _wrong_sum(context, subject, repeats)
    elif isinstance(aggregate.call, _COUNTS):
        yield from examine_column_count(context, aggregate, repeats)
    elif repeats.skewed:
        effect = f"so {label(aggregate.call)} gives those rows extra weight"
        change = (
            abs(repeats.total / repeats.joined_rows / (repeats.true_total / repeats.rows) - 1)
            if repeats.true_total
            else 0
        )
        figure = f"{effect}, which moves the overall mean by {percent(change)}" if change > 1e-9 else effect
        yield repeats.finding(context, "warning", figure, effect)


def _wrong_sum(context: Context, subject: Subject, repeats: Repeats) -> Finding:
    aggregate = subject.aggregate
    is_whole = subject.value is aggregate.argument
    name = label(aggregate.call) if is_whole else f"the sum of {label(subject.value)}"
    plain = f"so {name} counts them more than once"
    excess = repeats.total / repeats.true_total - 1 if repeats.true_total > 0 else 0
    exact = len(subject.grains) == 1 and excess > 0
    names = [subject.term.origin.follow(column).expression.name for column in value_columns(subject.value)]
    per_unit = any(word_forms(name) & _PER_UNIT and "total" not in word_forms(name) for name in names)
    # A part may be meant for each row, as the limit is in `SUM(car.seats - trip.riders)`.
    is_proven = is_whole and len(subject.grains) == 1 and not per_unit
    if per_unit and not is_whole and len(subject.grains) == 1:
        severity: Severity = "note"
    else:
        severity = "error" if is_proven else "warning"
    figure = f"so {name} is {percent(excess)} too high" if exact else plain
    return repeats.finding(context, severity, figure, plain)


def _overlap(context: Context, subject: Subject, repeats: Repeats) -> Finding:
    name, total = repeats.grain.source.name, label(subject.aggregate.call)
    outcome = f"fall in more than one group, so {total} doesn't add up across the groups."
    return context.finding(
        "note",
        repeats.block,
        f"Some rows of {name} {outcome} Its {repeats.rows - repeats.shared:,} "
        f"rows are counted {repeats.rows:,} times.",
        schema_message=f"Some rows of {name} {outcome}",
        evidence=repeats.evidence,
    )


PROBE = Probe("fan_out", "No join repeats the rows under a sum, average or count.", subjects, examine)
