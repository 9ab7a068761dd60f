"""Small neural language tools that train on a CPU in minutes.

    model = talweg.LanguageModel.train("corpus.txt", "model.talweg", time_limit="5m")
    model.score("the river rose").perplexity

Data is a path, or an iterable of texts or records. `talweg.options` lists each method's further
keywords, and `talweg.results` the keys of its result.
"""

from talweg import _native, options, results
from talweg._call import Progress, run
from talweg._clauses import ClauseTagger
from talweg._error_rates import WerPredictor, estimate_wer, rank_transcripts, sample_transcripts
from talweg._language import LanguageModel, Score, WordScore
from talweg._metrics import bleu, wer
from talweg._reading import Reader
from talweg._rescoring import Rescorer
from talweg._translation import TranslationModel
from talweg.errors import (
    DataError,
    FileError,
    MissingFileError,
    ModelError,
    RunError,
    TalwegError,
    UsageError,
)

__version__: str = _native.VERSION
__all__ = [
    "ClauseTagger",
    "DataError",
    "FileError",
    "LanguageModel",
    "MissingFileError",
    "ModelError",
    "Progress",
    "Reader",
    "Rescorer",
    "RunError",
    "Score",
    "TalwegError",
    "TranslationModel",
    "UsageError",
    "WerPredictor",
    "WordScore",
    "bleu",
    "estimate_wer",
    "options",
    "rank_transcripts",
    "results",
    "run",
    "sample_transcripts",
    "wer",
]

# Pickles name a class by its module, so that must be the public one.
for _name in set(__all__) - {"options", "results"}:
    globals()[_name].__module__ = __name__
