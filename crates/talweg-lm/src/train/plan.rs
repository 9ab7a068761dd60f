//! Defaults: the network's size, the batch and the regularisation, fitted to the corpus and the
//! budget. `docs/training.md` gives the rules in words.

mod continuation;

use std::time::Duration;

pub(super) use self::continuation::continuation;
use super::TrainOptions;
use super::batch::stretch_length;
use super::classes::shortlist_size;
use super::corpus::Corpus;
use super::speed::Speed;
use crate::settings::Settings;
use crate::{
    Architecture, Cell, Nonlinearity, OutputLayer, Recipe, Shape, TrainingSummary, Warning,
};

const DEFAULT_ORDER: usize = 10;
/// Of a hybrid. Order 4 has a perplexity 0.4% higher, and order 6 one 0.1% lower.
const NGRAM_ORDER: usize = 5;
/// Of a network that predicts no other words, as in Le's thesis.
const SHORTLIST_ALONE: usize = 8000;
const LEARNING_RATE: f32 = 0.004;
const FINE_TUNING_RATE: f32 = 0.001;
/// Of a self-normalised network. Each place and each hidden unit makes its tables larger and slower.
const FAST_ORDER: usize = 5;
const MOST_FAST_UNITS: usize = 256;
/// Beyond so many of the sizes, those units could not use a larger embedding or first softmax.
const FAST_SIZES: usize = 5;
const NORMALIZER_WEIGHT: f32 = 0.3;

struct Size {
    embedding_dim: usize,
    hidden: usize,
    output_dim: usize,
    shortlist: usize,
    classes: usize,
}

const fn size(dim: usize, hidden: usize, shortlist: usize, classes: usize) -> Size {
    Size { embedding_dim: dim, hidden, output_dim: dim, shortlist, classes }
}

impl Size {
    /// The shortlist and the classes. A hybrid's counts make up for a shorter shortlist.
    fn tree(&self, shape: &Shape) -> (usize, usize) {
        let shorter = (self.shortlist * 2 / 3).next_multiple_of(32);
        (if shape.ngram_order.is_some() { shorter } else { self.shortlist }, self.classes)
    }
}

/// Each costs about twice as much as the one before.
const SIZES: [Size; 8] = [
    size(32, 96, 256, 64),
    size(48, 144, 384, 128),
    size(64, 240, 512, 256),
    size(96, 384, 768, 256),
    size(128, 528, 1024, 512),
    size(160, 768, 1408, 512),
    size(192, 1152, 2048, 640),
    size(256, 1920, 2560, 1024),
];

/// A network repays its cost once it trains on this many words for each of its dense weights.
const WORDS_PER_WEIGHT: f64 = 30.0;
/// Beyond this many dense weights for each token that is seen, regularisation cannot keep up.
const WEIGHTS_PER_TOKEN: f64 = 0.6;
/// A network that trains on more words than this for each dense weight is too small to overfit more.
const OVERFITTING_WORDS_PER_WEIGHT: f64 = 120.0;
/// With time to spare, a run still ends after this many epochs.
const MOST_EPOCHS: f64 = 40.0;
/// With no limit, a run does no more than a usual machine of its kind can in this time.
const DEFAULT_TIME: Duration = Duration::from_secs(6 * 60);
/// Even a few lines need this many words of training to be learnt.
const LEAST_WORDS: f64 = 10_000.0;

#[derive(Clone, Copy)]
pub(super) struct Budget<'a> {
    pub speed: &'a Speed,
    /// The machine's speed counts only under a time limit, so that other runs repeat exactly.
    pub time: Option<Duration>,
    pub nominal_speed: Speed,
    pub threads: usize,
}

/// The recipe for going on from a trained network.
pub(super) fn fine_tuning(
    options: &TrainOptions,
    corpus: &Corpus,
    budget: &Budget,
    base: &Settings,
) -> Recipe {
    let Recipe { shortlist, classes, tree_depth, tree, .. } = base.recipe;
    let learning_rate = options.network.learning_rate.unwrap_or(FINE_TUNING_RATE);
    let fitted = recipe(options, corpus, budget, (&base.shape, shortlist, classes));
    Recipe { tree_depth, tree, learning_rate, ..fitted }
}

