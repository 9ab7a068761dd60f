//! What can go wrong, and what a user should know.

use std::path::PathBuf;

use talweg_nn::file::FileError;
use talweg_session::{BadOption, Unfinished};
use talweg_text::{ErrorKind, Stopped, TextError, WriteError};
use talweg_train::TrainError;

use crate::kenlm::BinaryFault;

#[derive(Debug, thiserror::Error)]
pub enum LmError {
    #[error(
        "{0} has changed while it was being ranked, so the output is incomplete. Run the command again"
    )]
    Changed(String),
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Classifier(#[from] crate::ClassifierError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}, an ARPA file or a KenLM binary")]
    NotAModel(FileError),
    #[error(
        "{0} is no KenLM binary, and not an ARPA file: it does not start with a \\data\\ section"
    )]
    NotArpa(String),
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(transparent)]
    Train(#[from] TrainError),
    #[error(transparent)]
    Stopped(#[from] Stopped),
    #[error("{name} is empty: it has no words. Give a text, or name the --field that has it")]
    EmptyText { name: String },
    #[error("the dev text {name} shares no word with the training text. Use text of the same kind")]
    ForeignDev { name: String },
    #[error("no word occurs {min_count} times or more. Lower --min-count")]
    NoFrequentWord { min_count: u64 },
    #[error("the vocabulary {0} has no words. Give a file with one on each line")]
    EmptyVocabulary(String),
    #[error("the vocabulary {0} has none of the text's words. Check its letter case and language")]
    ForeignVocabulary(String),
    #[error(
        "{0} exists, and is not a shard that `lm filter` has written from this input. Name another output, or remove it first"
    )]
    InTheWay(PathBuf),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error("cannot keep a temporary file in {folder}: {source}. Check its free space")]
    Spool { folder: PathBuf, source: std::io::Error },
    #[error("the KenLM binary {path} {fault}")]
    Binary { path: PathBuf, fault: BinaryFault },
    #[error(
        "the KenLM binary has only the hashes of its words, as `build_binary -v` leaves it, so it can \
         do nothing but score. Use the ARPA file that it was built from"
    )]
    NoWordList,
    #[error(
        "a probing KenLM binary keeps only the hashes of its n-grams, so they cannot be listed. Use \
         the ARPA file that it was built from"
    )]
    NoNgramList,
    #[error(
        "the KenLM binary is damaged: it has an n-gram without its context. Copy or build it again"
    )]
    MissingContext,
    #[error(
        "the model's words are SentencePiece's pieces, and the text is not cut into them. Name the \
         .model file that came with it, as in --subwords en.sp.model"
    )]
    UncutText,
    #[error(
        "the sub-words of {subwords} are not those of the model {model}. Name the tokeniser that it \
         was trained with, or leave out --subwords"
    )]
    OtherSubwords { model: PathBuf, subwords: PathBuf },
    #[error(
        "{0} is in a format of IRSTLM's own. Turn it into an ARPA file with `compile-lm --text=yes`"
    )]
    IrstlmFormat(String),
    #[error(
        "{name}, line {line}: the bytes are not valid UTF-8. Convert the file with `lm import --encoding NAME`"
    )]
    ArpaEncoding { name: String, line: u64 },
    #[error(
        "the model {0} has no sub-words. Name one that has, a SentencePiece .model or a tokenizer.json"
    )]
    NoSubwords(PathBuf),
    #[error(
        "the model was trained with --reverse, so it scores only whole sentences. Use one that was not"
    )]
    Reversed,
    #[error("only an n-gram model can be pruned. `lm export --max-ngrams` makes one of any model")]
    NothingToPrune,
    #[error(
        "{0} n-grams of one order do not fit in memory. Use a lower order, more pruning or less text"
    )]
    TooManyNgrams(u64),
    #[error(
        "{0} and {1} cut text into different tokens, so they cannot be mixed. Train them with the \
         same --tokenizer, --lowercase, --reverse and sub-words"
    )]
    OtherTokenizer(PathBuf, PathBuf),
    #[error(
        "{0} is not a single network that predicts all its words, so --init cannot fine-tune it. Train a model on the new text, \
         and join the two with `lm mix`"
    )]
    NotANetwork(PathBuf),
    #[error(
        "the model would have {0} weights, which do not fit in memory. Raise --min-count, or lower \
         --embedding-dim, --output-dim or --hidden"
    )]
    TooLarge(usize),
    #[error(
        "{0} was trained on other text, or with another --dev, --init, --shares or way of \
         cutting words. Add --resume to the first command, or leave it out to start afresh"
    )]
    OtherCorpus(PathBuf),
    #[error("only a network has word vectors and classes, and not an n-gram model or a mixture")]
    NoVectors,
    #[error("the model has no vector for {0}. Only a word of its vocabulary has one")]
    NoVector(String),
    #[error(
        "influence is measured on a feed-forward network. Train one with `lm train --pooling max`"
    )]
    NoPlaces,
    #[error("{name} has no line of {places} words, as the model's context is. Give longer lines")]
    NoFullWindow { name: String, places: usize },
    #[error(
        "a mixture is quantised by its networks, and this has none. `lm export` merges it into one n-gram model, which can be"
    )]
    NothingToQuantize,
    #[error(
        "{0} was not trained for --fast. Leave that out, or train a model with `lm train --self-normalize`"
    )]
    NotFast(PathBuf),
    #[error(transparent)]
    Unfinished(#[from] Unfinished),
    #[error("{0}, such as {1}")]
    Diverged(TrainError, f32),
}

