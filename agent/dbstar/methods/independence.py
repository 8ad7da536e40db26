"""Whether rows that share a customer, say, are so alike that they count for fewer than their number."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.methods.base import SIGNIFICANCE, Outcome, Row, p_values, words

CHECK = "independent_rows"
ASSUMPTION = "Rows that share a key are no more alike than others, so each counts as new evidence."
TIME = "<time>"
_LARGE_EFFECT = 1.3
_NESTED = 0.8
_RARE = 0.005


def joins(units: int, scores: Sequence[str], *, by_group: bool = False, of_trials: bool = False) -> str:
    """For each unit, one row that sets the cluster-robust variance of each score's total beside the usual.

    They read a CTE named `scores`. With `by_group`, the variance is of the differences between groups, in
    which a unit's own level cancels. With `of_trials`, a row stands for `w` of them.
    """
    each = (_clustering(number, scores, by_group, of_trials) for number in range(units))
    return "".join(f" CROSS JOIN ({sql}) AS clusters_{number}" for number, sql in enumerate(each))


def _clustering(number: int, scores: Sequence[str], by_group: bool, of_trials: bool) -> str:
    unit, group = f"unit_{number}", ", group_name" * by_group
    squares = ["chance_variance" if of_trials else f"{score} * {score}" for score in scores]
    cells = ", ".join(
        f"SUM({s}) AS total_{i}, SUM({squares[i]}) AS squares_{i}" for i, s in enumerate(scores)
    )
    groups = "MAX(group_count)"
    carried = f", {groups} AS group_count" * by_group
    units, effects = [], []
    for i in range(len(scores)):
        shared = f" - SUM(total_{i}) * SUM(total_{i}) / {groups}" * by_group
        units.append(f"SUM(total_{i} * total_{i}){shared} AS robust_{i}, SUM(squares_{i}) AS usual_{i}")
        usual = f"SUM(usual_{i})" + f" * (1 - 1.0 / {groups})" * by_group
        effects.append(f"SUM(robust_{i}) / NULLIF({usual}, 0) AS design_effect_{number}_{i}")
    # Whether what is compared is the same throughout a unit: its group, or else some predictor.
    steady = " OR ".join(f"MIN(x_{i}) = MAX(x_{i})" for i in range(1, len(scores) + 1))
    cells += f", CASE WHEN {steady} THEN 1 ELSE 0 END AS is_steady" * (not by_group)
    is_nested = "CASE WHEN COUNT(*) = 1 THEN 1 ELSE 0 END" if by_group else "MAX(is_steady)"
    return f"""
        SELECT SUM(unit_rows * is_nested) AS nested_rows_{number}, SUM(unit_rows) AS clustered_rows_{number},
          COUNT(*) AS units_{number},
          SUM(CAST(unit_rows AS DOUBLE) * unit_rows) AS unit_squares_{number}, {", ".join(effects)}
        FROM (
          SELECT SUM(cell_rows) AS unit_rows, {is_nested} AS is_nested{carried}, {", ".join(units)}
          FROM (
            SELECT {unit}{group}, {"SUM(w)" if of_trials else "COUNT(*)"} AS cell_rows{carried}, {cells}
            FROM scores WHERE {unit} IS NOT NULL GROUP BY {unit}{group}
          ) AS cells
          GROUP BY {unit}
        ) AS units"""


def check_independence(outcome: Outcome, row: Row, units: Sequence[str], scores: int) -> None:
    """Call it once the table is made. Where what is compared varies within each unit, the unit is no more
    than a hidden factor, and matters only if it changes a verdict."""
    for number, name in enumerate(units):
        count, rows = row[f"units_{number}"], float(row[f"clustered_rows_{number}"] or 0)
        if count < 2 or rows == count:
            continue
        effect = max(float(row[f"design_effect_{number}_{i}"] or 0) for i in range(scores))
        tie = "follow one another in time" if name == TIME else f"share {count:,} values of {words(name)}"
        fault = f"The rows aren't independent: {rows:,.0f} of them {tie}. {understated(effect)}"
        is_nested = name == TIME or float(row[f"nested_rows_{number}"]) > _NESTED * rows
        # A few large units decide the estimate, and make it as noisy as if there were only those.
        if not is_inflated(effect, rows**2 / row[f"unit_squares_{number}"]):
            outcome.note(
                CHECK, f"The rows {tie}, so may not be independent; allowing for that changes little."
            )
        elif is_nested or _changes_a_verdict(outcome, effect):
            outcome.assume(CHECK, ASSUMPTION, fault)
        else:
            outcome.note(CHECK, f"{fault} The verdict stands even so.")
    outcome.assume(CHECK, ASSUMPTION)


def _changes_a_verdict(outcome: Outcome, effect: float) -> bool:
    from scipy import special

    scores = [-special.ndtri(p / 2) for p in p_values(outcome) if p is not None and p < SIGNIFICANCE]
    return any(2 * special.ndtr(-score / effect**0.5) >= SIGNIFICANCE for score in scores)


def is_inflated(effect: float, freedom: float) -> bool:
    from scipy import special

    return bool(effect > max(_LARGE_EFFECT, special.chdtri(freedom, _RARE) / freedom))


def understated(effect: float) -> str:
    return f"The interval should be about {effect**0.5:,.1f} times as wide, and the p-value is too small."
