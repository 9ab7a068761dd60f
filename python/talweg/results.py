"""The keys of each method's result, which are those of the command's `--json`.

A result that passes a record's own fields through is a plain dict.
"""

from typing import Literal, TypedDict

from talweg._inputs import Record


class _Warned(TypedDict, total=False):
    warnings: list[str]


class _Training(_Warned):
    ending: Literal["finished", "early_stop", "time_limit"]
    seconds: float


class LmTraining(_Training, total=False):
    """A network has all but `ngrams`. A mixture has the last three, and `dev_perplexity`."""

    dev_perplexity: float | None
    train_tokens: int
    ngrams: list[int]
    fast_error: float
    steps: int
    epochs: float
    words_per_second: float
    gflops: float
    instruction_set: str
    weights: list[float]
    dev_perplexities: list[float] | None
    vocabulary_size: int


class _Perplexities(TypedDict):
    tokens: int
    oovs: int
    perplexity: float
    perplexity_without_oovs: float


class LmFiltering(TypedDict, total=False):
    documents: int
    kept_documents: int
    tokens: int
    kept_tokens: int
    highest_kept_perplexity: float | None
    bucket_limits: list[float]
    shards: int
    shards_done_before: int


class LmEvaluation(_Perplexities, total=False):
    perplexity_per_word: float
    skipped_lines: int


class TmEvaluation(_Perplexities):
    pairs: int
    target_perplexity: float
    fit: float


class PairScore(TypedDict, total=False):
    line: int
    fit: float
    log10_prob: float
    target_log10_prob: float
    spelling_log10_prob: float
    tokens: int
    oovs: int
    alignment: str


class Rescoring(TypedDict):
    metric: Literal["wer", "bleu"]
    sentences: int
    changed: int
    first_pass: float
    rescored: float
    oracle: float
    difference_interval: list[float]
    p_value: float


class Tuning(Rescoring):
    weights: dict[str, float]


class Choice(TypedDict):
    id: str
    text: str
    rank: int
    score: float


class Wer(_Warned, total=False):
    wer: float
    substitutions: int
    deletions: int
    insertions: int
    words: int
    interval: list[float]
    by: dict[str, list[Record]]
    commonest: dict[str, list[Record]]
    unit: Literal["word", "character"]
    like: Literal["jiwer", "sclite"]
    utterances: list[Record]
    systems: list[Record]
    comparisons: list[Record]


class Bleu(TypedDict):
    bleu: float
    precisions: list[float]
    brevity_penalty: float
    hypothesis_length: int
    reference_length: int
    tokenize: str


class WerTraining(_Training):
    dev_mae: float
    dev_mae_of: Record
    utterances: int
    dev_utterances: int
    epochs: float


class WerEstimation(_Warned, total=False):
    estimated_wer: float
    interval: list[float]
    utterances: int
    checked: int
    sample_wer: float
    more_checks: int
    wanted_width: float
    by: dict[str, list[Record]]


class WerEvaluation(_Warned, total=False):
    utterances: int
    mae: float
    rmse: float
    kendall: float | None
    pearson: float | None
    true_wer: float
    estimated_wer: float
    coverage: float
    by: dict[str, list[Record]]
    label_accuracy: dict[str, float]
    word_auc: float


class _ClassifierTraining(_Training):
    dev_accuracy: float
    constant_accuracy: float
    epochs: float


class ClauseTraining(_ClassifierTraining, total=False):
    dev_boundary_f1: float | None
    clauses: int
    dev_clauses: int
    trials: list[Record]


class ClauseEvaluation(_Warned):
    clauses: int
    accuracy: float
    macro_f1: float
    classes: list[Record]
    without_other: Record | None
    other_label: str | None
    by_genre: list[Record]
    confusion: Record
    boundaries: Record | None


class ReadTraining(_ClassifierTraining):
    questions: int
    dev_questions: int
    networks: int
    linear_accuracy: float | None
    attacks: Record | None


class ReadEvaluation(_Warned):
    questions: int
    accuracy: float | None
    mean_confidence: float | None
    macro_f1: float | None
    by_answer: dict[str, Record]
    confusion: Record | None
    by_question: dict[str, Record]
    calibration_error: float
    calibration: list[Record]
    thresholds: list[Record]
    masking: Record | None
