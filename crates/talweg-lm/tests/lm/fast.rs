//! The shortcuts of scoring, each against exact scores in f32.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;

use talweg_lm::{Engine, Facts, LanguageModel, MixOptions, Precision, TrainOptions, mix};

use crate::{engine, ngram, sample, score, small_run, trained};

fn scores(model: &LanguageModel, engine: &Engine) -> Vec<f64> {
    score(model, engine, &fs::read_to_string(sample("test.txt")).unwrap()).0.concat()
}

fn exact(model: &LanguageModel) -> Vec<f64> {
    scores(model, &Engine::new(NonZeroUsize::new(1), Precision::F32).unwrap())
}

fn fast(path: &Path) -> Vec<f64> {
    let mut model = LanguageModel::open(path).unwrap();
    LanguageModel::make_fast(&engine(2), &mut [(path, &mut model)]).unwrap();
    scores(&model, &engine(2))
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>() / a.len() as f64
}

fn self_normalized(path: &Path, weight: f32) -> TrainOptions {
    let normalizer_weight = Some(weight);
    TrainOptions {
        self_normalize: true,
        normalizer_weight,
        steps: Some(400),
        ..small_run(path.into())
    }
}

#[test]
fn int8_matmuls_change_scores_little() {
    let folder = tempfile::tempdir().unwrap();
    let (embedding_dim, hidden, output_dim) = (Some(64), Some(vec![200]), Some(256));
    let wide =
        TrainOptions { embedding_dim, hidden, output_dim, ..small_run(folder.path().join("m")) };
    let model = trained(&TrainOptions { shortlist: Some(150), ..wide });
    let found = distance(&scores(&model, &engine(2)), &exact(&model));
    assert!(found < 0.01 && (found > 1e-5 || !engine(1).cpu.quantizes()), "{found}");
}

#[test]
fn fast_scores_come_near_exact_ones_by_the_penalty() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("m");
    let error = |options: TrainOptions| {
        let exact = exact(&trained(&options));
        distance(&fast(path), &exact)
    };
    let without = error(self_normalized(path, 0.001));
    for (hidden, output_dim) in [(vec![70], None), (vec![40, 40], None), (vec![40], Some(0))] {
        let with =
            error(TrainOptions { hidden: Some(hidden), output_dim, ..self_normalized(path, 1.0) });
        assert!(with < 0.12 && with < without / 3.0, "{with} against {without}");
    }
}

/// With one softmax, the two differ by its normaliser, which is the same for every word.
#[test]
fn a_fast_score_is_the_logit() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("m");
    let options = TrainOptions {
        classes: Some(100_000),
        hidden: Some(vec![33; 3]),
        ..self_normalized(path, 1.0)
    };
    let mut model = trained(&options);
    let text = "by the river\nby the mill\nby the the\nby the zyzzyva\n";
    let exact = score(&model, &engine(1), text).0;
    LanguageModel::make_fast(&engine(1), &mut [(path, &mut model)]).unwrap();
    let fast = score(&model, &engine(1), text).0;
    let gaps: Vec<_> = fast.iter().zip(&exact).map(|(fast, exact)| fast[2] - exact[2]).collect();
    assert!(gaps.iter().all(|gap| (gap - gaps[0]).abs() < 0.03), "{gaps:?}");
}

#[test]
fn a_quantized_copy_scores_as_its_source_does() {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy, mixed] = ["m", "copy", "mixed"].map(|name| folder.path().join(name));
    let mut model = trained(&self_normalized(&path, 1.0));
    let before = exact(&model);
    model.quantize(&engine(2)).unwrap();
    model.save(&copy).unwrap();
    let model = LanguageModel::open(&copy).unwrap();
    assert!(matches!(model.describe().facts, Facts::Network(facts) if facts.quantized));
    assert!((1e-6..0.01).contains(&distance(&exact(&model), &before)));
    assert!(distance(&fast(&copy), &fast(&path)) < 0.02);

    let adapted = TrainOptions { init: Some(copy.clone()), steps: Some(5), ..small_run(path) };
    assert!(distance(&exact(&trained(&adapted)), &before) < 0.2);
    ngram(folder.path(), "ngram", &fs::read_to_string(sample("train.txt")).unwrap(), (3, &[]));
    let (models, weights) = (vec![copy, folder.path().join("ngram")], Some(vec![1.0, 1.0]));
    let options = MixOptions {
        models,
        weights,
        output: mixed.clone(),
        dev: None,
        format: Default::default(),
    };
    mix(&engine(1), &options, |_| {}).unwrap();
    let found = distance(&fast(&mixed), &exact(&LanguageModel::open(&mixed).unwrap()));
    assert!((1e-4..0.1).contains(&found), "{found}");
}
