use crate::{engine, on, sample_text, score, small_run, trained};

#[test]
fn probabilities_sum_to_one_and_match_the_scores() {
    let folder = tempfile::tempdir().unwrap();
    for (classes, depth) in [(1, 4), (6, 2), (100_000, 3)] {
        let flags = format!("--classes {classes} --tree-depth {depth}");
        let model = trained(&small_run(&folder.path().join("m"), &flags));
        for start in ["", "the river", "no such wörds"] {
            let (mut words, _) = model.next_words(&engine(1), start, 0);
            assert_eq!(words.len(), model.describe().vocabulary_size);
            assert!(words.iter().all(|next| next.prob > 0.0));
            assert!((words.iter().map(|next| next.prob).sum::<f64>() - 1.0).abs() < 1e-5);

            // An unknown word pays for its spelling too.
            words.retain(|next| !["</s>", "<unk>"].contains(&next.word.as_str()));
            let text: String =
                words.iter().map(|next| format!("{start} {}\n", next.word)).collect();
            for (line, next) in score(&model, &engine(2), &text).0.iter().zip(words) {
                assert!((line[line.len() - 2] - next.prob.log10()).abs() < 1e-3, "{next:?}");
            }
        }
    }
}

#[test]
fn a_score_depends_on_neither_neighbours_nor_threads() {
    let folder = tempfile::tempdir().unwrap();
    let model = trained(&small_run(&folder.path().join("m"), ""));
    let text = sample_text("test.txt");
    let alone: Vec<_> = text.lines().flat_map(|line| score(&model, &engine(1), line).0).collect();
    let reversed: Vec<_> = text.lines().rev().collect();
    for threads in [1, 2, 5] {
        let (together, _) = score(&model, &engine(threads), &reversed.join("\n"));
        assert_eq!(together.len(), alone.len());
        for (together, alone) in together.iter().rev().flatten().zip(alone.iter().flatten()) {
            assert!((together - alone).abs() < 1e-4, "{together} is not {alone}");
        }
    }
}

#[test]
fn tokens_and_oovs_are_counted_as_kenlm_counts_them() {
    let folder = tempfile::tempdir().unwrap();
    let model = trained(&small_run(&folder.path().join("m"), ""));
    let (lines, totals) = score(&model, &engine(1), "the zyzzyva river\n\n<unk>\n");
    assert_eq!(lines.iter().map(Vec::len).collect::<Vec<_>>(), [4, 1, 2]);
    assert_eq!((totals.tokens, totals.oovs), (7, 2));
    let all: f64 = lines.iter().flatten().sum();
    let known = all - lines[0][1] - lines[2][0];
    assert!((totals.perplexity().log10() + all / 7.0).abs() < 1e-9);
    assert!((totals.perplexity_without_oovs().log10() + known / 5.0).abs() < 1e-9);
}

#[test]
fn a_literal_unk_in_training_is_no_oov() {
    let folder = tempfile::tempdir().unwrap();
    let model = trained(&on("a <unk> b\nb a\n", small_run(&folder.path().join("m"), "")));
    let (lines, totals) = score(&model, &engine(1), "a <unk> b\na c b\n");
    assert_eq!(totals.oovs, 1);
    // The literal one pays for no spelling, and the two differ in nothing else.
    assert!((lines[0][1] + totals.spelling_log10_prob - lines[1][1]).abs() < 1e-6, "{lines:?}");
    assert!(totals.spelling_log10_prob < -1.0 && lines[0][2..] == lines[1][2..]);
}
