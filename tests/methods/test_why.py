import numpy as np
import pandas as pd
import pytest

from dbstar.core.errors import StepError
from tests.methods.data import APRIL, MAY, monthly, run, sales


def why(rows, **arguments):
    usual = {
        "time": "day",
        "value": "amount",
        "dimensions": ["region", "channel"],
        "before": APRIL,
        "after": MAY,
    }
    return run(rows, "why", **usual | arguments)


def without(rows, where):
    return rows.query(f"not (day >= '2025-05-01' and {where})")


def total(rows, month):
    return rows[rows.day.dt.month == month].amount.sum()


@pytest.mark.parametrize(
    ("lost", "named"),
    [
        ("region == 'East' and luck < 0.7", ["East (region)"]),
        ("region == 'East' and channel == 'Web'", ["East (region) with Web (channel)"]),
        ("region == 'East' and day >= '2025-05-18'", ["East (region)"]),
        ("(region == 'East' or region == 'West' and luck < 0.7)", ["East (region)", "West (region)"]),
        (
            "(region == 'East' or channel == 'Web' and luck < 0.6)",
            ["East (region)", "the rest of Web (channel)"],
        ),
    ],
)
def test_the_segments_are_named_and_their_parts_add_up(lost, named):
    rows = without(sales(), lost)
    outcome = why(rows)
    table = outcome.table
    assert table["segment"] == [*named, "Everything else", "Total"] and outcome.is_verified
    assert (table["before"][-1], table["after"][-1]) == pytest.approx((total(rows, 4), total(rows, 5)))
    for column in ("before", "after", "change", "share_of_change", "volume_effect", "value_effect"):
        assert sum(table[column][:-1]) == pytest.approx(table[column][-1])
    assert np.add(table["volume_effect"], table["value_effect"]) == pytest.approx(table["change"])
    assert "accounts for" in outcome.text and "caus" not in outcome.text and "through volume" in outcome.text


def test_a_price_rise_is_value_and_a_false_premise_is_corrected():
    rows = sales()
    rows.loc[(rows.day >= "2025-05-01") & (rows.channel == "Store"), "amount"] *= 1.5
    text = why(rows, expect="fall").text
    assert "did not fall: it rose" in text and "Store (channel) accounts" in text and "through value" in text


@pytest.mark.parametrize("seed", range(3))
def test_a_broad_change_blames_no_segment(seed):
    outcome = why(without(sales(seed), "luck < 0.3"))
    assert outcome.table["segment"] == ["Total"] and outcome.is_verified


def test_a_change_of_state_in_recent_rows_is_not_blamed():
    rows = without(sales(), "luck < 0.25").copy()
    rows["status"] = np.where(rows.luck > np.where(rows.day >= "2025-05-15", 0.5, 0.97), "open", "paid")
    assert why(rows, dimensions=["region", "status"]).table["segment"] == ["Total"]


def test_a_segment_that_fell_is_named_though_the_whole_stood_still():
    rows = without(sales(daily=200), "region == 'East' and channel == 'Web' and luck < 0.5")
    rows = rows.query("not (day < '2025-05-01' and luck > 0.975)")
    outcome = why(rows)
    assert outcome.table["segment"][0] == "East (region) with Web (channel)"
    assert "went the other way" in outcome.text


@pytest.mark.parametrize("through", ["rate", "mix"])
def test_a_rate_is_split_into_rate_and_mix(through):
    rows = sales(daily=300)
    chance = np.where(rows.channel == "Web", 0.5, 0.1)
    chance = np.where(
        (rows.channel == "Web") & (rows.day >= "2025-05-01") & (through == "rate"), 0.25, chance
    )
    rows["won"] = (np.random.default_rng(1).random(len(rows)) < chance).astype(int)
    rows = without(rows, "channel == 'Web' and luck < 0.6") if through == "mix" else rows
    table = why(rows, value="won", average=True).table
    assert table["segment"][0] == "Web (channel)" and table[f"{through}_effect"][0] / table["effect"][0] > 0.8
    assert table["share_of_change"][0] > 0.85
    assert table["after"][-1] == pytest.approx(rows[rows.day.dt.month == 5].won.mean())
    assert sum(table["rate_effect"][:-1] + table["mix_effect"][:-1]) == pytest.approx(
        table["after"][-1] - table["before"][-1]
    )


