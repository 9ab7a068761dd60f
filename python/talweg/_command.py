"""Running the program's commands in this process, so that both have one set of options."""

from __future__ import annotations

import json
import logging
import os
import re
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from talweg import _native
from talweg._inputs import Input, PathName, Record
from talweg.errors import TalwegError

SPOOL_PREFIX = "talweg-spool-"
SPOOLED = re.compile(rf"{SPOOL_PREFIX}\w+[/\\]([\w-]+)\.\w+")


@dataclass
class Command:
    """Its first words, the arguments that have no flag, and those that have one."""

    words: Sequence[object]
    arguments: Sequence[object]
    options: Mapping[str, object]
    models: Sequence[_native.OpenModel] = ()

    @contextmanager
    def output(self) -> Iterator[Path]:
        """Runs it, and lends the file of its results."""
        with tempfile.TemporaryDirectory(prefix=SPOOL_PREFIX) as name:
            folder = Path(name)
            words = _spelt(self.words, folder)
            for key, value in ({"quiet": True} | dict(self.options)).items():
                flag = "--" + key.replace("_", "-")
                if isinstance(value, bool):
                    words += [flag] * value
                else:
                    words += [f"{flag}={own}" for own in _spelt(value, folder)]
            words += ["--", *_spelt(self.arguments, folder)]
            saves = "train" in self.words
            _run_interruptibly(words, folder / "results.out", self.models, saves)
            yield folder / "results.out"

    def each(self) -> Iterator[Record]:
        with self.output() as path, path.open("rb") as lines:
            # The temporary files are of no use to the caller.
            for record in map(json.loads, lines):
                yield {key: value for key, value in record.items() if not _is_spooled(value)}

    def all(self) -> list[Record]:
        return list(self.each())

    def one(self) -> Record:
        return self.all()[0]


def run(command: str, *arguments: PathName, **options: Any) -> list[Record]:
    """Runs any command of the program, and returns what it prints with `--json`.

    For example: `talweg.run("lm neighbors", "ferry", model="model.talweg", top=5)`.
    """
    return Command(command.split(), arguments, options).all()


def warn(text: str) -> None:
    """The native module calls it."""
    logging.getLogger("talweg").warning("%s", _with_argument_names(text))


def _spelt(value: object, folder: Path) -> list[str]:
    if value is None:
        return []
    if isinstance(value, Input):
        return value.paths(folder)
    if isinstance(value, list | tuple):
        return [word for item in value for word in _spelt(item, folder)]
    if isinstance(value, timedelta):
        return [f"{value // timedelta(milliseconds=1)}ms"]
    return [os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)]


def _is_spooled(value: object) -> bool:
    return isinstance(value, str) and SPOOL_PREFIX in value and value.startswith(_temporary())


def _temporary() -> str:
    return os.path.join(tempfile.gettempdir(), "")


def _with_argument_names(message: str) -> str:
    return re.sub(re.escape(_temporary()) + SPOOLED.pattern, r"`\1`", message)


def _run_interruptibly(
    words: list[str], output: Path, models: Sequence[_native.OpenModel], saves: bool
) -> None:
    """Python handles signals only between its own steps, so another thread runs the command.

    After Ctrl-C, only a command that `saves` its work is waited for. Another ends when it next reads.
    """
    stop, done = _native.Stop(), threading.Event()
    errors: list[BaseException] = []

    def work() -> None:
        try:
            _native.run(words, str(output), models, stop)
        except BaseException as error:
            errors.append(error)
        done.set()

    def wait() -> None:
        # On Windows, a wait without a timeout is deaf to Ctrl-C.
        while not done.wait(0.1):
            pass

    try:
        threading.Thread(target=work, daemon=True).start()
        wait()
    except BaseException:
        stop.set()
        if saves:
            wait()
            for error in errors:
                warn(str(error))
        raise
    if errors and isinstance(errors[0], TalwegError):
        raise type(errors[0])(_with_argument_names(str(errors[0])))
    if errors:
        raise errors[0]


def _keep_candle_on_our_threads() -> None:
    """Its own pool would take cores from ours, and hang a forked child."""
    name = "CANDLE_NUM_THREADS"
    before, os.environ[name] = os.environ.get(name), "1"
    _native.settle_candle_threads()
    if before is None:
        del os.environ[name]
    else:
        os.environ[name] = before


_keep_candle_on_our_threads()
