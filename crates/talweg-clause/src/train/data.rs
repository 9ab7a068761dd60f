//! The training and dev clauses: what is wrong with them, and what model they call for.

use std::slice;

use foldhash::{HashMap, HashSet};
use talweg_nn::graph::StartingWords;
use talweg_session::Session;
use talweg_text::{Faults, names};
use talweg_train::folds::folds;

use super::{TrainOptions, recipe};
use crate::corpus::Entry;
use crate::input::predictions::{predicted_label, probabilities};
use crate::settings::{Family, MOST_GENRES, MOST_LABELS, Training};
use crate::{Architecture, ClauseError, Corpus, Prediction, Result, Settings, Warning};
use talweg_text::words::{folded, words};

const LEAST_CLAUSES: usize = 10;
const FEW_CLAUSES: usize = 1000;
const FEW_EXAMPLES: usize = 5;
/// One of this many parts is held out, or fewer clauses if that would be more than the most.
const DEV_FOLDS: usize = 10;
const MOST_DEV_CLAUSES: usize = 6000;
/// Shorter clauses recur by chance, and so may this share of the longer ones.
const TELLING_WORDS: usize = 5;
const CHANCE_OVERLAP: f64 = 0.05;
const ENSEMBLE_NETWORKS: usize = 3;
/// Without word vectors.
const EMBEDDING_DIM: usize = 64;
const BUCKETS: [usize; 2] = [64, 16_384];

pub(super) struct Data {
    pub train: Corpus,
    pub dev: Corpus,
    /// Of each clause, in training and then in the dev data.
    pub classes: [Vec<Option<usize>>; 2],
    /// For each training clause with no class, the probabilities to learn from, if there are any.
    pub soft_targets: Vec<Option<Vec<f32>>>,
    /// Of learning, where 1 is the usual one.
    pub pace: f32,
}

impl Data {
    pub fn read(
        options: &TrainOptions,
        base: Option<&Settings>,
        faults: &mut Faults,
        session: &Session,
    ) -> Result<(Self, Settings)> {
        let all = Corpus::read(&options.data, &options.input, faults, true)?;
        if let Some(base) = base.filter(|base| holds_corrections(options, base, &all)) {
            return Self::of_corrections(options, base, all, faults);
        }
        if all.labels().count() < LEAST_CLAUSES {
            return Err(all.too_few(all.labels().count(), LEAST_CLAUSES));
        }
        let settings = plan(options, base, &all, session)?;
        let (train, dev) = match &options.dev {
            Some(dev) => (all, Corpus::read(slice::from_ref(dev), &options.input, faults, true)?),
            None => hold_out(all, settings.in_context, options.run.seed()),
        };
        let classes = [train.classes(&settings, faults)?, dev.classes(&settings, faults)?];
        if classes[1].iter().all(Option::is_none) {
            return Err(dev.too_few(0, 1));
        }
        overlap(&train, &dev).inspect(|warning| session.warn(warning));
        let soft_target = |entry: &Entry| {
            let given = probabilities(&entry.clause.record)
                .filter(|_| options.distill && entry.label.is_none())?;
            let mut target = vec![0.0; settings.labels.len()];
            given.iter().try_for_each(|(label, &share)| {
                settings.class(label).map(|class| target[class] += share as f32)
            })?;
            Some(target)
        };
        let soft_targets = train.entries.iter().map(soft_target).collect();
        Ok((Self { train, dev, classes, soft_targets, pace: 1.0 }, settings))
    }

    /// None are held out: there are few, and each is meant to be learnt.
    fn of_corrections(
        options: &TrainOptions,
        base: &Settings,
        all: Corpus,
        faults: &mut Faults,
    ) -> Result<(Self, Settings)> {
        let classes = all.classes(base, faults)?;
        if classes.iter().all(Option::is_none) {
            return Err(all.too_few(0, 1));
        }
        let settings = Settings {
            recipe: recipe::for_corrections(options, base),
            has_segmenter: base.has_segmenter && !options.model.no_segmenter,
            in_context: base.in_context && !options.model.no_context,
            training: Training { is_corrected: true, ..base.training.clone() },
            ..base.clone()
        };
        let soft_targets = vec![None; classes.len()];
        Ok((
            Self {
                train: all.clone(),
                dev: all,
                classes: [classes.clone(), classes],
                soft_targets,
                pace: 1.0,
            },
            settings,
        ))
    }