/// The largest network that the corpus and the budget can feed.
pub(super) fn plan(options: &TrainOptions, corpus: &Corpus, budget: &Budget) -> (Shape, Recipe) {
    let candidate = |size: &Size| {
        let shape = shape(options, size);
        let (shortlist, classes) = match options.model.output_layer.unwrap_or_default() {
            OutputLayer::Soul => size.tree(&shape),
            OutputLayer::Shortlist => (SHORTLIST_ALONE, 0),
            OutputLayer::Full => (corpus.lexicon.vocabulary.size(), 0),
        };
        let recipe = recipe(options, corpus, budget, (&shape, shortlist, classes));
        (shape, recipe)
    };
    let is_fed = |size: &&Size| {
        // The rows of rare words need little feeding, so a larger first softmax does not count.
        let (shape, recipe) = candidate(size);
        let edges = root_edges(&recipe, corpus).min(size.shortlist + size.classes);
        let weights = shape.network().weights(edges) as f64;
        recipe.planned_words as f64 >= WORDS_PER_WEIGHT * weights
            && weights <= WEIGHTS_PER_TOKEN * corpus.tokens_seen_in(recipe.planned_words)
    };
    let sizes = if options.model.self_normalize { &SIZES[..FAST_SIZES] } else { &SIZES };
    candidate(sizes.iter().rev().find(is_fed).unwrap_or(&SIZES[0]))
}

/// A warning if it is the weights that keep a run short, and not the user's limits.
pub(super) fn about_weights(
    options: &TrainOptions,
    corpus: &Corpus,
    recipe: &Recipe,
) -> Option<Warning> {
    let is_capped = recipe.planned_words + recipe.batch_size as u64
        > recipe.steps.saturating_mul(recipe.batch_size as u64);
    let unseen =
        1.0 - corpus.tokens_seen_in(recipe.planned_words) / corpus.tokens_seen_in(u64::MAX);
    let is_asked = options.run.epochs.is_some() || options.run.steps.is_some();
    let has_an_epoch = recipe.planned_words >= corpus.train_tokens as u64;
    let is_unasked = is_capped && unseen > 0.1 && !is_asked && has_an_epoch;
    let smallest = corpus.sources.iter().position(|source| source.per_epoch == source.tokens);
    let smallest = smallest.filter(|_| is_unasked)?;
    let epochs = recipe.planned_words as f64 / corpus.train_tokens as f64;
    Some(Warning::SmallForItsWeight { name: options.texts[smallest].to_string(), epochs, unseen })
}

/// The multiply-adds of a word.
pub(super) fn cost(shape: &Shape, recipe: &Recipe, corpus: &Corpus) -> usize {
    shape.network().multiply_adds(root_edges(recipe, corpus))
}

fn root_edges(recipe: &Recipe, corpus: &Corpus) -> usize {
    let words = corpus.lexicon.vocabulary.size();
    words.min(shortlist_size(recipe, words) + recipe.classes)
}

/// The steps that `--steps` and `--epochs` allow, if either is given. Those that are `done` may
/// have had another batch size.
pub(super) fn asked_steps(
    options: &TrainOptions,
    tokens: f64,
    batch_size: usize,
    done: &TrainingSummary,
) -> Option<u64> {
    let steps_to_come =
        |epochs: f64| ((epochs * tokens - done.words_seen as f64) / batch_size as f64).ceil();
    let by_epochs =
        options.run.epochs.map(|epochs| done.steps.saturating_add(steps_to_come(epochs) as u64));
    options.run.steps.into_iter().chain(by_epochs).min()
}

/// Far words tell less than near ones, so they give less of their embedding. At the same cost,
/// that lowers perplexity.
fn context_dims(order: usize, embedding_dim: usize, no_taper: bool) -> Vec<usize> {
    const EIGHTHS: [usize; 5] = [8, 6, 4, 2, 1];
    let eighths = |position: usize| if no_taper { 8 } else { EIGHTHS[position.min(4)] };
    (0..order - 1).map(|position| (embedding_dim * eighths(position)).div_ceil(8)).collect()
}

