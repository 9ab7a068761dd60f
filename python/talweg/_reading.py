from __future__ import annotations

from typing import Any

from talweg._inputs import Record, Records, records
from talweg._model import RecordModel


class Reader(RecordModel):
    """Answers questions on documents.

    A record has a `document` and a `question`, and its `answer` to train or evaluate.
    `evaluate` gives the `accuracy`, and more.
    """

    _TASK = "read"

    def answer(self, data: Records, **options: Any) -> list[Record]:
        """Each record again, with `predicted_answer` and `confidence`.

        With `question="..."`, or a list of them, the data may be bare documents.
        """
        return self._ask("answer", data, options)

    def explain(self, data: Records, **options: Any) -> list[Record]:
        """Like `answer`, with the effect of each of the document's `words`."""
        return self._ask("explain", data, options)

    def _ask(self, name: str, data: Records, options: Record) -> list[Record]:
        given = records("data", data, options.get("text_field", "document"))
        return self._command(name, [given], options).all()
