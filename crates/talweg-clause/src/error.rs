use talweg_nn::file::FileError;
use talweg_nn::graph::GraphError;
use talweg_pretrained::PretrainedError;
use talweg_session::{BadOption, Unfinished};
use talweg_text::{ErrorKind, Stopped, TextError, WriteError};
use talweg_train::TrainError;

#[derive(Debug, thiserror::Error)]
pub enum ClauseError {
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
        "{0} is not a file of clauses: JSON Lines, a JSON array, CSV, TSV, .xlsx or XML. A table's name must end in .csv or .tsv, or else add --format csv"
    )]
    NotRecords(String),
    #[error("{name} has {found} labelled clauses, and {least} or more are needed")]
    TooFew { name: String, found: usize, least: usize },
    #[error(
        "{name} has {found} different labels, and 2 to {most} are needed. Does --label-field name the right field?"
    )]
    Labels { name: String, found: usize, most: usize },
    #[error("--one-vs-rest names {wanted:?}, and the labels are {known}")]
    NoSuchLabel { wanted: String, known: String },
    #[error(
        "{name} has {found} different genres, and --arch {arch} needs 2 to {most}. Name their field with --genre-field, or leave out +gen"
    )]
    Genres { name: String, found: usize, arch: String, most: usize },
    #[error(
        "this model has no segmenter, so it cannot cut {0} into clauses. Train it again without --no-segmenter, or give a clause on each line and add --lines"
    )]
    NoSegmenter(String),
    #[error(
        "{name} is not in the model's language: {percent:.0}% of its words are unknown to it. For another language, label some clauses, make a model with `clause train`, and name that with --model. To tag it all the same, add --any-language"
    )]
    OtherLanguage { name: String, percent: f64 },
}

impl ClauseError {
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
            Self::NoSegmenter(_) => ErrorKind::Model,
            _ => ErrorKind::Data,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Warning {
    #[error(
        "only {0} labelled clauses to learn from. Labels will be rough: a few thousand are better, and --vectors helps"
    )]
    FewClauses(usize),
    #[error(
        "the label {label:?} has only {count} {}, too few to learn from. Is it a typing error? If not, add more or merge it with another",
        if *count == 1 { "example" } else { "examples" }
    )]
    RareLabel { label: String, count: usize },
    #[error("the label {variant:?} is taken to be {label:?}")]
    Respelt { variant: String, label: String },
    #[error("{0} of the clauses have no label, and serve only as context")]
    Unlabelled(usize),
    #[error(
        "the training and dev data overlap: {shared} of {all} dev clauses are in both{}. The dev figure will be too high, so keep each document in one of the two",
        document.as_ref().map(|name| format!(", as in the document {name:?}")).unwrap_or_default()
    )]
    Overlap { shared: usize, all: usize, document: Option<String> },
    #[error(
        "the clauses are sorted by label, so each will be read alone. In the order of the text, their neighbours would help"
    )]
    SortedByLabel,
    #[error("the genre {genre:?} is new to the model, and counts as missing. It knows {known}")]
    UnknownGenre { genre: String, known: String },
    #[error(
        "{count} of the folder's files are neither .txt nor .docx, such as {example}, and are left out"
    )]
    NotTexts { count: usize, example: String },
    #[error(
        "{0} of the clauses have neither a gold nor a predicted label, and are not counted. To label them, name a model with --model"
    )]
    Uncounted(usize),
    #[error(
        "nearly every row changes the model's label, so it remembers them and learns little more. To teach it, leave the rows that were right in the table"
    )]
    OnlyCorrections,
    #[error("the model does not use genres")]
    NoGenres,
    #[error("the time limit left no room for the segmenter, so the model cannot cut plain text")]
    NoTimeForSegmenter,
    #[error(
        "{0} of the clauses have another number of tags than of words, and their tags are left out"
    )]
    Misaligned(usize),
    #[error("this model has no attention, so only the labels are analysed")]
    NoAttention,
}
