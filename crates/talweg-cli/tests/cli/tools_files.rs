//! Files as other tools write them. Those in `tests/cases` were made after faults that their users met.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{Folder, column, lines, number, strings};

impl Folder {
    fn with_cases() -> Self {
        let folder = Self::new();
        for case in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").read_dir().unwrap() {
            let case = case.unwrap();
            let copy = folder.path("").join(case.file_name());
            fs::create_dir(&copy).unwrap();
            for file in case.path().read_dir().unwrap().flatten() {
                fs::copy(file.path(), copy.join(file.file_name())).unwrap();
            }
        }
        folder
    }

    /// The errors, and the words of the reference.
    #[track_caller]
    pub fn errors(&self, arguments: &str) -> [f64; 2] {
        let found = &self.json(&format!("wer score {arguments}"))[0];
        let errors = ["substitutions", "deletions", "insertions"].map(|key| number(&found[key]));
        [errors.iter().sum(), number(&found["words"])]
    }
}

#[test]
fn times_and_ids_of_speech_formats_are_no_words() {
    let folder = Folder::with_cases();
    assert_eq!(folder.errors("tsv-bare-quotes/a.tsv --ref-field sentence --normalize"), [0.0, 9.0]);
    for (case, format, words) in [
        ("trn-ids-as-words", "trn", 7.0),
        ("srt-as-lines", "srt", 7.0),
        ("srt-as-lines", "vtt", 7.0),
        ("ctm-as-lines", "ctm", 3.0),
    ] {
        let files = format!("{case}/a.ref.{format} {case}/a.hyp.{format}");
        assert_eq!(folder.errors(&files), [1.0, words]);
        for side in ["ref", "hyp"] {
            folder.write(side, folder.read(&format!("{case}/a.{side}.{format}")));
        }
        folder.refuses(1, "wer score ref hyp", "--format");
        assert_eq!(folder.errors(&format!("ref hyp --format {format}")), [1.0, words]);
    }
    let sphinx = "<s> shut the gate </s> (kim-002 -4711)\nthe kettle is off (kim-001 -12)\n";
    folder.write("sphinx.trn", sphinx);
    assert_eq!(folder.errors("trn-ids-as-words/a.ref.trn sphinx.trn"), [1.0, 7.0]);
    folder.write("a.vtt", "WEBVTT\n\nNOTE two words\n\nintro\n00:00.000 --> 00:01.000 line:0\n<v Kim>the <i>kettle</i>\n\n00:01.000 --> 00:04.000\nis on shut\nthe&nbsp;gate\n");
    assert_eq!(folder.errors("srt-as-lines/a.ref.srt a.vtt"), [0.0, 7.0]);
    folder.write("plain", "the kettle\nis on shut the\ndate\n");
    assert_eq!(folder.errors("srt-as-lines/a.ref.srt plain"), [1.0, 7.0]);
}

#[test]
fn an_stm_file_leaves_out_what_it_says_and_a_ctm_file_may_lack_a_recording() {
    let folder = Folder::new();
    let segments = ";; a talk\nt 1 kim 5 6 <o,f0,male> by night\nt 1 kim 0 2 the river\nt 1 gap 2 5 <o,,unknown> ignore_time_segment_in_scoring\nu 1 kim 0 1 oh\n";
    folder.write("a.stm", segments);
    folder.write("a.ctm", "t A 5.1 0.2 by 0.9\nt A 0.1 0.2 the\nt A 0.4 0.5 liver\nt A 3 1 applause\nt A 5.4 0.3 night\n");
    assert_eq!(folder.errors("a.stm a.ctm"), [2.0, 5.0]);
    folder.write("a.stm", "t 1 kim 0 2 the { river / stream }\n");
    folder.refuses(1, "wer score a.stm a.ctm", "alternatives");
}

#[test]
fn a_script_without_spaces_is_cut_as_it_needs_or_refused() {
    let (folder, files) = (Folder::with_cases(), "bleu-cjk/a.ref.txt bleu-cjk/a.hyp.txt");
    let found = &folder.json(&format!("bleu score {files}"))[0];
    assert!((number(&found["bleu"]) - 75.89).abs() < 0.005 && found["tokenize"] == "zh", "{found}");
    folder.refuses(1, &format!("wer score {files}"), "--characters");
    assert_eq!(folder.errors(&format!("{files} --characters")), [2.0, 17.0]);
    assert_eq!(folder.errors(&format!("{files} --words")), [1.0, 2.0]);
    folder.write("ja", "川の水が夜のうちに増えた。\n");
    folder.refuses(1, "bleu score ja ja", "--tokenize");
    folder.write("cut", "河水 在 夜里 上涨 了\n");
    assert_eq!(folder.errors("cut cut"), [0.0, 5.0]);
}

