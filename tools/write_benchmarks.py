"""Writes the tables of docs/benchmarks.md from benches/results.toml.

A table's place in the page is between the lines `<!-- table: NAME -->` and `<!-- end -->`. All the
rest of the page is written by hand, and is left as it is.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parent.parent
START, END = "<!-- table: ", "<!-- end -->"
PLACE = re.compile(rf"^{START}(\S+) -->\n(?:(?!<!--).*\n)*{END}$", re.MULTILINE)


class Mismatch(Exception):
    """A table is malformed, or the page and the results do not have the same tables."""


@dataclass(frozen=True)
class Table:
    machine: str
    commands: list[str]
    columns: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        rule = "|" + "---|" * len(self.columns)
        lines = [markdown_row(self.columns), rule, *map(markdown_row, self.rows)]
        commands = " and ".join(f"`{command}`" for command in self.commands)
        return "\n".join([*lines, "", f"Measured on {self.machine}, by {commands}."])


def markdown_row(cells: list[str]) -> str:
    escaped = (cell.replace("|", r"\|") for cell in cells)
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in escaped)


def is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def read_tables(results: str) -> dict[str, Table]:
    tables = {}
    for name, fields in tomllib.loads(results).items():
        try:
            table = Table(**fields)
        except TypeError:
            raise Mismatch(f"[{name}] needs just machine, commands, columns and rows") from None

        if not (table.machine and table.commands and is_strings(table.commands)):
            raise Mismatch(f"[{name}] needs a machine and a list of commands")
        for row in [table.columns, *table.rows]:
            if not is_strings(row) or len(row) != len(table.columns):
                raise Mismatch(f"[{name}] needs a string for each column, and has {row}")

        tables[name] = table
    return tables


def fill(page: str, tables: dict[str, Table]) -> str:
    names = PLACE.findall(page)
    if len(names) != page.count(START):
        raise Mismatch(f"the page has a table without the line {END}")

    for name in [*names, *tables]:
        if name not in tables:
            raise Mismatch(f"the page has a place for [{name}], which the results lack")
        if names.count(name) != 1:
            raise Mismatch(f"[{name}] needs one place in the page, and has {names.count(name)}")

    def filled(place: re.Match[str]) -> str:
        return f"{START}{place[1]} -->\n\n{tables[place[1]].markdown()}\n\n{END}"

    return PLACE.sub(filled, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "benchmarks.md")
    parser.add_argument("--results", type=Path, default=ROOT / "benches" / "results.toml")
    arguments = parser.parse_args()

    try:
        page = arguments.page.read_text(encoding="utf-8")
        new_page = fill(page, read_tables(arguments.results.read_text(encoding="utf-8")))
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"{arguments.results}: {error}")
    except (Mismatch, OSError) as error:
        sys.exit(str(error))

    if new_page == page:
        return
    if arguments.check:
        sys.exit(f"{arguments.page} is out of date: run python3 tools/write_benchmarks.py")
    arguments.page.write_text(new_page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
