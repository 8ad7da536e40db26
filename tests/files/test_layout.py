from decimal import Decimal as D

import pytest

BODY = "North,10,1.50\nSouth,20,2.25\nEast,40,4.00\n"
PLAIN = "region,units,price\n" + BODY
ROWS = [("North", 10, D("1.5")), ("South", 20, D("2.25")), ("East", 40, 4)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Sales, in thousands\n\n" + PLAIN, "in thousands"),
        ("Sales\n" + PLAIN, "Sales"),
        ("Sales report,,\nSpring,,\n,,\n" + PLAIN, "Spring"),
        ("# Exported: 2024-01-01\n# By: Lee, Ann\n" + PLAIN, "Exported"),
        ("Account,1234\nPeriod,Spring\n\n" + PLAIN, "1234"),
        ("Account:,1234\n" + PLAIN, "1234"),
        ("Place,Figures,\n" + PLAIN, "Figures"),
        (",Figures,\n" + PLAIN, "Figures"),
        ("region,units,price\n,pcs,(EUR)\n" + BODY, "EUR"),
        ("region,units,price\n\n" + BODY, ""),
        (PLAIN + "Total,70,7.75\n", "Total"),
        (PLAIN + "\nTOTAL:,70,\n", "TOTAL"),
        (PLAIN + "All regions,70,7.75\n", "All regions"),
        (PLAIN + ",70,7.75\n", "total row"),
        (PLAIN + "Total,70,7.75\nAverage,23.3,2.58\n", "Average"),
        (PLAIN + "Grand total,99,9\n", "Grand total"),
        ("region,units,price\nTotal,70,7.75\n" + BODY, "Total"),
        (PLAIN + "Source: the ledger\nand the bank\n", "the bank"),
        (PLAIN + "Total,70,7.75\n\n* Prices exclude tax,,\n", "exclude tax"),
        (PLAIN + "\nSource: ledger, bank\n", "bank"),
        (PLAIN + "\n(3 rows affected)\n", "3 rows"),
        (PLAIN.replace("South", ",,\nSouth"), "1 blank row"),
        (PLAIN.replace("South", "region,units,price\nSouth"), "1 repeated header"),
        (PLAIN.replace("South", "\nregion,units,price\nSouth"), "1 repeated header"),
        (PLAIN.replace("East", "Subtotal,30,3.75\nEast") + "Subtotal,40,4\nTotal,70,7.75\n", "3 total rows"),
        ("sep=;\n" + PLAIN.replace(",", ";"), ""),
        ("Sales, all regions\n" + PLAIN.replace(",", ";").replace(".", ","), "all regions"),
        (PLAIN.replace("\n", "\r"), ""),
        (PLAIN.replace("\n", "\r\r\n"), ""),
        ("\n\n," + PLAIN.replace("\n", ",\n,"), ""),
    ],
)
def test_what_surrounds_a_table_is_set_aside_and_stated(read, text, said):
    table = read(text)
    assert (table.columns, table.rows, table.doubts) == (["region", "units", "price"], ROWS, [])
    assert said in table.notes


@pytest.mark.parametrize(
    "line",
    [
        "Total Wine,60,3",
        "Total,15,3",
        "Total Energies,500,9",
        "NA,1,1",
        "West,,",
        "All Saints,5,1",
        "Mean Green,1,1",
    ],
)
def test_a_real_last_row_is_kept(read, line):
    table = read(PLAIN + line + "\n")
    assert table.column("region") == ["North", "South", "East", line.split(",")[0]]
    assert table.doubts == []


@pytest.mark.parametrize("line", ["Total,95,9", "Total Wine,70,3"])
def test_a_total_that_does_not_add_up_is_kept_in_doubt(read, line):
    text = PLAIN + line
    table = read(text)
    assert len(table.rows) == 4
    assert '"units"' in table.doubts[0]
    assert read(text, keep_totals=False).rows == ROWS
    assert read(text, keep_totals=True).doubts == []


