from __future__ import annotations

from typing import Any

from talweg import _inputs
from talweg._inputs import PathName, Record, Records, records
from talweg._model import Model


class Reader(Model):
    """Answers questions on documents.

    A record has a `document` and a `question`, and its `answer` to train or evaluate.
    """

    _TASK = "read"

    @classmethod
    def train(
        cls,
        data: Records,
        output: PathName,
        *,
        dev: Records | None = None,
        vectors: Any = None,
        **options: Any,
    ) -> Reader:
        """Trains on answered questions. See `talweg read train --help`."""
        options |= {"dev": records("dev", dev), "vectors": _inputs.vectors(vectors)}
        return cls._make(["train"], [records("data", data)], output, options)

    def answer(self, data: Records, **options: Any) -> list[Record]:
        """Each record again, with `predicted_answer` and `confidence`.

        With `question="..."`, or a list of them, the data may be bare documents.
        """
        return self._ask("answer", data, options)

    def explain(self, data: Records, **options: Any) -> list[Record]:
        """Like `answer`, with the effect of each of the document's `words`."""
        return self._ask("explain", data, options)

    def evaluate(self, data: Records, **options: Any) -> Record:
        """The `accuracy` on answered questions, and more."""
        return self._command("eval", [records("data", data)], options).one()

    def _ask(self, name: str, data: Records, options: Record) -> list[Record]:
        given = records("data", data, options.get("document_field", "document"))
        return self._command(name, [given], options).all()
