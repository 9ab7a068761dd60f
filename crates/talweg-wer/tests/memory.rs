//! Records and their sound in memory.

use std::error::Error;

use serde_json::{Value, json};
use talweg_kernels::Precision;
use talweg_session::Session;
use talweg_text::{Input, Samples};
use talweg_train::RunOptions;
use talweg_wer::{InputOptions, PredictOptions, TrainOptions, predict, train};

const RATE: u32 = 8_000;

/// Louder and higher with `index`.
fn tone(index: usize) -> Vec<i16> {
    let level = 500.0 * (1 + index) as f32;
    (0..4000).map(|at| (level * (at as f32 * (0.1 + index as f32 / 99.0)).sin()) as i16).collect()
}

/// A record for each of `tones`.
fn in_memory(tones: impl Iterator<Item = usize> + Clone) -> serde_json::Result<InputOptions> {
    let record = |index: usize| {
        let text = ["a b c d", "a b c x", "a b x x", "a x x x"][index / 8];
        json!({"audio": index.to_string(), "pred_text": "a b c d", "text": text})
    };
    let input = Input::records("data", tones.clone().map(record))?;
    for index in tones {
        let values = tone(index).into_iter().map(|own| f32::from(own) / 32768.0).collect();
        input.attach_sound(&index.to_string(), Samples { rate: RATE, values });
    }
    Ok(InputOptions { manifests: vec![input], ..InputOptions::default() })
}

fn wav(samples: &[i16]) -> Vec<u8> {
    let data: Vec<_> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
    let [whole, size] = [36 + data.len() as u32, data.len() as u32].map(u32::to_le_bytes);
    // PCM in one channel, with two bytes and 16 bits a sample.
    let format = [16, 0x1_0001, RATE, 2 * RATE, 0x10_0002].map(u32::to_le_bytes).concat();
    [&b"RIFF"[..], &whole, b"WAVEfmt ", &format, b"data", &size, &data].concat()
}

#[test]
fn sound_in_memory_gives_the_figures_of_a_wav_file() -> Result<(), Box<dyn Error>> {
    let (folder, session) = (tempfile::tempdir()?, Session::new(None, Precision::F32)?);
    let [model, audio, manifest] = ["m", "a.wav", "a.jsonl"].map(|name| folder.path().join(name));
    let run = RunOptions { output: model.clone(), steps: Some(2), ..RunOptions::default() };
    train(&TrainOptions { run, input: in_memory(0..32)?, ..TrainOptions::default() }, &session)?;

    let predicted = |input| -> Result<Value, Box<dyn Error>> {
        let options =
            PredictOptions { model: vec![model.clone().into()], input, ..Default::default() };
        let mut records = Vec::new();
        predict(&options, &session, &mut |record| {
            records.push(record);
            Ok(())
        })?;
        Ok(serde_json::from_str(&serde_json::to_string(&records[0])?)?)
    };
    std::fs::write(audio, wav(&tone(3)))?;
    std::fs::write(&manifest, r#"{"audio": "a.wav", "pred_text": "a b c d", "text": "a b c d"}"#)?;
    let mut expected =
        predicted(InputOptions { manifests: vec![manifest.into()], ..Default::default() })?;
    expected.as_object_mut().ok_or("not a record")?.remove("audio");

    assert_eq!(predicted(in_memory(3..4)?)?, expected);
    assert_ne!(predicted(in_memory(30..31)?)?["predicted_wer"], expected["predicted_wer"]);
    Ok(())
}
