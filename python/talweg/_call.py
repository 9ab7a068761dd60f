"""Running a command: its data goes in, and its results and notices come out."""

from __future__ import annotations

import json
import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, TypeVar

from talweg import _native
from talweg._inputs import Input, PathName, Record
from talweg.errors import UsageError

Result = TypeVar("Result")

RESULTS_WAITING = 64


class Progress(NamedTuple):
    """How far a long call has come. The losses are natural logs for a language model."""

    fraction: float | None
    text: str
    is_milestone: bool
    epochs: float | None
    train_loss: float | None
    dev_loss: float | None


class Settings(NamedTuple):
    threads: int | None
    only_f32: bool

    @classmethod
    def of(cls, threads: int | None, precision: str) -> Settings:
        if threads is not None and not (hasattr(threads, "__index__") and 1 <= threads <= 1024):
            raise UsageError(f"`threads` must be from 1 to 1024, not {threads!r}")
        if precision not in ("auto", "f32"):
            raise UsageError(f"`precision` must be 'auto' or 'f32', not {precision!r}")
        return cls(threads, precision == "f32")


class Call:
    """A command, the arguments that have no keyword, and those that have one.

    Python handles signals only between its own steps, so another thread runs the command. The
    user's iterables and callback still run on the calling thread, as a database's cursor must.
    """

    def __init__(self, name: str, arguments: Sequence[object], options: Mapping[str, Any]) -> None:
        self._name, self._arguments = name, arguments
        # An option that is None or False is not given.
        self._options = {k: v for k, v in options.items() if v is not None and v is not False}
        self._settings = Settings.of(
            self._options.pop("threads", None), self._options.pop("precision", "auto")
        )
        self._progress: Callable[[Progress], object] | None = self._options.pop("progress", None)
        self._options.pop("quiet", None)
        self._is_quiet = options.get("quiet", True)
        self._events: queue.Queue[tuple[str, Any]] = queue.Queue(RESULTS_WAITING)
        self._has_ended = False

    def one(self, _kind: type[Result]) -> Result:
        result: Result = self.all()[0]
        return result

    def all(self) -> list[Any]:
        return list(self.each())

    def each(self) -> Iterator[Any]:
        return map(json.loads, self.json_lines())

    def json_lines(self) -> Iterator[str]:
        with ExitStack() as inputs:
            converted = {key: self._converted(own, inputs) for key, own in self._options.items()}
            keywords = {k: v for k, v in converted.items() if not isinstance(v, list) or v}
            arguments, stop = self._converted(self._arguments, inputs), _native.Stop()
            worker = threading.Thread(
                target=self._work, args=(arguments, keywords, stop), daemon=True
            )
            try:
                worker.start()
                yield from self._serve()
            except BaseException as error:
                stop.set()
                # Only training has work to save. Any other command ends when it next reads.
                if self._name.endswith("train") and worker.ident is not None:
                    self._wait_for_the_model(logs=isinstance(error, KeyboardInterrupt))
                raise
            finally:
                self._has_ended = True

    def _converted(self, value: object, inputs: ExitStack) -> Any:
        if isinstance(value, Input):
            return value.opened(self._ask, inputs)
        if isinstance(value, list | tuple):
            items = (self._converted(item, inputs) for item in value)
            return [own for item in items for own in (item if isinstance(item, list) else [item])]
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def _work(self, arguments: list[Any], keywords: Record, stop: _native.Stop) -> None:
        outcome = None
        try:
            _native.run(self._name, arguments, keywords, self._settings, stop, self._tell)
        except BaseException as error:
            outcome = error
        self._tell("end", outcome)

    def _tell(self, kind: str, content: object) -> None:
        while not self._has_ended:
            with suppress(queue.Full):
                return self._events.put((kind, content), timeout=0.1)

    def _ask(self, function: Callable[[], bytes]) -> bytes | None:
        """Has the calling thread run it. `None` says that the call has ended instead."""
        answer: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._tell("ask", (function, answer))
        while not self._has_ended:
            with suppress(queue.Empty):
                return answer.get(timeout=0.1)
        return None

    def _next_event(self) -> tuple[str, Any]:
        # On Windows, a wait without a timeout is deaf to Ctrl-C.
        while True:
            with suppress(queue.Empty):
                kind, content = self._events.get(timeout=0.1)
                self._has_ended = kind == "end"
                return kind, content

    def _serve(self) -> Iterator[str]:
        while not self._has_ended:
            kind, content = self._next_event()
            if kind == "results":
                yield from content.split("\n")[:-1]
            elif kind == "ask":
                function, answer = content
                block = None
                try:
                    block = function()
                finally:
                    answer.put(block)
            elif kind != "end":
                self._show(kind, content)
            elif content is not None:
                raise content

    def _wait_for_the_model(self, logs: bool) -> None:
        while not self._has_ended:
            kind, content = self._next_event()
            if kind == "ask":
                content[1].put(None)
            elif kind in ("note", "end") and content is not None and logs:
                self._show("warning", str(content))

    def _show(self, kind: str, text: str) -> None:
        if kind == "warning":
            logging.getLogger("talweg").warning("%s", text)
            return
        if kind == "progress":
            progress = Progress(**json.loads(text))
            if self._progress:
                self._progress(progress)
            if not progress.is_milestone:
                return
            text = f"{progress.fraction or 0:4.0%}  {progress.text}"
        if not self._is_quiet:
            print(text, file=sys.stderr, flush=True)


def run(command: str, *arguments: PathName, **options: object) -> list[Record]:
    """Runs any command of the program, and returns what it prints with `--json`.

    For example: `talweg.run("lm neighbors", "ferry", model="model.talweg", top=5)`.
    """
    return Call(" ".join(command.split()), arguments, options).all()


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