fn shape(options: &TrainOptions, size: &Size) -> Shape {
    let (arch, self_normalized) = (options.architecture(), options.model.self_normalize);
    let usual_order = if self_normalized { FAST_ORDER } else { DEFAULT_ORDER };
    let order = options.model.order.or(options.default_order).unwrap_or(usual_order);
    let embedding_dim = options.network.embedding_dim.unwrap_or(size.embedding_dim);
    let max_pooling = options.model.max_pooling().unwrap_or(false);
    // A taper would decide what max pooling is there to measure.
    let no_taper = options.network.no_taper || max_pooling || arch != Architecture::Feedforward;
    let mut context_dims = context_dims(order, embedding_dim, no_taper);
    if options.two_sided {
        let last = context_dims.last().copied();
        context_dims = context_dims.iter().flat_map(|&dim| [dim; 2]).chain(last).collect();
    }
    let hidden = match arch {
        Architecture::Feedforward if self_normalized => vec![size.hidden.min(MOST_FAST_UNITS)],
        Architecture::Feedforward => vec![size.hidden],
        Architecture::LogBilinear => Vec::new(),
        Architecture::Recurrent | Architecture::PseudoRecurrent | Architecture::Hybrid => {
            vec![2 * size.embedding_dim]
        }
    };
    let hidden = options.network.hidden.clone().unwrap_or(hidden);
    // Each squared layer doubles the degree of the whole, and three of them do not train.
    let most_squared = if self_normalized { 1 } else { 2 };
    let activation =
        if hidden.len() > most_squared { Nonlinearity::Relu } else { Nonlinearity::SquaredRelu };
    let shared_space = options.model.shared_space().unwrap_or(arch == Architecture::LogBilinear);
    let output_dim =
        if shared_space || options.model.reinitializes() { embedding_dim } else { size.output_dim };
    let is_recurrent = arch.reads_whole_lines();
    Shape {
        arch,
        context_dims: if is_recurrent { vec![embedding_dim] } else { context_dims },
        hidden,
        activation: options.network.activation.unwrap_or(activation),
        cell: arch.has_cell().then(|| options.model.cell.unwrap_or(Cell::Gru)),
        output_dim: Some(options.network.output_dim.unwrap_or(output_dim)).filter(|&dim| dim > 0),
        max_pooling,
        shared_space,
        across_lines: options.model.across_lines,
        two_sided: options.two_sided,
        self_normalized,
        ngram_order: (arch == Architecture::Hybrid)
            .then(|| options.model.order.unwrap_or(NGRAM_ORDER)),
    }
}

fn recipe(
    options: &TrainOptions,
    corpus: &Corpus,
    &Budget { speed, time, nominal_speed, threads }: &Budget,
    (shape, shortlist, classes): (&Shape, usize, usize),
) -> Recipe {
    let tokens = corpus.train_tokens as f64;
    let mut recipe = Recipe {
        seed: options.run.seed(),
        min_count: options.min_count.unwrap_or(1),
        shortlist: options.network.shortlist.unwrap_or(shortlist),
        classes: options.network.classes.unwrap_or(classes),
        tree_depth: options.network.tree_depth.unwrap_or(3),
        tree: options.network.tree.unwrap_or_default(),
        initialization: options.model.initialization.unwrap_or_default(),
        ..Recipe::default()
    };
    let cost = cost(shape, &recipe, corpus);
    let in_default_time = DEFAULT_TIME.as_secs_f64() * nominal_speed.words_per_second(cost);
    let most_words = match (options.run.epochs, options.run.steps, options.run.time_limit) {
        (Some(epochs), ..) => epochs * tokens,
        (None, Some(_), _) => f64::INFINITY,
        (None, None, Some(_)) => (MOST_EPOCHS * tokens).max(LEAST_WORDS),
        (None, None, None) => {
            (default_epochs(tokens) * tokens).min(in_default_time).max(LEAST_WORDS)
        }
    };
    let words_in_steps =
        |batch: usize| options.run.steps.map_or(f64::INFINITY, |steps| steps as f64 * batch as f64);
    let in_time = |time: Duration| time.as_secs_f64() * speed.words_per_second(cost);
    let allowed = time.map_or(most_words, |time| most_words.min(in_time(time)));
    let batch_for = |batch| batch_size(allowed.min(words_in_steps(batch)), tokens, threads);
    // With `--steps` the batch and the number of words depend on each other, and soon settle.
    let fitted =
        batch_for(batch_for(batch_for(1024))).max(2 * stretch_length(shape.network().context));
    recipe.batch_size = options.network.batch_size.unwrap_or(fitted);
    let words = allowed.min(words_in_steps(recipe.batch_size));
    recipe.planned_words = words as u64;
    recipe.steps = asked_steps(options, tokens, recipe.batch_size, &TrainingSummary::default())
        .unwrap_or((most_words / recipe.batch_size as f64).ceil() as u64);

    recipe.learning_rate = options.network.learning_rate.unwrap_or(LEARNING_RATE);
    if shape.self_normalized {
        recipe.normalizer_weight = options.model.normalizer_weight.unwrap_or(NORMALIZER_WEIGHT);
    }
    let [dropout, weight_decay] = regularization(shape, &recipe, corpus);
    recipe.dropout = options.network.dropout.unwrap_or(dropout);
    // Under a cell, embeddings overfit first: at a dropout of 0.2 they need twice that.
    let is_fitted = options.network.dropout.is_none() && shape.arch.reads_whole_lines();
    recipe.embedding_dropout = is_fitted.then_some(dropout * (1.0 + 5.0 * dropout));
    recipe.weight_decay = options.network.weight_decay.unwrap_or(weight_decay);
    recipe
}

