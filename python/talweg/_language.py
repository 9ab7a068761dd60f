from __future__ import annotations

import itertools
import os
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from talweg import _native
from talweg._call import Call
from talweg._inputs import PathName, Record, Records, records, texts
from talweg._model import Model
from talweg.errors import UsageError
from talweg.options import LmEval, LmFilter, LmMix, LmTrain
from talweg.results import LmEvaluation, LmTraining

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

SCORES = [("log10_prob", "d"), ("tokens", "q"), ("oovs", "q"), ("perplexity", "d")]
TEXTS_AT_ONCE = 1 << 14


class Score(NamedTuple):
    """Sums over the tokens of a text: its words, and an end-of-sentence token for each sentence."""

    log10_prob: float
    tokens: int
    oovs: int
    perplexity: float


class WordScore(NamedTuple):
    """A token as the model saw it."""

    word: str
    log10_prob: float
    oov: bool


class LanguageModel(Model[LmTraining]):
    """A network, an n-gram model, a mixture or an ARPA file. It scores each line on its own."""

    _TASK = "lm"

    def __init__(
        self,
        path: PathName,
        *,
        fast: bool = False,
        threads: int | None = None,
        precision: Literal["auto", "f32"] = "auto",
    ) -> None:
        """`fast` scores at an n-gram model's speed. It needs training with `self_normalize`."""
        self._fast = fast
        super().__init__(path, threads=threads, precision=precision)

    @classmethod
    def train(
        cls,
        text: Records,
        output: PathName,
        *,
        dev: Records | None = None,
        **options: Unpack[LmTrain],
    ) -> LanguageModel:
        """Trains, and saves the model as `output`. See `talweg lm train --help`.

        `text` is a file, a folder, records, or strings that each count as a line of a file.
        Ctrl-C saves the best model so far and raises `KeyboardInterrupt`; `resume=True` goes on.
        """
        given = {**options, "dev": texts("dev", dev, options)}
        return cls._make("train", [texts("text", text, options)], output, given)

    @classmethod
    def mix(
        cls,
        models: Sequence[PathName],
        output: PathName,
        *,
        dev: Records | None = None,
        **options: Unpack[LmMix],
    ) -> LanguageModel:
        """Interpolates models, with given `shares` or those that suit the `dev` text best."""
        return cls._make("mix", models, output, {**options, "dev": texts("dev", dev, options)})

    def score(self, line: str) -> Score:
        """Scores one line. For many, `score_batch` is several times as fast."""
        layout = "".join(code for _, code in SCORES)
        return Score(*struct.unpack(layout, self._native.score_batch([line], False)))

    def score_batch(self, lines: Iterable[str]) -> np.recarray[Any, Any]:
        """A row for each line, with the fields of `Score`: `scores.perplexity` is an array."""
        return self._score_all(lines, as_documents=False)

    def score_documents(self, documents: Iterable[str]) -> np.recarray[Any, Any]:
        """Like `score_batch`, but with the perplexity by which `filter` ranks each text."""
        return self._score_all(documents, as_documents=True)

    def score_words(self, line: str) -> list[WordScore]:
        """A score for each token, `</s>` last."""
        return [WordScore(*word) for word in self._native.score_words(line)]

    def next_words(self, start: str = "", top: int = 10) -> list[tuple[str, float]]:
        """The likeliest words after the start of a sentence, with probabilities. 0 lists all."""
        if top < 0:
            raise UsageError(f"`top` must be 0 or more, not {top}")
        return self._native.next_words(start, top)

    def evaluate(self, text: Records, **options: Unpack[LmEval]) -> LmEvaluation:
        """The `perplexity` of a text, and more. It is always exact."""
        given = {**options, "model": self if self._fast else self._shared}
        return self._call("eval", [texts("text", text, options)], given).one(LmEvaluation)

    def filter(
        self, documents: Records, *, against: PathName | None = None, **options: Unpack[LmFilter]
    ) -> Iterator[Record]:
        """The documents that pass, each with its `perplexity`. See `talweg lm filter --help`.

        The bounds are options such as `keep=30` or `keep="0.5%"`, and `max_perplexity=500`.
        Texts come back as records. The work is done as they are asked for.
        """
        return self._filter(documents, against, options).each()

    def vocabulary(self) -> list[str]:
        """Its words or sub-words, after `</s>` and `<unk>`."""
        return self._native.vocabulary()

    def vectors(
        self, space: Literal["context", "prediction"] = "context"
    ) -> tuple[list[str], NDArray[np.float32]]:
        """A network's words, and a matrix with a row for each. Other tasks train from the pair."""
        import numpy as np

        if space not in ("context", "prediction"):
            raise UsageError(f"`space` must be 'context' or 'prediction', not {space!r}")
        words, values = self._native.vectors(space == "prediction")
        return words, np.frombuffer(values, np.float32).reshape(len(words), -1)

    def __contains__(self, word: str) -> bool:
        return self._native.knows(word)

    def _open(self) -> _native.OpenModel:
        self._native = _native.LanguageModel(self.path, self._fast, self._settings)
        return self._native.shared()

    def _further_keywords(self) -> dict[str, Any]:
        return {"fast": self._fast}

    def _filter(self, documents: Records, against: object, options: Mapping[str, Any]) -> Call:
        given = records("documents", documents, options.get("field") or "text")
        given = replace(given, is_read_twice=options.get("keep") is not None)
        # An open model cannot be made fast, so its file is opened again.
        models = {"model": self, "against": against}
        if not options.get("fast"):
            models = {
                k: v._shared if isinstance(v, LanguageModel) else v for k, v in models.items()
            }
        return self._call("filter", [given], {**options, **models})

    def _score_all(self, given: Iterable[str], as_documents: bool) -> np.recarray[Any, Any]:
        import numpy as np

        if isinstance(given, str | bytes | os.PathLike):
            raise UsageError("give a list or another iterable of texts, such as an open file")
        rest, rows = iter(given), bytearray()
        while block := list(itertools.islice(rest, TEXTS_AT_ONCE)):
            rows += self._native.score_batch(block, as_documents)
        return np.frombuffer(rows, np.dtype(SCORES)).view(np.recarray)