#[test]
fn arpa_files_score_as_in_kenlm() {
    let folder = Folder::with_cases();
    let scores = |model: &str, text: &str| {
        let scores = column(&folder.json(&format!("lm score -m {model} {text}")), "log10_prob");
        scores.iter().map(|score| (score * 1e4).round() / 1e4).collect::<Vec<_>>()
    };
    for (model, expected) in [
        ("arpa-duplicate-eos/a.arpa", &[-1.6047, -2.2028][..]),
        ("arpa-two-unks/a.arpa", &[-2.5364]),
        ("arpa-form-feed/a.arpa", &[-1.4443]),
        ("bzip2-arpa/a.arpa.bz2", &[-0.9]),
    ] {
        let text = format!("{}/a.txt", model.split('/').next().unwrap());
        assert_eq!(scores(model, &text), expected, "{model}");
        folder.run(&format!("lm export -m {model} -o again.arpa.bz2"));
        assert_eq!(scores("again.arpa.bz2", &text), expected, "{model}");
    }
    let unigrams = "-99999\t<s>\t-99999\n-0.5\t</s>\n-0.5\tup\t-0.25\n";
    folder.write("irst.arpa", format!("\\data\\\nngram 1=3\nngram 2=1\n\n\\1-grams:\n{unigrams}\n\\2-grams:\n1.2e-07\t<s> up\n\n\\end\\\n"));
    folder.write("up", "up\n");
    assert_eq!(scores("irst.arpa", "up"), [-0.75]);
}

#[test]
fn json_as_python_writes_it_is_read() {
    let folder = Folder::with_cases();
    let kept = folder.json("lm filter -m lm-1.talweg json-nan/a.jsonl");
    let scores: Value = kept.iter().map(|own| own["score"].clone()).collect();
    assert_eq!(scores, json!([0.9, null]));
    let kept = folder.run("lm filter -m lm-1.talweg json-lone-surrogate/a.jsonl");
    assert!(kept.lines().count() == 2 && kept.contains("open \\ud83d\""), "{kept}");
}

#[test]
fn lists_of_marian_and_nemo_are_tuned_and_applied() {
    let folder = Folder::with_cases();
    for list in ["marian-alignment/a.nbest", "marian-word-scores/a.nbest", "nemo-beams-tsv/a.tsv"] {
        let references = format!("--ref {}/a.ref", list.split('/').next().unwrap());
        let tune = format!("{references} -m lm-1.talweg --metric wer -o w.json");
        let found = &folder.json(&format!("rescore tune {list} {tune} --write-nbest again"))[0];
        assert_eq!([number(&found["first_pass"]), number(&found["oracle"])], [1.0 / 7.0, 0.0]);
        for list in [list, "again"] {
            let best = folder.run(&format!("rescore apply {list} --weights w.json"));
            assert_eq!(best, "the river rose\nthe ferry is open\n");
        }
    }
    folder.write("falling.tsv", "a\t-1\nb\t-2\nc\t-3\nd\t-4\n");
    folder.refuses(1, "rescore apply falling.tsv --weights w.json", "--beams");
    let best = folder.run("rescore apply falling.tsv --weights w.json --beams 4");
    assert_eq!(best.lines().count(), 1);
}

