use std::io::Write;
use std::process::Stdio;

use crate::Folder;

#[test]
fn unusable_text_is_refused_with_its_cause() {
    let folder = Folder::new();
    folder.write("empty.txt", "");
    folder.write("blank.txt", "\n \n");
    folder.write("latin.txt", b"the river\ncaf\xe9\n");
    folder.refuses(1, "lm train blank.txt -o m", "blank.txt is empty");
    for command in ["lm train -o m", "lm eval -m lm-1.talweg"] {
        folder.refuses(1, &format!("{command} empty.txt"), "empty.txt is empty");
        folder.refuses(1, &format!("{command} lm-1.talweg"), "binary file");
        folder.refuses(1, &format!("{command} latin.txt"), "latin.txt, line 2");
        folder.refuses(1, &format!("{command} nowhere/a.txt"), "cannot open nowhere/a.txt");
    }
    assert!(!folder.path("m").exists());
    assert_eq!(folder.json("lm score -m lm-1.talweg latin.txt --on-error skip").len(), 1);
    assert_eq!(folder.json("lm score -m lm-1.talweg latin.txt --encoding latin1").len(), 2);
}

#[test]
fn paths_and_settings_are_checked_before_work() {
    let folder = Folder::new();
    folder.refuses(1, "lm train train.txt -o nowhere/m", "the folder nowhere does not exist");
    folder.refuses(1, "lm train train.txt -o ./train.txt", "both an input and an output");
    folder.refuses(2, "lm train train.txt -o m --order 1", "--order must be from 2");
    folder.refuses(2, "lm train train.txt -o m --dropout NaN", "--dropout must be");
    folder.refuses(2, "lm train train.txt -o m --time-limit soon", "such as 90s");
}

#[test]
fn a_damaged_model_is_refused() {
    let folder = Folder::new();
    let mut model = folder.read("lm-1.talweg");
    for length in [100, model.len() - 1] {
        folder.write("cut", &model[..length]);
        folder.refuses(1, "lm eval -m cut test.txt", "cut off");
    }
    let place = model.len() * 3 / 4;
    model[place] ^= 1;
    folder.write("flipped", model);
    folder.refuses(1, "lm eval -m flipped test.txt", "checksum");
    folder.refuses(1, "info test.txt", "not a talweg model");
}

#[test]
fn a_line_of_a_gigabyte_is_refused_after_its_first_megabytes() {
    let folder = Folder::new();
    for arguments in ["lm train - -o m", "lm score -m lm-1.talweg -"] {
        let mut command = folder.command(arguments);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut input, megabyte) = (child.stdin.take().unwrap(), "a ".repeat(1 << 19));
        let taken = (0..1024).take_while(|_| input.write_all(megabyte.as_bytes()).is_ok()).count();
        drop(input);
        let output = child.wait_with_output().unwrap();
        assert!(taken < 20 && output.status.code() == Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().contains("limit of 16 MiB"));
    }
}

#[test]
fn a_bare_fraction_is_not_taken_for_a_percentage() {
    let folder = Folder::new();
    for flag in ["--keep", "--max-oovs"] {
        folder.refuses(2, &format!("lm filter -m lm-1.talweg train.txt {flag} 0.3"), "30% or 0.3%");
    }
    assert_eq!(folder.json("lm filter -m lm-1.talweg train.txt --keep 0.3%").len(), 3);
}
