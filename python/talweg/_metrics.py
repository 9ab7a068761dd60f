from __future__ import annotations

import os
from typing import TYPE_CHECKING

from talweg._call import Call
from talweg._inputs import Record, Texts, lines
from talweg.options import BleuScore, WerScore
from talweg.results import Bleu, Wer

if TYPE_CHECKING:
    from typing_extensions import Unpack


def wer(references: Texts, hypotheses: Texts, **options: Unpack[WerScore]) -> Wer:
    """The word error rate `wer`, as jiwer counts it. See `talweg wer score --help`."""
    return _score("wer", references, hypotheses, {**options}).one(Wer)


def bleu(references: Texts, hypotheses: Texts, **options: Unpack[BleuScore]) -> Bleu:
    """The corpus `bleu`, as sacreBLEU counts it. See `talweg bleu score --help`."""
    return _score("bleu", references, hypotheses, {**options}).one(Bleu)


def _score(metric: str, references: Texts, hypotheses: Texts, options: Record) -> Call:
    # Texts given in Python are never taken for records, or for lines with ids.
    if not isinstance(hypotheses, str | os.PathLike) and "kaldi" not in options:
        options.setdefault("format", "text")
    keys = ("reference", "hypotheses") if metric == "wer" else ("references", "hypothesis")
    texts = lines("references", references), lines("hypotheses", hypotheses)
    return Call(f"{metric} score", [], options | dict(zip(keys, texts, strict=True)))
