//! Decoding against the formula that the test tones were made from, and features against librosa 0.11.
//!
//! The files `tones/sweep.*` are 1.5 s of `sweep`, encoded by ffmpeg at rates from 8 to 48 kHz.

mod common;

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use common::{error, read, sampled, sweep};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_audio::{AudioError, CEPSTRA, RATE, Recording, Spectrum, mfcc, pitch};

fn tone(extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tones/sweep").with_extension(extension)
}

/// A stereo file of integer samples.
fn riff(rate: u32, bits: u32, data: &[u8]) -> Vec<u8> {
    let frame = bits / 4;
    let format = [16, 0x0002_0001, rate, frame * rate, (bits << 16) | frame].map(u32::to_le_bytes);
    let [all, own] = [data.len() as u32 + 36, data.len() as u32].map(u32::to_le_bytes);
    [b"RIFF", &all[..], b"WAVEfmt ", format.as_flattened(), b"data", &own, data].concat()
}

/// 2 s of 16-bit stereo, with the sweep twice as loud on the left alone.
fn wav(rate: u32) -> Vec<u8> {
    let frame = |index| [(65_534.0 * sweep(f64::from(index) / f64::from(rate))) as i16, 0];
    let data: Vec<_> = (0..2 * rate).flat_map(frame).flat_map(i16::to_le_bytes).collect();
    riff(rate, 16, &data)
}

#[test]
fn every_format_gives_the_same_stretches() {
    for extension in ["flac", "mp3", "ogg", "m4a"] {
        let mut recording = Recording::open(&tone(extension)).unwrap();
        // The second overlaps the first, and the third skips ahead.
        for (start, duration) in [(0.2, 0.4), (0.4, 0.2), (1.0, 0.4)] {
            let samples = recording.read(start, Some(duration)).unwrap();
            assert_eq!(samples.len(), (duration * RATE as f64) as usize, "{extension}");
            // Half a sample's shift, as resampling may leave, gives 0.06 at the sweep's top.
            let error = error(&samples, start);
            assert!(error < 0.07, "{extension} at {start}: {error}");
        }
    }
    for rate in [8_000, 16_000, 44_100] {
        let samples = read(&wav(rate), 0.0, None).unwrap();
        let error = error(&samples, 0.0);
        assert!(samples.len() == 2 * RATE && error < 0.03, "{rate}: {error}");
    }
}

#[test]
fn a_wav_file_with_wrong_lengths_or_trailing_tags_is_read_whole() {
    let (whole, claiming) = (wav(16_000), u32::to_le_bytes);
    let (expected, data) = (read(&whole, 0.0, None).unwrap(), whole.len() as u32 - 44);
    let lengths = [
        (0, 0),
        (36, 0),
        (4036, 4000),
        (0, data),
        (data, data),
        (data + 36, 4000),
        (u32::MAX, u32::MAX),
        (0x7fff_f024, 0x7fff_f000),
    ];
    for (of_file, of_data) in lengths {
        let parts =
            [&whole[..4], &claiming(of_file), &whole[8..40], &claiming(of_data), &whole[44..]];
        assert!(read(&parts.concat(), 0.0, None).unwrap() == expected, "{of_file} {of_data}");
    }
    for tag in [[*b"LIST", claiming(4000)], [*b"ID3\x04", [0; 4]]] {
        let tagged = [&whole[..], tag.as_flattened(), &[7; 4000]].concat();
        assert!(read(&tagged, 0.0, None).unwrap() == expected);
    }
}

#[test]
fn stereo_of_24_bits_at_48_khz_is_the_same_sound() {
    let sample = |index: u32| (8_388_607.0 * sweep(f64::from(index / 2) / 48_000.0)) as i32;
    let data: Vec<_> = (0..192_000).flat_map(|at| sample(at).to_le_bytes()[..3].to_vec()).collect();
    let samples = read(&riff(48_000, 24, &data), 0.0, None).unwrap();
    assert!(samples.len() == 2 * RATE && error(&samples, 0.0) < 0.03);
}

