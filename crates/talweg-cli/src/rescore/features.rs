//! The features that models add to a list. Scores are natural logs, as those of Moses and Kaldi are.

use std::f64::consts::LN_10;
use std::path::{Path, PathBuf};

use talweg_lm::{Engine, LanguageModel, Oovs, Totals, Warning};
use talweg_rescore::{Hypothesis, NbestList, WORD_COUNT};
use talweg_text::Splitting;
use talweg_tm::{Links, Pair, PairScore, TranslationModel, Units};

use super::Input;
use crate::console::Notes;
use crate::error::CliError;
use crate::flags::FastFlag;

const PAIRS_AT_ONCE: usize = 20_000;

/// The first pass already favours frequent words, and a model would count that twice. A negative
/// weight on `Unigram` takes it out again.
const OF_LANGUAGE: [(&str, &str); 4] = [
    ("", "log probability"),
    ("Oovs", "OOVs"),
    ("Unigram", "log probability without context"),
    SPELLING,
];
/// It is in no other feature, so weights that were tuned without it choose as they did.
const SPELLING: (&str, &str) = ("Spelling", "log probability of the OOVs' spelling");
const OF_TRANSLATION: [(&str, &str); 5] = [
    ("", "log probability of the target"),
    ("Oovs", "OOVs"),
    ("Source", "log probability of the reordered source"),
    ("Unlinked", "source words without a link"),
    SPELLING,
];

/// A model's features, each with a value for every hypothesis, and its OOVs and tokens.
type Columns = (Vec<Vec<f64>>, [u64; 2]);

/// A model of `-m`.
pub struct Model {
    pub path: PathBuf,
    pub translates: bool,
    index: usize,
}

impl Model {
    pub fn all(paths: &[PathBuf]) -> Vec<Self> {
        let model = |(index, path): (usize, &PathBuf)| Self {
            path: path.clone(),
            translates: TranslationModel::is_at(path),
            index,
        };
        paths.iter().enumerate().map(model).collect()
    }

    /// The name and the meaning of each feature that it gives.
    pub fn features(&self) -> Vec<(String, &'static str)> {
        let features = if self.translates { &OF_TRANSLATION[..] } else { &OF_LANGUAGE };
        features
            .iter()
            .map(|&(name, meaning)| (format!("Talweg{name}{}", self.index), meaning))
            .collect()
    }
}

pub(super) fn add_features(
    engine: &Engine,
    input: &mut Input,
    fast: &FastFlag,
    notes: Notes,
) -> Result<(), CliError> {
    let Input { list, sources, models, .. } = input;
    let open = |model: &Model| (!model.translates).then(|| LanguageModel::open(&model.path));
    let mut opened =
        models.iter().map(open).map(Option::transpose).collect::<Result<Vec<_>, _>>()?;
    let named = models.iter().zip(&mut opened);
    let named = named.filter_map(|(model, own)| Some((model.path.as_path(), own.as_mut()?)));
    fast.apply(engine, &mut named.collect::<Vec<_>>())?;
    for (model @ Model { path, .. }, opened) in models.iter().zip(opened) {
        let (columns, [oovs, tokens]) = match opened {
            Some(language) => of_language(engine, &language, list),
            None => of_translation(engine, path, list, sources)?,
        };
        let name = format!("{} (for {})", list.name, path.display());
        Warning::about_unknown_words(&name, oovs, tokens)
            .into_iter()
            .for_each(|own| notes.warn(own));
        for ((name, _), values) in model.features().into_iter().zip(columns) {
            list.add_feature(&name, values);
        }
    }
    let lengths =
        list.hypotheses().map(|hypothesis| hypothesis.text.split_whitespace().count() as f64);
    list.add_feature(WORD_COUNT, lengths.collect::<Vec<_>>());
    Ok(())
}

fn of_language(engine: &Engine, model: &LanguageModel, list: &NbestList) -> Columns {
    let texts: Vec<_> = list.hypotheses().map(|hypothesis| hypothesis.text.as_str()).collect();
    let (scores, mut all) = (model.score_texts(engine, &texts, Oovs::Spelt), Totals::default());
    scores.iter().for_each(|totals| all.add(*totals));
    let columns = vec![
        scores.iter().map(|totals| totals.token_log10_prob * LN_10).collect(),
        scores.iter().map(|totals| totals.oovs as f64).collect(),
        model.score_without_context(engine, &texts),
        scores.iter().map(|totals| totals.spelling_log10_prob * LN_10).collect(),
    ];
    (columns, [all.oovs, all.tokens])
}

fn of_translation(
    engine: &Engine,
    path: &Path,
    list: &NbestList,
    sources: &[String],
) -> Result<Columns, CliError> {
    let (model, mut pairs) = (TranslationModel::open(path)?, Vec::new());
    let tokenizer = model.settings.tokenizer;
    let pair = |source, hypothesis: &Hypothesis| {
        let mut pair = Pair::new(tokenizer, [source, &hypothesis.text]).map_err(|fault| fault.1)?;
        // The list's links count the words between spaces.
        let given = hypothesis.alignment().filter(|_| tokenizer.splitting != Splitting::Unicode);
        pair.links = given.map(|text| Links::parse(&text, pair.lengths(), false)).transpose()?;
        Ok(pair)
    };
    for ((id, hypotheses), source) in list.sentences.iter().zip(sources) {
        let place =
            |fault| CliError::Untranslatable { list: list.name.clone(), id: id.clone(), fault };
        for hypothesis in hypotheses {
            pairs.push(pair(source, hypothesis).map_err(place)?);
        }
    }
    let scores: Vec<_> =
        pairs.chunks_mut(PAIRS_AT_ONCE).flat_map(|some| model.score(engine, some)).collect();
    let values: [fn(&PairScore) -> f64; OF_TRANSLATION.len()] = [
        |score| score.token_log10_probs[1] * LN_10,
        |score| score.oovs as f64,
        |score| score.token_log10_probs[0] * LN_10,
        |score| score.unlinked as f64,
        |score| score.spelling_log10_prob() * LN_10,
    ];
    let mut all = PairScore::default();
    // Many phrases and tuples are new in any text.
    scores.iter().filter(|_| model.settings.units == Units::Word).for_each(|score| all.add(score));
    Ok((
        values.map(|value| scores.iter().map(value).collect()).into(),
        [all.oovs, all.all_tokens()],
    ))
}
