"""What questions cost on a simulated Snowflake account with tables of 1 GB to 10 TB, at 200 ms a round trip.

Usage: python -m benchmarks.account_cost [--blind-plans] [--round-trip SECONDS] [-v]

`--blind-plans` makes EXPLAIN ignore block samples, so that profiling must fall back on recent rows. On a busy
machine, requests meant to go together can leave a round trip apart; a longer one shows the true chain.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import dbstar
from benchmarks.simulated_account import Account, Stored
from dbstar_profiling.figures import byte_size
from tests.snowflake.server import Server, shared_server

GB = 10**9
TODAY = "2025-12-31"
DAYS = ("2023-01-01", TODAY)
_NUMBERS = "(SELECT ROW_NUMBER() OVER (ORDER BY 1) AS i FROM TABLE(GENERATOR(ROWCOUNT => {})))"
_DAY = "DATEADD(day, MOD(i, 1096), '2023-01-01'::DATE)::DATE"
ROWS = {
    "CUSTOMERS": "SELECT i::INT AS customer_id, DECODE(MOD(i, 3), 0, 'North', 1, 'South', 'West') AS region, "
    f"(20 + MOD(i, 50))::INT AS age, 'Customer ' || i AS full_name FROM {_NUMBERS.format(200)}",
    "INVOICES": f"SELECT i::INT AS invoice_id, (1 + MOD(i * 7, 200))::INT AS customer_id, "
    f"{_DAY} AS issued_on, (MOD(i, 90) + 0.5)::NUMBER(12, 2) AS fee, 'Invoice ' || i AS memo "
    f"FROM {_NUMBERS.format(3288)}",
    "EVENTS": f"SELECT i::INT AS event_id, (1 + MOD(i * 7, 200))::INT AS customer_id, {_DAY} AS event_date, "
    "DECODE(MOD(i, 3), 0, 'web', 1, 'app', 'store') AS channel, "
    "IFF(MOD(i, 5) = 0, 'failed', 'paid') AS status, "
    "(MOD(i, 70) + 0.25)::NUMBER(12, 2) AS amount, '/page/' || i AS url, "
    f"PARSE_JSON('{{\"n\": ' || i || '}}') AS payload FROM {_NUMBERS.format(10960)}",
}
SMALL_QUESTION = "What is the average age of customers by region?"
MONTH_QUESTION = "What was the total amount of events in March 2025?"
WARM_QUESTIONS = (
    "How many customers are there by region?",
    "What was the total fee of invoices in May 2025?",
    "What was the total amount of events in April 2025?",
    "What was the total amount of events by channel last month?",
    "How many failed events were there in June 2025?",
    "What was the total amount of events by region in July 2025?",
)


class Cost(NamedTuple):
    answer: dbstar.Answer
    round_trips: int
    own_bytes: int
    other_bytes: int
    """Of profiling and checks."""
    bytes_of_largest: int


def stored_tables() -> list[Stored]:
    events = {
        "EVENT_ID": 6,
        "CUSTOMER_ID": 3.5,
        "EVENT_DATE": 0.2,
        "CHANNEL": 0.3,
        "STATUS": 0.2,
        "AMOUNT": 3,
    }
    invoices = {"INVOICE_ID": 4, "CUSTOMER_ID": 3.5, "ISSUED_ON": 0.2, "FEE": 3, "MEMO": 60}
    return [
        Stored("CUSTOMERS", GB, {"CUSTOMER_ID": 4, "REGION": 0.3, "AGE": 1, "FULL_NAME": 14}),
        Stored("INVOICES", 30 * GB, invoices, "ISSUED_ON", DAYS),
        Stored("EVENTS", 10_000 * GB, events | {"URL": 25, "PAYLOAD": 120}, "EVENT_DATE", DAYS),
    ]


def load(server: Server, database: str) -> None:
    tables = [f"CREATE TABLE {database}.public.{name} AS {sql}" for name, sql in ROWS.items()]
    server.execute(f"CREATE DATABASE {database}", f"CREATE SCHEMA {database}.public", *tables)


def ask(agent: dbstar.Agent, account: Account, question: str) -> Cost:
    account.calls.clear()
    answer = agent.ask(question, as_of=TODAY)
    own = sum(scan.read for scan in account.scans(answer.sql or ""))
    return Cost(answer, account.round_trips(), own, account.bytes_read() - own, account.bytes_read("EVENTS"))


@contextlib.contextmanager
def connected(account: Account) -> Iterator[dbstar.Agent]:
    server = shared_server()
    load(server, account.database)
    account.serve(server)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["SNOWFLAKE_HOME"] = folder
        server.write_connections(Path(folder), database=account.database)
        # Over plain HTTP the default is 1; this is the default for a real account.
        Path("dbstar.toml").write_text("[snowflake]\nconcurrent_queries = 8\n")
        with dbstar.Agent(connection="fake") as agent:
            yield agent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--blind-plans", action="store_true")
    parser.add_argument("--round-trip", type=float, default=0.2, metavar="SECONDS")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every statement")
    arguments = parser.parse_args()
    account = Account(
        "CLIENT", stored_tables(), seconds=arguments.round_trip, plans_see_samples=not arguments.blind_plans
    )

    def measure(label: str, question: str) -> Cost:
        cost = ask(agent, account, question)
        print(
            f"{label}: {question}\n  {cost.answer.status}; {cost.round_trips} round trips in sequence; "
            f"its query read {byte_size(cost.own_bytes)} and the rest {byte_size(cost.other_bytes)}; "
            f"shown as {byte_size(cost.answer.usage.bytes_scanned)}"
        )
        for call in sorted(account.calls, key=lambda call: call.started) if arguments.verbose else []:
            start, read = call.started - account.calls[0].started, sum(scan.read for scan in call.scans)
            print(f"    {start:5.2f} s {byte_size(read):>8} {' '.join(call.sql.split())[:150]}")
        return cost

    with connected(account) as agent:
        small, month = measure("First", SMALL_QUESTION), measure("First", MONTH_QUESTION)
        agent.profile()
        warm = [measure("Warm", question) for question in WARM_QUESTIONS]
        account.tables[-1].loads += 1
        warm.append(measure("Warm, after a load", WARM_QUESTIONS[3]))
    trips, ratio = max(c.round_trips for c in warm), max(c.other_bytes / max(c.own_bytes, 1) for c in warm)
    verified = sum(cost.answer.status == "verified" for cost in (small, month, *warm))
    stray = small.bytes_of_largest
    targets = {
        f"The small question read {byte_size(stray)} of the 10 TB table": not stray,
        f"One month of it, within the default limits, is {month.answer.status}": month.answer.status
        == "verified",
        f"Answers verified: {verified} of {len(warm) + 2}": verified == len(warm) + 2,
        f"Most round trips in sequence when warm: {trips}; target 5": trips <= 5,
        f"Most bytes of checks over the query's own: {ratio:.2f}x; target 2x": ratio <= 2,
    }
    for line, held in targets.items():
        print(f"{line}: {'held' if held else 'missed'}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