#[test]
fn each_fault_is_told_apart() {
    let message = |bytes: &[u8], duration| read(bytes, 0.0, duration).unwrap_err().to_string();
    let (whole, bytes) = (wav(16_000), |extension| std::fs::read(tone(extension)).unwrap());
    assert!(message(b"", None).contains("is empty"));
    assert!(message(&wav(0), None).contains("no samples"));
    assert!(message(b"<html>not found</html>", None).contains("is not WAV"));
    assert!(message(&whole[..30_000], None).contains("cut off"));
    assert!(message(&whole, Some(2000.0)).contains("ends at 2.00 s"));
    for extension in ["flac", "mp3", "ogg", "m4a", "opus", "webm", "aac"] {
        let whole = bytes(extension);
        let found = message(&whole[..whole.len() / 2], Some(1.5));
        assert!(found.contains("cut off"), "{extension}: {found}");
    }
    assert!(matches!(Recording::open(&tone("missing")), Err(AudioError::Open(_))));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_gives_numbers_or_an_error(
        extension in prop::sample::select(&["wav", "flac", "mp3", "ogg", "m4a", "opus", "webm", "aac", "mov"][..]),
        changes in prop::collection::vec((prop_oneof![0..60usize, 0..20_000usize], any::<u8>()), 1..4),
    ) {
        let mut bytes = if extension == "wav" { wav(8_000) } else { std::fs::read(tone(extension)).unwrap() };
        let length = bytes.len();
        changes.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
        prop_assert!(read(&bytes, 0.0, None).unwrap_or_default().iter().all(|sample| sample.is_finite()));
    }
}

/// `power_to_db(melspectrogram(n_fft=512, win_length=400, hop_length=160))`, and `mfcc` of that.
#[test]
fn log_mel_frames_and_mfccs_are_librosas() {
    let chirp = |t: f64| 0.5 * (TAU * (200.0 * t + 3000.0 * t * t)).sin();
    let samples = sampled(|t| chirp(t) + 0.05 * (TAU * 6100.0 * t).sin(), 0.0, 8000);
    let cases = [
        (
            40,
            -50.3469,
            [3.101, -9.962, -22.535, -30.075, -37.325, -45.653, -63.49, -35.115],
            [
                -332.384, -20.925, -52.36, -19.665, 77.811, -5.411, -50.473, -0.212, 35.036,
                11.388, -45.431, 19.279, 2.048,
            ],
        ),
        (
            96,
            -51.6823,
            [1.472, -7.894, -21.933, -29.709, -36.766, -45.286, -61.98, -37.364],
            [
                -527.615, -14.688, -78.86, -15.083, 93.253, -0.053, -73.063, 0.669, 51.41, 13.113,
                -60.303, 16.272, 18.764,
            ],
        ),
    ];
    for (bands, mean, of_first_frame, middle_cepstra) in cases {
        let levels = Spectrum::new(bands).log_mel(&samples);
        assert_eq!(levels.len(), 51 * bands);
        let mut found = vec![levels.iter().sum::<f32>() / levels.len() as f32];
        found.extend(levels[..bands].iter().step_by(bands / 8));
        found.extend(&mfcc(&levels, bands)[25 * CEPSTRA..][..CEPSTRA]);
        let expected = [&[mean][..], &of_first_frame, &middle_cepstra].concat();
        for (found, expected) in found.iter().zip(expected) {
            assert!((found - expected).abs() < 0.01, "{found} is not {expected}");
        }
    }
}

#[test]
fn pitch_is_the_fundamental_and_silence_has_no_voice() {
    for hertz in [90.0, 160.0, 320.0] {
        let tone = |t: f64| (1..4).map(f64::from).map(|k| (TAU * k * hertz * t).sin() / 4.0).sum();
        let voice = pitch(&sampled(tone, 0.0, 3200))[5];
        assert!((voice.hertz / hertz as f32 - 1.0).abs() < 0.01, "{voice:?}");
        assert!(voice.voicing > 0.95, "{voice:?}");
    }
    assert!(pitch(&[0.0; 1000]).iter().all(|voice| voice.voicing == 0.0));
}
