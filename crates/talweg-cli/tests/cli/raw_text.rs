//! Text as people have it, with no flags: raw, in any script, and in any container.

use std::fs;

use serde_json::{Value, json};

use crate::{Folder, column, lines, number, scatter, strings};

/// Sentences that take a word from each of the `slots`, which are lists between spaces.
fn made_up(slots: &[&str], gap: &str, count: usize) -> String {
    let sentence = |index| {
        let word = |(place, slot): (usize, &&str)| {
            let words: Vec<_> = slot.split(' ').collect();
            words[scatter(index, place) % words.len()].replace('_', " ")
        };
        slots.iter().enumerate().map(word).collect::<Vec<_>>().join(gap) + "\n"
    };
    (0..count).map(sentence).collect()
}

fn words_of(row: &Value) -> String {
    strings(row["words"].as_array().unwrap(), "word").join(" ")
}

impl Folder {
    /// The paragraphs of the raw sample, in each container.
    fn with_containers() -> Self {
        let (folder, quoted) =
            (Self::new(), |text: &str| format!("\"{}\"", text.replace('"', "\"\"")));
        let text = folder.text("prose.txt");
        let paragraphs: Vec<_> = text.lines().filter(|line| !line.is_empty()).collect();
        folder.write("lines.txt", paragraphs.join("\n"));
        let records = paragraphs.iter().zip(0..).map(|(own, n)| json!({"n": n, "text": own}));
        folder.write("records", lines(records));
        let long = paragraphs.chunks(7).map(|own| json!({"body": own.join("\n\n")}));
        folder.write("long.jsonl", lines(long));
        let rows: String = paragraphs.iter().map(|own| format!("x;{}\r\n", quoted(own))).collect();
        folder.write("table.csv", format!("Bulletins\r\nSource;Text\r\n{rows}"));
        fs::create_dir_all(folder.path("folder/b")).unwrap();
        folder.write("folder/a.txt", paragraphs[..100].join("\n"));
        let rest = paragraphs[100..].iter().map(|own| json!({"text": own}));
        folder.write("folder/b/a.jsonl", lines(rest));
        folder.write("folder/.DS_Store", [0, 1, 2]);
        folder.write("folder/old.talweg", folder.read("lm-1.talweg"));
        folder
    }
}

#[test]
fn each_container_gives_the_same_model_and_scores() {
    let folder = Folder::with_containers();
    let results = |text: &str| {
        folder.run(&format!("lm train {text} -o m --steps 30"));
        folder.run(&format!("lm train {text} -o counts --arch ngram"));
        let mixed = folder.json(&format!("lm mix m counts -o mixed --dev {text}"));
        let figures = folder.json(&format!("lm eval -m m {text}"));
        (folder.read("m"), folder.read("counts"), mixed, figures)
    };
    let expected = results("lines.txt");
    for text in ["prose.txt", "records", "table.csv", "long.jsonl --field body", "folder"] {
        assert!(results(text) == expected, "{text}");
    }
    let scores = |text: &str| folder.run(&format!("lm score -m m {text} --precision f32"));
    assert_eq!(scores("records"), scores("lines.txt"));
    assert_eq!(scores("table.csv"), scores("lines.txt"));
    let long = folder.json("lm score -m m long.jsonl --field body");
    assert_eq!(long.len(), folder.text("long.jsonl").lines().count());
    assert_eq!(column(&long, "tokens").iter().sum::<f64>(), number(&expected.3[0]["tokens"]));
}

#[test]
fn a_hard_wrapped_text_trains_the_model_of_its_paragraphs() {
    let folder = Folder::new();
    folder.write("wrapped.txt", crate::wrapped(&folder.text("prose.txt"), 60));
    let model = |text: &str| {
        folder.run(&format!("lm train {text} -o m --arch ngram"));
        folder.read("m")
    };
    assert!(model("wrapped.txt") == model("prose.txt"));
}

