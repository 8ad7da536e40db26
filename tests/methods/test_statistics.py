import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats import multitest, proportion

from dbstar.core.numbers import format_rows
from tests.methods.data import APRIL, MAY, monthly, run, sales


def close(expected):
    return pytest.approx(list(np.ravel(expected)), rel=1e-7)


def observations(seed, count=600):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"arm": random.choice(["a", "b"], count), "x": random.normal(1e6, 1, count)})
    rows["z"] = random.exponential(2, count)
    rows["y"] = 0.2 * (rows.x - 1e6) + 0.1 * rows.z + 0.2 * (rows.arm == "a") + random.normal(0, 1, count)
    rows["won"] = rows.y > 0.5
    rows.loc[::50, "y"] = None
    return rows


@pytest.mark.parametrize("seed", range(2))
def test_the_figures_are_those_of_the_raw_rows(seed):
    rows = observations(seed)
    a, b, known = rows[rows.arm == "a"], rows[rows.arm == "b"], rows.dropna()
    sides = {"group": "arm", "groups": ["a", "b"]}

    means, welch = (
        run(rows, "compare", value="y", **sides).table,
        stats.ttest_ind(a.y.dropna(), b.y.dropna(), equal_var=False),
    )
    assert means["p_value"] + means["lower"] + means["upper"] == close(
        [welch.pvalue, *welch.confidence_interval()]
    )
    assert means["n"] + means["versus_n"] == [a.y.count(), b.y.count()]

    shares, counts = (
        run(rows, "compare", value="won", share=True, **sides).table,
        (a.won.sum(), len(a), b.won.sum(), len(b)),
    )
    assert shares["p_value"] == close(proportion.proportions_ztest(counts[::2], counts[1::2])[1])
    assert shares["lower"] + shares["upper"] == close(proportion.confint_proportions_2indep(*counts))

    related, pearson = (
        run(rows, "correlation", value="y", predictors=["x"]).table,
        stats.pearsonr(known.x, known.y),
    )
    assert related["correlation"] + related["p_value"] == close([pearson.statistic, pearson.pvalue])
    assert related["lower"] + related["upper"] == close(pearson.confidence_interval())

    table = run(rows, "regression", value="y", predictors=["x", "z"]).table
    fitted = sm.OLS(known.y, sm.add_constant(known[["x", "z"]] - [1e6, 0])).fit()
    order = table["predictor"][:2]
    assert table["coefficient"][:2] + table["p_value"][:2] == close(
        [fitted.params[order], fitted.pvalues[order]]
    )
    assert table["lower"][:2] + table["r_squared"][:1] == close(
        [*fitted.conf_int()[0][order], fitted.rsquared]
    )


def test_several_comparisons_are_corrected():
    outcome = run(sales(), "compare", value="amount", group="region")
    assert len(outcome.rows) == 6 and not any(outcome.table["significant"]) and "Holm" in outcome.basis
    assert outcome.table["adjusted_p_value"] == close(
        multitest.multipletests(outcome.table["p_value"], method="holm")[1]
    )


def test_a_tiny_p_value_stays_short():
    assert format_rows(["p_value"], [[3.21e-200], [0.25]]) == [["3.2e-200"], ["0.25"]]


def test_periods_are_compared_like_groups():
    rows = sales()
    rows.loc[rows.day >= "2025-05-01", "amount"] += 5
    table = run(rows, "compare", value="amount", time="day", periods=[MAY, APRIL]).table
    assert (table["group"], table["versus"], table["significant"]) == (["May 2025"], ["Apr 2025"], [True])
    assert table["lower"][0] < 5 < table["upper"][0]


@pytest.mark.parametrize(
    ("likeness", "is_nested", "warns"), [(2, True, True), (0, True, False), (2, False, False)]
)
def test_rows_that_share_a_unit(likeness, is_nested, warns):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"person": np.repeat(np.arange(100), 20)})
    rows["arm"] = rows.person % 2 if is_nested else rows.index % 2
    rows["x"] = random.normal(0, 1, 100)[rows.person] if is_nested else random.normal(0, 1, 2000)
    rows["y"] = likeness * random.normal(0, 1, 100)[rows.person] + random.normal(0, 1, 2000)
    for outcome in (
        run(rows, "compare", value="y", group="arm", units=["person"]),
        run(rows, "regression", value="y", predictors=["x"], units=["person"]),
    ):
        assert ("independent_rows" in outcome.faults) is warns


