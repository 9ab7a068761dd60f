"""What the models of all tasks share."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, TypeVar

from talweg import _inputs, _native
from talweg._command import Command
from talweg._identity import Identity, check_unchanged, identity_of
from talweg._inputs import PathName, Record, Records, records
from talweg.errors import UsageError

AnyModel = TypeVar("AnyModel", bound="Model")

BUILT_IN = "builtin:en"
"""In the place of a path, it names the English clause tagger that is in the module."""


class Model:
    """An open model file. Threads may share it, and it pickles as its path.

    If the file is replaced, it keeps the model that it opened. What would read the file again then
    raises `ModelError`.
    """

    _TASK: ClassVar[str]

    path: str
    """The file, as an absolute path."""
    training: Record | None = None
    """The figures of the run, if this object came from `train`."""

    def __init__(
        self,
        path: PathName,
        *,
        threads: int | None = None,
        precision: Literal["auto", "f32"] = "auto",
    ) -> None:
        """By default it uses all cores, and the fastest products that the processor has."""
        if threads is not None and not 1 <= threads <= 1024:
            raise UsageError(f"`threads` must be from 1 to 1024, not {threads}")
        if precision not in ("auto", "f32"):
            raise UsageError(f"`precision` must be 'auto' or 'f32', not {precision!r}")
        self.path = BUILT_IN if path == BUILT_IN else os.path.abspath(path)
        self._settings: dict[str, Any] = {"threads": threads, "precision": precision}
        self._identity = identity_of(self.path)
        self._shared = self._open()
        check_unchanged(self.path, self._identity)

    def info(self) -> Record:
        """What the file holds and how it was trained, as `talweg info` gives it."""
        return Command(["info"], [self], {}).one()

    def __fspath__(self) -> str:
        """So a model can be given wherever its file can."""
        check_unchanged(self.path, self._identity)
        return self.path

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._keywords()), (self.path,), (self._identity,)

    def __setstate__(self, state: tuple[Identity]) -> None:
        check_unchanged(self.path, *state)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r})"

    def _open(self) -> _native.OpenModel:
        return _native.OpenModel(self._TASK, self.path)

    def _keywords(self) -> dict[str, Any]:
        return self._settings

    def _command(self, name: str, arguments: Sequence[object], options: Record) -> Command:
        options = {"model": self.path} | self._settings | options
        return Command([self._TASK, name], arguments, options, [self._shared])

    @classmethod
    def _make(
        cls: type[AnyModel],
        words: Sequence[object],
        arguments: Sequence[object],
        output: PathName,
        options: Mapping[str, Any],
    ) -> AnyModel:
        """Runs a command that writes a model, and opens that."""
        flags = {"quiet": False, "output": output, **options}
        figures = Command([cls._TASK, *words], arguments, flags).one()
        model = cls(output, **{key: flags[key] for key in ("threads", "precision") if key in flags})
        model.training = figures
        return model


class RecordModel(Model):
    """A model that learns from records with a true value in each."""

    @classmethod
    def train(
        cls: type[AnyModel],
        data: Records,
        output: PathName,
        *,
        dev: Records | None = None,
        vectors: Any = None,
        **options: Any,
    ) -> AnyModel:
        """Trains, and saves the model as `output`. `options` are the flags of its `train`."""
        options |= {"dev": records("dev", dev), "vectors": _inputs.vectors(vectors)}
        return cls._make(["train"], [records("data", data)], output, options)

    def evaluate(self, data: Records, **options: Any) -> Record:
        """Measures it on records that have their true values."""
        return self._command("eval", [records("data", data)], options).one()
