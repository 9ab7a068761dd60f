//! Translation models, on the sample pairs.

use crate::{Folder, assert_near, column, number, strings};

const PAIRS: &str = "--source pairs.en --target pairs.fr";

impl Folder {
    fn lines_of(&self, name: &str) -> Vec<String> {
        self.text(name).lines().map(String::from).collect()
    }
}

#[test]
fn each_factorisation_ranks_true_pairs_above_mismatched_ones() {
    let folder = Folder::new();
    let mut others = folder.lines_of("pairs.fr");
    others.rotate_left(1);
    folder.write("others.fr", others.join("\n"));
    for units in ["word", "phrase", "tuple"] {
        folder.run(&format!("tm train {PAIRS} --alignment pairs.links -o m --units {units}"));
        let rows = folder.json(&format!("tm score -m m {PAIRS}"));
        let wrong =
            column(&folder.json("tm score -m m --source pairs.en --target others.fr"), "fit");
        let wins =
            column(&rows, "fit").into_iter().zip(wrong).filter(|(right, wrong)| right > wrong);
        assert!(wins.count() >= 390, "{units}");

        let sum = |key| column(&rows, key).iter().sum::<f64>();
        let total = &folder.json(&format!("tm eval -m m {PAIRS}"))[0];
        let perplexity = 10f64.powf(-sum("log10_prob") / sum("tokens"));
        assert!((perplexity - number(&total["perplexity"])).abs() < 1e-9 && total["pairs"] == 400);
    }
}

/// The sample's links are those of the templates that made it.
#[test]
fn links_are_learnt_from_the_text_alone() {
    let folder = Folder::new();
    folder.run(&format!("tm train {PAIRS} -o m --steps 1"));
    let (rows, truth) =
        (folder.json(&format!("tm score -m m {PAIRS}")), folder.lines_of("pairs.links"));
    let (mut both, mut each) = (0, 0);
    for (found, truth) in strings(&rows, "alignment").into_iter().zip(&truth) {
        both += found.split(' ').filter(|&link| truth.split(' ').any(|own| own == link)).count();
        each += found.split(' ').count() + truth.split(' ').count();
    }
    assert!(2.0 * both as f64 / each as f64 > 0.9, "{both} of {each}");
}

#[test]
fn swapped_links_give_the_same_model() {
    let folder = Folder::new();
    let swap = |link: &str| link.rsplit('-').collect::<Vec<_>>().join("-");
    let swapped = folder.lines_of("pairs.links").into_iter();
    let swapped =
        swapped.map(|line| line.split(' ').map(swap).collect::<Vec<_>>().join("\t") + "\r\n");
    folder.write("swapped", swapped.collect::<String>() + "\r\n");
    folder.run(&format!("tm train {PAIRS} --steps 20 -o a --alignment pairs.links"));
    folder.run(&format!("tm train {PAIRS} --steps 20 -o b --alignment swapped --swap-alignment"));
    assert!(folder.read("a") == folder.read("b"));
}

#[test]
fn unequal_files_and_bad_links_are_refused_with_their_line() {
    let folder = Folder::new();
    folder.write("a", "the boat\n\nthe mill\n");
    folder.write("b", "le bateau\n\nle moulin\n");
    let long = format!("\n\n{}", "le ".repeat(501));
    for (content, flags, cause) in [
        ("le bateau\n\n", "--target c", "a has a line 3, and c ends before it"),
        ("0-0\n\n", "--target b --alignment c", "a has a line 3, and c ends before it"),
        ("0-0\n\n0-0\n\n1-1", "--target b --alignment c", "c has a line 5, and a ends before it"),
        ("0-0\n\n0-0 1-2\n", "--target b --alignment c", "c, line 3: the link 1-2 is out of range"),
        ("0-0\n0-0\n\n", "--target b --alignment c", "see --swap-alignment"),
        ("0:0\n\n\n", "--target b --alignment c", "c, line 1: \"0:0\" is no link"),
        (&long, "--target c", "c, line 3: it has more than 500 words"),
    ] {
        folder.write("c", content);
        for command in ["train -o m", "eval -m tm-1.talweg", "score -m tm-1.talweg"] {
            folder.refuses(1, &format!("tm {command} --source a {flags}"), cause);
        }
    }
    folder.write("c", "0-5\n\n0-0 1-1\n");
    let rows =
        folder.json("tm score -m tm-1.talweg --source a --target b --alignment c --on-error skip");
    assert_eq!((column(&rows, "line"), column(&rows, "tokens")), (vec![2.0, 3.0], vec![1.0, 5.0]));
}

