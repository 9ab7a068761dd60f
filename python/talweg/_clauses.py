from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from talweg import _inputs
from talweg._inputs import PathName, Record, Records, Vectors, records, whole_text
from talweg._model import BUILT_IN, Model
from talweg.options import ClauseEval, ClauseTag, ClauseTrain
from talweg.results import ClauseEvaluation, ClauseTraining

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ClauseTagger(Model[ClauseTraining]):
    """Cuts text into clauses, and labels their types.

    A record has a clause's `text`, and its `label` to train or evaluate; `doc` and `genre` help.
    Clauses keep their order.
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

    @classmethod
    def train(
        cls,
        data: Records,
        output: PathName,
        *,
        dev: Records | None = None,
        vectors: Vectors | None = None,
        **options: Unpack[ClauseTrain],
    ) -> ClauseTagger:
        """Trains, and saves the model as `output`. See `talweg clause train --help`."""
        given = {**options, "dev": records("dev", dev), "vectors": _inputs.vectors(vectors)}
        return cls._make("train", [records("data", data)], output, given)

    def evaluate(self, data: Records, **options: Unpack[ClauseEval]) -> ClauseEvaluation:
        """The `accuracy` on records that have their true values, and more."""
        return self._call("eval", [records("data", data)], options).one(ClauseEvaluation)

    def tag(self, data: Records, **options: Unpack[ClauseTag]) -> list[Record]:
        """Each clause with its `predicted_label` and `probabilities`.

        A record or a text is one clause, or with `segment=True` a document to cut into clauses.
        """
        given = records("data", data, options.get("text_field") or "text")
        return self._call("tag", [given], options).all()

    def tag_text(self, text: str, **options: Unpack[ClauseTag]) -> list[Record]:
        """Cuts one text into clauses and labels them. `text[begin:end]` is a clause."""
        options["format"] = "text"
        return self._call("tag", [whole_text("text", text)], options).all()
