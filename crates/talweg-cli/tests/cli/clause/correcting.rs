//! The loop of tagging to a table, correcting some rows, and training from those.

use std::fs;

use super::*;

const CORRECTIONS: [(&str, &str); 2] =
    [("and the ferry sank.", "STATE"), ("Write to the mayor today.", "QUESTION")];

/// The essay and some bulletins, least certain first, with the corrections in this `field`.
fn corrected(folder: &Folder, field: &str) -> Vec<Value> {
    folder.write("text.txt", folder.text("essay.txt") + "\n" + &folder.text("prose.txt")[..3000]);
    let mut rows = folder.json("clause tag text.txt --uncertain-first");
    assert!(rows.iter().map(|row| number(&row["confidence"])).is_sorted());
    for (text, label) in CORRECTIONS {
        rows.iter_mut().find(|row| row["text"] == text).unwrap()[field] = label.into();
    }
    folder.write("corrected.jsonl", lines(rows.clone()));
    rows
}

#[test]
fn corrections_are_learnt_and_the_other_labels_stay() {
    let folder = Folder::new();
    corrected(&folder, "label");
    let trained = &folder.json("clause train corrected.jsonl --init builtin:en -o m")[0];
    assert_eq!(trained["dev_accuracy"], 1.0);

    let [before, after] =
        ["", " -m m"].map(|model| folder.json(&format!("clause tag text.txt{model}")));
    assert_among(&after, &CORRECTIONS);
    assert_eq!(strings(&before, "text"), strings(&after, "text"));
    let pairs = before.iter().zip(&after);
    let changed = pairs.filter(|(a, b)| a["predicted_label"] != b["predicted_label"]).count();
    assert!(changed <= CORRECTIONS.len() + before.len() / 20, "{changed} of {}", before.len());
}

#[test]
fn corrections_alone_do_no_harm_and_a_second_round_keeps_the_first() {
    let folder = Folder::new();
    let clauses = ["The old ferry sank last night.", "Did the pilot see the weir?"];
    for (text, (base, model)) in
        clauses.into_iter().zip([("builtin:en", "first"), ("first", "second")])
    {
        folder.write("one.jsonl", lines([json!({"text": text, "label": "report"})]));
        let notes = folder.notes(&format!("clause train one.jsonl --init {base} -o {model}"));
        assert!(notes.contains("leave the rows that were right"), "{notes}");
    }
    folder.write("both.txt", clauses.join("\n").to_uppercase());
    let both = folder.json("clause tag -m second both.txt --lines");
    assert_eq!(strings(&both, "predicted_label"), ["REPORT"; 2]);
    let [before, after] =
        ["", " -m second"].map(|model| folder.json(&format!("clause tag essay.txt{model}")));
    assert_eq!(strings(&before, "predicted_label"), strings(&after, "predicted_label"));
}

#[test]
fn a_partly_corrected_table_is_counted_whole() {
    for field in ["label", "predicted_label"] {
        let folder = Folder::new();
        let rows = corrected(&folder, field);
        let found = &folder.json("clause analyze corrected.jsonl")[0];
        assert_eq!((&found["gold"], &found["predicted"]), (&json!(2), &json!(rows.len() - 2)));
        let shown = |row: &&Value| {
            row["label"] == "QUESTION" || row["label"] == "" && row["predicted_label"] == "QUESTION"
        };
        assert_eq!(found["documents"][0]["counts"]["QUESTION"], rows.iter().filter(shown).count());
    }
}

#[test]
fn a_mistyped_correction_is_refused_with_its_line() {
    let folder = Folder::new();
    let mut rows = corrected(&folder, "label");
    let blank = rows.iter().position(|row| row["label"] == "").unwrap();
    rows[blank]["label"] = "EVNET".into();
    folder.write("corrected.jsonl", lines(rows));
    let line = format!("line {}", blank + 1);
    folder.refuses(1, "clause train corrected.jsonl --init builtin:en -o m", &line);
}

/// The student has no label for the second text, and so can learn its type from the teacher alone.
#[test]
fn a_student_learns_from_probabilities() {
    let folder = Folder::new();
    let rows = |at: usize| {
        let doc = at.to_string();
        let soft = json!({"doc": doc, "text": "mill weir", "probabilities": {"a": 0.2, "b": 0.8}});
        [record(&doc, "", "a", "river"), record(&doc, "", "b", "ferry"), soft]
    };
    folder.write("mixed.jsonl", lines((0..40).flat_map(rows)));
    folder.run("clause train mixed.jsonl --distill -o m --hidden 8 --networks 1 --no-segmenter --steps 300");
    let found = folder
        .probabilities("m", ["river", "ferry", "mill weir"].map(|text| json!({"text": text})));
    assert!((found[2][1] - 0.8).abs() < 0.05, "{found:?}");
}

#[test]
fn another_language_is_refused() {
    let folder = Folder::new();
    folder.write("french.txt", folder.text("pairs.fr"));
    for name in ["brief.txt", "french.txt", "klauseln.csv"] {
        let (out, notes) = folder.ends_with(1, &format!("clause tag {name}"));
        assert!(out.is_empty() && notes.contains("not in the model's language"), "{notes}");
    }
    assert!(!folder.run("clause tag brief.txt --any-language").is_empty());
}

#[test]
fn a_folder_is_counted_by_document_and_genre() {
    let folder = Folder::new();
    let texts = [
        ("tales/a.txt", "The ferry sank. Who saw it?"),
        ("tales/b.TXT", "The pilot jumped."),
        ("forms/a.txt", "What is your name?"),
        ("forms/photo.png", ""),
    ];
    for (name, text) in texts {
        fs::create_dir_all(folder.path("texts").join(name).parent().unwrap()).unwrap();
        folder.write(&format!("texts/{name}"), text);
    }
    assert!(folder.notes("clause analyze texts --table counts.csv").contains("photo.png"));
    let expected =
        "level,doc,genre,clauses,gold,predicted,n_EVENT,n_QUESTION,share_EVENT,share_QUESTION
document,forms/a.txt,forms,1,0,1,0,1,0.0,1.0
document,tales/a.txt,tales,2,0,2,1,1,0.5,0.5
document,tales/b.TXT,tales,1,0,1,1,0,1.0,0.0
";
    let table = folder.text("counts.csv");
    assert!(table.starts_with(expected) && table.ends_with("all,,,4,0,4,2,2,0.5,0.5\n"), "{table}");
    assert!(table.contains("genre,,tales,3,0,3,2,1,"), "{table}");
    folder.refuses(1, "clause analyze texts --table counts.csv", "counts.csv");
}
