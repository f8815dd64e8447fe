"""A file as people save it gives the same data set as a clean one, or says why not."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fedward.errors import FedwardError
from fedward_data.sources.table.files import read_sheet
from tests.table.tables import ward

WARD = ward(60)
CLEAN = WARD.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def zipped(*texts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.csv", text)
    return data.getvalue()


def workbook(**sheets):
    data = io.BytesIO()
    with pd.ExcelWriter(data) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            writer.sheets[name]["A1"] = "Export of 3 May"
    return data.getvalue()


GERMAN = WARD.assign(died=WARD.died.replace({"yes": "Yes "})).to_csv(
    index=False, sep=";", decimal=",", na_rep="?", lineterminator="\r\n"
)
SAVED = {
    "german.csv": f"\N{ZERO WIDTH NO-BREAK SPACE}Export;;;;\r\n\r\n{GERMAN}",
    "excel-hint.csv": f"sep=;\n{GERMAN}",
    "tabs.txt": WARD.to_csv(index=False, sep="\t", na_rep="NA"),
    "pipes.csv": WARD.to_csv(index=False, sep="|", na_rep="null"),
    "spaces.txt": WARD.to_csv(index=False, sep=" ", na_rep="?"),
    "quoted.csv": WARD.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "no-last-newline.csv": CLEAN.strip(),
    "titled.csv": lines("Ward 4, spring", "Exported,today", "", HEADER, *ROWS),
    "gaps.csv": lines("", HEADER, ",,,,", *ROWS[:9], "", "  ", *ROWS[9:], ",,,,", "End of export"),
    "joined.csv": lines(HEADER, *ROWS[:9], HEADER, *ROWS[9:]),
    "total.csv": lines(HEADER, *ROWS, "Total,,,120.5,17"),
    "rows-end-in-comma.csv": lines(HEADER, *(f"{row}," for row in ROWS)),
    "header-ends-in-comma.csv": lines(f"{HEADER},", *ROWS),
    "floats.csv": WARD.astype({"age": float}).to_csv(index=False),
    "table.csv.gz": gzip.compress(CLEAN.encode()),
    "table.csv.bz2": bz2.compress(CLEAN.encode()),
    "table.csv.xz": lzma.compress(CLEAN.encode()),
    "table.zip": zipped(CLEAN),
    "table.parquet": WARD.to_parquet(),
    "typed.parquet": WARD.astype({"unit": "category", "lactate": "float32"}).to_parquet(),
    "TABLE.XLSX": workbook(notes=pd.DataFrame({"about": range(500)}), data=WARD),
}


@pytest.mark.parametrize("name", SAVED)
def test_it_reads_as_the_clean_file(load, name):
    load(load.file(SAVED[name], name)).same_as(load(CLEAN))


def test_the_clean_file_reads_as_pandas_reads_it(load):
    expected = WARD.assign(sex=WARD.sex.str.lower(), unit=WARD.unit.str.lower())
    loaded = load(CLEAN)
    pd.testing.assert_frame_equal(loaded.cells, expected.drop(columns="died"))
    assert loaded.examples.label.tolist() == WARD.died.tolist()


def test_a_file_with_no_header_takes_its_names_from_columns(load):
    load(lines(*ROWS), columns=list(WARD)).same_as(load(CLEAN))
    assert "`columns`" in load.refusal(lines(*ROWS))
    assert "5 columns, but `columns` names 2" in load.refusal(lines(*ROWS), columns=["a", "died"])


@pytest.mark.parametrize(
    ("separator", "cells", "other", "expected"),
    [
        (";", ["1.234,5", "7"], "1", [1234.5, 7]),
        (";", ["1.234", "950"], "2,5", [1234, 950]),
        (";", ["1,234", "0,5"], "1", [1.234, 0.5]),
        (";", ["1 234,5", "-1'000"], "1", [1234.5, -1000]),
        (";", ["1.020", "1.015"], "1", [1.02, 1.015]),
        (",", ['"1,234.5"', "7"], "1", [1234.5, 7]),
        (",", ['"1,234"', "7"], "2.5", [1234, 7]),
        (",", ["1.020", "1.015"], '"1,2"', [1.02, 1.015]),
        (",", ["(2.5)", "3-"], "1", [-2.5, -3]),
        (",", ["\N{MINUS SIGN}2", "\N{FULLWIDTH DIGIT SEVEN}"], "1", [-2, 7]),
        (",", ["12%", "7.5 %"], "1", [12, 7.5]),
        (",", ["72 kg", "80.5kg"], "1", [72, 80.5]),
    ],
)
def test_numbers_in_any_spelling(load, separator, cells, other, expected):
    rows = [["x", "other", "died"], [cells[0], other, "no"], [cells[1], other, "yes"]]
    assert load(lines(*map(separator.join, rows))).cells.x.tolist() == expected


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "it is empty"),
        (lines(HEADER), "a.csv", "no rows under its header"),
        (CLEAN.encode("utf-16"), "a.csv", "not UTF-8"),
        (CLEAN.replace("Medical", "Süd").encode("cp1252"), "a.csv", "not UTF-8"),
        (lines(HEADER, *ROWS[:5], "61,F,a,b,2.5,no", *ROWS), "a.csv", "data row 6 has 6 cells"),
        (lines(HEADER, *ROWS, "61,F"), "a.csv", "data row 61 has 2 cells"),
        ('x,died\n1,no\n2,"yes\n3,no\n4,no\n', "a.csv", "quote"),
        ('x,died\n1,no\n"2,yes\n3,no\n4",no\n', "a.csv", "from data row 2 on, a quote"),
        ("x,X,died\n1,2,no\n", "a.csv", 'more than one column is named "x", "X"'),
        ('x,died\n"1,234",no\n7,yes\n', "a.csv", "may mark decimals or thousands"),
        ("x;died\n1.234;no\n950;yes\n", "a.csv", "may mark decimals or thousands"),
        (gzip.compress(CLEAN.encode())[:-30], "a.csv.gz", "damaged"),
        (zipped(CLEAN, CLEAN), "a.zip", "must hold one file"),
        (CLEAN, "a.parquet", "no .parquet file"),
        (CLEAN, "a.xlsx", "does not open as a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_refusal_names_the_cause(load, content, name, cause):
    assert cause in load.refusal(load.file(content, name))


def test_parquet_columns_of_any_type(load):
    rows = np.arange(len(WARD))
    typed = {
        "flag": rows % 2 == 0,
        "half": (rows % 5).astype(np.float16),
        "view": pa.array(["a", "b"] * 30, pa.string_view()),
        "exact": pa.array([Decimal("1.50")] * 60),
        "nothing": pa.nulls(60),
        "when": pd.date_range("2020", periods=60, tz="Europe/Berlin"),
        "lists": [[1]] * 60,
        "bytes": pa.array([b"\xff"] * 60, pa.large_binary()),
    }
    path = load.folder / "typed.parquet"
    pyarrow.parquet.write_table(pa.table({"died": WARD.died, **typed}), path)
    assert load(path).cells.iloc[1].tolist() == ["false", 1, "b", 1.5, None]


def test_a_merged_cell_holds_for_each_of_its_rows(load):
    book, path = openpyxl.Workbook(), load.folder / "merged.xlsx"
    for row in ([], [None, "mrn", "x", "died"], [None, 7, 1, "no"], [None, None, 2, "yes"]):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(path)
    assert load(path, patient="mrn").examples.key.tolist() == ["7", "7"]


def test_files_past_a_limit_are_refused(load):
    bomb = gzip.compress(b"x,died\n" + b"1,0\n" * 2**18) * 5_000
    assert "times its size" in load.refusal(load.file(bomb, "a.csv.gz"))
    wide = lines(",".join(f"c{number}" for number in range(5_001)), "1," * 5_000 + "1")
    assert "limit of 5,000 columns" in load.refusal(wide)

    book, path = openpyxl.Workbook(), load.folder / "corner.xlsx"
    book.active["A1"], book.active["CCC20000"] = "died", 1
    book.save(path)
    assert "limit of 30,000,000 cells" in load.refusal(path)


CELL = st.text(st.sampled_from('ab ,;"\t|é\n'), max_size=6).map(lambda text: f"x{text}x")


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(CELL, min_size=4, max_size=4), min_size=1), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(load, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["a", "b", "c", "died"], *rows])
    if any(cell.partition("\n")[2].count(separator) >= 3 for row in rows for cell in row):
        return  # such a cell is taken for rows that a stray quote has swallowed
    sheet = read_sheet(load.file(text.getvalue()), "died")
    assert [list(row) for row in zip(*(c.texts() for c in sheet.columns), strict=True)] == rows


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.sampled_from('01a.,,;" \n\n\r\0-#é'), max_size=40), st.sampled_from(["", "x,died\n"])
)
def test_any_text_loads_or_is_refused(load, text, header):
    try:
        assert len(load(header + text).cells)
    except FedwardError:
        return
