//! Every network with every output layer, and the ways to start one.

use std::fs;

use talweg_lm::{LanguageModel, Nonlinearity, Reach, Space, TrainOptions};

use crate::{
    engine, facts, next_words, ngram, on, options, run, run_until, sample, sample_text, score,
    score_by, small_run, trained,
};

const SOUL: &str = "--shortlist 20 --classes 6";
const SHORTLIST: &str = "--output-layer shortlist --shortlist 20";
const FULL: &str = "--output-layer full";

fn small(folder: &tempfile::TempDir, output_layer: &str, flags: &str) -> TrainOptions {
    options(&folder.path().join("m"), &format!("--steps 120 --dropout 0.1 {output_layer} {flags}"))
}

fn perplexity(model: &LanguageModel) -> f64 {
    score(model, &engine(2), &sample_text("test.txt")).1.perplexity_without_oovs()
}

/// Frequencies alone give a perplexity of over 50.
#[test]
fn each_network_learns_with_each_output_layer_and_sums_to_one() {
    let folder = tempfile::tempdir().unwrap();
    for arch in ["hybrid", "feedforward", "log-bilinear", "recurrent", "pseudo-recurrent"] {
        let layers = [SOUL, SHORTLIST, FULL];
        for output_layer in layers.into_iter().filter(|&own| (arch, own) != ("hybrid", SHORTLIST)) {
            let flags = format!("--arch {arch} --steps 200");
            let model = trained(&small(&folder, output_layer, &flags));
            let name = format!("{arch:?} {output_layer:?}");
            assert!(perplexity(&model) < 20.0, "{name}: {}", perplexity(&model));
            for start in ["", "during the night the", "no such wörds"] {
                let mut next = next_words(&model, start);
                assert!((next.values().sum::<f64>() - 1.0).abs() < 1e-4, "{name}");
                // An unknown word pays for its spelling too.
                next.retain(|word, _| word != "</s>" && word != "<unk>");
                let text: String = next.keys().map(|word| format!("{start} {word}\n")).collect();
                for (line, prob) in score(&model, &engine(2), &text).0.iter().zip(next.values()) {
                    assert!((line[line.len() - 2] - prob.log10()).abs() < 5e-3, "{name}");
                }
            }
        }
    }
}

#[test]
fn words_outside_a_shortlist_keep_their_4_gram_probability() {
    let folder = tempfile::tempdir().unwrap();
    let options = small(&folder, SHORTLIST, "");
    let model = trained(&TrainOptions { dev: Some(sample("test.txt").into()), ..options });
    let counts = ngram(folder.path(), "4", &sample_text("train.txt"), (4, &[]));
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
    let model = trained(&small(&folder, FULL, "--arch log-bilinear"));
    let [context, prediction] =
        [Space::Context, Space::Prediction].map(|space| model.space(space).unwrap().vectors());
    assert_eq!(context.values, prediction.values);

    // Below the root, a prediction vector has its class's row added, which its siblings share.
    let model = trained(&small(&folder, SOUL, "--arch recurrent --tree-depth 2 --spaces shared"));
    let [context, prediction] =
        [Space::Context, Space::Prediction].map(|space| model.space(space).unwrap().vectors());
    let offset = |word: &str| {
        let at = context.words.iter().position(|own| own == word).unwrap() * context.dimensions;
        prediction.values[at] - context.values[at]
    };
    for class in model.classes().unwrap().classes {
        let first = offset(class.words[0].0);
        assert!(class.words.iter().all(|word| (offset(word.0) - first).abs() < 1e-5));
    }
}