#[test]
fn the_archives_of_all_kaldi_jobs_are_one_list() {
    let folder = Folder::new();
    for job in 1..=11 {
        let jobs = format!("decode/archives.{job}");
        fs::create_dir_all(folder.path(&jobs)).unwrap();
        folder.write(&format!("{jobs}/words_text"), format!("u{job}-1 the river\nu{job}-2 the\n"));
        folder.write(&format!("{jobs}/acwt"), format!("u{job}-1 2\nu{job}-2 3\n"));
    }
    let references = (1..=11).rev().map(|job| format!("u{job} the river rose\n"));
    folder.write("ref", references.collect::<String>());
    let tune = "--ref ref -m lm-1.talweg --metric wer -o w";
    for command in ["decode --write-nbest out", "decode --write-nbest out", "out"] {
        let found = &folder.json(&format!("rescore tune {command} {tune}"))[0];
        assert_eq!([number(&found["sentences"]), number(&found["first_pass"])], [11.0, 1.0 / 3.0]);
    }
    assert_eq!(folder.text("out/archives.7/TalwegWords"), "u7-1 -2\nu7-2 -1\n");
    folder.refuses(1, &format!("rescore tune out {tune} --write-nbest decode"), "has not written");
    fs::remove_dir_all(folder.path("decode/archives.4")).unwrap();
    folder.refuses(1, &format!("rescore tune decode {tune}"), "no archives.4");
}

#[test]
fn segments_without_an_end_or_a_length_are_rated() {
    let folder = Folder::with_cases();
    folder.run("wer train hf-chunks/train.jsonl --arch trees -o audio");
    let rate = |input: &str| folder.json(&format!("wer predict -m audio {input}"));
    let stretch = |text: &str, offset: f64| {
        let one = json!({"audio_filepath": "hf-chunks/a.wav", "offset": offset, "pred_text": text});
        folder.write("one.jsonl", lines([one]));
        rate("one.jsonl")[0]["expected_wer"].clone()
    };
    let chunks = rate("hf-chunks/a.json");
    assert_eq!(strings(&chunks, "pred_text"), ["the river rose", "near the weir"]);
    assert_eq!(chunks[1]["expected_wer"], stretch("near the weir", 1.0));
    let without_duration = rate("nemo-zero-duration/a.jsonl");
    assert_eq!(without_duration[0]["expected_wer"], stretch("the river rose", 0.0));

    let segments = rate("whisper-zero-length/a.json");
    assert_eq!(segments[1]["wer_note"], "no length, so rated from its text");
    assert!(segments[1]["wer_interval"][0] != segments[1]["wer_interval"][1]);
    let whisper = folder.path("whisper-zero-length");
    fs::rename(whisper.join("a.wav"), whisper.join("a.mov")).unwrap();
    let renamed = rate("whisper-zero-length/a.json");
    assert_eq!(renamed[0]["predicted_wer"], segments[0]["predicted_wer"]);
}

#[test]
fn a_kaldi_segment_is_heard_on_its_channel() {
    let folder = Folder::with_cases();
    folder.run("wer train hf-chunks/train.jsonl --arch trees -o audio");
    let mono = folder.read("hf-chunks/a.wav");
    let samples: Vec<_> = mono[44..].chunks(2).flat_map(|own| [0, 0, own[0], own[1]]).collect();
    let mut stereo = [&mono[..44], &samples].concat();
    let rate = u32::from_le_bytes(mono[24..28].try_into().unwrap());
    let length = samples.len() as u32;
    for (place, value) in [(4, length + 36), (28, 4 * rate), (40, length)] {
        stereo[place..place + 4].copy_from_slice(&value.to_le_bytes());
    }
    (stereo[22], stereo[32]) = (2, 4);
    fs::create_dir(folder.path("data")).unwrap();
    folder.write("data/call.wav", stereo);
    folder.write("data/wav.scp", "call call.wav\n");
    folder.write("data/hyp", "a the river\nb the river\n");
    folder.write("data/segments", "a call 0 1 0\nb call 0 1 1\n");
    let rated = folder.json("wer predict -m audio data");
    assert!(rated[0]["wer_note"] == "silent audio" && rated[1]["wer_note"].is_null(), "{rated:?}");
    folder.write("data/segments", "a call 0 1 0\nb call 0 1 2\n");
    folder.refuses(1, "wer predict -m audio data", "channel");
}

#[test]
fn a_blank_column_trains_no_model() {
    let folder = Folder::with_cases();
    let rows = ",Good?,yes,Fine.\n,Good?,no,Bad.\n".repeat(9);
    folder.write("b.csv", format!("document,question,answer,review\n{rows}"));
    let rows = "the river,,the liver\n".repeat(20);
    folder.write("c.csv", format!("text,pred_text,output\n{rows}"));
    for command in ["clause train clause-blank-text/a.csv", "read train b.csv", "wer train c.csv"] {
        folder.refuses(1, &format!("{command} -o m"), "another column");
    }
    assert!(!folder.path("m").exists());
}
