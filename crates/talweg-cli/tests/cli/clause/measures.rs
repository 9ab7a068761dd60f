use super::*;

#[test]
fn figures_under_both_protocols_follow_from_the_tagged_records() {
    let folder = Folder::new();
    folder.run("clause train klauseln.csv -o bow --arch bow --steps 3 --no-segmenter");
    let [first, second] = ["clause-1.talweg", "bow"]
        .map(|model| folder.json(&format!("clause tag -m {model} klauseln.csv")));
    let figures = &folder.json("clause eval -m clause-1.talweg -m bow klauseln.csv --other-label sonstiges --report r.html")[0];
    let is_right = |clause: &&Value| clause["label"] == clause["predicted_label"];
    assert_eq!(figures["accuracy"], first.iter().filter(is_right).count() as f64 / 159.0);

    let is_best_of_the_rest = |clause: &&Value| {
        let shares = clause["probabilities"].as_object().unwrap().iter();
        let shares = shares.filter(|share| share.0 != "Sonstiges");
        clause["label"] == *shares.max_by(|a, b| number(a.1).total_cmp(&number(b.1))).unwrap().0
    };
    let right = first.iter().filter(is_best_of_the_rest).count();
    assert_eq!(figures["without_other"]["accuracy"], right as f64 / 136.0);

    let letters = || first.iter().filter(|clause| clause["genre"] == "Brief");
    let accuracy = letters().filter(is_right).count() as f64 / letters().count() as f64;
    assert_eq!(figures["by_genre"][0]["accuracy"], accuracy);

    let only = |a: &[Value], b: &[Value]| {
        a.iter().zip(b).filter(|(a, b)| is_right(a) && !is_right(b)).count()
    };
    let (only, comparison) =
        ([only(&first, &second), only(&second, &first)], &figures["comparison"]);
    assert_eq!(comparison["only_right"], json!(only));
    assert_eq!(comparison["clauses"].as_array().unwrap().len(), only[0] + only[1]);
    assert!(folder.text("r.html").contains("only clause-1.talweg gets right"));
}

#[test]
fn boundaries_are_those_of_tagging_the_raw_text() {
    let folder = Folder::new();
    let mut cut = folder.json("clause tag -m clause-1.talweg brief.txt");
    cut.iter_mut()
        .for_each(|clause| (clause["doc"], clause["label"]) = ("a".into(), "Frage".into()));
    // The truth lacks one of the model's boundaries.
    cut.pop();
    let boundaries = cut.len() - 1;
    folder.write("cut.jsonl", lines(cut));
    folder.write("raw.jsonl", lines([json!({"doc": "a", "text": folder.text("brief.txt")})]));
    let found = &folder.json("clause eval -m clause-1.talweg cut.jsonl --documents raw.jsonl")[0]["boundaries"];
    assert_eq!(found["support"], boundaries);
    assert!(found["predicted"] == boundaries + 1 && found["recall"] == 1.0, "{found}");
}

#[test]
fn genres_diverge_as_worked_by_hand_and_runs_stay_in_their_documents() {
    let folder = Folder::new();
    let of_x = ["1", "1", "2"].map(|doc| record(doc, "x", "A", "so"));
    let of_y = ["A", "B", "B"].map(|label| record("3", "y", label, "so"));
    folder.write("few.jsonl", lines([of_x, of_y].concat()));
    let found = &folder.json("clause analyze few.jsonl")[0];
    // With half a count added, x has 7/8 and 1/8, and y has 3/8 and 5/8.
    let expected = 0.5 * (7.0f64 / 3.0).ln() + 0.5 * 5f64.ln();
    assert!((number(&found["divergence"]["unigrams"][0][1]) - expected).abs() < 1e-12);
    assert_eq!(found["genres"][0]["bigrams"], json!([{"labels": ["A", "A"], "share": 1.0}]));
    assert_eq!(found["genres"][0]["trigrams"], json!([]));
}

#[test]
fn attention_by_tag_is_that_of_the_tagged_words() {
    let folder = Folder::new();
    let tags = json!({"label": "Frage", "text": "Wer kommt ?", "pos": ["PRON", "VERB", "PUNCT"]});
    folder.write("tags.jsonl", lines([tags]));
    let found = &folder.json("clause analyze -m clause-1.talweg tags.jsonl --report r.html")[0]["attention"];
    let weight = |list: &str, name: &str| {
        let own = found[list]["Frage"].as_array().unwrap().iter().find(|one| one["name"] == name);
        number(&own.unwrap()["weight"])
    };
    assert!((weight("by_tag", "VERB") - weight("by_word", "kommt")).abs() < 1e-9);
    let weights = ["wer", "kommt", "?"].map(|word| weight("by_word", word));
    assert_near(weights.iter().sum(), 3.0, 1e-4);
}
