"""What the models of all tasks share."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, Literal, TypeVar

from talweg import _native
from talweg._call import Call, Settings
from talweg._identity import Identity, check_unchanged, identity_of
from talweg._inputs import PathName, Record

Figures = TypeVar("Figures")
AnyModel = TypeVar("AnyModel", bound="Model[Any]")

BUILT_IN = "builtin:en"
"""In the place of a path, it names the English clause tagger that is in the module."""


class Model(Generic[Figures]):
    """An open model file. Threads may share it, and it pickles as its path.

    If the file is replaced, it keeps the model that it opened. What would read the file again then
    raises `ModelError`.
    """

    _TASK: ClassVar[str]

    path: str
    """The file, as an absolute path."""
    training: Figures | None = None
    """The figures of the run, if this object came from `train`."""

    def __init__(
        self,
        path: PathName,
        *,
        threads: int | None = None,
        precision: Literal["auto", "f32"] = "auto",
    ) -> None:
        """By default it uses all cores, and the fastest matmuls that the processor has."""
        self._settings = Settings.of(threads, precision)
        self.path = BUILT_IN if path == BUILT_IN else os.path.abspath(path)
        self._keywords: dict[str, Any] = {"threads": threads, "precision": precision}
        self._identity = identity_of(self.path)
        self._shared = self._open()
        check_unchanged(self.path, self._identity)

    def info(self) -> Record:
        """What the file holds and how it was trained, as `talweg info` gives it."""
        return Call("info", [self], {}).one(dict)

    def __fspath__(self) -> str:
        """So a model can be given wherever its file can."""
        check_unchanged(self.path, self._identity)
        return self.path

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            partial(type(self), **self._keywords, **self._further_keywords()),
            (self.path,),
            (self._identity,),
        )

    def __setstate__(self, state: tuple[Identity]) -> None:
        check_unchanged(self.path, *state)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r})"

    def _open(self) -> _native.OpenModel:
        return _native.OpenModel(self._TASK, self.path)

    def _further_keywords(self) -> dict[str, Any]:
        return {}

    def _call(self, name: str, arguments: Sequence[object], options: Mapping[str, Any]) -> Call:
        own = {"model": self._shared} | self._keywords
        return Call(f"{self._TASK} {name}", arguments, {**own, **options})

    @classmethod
    def _make(
        cls: type[AnyModel],
        name: str,
        arguments: Sequence[object],
        output: PathName,
        options: Mapping[str, Any],
    ) -> AnyModel:
        """Runs a command that writes a model, and opens that."""
        given = {"quiet": False, "output": output, **options}
        figures = Call(f"{cls._TASK} {name}", arguments, given).one(dict)
        model = cls(output, **{key: given[key] for key in ("threads", "precision") if key in given})
        model.training = figures
        return model