    /// Has the clauses with no target keep the `predictions` of the model that is fine-tuned. Without
    /// them, it would learn that it is always wrong. Gives the share of clauses whose label stays.
    pub fn rehearse(&mut self, predictions: Vec<Prediction>) -> f32 {
        let pairs = self.classes[0].iter().zip(&predictions);
        let agreeing =
            pairs.filter(|(class, own)| class.is_none_or(|class| class == own.class())).count();
        for ((target, class), prediction) in
            self.soft_targets.iter_mut().zip(&self.classes[0]).zip(predictions)
        {
            if class.is_none() {
                target.get_or_insert(prediction.probabilities);
            }
        }
        agreeing as f32 / self.classes[0].len() as f32
    }

    /// Also fits the sizes of the tables in `settings`.
    pub fn starting_words(
        &self,
        options: &TrainOptions,
        settings: &mut Settings,
    ) -> Result<StartingWords> {
        let entries = self.train.entries.iter();
        let texts: Vec<Vec<_>> = entries.map(|entry| folded_words(entry).collect()).collect();
        let copies = settings.networks + usize::from(settings.has_segmenter);
        let each = texts.iter().map(|text| text.iter().map(String::as_str));
        let words = StartingWords::new(each, options.vectors.as_ref(), copies)?;
        let distinct = texts.iter().flatten().collect::<HashSet<_>>().len();
        settings.buckets = (2 * distinct).next_power_of_two().clamp(BUCKETS[0], BUCKETS[1]);
        settings.embedding_dim =
            words.dimensions().unwrap_or(EMBEDDING_DIM.min(settings.recipe.units));
        Ok(words)
    }

    pub fn constant_accuracy(&self) -> f64 {
        let [train, dev] = self.classes.each_ref().map(|classes| classes.iter().flatten());
        let mut counts = [0; MOST_LABELS];
        train.for_each(|&class| counts[class] += 1);
        let commonest = (0..MOST_LABELS).max_by_key(|&class| counts[class]);
        dev.clone().filter(|&&class| Some(class) == commonest).count() as f64 / dev.count() as f64
    }
}

/// Whether the clauses mend a model's labels, and are not a corpus of their own. Among those of a
/// tagged table, a label that the model lacks is a typing error.
fn holds_corrections(options: &TrainOptions, base: &Settings, all: &Corpus) -> bool {
    let (labelled, known) =
        (all.labels().count(), all.labels().filter(|own| base.class(own).is_some()).count());
    let is_tagged = all.entries.iter().any(|own| predicted_label(&own.clause.record).is_some());
    let has_its_labels = known == labelled || is_tagged && 2 * known >= labelled;
    let are_few = labelled < FEW_CLAUSES || 2 * labelled < all.entries.len();
    has_its_labels
        && are_few
        && options.dev.is_none()
        && options.model.one_vs_rest.is_none()
        && !options.distill
}

fn folded_words(Entry { clause, .. }: &Entry) -> impl Iterator<Item = String> {
    words(&clause.text).map(|span| folded(&clause.text[span]))
}

fn plan(
    options: &TrainOptions,
    base: Option<&Settings>,
    all: &Corpus,
    session: &Session,
) -> Result<Settings> {
    let (own_labels, clauses) = (checked_labels(all, session)?, all.labels().count());
    if clauses < all.entries.len() && base.is_none() && !options.distill {
        session.warn(Warning::Unlabelled(all.entries.len() - clauses));
    }
    let pairs = all.labels().zip(all.labels().skip(1));
    let changes = pairs.filter(|(a, b)| names::key(a) != names::key(b)).count();
    let is_sorted = changes < own_labels.len() && clauses >= 3 * own_labels.len();
    if is_sorted && !options.model.no_context {
        session.warn(Warning::SortedByLabel);
    }
    let (labels, rest) = match (&options.model.one_vs_rest, base) {
        (Some(wanted), _) => {
            let mut rest = own_labels;
            let known = names::list(&rest);
            let at = names::position(&rest, wanted)
                .ok_or(ClauseError::NoSuchLabel { wanted: wanted.clone(), known })?;
            let one = rest.remove(at);
            (vec![one.clone(), format!("NOT_{one}")], rest)
        }
        (None, Some(base)) if own_labels.iter().all(|label| base.class(label).is_some()) => {
            (base.labels.clone(), base.rest.clone())
        }
        (None, _) => (own_labels, Vec::new()),
    };
    let in_context = !options.model.no_context && !is_sorted;
    if let Some(base) = base {
        let recipe = recipe::chosen(options, base.arch.family, Some(base), clauses);
        let has_segmenter = !options.model.no_segmenter;
        let training = Training { is_corrected: false, ..base.training.clone() };
        return Ok(Settings {
            labels,
            rest,
            in_context,
            recipe,
            has_segmenter,
            training,
            ..base.clone()
        });
    }
    let genres = all.genres();
    let has_genre = (2..=MOST_GENRES).contains(&genres.len());
    let arch = options.model.arch.unwrap_or(Architecture { has_genre, ..Architecture::DEFAULT });
    if arch.has_genre && !has_genre {
        let (name, found) = (all.name.clone(), genres.len());
        return Err(ClauseError::Genres { name, found, arch: arch.into(), most: MOST_GENRES });
    }

    let is_ensemble = arch.family == Family::Bigru && !options.encoder.is_given();
    Ok(Settings {
        arch,
        labels,
        rest,
        genres: if arch.has_genre { genres } else { Vec::new() },
        in_context,
        embedding_dim: EMBEDDING_DIM,
        buckets: BUCKETS[0],
        recipe: recipe::chosen(options, arch.family, None, clauses),
        networks: options.model.networks.unwrap_or(if is_ensemble { ENSEMBLE_NETWORKS } else { 1 }),
        has_segmenter: !options.model.no_segmenter,
        encoder: None,
        training: Training::default(),
    })
}