def test_an_unfinished_month_is_set_beside_as_many_days():
    rows = sales()
    outcome = why(
        rows, before=MAY, after={"start": {"anchor": "month"}, "end": {"anchor": "month", "months": 1}}
    )
    assert outcome.text.startswith("Jun 2025 is unfinished") and outcome.table["segment"] == ["Total"]
    assert outcome.table["before"] == [
        pytest.approx(rows.query("'2025-05-01' <= day <= '2025-05-18'").amount.sum())
    ]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (
            lambda rows: without(rows, "'2025-05-10' <= day <= '2025-05-14'"),
            "no rows on the 5 days from 10 May",
        ),
        (lambda rows: without(rows, "day >= '2025-05-24'"), "no rows on the 8 days"),
        (
            lambda rows: without(rows, "'2025-05-10' <= day <= '2025-05-14' and luck < 0.9"),
            "far below the usual",
        ),
        (
            lambda rows: pd.concat([rows, rows.query("'2025-05-10' <= day <= '2025-05-14'")]),
            "times the usual",
        ),
        (lambda rows: without(rows, "luck < 2"), "No rows fall in May 2025"),
    ],
)
def test_a_bad_load_comes_before_any_segment(spoil, said):
    outcome = why(spoil(sales(daily=300)))
    assert said in outcome.faults["complete_load"] and "accounts for" not in outcome.text


def test_a_day_in_cents_is_blamed_on_no_segment():
    rows = sales()
    rows["is_damaged"] = rows.luck < 0.02
    rows.loc[rows.day == "2025-05-13", "amount"] *= 100
    outcome = why(rows, dimensions=["region", "is_damaged"])
    assert "13 May" in outcome.faults["complete_load"] and outcome.table["segment"] == ["Total"]


def test_a_busy_day_is_said_to_be_much_of_the_change():
    rows = sales(daily=300)
    rows.loc[rows.day == "2025-05-13", "amount"] *= 6
    outcome = why(rows)
    assert outcome.is_verified and "Much of it comes from 13 May 2025" in outcome.text


def test_a_segment_is_not_blamed_because_another_lagged():
    rows = sales(daily=600)
    rows = rows.query("day >= '2025-05-01' or region == 'East' or luck < 0.7")
    rows = rows.query("not (day < '2025-05-01' and region == 'North' and luck > 0.67)")
    assert why(rows).table["segment"] == ["Total"]


def test_a_fall_that_was_asked_about_is_found_within_a_rise():
    rows = without(sales(daily=200), "region == 'East' and luck < 0.5").query(
        "day >= '2025-05-01' or luck < 0.8"
    )
    assert "East (region) went the other way" in why(rows, expect="fall").text


def test_a_monthly_trend_is_not_noise():
    random = np.random.default_rng(0)
    trend = 100 * 1.04 ** np.arange(14) * np.append(np.ones(13), 0.88)
    rows = pd.concat(monthly(trend * random.normal(1, 0.01, 14)).assign(region=name) for name in "ABCDEF")
    assert "The change is broad" in why(rows, dimensions=["region"], since="2024-04-01").text


def test_closed_weekends_are_no_bad_load():
    rows = without(sales(), "region == 'East'")
    outcome = why(rows[rows.day.dt.dayofweek < 5])
    assert outcome.is_verified and outcome.table["segment"][0] == "East (region)"


@pytest.mark.parametrize("months", [2, 14])
def test_one_row_a_month_is_enough(months):
    random = np.random.default_rng(0)
    rows = pd.concat(monthly(random.normal(100, 1, months)).assign(region=name) for name in "ABCDEF")
    rows.loc[(rows.day == "2025-05-01") & (rows.region == "C"), "amount"] = 40
    outcome = why(rows, dimensions=["region"], since="2024-04-01")
    assert outcome.table["segment"][0] == "C (region)" and outcome.is_verified


def test_gains_and_losses_that_cancel():
    rows = sales()
    rows["amount"] -= 60 + 25 * ((rows.day >= "2025-05-01") & (rows.region == "West"))
    assert why(rows).table["segment"][0] == "West (region)"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"value": "takings"}, "no single column takings; it has day, region"),
        ({"before": MAY, "after": APRIL}, "must end by"),
        ({"after": {"start": "2025-05-01", "end": "2025-05-01"}}, "must end after it starts"),
        ({"colour": "red"}, "why.colour: Extra inputs"),
        ({"version": 2}, "format version 2"),
    ],
)
def test_bad_arguments_are_named(arguments, said):
    with pytest.raises(StepError, match=said):
        why(sales(), **arguments)
