"""The further keywords of each method. `talweg COMMAND --help` explains them, as flags."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Literal, TypeAlias, TypedDict

from talweg._call import Progress
from talweg._inputs import PathName, Texts

Layout: TypeAlias = Literal["text", "json", "csv"]
Optimizer: TypeAlias = Literal["adam", "adadelta", "adagrad"]
Preprocess: TypeAlias = Literal["none", "ccnet", "datatrove"]
Tokenize: TypeAlias = Literal["13a", "none", "char", "zh"]
Names: TypeAlias = str | Sequence[str]


class _Call(TypedDict, total=False):
    threads: int | None
    precision: Literal["auto", "f32"]
    progress: Callable[[Progress], object] | None
    quiet: bool
    encoding: str


class _Skipping(_Call, total=False):
    on_error: Literal["stop", "skip"]


class _Report(TypedDict, total=False):
    report: PathName | None


class _Run(_Report, total=False):
    time_limit: str | float | timedelta | None
    epochs: float | None
    steps: int | None
    resume: bool
    init: PathName | None
    seed: int | None
    batch_size: int | None
    learning_rate: float | None


class _Text(_Call, total=False):
    field: str | None
    format: Layout | None


class _Network(_Run, total=False):
    tokenizer: Literal["whitespace", "unicode", "ascii"] | None
    lowercase: bool
    min_count: int | None
    order: int | None
    embedding_dim: int | None
    no_taper: bool
    hidden: int | Sequence[int] | None
    activation: Literal["squared-relu", "relu", "tanh"] | None
    output_dim: int | None
    shortlist: int | None
    classes: int | None
    tree: Literal["learnt", "frequency"] | None
    tree_depth: int | None
    dropout: float | None
    weight_decay: float | None


class LmMix(_Text, total=False):
    shares: Sequence[float] | None


class LmTrain(LmMix, _Network, total=False):
    subwords: PathName | None
    bpe: int | None
    preprocess: Preprocess | None
    reverse: bool
    vocab: PathName | None
    arch: (
        Literal["hybrid", "feedforward", "log-bilinear", "recurrent", "pseudo-recurrent", "ngram"]
        | None
    )
    output_layer: Literal["soul", "shortlist", "full"] | None
    self_normalize: bool
    normalizer_weight: float | None
    prune: Sequence[int]
    memory: str | None
    cell: Literal["gru", "elman"] | None
    across_lines: bool
    pooling: Literal["sum", "max"] | None
    spaces: Literal["shared", "separate"] | None
    initialization: Literal["random", "one-vector", "reinit", "iterative"] | None


class LmEval(_Text, _Skipping, total=False):
    across_lines: bool


class LmFilter(_Text, _Skipping, total=False):
    keep: float | str | None
    max_perplexity: float | None
    min_perplexity: float | None
    max_oovs: float | str | None
    max_difference: float | None
    label: str | None
    min_probability: float | None
    dropped: PathName | None
    tokens: bool
    buckets: bool
    bucket_limits: Sequence[float]
    prefix: str
    fast: bool


class TmScore(_Skipping, total=False):
    alignment: Texts | None
    swap_alignment: bool


class TmTrain(TmScore, _Network, total=False):
    units: Literal["word", "phrase", "tuple"] | None


class _Paired(_Call, total=False):
    kaldi: bool
    in_order: bool


class _List(_Paired, _Report, total=False):
    beams: int | None
    source: Texts | None
    recombine: bool
    write_nbest: PathName | None
    fast: bool


class RescoreTune(_List, total=False):
    feature: Names
    tokenize: Tokenize | None
    lowercase: bool
    normalize: bool
    restarts: int | None
    seed: int | None


class RescoreApply(_List, total=False):
    lm_weight: float | None
    word_bonus: float | None
    models: Sequence[PathName]
    allow_other_models: bool


class _Transcripts(TypedDict, total=False):
    ref_field: str | None
    hyp_field: str | None
    blank_references: Literal["skip", "silence"] | None


class _Metric(_Paired, _Transcripts, total=False):
    format: Layout | Literal["trn", "srt", "ctm", "stm"] | None


class WerScore(_Metric, _Report, total=False):
    characters: bool
    words: bool
    normalize: bool
    english: bool
    like: Literal["jiwer", "sclite"] | None
    by: Names
    top: int | None
    show_errors: bool


class BleuScore(_Metric, total=False):
    tokenize: Tokenize | None
    lowercase: bool


class _Utterances(_Skipping, _Transcripts, total=False):
    hyp: PathName | None
    audio_field: str | None
    format: Layout | None


class WerTrain(_Utterances, _Run, total=False):
    normalize: bool
    characters: bool
    save_features: PathName | None
    no_audio: bool
    text_only: bool
    confidence: Names
    encoder: PathName | None
    language: str | None
    tags: str | None
    lexicon: PathName | None
    lm: PathName | None
    arch: str | None
    head: Literal["softmax", "relu"] | None
    label: Names
    networks: int | None
    optimizer: Optimizer | None


class WerEval(_Utterances, _Report, total=False):
    by: Names
    interval: int | None


class WerPredict(WerEval, total=False):
    words: bool
    summary: bool
    worst: int | None
    prefix: str
    confidence: Names
    encoder: PathName | None
    language: str | None


class WerSample(_Utterances, total=False):
    count: int | None
    seed: int | None


class WerEstimate(_Utterances, _Report, total=False):
    model: PathName | Sequence[PathName] | None
    by: Names
    width: float | None
    confidence: Names
    predicted: str | None
    normalize: bool
    characters: bool


class _Documents(_Skipping, total=False):
    text_field: str | None
    doc_field: str | None


class _Classifier(_Run, total=False):
    arch: str | None
    networks: int | None
    hidden: int | None
    l2: float | None
    dropout: float | None
    encoder: PathName | None
    freeze: bool | int | None
    encoder_rate: float | None


class _Clauses(_Documents, _Report, total=False):
    label_field: str | None
    genre_field: str | None
    genre: str | None
    format: Layout | Literal["xml"] | None


class ClauseTrain(_Clauses, _Classifier, total=False):
    distill: bool
    one_vs_rest: str | None
    no_segmenter: bool
    no_context: bool
    search: int | None
    layers: int | None
    optimizer: Optimizer | None


class ClauseTag(_Clauses, total=False):
    segment: bool
    lines: bool
    uncertain_first: bool
    any_language: bool
    prefix: str


class ClauseEval(_Clauses, total=False):
    other_label: str | None
    documents: PathName | None


class _Questions(_Documents, total=False):
    question_field: str | None
    answer_field: str | None
    candidates_field: str | None
    format: Layout | Literal["babi", "fasttext"] | None
    slots: Literal["goal", "state"]


class ReadTrain(_Questions, _Classifier, total=False):
    protocol: Literal["standard", "uniform", "adversarial"] | None
    corrupted: float | None
    exact: bool
    patience: int | None
    hops: int | None
    filters: int | None


class ReadAnswer(_Questions, total=False):
    question: Names
    candidates: str | None
    threshold: float
    probabilities: bool
    prefix: str


class ReadExplain(ReadAnswer, _Report): ...


class ReadEval(_Questions, _Report, total=False):
    masked: int | None
