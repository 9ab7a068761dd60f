"""Data as commands take it: paths, or bytes that are made as the command reads them."""

from __future__ import annotations

import itertools
import json
import math
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from talweg import _native
from talweg.errors import DataError, MissingFileError, UsageError

PathName: TypeAlias = str | os.PathLike[str]
Record: TypeAlias = dict[str, Any]
Texts: TypeAlias = PathName | Iterable[str] | Iterable[os.PathLike[str]]
Records: TypeAlias = Texts | Iterable[Mapping[str, Any]]
Vectors: TypeAlias = PathName | Mapping[str, Any] | tuple[Sequence[str], Any]
Sound: TypeAlias = tuple[str, int, bytes]

BLOCK_BYTES = 1 << 18
BLOCK_SECONDS = 0.1


@dataclass
class Input:
    """An argument that is one path, several `Path`s, or the data itself."""

    name: str
    value: Any
    content: Literal["text", "records", "bytes"]
    encode: Callable[[Any], bytes]
    """Gives the bytes of one item."""
    has_sound: bool = False
    is_read_twice: bool = False

    def opened(self, ask: Callable[[Callable[[], bytes]], bytes | None], stack: ExitStack) -> Any:
        """Its path or paths, or else its data. `ask` runs a function on the calling thread."""
        value = self.value
        if value is None:
            return []
        self._check_for_slips()
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)

        # `dev=islice(rows, 1000)` must take its rows before the training data takes the rest.
        items = iter(list(value) if self.name.startswith("dev") else value)
        first = list(itertools.islice(items, 1))
        items = itertools.chain(first, items)
        if first and isinstance(first[0], os.PathLike):
            paths = [os.fspath(path) for path in items]
            return paths if len(paths) > 1 else paths[0]

        name = f"`{self.name}`"
        blocks = stack.enter_context(closing(self._blocks(items, lambda s: data.attach_sound(*s))))
        if self.is_read_twice and isinstance(value, list | tuple):
            return _native.Data(name, self.content, b"".join(blocks))
        data: _native.Data = _native.Data(
            name, self.content, lambda: ask(lambda: next(blocks, b""))
        )
        return data

    def _check_for_slips(self) -> None:
        value = self.value
        if isinstance(value, str) and any(map(str.isspace, value)) and not os.path.exists(value):
            raise MissingFileError(
                f"`{self.name}` is taken as a path, and there is no file {value[:80]!r}. "
                "To give the text itself, put it in a list"
            )
        if isinstance(value, list | tuple) and value and all(map(_names_file, value)):
            raise UsageError(
                f"`{self.name}` lists the names of files. To read those, give them as "
                "pathlib.Path; to take the names as text, give iter() of the list"
            )

    def _is_sound(self, audio: object) -> bool:
        """Samples are no field to pass through, whether or not the task listens to them."""
        if self.has_sound:
            return isinstance(audio, Iterable) and not isinstance(audio, str)
        samples = audio.get("array") if isinstance(audio, Mapping) else audio
        return getattr(samples, "ndim", 0) > 0

    def _blocks(
        self, items: Iterator[Any], attach: Callable[[Sound], None]
    ) -> Generator[bytes, None, None]:
        block, size, started = bytearray(), 0, time.monotonic()
        for number, item in enumerate(items, 1):
            try:
                if isinstance(item, Mapping) and self._is_sound(item.get("audio")):
                    from talweg._arrays import sound_of

                    record, item = item, {k: v for k, v in item.items() if k != "audio"}
                    if self.has_sound:
                        item["audio"] = f"item {number}"
                        rate, samples = sound_of(record)
                        attach((item["audio"], rate, samples))
                        size += len(samples)
                block += self.encode(item)
            except (TypeError, ValueError) as error:
                raise DataError(f"`{self.name}`, item {number}: {error}") from None
            if size + len(block) >= BLOCK_BYTES or time.monotonic() - started > BLOCK_SECONDS:
                yield bytes(block)
                block, size, started = bytearray(), 0, time.monotonic()
        yield bytes(block)


def lines(name: str, value: Any) -> Input:
    """Each text is one line, whatever line ends it holds."""

    def encode(text: object) -> bytes:
        if not isinstance(text, str):
            raise TypeError(f"expected a str, not {type(text)}")
        return _one_line(text).encode() + b"\n"

    return Input(name, value, "text", encode)


def texts(name: str, value: Any, options: Mapping[str, Any]) -> Input:
    """For a command that takes lines or records. A `str` is a line, even if it looks like JSON."""
    if options.get("format") in ("text", "plain"):
        return lines(name, value)
    given = records(name, value, options.get("field") or "text")
    return replace(
        given, encode=lambda own: given.encode(_one_line(own) if isinstance(own, str) else own)
    )


def whole_text(name: str, text: str) -> Input:
    return Input(name, iter([text]), "text", str.encode)


def records(name: str, value: Any, text_field: str | None = None) -> Input:
    """A bare text stands for a record with just the `text_field`."""
    if isinstance(value, Mapping):
        value = [value]
    elif hasattr(value, "columns") and hasattr(value, "iloc"):
        # Iterating over a pandas table gives the names of its columns.
        value = value.to_dict("records")

    def encode(item: object) -> bytes:
        if text_field and isinstance(item, str):
            item = {text_field: item.rstrip("\r\n")}
        if not isinstance(item, Mapping):
            raise TypeError(f"expected a dict, not {type(item)}")
        # pandas marks an empty cell with NaN, which JSON lacks.
        plain = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in item.items()}
        line = json.dumps(plain, ensure_ascii=False, allow_nan=False, default=_plain)
        return line.encode() + b"\n"

    return Input(name, value, "records", encode)


def vectors(value: Vectors | None) -> Input:
    if value is None or isinstance(value, str | os.PathLike):
        return Input("vectors", value, "bytes", bytes)
    from talweg._arrays import word2vec

    return Input("vectors", [word2vec(value)], "bytes", bytes, is_read_twice=True)


def _one_line(text: str) -> str:
    return text.rstrip("\r\n").replace("\r", " ").replace("\n", " ")


def _names_file(item: object) -> bool:
    return isinstance(item, str) and os.path.isfile(item)


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
