use crate::{Folder, number};

#[test]
fn an_n_gram_model_survives_export_and_import() {
    let folder = Folder::new();
    let trained = &folder
        .json("lm train train.txt -o a --arch ngram --prune 0,0,1 --dev test.txt --report r.html")
        [0];
    folder.run("lm export -m a -o b.arpa.zst");
    folder.run("lm import b.arpa.zst -o c");
    let [a, b, c] = ["a", "b.arpa.zst", "c"]
        .map(|model| folder.json(&format!("lm eval -m {model} test.txt")).remove(0));
    assert!(a == b && b == c);
    assert!(
        (number(&a["perplexity_without_oovs"]) - number(&trained["dev_perplexity"])).abs() < 1e-6
    );
    assert_eq!(folder.json("info b.arpa.zst")[0]["ngrams"], trained["ngrams"]);
    assert!(String::from_utf8(folder.read("r.html")).unwrap().contains("Kneser-Ney 5-gram"));
    folder.refuses(1, "lm export -m lm-1.talweg -o x.arpa", "only an n-gram model");
    folder.refuses(1, "lm train test.txt --init a -o x", "not a single network");
    folder.refuses(2, "lm train train.txt -o x --arch ngram --prune 0,2,1", "must not fall");
}

#[test]
fn a_tokenizer_file_is_stored_in_the_model() {
    let folder = Folder::new();
    let tokenizer = r###"{"added_tokens": [], "pre_tokenizer": {"type": "Whitespace"},
        "truncation": {"max_length": 1, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 99, "vocab": {"[UNK]": 0, "the": 1, "river": 2, "##side": 3}}}"###;
    folder.write("tokenizer.json", tokenizer);
    folder.run("lm train train.txt -o m --subwords tokenizer.json --steps 30 --report r.html");
    folder.write("tokenizer.json", "{}");
    folder.write("line", "the riverside mill\n");
    let line = &folder.json("lm score -m m line --words")[0];
    let words: Vec<_> =
        line["words"].as_array().unwrap().iter().map(|word| &word["word"]).collect();
    assert_eq!(words, ["the", "river", "##side", "<unk>", "</s>"]);
    let per_word = number(&folder.json("lm eval -m m line")[0]["perplexity_per_word"]);
    assert!(
        line["oovs"] == 1 && (per_word.log10() + number(&line["log10_prob"]) / 4.0).abs() < 1e-9
    );
    folder.refuses(
        1,
        "lm train train.txt -o m --subwords tokenizer.json",
        "no usable sub-word tokeniser",
    );
}

/// The mixture has a network and an n-gram model, both on sub-words. The figures are what the release
/// that wrote the files gave.
#[test]
fn a_mixture_and_an_n_gram_model_of_format_1_open_whole() {
    let folder = Folder::new();
    folder.write("line.txt", "the river rose by the mill\n");
    for (model, expected) in [("mixture-1.talweg", -16.57188), ("ngram-1.talweg", -9.65771)] {
        let line = &folder.json(&format!("lm score -m {model} line.txt --precision f32"))[0];
        assert!((number(&line["log10_prob"]) - expected).abs() < 1e-4, "{line}");
    }
}
