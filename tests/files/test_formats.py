import gzip
import io
import json
from datetime import date, datetime
from decimal import Decimal as D

import openpyxl
import pytest

TEXT = "name,price\nZoë Muñoz – café,£5\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(read, encoding):
    table = read(gzip.compress(TEXT.encode(encoding)), "t.csv.gz")
    assert (table.columns, table.rows) == (["name", "price"], [("Zoë Muñoz – café", 5)])
    assert ("files.encoding" in table.notes) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("encoding", "words", "said"),
    [
        ("cp1251", "Москва Казань", "Windows-1251"),
        ("cp1254", "Eskişehir İstanbul Muğla", "Windows-1254"),
        ("shift_jis", "東京 名古屋 さくら", "CP932"),
        ("gbk", "北京 上海 广州", "GB18030"),
        ("cp1252", "Muñoz Smith Tromsø Jones", "Windows-1252"),
        ("cp1252", "¿Qué? ©Acme Þórður £m", "Windows-1252"),
        ("utf_16_le", "Zoë Al", ""),
    ],
)
def test_an_unmarked_encoding_is_found_and_a_guess_is_stated(read, encoding, words, said):
    table = read(("city,n\n" + "".join(f"{word},1\n" for word in words.split())).encode(encoding))
    assert table.column("city") == words.split()
    assert said in table.notes and ("a guess" in table.notes) == bool(said)


def test_a_guess_shows_the_letters_that_it_gives_and_can_be_overruled(read):
    content = "city,n\nŁódź,1\nBiałystok,2\n".encode("cp1250")
    assert "a guess that gives '" in read(content).notes
    table = read(content, encoding="cp1250")
    assert (table.column("city"), table.notes) == (["Łódź", "Białystok"], "")


@pytest.mark.parametrize("text", ["id^k^n\n1^a^2\n2^b^3\n", "id k   n\n1  a   2 \n2  b   3\n"])
def test_rare_separators(read, text):
    assert read(text).rows == [(1, "a", 2), (2, "b", 3)]


def test_spaces_in_one_column_of_dates_part_nothing(read):
    assert read("Date of birth\n3 May 2024\n4 May 2024\n").types == ["DATE"]


def test_a_broken_line_of_json_is_named_and_the_rest_are_read(read):
    table = read('{"a": 1}\n{"a": 2}\n{"a"\n', "t.jsonl")
    assert table.rows == [(1,), (2,)]
    assert "line 3" in table.doubts[0] and '"a"' in table.doubts[0]


def test_a_workbooks_errors_formats_and_unsaved_formulas_are_noted(read):
    book = openpyxl.Workbook()
    for row in (["zip", "share", "ratio", "sum"], [123, 0.12, "#DIV/0!", "=1+1"], [54321, 0.5, 2, 3]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["B2"].number_format = "00000", "0%"
    book.save(file := io.BytesIO())
    table = read(file.getvalue(), "t.xlsx")
    assert [list(map(str, row)) for row in table.rows] == [
        ["00123", "0.12", "None", "None"],
        ["54321", "0.50", "2", "3"],
    ]
    assert """In "ratio", '#DIV/0!' is read as NULL (1 cell)""" in table.notes
    assert 'In "share", the sheet shows percentages' in table.notes
    assert len(table.doubts) == 1 and '"sum", formulas with no saved result' in table.doubts[0]


def test_an_encoding_can_be_set(read):
    assert read("имя,n\nИван,1\n".encode("cp1251"), encoding="cp1251").rows == [("Иван", 1)]


def test_a_late_accent_decides_the_encoding(read):
    text = "k,v\n" + f"a,{'x' * 2000}\n" * 600 + "b,café\n"
    assert read(text.encode("cp1252")).rows[-1] == ("b", "café")


RECORDS = [{"id": 1, "amount": 0.1}, {"id": 2, "amount": 1.125}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps(RECORDS, indent=2)),
        ("t.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("t.json", "\n".join(map(json.dumps, RECORDS))),
        ("t.json", json.dumps({"page": 1, "result": {"items": RECORDS}})),
        ("t.json", json.dumps({"id": [1, 2], "amount": [0.1, 1.125]})),
        ("t.json", json.dumps({"id": {"0": 1, "1": 2}, "amount": {"0": 0.1, "1": 1.125}})),
        ("t.json", json.dumps([["id", "amount"], [1, 0.1], [2, 1.125]])),
    ],
)
def test_json_layouts(read, name, text):
    table = read(text, name, decimal_mark=",")
    assert (table.columns, table.rows) == (["id", "amount"], [(1, D("0.1")), (2, D("1.125"))])


