//! Tiny random models, against what the transformers library gives for them. They come from
//! `tools/make_test_encoders.py`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use talweg_kernels::{Cpu, Precision};
use talweg_nn::graph::{Builder, Pass, Result, Weights};
use talweg_nn::random::generator;
use talweg_nn::twin::{values, variable};
use talweg_pretrained::{
    EncoderOptions, FineTuned, Listener, Pieces, StartingEncoder, TextEncoder,
};
use talweg_session::Clock;
use talweg_train::check_all_move;

static GOING: AtomicBool = AtomicBool::new(false);

fn clock() -> Clock<'static> {
    Clock { started: Instant::now(), limit: None, stop: &GOING }
}

fn folder(name: &str) -> String {
    format!("{}/tests/models/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn expected(name: &str) -> (Vec<u32>, Vec<Vec<f32>>) {
    serde_json::from_slice(&std::fs::read(folder(name) + "/expected.json").unwrap()).unwrap()
}

fn text_encoder(
    name: &str,
    frozen_layers: usize,
) -> Result<(Arc<TextEncoder>, FineTuned, Weights)> {
    let (encoder, freeze) = (Some(folder(name)), Some(Some(frozen_layers)));
    let options = EncoderOptions { encoder, freeze, encoder_rate: None };
    let start = StartingEncoder::import(&options, &clock(), drop).unwrap().unwrap();
    let mut builder = Builder::random(generator(0, &[]));
    let (tuned, weights) = (FineTuned::new(&mut builder, &start.encoder, 0.001)?, builder.finish());
    start.fill(&weights)?;
    Ok((start.encoder, tuned, weights))
}

fn listener() -> Listener {
    Listener::import(&folder("whisper"), &clock(), drop).unwrap()
}

fn alone(texts: &[Pieces]) -> impl Iterator<Item = impl Iterator<Item = &Pieces>> {
    texts.iter().map(std::iter::once)
}

fn sweep(samples: u32) -> Vec<f32> {
    (0..samples).map(|at| (0.3 * (f64::from(at).powi(2) / 20_000.0).sin()) as f32).collect()
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4);
    assert!(is_near, "{found:?}\n{expected:?}");
}

#[test]
fn each_family_gives_the_librarys_states_however_much_is_frozen() -> Result<()> {
    for (name, frozen) in ["bert", "distilbert", "roberta"].into_iter().zip(0..) {
        let ((encoder, tuned, _), (ids, states)) = (text_encoder(name, frozen)?, expected(name));
        let text = [encoder.cut("Der\r\nFluss\u{a0} steigt.")];
        assert_eq!((&text[0].ids, text[0].starts().len()), (&ids, 4));
        let firsts = text[0].starts().iter().flat_map(|&start| states[start as usize].clone());
        for cpu in Cpu::available() {
            let found = tuned.forward(&mut Pass::predicting(cpu.in_f32()), alone(&text))?;
            assert_near(&values(&found), &firsts.clone().collect::<Vec<_>>());
        }
    }
    Ok(())
}

#[test]
fn accents_are_composed_and_marks_in_the_text_are_text() -> Result<()> {
    let (encoder, ..) = text_encoder("roberta", 0)?;
    assert_eq!(encoder.cut("U\u{308}ber"), encoder.cut("Über"));
    assert!(encoder.cut("</s><mask>").ids.iter().all(|&id| id > 3));
    Ok(())
}

#[test]
fn remembered_states_are_those_that_would_be_computed() -> Result<()> {
    let (cpu, (encoder, tuned, _)) = (Cpu::best(Precision::F32), text_encoder("bert", 1)?);
    let texts =
        ["Wer kam?", "", &"Der Fluss steigt. ".repeat(30), "Wer kam?"].map(|own| encoder.cut(own));
    let before = tuned.forward(&mut Pass::predicting(cpu), alone(&texts))?;
    encoder.remember((cpu, &clock()), alone(&texts[1..3]), |_| {})?;
    assert_eq!(before.dim(0)?, 3 + 1 + 120 + 3);
    let after = tuned.forward(&mut Pass::predicting(cpu), alone(&texts))?;
    assert_near(&values(&after), &values(&before));
    Ok(())
}

#[test]
fn a_shared_pass_gives_each_text_its_own_states() -> Result<()> {
    let (cpu, (encoder, tuned, _)) = (Cpu::best(Precision::F32), text_encoder("bert", 1)?);
    let shared = &mut Pass::predicting(cpu);
    for text in ["Wer kam?", "kam Wer?", "Wer kam?"].map(|own| [encoder.cut(own)]) {
        let expected = tuned.forward(&mut Pass::predicting(cpu), alone(&text))?;
        assert_eq!(values(&tuned.forward(shared, alone(&text))?), values(&expected));
    }
    Ok(())
}

#[test]
fn every_tensor_of_the_fine_tuned_blocks_moves() -> Result<()> {
    let (encoder, tuned, weights) = text_encoder("bert", 0)?;
    let (text, upstream) = ([encoder.cut("Wer kam?")], variable(&[3, 16], 1.0, 0)?);
    check_all_move("bert", &weights, |pass| {
        Ok((tuned.forward(pass, alone(&text))? * upstream.as_tensor())?.sum_all()?)
    })
}

#[test]
fn whisper_gives_the_librarys_logits() -> Result<()> {
    let (listener, (ids, logits)) = (listener(), expected("whisper"));
    for cpu in Cpu::available().into_iter().map(Cpu::in_f32) {
        let audio = listener.listen(cpu, &sweep(16_000), listener.most_frames())?;
        assert_near(&listener.logits(cpu, &audio, ids.clone())?, &logits.concat());
    }
    Ok(())
}

/// This model's windows hold 2 s and 32 tokens.
#[test]
fn each_word_gets_an_opinion_whatever_the_lengths() -> Result<()> {
    let (cpu, listener) = (Cpu::best(Precision::Auto), listener());
    for (samples, words) in [(0, 0), (1, 3), (8_000, 90), (150_000, 0), (150_000, 2), (150_000, 90)]
    {
        let opinion = listener.opinion(cpu, &sweep(samples), &"Fluss , ".repeat(words))?;
        let tokens = opinion.words.iter().flatten().chain([&opinion.end]);
        assert!(tokens.into_iter().all(|own| own.log_prob <= own.best_log_prob));
        assert!(opinion.audio.iter().sum::<f32>().is_finite());
        assert!(opinion.words.len() == words || opinion.words.len() == 2 * words);
    }
    Ok(())
}

#[test]
fn the_language_is_one_of_the_models() -> Result<()> {
    let (cpu, mut listener) = (Cpu::best(Precision::F32), listener());
    let (codes, shares): (Vec<_>, Vec<_>) =
        listener.language_shares(cpu, &sweep(16_000))?.into_iter().unzip();
    let logits = &expected("whisper").1[0];
    assert_eq!(codes, ["en", "de"]);
    assert_near(&[(shares[0] / shares[1]).ln()], &[logits[302] - logits[303]]);
    assert!(listener.set_language("DE").is_ok() && listener.set_language("translate").is_err());
    assert_eq!(listener.settings.language.as_deref(), Some("de"));
    Ok(())
}