fn checked_labels(all: &Corpus, session: &Session) -> Result<Vec<String>> {
    let (counted, clauses) = (names::count(all.labels()), all.labels().count());
    if !(2..=MOST_LABELS).contains(&counted.len()) {
        let (name, found) = (all.name.clone(), counted.len());
        return Err(ClauseError::Labels { name, found, most: MOST_LABELS });
    }

    if clauses < FEW_CLAUSES {
        session.warn(Warning::FewClauses(clauses));
    }
    for names::Counted { spellings, count } in &counted {
        let label = || spellings[0].into();
        spellings[1..].iter().for_each(|&variant| {
            session.warn(Warning::Respelt { variant: variant.into(), label: label() })
        });
        if *count < FEW_EXAMPLES {
            session.warn(Warning::RareLabel { label: label(), count: *count });
        }
    }
    Ok(counted.iter().map(|own| own.spellings[0].into()).collect())
}

/// Whole documents, where they are small enough. Training keeps an example of each label.
fn hold_out(all: Corpus, in_context: bool, seed: u64) -> (Corpus, Corpus) {
    let documents = all.documents().enumerate();
    let names: Vec<_> = documents.flat_map(|(at, own)| vec![at.to_string(); own.len()]).collect();
    let count = DEV_FOLDS.max(names.len() / MOST_DEV_CLAUSES);
    let folds = folds(names.iter().map(|name| in_context.then_some(name.as_str())), count, seed);

    let mut label_folds = HashMap::<_, HashSet<_>>::default();
    for (entry, &fold) in all.entries.iter().zip(&folds) {
        let Some(label) = &entry.label else { continue };
        label_folds.entry(names::key(label)).or_default().insert(fold);
    }
    let harm = |fold: &usize| {
        let present = || label_folds.values().filter(|own| own.contains(fold));
        (present().next().is_none(), present().filter(|own| own.len() == 1).count())
    };
    let held = (0..count).min_by_key(harm).unwrap_or(0);
    let (mut parts, mut last) = ([Vec::new(), Vec::new()], None);
    for (mut entry, fold) in all.entries.into_iter().zip(folds) {
        let is_held = fold == held;
        entry.clause.starts_document |= last.replace(is_held) != Some(is_held);
        parts[usize::from(is_held)].push(entry);
    }
    parts.map(|entries| Corpus { name: all.name.clone(), entries }).into()
}

fn overlap(train: &Corpus, dev: &Corpus) -> Option<Warning> {
    let key = |entry: &Entry| folded_words(entry).collect::<Vec<_>>();
    let known: HashSet<_> = train.entries.iter().map(key).collect();
    let is_shared = |entry: &&Entry| known.contains(&key(entry));
    let shares = |entries: &[Entry], least: f64| {
        let telling =
            entries.iter().filter(|entry| words(&entry.clause.text).count() >= TELLING_WORDS);
        let shared = telling.clone().filter(is_shared).count();
        shared >= 3 && shared as f64 > least * telling.count() as f64
    };
    let copied = dev.documents().find(|entries| shares(entries, 0.9));
    (copied.is_some() || shares(&dev.entries, CHANCE_OVERLAP)).then(|| Warning::Overlap {
        shared: dev.entries.iter().filter(is_shared).count(),
        all: dev.entries.len(),
        document: copied.and_then(|entries| entries[0].clause.document.clone()),
    })
}
