//! The kinds of file that talweg writes, each known by its start.

use std::fmt;
use std::path::Path;

use crate::{Encoding, Interruption, LineReader};

const START_BYTES: usize = 1 << 16;
const MODELS: [(&str, &str); 6] = [
    ("lm", "a language model"),
    ("tm", "a translation model"),
    ("wer", "an error rate model"),
    ("clause", "a clause model"),
    ("read", "a reader"),
    ("checkpoint", "a checkpoint"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// With the kind that its header names.
    Model(&'static str),
    Arpa,
    KenlmBinary,
    Report,
    Weights,
    CtcWeights,
    /// One that has talweg's features.
    NbestList,
    Vectors,
    Features,
}

impl FileKind {
    /// `None` for any other file. One that is damaged further on still has its kind.
    pub fn of(path: &Path) -> Option<Self> {
        // A run that has been told to stop still has to know what it is about to replace.
        let open = || LineReader::open(path.is_file().then_some(path)?, Encoding::default()).ok();
        let mut reader = Interruption::default().during(open)?;
        let start = reader.peek_lines(START_BYTES, |_| false).ok()?;
        let first_line = start.lines().next()?;
        let has = |marks: &[&str]| marks.iter().all(|mark| start.contains(mark));
        let is_model = |kind: &&str| {
            has(&["\0{\"__metadata__\":{\"talweg\":", &format!(r#"{{\"kind\":\"{kind}\""#)])
        };
        let counts = first_line.split(' ').map(str::parse::<u64>).collect::<Result<Vec<_>, _>>();
        let has_vectors = |counts: Vec<u64>| {
            let row = start.split('\n').nth(1).unwrap_or_default();
            let is_binary = start.contains(char::REPLACEMENT_CHARACTER);
            matches!(counts[..], [_, width] if is_binary || row.split_whitespace().count() as u64 == width + 1)
        };
        let has_data = start.lines().take(200).any(|line| line.trim() == "\\data\\");
        let policy = "content=\"default-src 'none'; style-src 'unsafe-inline'";
        let of_weights = ["\"format_version\"", "\"metric\"", "\"weights\""];
        let of_lists = ["TalwegWords=", "TalwegWords:", "\"TalwegWords\":"];
        let of_features = [",\"part\":\"train\",\"wer\":", ",\"features\":{"];
        let others = [
            (Self::Arpa, has_data && has(&["\\1-grams:"])),
            (Self::KenlmBinary, first_line.starts_with("mmap lm http://kheafield.com/code")),
            (Self::Report, first_line == "<!doctype html>" && has(&[policy])),
            (Self::Weights, start.starts_with('{') && has(&of_weights)),
            (
                Self::CtcWeights,
                start.starts_with('{') && has(&["\"format_version\"", "\"ctc_weights\""]),
            ),
            (Self::NbestList, of_lists.iter().any(|mark| start.contains(mark))),
            (Self::Features, start.starts_with("{\"id\":") && has(&of_features)),
            (Self::Vectors, counts.is_ok_and(has_vectors)),
        ];
        let model = MODELS.iter().map(|model| model.0).find(is_model).map(Self::Model);
        model.or(others.into_iter().find(|other| other.1).map(|other| other.0))
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Model(kind) => {
                MODELS.iter().find(|own| own.0 == *kind).map_or("a model", |own| own.1)
            }
            Self::Arpa => "an ARPA file",
            Self::KenlmBinary => "a KenLM binary",
            Self::Report => "a report of talweg's",
            Self::Weights => "a file of rescoring weights",
            Self::CtcWeights => "a file of a CTC decoder's weights",
            Self::NbestList => "an N-best list that talweg has written",
            Self::Vectors => "a file of word vectors",
            Self::Features => "a file of utterances' features",
        })
    }
}
