use talweg_nn::file::FileError;
use talweg_nn::graph::GraphError;
use talweg_pretrained::PretrainedError;
use talweg_session::{BadOption, Unfinished};
use talweg_text::{ErrorKind, Stopped, TextError, WriteError};
use talweg_train::TrainError;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    Graph(#[from] GraphError),
    #[error(transparent)]
    Pretrained(#[from] PretrainedError),
    #[error(transparent)]
    Unfinished(#[from] Unfinished),
    #[error(transparent)]
    Train(#[from] TrainError),
    #[error(transparent)]
    Stopped(#[from] Stopped),
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(
        "{0} is not a file of questions: JSON Lines, CSV, TSV, .xlsx, fastText, bAbI, CBT or CamRest. A table's name must end in .csv or .tsv, or else add --format csv. To ask about plain text, use `read answer` with --question"
    )]
    NotQuestions(String),
    #[error("{name} has {found} answered questions, and {least} or more are needed")]
    TooFew { name: String, found: usize, least: usize },
    #[error(
        "{name} has {found} different answers, and 2 to {most} are needed. Does --answer-field name the right field? Free-form answers cannot be learnt, but each question may bring its own \"candidates\""
    )]
    Answers { name: String, found: usize, most: usize },
}

impl ReadError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Text(error) => error.kind(),
            Self::File(error) => error.kind(),
            Self::Write(error) => error.kind(),
            Self::Graph(error) => error.kind(),
            Self::Pretrained(error) => error.kind(),
            Self::Unfinished(error) => error.kind(),
            Self::Train(error) => error.kind(),
            Self::Stopped(_) => ErrorKind::Interrupted,
            Self::BadOption(_) => ErrorKind::Usage,
            _ => ErrorKind::Data,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Warning {
    #[error(
        "only {0} answered questions to learn from. Answers will be rough: a thousand are better, and --vectors helps"
    )]
    FewQuestions(usize),
    #[error("{0} of the questions have no answer, and are left out")]
    Unanswered(usize),
    #[error("the answer {variant:?} is taken to be {answer:?}")]
    Respelt { variant: String, answer: String },
    #[error(
        "{once} of the {all} answers occur only once. A reader chooses among answers that it has seen, so free-form answers will not work"
    )]
    FreeForm { once: usize, all: usize },
    #[error(
        "the training and dev data overlap: {shared} of {all} dev questions are on documents that both have. The dev figure and the confidence will be too high, so keep each document in one of the two"
    )]
    Overlap { shared: usize, all: usize },
    #[error("training ended within its first round, so no word was masked by an obfuscator")]
    NoRounds,
    #[error(
        "{count} of the questions are new to the model, such as {example:?}. Their answers and confidence may mean nothing. `talweg info` lists the questions that it knows"
    )]
    UnseenQuestions { count: usize, example: String },
    #[error(
        "{0} of the questions have an empty document, and are answered from the question alone"
    )]
    EmptyDocuments(usize),
    #[error(
        "{count} of the true answers cannot be given, such as {example:?}, and count as wrong. They are not among the model's answers or the question's candidates"
    )]
    OutOfReach { count: usize, example: String },
}
