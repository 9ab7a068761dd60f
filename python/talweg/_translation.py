from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from talweg._inputs import PathName, Record, Texts, lines
from talweg._model import Model
from talweg.errors import UsageError


class TranslationModel(Model):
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
        **options: Any,
    ) -> TranslationModel:
        """Trains on sentences and their translations. See `talweg tm train --help`.

        `dev` is `(source, target)`, or `(source, target, alignment)`.
        """
        words: list[object] = ["train"]
        if dev is not None:
            if isinstance(dev, str) or len(dev) not in (2, 3):
                raise UsageError("`dev` must be (source, target), or (source, target, alignment)")
            words += ["--dev", *map(lines, ("dev_source", "dev_target", "dev_alignment"), dev)]
        return cls._make(words, [], output, _with_pairs(source, target, options))

    def score(self, source: Texts, target: Texts, **options: Any) -> list[Record]:
        """A record for each pair. The higher its `fit`, the more it looks like a translation."""
        return self._command("score", [], _with_pairs(source, target, options)).all()

    def evaluate(self, source: Texts, target: Texts, **options: Any) -> Record:
        """The `perplexity` of the pairs, and more."""
        return self._command("eval", [], _with_pairs(source, target, options)).one()


def _with_pairs(source: Texts, target: Texts, options: Record) -> Record:
    texts = {"source": source, "target": target, "alignment": options.get("alignment")}
    return options | {name: lines(name, value) for name, value in texts.items()}
