from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from talweg._inputs import PathName, Record, Texts, lines
from talweg._model import Model
from talweg.errors import UsageError
from talweg.options import TmScore, TmTrain
from talweg.results import LmTraining, PairScore, TmEvaluation

if TYPE_CHECKING:
    from typing_extensions import Unpack


class TranslationModel(Model[LmTraining]):
    """Scores sentence pairs. It writes no translations."""

    _TASK = "tm"

    @classmethod
    def train(
        cls,
        source: Texts,
        target: Texts,
        output: PathName,
        *,
        dev: Sequence[Texts] | None = None,
        **options: Unpack[TmTrain],
    ) -> TranslationModel:
        """Trains on sentences and their translations. See `talweg tm train --help`.

        `dev` is `(source, target)`, or `(source, target, alignment)`.
        """
        given = _with_pairs(source, target, options)
        if dev is not None:
            if isinstance(dev, str) or len(dev) not in (2, 3):
                raise UsageError("`dev` must be (source, target), or (source, target, alignment)")
            given["dev"] = list(map(lines, ("dev source", "dev target", "dev alignment"), dev))
        return cls._make("train", [], output, given)

    def score(self, source: Texts, target: Texts, **options: Unpack[TmScore]) -> list[PairScore]:
        """A record for each pair. The higher its `fit`, the more it looks like a translation."""
        return self._call("score", [], _with_pairs(source, target, options)).all()

    def evaluate(self, source: Texts, target: Texts, **options: Unpack[TmScore]) -> TmEvaluation:
        """The `perplexity` of the pairs, and more."""
        return self._call("eval", [], _with_pairs(source, target, options)).one(TmEvaluation)


def _with_pairs(source: Texts, target: Texts, options: Mapping[str, Any]) -> Record:
    texts = {"source": source, "target": target, "alignment": options.get("alignment")}
    return dict(options) | {name: lines(name, value) for name, value in texts.items()}
