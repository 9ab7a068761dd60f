//! Every network with every output layer, and the ways to start one.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use talweg_lm::Architecture::{Feedforward, LogBilinear, PseudoRecurrent, Recurrent};
use talweg_lm::{
    Architecture, Cell, Event, Facts, Initialization, LanguageModel, Nonlinearity, OutputLayer,
    Reach, Space, TrainOptions, TreeKind, train,
};

use crate::{engine, next_words, ngram, run, sample, score, score_with, small_run, trained};

fn small(
    folder: &tempfile::TempDir,
    arch: Architecture,
    output_layer: OutputLayer,
) -> TrainOptions {
    let options = small_run(folder.path().join("m"));
    TrainOptions {
        arch: Some(arch),
        output_layer: Some(output_layer),
        shortlist: options.shortlist.filter(|_| output_layer != OutputLayer::Full),
        classes: options.classes.filter(|_| output_layer == OutputLayer::Soul),
        ..options
    }
}

fn perplexity(model: &LanguageModel) -> f64 {
    score(model, &engine(2), &fs::read_to_string(sample("test.txt")).unwrap())
        .1
        .perplexity_without_oovs()
}

/// Frequencies alone give a perplexity of over 50.
#[test]
fn each_network_learns_with_each_output_layer_and_sums_to_one() {
    let folder = tempfile::tempdir().unwrap();
    for arch in [Feedforward, LogBilinear, Recurrent, PseudoRecurrent] {
        for output_layer in [OutputLayer::Soul, OutputLayer::Shortlist, OutputLayer::Full] {
            let model =
                trained(&TrainOptions { steps: Some(200), ..small(&folder, arch, output_layer) });
            assert!(perplexity(&model) < 20.0, "{arch:?} {output_layer:?}: {}", perplexity(&model));
            for start in ["", "during the night the", "no such wörds"] {
                let mut next = next_words(&model, start);
                assert!(
                    (next.values().sum::<f64>() - 1.0).abs() < 1e-4,
                    "{arch:?} {output_layer:?}"
                );
                // An unknown word pays for its spelling too.
                next.retain(|word, _| word != "</s>" && word != "<unk>");
                let text: String = next.keys().map(|word| format!("{start} {word}\n")).collect();
                for (line, prob) in score(&model, &engine(2), &text).0.iter().zip(next.values()) {
                    assert!(
                        (line[line.len() - 2] - prob.log10()).abs() < 5e-3,
                        "{arch:?} {output_layer:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn words_outside_a_shortlist_keep_their_4_gram_probability() {
    let folder = tempfile::tempdir().unwrap();
    let options = small(&folder, Feedforward, OutputLayer::Shortlist);
    let model = trained(&TrainOptions { dev: Some(sample("test.txt")), ..options });
    let counts =
        ngram(folder.path(), "4", &fs::read_to_string(sample("train.txt")).unwrap(), (4, &[]));
    let listed: Vec<_> = model.classes().unwrap().words.iter().map(|word| word.0).collect();
    assert_eq!(listed.len(), 20);
    for start in ["", "the", "during the night the river", "river river the"] {
        let (own, plain) = (next_words(&model, start), next_words(&counts, start));
        let mut others = own.iter().filter(|(word, _)| !listed.contains(&word.as_str()));
        assert!(others.all(|(word, prob)| (prob / plain[word] - 1.0).abs() < 1e-5));
    }
}

#[test]
fn a_shared_space_has_one_vector_for_each_word() {
    let folder = tempfile::tempdir().unwrap();
    let model = trained(&small(&folder, LogBilinear, OutputLayer::Full));
    let [context, prediction] =
        [Space::Context, Space::Prediction].map(|space| model.space(space).unwrap().vectors());
    assert_eq!(context.values, prediction.values);

    // Below the root, a prediction vector has its class's row added, which its siblings share.
    let model = trained(&TrainOptions {
        tree_depth: Some(2),
        shared_space: Some(true),
        ..small(&folder, Recurrent, OutputLayer::Soul)
    });
    let [context, prediction] =
        [Space::Context, Space::Prediction].map(|space| model.space(space).unwrap().vectors());
    let offset = |word: &str| {
        let at = context.words.iter().position(|own| own == word).unwrap() * context.dimensions;
        prediction.values[at] - context.values[at]
    };
    for class in model.classes().unwrap().classes {
        assert!(
            class.words.iter().all(|word| (offset(word.0) - offset(class.words[0].0)).abs() < 1e-5)
        );
    }
}

/// Each line of a document repeats its first line's word, which the line alone cannot tell.
#[test]
fn reading_across_lines_uses_the_document_and_stops_at_an_empty_line() {
    let folder = tempfile::tempdir().unwrap();
    let document = |index: usize| format!("w{}\n", index * index / 3 % 4).repeat(4) + "\n";
    fs::write(folder.path().join("text"), (0..1500).map(document).collect::<String>()).unwrap();
    let texts = vec![folder.path().join("text")];
    let options = small(&folder, Recurrent, OutputLayer::Full);
    let model = trained(&TrainOptions { texts, across_lines: true, steps: Some(400), ..options });

    // Long enough for several blocks of one thread, which end elsewhere than those of three.
    let text: String = (0..20_000).map(document).collect();
    let (alone, joined) =
        (score(&model, &engine(1), &text).0, score_with(&model, (1, Reach::Document), &text));
    for (index, (alone, joined)) in alone.iter().zip(&joined).enumerate() {
        match index % 5 {
            0 => assert!((alone[0] - joined[0]).abs() < 1e-3, "line {index}"),
            4 => {}
            _ => assert!(joined[0] > -0.1 && alone[0] < -0.2, "line {index}: {joined:?} {alone:?}"),
        }
    }
    let again = score_with(&model, (3, Reach::Document), &text);
    assert!(again.iter().flatten().zip(joined.iter().flatten()).all(|(a, b)| (a - b).abs() < 1e-3));
}

#[test]
fn a_recurrent_network_trains_on_one_long_line_and_scores_all_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(sample("train.txt")).unwrap().replace('\n', " ");
    fs::write(folder.path().join("text"), &text).unwrap();
    let (texts, cell) = (vec![folder.path().join("text")], Some(Cell::Elman));
    let model =
        trained(&TrainOptions { texts, cell, ..small(&folder, Recurrent, OutputLayer::Soul) });
    let (lines, totals) = score(&model, &engine(2), &text);
    assert_eq!(lines[0].len(), text.split_whitespace().count() + 1);
    assert!(totals.perplexity() < 15.0, "{}", totals.perplexity());
}

#[test]
fn a_deep_network_has_no_squared_layers_unless_asked() {
    let folder = tempfile::tempdir().unwrap();
    let model = trained(&TrainOptions {
        hidden: Some(vec![64; 4]),
        steps: Some(400),
        ..small_run(folder.path().join("m"))
    });
    let Facts::Network(facts) = model.describe().facts else { panic!() };
    assert!(
        facts.shape.activation == Nonlinearity::Relu && perplexity(&model) < 20.0,
        "{}",
        perplexity(&model)
    );
}

#[test]
fn one_vector_keeps_rare_words_together() {
    let folder = tempfile::tempdir().unwrap();
    let middle_cosine = |initialization| {
        let model = trained(&TrainOptions {
            initialization,
            steps: Some(30),
            ..small_run(folder.path().join("m"))
        });
        let neighbors = model.space(Space::Context).unwrap().neighbors("ferry").unwrap();
        neighbors[neighbors.len() / 2].similarity
    };
    assert!(
        middle_cosine(None).abs() < 0.1 && middle_cosine(Some(Initialization::OneVector)) > 0.3
    );
}

#[test]
fn each_kind_of_run_learns_and_resumes_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let plain = TrainOptions {
        steps: Some(500),
        batch_size: Some(256),
        ..small_run(folder.path().join("m"))
    };
    for options in [
        TrainOptions { initialization: Some(Initialization::Reinit), ..plain.clone() },
        TrainOptions { initialization: Some(Initialization::Iterative), ..plain.clone() },
        TrainOptions { arch: Some(Recurrent), tree: Some(TreeKind::Frequency), ..plain.clone() },
        TrainOptions { output_layer: Some(OutputLayer::Shortlist), classes: None, ..plain.clone() },
    ] {
        let mut highest_rise: f64 = 0.0;
        let (stop, mut last) = (AtomicBool::new(false), f64::MAX);
        train(&engine(2), &options, &stop, |event| {
            if let Event::Progress(progress) = event {
                highest_rise = highest_rise
                    .max(progress.train_loss - std::mem::replace(&mut last, progress.train_loss));
                stop.store(progress.fraction > 0.3, Ordering::Relaxed);
            }
        })
        .unwrap();
        // Starting again shows as a leap in the training loss.
        assert_eq!(
            highest_rise > 0.15,
            options.initialization.is_some(),
            "{options:?}: {highest_rise}"
        );
        run(&TrainOptions { resume: true, ..options.clone() }).unwrap();
        let resumed = fs::read(&options.output).unwrap();
        assert!(perplexity(&trained(&options)) < 8.0);
        assert!(resumed == fs::read(&options.output).unwrap(), "{options:?}");
    }
}

#[test]
fn a_network_too_small_to_overfit_gets_no_dropout_from_more_epochs() {
    let folder = tempfile::tempdir().unwrap();
    let dropout = |size| {
        let model = trained(&TrainOptions {
            embedding_dim: Some(size),
            hidden: Some(vec![size]),
            output_dim: Some(size),
            steps: None,
            epochs: Some(4.0),
            dropout: None,
            ..small_run(folder.path().join("m"))
        });
        let Facts::Network(facts) = model.describe().facts else { panic!() };
        facts.recipe.dropout
    };
    // Four epochs are two doublings, half of one past the start of dropout.
    assert_eq!([dropout(2), dropout(32)], [0.0, 0.085 * 0.5]);
}
