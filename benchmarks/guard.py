"""How much real SQL the guard passes, how fast, and whether what it renders still means the same.

Usage: python benchmarks/guard.py DATA, where DATA holds spider2_snow/ and sql_qa/.
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path

import duckdb

from dbstar.sql.guard import Guard
from dbstar.sql.render import render
from dbstar_profiling.catalog import Catalog, Column, Table, quote, text_literal


def report(label, figure, target, held):
    print(f"{label}: {figure} (target {target}): {'held' if held else 'missed'}")


def questions(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def timed(guard, sql):
    start = time.perf_counter()
    verdict = guard.check(sql)
    return verdict, (time.perf_counter() - start) * 1000


def spider2(folder):
    asked = [item for item in questions(folder / "questions.jsonl") if item["gold_sql"]]
    rows = duckdb.execute(
        'SELECT database, schema, "table", list(("column", type) ORDER BY ordinal) FROM read_parquet(?) '
        "GROUP BY ALL",
        [str(folder / "columns.parquet")],
    ).fetchall()
    tables = defaultdict(list)
    for *parts, columns in rows:
        tables[parts[0]].append(Table(tuple(parts), [Column(*column) for column in columns]))
    guards = {name: Guard(Catalog(found, "snowflake", name)) for name, found in tables.items()}
    passed, times, processor = 0, [], []
    for item in asked:
        start = time.process_time()
        verdict, milliseconds = timed(guards[item["db_id"]], item["gold_sql"])
        times.append(milliseconds)
        processor.append((time.process_time() - start) * 1000)
        passed += verdict.query is not None
        if verdict.query is None:
            print(f"  refused {item['id']}: {verdict.findings[0].message}")
    report("Spider 2.0-Snow queries passed", f"{passed}/{len(asked)}", "95%", passed >= 0.95 * len(asked))
    median = statistics.median(times)
    report("Median check", f"{median:.1f} ms, slowest {max(times):.0f} ms", "under 50 ms", median < 50)
    print(f"Median processor time: {statistics.median(processor):.1f} ms")


def load(folder):
    connection = duckdb.connect(config={"threads": 1})
    tables = []
    for file in sorted(folder.glob("*.parquet")):
        name = quote(file.stem)
        connection.execute(f"CREATE TABLE {name} AS FROM read_parquet({text_literal(str(file), 'duckdb')})")
        columns = [Column(*row[:2]) for row in connection.execute(f"DESCRIBE {name}").fetchall()]
        tables.append(Table(("memory", "main", file.stem), columns))
    return connection, Guard(Catalog(tables, "duckdb", "memory", "main"))


def run(connection, sql):
    try:
        cursor = connection.execute(sql)
        return [column[0] for column in cursor.description], Counter(map(repr, cursor.fetchall()))
    except duckdb.Error as error:
        return str(error), None


def same_meaning(folder):
    counts, databases = Counter(), {}
    for path in sorted(folder.glob("*/questions.jsonl")):
        for item in questions(path):
            if item["duckdb_status"] != "match":
                continue
            place, sql = path.parent / item["db"], item["duckdb_sql"]
            if place not in databases:
                databases[place] = load(place)
            connection, guard = databases[place]
            names, rows = run(connection, sql)
            if rows is None:
                continue
            counts["all"] += 1
            verdict = guard.check(sql)
            if verdict.query is None:
                print(f"  refused: {verdict.findings[0].message} {sql}")
                continue
            new_names, new_rows = run(connection, verdict.query.sql)
            outcomes = {
                "Passed": True,
                "Same rows": new_rows == rows,
                "Same column names": new_names == names,
                "Same rows from the qualified tree": run(connection, render(verdict.query.tree, "duckdb"))[1]
                == rows,
            }
            for label, held in outcomes.items():
                counts[label] += held
                if not held:
                    print(f"  not so ({label}): {sql}")
    total = counts.pop("all")
    for label, count in counts.items():
        report(f"sql_qa: {label}", f"{count}/{total}", "all", count == total)


def catalog_size():
    columns = [Column(f"column_{number}", "INTEGER") for number in range(30)]
    guards = [
        Guard(
            Catalog([Table(("d", "main", f"table_{n}"), columns) for n in range(size)], "duckdb", "d", "main")
        )
        for size in (100, 10_000)
    ]
    allowed = "SELECT a.column_1, SUM(b.column_2) FROM table_1 a JOIN table_2 b USING (column_0) GROUP BY 1"
    for label, sql in (("allowed", allowed), ("misspelt table", "SELECT * FROM tabel_50")):
        runs = [[timed(guard, sql)[1] for guard in guards] for _ in range(100)]
        small, large = (statistics.median(times) for times in zip(*runs, strict=True))
        report(
            f"10,000 tables against 100, {label}", f"{large / small:.2f}x", "under 1.5x", large < 1.5 * small
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    spider2(data / "spider2_snow")
    same_meaning(data / "sql_qa")
    catalog_size()
