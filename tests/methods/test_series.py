import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tests.methods.data import MAY, monthly, run, sales, seasonal


def forecast(rows, **arguments):
    return run(rows, "forecast", time="day", value="amount", **arguments)


def unusual(rows, **arguments):
    return run(rows, "unusual", time="day", value="amount", **arguments)


def test_a_forecast_follows_trend_and_season():
    values = seasonal(72)
    outcome = forecast(monthly(values[:60]), periods=12)
    table = outcome.table
    assert outcome.columns == ["month", "forecast", "lower", "upper"] and outcome.is_verified
    assert (table["month"][0], table["month"][-1]) == (dt.date(2025, 6, 1), dt.date(2026, 5, 1))
    assert np.abs(values[60:] - table["forecast"]).mean() < np.abs(values[60:] - values[48:60]).mean() / 2
    assert np.mean((values[60:] >= table["lower"]) & (values[60:] <= table["upper"])) >= 0.5
    assert outcome.text.startswith("The estimate") and "seasonal naive forecast is off by" in outcome.basis


def test_unfinished_periods_are_left_out_of_the_fit():
    outcome = forecast(sales(start="2022-12-20", daily=20), periods=2)
    assert outcome.table["month"] == [dt.date(2025, 7, 1), dt.date(2025, 8, 1)]
    assert outcome.table["forecast"][0] == pytest.approx(20 * 60 * 30.5, rel=0.08)
    assert "all of Jun 2025" in outcome.notes and "partway through Dec 2022" in outcome.notes


def test_data_that_stopped_partway_through_a_past_month():
    outcome = forecast(sales(start="2022-01-01", daily=20).query("day < '2025-03-10'"), periods=1)
    assert "all of Mar 2025" in outcome.notes and "where the data ends" in outcome.text


def test_gaps_are_handled_openly():
    one_missing = forecast(monthly(seasonal(48)).drop(30))
    assert one_missing.is_verified and "(Dec 2023); filled in" in one_missing.notes
    assert "too much to guess" in forecast(monthly(seasonal(48)).drop(range(20, 32))).faults["gaps"]
    rows = sales()
    weekdays = forecast(rows[rows.day.dt.dayofweek < 5], unit="day", periods=7)
    closed = [
        f
        for day, f in zip(weekdays.table["day"], weekdays.table["forecast"], strict=True)
        if day.weekday() > 4
    ]
    assert "taken as zero" in weekdays.notes and max(closed) < 500


@pytest.mark.parametrize(
    ("values", "periods", "check"),
    [
        (seasonal(6), 3, "enough_history"),
        (seasonal(15), 3, "enough_history"),
        (np.random.default_rng(0).lognormal(5, 1.5, 48), 3, "backtest"),
        (np.append(seasonal(46), [400, 410]), 3, "steady_history"),
        (seasonal(26), 48, "horizon"),
        (np.append(seasonal(40), np.inf), 3, "finite_values"),
    ],
)
def test_a_forecast_that_cannot_be_trusted_says_why(values, periods, check):
    assert check in forecast(monthly(values), periods=periods).faults


@pytest.mark.parametrize("values", [np.full(36, 5.0), np.zeros(36), -seasonal(36), np.arange(36.0)])
def test_degenerate_series(values):
    outcome = forecast(monthly(values), periods=1)
    assert outcome.table["forecast"][0] == pytest.approx(
        values[-12] + values[-1] - values[-13], rel=0.1, abs=0.01
    )
    assert not any(unusual(monthly(values)).table["unusual"])


def test_each_group_has_its_own_series():
    rows = pd.concat(
        [monthly(seasonal(36)).assign(shop="big"), monthly(seasonal(36, 1) / 10).assign(shop="small")]
    )
    table = forecast(rows, by="shop", periods=1).table
    assert table["shop"] == ["big", "small"] and table["forecast"][0] / table["forecast"][1] == pytest.approx(
        10, 0.1
    )


@pytest.mark.parametrize(("count", "at"), [(48, 20), (48, 47), (29, 28), (26, 14)])
def test_a_spike_is_flagged_and_the_season_is_not(count, at):
    values = seasonal(count)
    assert not any(unusual(monthly(values)).table["unusual"])
    values[at] += 300
    rows = monthly(values)
    outcome = unusual(rows)
    assert outcome.table["month"] == [rows.day[at].date()] and "unusually high" in outcome.text


def test_an_empty_day_is_unusual_only_in_the_time_asked_about():
    rows = sales().query("day.dt.strftime('%m-%d') not in ('05-07', '04-02')")
    outcome = unusual(rows, unit="day", during=MAY)
    assert (outcome.table["day"], outcome.table["actual"]) == ([dt.date(2025, 5, 7)], [0])


def test_an_unfinished_month_is_not_judged():
    rows = sales(start="2023-01-01", daily=10)
    assert "May 2025 is not unusual" in unusual(rows, latest=True).text
    assert "whole_periods" in unusual(rows, during={"start": "2025-06-01", "end": "2025-07-01"}).faults


@pytest.mark.parametrize(
    ("start", "end", "flagged"), [(100, 200, [100]), (190, 200, range(190, 200)), (60, 90, range(60, 90))]
)
def test_a_step_is_flagged_where_it_begins_or_for_as_long_as_it_is_passing(start, end, flagged):
    days = pd.date_range(end="2025-06-18", periods=200)
    values = np.random.default_rng(0).normal(1000, 25, 200) * np.where(days.dayofweek > 4, 0.7, 1)
    values[start:end] *= 1.4
    table = unusual(pd.DataFrame({"day": days, "amount": values}), unit="day").table
    assert sorted(table["day"]) == [days[at].date() for at in flagged]


def test_a_short_month_is_expected_to_be_smaller():
    days = pd.date_range("2024-03-01", "2025-05-31")
    rows = pd.DataFrame({"day": days, "amount": np.random.default_rng(0).normal(100, 2, len(days))})
    assert not any(unusual(rows).table["unusual"])
    assert forecast(rows, periods=9).table["forecast"][-2:] == pytest.approx([3100, 2800], rel=0.02)


def test_a_year_that_has_begun_is_added_up_with_what_is_known():
    outcome = forecast(monthly(np.full(41, 100.0)), during={"start": "2025-01-01", "end": "2026-01-01"})
    assert "with the 5 months already known, the estimate is 1,200" in outcome.notes