/// Each line of a document repeats its first line's word, which the line alone cannot tell.
#[test]
fn reading_across_lines_uses_the_document_and_stops_at_an_empty_line() {
    let folder = tempfile::tempdir().unwrap();
    let document = |index: usize| format!("w{}\n", index * index / 3 % 4).repeat(4) + "\n";
    let options = small(&folder, FULL, "--arch recurrent --across-lines --steps 400");
    let model = trained(&on(&(0..1500).map(document).collect::<String>(), options));

    // Long enough for several blocks of one thread, which end elsewhere than those of three.
    let text: String = (0..20_000).map(document).collect();
    let alone = score(&model, &engine(1), &text).0;
    let [joined, again] =
        [1, 3].map(|threads| score_by(&model, (&engine(threads), Reach::Document), &text).0);
    for (index, (alone, joined)) in alone.iter().zip(&joined).enumerate() {
        match index % 5 {
            0 => assert!((alone[0] - joined[0]).abs() < 1e-3, "line {index}"),
            4 => {}
            _ => assert!(joined[0] > -0.1 && alone[0] < -0.2, "line {index}: {joined:?} {alone:?}"),
        }
    }
    assert!(again.iter().flatten().zip(joined.iter().flatten()).all(|(a, b)| (a - b).abs() < 1e-3));
}

#[test]
fn a_recurrent_network_trains_on_one_long_line_and_scores_all_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let text = sample_text("train.txt").replace('\n', " ");
    let model =
        trained(&on(&text, small(&folder, SOUL, "--arch recurrent --cell elman --steps 240")));
    let (lines, totals) = score(&model, &engine(2), &text);
    assert_eq!(lines[0].len(), text.split_whitespace().count() + 1);
    assert!(totals.perplexity() < 15.0, "{}", totals.perplexity());
}

#[test]
fn a_deep_network_has_no_squared_layers_unless_asked() {
    let folder = tempfile::tempdir().unwrap();
    let model =
        trained(&small(&folder, SOUL, "--arch feedforward --hidden 64,64,64,64 --steps 400"));
    assert_eq!(facts(&model).shape.activation, Nonlinearity::Relu);
    assert!(perplexity(&model) < 20.0, "{}", perplexity(&model));
}

#[test]
fn one_vector_keeps_rare_words_together() {
    let folder = tempfile::tempdir().unwrap();
    let middle_cosine = |start| {
        let flags = format!("--steps 30 --initialization {start}");
        let model = trained(&small_run(&folder.path().join("m"), &flags));
        let neighbors = model.space(Space::Context).unwrap().neighbors("ferry").unwrap();
        neighbors[neighbors.len() / 2].1
    };
    assert!(middle_cosine("random").abs() < 0.1 && middle_cosine("one-vector") > 0.3);
}

#[test]
fn each_kind_of_run_learns_and_resumes_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    for (output_layer, flags) in [
        (SOUL, "--initialization reinit"),
        (SOUL, "--initialization iterative"),
        (SOUL, "--arch recurrent --tree frequency"),
        (SHORTLIST, ""),
    ] {
        let with = |more| {
            small(&folder, output_layer, &format!("--steps 500 --batch-size 256 {flags} {more}"))
        };
        let (_, steps) = run_until(&with(""), |steps| steps[steps.len() - 1].fraction > Some(0.3));

        // Starting again shows as a leap in the training loss.
        let rises =
            steps.windows(2).map(|pair| pair[1].train_loss.unwrap() - pair[0].train_loss.unwrap());
        let highest_rise = rises.fold(0.0, f64::max);
        assert_eq!(highest_rise > 0.15, flags.contains("--init"), "{flags}: {highest_rise}");

        run(&with("--resume")).unwrap();
        let resumed = fs::read(folder.path().join("m")).unwrap();
        assert!(perplexity(&trained(&with(""))) < 8.0);
        assert!(resumed == fs::read(folder.path().join("m")).unwrap(), "{flags}");
    }
}

#[test]
fn a_network_too_small_to_overfit_gets_no_dropout_from_more_epochs() {
    let folder = tempfile::tempdir().unwrap();
    let dropout = |size| {
        let flags =
            format!("{SOUL} --epochs 4 --embedding-dim {size} --hidden {size} --output-dim {size}");
        facts(&trained(&options(&folder.path().join("m"), &flags))).recipe.dropout
    };
    // Four epochs are two doublings, half of one past the start of dropout.
    assert_eq!([dropout(2), dropout(32)], [0.0, 0.07 * 0.5]);
}
