//! `lm filter` puts prose before junk, with a model of any kind.

use serde_json::{Value, json};

use crate::{Folder, column, lines, number, strings, wrapped};

/// Those of the sample crawl.
const GOOD: [&str; 4] = ["prose", "wrapped", "prose", "prose"];

fn perplexities(folder: &Folder, model: &str, texts: &[&str]) -> Vec<f64> {
    folder.write("docs", lines(texts.iter().map(|text| json!({"text": text}))));
    column(&folder.json(&format!("lm filter -m {model} docs --precision f32")), "perplexity")
}

/// Models of raw text, of tokenised text, and of text in one case without punctuation.
fn with_models() -> (Folder, [&'static str; 8]) {
    let folder = Folder::new();
    let spoken = folder.text("train.txt").replace(['.', ',', '?'], "");
    folder.write("spoken.txt", spoken.to_uppercase());
    folder.run("lm train prose.txt -o raw --steps 150 --self-normalize");
    folder.run("lm train prose.txt -o pieces --arch ngram --bpe 400");
    folder.run("lm train spoken.txt -o spoken.arpa --arch ngram");
    folder.run("lm train train.txt -o few --arch ngram --min-count 30");
    let stored = ["lm-1.talweg", "ngram-1.talweg", "self-normalized-1.talweg --fast"];
    (folder, ["raw", "raw --fast", "pieces", "spoken.arpa", "few", stored[0], stored[1], stored[2]])
}

#[test]
fn prose_is_kept_however_it_is_wrapped_and_junk_is_not() {
    let (folder, models) = with_models();
    let prose: Vec<_> = folder.text("prose.txt").split("\n\n").take(3).map(String::from).collect();
    for model in models {
        let kept = folder.json(&format!("lm filter -m {model} crawl.jsonl --keep 40"));
        assert_eq!(strings(&kept, "kind"), GOOD, "{model}");
        for text in [prose.join(" "), prose.join("\n"), prose.join("\n\n")] {
            let [narrow, wide] = [25, 72].map(|page| wrapped(&text, page));
            let found = perplexities(&folder, model, &[&text, &narrow, &wide]);
            let is_alike = found.iter().all(|own| (own / found[0] - 1.0).abs() < 1e-4);
            assert!(is_alike, "{model}: {found:?}");
        }
    }
}

#[test]
fn unknown_words_draw_a_warning_only_if_all_documents_have_them() {
    let folder = Folder::new();
    for (documents, warns) in [("crawl.jsonl", false), ("brief.txt", true)] {
        let notes = folder.notes(&format!("lm filter -m lm-1.talweg {documents}"));
        assert_eq!(notes.contains("out of vocabulary"), warns, "{notes}");
    }
}

#[test]
fn a_tokenised_model_reads_raw_prose_as_its_own_text() {
    let folder = Folder::new();
    for (own, raw) in [
        (
            "mr. ames did n't row 'em\nit 's the ferry 's fault",
            "Mr. Ames didn’t row 'em. (It's the ferry's fault!)",
        ),
        (
            "\" Yes , \" he said .\nThe well-known bell rang .",
            "“Yes,” he said. The well-known bell rang.",
        ),
        ("l' eau monte .\nle bac attend .", "L’eau monte. Le bac attend."),
        ("The river rose . It fell . It froze .", "The river rose. It fell.\nIt froze."),
    ] {
        folder.write("text", format!("{own}\n").repeat(3));
        folder.run("lm train text -o m.arpa --arch ngram --tokenizer whitespace");
        let expected = number(&folder.json("lm eval -m m.arpa text")[0]["perplexity"]);
        let found = perplexities(&folder, "m.arpa", &[raw])[0];
        assert!((found / expected - 1.0).abs() < 1e-5, "{raw}: {found} and {expected}");
    }
}

#[test]
fn repeats_cost_nothing_up_to_a_fifth_and_tenfold_for_each_tenth_beyond() {
    let (folder, line) = (Folder::new(), "the river rose near the weir .");
    let texts = [1, 2, 10].map(|times| vec![line; times].join("\n"));
    let found = perplexities(&folder, "ngram-1.talweg", &texts.each_ref().map(String::as_str));
    // The line has 24 characters. Of the runs of 16, 9 in 33 have come before, then 201 in 225.
    for (found, share) in
        found.iter().map(|own| own / found[0]).zip([0.2, 9.0 / 33.0, 201.0 / 225.0])
    {
        assert!((found.log10() - 10.0 * (share - 0.2)).abs() < 1e-4, "{found}");
    }
}

#[test]
fn one_unknown_word_does_not_sink_a_document_where_an_arpa_file_has_none() {
    let folder = Folder::new();
    let unigrams = "-99\t<s>\n-0.5\t</s>\n-0.5\tit\n-0.5\trose\n";
    folder.write("m.arpa", format!("\\data\\\nngram 1=4\n\n\\1-grams:\n{unigrams}\n\\end\\\n"));
    let found = perplexities(&folder, "m.arpa", &["it rose it rises", &"it rose ".repeat(20)]);
    assert!(found[0] < 1e4 && found[1] > 1e4, "{found:?}");
}

#[test]
fn a_document_without_words_or_of_numbered_lines_is_junk() {
    let folder = Folder::new();
    // This model has learnt that empty lines and numbers are likely.
    let numbered: String = (0..40).map(|page| format!("page {page} of 40 .\n")).collect();
    folder.write("text", folder.text("train.txt").replace('\n', "\n\n") + &numbered);
    folder.run("lm train text -o m --arch ngram");
    let found =
        perplexities(&folder, "m", &["the weir rose at the ferry .", "", " \n", ".", &numbered]);
    assert!(found[1..].iter().all(|&own| own > 100.0 * found[0]), "{found:?}");
}

#[test]
fn junk_does_not_pass_for_the_domain_with_less_text() {
    let folder = Folder::new();
    let prose = folder.text("prose.txt");
    folder.write("domain.txt", &prose[..prose.len() / 10]);
    let rare =
        |index| format!("Our guest number{} paid, and so did his friend{index}.\n", index * 7);
    let general: String = (0..2_000).map(|index| rare(index / 4)).collect();
    folder.write("general.txt", general + &folder.text("essay.txt"));
    for name in ["domain", "general"] {
        folder.run(&format!("lm train {name}.txt -o {name} --arch ngram"));
    }
    let rows = folder.json("lm filter -m domain --against general crawl.jsonl");
    let difference = |row: &&Value| number(&row["cross_entropy_difference"]);
    let (good, junk): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| GOOD.contains(&row["kind"].as_str().unwrap()));
    let worst_good = good.iter().map(difference).fold(f64::MIN, f64::max);
    assert!(junk.iter().all(|row| difference(row) > worst_good), "{rows:?}");
}
