"""Excel workbooks as tables."""

import odf.opendocument
import odf.table
import odf.text
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from pytest import approx

import probkb
from probkb.errors import ModelError, ParseError, UnknownName
from tests.data.support import CHAIN, chain, command

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = [["A", "B"], ["yes", True], ["no", None], ["yes", "#N/A"]]
SCORES = [0.24, 0.7, 0.3]


@pytest.fixture
def save(tmp_path):
    def saved(change=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(book)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return saved


def test_the_table_is_found_below_a_title_and_beside_notes(save):
    shifted = [[], [None, "Survey"], [], *([None, *row] for row in ROWS)]
    notices = []
    path = save(Notes=[["Read me"]], Data=shifted, Empty=[])
    assert chain().score(path, notify=notices.append) == approx(SCORES)
    assert notices == [
        "the sheet Data is read",
        "the header is row 4, and what is above it is skipped",
    ]


def test_one_of_several_tables_must_be_named(save, tmp_path, capsys):
    path = save(May=ROWS[:2], June=ROWS)
    with pytest.raises(ParseError, match="any of the sheets May, June"):
        probkb.fit("A;", path)
    with pytest.raises(UnknownName, match="no sheet Jun: did you mean June"):
        probkb.fit("A;", path, sheet="Jun")
    assert probkb.fit("A;", path, sheet="June").P("A") == approx(2 / 3)
    assert chain().score(path, sheet="June") == approx(SCORES)
    assert "yes: 2/3" in command(capsys, "fit", "A;", path, "--sheet", "June")[1]
    (tmp_path / "m.kb").write_text(CHAIN)
    out = command(capsys, "score", tmp_path / "m.kb", path, "--sheet", "May")[1]
    assert out == "A,B,P(row)\nyes,true,0.24\n"


def test_a_hidden_sheet_is_passed_over(save):
    path = save(lambda book: setattr(book["Old"], "sheet_state", "hidden"), New=ROWS, Old=ROWS[:2])
    assert chain().score(path) == approx(SCORES)


def test_a_merged_cell_stands_in_each_of_its_rows(save):
    rows = [[], [None, "A", "B"], [None, "yes", "yes"], [None, None, "no"]]
    path = save(lambda book: book["Data"].merge_cells("B3:B4"), Data=rows)
    assert chain().score(path) == approx([0.24, 0.06])


def test_numbers_keep_their_digits(save):
    path = save(Data=[["X", "N"], [0.1, 3], [1e-7, 1]])
    assert probkb.fit("X;", path, weights="N").P("X = 0.1") == 0.75


def test_opendocument(tmp_path):
    pd.DataFrame({"A": ["yes", "no"]}).to_excel(tmp_path / "table.ods", index=False)
    assert chain().score(tmp_path / "table.ods") == approx([0.3, 0.7])


def test_errors(save, tmp_path):
    with pytest.raises(UnknownName, match=r"row 4 of the sheet: .*#DIV/0!"):
        chain().score(save(Data=[[], *ROWS[:2], ["#DIV/0!", "no"]]))
    with pytest.raises(ParseError, match="is empty"):
        chain().score(save(Data=[]))
    (tmp_path / "t.csv").write_text("A\nyes\n")
    for table in tmp_path / "t.csv", {"A": ["yes"]}:
        with pytest.raises(ModelError, match="a sheet is named"):
            probkb.fit("A;", table, sheet="Data")


def test_a_number_has_the_digits_that_the_sheet_shows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["X", 7])
        sheet.write_formula(2, 0, "=0.07*100", None, 0.07 * 100)
    assert probkb.fit("X", path).variables == {"X": ("7",)}
    assert probkb.fit("X", path, bins={"X": [0, 7, 9]}).P("X <= 7") == 1


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
def test_a_formula_that_was_never_calculated_is_refused_where_it_is_used(engine, tmp_path):
    table, path = pd.DataFrame({"B": [True, True], "A": [True, "=1=1"]}), tmp_path / "table.xlsx"
    table.to_excel(path, engine=engine, index=False, startrow=1, startcol=27)
    kb = probkb.loads("P(A) = 0.1\nP(B) = 0.2")
    with pytest.raises(ParseError, match=r"row 4 of the sheet: .* column A has never been calc"):
        kb.score(path)
    assert kb.score(path, ignore="A") == approx([0.2, 0.2])


def test_formulas_of_an_array_and_formulas_with_their_results(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "table.xlsx") as book:
        book.set_calc_mode("manual")
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["A", "other", "B"])
        sheet.write_array_formula("B2:C3", "{=A2:A3>0}")
        for row in 1, 2:
            sheet.write_formula(row, 0, "=ROW()-2", None, row - 1)
    assert probkb.fit("A", path).P("A") == 0.5
    with pytest.raises(ParseError, match="column B has never been calculated"):
        probkb.fit("B", path)


def test_a_merged_cell_in_opendocument(tmp_path):
    def cell(text="", **options):
        made = odf.table.TableCell(**options, **({"valuetype": "string"} if text else {}))
        made.addElement(odf.text.P(text=text))
        return made

    book, table = odf.opendocument.OpenDocumentSpreadsheet(), odf.table.Table(name="Data")
    table.addElement(odf.table.TableRow(numberrowsrepeated=2))
    for cells in (
        [cell("A"), cell("B")],
        [cell("yes", numberrowsspanned=2), cell("yes")],
        [odf.table.CoveredTableCell(), cell("no")],
    ):
        table.addElement(row := odf.table.TableRow())
        for each in cell(numbercolumnsrepeated=3), *cells:
            row.addElement(each)
    book.spreadsheet.addElement(table)
    book.save(tmp_path / "table.ods")
    assert chain().score(tmp_path / "table.ods") == approx([0.24, 0.06])


def test_a_merged_note_beside_the_header_takes_no_rows(save):
    rows = [[*ROWS[0], None, "Note"], *ROWS[1:]]
    path = save(lambda book: book["Data"].merge_cells("D1:D4"), Data=rows)
    assert chain().score(path) == approx(SCORES)


def test_a_header_that_is_merged_over_two_rows(save):
    def merge(book):
        book["Data"].merge_cells("A1:A2")
        book["Data"].merge_cells("B1:C1")

    path = save(merge, Data=[["A", "Signs"], [None, "B", "C"], ["yes", "yes", "no"]])
    assert chain().score(path) == approx([0.18])
