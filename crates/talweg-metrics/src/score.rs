//! `wer score` and `bleu score`: the metrics on files of references and hypotheses.

use clap::ValueEnum;
use serde::Serialize;
use talweg_report::format::count;
use talweg_report::{Summarize, Summary};
use talweg_session::{BadOption, Session, not_both};
use talweg_text::{ErrorKind, Input, Paired, Pairing, TextError};

use crate::{
    Bleu, BleuReferences, BleuTokenizer, Edit, ErrorCounts, NeedsTokenizer, Script, Step, TooLong,
    Unit, align, has_joined_words, is_decomposed, normalize,
};

#[derive(Debug, thiserror::Error)]
pub enum MetricsError {
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    TooLong(#[from] TooLong),
    #[error(transparent)]
    NeedsTokenizer(#[from] NeedsTokenizer),
    #[error(
        "the references have no spaces between their words, as in Chinese or Japanese. Add \
         --characters, or --words to count what lies between spaces all the same"
    )]
    NoSpaces,
}

impl MetricsError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::BadOption(_) => ErrorKind::Usage,
            Self::Text(error) => error.kind(),
            _ => ErrorKind::Data,
        }
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct WerOptions {
    /// The references, or one file of records with both references and hypotheses
    #[arg(value_name = "REF")]
    pub reference: Input,
    /// The recogniser's transcripts
    #[arg(value_name = "HYP")]
    pub hypothesis: Option<Input>,
    /// Count characters instead of words
    #[arg(long)]
    pub characters: bool,
    /// Count what lies between spaces, even in a script such as Chinese, which has none between words
    #[arg(long)]
    pub words: bool,
    /// Ignore case and punctuation
    #[arg(long)]
    pub normalize: bool,
    /// Show each utterance with its errors
    #[arg(long)]
    pub show_errors: bool,
    #[command(flatten)]
    pub pairing: Pairing,
}

#[derive(Clone, Debug, Serialize)]
pub struct WerScore {
    /// A fraction.
    pub wer: f64,
    #[serde(flatten)]
    pub counts: ErrorCounts,
    pub unit: Unit,
    /// Only with `show_errors`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utterances: Option<Vec<UtteranceScore>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UtteranceScore {
    /// Its id, or else its place from 1.
    pub id: String,
    pub wer: f64,
    #[serde(flatten)]
    pub counts: ErrorCounts,
    pub alignment: Vec<AlignedPair>,
}

/// The side that an edit lacks is empty.
#[derive(Clone, Debug, Serialize)]
pub struct AlignedPair {
    pub edit: Edit,
    pub reference: String,
    pub hypothesis: String,
}

pub fn score_wer(options: &WerOptions, session: &Session) -> Result<WerScore, MetricsError> {
    not_both(("--words", options.words), ("--characters", options.characters))?;
    let files = std::slice::from_ref(&options.reference);
    let Paired { mut hypotheses, ids, mut references, .. } =
        read(&options.pairing, files, options.hypothesis.as_ref())?;
    let references = &mut references[0];

    if !options.characters && !options.words && Script::of(references) != Script::Spaced {
        return Err(MetricsError::NoSpaces);
    }
    if options.normalize {
        references.iter_mut().chain(&mut hypotheses).for_each(|text| *text = normalize(text));
    }
    warn_of_decomposed(session, [&*references, &hypotheses]);
    if !options.characters {
        warn_of_joined_words(session, references.iter().chain(&hypotheses));
    }

    let unit = if options.characters { Unit::Character } else { Unit::Word };
    let mut counts = ErrorCounts::default();
    let mut utterances = options.show_errors.then(Vec::new);
    for ((reference, hypothesis), id) in references.iter().zip(&hypotheses).zip(ids) {
        let steps = align(&unit.split(reference), &unit.split(hypothesis))?;
        counts.add(&steps);
        if let Some(utterances) = &mut utterances {
            let counts = ErrorCounts::of(&steps);
            let alignment = steps.into_iter().map(owned).collect();
            utterances.push(UtteranceScore { id, wer: counts.rate(), counts, alignment });
        }
    }
    Ok(WerScore { wer: counts.rate(), counts, unit, utterances })
}

fn owned(Step { edit, reference, hypothesis }: Step) -> AlignedPair {
    AlignedPair { edit, reference: reference.into(), hypothesis: hypothesis.into() }
}

