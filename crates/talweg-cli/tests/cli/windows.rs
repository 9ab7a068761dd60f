//! Wildcards, locks and open files, which are different on Windows.

use std::fs::File;

use crate::Folder;

#[test]
fn a_wildcard_stands_for_the_files_that_it_matches() {
    let folder = Folder::new();
    folder.write("part1.txt", "the river rose\n");
    folder.write("part2.txt", "the mill is shut\n");
    let kept = folder.run("lm filter -m lm-1.talweg part*.txt");
    assert_eq!(kept, "the river rose\nthe mill is shut\n");
}

#[test]
fn a_second_run_is_kept_from_the_same_output() {
    let folder = Folder::new();
    let _claim = talweg_text::Claim::new(&folder.path("m.talweg"), &[]).unwrap();
    folder.refuses(1, "lm train train.txt -o m.talweg --steps 1", "nother run");
}

#[test]
fn a_model_is_replaced_while_another_job_has_it_open() {
    let folder = Folder::new();
    let (before, _open) =
        (folder.read("ngram-1.talweg"), File::open(folder.path("ngram-1.talweg")));
    folder.run("lm train test.txt -o ngram-1.talweg --arch ngram --order 2");
    assert!(folder.read("ngram-1.talweg") != before);
}
