import json
import subprocess
import sys
from pathlib import Path

PROGRAM = [sys.executable, "-m", "talweg"]


def printed(arguments):
    """What the command prints with --json, in a process of its own."""
    output = subprocess.check_output([*PROGRAM, *arguments.split(), "--json", "--quiet"])
    return [json.loads(line) for line in output.splitlines()]


def lines(name):
    return Path(name).read_text(encoding="utf-8").splitlines()


def records(name):
    return [json.loads(line) for line in lines(name)]


def same_bytes(first, second):
    return Path(first).read_bytes() == Path(second).read_bytes()
