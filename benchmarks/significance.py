"""Tests and regressions from aggregates, against statsmodels on the raw rows; and their false alarms.

python benchmarks/significance.py [--cases N] [--seed N]
"""

import argparse
import datetime as dt

import numpy as np
import pandas as pd
import statsmodels.api as sm
from method_runs import column, run_method, verdict
from scipy import stats
from statsmodels.stats import proportion, weightstats

TODAY = dt.date(2025, 1, 1)
TESTS = {
    "means": {"method": "compare", "value": "y", "group": "arm", "groups": ["a", "b"]},
    "shares": {"method": "compare", "value": "won", "share": True, "group": "arm", "groups": ["a", "b"]},
    "five means": {"method": "compare", "value": "y", "group": "region"},
    "correlation": {"method": "correlation", "value": "y", "predictors": ["x"]},
    "regression": {"method": "regression", "value": "y", "predictors": ["x", "z"]},
}


def sample(random, effect):
    count, scale = int(random.integers(200, 3000)), 10.0 ** random.integers(-3, 6)
    rows = pd.DataFrame({"arm": random.choice(["a", "b"], count, p=[0.4, 0.6])})
    rows["region"] = random.choice(list("vwxyz"), count)
    rows["x"] = random.normal(10.0 ** random.integers(0, 6), 1, count)
    rows["z"] = random.exponential(5, count) + rows["x"]
    signal = effect * ((rows["arm"] == "a") + rows["x"] - rows["x"].mean())
    rows["y"] = scale * (100 + signal + random.gamma(3, 1, count))
    rows["won"] = random.random(count) < 0.2 + effect * (rows["arm"] == "a") / 4
    return rows


def references(rows):
    """By test, each result column's values."""
    a, b = rows[rows["arm"] == "a"], rows[rows["arm"] == "b"]
    means = weightstats.CompareMeans.from_data(a["y"], b["y"])
    counts = a["won"].sum(), len(a), b["won"].sum(), len(b)
    pearson, fitted = (
        stats.pearsonr(rows["x"], rows["y"]),
        sm.OLS(rows["y"], sm.add_constant(rows[["x", "z"]])).fit(),
    )
    order = [*fitted.pvalues[1:].sort_values().index, "const"]

    def one(bounds, p_value, **others):
        return {
            name: [v]
            for name, v in (
                dict(zip(("lower", "upper"), bounds, strict=True)) | {"p_value": p_value} | others
            ).items()
        }

    return {
        "means": one(means.tconfint_diff(usevar="unequal"), means.ttest_ind(usevar="unequal")[1]),
        "shares": one(
            proportion.confint_proportions_2indep(*counts),
            proportion.proportions_ztest(counts[::2], counts[1::2])[1],
        ),
        "correlation": one(pearson.confidence_interval(), pearson.pvalue, correlation=pearson.statistic),
        "regression": {
            "coefficient": fitted.params[order],
            "standard_error": fitted.bse[order],
            "lower": fitted.conf_int()[0][order],
            "upper": fitted.conf_int()[1][order],
            "p_value": fitted.pvalues[order],
            "r_squared": [fitted.rsquared] * 3,
        },
    }


def largest_disagreement(rows):
    return max(
        abs(ours - theirs) / max(abs(theirs), 1e-300)
        for test, expected in references(rows).items()
        for outcome in [run_method(rows, TODAY, **TESTS[test])]
        for name, values in expected.items()
        for ours, theirs in zip(column(outcome, name), values, strict=True)
    )


def flags(random, spike):
    """Whether any period of a made-up series is flagged, and whether the one with the spike is."""
    unit, count, season = [("day", 120, 7), ("month", 48, 12), ("month", 30, 12)][random.integers(3)]
    times = np.arange(count)
    pattern = random.normal(0, 0.15, season)[times % season] + times / count * random.uniform(-0.3, 0.8)
    noise, at = random.normal(0, 1, count), random.integers(count)
    noise[at] += spike * random.choice([-1, 1])
    days = pd.date_range(end="2024-12-31", periods=count, freq="D" if unit == "day" else "MS")
    rows = pd.DataFrame({"day": days, "figure": 1000 * np.exp(pattern + noise * 0.04)})
    outcome = run_method(rows, TODAY, method="unusual", time="day", value="figure", unit=unit)
    flagged = [row[0] for row in outcome.rows if row[-1]]
    return bool(flagged), days[at].date() in flagged


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    random, cases = np.random.default_rng(arguments.seed), arguments.cases
    worst = max(largest_disagreement(sample(random, 0.15)) for _ in range(cases // 10))
    print(
        f"largest relative difference from the raw rows' figures: {worst:.1e}, target 1e-6:",
        verdict(worst < 1e-6),
    )
    alarms = dict.fromkeys(TESTS, 0)
    for _ in range(cases):
        rows = sample(random, 0)
        for test, method in TESTS.items():
            alarms[test] += any(column(run_method(rows, TODAY, **method), "significant"))
    for test, count in alarms.items():
        print(
            f"{test}: {count / cases:.1%} significant under no effect, target about 5%:",
            verdict(0.03 <= count / cases <= 0.07),
        )
    quiet = np.mean([flags(random, 0)[0] for _ in range(cases // 4)])
    found = np.mean([flags(random, 10)[1] for _ in range(cases // 4)])
    print(
        f"unusual: {quiet:.1%} of ordinary series have a flag; {found:.1%} of ten-sigma "
        "departures are flagged"
    )


if __name__ == "__main__":
    main()
