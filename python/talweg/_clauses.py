from __future__ import annotations

from typing import Any

from talweg import _inputs
from talweg._inputs import PathName, Record, Records, records, whole_text
from talweg._model import Model


class ClauseTagger(Model):
    """Cuts text into clauses, and labels their types.

    A record has a clause's `text`, and its `label` to train or evaluate; `doc` and `genre` help.
    """

    _TASK = "clause"

    @classmethod
    def train(
        cls,
        data: Records,
        output: PathName,
        *,
        dev: Records | None = None,
        vectors: Any = None,
        **options: Any,
    ) -> ClauseTagger:
        """Trains on labelled clauses, in their order. See `talweg clause train --help`."""
        options |= {"dev": records("dev", dev), "vectors": _inputs.vectors(vectors)}
        return cls._make(["train"], [records("data", data)], output, options)

    def tag(self, data: Records, **options: Any) -> list[Record]:
        """Each clause with its `predicted_label` and `probabilities`.

        A record or a text is one clause, or with `segment=True` a document to cut into clauses.
        """
        given = records("data", data, options.get("text_field", "text"))
        return self._command("tag", [given], options).all()

    def tag_text(self, text: str, **options: Any) -> list[Record]:
        """Cuts one text into clauses and labels them. `text[begin:end]` is a clause."""
        options["format"] = "text"
        return self._command("tag", [whole_text("text", text)], options).all()

    def evaluate(self, data: Records, **options: Any) -> Record:
        """The `accuracy` on labelled clauses, and more."""
        return self._command("eval", [records("data", data)], options).one()
