use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::{Folder, number};

#[test]
fn a_model_trained_with_defaults_evaluates_scores_and_predicts() {
    let folder = Folder::new();
    folder.run("lm train train.txt -o m");
    let size = number(&folder.json("info m")[0]["vocabulary_size"]);
    let total = &folder.json("lm eval -m m test.txt")[0];
    assert!(number(&total["perplexity_without_oovs"]) < size / 20.0, "{total}");

    let lines = folder.json("lm score -m m test.txt --words");
    let sum = |key: &str| lines.iter().map(|line| number(&line[key])).sum::<f64>();
    assert_eq!((lines.len(), sum("tokens")), (100, number(&total["tokens"])));
    let perplexity = 10f64.powf(-sum("log10_prob") / sum("tokens"));
    assert!((perplexity - number(&total["perplexity"])).abs() < 1e-9);
    assert_eq!(lines[0]["words"].as_array().unwrap().last().unwrap()["word"], "</s>");

    let next = folder.json("lm next -m m the --top 0");
    assert_eq!(next.len() as f64, size);
    assert!((next.iter().map(|word| number(&word["prob"])).sum::<f64>() - 1.0).abs() < 1e-5);
}

#[test]
fn four_lines_train_with_a_warning() {
    let folder = Folder::new();
    folder.write("four.txt", "the river rose\nthe river fell\nthe ferry left\na boat came\n");
    let notes = folder.notes("lm train four.txt -o m");
    assert!(notes.contains("warning: the training text is very small"), "{notes}");
    assert_eq!(folder.json("lm next -m m the --top 1")[0]["word"], "river");
    let notes = folder.notes("lm eval -m m test.txt");
    assert!(notes.contains("out of vocabulary"), "{notes}");
    assert_eq!(folder.notes("lm eval -m m test.txt --quiet"), "");
}

#[test]
fn the_tokeniser_of_training_is_used_in_scoring() {
    let folder = Folder::new();
    folder.write("prose.txt", "Der Fluß stieg. Die Fähre, so hieß es, blieb!\n");
    folder.write("other.txt", "DIE FA\u{308}HRE stieg.\n");
    folder.run("lm train prose.txt -o m --tokenizer unicode --lowercase");
    let line = &folder.json("lm score -m m other.txt --words")[0];
    let words: Vec<_> = line["words"].as_array().unwrap().iter().map(|w| &w["word"]).collect();
    assert_eq!(words, ["die", "fähre", "stieg", ".", "</s>"]);
    assert_eq!(line["oovs"], 0);
}

/// The figure is what the release that wrote the file gave.
#[test]
fn a_model_of_format_1_opens_whole() {
    let folder = Folder::new();
    assert_eq!(folder.json("info lm-1.talweg --verify")[0]["format_version"], 1);
    folder.write("line.txt", "the river rose by the mill\n");
    let line = &folder.json("lm score -m lm-1.talweg line.txt --precision f32")[0];
    assert!((number(&line["log10_prob"]) + 9.04522).abs() < 1e-4, "{line}");
}

#[test]
fn a_line_is_answered_at_once_and_a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    let mut command = folder.command("lm score -m lm-1.talweg - --json");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "the river").unwrap();
    let answer = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(answer.contains("\"tokens\":3"), "{answer}");
    // A process that another test is starting may hold the pipe open for a moment.
    while writeln!(input, "the river").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = folder.run(&format!("completions {shell}"));
        assert!(script.contains("rescore") && script.contains("threads"), "{shell}");
    }
    assert!(folder.run("completions bash").contains("--self-normalize"));
}
