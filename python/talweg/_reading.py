from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from talweg import _inputs
from talweg._inputs import PathName, Record, Records, Vectors, records
from talweg._model import Model
from talweg.options import ReadAnswer, ReadEval, ReadExplain, ReadTrain
from talweg.results import ReadEvaluation, ReadTraining

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Reader(Model[ReadTraining]):
    """Answers questions on documents, or labels texts.

    A record has a `document` and a `question`, and its `answer` to train or evaluate. For a
    classifier, `text` and `label` are enough.
    """

    _TASK = "read"

    @classmethod
    def train(
        cls,
        data: Records,
        output: PathName,
        *,
        dev: Records | None = None,
        vectors: Vectors | None = None,
        **options: Unpack[ReadTrain],
    ) -> Reader:
        """Trains, and saves the model as `output`. See `talweg read train --help`."""
        given = {**options, "dev": records("dev", dev), "vectors": _inputs.vectors(vectors)}
        return cls._make("train", [records("data", data)], output, given)

    def evaluate(self, data: Records, **options: Unpack[ReadEval]) -> ReadEvaluation:
        """The `accuracy` on records that have their true values, and more."""
        return self._call("eval", [records("data", data)], options).one(ReadEvaluation)

    def answer(self, data: Records, **options: Unpack[ReadAnswer]) -> list[Record]:
        """Each record again, with `predicted_answer` and `confidence`.

        With `question="..."`, or a list of them, the data may be bare documents.
        """
        return self._ask("answer", data, options)

    def explain(self, data: Records, **options: Unpack[ReadExplain]) -> list[Record]:
        """Like `answer`, with the effect of each of the document's `words`."""
        return self._ask("explain", data, options)

    def _ask(self, name: str, data: Records, options: Mapping[str, Any]) -> list[Record]:
        given = records("data", data, options.get("text_field") or "document")
        return self._call(name, [given], options).all()
