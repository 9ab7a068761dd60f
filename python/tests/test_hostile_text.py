"""A user's text stays text: in a browser, on a terminal and in a spreadsheet."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest
from support import PROGRAM, lines, records

MARKUP = "<script>alert(1)</script><img/src=x/onerror=alert(1)>\"'</td></svg>"
# Sets the window's title, and clears the screen in two ways.
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b2J"
FORMULA = "=1+1"
HOSTILE = FORMULA + MARKUP + ESCAPES
MODEL = f"{FORMULA}<img src=x onerror=alert(1)>{ESCAPES}"
LOW_CONTRAST = Path(__file__).with_name("low_contrast.js").read_text(encoding="utf-8")

TRAINING = [
    "lm train train.txt -o @lm --steps 200",
    "lm train train.txt -o @pooled --steps 200 --pooling max",
    "lm train train.txt -o @ngram --arch ngram",
    "tm train --source train.txt --target train.txt -o @tm --steps 20",
    "wer train checked.jsonl -o @wer --steps 20 --networks 1 --label line",
    "clause train clauses.jsonl -o @clause --steps 20 --hidden 8 --networks 1",
    "read train bookings.jsonl -o @read --steps 20 --hidden 8 --networks 1",
    "rescore tune test.nbest --ref test.txt -m @lm --metric wer -o weights.json",
]
REPORTING = [
    "lm vectors -m @lm -o vectors.txt",
    "lm influence -m @pooled test.txt",
    "rescore apply test.nbest --weights weights.json",
    "rescore eval test.nbest --weights weights.json --ref test.txt",
    "wer predict -m @wer checked.jsonl --summary --by line",
    "wer predict checked.jsonl --worst 5",
    "wer estimate checked.jsonl --checked checked.jsonl -m @wer --by line",
    "wer score checked.jsonl --by line",
    "wer score checked.jsonl checked.jsonl checked.jsonl --by line",
    "wer eval -m @wer checked.jsonl --by line",
    "wer probe -m @wer checked.jsonl --label line",
    "clause tag -m @clause clauses.jsonl",
    "clause eval -m @clause clauses.jsonl",
    "clause analyze -m @clause clauses.jsonl",
    "read eval -m @read bookings.jsonl --masked 3",
    "read explain -m @read asked.jsonl",
]
PRINTING = [
    "lm score -m @lm test.txt --words",
    "lm score -m @lm test.txt --words --json",
    "lm filter -m @lm test.txt",
    "lm next -m @lm --top 0",
    "lm neighbors -m @lm the --top 0",
    "lm mix @lm @ngram --dev test.txt -o @mixed",
    "tm score -m @tm --source test.txt --target test.txt",
    "wer score checked.jsonl --show-errors",
    "wer predict -m @wer checked.jsonl",
    "clause tag -m @clause test.txt --any-language",
    "read answer -m @read asked.jsonl",
    "read answer -m @read asked.jsonl --csv",
    "lm eval -m @missing test.txt",
    *(f"info @{name}" for name in ("lm", "mixed", "tm", "wer", "clause", "read")),
]


def words(command):
    return [*PROGRAM, *(word.replace("@", MODEL) for word in command.split())]


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


@pytest.fixture(autouse=True)
def hostile_samples(folder):
    """It takes the place of a common word, and starts every id, label, genre and answer."""
    for name in ("train.txt", "test.txt", "test.nbest"):
        Path(name).write_text(Path(name).read_text().replace(" is ", f" {HOSTILE} "), "utf-8")

    def spoilt(rows, *fields):
        return [row | {field: f"{HOSTILE} {row[field]}" for field in fields} for row in rows]

    write("checked.jsonl", spoilt(records("checked.jsonl"), "id", "line", "text", "pred_text"))
    clauses = csv.DictReader(lines("klauseln.csv"))
    write("clauses.jsonl", spoilt(clauses, "doc", "genre", "label", "text"))
    asked = spoilt(records("bookings.jsonl"), "doc", "question", "answer")
    asked = [row | {"document": [HOSTILE, *row["document"]], HOSTILE: "@a"} for row in asked]
    write("bookings.jsonl", asked)
    write("asked.jsonl", asked[:2])


def on_a_terminal(command):
    ours, theirs = os.openpty()
    variables = os.environ | {"NO_COLOR": "1", "TERM": "dumb"}
    with subprocess.Popen(words(command), stdout=theirs, stderr=theirs, env=variables) as child:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as screen:
            try:
                while part := screen.read(1 << 16):
                    shown += part
            except OSError:
                pass  # Linux ends a terminal so.
    assert child.returncode == ("@missing" in command), shown
    return shown.decode()


@pytest.mark.skipif(os.name == "nt", reason="it needs a pseudo-terminal")
def test_nothing_steers_a_terminal_or_a_spreadsheet():
    for command in TRAINING + REPORTING + PRINTING:
        shown = on_a_terminal(command)
        assert shown and not re.search("[\x07\x1b\x9b]", shown), command
    assert HOSTILE in subprocess.check_output(words("lm filter -m @lm test.txt")).decode()

    for command in (
        "read answer -m @read asked.jsonl",
        "clause tag -m @clause clauses.jsonl",
        "wer predict -m @wer checked.jsonl",
        "wer sample checked.jsonl",
    ):
        table = subprocess.check_output(words(f"{command} --csv")).decode("utf-8-sig")
        cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row]
        assert any(cell.startswith(f"'{HOSTILE}") for cell in cells)
        assert not any(cell.startswith(("=", "@")) for cell in cells)


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs Chromium")
def test_every_report_shows_it_as_text_and_is_easy_to_read(folder):
    from playwright.sync_api import sync_playwright

    commands = TRAINING + REPORTING
    for index, command in enumerate(commands):
        subprocess.run(words(f"{command} --quiet --report {index}.html"), check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True)
        for index, command in enumerate(commands):
            page.goto((folder / f"{index}.html").as_uri())
            assert page.locator("script, img").count() == 0, command
            assert "onerror=alert(1)>" in page.text_content("body") or "influence" in command
            assert page.locator("h1 + .answer").count() == 1, command
            for width, scheme in product((375, 1280), ("light", "dark")):
                page.set_viewport_size({"width": width, "height": 800})
                page.emulate_media(color_scheme=scheme)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, command
                assert page.evaluate(LOW_CONTRAST) == [], (command, width, scheme)

        page.set_content("<p style='color: #777'>faint</p><p style='color: #767676'>enough</p>")
        page.emulate_media(color_scheme="light")
        assert len(page.evaluate(LOW_CONTRAST)) == 1
