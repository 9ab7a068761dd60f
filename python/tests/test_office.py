"""Excel's and Word's files, as other libraries write and read them."""

import csv
import subprocess
from pathlib import Path

import docx
import openpyxl
from support import PROGRAM, lines, printed

TAG = "clause tag -m clause-1.talweg"


def test_a_workbook_reads_as_its_table_does():
    book = openpyxl.Workbook()
    book.active.append(["Klauseln, zweite Fassung"])
    book.active.append([])
    for row in csv.reader(lines("klauseln.csv")):
        book.active.append(row)
    book.create_sheet("hidden", 0).append(["text"])
    book["hidden"].sheet_state = "hidden"
    book.active = 1
    book.save("klauseln.XLSX")
    assert printed(f"{TAG} klauseln.XLSX") == printed(f"{TAG} klauseln.csv")


def test_a_written_workbook_has_text_as_text_and_numbers_as_numbers():
    Path("lines.txt").write_text("=1+1\nDie Fähre sank.\n007\n", encoding="utf-8")
    subprocess.run([*PROGRAM, *f"{TAG} lines.txt --lines -o out.xlsx".split()], check=True)
    header, *rows = openpyxl.load_workbook("out.xlsx").active.rows
    columns = {name.value: [row[at] for row in rows] for at, name in enumerate(header)}
    assert [cell.value for cell in columns["text"]] == lines("lines.txt")
    assert {cell.data_type for cell in columns["text"]} == {"s"}
    assert {cell.data_type for cell in columns["confidence"]} == {"n"}
    assert printed("clause analyze out.xlsx")[0]["predicted"] == 3


def test_csv_tells_excel_its_letters():
    table = subprocess.check_output([*PROGRAM, *f"{TAG} klauseln.csv --csv".split()])
    assert table.startswith(b"\xef\xbb\xbfdoc,")
    assert b"\xef\xbb\xbf" not in subprocess.check_output(
        [*PROGRAM, "clause", "tag", "essay.txt", "--csv"]
    )


def test_a_document_reads_as_its_text_does():
    paragraphs = ["Rivers & weirs", "The café closed, and the ferry sank. Who saw it?"]
    document = docx.Document()
    document.add_heading(paragraphs[0])
    document.add_paragraph(paragraphs[1][:6]).add_run(paragraphs[1][6:]).bold = True
    document.save("tale.docx")
    Path("tale.txt").write_text("\n\n".join(paragraphs), encoding="utf-8")
    assert printed("clause tag tale.docx") == printed("clause tag tale.txt")


def test_a_damaged_file_is_named():
    for name in ("a.xlsx", "a.docx"):
        Path(name).write_bytes(b"PK\x03\x04 and no more")
        ended = subprocess.run([*PROGRAM, "clause", "tag", name], capture_output=True, text=True)
        assert ended.returncode == 1 and f"not a readable {name[1:]} file" in ended.stderr
