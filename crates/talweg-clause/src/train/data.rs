//! The training and dev clauses: what is wrong with them, and what model they call for.

use foldhash::{HashMap, HashSet};
use talweg_nn::folds::folds;
use talweg_nn::graph::StartingWords;
use talweg_text::Faults;
use talweg_text::names;

use super::{TrainOptions, recipe};
use crate::corpus::Entry;
use crate::settings::{Family, MOST_GENRES, MOST_LABELS, Training};
use crate::{Architecture, ClauseError, Corpus, Settings, Warning};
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
}

impl Data {
    pub fn read(
        options: &TrainOptions,
        base: Option<&Settings>,
        faults: &mut Faults,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(Self, Settings), ClauseError> {
        let all = Corpus::labelled(&options.data, &options.input, faults)?;
        all.require(LEAST_CLAUSES)?;
        let settings = plan(options, base, &all, warn)?;
        let (train, dev) = match &options.dev {
            Some(path) => {
                (all, Corpus::labelled(std::slice::from_ref(path), &options.input, faults)?)
            }
            None => hold_out(all, settings.in_context, options.run.seed),
        };
        let classes = [train.classes(&settings, faults)?, dev.classes(&settings, faults)?];
        if classes[1].iter().all(Option::is_none) {
            return Err(ClauseError::TooFew { name: dev.name, found: 0, least: 1 });
        }
        overlap(&train, &dev).into_iter().for_each(warn);
        Ok((Self { train, dev, classes }, settings))
    }

    /// Also fits the sizes of the tables in `settings`.
    pub fn starting_words(
        &self,
        options: &TrainOptions,
        settings: &mut Settings,
    ) -> Result<StartingWords, ClauseError> {
        let texts: Vec<_> = self
            .train
            .entries
            .iter()
            .map(|entry| folded_words(entry).collect::<Vec<_>>())
            .collect();
        let copies = settings.networks + usize::from(settings.has_segmenter);
        let each = texts.iter().map(|text| text.iter().map(String::as_str));
        let words = StartingWords::new(each, options.vectors.as_deref(), copies)?;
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

fn folded_words(Entry { clause, .. }: &Entry) -> impl Iterator<Item = String> {
    words(&clause.text).map(|span| folded(&clause.text[span]))
}

fn plan(
    options: &TrainOptions,
    base: Option<&Settings>,
    all: &Corpus,
    warn: &mut dyn FnMut(Warning),
) -> Result<Settings, ClauseError> {
    let (own_labels, clauses) = (checked_labels(all, warn)?, all.labels().count());
    let changes = all
        .labels()
        .zip(all.labels().skip(1))
        .filter(|(a, b)| names::key(a) != names::key(b))
        .count();
    let is_sorted = changes < own_labels.len() && clauses >= 3 * own_labels.len();
    if is_sorted && !options.no_context {
        warn(Warning::SortedByLabel);
    }
    let (labels, rest) = match (&options.one_vs_rest, base) {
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
    let in_context = !options.no_context && !is_sorted;
    if let Some(base) = base {
        let recipe = recipe::chosen(options, base.arch.family, Some(base), clauses);
        let has_segmenter = !options.no_segmenter;
        return Ok(Settings { labels, rest, in_context, recipe, has_segmenter, ..base.clone() });
    }
    let genres = all.genres();
    let has_genre = (2..=MOST_GENRES).contains(&genres.len());
    let arch = options.arch.unwrap_or(Architecture { has_genre, ..Architecture::DEFAULT });
    if arch.has_genre && !has_genre {
        return Err(ClauseError::Genres {
            name: all.name.clone(),
            found: genres.len(),
            arch: arch.into(),
            most: MOST_GENRES,
        });
    }
    Ok(Settings {
        arch,
        labels,
        rest,
        genres: if arch.has_genre { genres } else { Vec::new() },
        in_context,
        embedding_dim: EMBEDDING_DIM,
        buckets: BUCKETS[0],
        recipe: recipe::chosen(options, arch.family, None, clauses),
        networks: options.networks.unwrap_or(
            if arch.family == Family::Bigru && options.encoder.is_none() {
                ENSEMBLE_NETWORKS
            } else {
                1
            },
        ),
        has_segmenter: !options.no_segmenter,
        encoder: None,
        training: Training::default(),
    })
}

fn checked_labels(all: &Corpus, warn: &mut dyn FnMut(Warning)) -> Result<Vec<String>, ClauseError> {
    let (counted, clauses) = (names::count(all.labels()), all.labels().count());
    if !(2..=MOST_LABELS).contains(&counted.len()) {
        return Err(ClauseError::Labels {
            name: all.name.clone(),
            found: counted.len(),
            most: MOST_LABELS,
        });
    }
    if clauses < FEW_CLAUSES {
        warn(Warning::FewClauses(clauses));
    }
    if clauses < all.entries.len() {
        warn(Warning::Unlabelled(all.entries.len() - clauses));
    }
    for names::Counted { spellings, count } in &counted {
        let label = || spellings[0].into();
        spellings[1..].iter().for_each(|&variant| {
            warn(Warning::Respelt { variant: variant.into(), label: label() })
        });
        if *count < FEW_EXAMPLES {
            warn(Warning::RareLabel { label: label(), count: *count });
        }
    }
    Ok(counted.iter().map(|own| own.spellings[0].into()).collect())
}

/// Whole documents, where they are small enough. Training keeps an example of each label.
fn hold_out(all: Corpus, in_context: bool, seed: u64) -> (Corpus, Corpus) {
    let names: Vec<_> = all
        .documents()
        .zip(0..)
        .flat_map(|(own, index)| vec![index.to_string(); own.len()])
        .collect();
    let count = DEV_FOLDS.max(names.len() / MOST_DEV_CLAUSES);
    let folds = folds(names.iter().map(|name| in_context.then_some(name.as_str())), count, seed);
    let labelled = || {
        all.entries
            .iter()
            .zip(&folds)
            .filter_map(|(entry, &fold)| Some((names::key(entry.label.as_ref()?), fold)))
    };
    let mut label_folds = HashMap::<_, HashSet<_>>::default();
    labelled().for_each(|(label, fold)| _ = label_folds.entry(label).or_default().insert(fold));
    let harm = |fold: &usize| {
        let is_unlabelled = labelled().all(|own| own.1 != *fold);
        (
            is_unlabelled,
            label_folds.values().filter(|own| own.len() == 1 && own.contains(fold)).count(),
        )
    };
    let held = (0..count).min_by_key(harm).unwrap_or(0);
    let (mut parts, mut last) = ([Vec::new(), Vec::new()], None);
    for (mut entry, is_held) in
        all.entries.into_iter().zip(folds.into_iter().map(|fold| fold == held))
    {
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
