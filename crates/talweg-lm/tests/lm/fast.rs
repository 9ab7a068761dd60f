//! The shortcuts of scoring, each against exact scores in f32.

use std::num::NonZeroUsize;
use std::path::Path;

use talweg_lm::{Engine, LanguageModel, Precision, TrainOptions};

use crate::{engine, facts, mixture, ngram, sample_text, score, small_run, trained};

fn scores(model: &LanguageModel, engine: &Engine) -> Vec<f64> {
    score(model, engine, &sample_text("test.txt")).0.concat()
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

fn self_normalized(path: &Path, flags: &str) -> TrainOptions {
    small_run(path, &format!("--self-normalize --normalizer-weight 1 --steps 400 {flags}"))
}

#[test]
fn int8_matmuls_change_scores_little() {
    let folder = tempfile::tempdir().unwrap();
    let wide = "--embedding-dim 64 --hidden 200 --output-dim 256 --shortlist 150";
    let model = trained(&small_run(&folder.path().join("m"), wide));
    let found = distance(&scores(&model, &engine(2)), &exact(&model));
    assert!(found < 0.01 && (found > 1e-5 || !engine(1).cpu.quantizes()), "{found}");
}

#[test]
fn fast_scores_come_near_exact_ones_by_the_penalty() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("m");
    let error = |flags| {
        let exact = exact(&trained(&self_normalized(path, flags)));
        distance(&fast(path), &exact)
    };
    let without = error("--normalizer-weight 0.001");
    for with in ["--hidden 70", "--hidden 40,40", "--hidden 40 --output-dim 0"].map(error) {
        assert!(with < 0.12 && with < without / 3.0, "{with} against {without}");
    }
}

/// With one softmax, the two differ by its normaliser, which is the same for every word.
#[test]
fn a_fast_score_is_the_logit() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("m");
    let mut model = trained(&self_normalized(path, "--classes 100000 --hidden 33,33,33"));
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
    let mut model = trained(&self_normalized(&path, ""));
    let before = exact(&model);
    model.quantize(&engine(2)).unwrap();
    model.save(&copy).unwrap();
    let model = LanguageModel::open(&copy).unwrap();
    assert!(facts(&model).quantized);
    assert!((1e-6..0.01).contains(&distance(&exact(&model), &before)));
    assert!(distance(&fast(&copy), &fast(&path)) < 0.02);

    let mut fine_tuning = small_run(&path, "--steps 5");
    fine_tuning.run.init = Some(copy);
    assert!(distance(&exact(&trained(&fine_tuning)), &before) < 0.2);
    ngram(folder.path(), "ngram", &sample_text("train.txt"), (3, &[]));
    let model = mixture(folder.path(), "mixed", &["copy", "ngram"]);
    let found = distance(&fast(&mixed), &exact(&model));
    assert!((1e-4..0.1).contains(&found), "{found}");
}
