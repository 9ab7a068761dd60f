//! Files as real tools write, join and tag them, against the sweep's formula and known lengths.
//!
//! ffmpeg 5.1 made the files in `tones` from `aevalsrc=0.5*sin(2*PI*(200*t+300*t*t)):s=48000:d=1.5`.
//! Those with a picture have `color=s=16x16:r=2:d=1.5` too. `pan` or `amerge` added any channels.
//!
//! | file | options |
//! |---|---|
//! | `16k.mp3` | `-ar 16000 -b:a 16k` |
//! | `sweep.aac` | `-ar 8000 -b:a 16k` |
//! | `stereo.ogg`, `broadcast.ogg` | `-ar 8000 -q:a 0`, the second with `-output_ts_offset 100` |
//! | `sweep.opus`, `opus.mp4`, `sweep.webm` | CELT: `-application lowdelay`, the last in stereo |
//! | `silk.opus` | `-b:a 12k -application voip -cutoff 8000` |
//! | `hybrid.opus` | `-b:a 28k -application voip -cutoff 12000`, in stereo |
//! | `surround.opus` | `-t 0.05 -ac 6` |
//! | `live.webm` | `-i sweep.opus -c copy -live 1` |
//! | `sweep.mov` | `-s 64x64 -c:v libx265 -ar 8000 -b:a 16k` |
//! | `late.mp4` | `-itsoffset 1` for the sound, and `-c:v mpeg4 -ar 8000 -b:a 16k` |
//! | `mute.mp4` | the picture alone |
//! | the other `.mov` files | `-t 0.15 -c:v mpeg4 -ar 4000`, with the codec or layout of the name |
//!
//! Two files end in a tone of 220 Hz. `piped.mp3` is 12 s of VBR that ffmpeg wrote to a pipe, so it
//! has no Xing header. `copied.mp4` is 2.8 s that `ffmpeg -ss … -c copy` cut from a longer video.

mod common;

use std::f64::consts::TAU;
use std::path::Path;

use common::{error, read, sampled};
use talweg_audio::{AudioError, RATE};

/// The frame that an AAC encoder puts first, at 8 kHz.
const PRIMING: f64 = 1024.0 / 8000.0;

fn file(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tones").join(name)).unwrap()
}

fn seconds(bytes: &[u8]) -> f64 {
    read(bytes, 0.0, None).unwrap().len() as f64 / RATE as f64
}

#[track_caller]
fn assert_length(bytes: &[u8], expected: f64) {
    assert!((seconds(bytes) - expected).abs() < 0.001, "{} s", seconds(bytes));
}

/// Checks that the sweep's stretch from 0.1 s to 0.5 s is heard, as if it had begun at `start`.
#[track_caller]
fn assert_sweep_from(bytes: &[u8], start: f64) {
    let samples = read(bytes, start + 0.1, Some(0.4)).unwrap();
    // A shift of a fifth of a millisecond gives more than this.
    assert!(samples.len() == 6400 && error(&samples, 0.1) < 0.1, "{}", error(&samples, 0.1));
}

#[track_caller]
fn assert_tone_at(bytes: &[u8], start: f64) {
    let samples = read(bytes, start, Some(1.0)).unwrap();
    let share = |phase: f64| {
        let wave = sampled(|t| (TAU * 220.0 * t + phase).sin(), 0.0, RATE);
        2.0 * samples.iter().zip(wave).map(|(a, b)| a * b).sum::<f32>() / RATE as f32
    };
    let amplitude = share(0.0).hypot(share(TAU / 4.0));
    assert!((amplitude - 0.4).abs() < 0.04, "{amplitude}");
}

#[track_caller]
fn assert_cut_off(bytes: &[u8]) {
    let found = read(bytes, 0.0, None).map(|samples| samples.len());
    assert!(matches!(found, Err(AudioError::Damaged { .. })), "{found:?}");
}

fn place_of(bytes: &[u8], mark: &[u8]) -> usize {
    bytes.windows(mark.len()).rposition(|part| part == mark).unwrap()
}

fn id3v1() -> Vec<u8> {
    [&b"TAG"[..], &[b'x'; 125]].concat()
}

fn id3v2(body: &[u8]) -> Vec<u8> {
    let length = [21, 14, 7, 0].map(|shift| (body.len() >> shift & 0x7f) as u8);
    [b"ID3\x03\0\0", &length[..], body].concat()
}