/// The dropout and the weight decay. Text seen once cannot be overfitted, and each doubling of the
/// epochs needs more protection.
fn regularization(shape: &Shape, recipe: &Recipe, corpus: &Corpus) -> [f32; 2] {
    let weights = shape.network().weights(root_edges(recipe, corpus)) as f64;
    let words = (recipe.planned_words as f64).min(OVERFITTING_WORDS_PER_WEIGHT * weights);
    let doublings = (words / corpus.train_tokens as f64).log2().clamp(0.0, 5.0) as f32;
    let (excess, weight_decay) =
        ((doublings - 1.5).max(0.0), 0.02 * doublings.max(0.6 * doublings.powi(2)));
    if !shape.arch.reads_whole_lines() {
        return [(0.085 * excess).min(0.25), weight_decay];
    }
    // A cell needs some decay over the whole run, which is the sum of the rates times it.
    let rates = LEARNING_RATE * recipe.planned_words as f32 / recipe.batch_size as f32;
    [0.07 * excess, weight_decay.max(0.02).min((0.8 + 1.1 * doublings) / rates)]
}

/// About 16 for a million tokens, 3 for 15 million and 1 for 100 million.
fn default_epochs(tokens: f64) -> f64 {
    (16.0 * (1e6 / tokens).powf(0.6)).clamp(1.0, 30.0)
}

/// It grows with the run. Many threads may raise it, to have shards worth their while.
fn batch_size(words: f64, tokens: f64, threads: usize) -> usize {
    // Where text is repeated, the noise of a smaller batch guards against overfitting.
    let is_long_and_fresh = words > 8e6 && words < 3.0 * tokens;
    let natural = (words.sqrt() / if is_long_and_fresh { 2.0 } else { 3.0 })
        .min(tokens / 16.0)
        .clamp(32.0, 4096.0);
    let raised = (128.0 * threads as f64).clamp(natural, 4.0 * natural);
    let chosen = if natural < 256.0 { natural } else { raised };
    1 << chosen.log2().round() as u32
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use talweg_session::{Notice, Session};
    use talweg_text::Input;

    use super::*;
    use crate::Precision;
    use crate::train::reading::Reading;

    #[test]
    fn a_huge_text_is_read_with_progress_and_planned_for_minutes_unless_more_is_asked() {
        let folder = tempfile::tempdir().unwrap();
        let texts = vec![Input::text("text", &"the river rose\n".repeat(50_000))];
        let mut options = TrainOptions { texts, ..TrainOptions::default() };
        options.run.output = folder.path().join("m");
        let read = Arc::new(Mutex::new(Vec::new()));
        let heard = read.clone();
        let session = Session::new(2.try_into().ok(), Precision::Auto).unwrap();
        let session = session.reporting_every(Duration::ZERO).observed_by(move |notice| {
            if let Notice::Progress(progress) = notice {
                heard.lock().unwrap().push(progress.text);
            }
        });
        let reading = Reading::new(&options, &session, session.clock(None));
        let mut corpus = Corpus::read(reading, None).unwrap();
        let read = read.lock().unwrap();
        assert!(read.len() > 2 && read[read.len() - 1] == "reading: 200,000 tokens", "{read:?}");

        corpus.train_tokens = 4_000_000_000;
        let speed = Speed::nominal(&session.engine);
        let budget = Budget { speed: &speed, time: None, nominal_speed: speed, threads: 2 };
        let minutes = |options: &TrainOptions| {
            let (shape, recipe) = plan(options, &corpus, &budget);
            let words = recipe.steps as f64 * recipe.batch_size as f64;
            words / speed.words_per_second(cost(&shape, &recipe, &corpus)) / 60.0
        };
        assert!((5.9..6.1).contains(&minutes(&options)));
        options.run.epochs = Some(1.0);
        assert!(minutes(&options) > 60.0);
    }
}