def test_totals_within_groups_are_set_aside(read):
    table = read("year,kind,n\n2023,Total,7\n2023,a,3\n2023,b,4\n2024,Total,11\n2024,a,5\n2024,b,6\n")
    assert table.column("n") == [3, 4, 5, 6]


def test_a_total_of_rounded_figures_is_recognised(read):
    assert len(read("k,loss\na,$275M\nb,$391M\nc,$180M\nTotal,$847M\n").rows) == 3


def test_a_total_does_not_turn_its_column_to_text(read):
    assert read("year,n\n2023,5\n2024,6\nTotal,11\n").rows == [(2023, 5), (2024, 6)]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (
            "Region,Sales,,Costs,\n,2023,2024,2023,2024\nN,1,2,3,4\n",
            ["Region", "Sales 2023", "Sales 2024", "Costs 2023", "Costs 2024"],
        ),
        (
            ",2023,,2024,\nRegion,Q1,Q2,Q1,Q2\nN,1,2,3,4\n",
            ["Region", "2023 Q1", "2023 Q2", "2024 Q1", "2024 Q2"],
        ),
        ("k,A,A,B,B\nk,x,y,x,y\nN,1,2,3,4\n", ["k", "A x", "A y", "B x", "B y"]),
        ("Country,2023,2024\nN,1,2\n", ["Country", "2023", "2024"]),
        ("Country,2024\nN,1\n", ["Country", "2024"]),
        ("item,2024-01-01,2024-02-01\nN,1,2\n", ["item", "2024-01-01", "2024-02-01"]),
        (",value\n0,7\n", ["column_1", "value"]),
        (
            'a,A,,"x\n y",c0,rowid,number,"q""r"\n1,2,3,4,5,6,7,8\n',
            ["a", "A_2", "column_3", "x y", "c0", "rowid", "number", 'q"r'],
        ),
        ("#,name\n1,Ann\n", ["#", "name"]),
    ],
)
def test_headers(read, text, columns):
    table = read(text)
    assert (table.columns, len(table.rows), table.doubts) == (columns, 1, [])


def test_a_first_row_with_words_for_numbers_is_data(read):
    assert len(read("name,score\nAnn,absent\nBob,3\nCy,4\n").rows) == 3


def test_a_file_without_a_header_loses_no_row(read):
    table = read(BODY)
    assert table.rows == ROWS
    assert "files.header_rows" in table.doubts[0]
    assert read(BODY, header_rows=0).doubts == []


def test_the_layout_can_be_set(read):
    table = read("a,b,c\n1,2,3\n" + PLAIN, skip_rows=2, header_rows=1)
    assert table.rows == ROWS
    assert "first 2 rows" in table.notes


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("name\nLee, Ann\nRoy, Bob\n", ["Lee, Ann", "Roy, Bob"]),
        ("amount\n1,5\n2,25\n", [D("1.5"), D("2.25")]),
        ("state\nNew York\n\nTotal\nNA\n", ["New York", "Total", "NA"]),
        ('tags\n"a|b"\nc|d\n', ["a|b", "c|d"]),
    ],
)
def test_one_column(read, text, values):
    assert read(text).rows == [(value,) for value in values]


def test_stacked_tables(tables):
    staff = "Staff by team\nteam,people\nred,3\nblue,4\n"
    text = f"Report\n\n{PLAIN}\n{staff}\ncode,label\nA,open\nB,shut\n\nSource: HR\n"
    found = tables({"r.csv": text})
    assert {name: table.rows for name, table in found.items()} == {
        "r": ROWS,
        "r_Staff_by_team": [("red", 3), ("blue", 4)],
        "r_3": [("A", "open"), ("B", "shut")],
    }
    assert all("Source: HR" in table.notes and "Report" in table.notes for table in found.values())


def test_tables_side_by_side(tables):
    found = tables({"r.csv": "k,n,,team,size\na,1,,red,5\nb,2,,,\n"})
    assert [table.rows for table in found.values()] == [[("a", 1), ("b", 2)], [("red", 5)]]