def test_json_keeps_structure_strings_and_late_keys(read):
    first = {"id": "7", "tags": [], "who": {"age": 3}, "day": "2024-03-04", "c": "NULL", "a/b~": 1, "e": {}}
    table = read(json.dumps([first] * 3000 + [{"id": "8", "tags": [-1, 2], "ID": 5, "a/b~": "x"}]), "t.json")
    assert table.columns == ["id", "tags", "who", "day", "c", "a/b~", "e", "ID_2"]
    assert table.rows[0] == ("7", [], {"age": 3}, date(2024, 3, 4), "NULL", "1", "{}", None)
    assert table.rows[-1] == ("8", [-1, 2], None, None, None, "x", None, 5)


@pytest.mark.parametrize("layout", ["[%s]", '{"rows": [%s]}'])
def test_json_numbers_keep_their_digits(read, layout):
    table = read(layout % '{"a": 12345678901234567.89, "c": [18446744073709551615]}', "t.json")
    assert table.rows == [(D("12345678901234567.89"), "[18446744073709551615]")]


def test_a_json_document_of_several_tables(tables):
    found = tables({"shop.json": json.dumps({"unit": "EUR", "orders": RECORDS, "staff": [{"n": "Ann"}]})})
    assert list(found) == ["shop_orders", "shop_staff"]
    assert "unit = EUR" in found["shop_orders"].notes


def test_json_keyed_by_name(read):
    assert read('{"a": {"n": 1}, "b": {"n": 2}}', "t.json").rows == [("a", 1), ("b", 2)]


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_every_sheet_is_read_with_its_own_values(tables):
    sales = [
        ["Sales"],
        [],
        ["code", "day", "at", "rate", "sum", "ok"],
        ["007", date(2024, 3, 4), datetime(2024, 3, 4, 9, 30), 1.234, 0.1 + 0.2, True],
    ]
    found = tables(
        {"b.xlsx": workbook(Sales=sales, Empty=[], Staff=[["k", "n"], ["a", 1]])}, decimal_mark=","
    )
    assert list(found) == ["b_Sales", "b_Staff"]
    assert found["b_Sales"].rows == [
        ("007", date(2024, 3, 4), datetime(2024, 3, 4, 9, 30), D("1.234"), D("0.3"), True)
    ]


def test_a_cover_sheet_leaves_the_table_its_name(tables):
    found = tables({"b.xlsx": workbook(About=[["Exported today"], ["By Ann"]], Data=[["k", "n"], ["a", 1]])})
    assert list(found) == ["b_About", "b"]


def test_a_merged_label_belongs_to_each_row(read):
    rows = [["region", "n"], ["North", 1], [None, 2], ["South", 3]]
    assert read(workbook("A2:A3", S=rows), "t.xlsx").column("region") == ["North", "North", "South"]


def test_html_tables(read):
    page = """<style>td {}</style><table><tr><td>menu</table>
    <table><caption>People</caption>
    <tr><th rowspan=2>City<th colspan=2>Census<tr><th>2010<th>2020
    <tr><td><a>A &amp; B</a><sup>[1]</sup><td>1,200<td>$1,300
    <tr><td>C<br>D<td>5<td>6</table>"""
    table = read(page, "t.html")
    assert table.columns == ["City", "Census 2010", "Census 2020"]
    assert table.rows == [("A & B", 1200, 1300), ("C D", 5, 6)]
    assert "People" in table.notes


def test_text_files_are_tables_or_documents_by_content(load):
    prose = "Refunds, if any, are netted.\nFees, as a rule, are not.\n"
    loaded = load(
        {"rules.txt": prose, "export.txt": "k\tn\na\t1\n".encode("utf-16"), "a.md": "é".encode("cp1252")}
    )
    assert [table.name for table in loaded.tables] == ["export"]
    assert [(document.name, document.text) for document in loaded.documents] == [
        ("a.md", "é"),
        ("rules.txt", prose),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.csv", "", "no rows"),
        ("bad.csv", b"\x7fELF\2\1\1\0\0\0\0\0" * 50, "binary"),
        ("bad.csv", b"PK\3\4" + b"abc,def\n" * 9, "workbook"),
        ("bad.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "gzip"),
        ("bad.json", '[{"a": 1},\n{"a": ]', "line 2"),
        ("bad.json", '[{"a": 1}, 5]', "objects"),
        ("bad.jsonl", '{"a": 1}\n{"a": \n{"a"\n', "JSON"),
        ("bad.xlsx", "a,b\n", "workbook"),
        ("bad.parquet", "a,b\n", "Parquet"),
        ("bad.pdf", "%PDF", "format"),
    ],
)
def test_a_bad_file_is_named_and_stops_nothing(load, name, content, cause):
    for loaded in (load({name: content, "good.csv": "a,b\n1,2\n"}), load()):
        assert [table.name for table in loaded.tables] == ["good"]
        (problem,) = loaded.problems
        assert name in problem
        assert cause in problem.split(name, 1)[1]
