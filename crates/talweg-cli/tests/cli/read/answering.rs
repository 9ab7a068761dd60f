use super::*;

#[test]
fn records_come_back_whole_and_their_answers_are_not_read() {
    let folder = Folder::new();
    let records: Vec<_> = folder.bookings().into_iter().take(30).collect();
    let altered = |record: &Value| {
        let turns: Vec<String> = serde_json::from_value(record["document"].clone()).unwrap();
        json!({"Text": turns.join("\n"), "question": record["question"], "answer": "weir", "n": 7})
    };
    let (first, second) =
        (folder.ask("answer", records.clone()), folder.ask("answer", records.iter().map(altered)));
    assert_eq!((first.len(), second.len()), (30, 30));
    for ((record, first), second) in records.iter().zip(first).zip(second) {
        assert!(record.as_object().unwrap().iter().all(|(key, value)| &first[key] == value));
        assert!(["predicted_answer", "confidence"].iter().all(|key| first[key] == second[key]));
        assert_eq!(second["n"], 7);
    }
}

#[test]
fn a_threshold_abstains_and_eval_counts_the_same() {
    let folder = Folder::new();
    let answers = folder.ask("answer --threshold 0.7", folder.bookings());
    for own in &answers {
        assert_eq!(own["predicted_answer"].is_null(), number(&own["confidence"]) < 0.7);
    }
    let given: Vec<_> = answers.iter().filter(|own| !own["predicted_answer"].is_null()).collect();
    let right = given.iter().filter(|own| own["predicted_answer"] == own["answer"]).count();
    assert!((1..answers.len()).contains(&given.len()));

    let figures = &folder.ask("eval --masked 0", folder.bookings())[0];
    let row = &figures["thresholds"][3];
    assert_eq!((&row["threshold"], &row["questions"]), (&json!(0.7), &json!(given.len())));
    assert!((number(&row["accuracy"]) - right as f64 / given.len() as f64).abs() < 1e-9);
    let each =
        figures["by_question"].as_object().unwrap().values().map(|own| number(&own["accuracy"]));
    assert!((each.sum::<f64>() / 3.0 - number(&figures["accuracy"])).abs() < 1e-9);
}

#[test]
fn an_empty_document_and_an_unseen_question_are_answered_in_doubt() {
    let folder = Folder::new();
    let asked = [("", "Which day?"), ("On Friday.", "Who pays?"), ("On Friday.", " which DAY")]
        .map(|(document, question)| json!({"document": document, "question": question}));
    let answers = folder.ask("answer", asked.clone());
    let doubts: Vec<_> = answers.iter().map(|own| own["doubt"].as_str()).collect();
    assert_eq!(doubts, [Some("empty_document"), Some("unseen_question"), None]);
    assert_eq!(strings(&answers, "predicted_answer")[2], "Friday");
    for cause in
        ["1 of the questions are new to the model, such as \"Who pays?\"", "empty document"]
    {
        folder.refuses(0, "read answer -m read-1.talweg asked.jsonl", cause);
    }
    let answers = folder.ask("explain --threshold 0.01", asked);
    let abstains: Vec<_> = answers.iter().map(|own| own["predicted_answer"].is_null()).collect();
    assert_eq!((abstains, &answers[0]["words"]), (vec![true, true, false], &json!([])));
}

#[test]
fn a_document_is_read_to_its_end_or_refused() {
    let folder = Folder::new();
    let long = |marks: usize, day: &str| {
        let mut turns = vec!["Any bicycle then ?".to_owned(); 4_999];
        turns.push(format!("Then {day}{}", " .".repeat(marks)));
        json!({"document": turns, "question": "Which day?"})
    };
    let answers = folder.ask("answer", [long(2, "Friday"), long(2, "Monday")]);
    assert_eq!(strings(&answers, "predicted_answer"), ["Friday", "Monday"]);
    folder.write("long.jsonl", lines([long(2, "Friday"), long(3, "Friday")]));
    let command = "read answer -m read-1.talweg long.jsonl";
    folder.refuses(1, command, "line 2: the document has more than 20000 words");
    assert_eq!(folder.json(&format!("{command} --on-error skip")).len(), 1);
}

#[test]
fn candidates_narrow_the_answers_and_a_true_one_outside_them_is_wrong() {
    let folder = Folder::new();
    let asked = |candidates| json!({"document": "On Friday.", "question": "Which day?", "answer": "Friday", "candidates": candidates});
    let answer = &folder.ask("answer", [asked("monday|SUNDAY")])[0];
    assert!(["Monday", "Sunday"].contains(&answer["predicted_answer"].as_str().unwrap()));
    let figures = folder.ask("eval", [asked("Monday|Sunday"), asked("Monday|Friday")]);
    assert_eq!(figures[0]["accuracy"], 0.5);
    let command = "read eval -m read-1.talweg asked.jsonl";
    folder.refuses(0, command, "cannot be given, such as \"Friday\"");
    folder.write("odd.jsonl", lines([asked("Monday|Doomsday")]));
    folder.refuses(1, "read answer -m read-1.talweg odd.jsonl", "\"Doomsday\" is not among");
}

#[test]
fn users_text_stays_text_in_reports_and_spreadsheets() {
    let folder = Folder::new();
    let asked = json!({"doc": "=1+1", "document": "<script>On Friday.", "question": "<b>Which day?", "answer": "Friday"});
    folder.write("odd.jsonl", lines([asked.clone(), asked]));
    for command in ["explain", "eval"] {
        folder.run(&format!("read {command} -m read-1.talweg odd.jsonl --report r.html"));
        let page = folder.text("r.html");
        assert!(page.contains("&lt;b&gt;Which"));
        assert!(!page.contains("<script") && !page.contains("<b>Which"));
    }
    assert!(folder.run("read answer -m read-1.talweg odd.jsonl --csv").contains(",'=1+1,"));
}