def test_summary_figures_are_not_rows_of_the_table_above(tables):
    found = tables({"r.csv": "k,n\na,1\nb,2\n\nNumber of reports,90\nMedian loss,$5\n"})
    assert found["r"].rows == [("a", 1), ("b", 2)]
    assert found["r_summary"].rows == [("Number of reports", 90), ("Median loss", 5)]


def test_a_stray_quote_swallows_no_row(read):
    table = read('id,item\n1,"pipe\n2,5" nail\n3,"a, b"\n4,"say \\"hi\\", go"\n')
    assert table.column("item") == ['"pipe', '5" nail', "a, b", 'say "hi", go']
    assert "row 2" in table.notes


def test_ragged_rows_are_kept_and_stated(read):
    table = read("id,name,city\n1,Ann,Oslo\n2,Lee, Bob,Rome\n3,Cy\n")
    assert table.rows == [(1, "Ann", "Oslo", None), (2, "Lee", "Bob", "Rome"), (3, "Cy", None, None)]
    assert "row 3" in table.doubts[0]
    assert "fewer cells" in table.notes


def test_a_header_shorter_than_every_row_is_in_doubt(read):
    assert '"b"' in read("a,b\nr1,1,2\nr2,3,4\n").doubts[0]


def test_sparse_rows_around_gaps_are_data(read):
    table = read("name,note\nAnn,x\n\nBob,\nCy,late\n\nEd,\n")
    assert table.column("name") == ["Ann", "Bob", "Cy", "Ed"]


def test_splitting_can_be_turned_off(read):
    table = read("k,n\na,5\n\nb,pending\nc,7\n", split_tables=False, null_values=["pending"])
    assert table.rows == [("a", 5), ("b", None), ("c", 7)]


def test_a_header_alone_is_an_empty_table(read):
    table = read("a,b\n")
    assert (table.columns, table.rows) == (["a", "b"], [])


COUNT = 30_000