#[test]
fn a_scored_record_keeps_its_fields_and_a_line_of_a_folder_names_its_file() {
    let folder = Folder::with_containers();
    assert_eq!(folder.json("lm score -m lm-1.talweg records")[3]["n"], 3);
    let row = &folder.json("lm score -m lm-1.talweg folder")[101];
    assert!(row["file"].as_str().unwrap().ends_with("a.jsonl") && row["line"] == 2, "{row}");

    folder.write("counted.jsonl", r#"{"text": "the river", "tokens": [7]}"#);
    let command = "lm score -m lm-1.talweg counted.jsonl --json";
    folder.refuses(1, command, "line 1: the record has a field \"tokens\"");
    let row = &folder.json("lm score -m lm-1.talweg counted.jsonl --prefix lm_")[0];
    assert_eq!((&row["tokens"], &row["lm_tokens"]), (&json!([7]), &json!(3)));
}

#[test]
fn output_that_is_sent_into_a_folder_is_not_read_back() {
    let folder = Folder::with_containers();
    let command = "lm filter -m lm-1.talweg folder --quiet";
    let (expected, output) = (folder.run(command), fs::File::create(folder.path("folder/z.txt")));
    assert!(folder.command(command).stdout(output.unwrap()).status().unwrap().success());
    assert_eq!(folder.text("folder/z.txt"), expected);
}

#[test]
fn records_are_never_learnt_as_their_syntax() {
    let folder = Folder::with_containers();
    folder.write("table", folder.read("table.csv"));
    fs::create_dir(folder.path("empty")).unwrap();
    folder.refuses(1, "lm train long.jsonl -o m", "no field \"text\", only \"body\"");
    folder.refuses(1, "lm train table --field source -o m", "--format csv");
    folder.refuses(1, "lm train empty -o m", "has no files");
    folder.refuses(1, "lm train folder -o folder/a.txt", "both an input and an output");
    let row = &folder.json("lm score -m lm-1.talweg records --format text --words")[0];
    assert!(words_of(row).starts_with("{\"n\":0"), "{row}");
}

#[test]
fn training_chooses_the_tokeniser_says_so_and_stores_it() {
    let folder = Folder::new();
    folder.write("chinese.txt", "河水在夜里上涨了。渡船今天停航。\n".repeat(5));
    folder.write("line.txt", "Mr. Ames didn’t say “no”. 河水\n");
    let (by_words, by_spaces) =
        ("Mr . Ames didn't say \" no \" . </s> 河 水 </s>", "Mr. Ames didn’t say “no”. 河水 </s>");
    for (text, model, said, tokens) in [
        ("prose.txt", "m", "tokenizer: unicode words", by_words),
        ("train.txt prose.txt", "m", "tokenizer: unicode words", by_words),
        ("chinese.txt", "m", "tokenizer: unicode characters", by_words),
        ("train.txt", "m", "tokenizer: whitespace", by_spaces),
        ("prose.txt", "m.arpa", "tokenizer: whitespace", by_spaces),
        ("prose.txt --tokenizer whitespace", "m", "text: ", by_spaces),
    ] {
        let notes = folder.notes(&format!("lm train {text} -o {model} --arch ngram"));
        assert!(notes.contains(said), "{text}: {notes}");
        let scored = folder.json(&format!("lm score -m {model} line.txt --words"));
        assert_eq!(words_of(&scored[0]), tokens);
    }
    folder.write("raw.en", folder.text("pairs.en").replace(" .", "."));
    for (source, splitting) in [("raw.en", "unicode"), ("pairs.en", "whitespace")] {
        folder.run(&format!("tm train --source {source} --target pairs.fr -o tm --steps 2"));
        assert_eq!(folder.json("info tm")[0]["tokenizer"]["splitting"], splitting);
    }
}

#[test]
fn a_resumed_run_keeps_its_tokeniser() {
    let folder = Folder::new();
    folder.run("lm train prose.txt -o m --tokenizer whitespace --steps 5");
    folder.run("lm train prose.txt -o m --resume --steps 10");
    assert_eq!(folder.json("info m")[0]["tokenizer"]["splitting"], "whitespace");
}

#[test]
fn each_language_ranks_its_own_first() {
    let (folder, count) = (Folder::new(), 200);
    let german = [
        "Heute Gestern Nachts",
        "stieg fiel gefror",
        "der_Fluss das_Wasser",
        "am_Wehr. bei_Köln, z._B._hier.",
    ];
    let french = [
        "Hier, Ce_matin, La_nuit,",
        "l’eau le_fleuve",
        "montait baissait gelait",
        "près_du_pont. à_Lyon.",
    ];
    let chinese = ["今天 昨天夜里 早上", "河水 湖面", "上涨 下降 结冰", "了。 得很快。"];
    let texts =
        [made_up(&german, " ", count), made_up(&french, " ", count), made_up(&chinese, "", count)];
    // Each has words that its model has not seen.
    let unseen = [
        "Gestern stieg der Bach am Steg.",
        "Hier, le canal montait à Paris.",
        "今天江水上涨得很慢。",
    ];
    folder.write("pool", unseen.join("\n"));
    for (text, own) in texts.iter().zip(unseen) {
        folder.write("text", text);
        folder.run("lm train text -o m --steps 60");
        assert_eq!(folder.run("lm filter -m m pool --keep 34").trim_end(), own);
    }
}

#[test]
fn a_run_with_no_limit_says_how_to_ask_for_more() {
    let folder = Folder::new();
    folder.write("four.txt", "the river rose\nthe river fell\nthe ferry left\na boat came\n");
    for (limit, says) in [("", true), (" --epochs 2", false)] {
        let notes = folder.notes(&format!("lm train four.txt -o m{limit}"));
        assert_eq!(notes.contains("For a longer run, add --time-limit"), says, "{notes}");
    }
}
