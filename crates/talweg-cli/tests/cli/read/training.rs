use super::*;

#[test]
fn the_default_follows_a_change_of_mind() {
    let folder = Folder::new();
    let trained = &folder.json("read train bookings.jsonl -o m --networks 1")[0];
    // 12 whole bookings are held out.
    assert_eq!((&trained["questions"], &trained["dev_questions"]), (&json!(324), &json!(36)));
    let mut command = folder.command("read answer -m m call.txt --json");
    for question in ["Where to?", "Which day?", "With a bicycle?"] {
        command.args(["--question", question]);
    }
    let out = String::from_utf8(command.output().unwrap().stdout).unwrap();
    let answers: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(strings(&answers, "predicted_answer"), ["Heron Island", "Sunday", "yes"]);
}

/// In Chinese, which has no spaces, and as a spreadsheet saves it.
#[test]
fn every_reader_learns_from_a_table_in_another_script() {
    let folder = Folder::new();
    let (places, days) = (["北京", "上海", "西安", "成都"], ["今天", "明晚", "周末"]);
    let rows = (0..150).map(|index| {
        let (place, day) = (places[scatter(index, 0) % 4], days[scatter(index, 1) % 3]);
        let text = format!("你好。我想去{place}。{day}有票吗？第{index}号。");
        format!("{text};去哪里？;{place}\r\n;;\r\n{text};什么时候？;{day}\r\n")
    });
    let rows: String = rows.collect();
    folder.write("t.csv", format!("\u{feff}订票\r\nText;Question;Answer\r\n{rows}"));
    for arch in ["bigru --networks 1", "memory", "r-net", "attention-sum", "logistic"] {
        let trained = &folder.json(&format!("read train t.csv -o m --arch {arch}"))[0];
        assert!(number(&trained["dev_accuracy"]) > 0.9, "{arch}: {trained}");
    }
}

/// No name is in two questions, so the answer can only be pointed at.
#[test]
fn cloze_readers_choose_candidates_that_they_never_saw() {
    let folder = Folder::new();
    let question = |index: usize| {
        let (verbs, asked) = (["rows", "swims", "sleeps"], scatter(index, 0) % 3);
        let names = [0, 1, 2].map(|own| format!("N{}", scatter(index, own + 1)));
        let verb = |at: usize| verbs[(at + scatter(index, 5)) % 3];
        let story = (0..3).map(|at| format!("{} {} {} .\n", at + 1, names[at], verb(at)));
        let end = format!("4 XXXXX {} .\t{}\t\t{}\n\n", verb(asked), names[asked], names.join("|"));
        story.collect::<String>() + &end
    };
    folder.write("train.txt", (0..400).map(question).collect::<String>());
    folder.write("new.txt", (400..450).map(question).collect::<String>());
    for arch in ["attention-sum", "bigru"] {
        folder.run(&format!("read train train.txt -o m --hidden 16 --networks 1 --arch {arch}"));
        assert!(number(&folder.json("read eval -m m new.txt")[0]["accuracy"]) > 0.95, "{arch}");
    }
    folder.refuses(1, "read answer -m m bookings.jsonl", "this has none");
    folder.write("lost.txt", question(0) + "1 Ann rows .\n2 XXXXX rows .\tAnn\t\tBob|Cy\n");
    let lost = "line 7: the answer \"Ann\" is not among the candidates";
    folder.refuses(1, "read train train.txt lost.txt -o m", lost);
}

#[test]
fn cloze_candidates_that_differ_in_case_are_told_apart() {
    let folder = Folder::new();
    let question = |index: usize| {
        let (question, answer) = [("___ you , all .", "For"), ("All ___ you .", "for")][index % 2];
        json!({"document": format!("For {index} , for ever ."), "question": question, "answer": answer, "candidates": "For|for"})
    };
    folder.write("case.jsonl", lines((0..200).map(question)));
    for arch in ["bigru --networks 1", "memory", "r-net", "logistic"] {
        let trained = folder.json(&format!("read train case.jsonl -o m --steps 60 --arch {arch}"));
        assert_eq!(trained[0]["dev_accuracy"], 1.0, "{arch}");
    }
}

#[test]
fn a_model_is_fine_tuned_to_a_new_question_and_answers() {
    let folder = Folder::new();
    let changed = |mut record: Value| {
        let was_full = record["document"].to_string().contains("full");
        record["question"] = "Any trouble?".into();
        record["answer"] = if was_full { "some" } else { "none" }.into();
        record
    };
    folder.write("more.jsonl", lines(folder.bookings().into_iter().step_by(3).map(changed)));
    let trained =
        folder.json("read train more.jsonl -o m --init read-1.talweg --learning-rate 0.02");
    assert_eq!(trained[0]["dev_accuracy"], 1.0);
    assert_eq!(folder.json("info m")[0]["questions"].as_array().unwrap().len(), 4);
}

#[test]
fn faulty_and_doubtful_data_are_named() {
    let folder = Folder::new();
    let (sample, train) =
        (folder.text("bookings.jsonl"), format!("read train odd.jsonl -o m {SMALL}"));
    let no = "\"answer\": \"no\"";
    for (old, new, status, cause) in [
        (no, "\"answer\": \"\"", 0, "1 of the questions have no answer"),
        (no, "\"answer\": \"NO\"", 0, "\"NO\" is taken to be \"no\""),
        ("\"answer\"", "\"reply\"", 1, "\"reply\""),
        (no, &format!("{no}, \"options\": \"no|yes\""), 1, "line 3: this question has candidates"),
    ] {
        folder.write("odd.jsonl", sample.replacen(old, new, 1));
        folder.refuses(status, &train, cause);
    }
    let train = format!("read train bookings.jsonl -o m {SMALL}");
    folder.refuses(0, &format!("{train} --dev bookings.jsonl"), "360 of 360 dev questions");
    folder.refuses(2, &format!("{train} --exact"), "--exact does not go with --protocol standard");
    folder.refuses(1, "read train call.txt -o m", "not a file of questions");
}
