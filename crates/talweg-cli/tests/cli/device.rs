//! `--device`: each task trains through the twins as it does through the kernels. They run on the GPU
//! in a build with the `cuda` feature, and otherwise on the CPU.

use crate::Folder;

const DEVICE: &str = if cfg!(feature = "cuda") { "cuda" } else { "twins" };

/// Compares a number that the trained model gives.
fn check(folder: &Folder, train: &str, (measure, key): (&str, &str)) {
    let [kernels, twins] = ["cpu", DEVICE].map(|device| {
        folder.write(device, "");
        folder.run(&format!("{train} -o {device} --device {device} --threads 1 --precision f32"));
        let results = folder.json(&format!("{measure} -m {device} --precision f32"));
        results.iter().map(|result| crate::number(result.pointer(key).unwrap())).sum::<f64>()
    });
    assert!((twins / kernels - 1.0).abs() < 0.01, "{train}: {twins} is not {kernels}");
    assert_ne!(folder.read("cpu"), folder.read(DEVICE), "{train} did not use the twins");
}

#[test]
fn language_models_train_on_a_device() {
    let folder = Folder::new();
    for flags in ["--dropout 0.1", "--self-normalize --hidden 24,24", "--arch recurrent"] {
        let train = format!(
            "lm train train.txt --steps 30 --shortlist 20 --classes 6 --tree frequency {flags}"
        );
        check(&folder, &train, ("lm eval test.txt", "/perplexity"));
    }
}

#[test]
fn the_other_tasks_train_on_a_device() {
    let folder = Folder::new();
    check(
        &folder,
        "wer train checked.jsonl --steps 6",
        ("wer predict unchecked.jsonl", "/predicted_wer"),
    );
    check(
        &folder,
        "clause train klauseln.csv --steps 6",
        ("clause tag klauseln.csv", "/probabilities/Ereignis"),
    );
    check(
        &folder,
        "read train bookings.jsonl --steps 6",
        ("read answer bookings.jsonl", "/confidence"),
    );
}

#[cfg(not(feature = "cuda"))]
#[test]
fn a_build_without_cuda_says_how_to_get_it() {
    Folder::new().refuses(2, "lm train train.txt -o m --device cuda", "--features cuda");
}