fn ape(has_header: bool) -> Vec<u8> {
    let item = b"\x01\0\0\0\0\0\0\0Title\0x";
    let frame = |flags: u32| {
        let fields = [2000, item.len() as u32 + 32, 1, flags, 0, 0].map(u32::to_le_bytes);
        [b"APETAGEX", fields.as_flattened()].concat()
    };
    match has_header {
        true => [&frame(0xa000_0000)[..], item, &frame(0x8000_0000)].concat(),
        false => [&item[..], &frame(0)].concat(),
    }
}

/// `late.mp4` with other entries for its two: milliseconds, the first sample, and the speed.
fn edited(entries: [(u32, i32, u32); 2]) -> Vec<u8> {
    let mut bytes = file("late.mp4");
    let fields = entries.map(|(length, start, speed)| [length, start as u32, speed << 16]);
    let fields = fields.as_flattened().iter().flat_map(|field| field.to_be_bytes());
    let place = place_of(&bytes, b"elst") + 12;
    bytes.splice(place..place + 24, fields);
    bytes
}

#[test]
fn an_mp3_without_a_frame_count_is_read_whole() {
    // This is ffmpeg's length, which has the encoder's delay and padding.
    assert_length(&file("piped.mp3"), 12.096);
    assert_tone_at(&file("piped.mp3"), 10.5);
}

#[test]
fn an_mp3_with_a_wrong_frame_count_is_read_whole() {
    for count in [0u32, 10, 1000] {
        let mut bytes = file("16k.mp3");
        let place = place_of(&bytes, b"Info") + 8;
        bytes.splice(place..place + 4, count.to_be_bytes());
        assert!((1.5..1.55).contains(&seconds(&bytes)), "{count}");
        assert_sweep_from(&bytes, 0.0);
    }
}

#[test]
fn joined_mp3_files_are_timed_as_ffmpeg_times_them() {
    // 44 frames of 576 samples hold the sweep, and the delay of the first file alone is dropped.
    let (one, frame, second) = (file("16k.mp3"), 0.036, 44.0 * 0.036);
    let untagged = &one[one.iter().position(|&byte| byte == 0xff).unwrap()..];
    assert_sweep_from(&[&one[..], &one].concat(), second);
    assert_sweep_from(&[untagged, untagged].concat(), second + frame);
    // A picture in a tag may hold anything, even frames.
    let tagged = [&one[..], &ape(true), &id3v1(), &id3v2(untagged), &one].concat();
    assert_sweep_from(&tagged, second);
    assert_length(&tagged, 2.0 * second - 1105.0 / 16_000.0);
}

#[test]
fn joined_mp3_files_may_differ_in_rate() {
    let joined = [file("sweep.mp3"), file("16k.mp3")].concat();
    assert_sweep_from(&joined, 0.0);
    assert_sweep_from(&joined, seconds(&joined) - (44.0 * 576.0 - 1105.0) / 16_000.0);
}

#[test]
fn adts_is_read_whole_past_tags() {
    let one = file("sweep.aac");
    let joined = [&one[..], &id3v2(&one), &one, &id3v1()].concat();
    // The priming and 1.5 s fill 13 frames.
    assert_length(&joined, 26.0 * PRIMING);
    assert_sweep_from(&joined, 14.0 * PRIMING);
}

#[test]
fn a_cut_is_told_from_an_end() {
    for name in ["16k.mp3", "sweep.aac", "sweep.flac", "sweep.ogg", "sweep.opus", "sweep.webm"] {
        let whole = file(name);
        assert_cut_off(&whole[..whole.len() - 300]);
    }
    let (flac, ogg) = (file("sweep.flac"), file("sweep.opus"));
    assert_cut_off(&[&flac[..flac.len() - 300], &id3v1()].concat());
    assert_cut_off(&[&ogg[..], &ogg[..ogg.len() - 300]].concat());
    assert_cut_off(&[&ogg[..ogg.len() - 300], &ogg].concat());
}

#[test]
fn a_copied_cut_starts_where_its_edit_list_says() {
    assert_length(&file("copied.mp4"), 2.8);
    assert_tone_at(&file("copied.mp4"), 0.5);
}

#[test]
fn sound_that_starts_after_the_picture_follows_silence() {
    let late = file("late.mp4");
    assert_length(&late, 2.5);
    assert!(read(&late, 0.0, Some(0.8)).unwrap().iter().all(|&sample| sample == 0.0));
    assert_sweep_from(&late, 1.0);
}

