//! The other networks, and what `lm` shows of words and contexts.

use crate::{Folder, number, scatter, strings};

#[test]
fn each_network_mixes_and_rescores() {
    let folder = Folder::new();
    for (arch, flags) in [
        ("log-bilinear", "--output-layer full"),
        ("recurrent", "--across-lines"),
        ("pseudo-recurrent", "--cell elman --order 4 --output-layer shortlist --shortlist 30"),
    ] {
        folder.run(&format!("lm train train.txt -o m --steps 200 --arch {arch} {flags}"));
        assert_eq!(folder.json("info m")[0]["arch"], arch);
        let mixed = &folder.json("lm mix m ngram-1.talweg --dev test.txt -o mixed")[0];
        let found = number(&folder.json("lm eval -m mixed test.txt")[0]["perplexity_without_oovs"]);
        assert!((found - number(&mixed["dev_perplexity"])).abs() < 1e-3, "{arch}");
        let tuned =
            &folder.json("rescore tune test.nbest --ref test.txt -m m --metric wer -o w")[0];
        assert!(number(&tuned["rescored"]) < number(&tuned["first_pass"]) / 2.0, "{arch}");
        let status = if arch == "recurrent" { 0 } else { 2 };
        folder.ends_with(status, "lm eval -m mixed test.txt --across-lines");
    }
}

/// The figures are what the release that wrote the file gave.
#[test]
fn a_recurrent_shortlist_model_of_format_1_opens_whole() {
    let folder = Folder::new();
    folder.run("info recurrent-1.talweg --verify");
    folder.write("lines.txt", "the river rose by the mill\nthe ferry is open again\n");
    let lines =
        folder.json("lm score -m recurrent-1.talweg lines.txt --across-lines --precision f32");
    for (line, expected) in lines.iter().zip([-9.2402, -7.0287]) {
        assert!((number(&line["log10_prob"]) - expected).abs() < 1e-3, "{lines:?}");
    }
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let folder = Folder::new();
    for (flags, cause) in [
        ("--arch feedforward --cell gru", "--cell needs --arch hybrid, recurrent"),
        ("--arch hybrid --output-layer shortlist", "needs another --arch than hybrid"),
        ("--arch recurrent --order 5", "--order needs another --arch"),
        ("--output-layer full --classes 5", "--classes needs --output-layer soul"),
        ("--spaces shared --output-dim 7", "needs the same --embedding-dim"),
        ("--arch log-bilinear --initialization reinit", "needs --spaces separate"),
        ("--init lm-1.talweg --arch recurrent", "leave out --arch"),
    ] {
        folder.refuses(2, &format!("lm train train.txt -o m {flags}"), cause);
    }
    folder.refuses(1, "lm train train.txt -o m --init recurrent-1.talweg", "cannot fine-tune it");
    folder.refuses(1, "lm vectors -m ngram-1.talweg -o v", "only a network");
    folder.refuses(1, "lm influence -m recurrent-1.talweg test.txt", "feed-forward");
}

/// Each word is the one three before it, so that place alone tells anything.
#[test]
fn influence_finds_the_place_that_decides() {
    let folder = Folder::new();
    let line = |index| {
        [0, 1, 2].map(|at| format!("w{} ", scatter(index, at) % 12)).concat().repeat(2) + "\n"
    };
    let text: String = (0..3000).map(line).collect();
    folder.write("text", &text);
    folder.run("lm train text -o m --pooling max --order 5 --steps 600");
    let found = &folder.json("lm influence -m m text --report r.html")[0];
    let shares: Vec<_> = found["shares"].as_array().unwrap().iter().map(number).collect();
    // Of a line's 6 words and end-of-sentence token, the last 3 have 4 words before them.
    assert_eq!((number(&found["tokens"]), shares.len()), (9000.0, 4));
    assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-9);
    assert!([0, 1, 3].iter().all(|&other| shares[2] > 1.3 * shares[other]), "{shares:?}");
    assert!(folder.text("r.html").contains("<svg"));
    folder.write("short.txt", "w1 w2\n");
    folder.refuses(1, "lm influence -m m short.txt", "no line of 4 words");
    folder.refuses(0, "lm influence -m lm-1.talweg test.txt", "rough");
}

#[test]
fn neighbors_and_similarity_agree_with_the_written_vectors() {
    let folder = Folder::new();
    folder.run("lm vectors -m lm-1.talweg -o v.txt --space prediction");
    let text = folder.text("v.txt");
    let vector = |word: &str| -> Vec<f64> {
        let line = text.lines().find_map(|line| line.strip_prefix(&format!("{word} "))).unwrap();
        line.split(' ').map(|own| own.parse().unwrap()).collect()
    };
    let dot = |a, b| vector(a).iter().zip(vector(b)).map(|(a, b)| a * b).sum::<f64>();
    let near = folder.json("lm neighbors -m lm-1.talweg River --top 4 --space prediction");
    let words = strings(&near, "word");
    for (row, word) in near.iter().zip(&words) {
        let cosine = dot("river", word) / (dot("river", "river") * dot(word, word)).sqrt();
        assert!((number(&row["similarity"]) - cosine).abs() < 1e-4);
    }
    // One swap among 4 ranks gives 1 - 6 · 2 / (4 · 15).
    let row = |(word, rating)| format!("\"river\";{word};{rating},5\r\n");
    let rows: String = words.iter().zip([9, 4, 5, 1]).map(row).collect();
    folder.write("pairs.csv", format!("Ratings\r\na;b;mean\r\n{rows}river;zyzzyva;3"));
    let found = &folder.json("lm similarity -m lm-1.talweg pairs.csv --space prediction")[0];
    assert!((number(&found["spearman"]) - 0.8).abs() < 1e-9 && found["coverage"] == 0.8, "{found}");
    folder.refuses(1, "lm neighbors -m lm-1.talweg zyzzyva", "no vector for \"zyzzyva\"");
    folder.refuses(1, "lm similarity -m lm-1.talweg test.txt", "expected two words");
}

#[test]
fn written_vectors_start_another_task_and_words_stay_text_in_the_report() {
    let folder = Folder::new();
    folder.write("odd.txt", folder.text("train.txt").replace(" river ", " <script> "));
    folder.run("lm train odd.txt -o m --steps 30 --shortlist 10 --classes 4");
    for name in ["v.txt.gz", "v.bin"] {
        let written = &folder.json(&format!("lm vectors -m m -o {name} --report r.html"))[0];
        let train = "read train bookings.jsonl -o r --steps 1 --networks 1";
        folder.run(&format!("{train} --vectors {name}"));
        assert_eq!(folder.json("info r")[0]["embedding_dim"], written["dimensions"]);
    }
    let page = folder.text("r.html");
    assert!(page.matches("&lt;script&gt;").count() == 2 && !page.contains("<script"));
}