impl LmError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Text(error) => error.kind(),
            Self::File(error) => error.kind(),
            Self::Classifier(error) => error.kind,
            Self::Write(error) => error.kind(),
            Self::BadOption(_) => ErrorKind::Usage,
            Self::Train(error) => error.kind(),
            Self::Stopped(_) => ErrorKind::Interrupted,
            Self::Spool { .. } | Self::InTheWay(_) => ErrorKind::Io,
            Self::Unfinished(error) => error.kind(),
            Self::EmptyText { .. }
            | Self::NoVector(_)
            | Self::UncutText
            | Self::EmptyVocabulary(_)
            | Self::ForeignVocabulary(_)
            | Self::ForeignDev { .. }
            | Self::NoFrequentWord { .. }
            | Self::NoFullWindow { .. } => ErrorKind::Data,
            Self::TooManyNgrams(_) | Self::TooLarge(_) | Self::Diverged(..) => ErrorKind::Run,
            _ => ErrorKind::Model,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Warning {
    #[error(
        "the training text is very small ({0} tokens), so the model will do little but repeat it. \
         A useful one needs 100,000 words or more"
    )]
    TinyCorpus(usize),
    #[error("there is too little text to hold any out, so dev figures are on the training text")]
    NoDevText,
    #[error(
        "{:.1}% of the tokens in {name} are out of vocabulary (OOV). Check that it has the \
         language, letter case and tokenisation of the training text",
        100.0 * rate
    )]
    ManyUnknownWords { name: String, rate: f64 },
    #[error(
        "--time-limit left no time to read on, so the text after line {line} of {name} is not \
         used. To use it all, train afresh with more time"
    )]
    ReadingCutShort { name: String, line: u64 },
    #[error(
        "the counts of order {0} are too few or too regular to estimate discounts from, so 0.5, 1 \
         and 1.5 are used. That is usual for a tiny text or a closed vocabulary"
    )]
    FallbackDiscounts(String),
    #[error("an n-gram model has no use for {0}")]
    UnusedByNgram(String),
    #[error(
        "KenLM's formats do not record the tokeniser, lower-casing or sub-words. Text that is scored \
         with this file must be cut in the same way first"
    )]
    TokenizerLost,
    #[error(
        "{name} is small for its weight, so training ends after {epochs:.0} passes over it, with \
         {:.0}% of all the text unseen. To use more, lower its share in --shares",
        100.0 * unseen
    )]
    SmallForItsWeight { name: String, epochs: f64, unseen: f64 },
}

impl Warning {
    /// Text of the right kind has a few percent.
    pub(crate) fn are_many_unknown(oovs: u64, tokens: u64) -> bool {
        oovs as f64 > 0.1 * tokens as f64
    }

    /// A warning if the share of unknown words suggests a mismatch.
    pub fn about_unknown_words(name: &str, oovs: u64, tokens: u64) -> Option<Self> {
        let rate = oovs as f64 / tokens as f64;
        Self::are_many_unknown(oovs, tokens)
            .then(|| Self::ManyUnknownWords { name: name.into(), rate })
    }
}