#[test]
fn links_are_refused_wherever_the_unicode_tokeniser_comes_from() {
    let folder = Folder::new();
    folder.run(&format!("tm train {PAIRS} -o m --steps 1 --tokenizer unicode"));
    for command in ["train -o n --tokenizer unicode", "train -o n --init m", "score -m m"] {
        folder.refuses(2, &format!("tm {command} {PAIRS} --alignment pairs.links"), "do not fit");
    }
}

/// Both hypotheses are good French, so only the source can tell them apart.
#[test]
fn rescoring_picks_the_translation_by_the_list_s_links_or_the_model_s() {
    let folder = Folder::new();
    let (targets, links) = (folder.lines_of("pairs.fr"), folder.lines_of("pairs.links"));
    let list = |fields: &dyn Fn(usize) -> String| {
        let sentence = |id: usize| {
            let (other, own, more) = (&targets[(id + 1) % 400], &targets[id], fields(id));
            format!("{id} ||| {other} ||| f= -1 ||| -1\n{id} ||| {own} ||| f= -2 ||| -2{more}\n")
        };
        folder.write("list", (0..400).map(sentence).collect::<String>());
    };
    let tune = "rescore tune list --ref pairs.fr -m tm-1.talweg --metric bleu -o w --restarts 2";
    list(&|_| String::new());
    folder.refuses(2, tune, "give --source");
    assert!(number(&folder.json(&format!("{tune} --source pairs.en"))[0]["rescored"]) > 97.0);

    let apply = "rescore apply list --weights w --source pairs.en --write-nbest out";
    let unlinked = |fields: &dyn Fn(usize) -> String| {
        list(fields);
        folder.run(apply);
        let line = folder.lines_of("out").swap_remove(1);
        let mut words = line.split(' ').skip_while(|&word| word != "TalwegUnlinked0=");
        words.nth(1).unwrap().parse::<usize>().unwrap()
    };
    let words = folder.lines_of("pairs.en")[0].split(' ').count();
    assert!(unlinked(&|id| format!(" ||| 0-1=0-1 ||| {}", links[id])) <= 1);
    assert_eq!(unlinked(&|_| " ||| 0-0".into()), words - 1);
    list(&|_| " ||| 0-99".into());
    folder.refuses(1, apply, "sentence \"0\": the link 0-99 is out of range");
}

#[test]
fn a_model_is_fine_tuned_to_new_words_and_keeps_the_old() {
    let folder = Folder::new();
    folder.write("new.en", folder.text("pairs.en").replace("boat", "skiff"));
    folder.write("new.fr", folder.text("pairs.fr").replace("bateau", "esquif"));
    let new = "--source new.en --target new.fr";
    folder.run(&format!("tm train {new} --init tm-1.talweg -o m --learning-rate 0.004"));
    let figures = |model, pairs| folder.json(&format!("tm eval -m {model} {pairs}")).swap_remove(0);
    let (before, after) = (figures("tm-1.talweg", new), figures("m", new));
    assert!(number(&before["oovs"]) > 0.0);
    assert!(after["oovs"] == 0 && figures("m", PAIRS)["oovs"] == 0);
    assert!(number(&after["perplexity"]) < number(&before["perplexity"]));
    let command = format!("tm train {new} --init tm-1.talweg -o m --units tuple");
    folder.refuses(2, &command, "leave out --units");
    folder.refuses(1, &format!("tm train {new} --init lm-1.talweg -o m"), "of kind \"lm\"");
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_resumes_to_the_same_bytes() {
    let folder = Folder::new();
    let train = format!("tm train {PAIRS} --steps 3000 -o");
    folder.interrupt(&format!("{train} m"), "dev perplexity");
    folder.run(&format!("{train} m --resume"));
    folder.run(&format!("{train} whole"));
    assert!(folder.read("m") == folder.read("whole"));
}

/// The figure is what the release that wrote the file gave.
#[test]
fn a_translation_model_of_format_1_opens_whole() {
    let folder = Folder::new();
    assert_eq!(folder.json("info tm-1.talweg --verify")[0]["kind"], "tm");
    folder.write("a", "the grey boat does not pass Tours .\n");
    folder.write("b", "le bateau gris ne dépasse pas Tours .\n");
    let row = &folder.json("tm score -m tm-1.talweg --source a --target b --precision f32")[0];
    assert_eq!(row["alignment"], "0-0 1-2 2-1 4-3 5-4 6-6 7-7");
    let spelling = number(&row["spelling_log10_prob"]);
    assert!(spelling < -5.0, "{row}");
    assert_near(number(&row["log10_prob"]) - spelling, -18.0453, 1e-3);
    folder.refuses(1, "lm eval -m tm-1.talweg a", "of kind \"tm\"");
}
