"""Whether "why" names a planted cause first, and blames nothing where there is none.

python benchmarks/planted_causes.py [--cases N] [--seed N] [--demo DIR [--as-of DAY]] [-v]

Each case draws its own size, categories, skew, weekly pattern and background change. With a folder made by
`dbstar demo`, it also counts the scans of the fact table that a "why" takes there.
"""

import argparse
import datetime as dt
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from method_runs import run_method, verdict

from dbstar import Agent
from dbstar.warehouse.duckdb import DuckDBWarehouse

TODAY = dt.date(2025, 6, 19)
DAYS = pd.date_range("2025-03-01", "2025-05-31")
PERIODS = {
    "before": {"start": "2025-04-01", "end": "2025-05-01"},
    "after": {"start": "2025-05-01", "end": "2025-06-01"},
}
PLANTED = ("volume", "value", "pair", "mid-month", "rate", "mix")
UNPLANTED = ("steady", "broad volume", "broad value", "steady rate", "broad rate")


def ordinary_rows(random):
    daily = np.exp(random.uniform(np.log(30), np.log(600))) * random.lognormal(0, 0.08, len(DAYS))
    daily *= np.where(DAYS.dayofweek > 4, random.uniform(0.5, 1.2), 1)
    rows = pd.DataFrame({"day": DAYS.repeat(random.poisson(daily))})
    rows["amount"] = random.lognormal(4, random.uniform(0.3, 1.1), len(rows))
    rows["chance"] = random.uniform(0.15, 0.3)
    for name in "abcdef"[: random.integers(3, 7)]:
        count = random.choice([2, 3, 4, 5, 8, 12, 25])
        codes = random.choice(count, len(rows), p=random.dirichlet(np.full(count, 3)))
        rows[name] = np.array([f"{name}{code}" for code in range(count)])[codes]
        rows["amount"] *= random.lognormal(0, 0.2, count)[codes]
        rows["chance"] *= random.lognormal(0, 0.1, count)[codes]
    return rows


def pick_segment(random, rows, names, size):
    """One that holds 10% to 50% of the rows, if there is any."""
    for _ in range(50):
        chosen = sorted(map(str, random.choice(names, size, replace=False)))
        values = rows[chosen].iloc[random.integers(len(rows))]
        if 0.1 <= (inside := (rows[chosen] == values).all(axis=1)).mean() <= 0.5:
            return " with ".join(f"{values[name]} ({name})" for name in chosen), inside
    return None, None


def make_case(random, kind):
    """The rows, the method's arguments, and the name of the planted segment."""
    name = None
    while name is None:
        rows = ordinary_rows(random)
        names = [column for column in rows if len(column) == 1]
        name, inside = pick_segment(random, rows, names, 2 if kind == "pair" else 1)
    later = rows["day"] >= ("2025-05-10" if kind == "mid-month" else "2025-05-01")
    hit = later & inside if kind in PLANTED else later
    factor = random.uniform(0.15, 0.5) if kind in PLANTED else random.uniform(0.6, 0.85)
    is_rise = random.random() < 0.3
    weight = np.where(later, random.uniform(0.96, 1.04), 1.0)
    if "value" in kind:
        rows.loc[hit, "amount"] *= 1 / factor if is_rise else factor
    elif kind in ("rate", "broad rate"):
        rows.loc[hit, "chance"] *= 2.5 - 2 * factor if is_rise else factor
    elif "steady" not in kind:
        rows.loc[inside, "chance"] *= 2.5 if kind == "mix" else 1
        weight *= np.where(hit, 1 / factor if is_rise else factor, 1)
    # Thinning keeps every row a separate draw, whichever way the weights go.
    rows = rows[random.random(len(rows)) < weight / weight.max()].copy()
    rows["converted"] = (random.random(len(rows)) < rows["chance"]).astype(int)
    is_rate = "rate" in kind or kind == "mix"
    figure = {"value": "converted", "average": True} if is_rate else {"value": "amount"}
    return rows, {"time": "day", "dimensions": names, **figure, **PERIODS}, name if kind in PLANTED else None


def score(kinds, cases, seed, verbose):
    """The share of cases that come out right."""
    right, total = Counter(), Counter()
    for number in range(cases):
        kind = kinds[number % len(kinds)]
        rows, arguments, planted = make_case(np.random.default_rng([seed, number, len(kinds)]), kind)
        outcome = run_method(rows, TODAY, method="why", **arguments)
        first = outcome.rows[0][0]
        total[kind] += 1
        right[kind] += first == (planted or "Total")
        if verbose and first != (planted or "Total"):
            print(
                f"  {number} {kind}, {len(rows)} rows: {planted} -> {first}",
                *(f.message for f in outcome.blockers),
            )
    print(", ".join(f"{kind} {right[kind]}/{total[kind]}" for kind in kinds))
    return right.total() / total.total()


def count_scans(demo, as_of):
    statements, query = [], DuckDBWarehouse.query
    with (
        tempfile.TemporaryDirectory() as home,
        Agent(project_dir=demo, profiles_dir=demo, home=home) as agent,
    ):
        agent.profile()
        DuckDBWarehouse.query = lambda self, sql, *rest, **options: (
            statements.append(sql) or query(self, sql, *rest, **options)
        )
        answer = agent.ask("Why did transaction volume change last quarter?", as_of=as_of)
    scans = sum(len(re.findall(r"(?:FROM|JOIN)\s+\S*fct_transactions", sql)) for sql in statements)
    is_met = answer.status == "verified" and 0 < scans <= 2
    print(f"the answer on the example is {answer.status}")
    print(f"scans of the fact table for two levels, checks included: {scans}, target 2:", verdict(is_met))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300, help="With a cause, and again with none.")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--demo", type=Path)
    parser.add_argument("--as-of", help="The day that the demo was built for, if not today.")
    parser.add_argument("-v", "--verbose", action="store_true")
    arguments = parser.parse_args()
    if arguments.cases:
        found = score(PLANTED, arguments.cases, arguments.seed, arguments.verbose)
        print(
            f"the planted segment, exactly, is named first in {found:.1%}, target 90%:", verdict(found >= 0.9)
        )
        blamed = 1 - score(UNPLANTED, arguments.cases, arguments.seed, arguments.verbose)
        print(f"with no cause, a segment is blamed in {blamed:.1%}, target 5%:", verdict(blamed <= 0.05))
    if arguments.demo:
        count_scans(arguments.demo, arguments.as_of)


if __name__ == "__main__":
    main()