#[test]
fn several_edits_are_followed_or_refused() {
    let spliced = edited([(50, 0, 1), (1000, 1024 + 400, 1)]);
    assert_length(&spliced, 1.05);
    assert_sweep_from(&spliced, 0.0);
    for entries in [[(500, 4000, 1), (500, 0, 1)], [(500, 0, 1), (500, 4000, 2)]] {
        assert!(matches!(read(&edited(entries), 0.0, None), Err(AudioError::Edits)));
    }
}

#[test]
fn the_sound_of_a_quicktime_video_is_read() {
    assert_length(&file("sweep.mov"), 1.5);
    assert_sweep_from(&file("sweep.mov"), 0.0);
    let mut of_size_1 = file("quad.mov");
    let place = place_of(&of_size_1, b"stsz") + 11;
    of_size_1[place] = 1;
    let files = ["s24be.mov", "s24le.mov", "quad.mov", "ulaw.mov", "alac.mov"].map(file);
    for (index, bytes) in files.iter().chain([&of_size_1]).enumerate() {
        let samples = read(bytes, 0.0, None).unwrap();
        assert!(samples.len() == 2400 && error(&samples, 0.0) < 0.03, "{index}");
    }
}

#[test]
fn tags_around_flac_are_passed_over() {
    let flac = file("sweep.flac");
    for tags in [id3v1(), ape(true), ape(false), [ape(true), id3v1()].concat()] {
        for lead in [Vec::new(), id3v2(&file("16k.mp3"))] {
            let tagged = [&lead[..], &flac, &tags].concat();
            assert_length(&tagged, 1.5);
            assert_sweep_from(&tagged, 0.0);
        }
    }
}

#[test]
fn the_links_of_an_ogg_chain_may_differ_in_rate_channels_and_codec() {
    let links = ["sweep.ogg", "sweep.ogg", "stereo.ogg", "sweep.opus", "broadcast.ogg"];
    let chain = links.map(file).concat();
    assert_length(&chain, 7.5);
    (0..links.len()).for_each(|index| assert_sweep_from(&chain, 1.5 * index as f64));
    let across = read(&chain, 2.5, Some(1.0)).unwrap();
    assert!(across.len() == RATE && error(&across[RATE / 2..], 0.0) < 0.1);
}

#[test]
fn opus_is_read_in_every_mode_and_container() {
    for name in ["sweep.opus", "silk.opus", "hybrid.opus", "opus.mp4"] {
        assert_length(&file(name), 1.5);
    }
    for name in ["sweep.opus", "opus.mp4", "sweep.webm", "live.webm"] {
        assert_sweep_from(&file(name), 0.0);
    }
    // WebM's last packet keeps its padding.
    assert!((1.5..1.52).contains(&seconds(&file("live.webm"))));
    // The encoder's filter for speech turns the phase of low tones, so a higher stretch is checked.
    for name in ["silk.opus", "hybrid.opus"] {
        let found = error(&read(&file(name), 1.0, Some(0.4)).unwrap(), 1.0);
        assert!(found < 0.15, "{name}: {found}");
    }
}

#[test]
fn opus_whose_last_page_is_not_marked_is_read() {
    let whole = file("sweep.opus");
    // The first page of sound holds 1 s, of which the pre-skip is 120 samples.
    assert_length(&whole[..place_of(&whole, b"OggS")], 1.0 - 120.0 / 48_000.0);
}

#[test]
fn the_gain_in_an_opus_header_is_applied() {
    let mut bytes = file("sweep.webm");
    let place = place_of(&bytes, b"OpusHead") + 16;
    // It counts 256ths of a decibel, and 6.02 dB is a factor of 2.
    bytes.splice(place..place + 2, (-1541i16).to_le_bytes());
    let doubled: Vec<_> = read(&bytes, 0.1, Some(0.4)).unwrap().iter().map(|x| 2.0 * x).collect();
    assert!(error(&doubled, 0.1) < 0.05);
}

#[test]
fn a_refusal_names_its_cause() {
    let causes = [
        ("surround.opus", "uses the codec Opus with 6 channels"),
        ("ima4.mov", "uses the codec 'ima4'"),
        ("mute.mp4", "has no audio track"),
    ];
    for (name, cause) in causes {
        let message = read(&file(name), 0.0, None).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("ffmpeg -i"), "{message}");
    }
}
