from __future__ import annotations

from typing import Any, Literal

from talweg._inputs import PathName, Record, Records, records, whole_text
from talweg._model import BUILT_IN, RecordModel


class ClauseTagger(RecordModel):
    """Cuts text into clauses, and labels their types.

    A record has a clause's `text`, and its `label` to train or evaluate; `doc` and `genre` help.
    Clauses keep their order. `evaluate` gives the `accuracy`, and more.
    """

    _TASK = "clause"

    def __init__(
        self,
        path: PathName = BUILT_IN,
        *,
        threads: int | None = None,
        precision: Literal["auto", "f32"] = "auto",
    ) -> None:
        """Without a path, it is the ready-made tagger for English."""
        super().__init__(path, threads=threads, precision=precision)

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
