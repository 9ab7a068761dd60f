"""Small neural language tools that train on a CPU in minutes.

    model = talweg.LanguageModel.train("corpus.txt", "model.talweg", time_limit="5m")
    model.score("the river rose").perplexity

Data is a path, or an iterable of texts or records. Further keywords are the flags of the `talweg`
command, with `_` for `-`, and results have the keys of its JSON.
"""

from talweg import _native
from talweg._clauses import ClauseTagger
from talweg._command import run
from talweg._error_rates import WerPredictor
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
    "run",
    "wer",
]

# Pickles name a class by its module, so that must be the public one.
for _name in __all__:
    globals()[_name].__module__ = __name__
