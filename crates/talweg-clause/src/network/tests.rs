use talweg_nn::graph::cross_entropy;
use talweg_nn::random::generator;
use talweg_text::Vocabulary;
use talweg_text::words::tokens;
use talweg_train::{Optimizer, check_all_move};

use super::*;
use crate::Recipe;
use crate::settings::Training;

const WORDS: WordSource = WordSource::Table(5);
const CLAUSES: [&str; 7] = [
    "The river rose,",
    "and the ferry sank.",
    "Who saw it?",
    "Nobody",
    "Rivers are wet.",
    "Go home!",
    "He said so.",
];

fn settings(arch: &str, units: usize) -> Settings {
    let optimizer = Optimizer::Adam;
    Settings {
        arch: arch.parse().unwrap(),
        labels: vec![String::new(); 3],
        rest: Vec::new(),
        genres: vec![String::new(); 2],
        in_context: true,
        embedding_dim: 6,
        buckets: 64,
        recipe: Recipe {
            units,
            layers: 2,
            optimizer,
            learning_rate: 0.01,
            l2: 0.0,
            dropout: 0.1,
            batch_size: 1,
        },
        networks: 1,
        has_segmenter: true,
        encoder: None,
        training: Training::default(),
    }
}

fn builder() -> Builder<'static> {
    Builder::random(generator(0, &[]))
}

fn document() -> Run<Encoded> {
    let mut run = Run::default();
    for text in CLAUSES {
        let tokens = tokens(&Vocabulary::default(), text);
        run.push(Encoded { tokens, pieces: Pieces::default(), genre: 1 }, false);
    }
    run
}

#[test]
fn every_tensor_of_every_network_moves_in_training() -> Result<()> {
    let run = &document();
    let batch = &Batch { run, passages: vec![0..4, 4..7] };
    let truths = || (0..7).map(|index| Some(index % 3));
    for arch in
        ["bigru+gen", "bow", "loc", "loc-att+gen", "con-tok5+gen", "con-lab5+gen", "con-toklab2"]
    {
        let network = Network::new(builder(), &settings(arch, 8), WORDS)?;
        check_all_move(arch, &network.weights, |pass| {
            let mut logits = network.forward(pass, batch)?.logits;
            let earlier = |index| (0..3).map(|class| f32::from(class == index % 3)).collect();
            if let Some(more) = network.of_earlier_labels(pass, batch, earlier)? {
                logits = (logits + more)?;
            }
            cross_entropy(&logits, truths())
        })?;
    }

    let settings = settings("attention-crf", 8);
    let (network, chain) =
        (Network::new(builder(), &settings, WORDS)?, Chain::new(builder(), &settings)?);
    check_all_move("the chain", &chain.weights, |pass| {
        let scores = chain.forward(pass, &network, batch)?.logits;
        chain.crf.loss(pass, &scores, &batch.sizes(), truths())
    })?;

    let (segmenter, mut words) = (Segmenter::new(builder(), &settings, 5)?, Run::default());
    run.items.iter().flat_map(|clause| &clause.tokens).for_each(|&token| words.push(token, false));
    check_all_move("the segmenter", &segmenter.weights, |pass| {
        let logits = segmenter.forward(pass, &words, &[0..9, 9..12])?;
        cross_entropy(&logits, (0..12).map(|index| Some(index % 2)))
    })
}

/// Stored models depend on these too.
#[test]
fn the_sizes_are_the_papers() -> Result<()> {
    let count = |arch| {
        Result::Ok(Network::new(builder(), &settings(arch, 350), WORDS)?.weights.parameters())
    };
    // Each of a GRU's three gates has a bias on its input and one on its state.
    let gru = |inputs: usize, units: usize| 3 * units * (inputs + units + 2);
    let local = 5 * 6 + gru(6, 350) + gru(350, 350) + 351 * 3;
    assert_eq!(count("loc")?, local);
    let attention = 2 * 701 * 350 + 351;
    assert_eq!(count("loc-att")?, local + attention);
    assert_eq!(count("loc-att+gen")?, local + attention + 3 * 10 + gru(10, 10) + 10 * 3);
    assert_eq!(count("con-tok2")?, local + attention + 2 * (gru(6, 350) + 350 * 3));
    Ok(())
}
