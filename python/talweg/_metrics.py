import os
from typing import Any

from talweg._command import Command
from talweg._inputs import Record, Texts, lines


def wer(references: Texts, hypotheses: Texts, **options: Any) -> Record:
    """The word error rate `wer`, as jiwer counts it. See `talweg wer score --help`."""
    return _score("wer", references, hypotheses, options)


def bleu(references: Texts, hypotheses: Texts, **options: Any) -> Record:
    """The corpus `bleu`, as sacreBLEU counts it. See `talweg bleu score --help`."""
    return _score("bleu", references, hypotheses, options)


def _score(metric: str, references: Texts, hypotheses: Texts, options: Record) -> Record:
    # Texts given in Python are never taken for records, or for lines with ids.
    if not isinstance(hypotheses, str | os.PathLike) and "kaldi" not in options:
        options.setdefault("format", "text")
    texts = [lines("references", references), lines("hypotheses", hypotheses)]
    return Command([metric, "score"], texts, options).one()
