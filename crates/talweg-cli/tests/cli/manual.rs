//! The manual's commands run as they are shown, with the samples in the place of a user's files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Folder;

/// What the pages take a reader to have. Models that a page does not train are the stored ones.
const STAND_INS: &str = r#"
mkdir samples sentence-transformers intfloat openai && cp *.* samples
cp -r "$ENCODERS/bert" sentence-transformers/all-MiniLM-L6-v2
cp -r "$ENCODERS/bert" intfloat/e5-small-v2
cp -r "$ENCODERS/whisper" openai/whisper-tiny
stand_in() { from=$1; shift; for name; do cp "$from" "$name"; done; }
stand_in train.txt corpus.txt clean.txt
stand_in test.txt dev.txt sentences.txt medical.txt medical-dev.txt crawl.txt ref.txt ref1.txt ref2.txt
stand_in test.txt dev.en dev.fr test.en other.txt
stand_in train.txt corpus.txt.gz web.txt.zst
stand_in checked.jsonl held-out.jsonl
stand_in bookings.jsonl test.jsonl
stand_in test.nbest dev.nbest
stand_in klauseln.csv clauses.csv test.csv
stand_in lm-1.talweg model.talweg lm.talweg general.talweg medical.talweg
stand_in ngram-1.talweg 5gram.talweg
mkdir crawl && stand_in test.txt crawl/a.txt crawl/b.txt
stand_in "$KENLM/unigram.model" en.sp.model
talweg lm train train.txt -o en.arpa.bin --subwords en.sp.model
stand_in emissions.npz dev.npz test.npz
stand_in emissions.txt dev.ref
printf 'weir\nthe old mill\n' > names.txt
mkdir -p texts/essays && stand_in essay.txt texts/essays/a.txt
printf 'text,label\nThe ferry sank.,STATE\nWho saw it?,\n' > corrected.csv
stand_in tm-1.talweg tm.talweg
stand_in clause-1.talweg loc.talweg
sed 's/ the / /' test.txt > hyp.txt
sed 's/.*/{"text": "&"}/' test.txt > crawl.jsonl.gz
printf 'river\tferry\t7\nriver\tthe\t1\nmill\tweir\t5\n' > wordsim353.tsv
printf 'document,question,answer\n' > answered.csv
for day in $(seq 40); do echo "On day $day.,Is it odd?,$((day % 2))"; done >> answered.csv
printf 'document,question\n"On Monday, please.",Which day?\n' > questions.csv
"#;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = root().join("docs").read_dir().unwrap().map(|file| file.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|own| own == "md"));
    let paths = paths.chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// Without the lines that build the program, run a benchmark or need a GPU.
fn commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines = blocks.flat_map(str::lines).map(|line| line.trim().trim_end_matches(" &&"));
    lines.filter(|line| line.starts_with("talweg ")).collect()
}

#[test]
fn every_command_that_is_shown_runs() {
    let mut count = 0;
    for (path, page) in pages() {
        let (commands, folder) = (commands(&page), Folder::with_recordings(60));
        let script = format!(
            "talweg() {{ \"$PROGRAM\" \"$@\"; }}\n{STAND_INS}\nset -x\n{}",
            commands.join("\n")
        );
        let output = (Command::new("bash").args(["-e", "-o", "pipefail", "-c", &script]))
            .env("PROGRAM", env!("CARGO_BIN_EXE_talweg"))
            .env("ENCODERS", root().join("crates/talweg-pretrained/tests/models"))
            .env("KENLM", root().join("crates/talweg-cli/tests/kenlm"))
            .env("HF_HUB_OFFLINE", "1")
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        assert!(output.status.success(), "{path:?}:\n{}", String::from_utf8_lossy(&output.stderr));
        count += commands.len();
    }
    assert!(count > 60, "only {count} commands were found");
}

#[test]
fn every_flag_that_is_named_exists() {
    let of_other_programs = ["--features", "--locked", "--path", "--release"];
    let known = Folder::new().run("completions bash");
    let known: Vec<_> = known.split([' ', '"']).chain(of_other_programs).collect();
    for (path, page) in pages() {
        for rest in page.split("`--").skip(1) {
            let name: String =
                rest.chars().take_while(|&c| c == '-' || c.is_alphanumeric()).collect();
            assert!(known.contains(&&*format!("--{name}")), "{path:?} names --{name}");
        }
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -".contains(c));
        kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{path:?}: {link}");
        }
    }
}
