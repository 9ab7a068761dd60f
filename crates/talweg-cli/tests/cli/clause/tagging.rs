use super::*;

#[test]
fn offsets_count_the_characters_of_the_original_and_no_text_is_lost() {
    let folder = Folder::new();
    let odd = "  U\u{308}ber  den 河水。😀 (so)\u{a0}sagte er:\t„Nein!“\r\n\r\n";
    // Long enough to be cut and labelled in several blocks.
    let text = (odd.to_string() + &folder.text("brief.txt") + &"wort ".repeat(500)).repeat(20);
    folder.write("odd.txt", format!("\u{feff}{text}"));
    let (characters, mut last) = (text.chars().collect::<Vec<_>>(), 0);
    let tagged = folder.json("clause tag -m clause-1.talweg odd.txt --threads 1");
    for clause in &tagged {
        let [begin, end] = ["begin", "end"].map(|key| number(&clause[key]) as usize);
        assert!(characters[last..begin].iter().all(|gap| gap.is_whitespace()));
        assert_eq!(clause["text"], String::from_iter(&characters[begin..end]));
        assert!(!clause["text"].as_str().unwrap().contains("\n\n"));
        last = end;
    }
    assert_eq!(last, characters.len() - 1);

    folder.write("whole.jsonl", lines([json!({"id": 7, "text": text})]));
    let again = folder.json("clause tag -m clause-1.talweg whole.jsonl --segment --threads 2");
    for key in ["text", "predicted_label"] {
        assert_eq!(strings(&again, key), strings(&tagged, key));
    }
    assert!(again.iter().all(|clause| clause["id"] == 7));
}

#[test]
fn a_label_depends_on_its_own_document_alone_and_never_on_gold_labels() {
    let folder = Folder::new();
    let clauses = folder.clauses();
    let start = clauses.iter().position(|clause| clause["doc"] != clauses[0]["doc"]).unwrap();
    for arch in ["bigru+gen", "con-tok5", "con-lab5+gen", "attention-crf"] {
        let flags = format!("--hidden 8 --steps 20 --no-segmenter --arch {arch}");
        folder.run(&format!("clause train klauseln.csv -o m {flags}"));
        let whole = folder.probabilities("m", clauses.clone());
        let unlabelled = clauses[start..]
            .iter()
            .map(|one| json!({"doc": one["doc"], "genre": one["genre"], "text": one["text"]}));
        assert!(are_close(&folder.probabilities("m", unlabelled), &whole[start..]), "{arch}");
        let cut_short = folder.probabilities("m", clauses[1..].to_vec());
        assert!(!are_close(&cut_short[..1], &whole[1..2]), "{arch}");
    }
}

#[test]
fn an_unknown_genre_counts_as_missing() {
    let (folder, model) = (Folder::new(), "clause-1.talweg");
    let of = |genre| folder.probabilities(model, [record("a", genre, "", "Der Fluss steigt.")]);
    assert!(of("Gedicht") == of("") && of("ｂｒｉｅｆ") == of("Brief") && of("Brief") != of(""));
    let command = "clause tag -m clause-1.talweg brief.txt --genre Gedicht";
    folder.refuses(0, command, "\"Gedicht\" is new");
}

#[test]
fn each_record_comes_back_and_its_text_stays_text() {
    let folder = Folder::new();
    let texts = ["=1+1", "", "<script>alert(1)</script>", "\u{1b}[2J"];
    folder.write("odd.jsonl", lines(texts.map(|text| json!({"text": text, "n": -1}))));
    let tag = "clause tag -m clause-1.talweg odd.jsonl";
    let tagged = folder.json(&format!("{tag} --report page.html"));
    assert_eq!(strings(&tagged, "text"), texts);
    let shares = tagged[1]["probabilities"].as_object().unwrap();
    assert!(shares.len() == 8 && (shares.values().map(number).sum::<f64>() - 1.0).abs() < 1e-5);
    let page = folder.text("page.html");
    assert!(page.contains("alert") && !page.contains("<script"));
    assert!(folder.run(&format!("{tag} --csv")).contains("\n-1,'=1+1,"));
    assert!(!folder.run(tag).contains('\u{1b}'));
    assert!(folder.run(&format!("{tag} --color always")).contains("\u{1b}[1m"));

    folder.write("empty.txt", "");
    assert_eq!(folder.run("clause tag -m clause-1.talweg empty.txt"), "");
    assert_eq!(folder.json("clause tag -m clause-1.talweg brief.txt --lines").len(), 6);
}

#[test]
fn the_corpus_xml_gives_records_with_the_gold_type_or_other() {
    let folder = Folder::new();
    let xml = r#"<?xml version="1.0" encoding="UTF-8"?>
<document>
  <segment instanceid="news_mill_race.txt_1" begin="0" end="11">
    <text>Weir &amp; mill</text>
    <annotation annotator="gold"/>
    <annotation annotator="A" seType="STATE"/>
  </segment>
  <segment instanceid="news_mill_race.txt_2" begin="12" end="20">
    <text>It rose.</text>
    <mainVerb begin="15" end="19">rose</mainVerb>
    <annotation annotator="gold" seType="EVENT"/>
  </segment>
</document>
"#;
    folder.write("a.xml", xml);
    let tagged = folder.json("clause tag -m clause-1.talweg a.xml");
    let found = ["doc", "genre", "text", "label"].map(|key| strings(&tagged, key));
    assert_eq!(found[..2], [["news_mill_race"; 2], ["news"; 2]]);
    assert_eq!(found[2..], [["Weir & mill", "It rose."], ["OTHER", "EVENT"]]);
    assert_eq!(tagged[1]["begin"], 12);
    folder.write("cut.xml", xml.replace("</document>", ""));
    folder.refuses(1, "clause tag -m clause-1.talweg cut.xml", "cut off");
}
