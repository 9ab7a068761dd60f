use super::*;

#[test]
fn a_german_sample_teaches_its_own_labels_and_boundaries() {
    let folder = Folder::new();
    let trained = &folder.json("clause train klauseln.csv -o m --hidden 48 --networks 1")[0];
    let constant = number(&trained["constant_accuracy"]);
    assert!(number(&trained["dev_accuracy"]) > constant + 0.2, "{trained}");
    let clauses = [
        ("wie geht es dir?", "Frage"),
        ("Der Wärter sagte,", "Bericht"),
        ("Komm bitte bald!", "Aufforderung"),
    ];
    assert_among(&folder.json("clause tag -m m brief.txt"), &clauses);
}

/// The second clause is always the same, and only the first tells its label.
#[test]
fn context_models_read_the_clause_before_and_local_ones_cannot() {
    let folder = Folder::new();
    let pair = |index: usize| {
        let (doc, (label, text)) = (index.to_string(), [("A", "ebb"), ("B", "flood")][index % 2]);
        [record(&doc, "", label, text), record(&doc, "", &format!("after {label}"), "so it goes")]
    };
    folder.write("pairs.jsonl", lines((0..40).flat_map(pair)));
    for (arch, expected) in [
        ("bigru", 1.0),
        ("con-tok1", 1.0),
        ("con-lab1", 1.0),
        ("con-toklab5", 1.0),
        ("attention-crf", 1.0),
        ("loc", 0.75),
        ("loc-att", 0.75),
        ("bow", 0.75),
    ] {
        let sizes = if arch == "bow" { "" } else { " --hidden 16 --learning-rate 0.02" };
        folder.run(&format!("clause train pairs.jsonl --dev pairs.jsonl -o m --no-segmenter --steps 150 --arch {arch}{sizes}"));
        assert_eq!(folder.json("clause eval -m m pairs.jsonl")[0]["accuracy"], expected, "{arch}");
    }
}

#[test]
fn a_search_keeps_its_best_settings_and_those_that_are_given() {
    let folder = Folder::new();
    let trained = &folder.json(&format!(
        "clause train klauseln.csv -o m {SMALL} --search 3 --optimizer adagrad --no-segmenter"
    ))[0];
    let trials = trained["trials"].as_array().unwrap();
    assert!(trials.len() == 3 && trials.iter().all(|trial| trial["units"] == 8));
    assert_ne!(trials[1]["learning_rate"], trials[2]["learning_rate"]);
    let best = trials.iter().map(|trial| number(&trial["dev_accuracy"])).fold(0.0, f64::max);
    assert_eq!(number(&trained["dev_accuracy"]), best);
    folder.refuses(1, "clause tag -m m brief.txt", "no segmenter");
}

#[test]
fn one_against_the_rest_scores_all_other_labels_as_one() {
    let folder = Folder::new();
    folder.run("clause train klauseln.csv -o m --arch bow --one-vs-rest frage --no-segmenter");
    let figures = &folder.json("clause eval -m m klauseln.csv")[0];
    assert_eq!(figures["confusion"]["classes"], json!(["Frage", "NOT_Frage"]));
    assert_eq!((&figures["classes"][0]["support"], &figures["clauses"]), (&json!(15), &json!(159)));
    assert!(number(&figures["classes"][0]["f1"]) > 0.8);
}

#[test]
fn a_model_is_fine_tuned_to_other_labels() {
    let folder = Folder::new();
    let relabelled = |mut clause: Value| {
        clause["label"] = if clause["label"] == "Frage" { "asks" } else { "tells" }.into();
        clause
    };
    folder.write("two.jsonl", lines(folder.clauses().into_iter().map(relabelled)));
    folder
        .run("clause train two.jsonl -o m --init clause-1.talweg --steps 200 --learning-rate 0.02");
    let figures = &folder.json("clause eval -m m two.jsonl")[0];
    assert_eq!(figures["classes"][1]["label"], "asks");
    assert!(number(&figures["macro_f1"]) > 0.8, "{figures}");
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_resumes_to_the_same_bytes() {
    let folder = Folder::new();
    let train = "clause train klauseln.csv --hidden 16 --networks 5 --steps 200 -o";
    folder.interrupt(&format!("{train} m"), "segmenter  epoch");
    assert_eq!(folder.json("info m")[0]["training"]["ending"], "interrupted");
    folder.resumes_to_the_same_bytes(train);
}

#[test]
fn faulty_and_doubtful_data_are_named() {
    let folder = Folder::new();
    let sample = folder.text("klauseln.csv");
    folder.write("odd.csv", sample.clone() + "ende,Brief,Wunsch,Möge es regnen.\n");
    let eval = "clause eval -m clause-1.talweg odd.csv";
    folder.refuses(1, eval, "line 161: the label \"Wunsch\" is not among the model's");
    assert_eq!(folder.json(&format!("{eval} --on-error skip"))[0]["clauses"], 159);
    let train = |data: &str| format!("clause train {data} -o m {SMALL}");
    folder.refuses(0, &train("odd.csv"), "\"Wunsch\" has only 1 example");
    let overlapping = train("klauseln.csv --dev klauseln.csv");
    folder.refuses(0, &overlapping, "159 of 159 dev clauses are in both");
    assert!(!folder.notes(&train("klauseln.csv")).contains("overlap"));

    folder.write("typ.csv", sample.replacen("label", "Typ", 1));
    folder.refuses(1, "clause train typ.csv -o m", "\"Typ\"");
    folder.run(&format!("clause train typ.csv -o m {SMALL} --label-field typ"));
    folder.write("satz.csv", sample.replacen("text", "Satz", 1));
    let command = "clause train satz.csv -o m";
    folder.refuses(1, command, r#"no field "text", only "doc", "genre", "label", "Satz""#);
    let command = "clause train klauseln.csv -o m --genre Brief --arch loc+gen";
    folder.refuses(1, command, "--genre-field");
    folder.refuses(1, "clause train brief.txt -o m", "not a file of clauses");
    folder.refuses(2, "clause train klauseln.csv -o m --arch con-lab6", "from 1 to 5");

    let mut sorted = folder.clauses();
    sorted.sort_by_key(|clause| clause["label"].to_string());
    sorted.iter_mut().for_each(|clause| clause["doc"] = "all".into());
    folder.write("sorted.jsonl", lines(sorted));
    folder.refuses(0, &format!("clause train sorted.jsonl -o m {SMALL}"), "sorted by label");
}
