use std::fs;

use serde_json::json;

use super::{SENTENCE, lines, sound, wav};
use crate::{Folder, number, strings};

#[test]
fn every_kind_of_manifest_gives_the_same_predictions() {
    let folder = Folder::new();
    let (sounds, texts) = ([sound(0.02, 130.0), sound(0.6, 170.0)], [SENTENCE, "the ferry"]);
    fs::create_dir_all(folder.path("in/kaldi")).unwrap();
    let write = |name: &str, content: String| folder.write(&format!("in/{name}"), content);
    for (name, samples) in [("a", &sounds[0]), ("b", &sounds[1]), ("talk", &sounds.concat())] {
        folder.write(&format!("in/{name}.wav"), wav(samples));
    }
    let file = |(audio, text)| json!({"audio_filepath": audio, "pred_text": text});
    write("files.jsonl", lines([("a.wav", texts[0]), ("b.wav", texts[1])].map(file)));
    write("offsets.json", json!([0, 1].map(|at| json!({"audio_filepath": "talk.wav", "offset": at, "duration": 1.0, "pred_text": texts[at]}))).to_string());
    let rows = format!("talk.wav;0,0;1,0;{}\r\n;;;\r\ntalk.wav;1;2;The ferry.\r\n", texts[0]);
    write("sheet.csv", format!("Checked in May\r\n\r\nAudio;Start;End;Hypothesis\r\n{rows}"));
    write("named.tsv", format!("clip\tasr\na.wav\t{}\nb.wav\t{}\n", texts[0], texts[1]));
    write("kaldi/wav.scp", "rec in/talk.wav\n".into());
    write("kaldi/segments", "u2 rec 1.0 -1\nu1 rec 0 1.0\n".into());
    write("kaldi/hyp", format!("u1 {}\nu2 {}\n", texts[0], texts[1].to_uppercase()));
    // Whisper's last segment often ends after the recording.
    let segments = [0, 1].map(|at| json!({"start": at, "end": 1 + 9 * at, "text": texts[at]}));
    write("talk.json", format!("{:#}", json!({"text": "", "segments": segments})));
    let segment = |at: usize| json!({"offsets": {"from": 1000 * at, "to": 1000 * at + 1000}, "text": texts[at]});
    let transcription = json!({"systeminfo": "", "transcription": ([0, 1].map(segment))});
    write("talk.wav.json", format!("{transcription:#}"));

    let expected = folder.rates("-m wer-1.talweg in/files.jsonl");
    assert!(expected[0] < expected[1]);
    for input in [
        "offsets.json",
        "sheet.csv",
        "named.tsv --audio-field clip --hyp-field asr",
        "kaldi",
        "talk.json",
        "talk.wav.json",
    ] {
        assert_eq!(folder.rates(&format!("-m wer-1.talweg in/{input}")), expected, "{input}");
    }
    let summary = folder.json("wer predict -m wer-1.talweg in/talk.json in/files.jsonl --summary");
    let files = summary[0]["by"]["file"].as_array().unwrap();
    assert_eq!(strings(files, "value")[..3], ["b.wav", "in/talk.wav", "a.wav"]);

    write("kaldi/wav.scp", "rec touch ran |\n".into());
    folder.refuses(1, "wer predict -m wer-1.talweg in/kaldi", "is a command, and talweg runs none");
    assert!(!folder.path("ran").exists());
    folder.refuses(1, "wer predict -m wer-1.talweg in", "not Kaldi's");
    folder.refuses(1, "wer predict -m wer-1.talweg test.txt", "is not a manifest");
    folder.refuses(1, "wer predict -m wer-1.talweg unchecked.jsonl", "--no-audio");
}

#[test]
fn faulty_audio_is_named_or_skipped_and_silence_has_a_defined_rate() {
    let folder = Folder::with_recordings(1);
    folder.write("cut.wav", &folder.read("0.wav")[..4000]);
    folder.write("empty.wav", "");
    folder.write("silent.wav", wav(&[0; 16_000]));
    let tones = concat!(env!("CARGO_MANIFEST_DIR"), "/../talweg-audio/tests/tones");
    fs::copy(format!("{tones}/surround.opus"), folder.path("opus.ogg")).unwrap();
    let record = |(audio, text)| json!({"audio_filepath": audio, "pred_text": text});
    let faults = [
        ("missing.wav", "cannot be opened"),
        ("cut.wav", "is cut off"),
        ("empty.wav", "is empty"),
        ("opus.ogg", "uses the codec Opus"),
    ];
    for (audio, cause) in faults {
        folder.write("m.jsonl", lines([("0.wav", "a"), (audio, "a")].map(record)));
        let (out, notes) = folder.ends_with(1, "wer predict -m wer-1.talweg m.jsonl");
        assert!(out.lines().count() == 1 && notes.contains("line 2"), "{notes}");
        assert!(notes.contains(&format!("{audio} {cause}")), "{notes}");
    }

    let sound =
        [("0.wav", " "), ("silent.wav", "thank you"), ("silent.wav", ""), ("0.wav", SENTENCE)];
    let mixed = faults.into_iter().zip(sound).flat_map(|(bad, good)| [bad, good]);
    folder.write("m.jsonl", lines(mixed.map(record)) + "{broken\n");
    folder.refuses(0, "wer predict -m wer-1.talweg m.jsonl --on-error skip", "skipped 5 records");
    let found = folder.json("wer predict -m wer-1.talweg m.jsonl --on-error skip");
    let ruled = [
        (1.0, "empty transcript"),
        (1.0, "silent audio"),
        (0.0, "silent audio and empty transcript"),
    ];
    assert!(found.iter().zip(ruled).all(
        |(record, (rate, note))| record["predicted_wer"] == rate && record["wer_note"] == note
    ));
    assert!(found.len() == 4 && number(&found[3]["predicted_wer"]) < 0.1);
}