impl Summarize for WerScore {
    fn summary(&self) -> Summary {
        let (rate, length) =
            if self.unit == Unit::Word { ("WER", "words") } else { ("CER", "characters") };
        Summary::from(vec![
            (rate, format!("{:.2}%", 100.0 * self.wer)),
            ("substitutions", count(self.counts.substitutions)),
            ("deletions", count(self.counts.deletions)),
            ("insertions", count(self.counts.insertions)),
            (length, count(self.counts.words)),
        ])
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct BleuOptions {
    /// One or more files of references: a sentence on each line, or records
    #[arg(required = true, value_name = "REF")]
    pub references: Vec<Input>,
    /// The translations
    #[arg(value_name = "HYP")]
    pub hypothesis: Input,
    /// How sentences are cut into tokens [default: 13a, or zh for Chinese without spaces]
    #[arg(long)]
    pub tokenize: Option<BleuTokenizer>,
    /// Ignore case
    #[arg(long)]
    pub lowercase: bool,
    #[command(flatten)]
    pub pairing: Pairing,
}

#[derive(Clone, Debug, Serialize)]
pub struct BleuScore {
    #[serde(flatten)]
    pub bleu: Bleu,
    /// The one that was given or chosen.
    pub tokenize: BleuTokenizer,
}

pub fn score_bleu(options: &BleuOptions, session: &Session) -> Result<BleuScore, MetricsError> {
    let Paired { hypotheses, references, .. } =
        read(&options.pairing, &options.references, Some(&options.hypothesis))?;
    warn_of_decomposed(session, [&references[0], &hypotheses]);
    let tokenize = match options.tokenize {
        Some(tokenizer) => tokenizer,
        None => BleuTokenizer::for_references(&references[0], BleuTokenizer::Wmt13a)?,
    };

    let split = |text: &String| {
        tokenize.split(&if options.lowercase { text.to_lowercase() } else { text.clone() })
    };
    let tally = |(index, hypothesis)| {
        let references: Vec<_> =
            references.iter().map(|texts: &Vec<String>| split(&texts[index])).collect();
        BleuReferences::new(&references).tally(&split(hypothesis))
    };
    let bleu = Bleu::of(&hypotheses.iter().enumerate().map(tally).sum());
    Ok(BleuScore { bleu, tokenize })
}

impl Summarize for BleuScore {
    fn summary(&self) -> Summary {
        let Self { bleu, tokenize } = self;
        let (length, against) = (count(bleu.hypothesis_length), count(bleu.reference_length));
        let tokenizer = tokenize.to_possible_value().unwrap_or_default();
        Summary::from(vec![
            ("BLEU", format!("{:.2}", bleu.bleu)),
            ("precisions", bleu.precisions.map(|precision| format!("{precision:.1}")).join(" / ")),
            ("brevity penalty", format!("{:.3}", bleu.brevity_penalty)),
            ("length", format!("{length}, against {against} in the references")),
            ("tokenizer", tokenizer.get_name().into()),
        ])
    }
}

fn read(
    pairing: &Pairing,
    references: &[Input],
    hypotheses: Option<&Input>,
) -> Result<Paired, MetricsError> {
    not_both(("--kaldi", pairing.kaldi), ("--format", pairing.format.is_some()))?;
    if references.is_empty() {
        return Err(BadOption("give the references".into()).into());
    }
    let paired = pairing.read(references, hypotheses)?;
    if paired.hypotheses.is_empty() {
        return Err(TextError::NothingToScore(paired.name).into());
    }
    Ok(paired)
}

/// The metrics compare characters as their peers do, so both sides must write accents alike.
pub fn warn_of_decomposed<'a>(session: &Session, sides: [impl IntoIterator<Item = &'a String>; 2]) {
    let [references, hypotheses] =
        sides.map(|texts| texts.into_iter().any(|text| is_decomposed(text)));
    if references != hypotheses {
        session.warn(format_args!(
            "only the {} have decomposed accents, which do not match composed ones. Convert them, as with: uconv -x nfc",
            if references { "references" } else { "hypotheses" }
        ));
    }
}

pub fn warn_of_joined_words<'a>(session: &Session, texts: impl IntoIterator<Item = &'a String>) {
    if let Some(text) = texts.into_iter().find(|text| has_joined_words(text)) {
        let start: String = text.chars().take(60).collect();
        session.warn(format_args!(
            "a lone tab or no-break space does not split words, as in jiwer, unless you add --normalize. \
             There is one in the text that starts {start:?}"
        ));
    }
}
