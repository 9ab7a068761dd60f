"""Data as commands take it. What is not in a file yet is written to a temporary one."""

from __future__ import annotations

import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from talweg.errors import DataError, MissingFileError, UsageError

PathName: TypeAlias = str | os.PathLike[str]
Record: TypeAlias = dict[str, Any]
Texts: TypeAlias = PathName | Iterable[str] | Iterable[os.PathLike[str]]
Records: TypeAlias = Texts | Iterable[Mapping[str, Any]]


@dataclass
class Input:
    """An argument that is one path, several `Path`s, or the data itself."""

    name: str
    value: Any
    suffix: str
    write: Callable[[Iterator[Any], Path], None]

    def paths(self, folder: Path) -> list[str]:
        value = self.value
        if value is None:
            return []
        if isinstance(value, str) and any(map(str.isspace, value)) and not os.path.exists(value):
            raise MissingFileError(
                f"`{self.name}` is taken as a path, and there is no file {value[:80]!r}. "
                "To give the text itself, put it in a list"
            )
        if isinstance(value, str | os.PathLike):
            return [os.fspath(value)]
        if isinstance(value, list | tuple) and value and all(map(_names_file, value)):
            raise UsageError(
                f"`{self.name}` lists the names of files. To read those, give them as "
                "pathlib.Path; to take the names as text, give iter() of the list"
            )
        items = iter(value)
        first = list(itertools.islice(items, 1))
        if first and isinstance(first[0], os.PathLike):
            return [os.fspath(path) for path in (*first, *items)]
        path = folder / f"{self.name}{self.suffix}"
        self.write(itertools.chain(first, items), path)
        return [str(path)]


def lines(name: str, value: Any) -> Input:
    """Each text is one line, whatever line ends it holds."""

    def write(texts: Iterator[Any], path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="\n") as out:
            for number, text in enumerate(texts, 1):
                if not isinstance(text, str):
                    raise DataError(f"`{name}`, item {number}: expected a str, not {type(text)}")
                out.write(_one_line(text) + "\n")

    return Input(name, value, ".txt", write)


def texts(name: str, value: Any, options: Record) -> Input:
    """For a command that takes lines or records. A `str` is a line, even if it looks like JSON."""
    if options.get("format") in ("text", "plain"):
        return lines(name, value)
    given = records(name, value, options.get("field") or "text")

    def write(items: Iterator[Any], path: Path) -> None:
        given.write((_one_line(own) if isinstance(own, str) else own for own in items), path)

    return replace(given, write=write)


def whole_text(name: str, text: str) -> Input:
    def write(_: Iterator[Any], path: Path) -> None:
        path.write_bytes(text.encode())

    return Input(name, (), ".txt", write)


def records(name: str, value: Any, text_field: str | None = None) -> Input:
    """A bare text stands for a record with just the `text_field`."""
    if isinstance(value, Mapping):
        value = [value]
    elif hasattr(value, "columns") and hasattr(value, "iloc"):
        # Iterating over a pandas table gives the names of its columns.
        value = value.to_dict("records")

    def write(items: Iterator[Any], path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="\n") as out:
            for number, item in enumerate(items, 1):
                if text_field and isinstance(item, str):
                    item = {text_field: item.rstrip("\r\n")}
                try:
                    out.write(_json_line(item, path.with_name(f"{name}-{number}.wav")))
                except (TypeError, ValueError) as error:
                    raise DataError(f"`{name}`, item {number}: {error}") from None

    return Input(name, value, ".jsonl", write)


def vectors(value: Any) -> Input:
    """A file, a mapping from words to arrays, or a pair of words and a matrix."""

    def write(_: Iterator[Any], path: Path) -> None:
        from talweg._arrays import write_vectors

        write_vectors(value, path)

    is_file = value is None or isinstance(value, str | os.PathLike)
    return Input("vectors", value if is_file else (), ".bin", write)


def _one_line(text: str) -> str:
    return text.rstrip("\r\n").replace("\r", " ").replace("\n", " ")


def _names_file(item: object) -> bool:
    return isinstance(item, str) and os.path.isfile(item)


def _json_line(record: object, audio_path: Path) -> str:
    if not isinstance(record, Mapping):
        raise TypeError(f"expected a dict, not {type(record)}")
    # pandas marks an empty cell with NaN, which JSON lacks.
    plain = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in record.items()}
    if not isinstance(plain.get("audio"), str | os.PathLike | None):
        from talweg._arrays import write_audio

        write_audio(record, audio_path)
        plain["audio"] = audio_path
    return json.dumps(plain, ensure_ascii=False, allow_nan=False, default=_plain) + "\n"


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
