import datetime as dt

import pytest

from dbstar import DbstarError
from dbstar.saved.cron import Schedule


def moment(text):
    return dt.datetime.fromisoformat(text).replace(tzinfo=dt.UTC)


@pytest.mark.parametrize(
    ("cron", "zone", "day", "slots"),
    [
        ("30 2 * * *", "America/New_York", "2025-03-09", ["07:00"]),
        ("0,30 2,3 * * *", "America/New_York", "2025-03-09", ["07:00", "07:30"]),
        ("30 1 * * *", "America/New_York", "2025-11-02", ["05:30"]),
        ("0 7 * * *", "Europe/London", "2025-03-29", ["07:00"]),
        ("0 7 * * *", "Europe/London", "2025-03-30", ["06:00"]),
        ("15 * * * *", "Europe/London", "2025-10-26", [f"{hour:02}:15" for hour in range(24)]),
        ("15 * * * *", "Europe/London", "2025-03-30", [f"{hour:02}:15" for hour in range(24)]),
        ("15 2 * * *", "Australia/Lord_Howe", "2025-10-04", ["15:30"]),
        ("@daily", "America/Santiago", "2025-09-07", ["04:00"]),
        ("0 9 * * 1-5", "UTC", "2025-05-17", []),
    ],
)
def test_slots_of_a_utc_day(cron, zone, day, slots):
    schedule, start = Schedule(cron, zone), moment(day)
    ticks = [start + dt.timedelta(minutes=minutes, seconds=20) for minutes in range(0, 24 * 60, 15)]
    polled = sorted({slot for slot in map(schedule.latest, ticks) if slot >= start})
    assert [f"{slot:%H:%M}" for slot in polled] == slots
    before = [start - dt.timedelta(seconds=1), *polled]
    assert [schedule.following(slot) for slot in before[:-1]] == polled


def test_a_slot_is_due_from_its_first_instant():
    assert Schedule("* * * * *", "UTC").latest(moment("2025-01-01 10:00")) == moment("2025-01-01 10:00")
    assert Schedule("0 0 29 2 *", "UTC").following(moment("2025-01-01")) == moment("2028-02-29")


@pytest.mark.parametrize(
    "cron", ["", "* * * *", "* * * * * *", "60 * * * *", "0 0 31 2 *", "R * * * *", "*/0 * * * *"]
)
def test_bad_expressions(cron):
    with pytest.raises(DbstarError, match="cron expression"):
        Schedule(cron, "UTC")