def long_file(middle=""):
    lines = [f"{n},{n},{n},2024-01-{n % 28 + 1:02},some words to fill the row\n" for n in range(COUNT)]
    lines.insert(COUNT // 2, middle)
    return "id,code,amount,day,text\n" + "".join(lines)


def test_types_are_decided_on_every_row_of_a_large_file(read):
    table = read(long_file("-1,007,0.125,2024-01-01 10:00:00,NULL\n") + f"Total,,{sum(range(COUNT))}.125,,\n")
    assert table.types == ["BIGINT", "VARCHAR", "DECIMAL(38,3)", "TIMESTAMP", "VARCHAR"]
    assert table.column("id") == [*range(COUNT // 2), -1, *range(COUNT // 2, COUNT)]
    assert table.column("text").count(None) == 1


@pytest.mark.parametrize("middle", ["-1,1\n", '-1,1,1,2024-01-01,"open\n', "-1,1,1,2024-01-01,x\r\n"])
def test_one_bad_line_in_a_large_file_loses_nothing(read, middle):
    assert sorted(read(long_file(middle)).column("id")) == list(range(-1, COUNT))


def test_a_table_after_a_large_one_is_found(tables):
    found = tables({"t.csv": long_file() + "\nk,n\n" + "a,1\n" * 500})
    assert [len(table.rows) for table in found.values()] == [COUNT, 500]


def test_a_long_double_spaced_file_loses_no_row(read):
    table = read("id,k,n\n\n" + "".join(f"{n},x,{n + 1}\n\n" for n in range(3000)))
    assert table.column("id") == list(range(3000))


def test_a_long_sparse_ending_loses_no_row(read):
    table = read("k,n\n" + "a,1\n" * 1000 + "b,\n" * 1000)
    assert len(table.rows) == 2000


def test_a_header_out_of_sight_is_asked_for(load, read):
    text = "# comment\n" * 300 + "k,n\n" + "a,1\n" * 1000
    assert "files.skip_rows" in load({"t.csv": text}, delimiter=",").problems[0]
    assert read(text, skip_rows=300).rows == [("a", 1)] * 1000


@pytest.mark.parametrize("second", ["item,cost,stock\nX,5,1\nY,6,1\n", "Costs\nitem,cost\nX,5\nY,6\n"])
def test_tables_with_no_blank_row_between(tables, second):
    first, other = tables({"t.csv": "name,amount\nA,10\nB,20\nC,30\n" + second}).values()
    assert (first.column("amount"), other.column("cost")) == ([10, 20, 30], [5, 6])


def test_a_tables_own_title_is_not_given_to_the_next(tables):
    found = tables({"t.csv": "2023 sales\nk,n\na,1\nb,2\n\n2024 sales\nk,n\na,5\nb,6\n"})
    assert "2023" not in found["t_2024_sales"].notes


def test_headings_wrapped_onto_a_second_row(read):
    table = read("Customer,Units,Net\nname,sold,amount\nA,1,3\nB,2,8\n")
    assert table.columns == ["Customer name", "Units sold", "Net amount"]
    assert table.rows == [("A", 1, 3), ("B", 2, 8)]


@pytest.mark.parametrize(
    "ending",
    ["Total,61\nFigures are provisional\n", "1 Includes returns, and fees\n", "Total,61\nCount,3\nMax,31\n"],
)
def test_lines_that_close_a_table_are_set_aside(read, ending):
    table = read("name,amount\nA,10\nB,20\nMax,31\n" + ending)
    assert table.rows == [("A", 10), ("B", 20), ("Max", 31)]
    assert ending.splitlines()[-1].split(",")[0] in table.notes


@pytest.mark.parametrize(("line", "is_doubt"), [("World,73", 1), ("Total revenue,80", 1), ("China,500", 0)])
def test_a_row_that_may_be_a_total_is_kept_and_doubted(read, line, is_doubt):
    table = read(f"country,sales\nFrance,10\nSpain,25\nItaly,31\nPeru,7\n{line}\n")
    assert (len(table.rows), len(table.doubts)) == (5, is_doubt)


@pytest.mark.parametrize(
    "text",
    [
        "name,age,score\nAl,unknown,absent\nBo,3,4\nCy,5,6\n",
        "step,minutes\nPrepare,5\nCook,10\n2 Extra,\n",
        "street address line\n12 High Street\n14 Low Road\n9 Mill Lane\n",
    ],
)
def test_data_is_not_taken_for_a_heading_a_footnote_or_more_columns(read, text):
    table = read(text)
    assert (table.columns, len(table.rows)) == (text.splitlines()[0].split(","), 3)


@pytest.mark.parametrize("label", [2010, "Site "])
@pytest.mark.parametrize(
    "closing",
    [
        "Mean,4.20,3.00\nMax,9.15 2019,5.00 2012\nMin,0.80 2011,1.00 2010\n",
        "Max,9.15,5.00\n,2019,2012\nMin,0.80,1.00\n,2011,2010\n",
        "\nMin,0.80,1.00\nMax,9.15,5.00\n",
    ],
)
def test_closing_statistics_are_set_aside(read, label, closing):
    figures = ["2.65,1.00", "0.80,M", "M,5.00", "9.15,3.00"]
    rows = [f"{label + n if label == 2010 else label + 'ABCD'[n]},{pair}\n" for n, pair in enumerate(figures)]
    table = read("Which,Jan,Feb\n" + "".join(rows) + closing)
    assert [value and float(value) for value in table.column("Jan")] == [2.65, 0.8, None, 9.15]
    assert not table.doubts


def test_a_closing_label_is_found_in_any_column_of_figures(read):
    rows = "".join(f"ok,{n}.5,{n + 1}.5,{45670 + n}.0,{2010 + n}\n" for n in range(6))
    table = read(f"state,Jan,Feb,read_date,Year\n{rows}ok,3.0,4.0,,Mean\nok,5.5 2015,6.5 2015,,Max\n")
    assert (len(table.rows), table.types[3:]) == (6, ["DATE", "BIGINT"])