def test_trials_that_come_in_unlike_batches():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": ["a", "b"] * 30, "visits": 5000})
    for chance, warns in ((0.1, False), (random.uniform(0.05, 0.15, 60), True)):
        rows["sales"] = random.binomial(rows.visits, chance)
        outcome = run(rows, "compare", value="sales", per="visits", share=True, group="arm")
        assert ("independent_rows" in outcome.faults) is warns and outcome.table["n"] == [150_000]


def test_a_result_that_reverses_within_segments():
    cells = [
        ("a", "easy", 810, 870),
        ("a", "hard", 1920, 2630),
        ("b", "easy", 2340, 2700),
        ("b", "hard", 550, 800),
    ]
    rows = pd.DataFrame(cells, columns=["arm", "kind", "cured", "treated"])
    outcome = run(
        rows, "compare", value="cured", per="treated", share=True, pooled=True, group="arm", within=["kind"]
    )
    assert "within each kind" in outcome.faults["holds_within_segments"] and "it reverses" in outcome.text


@pytest.mark.parametrize(
    ("spoil", "method", "check"),
    [
        (lambda rows: rows.head(12), "compare", "enough_rows"),
        (lambda rows: rows[rows.arm == "a"], "compare", "enough_rows"),
        (lambda rows: rows.head(0), "compare", "enough_rows"),
        (lambda rows: rows.head(15), "regression", "enough_rows"),
        (lambda rows: rows.head(0), "regression", "enough_rows"),
        (lambda rows: rows.assign(z=1), "regression", "variation"),
        (lambda rows: rows.assign(z=rows.x * 2), "regression", "distinct_predictors"),
        (lambda rows: rows.assign(z=rows.z.where(rows.index != 7, 1e4)), "correlation", "no_dominant_row"),
    ],
)
def test_a_failed_assumption_is_named(spoil, method, check):
    arguments = {"group": "arm"} if method == "compare" else {"predictors": ["x", "z"]}
    assert check in run(spoil(observations(0)), method, value="y", **arguments).faults


def test_two_series_that_only_share_a_trend():
    random = np.random.default_rng(0)
    rows = monthly(np.arange(60) + random.normal(0, 5, 60)).assign(
        other=np.arange(60) + random.normal(0, 5, 60)
    )
    assert (
        "no_shared_trend" in run(rows, "correlation", value="amount", predictors=["other"], time="day").faults
    )


def test_categories_held_equal_are_as_terms_of_their_own():
    rows = observations(0).dropna()
    rows["z"] += 3 * (rows.arm == "a")
    table = run(rows, "regression", value="y", predictors=["z"], within=["arm"]).table
    fitted = sm.OLS(rows.y, sm.add_constant(rows[["z"]].assign(a=1.0 * (rows.arm == "a")))).fit()
    assert table["coefficient"] + table["p_value"] + table["lower"] == close(
        [fitted.params.z, fitted.pvalues.z, fitted.conf_int()[0].z]
    )
    steady = rows.assign(z=0.1 + (rows.arm == "a"))
    assert "variation" in run(steady, "regression", value="y", predictors=["z"], within=["arm"]).faults


def test_one_group_against_the_rest():
    rows = sales()
    table = run(rows, "compare", value="amount", group="region", groups=["East"]).table
    welch = stats.ttest_ind(
        *(rows.amount[(rows.region == "East") == side] for side in (True, False)), equal_var=False
    )
    assert (table["versus"], table["p_value"]) == (["the rest"], close(welch.pvalue))


def test_a_day_on_which_a_group_has_no_rows_counts_as_zero():
    rows = sales(daily=3).query("region == 'East' or region == 'West' and luck < 0.3")
    totals = rows.groupby(["day", "region"]).amount.sum()
    table = run(totals.reset_index(), "compare", value="amount", group="region", every="day").table
    full = totals.unstack().fillna(0)
    assert table["p_value"] == close(stats.ttest_ind(full.East, full.West, equal_var=False).pvalue)
