"""tools/write_benchmarks.py, and the page that it writes."""

import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("tomllib")

SCRIPT = Path(__file__).resolve().parents[2] / "tools" / "write_benchmarks.py"
PLACE = "<!-- table: speed -->\n<!-- end -->\n"
RESULTS = """
[speed]
machine = "Zen 3"
commands = ["python speed.py"]
columns = ["model", "seconds"]
rows = [["small", "1.50"]]
"""
OWN_FILES = ["--page", "page.md", "--results", "results.toml"]


def write_benchmarks(*flags):
    return subprocess.run([sys.executable, SCRIPT, *flags], capture_output=True, text=True)


def test_the_page_shows_the_results_file():
    outcome = write_benchmarks("--check")
    assert outcome.returncode == 0, outcome.stderr


def test_a_stale_page_fails_the_check_until_it_is_written():
    page, stale = Path("page.md"), f"Before.\n{PLACE}After.\n"
    page.write_text(stale)
    Path("results.toml").write_text(RESULTS)

    assert "out of date" in write_benchmarks(*OWN_FILES, "--check").stderr
    assert page.read_text() == stale

    assert write_benchmarks(*OWN_FILES).returncode == 0
    assert write_benchmarks(*OWN_FILES, "--check").returncode == 0
    for part in ("Before.", "| small | 1.50 |", "on Zen 3, by `python speed.py`", "After."):
        assert part in page.read_text()


@pytest.mark.parametrize(
    ("page", "results", "cause"),
    [
        ("", RESULTS, "needs one place"),
        (PLACE, "", "which the results lack"),
        (f"<!-- table: other -->\nProse.\n{PLACE}", RESULTS, "without the line"),
        (PLACE, RESULTS.replace('"1.50"', "1.50"), "a string for each column"),
        (PLACE, RESULTS.replace(', "1.50"', ""), "a string for each column"),
        (PLACE, RESULTS.replace('machine = "Zen 3"', ""), "machine"),
    ],
)
def test_a_mismatch_is_refused(page, results, cause):
    Path("page.md").write_text(page)
    Path("results.toml").write_text(results)

    outcome = write_benchmarks(*OWN_FILES)

    assert outcome.returncode == 1 and cause in outcome.stderr
    assert Path("page.md").read_text() == page
