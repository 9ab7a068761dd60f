use super::*;

const KEYS: [&str; 4] = ["ebb", "flood", "drought", "ice"];

/// One of 24 words tells the answer. The others are noise.
fn planted(index: usize) -> Value {
    let mut words: Vec<_> = (0..24).map(|at| format!("w{}", scatter(index, at) % 30)).collect();
    let key = scatter(index, 100) % KEYS.len();
    words[scatter(index, 101) % 24] = KEYS[key].into();
    let document: Vec<_> = words.chunks(8).map(|own| own.join(" ")).collect();
    json!({"document": document, "question": "Which?", "answer": format!("class {key}")})
}

/// Of the explanations, the share whose highest word by this `map` is the key.
fn share_found(explained: &[Value], map: &str) -> f64 {
    let is_found = |own: &&Value| {
        let words = own["words"].as_array().unwrap().iter();
        let top = words.max_by(|a, b| number(&a[map]).total_cmp(&number(&b[map]))).unwrap();
        KEYS.contains(&top["word"].as_str().unwrap())
    };
    explained.iter().filter(is_found).count() as f64 / explained.len() as f64
}

#[test]
fn the_obfuscator_learns_to_find_a_planted_key_word() {
    let folder = Folder::new();
    folder.write("train.jsonl", lines((0..1000).map(planted)));
    folder.write("new.jsonl", lines((1000..1050).map(planted)));
    for flags in ["bigru", "r-net", "memory --filters 8", "memory --filters 8 --exact"] {
        let trained = &folder.json(&format!(
            "read train train.jsonl -o m --protocol adversarial --hidden 16 --epochs 12 --patience 99 --arch {flags}"
        ))[0];
        let count = |key| number(&trained["attacks"][key]);
        let chosen = count("chosen_fooled") / count("chosen");
        assert!(chosen > 3.0 * count("random_fooled") / count("random"), "{flags}: {trained}");
        let explained = folder.json("read explain -m m new.jsonl");
        for map in ["expected_reward", "effect"] {
            let share = share_found(&explained, map);
            assert!(share >= 0.7, "{flags}: {map} finds {share}, where chance is 0.04");
        }
    }
}

/// Without its key a document is a guess among 4, and a random mask hits 1 word in 24.
#[test]
fn masking_costs_what_the_key_word_is_worth() {
    let folder = Folder::new();
    folder.write("train.jsonl", lines((0..400).map(planted)));
    folder.write("new.jsonl", lines((1000..1200).map(planted)));
    folder.run("read train train.jsonl -o m --protocol uniform --hidden 16 --networks 1");
    let masking = &folder.json("read eval -m m new.jsonl")[0]["masking"];
    let [clean, random, worst] = ["clean", "random", "worst_case"].map(|key| number(&masking[key]));
    assert!(clean == 1.0 && (worst - 0.25).abs() < 0.1, "{masking}");
    assert!((random - (23.0 + worst) / 24.0).abs() < 0.002, "{masking}");
}

#[cfg(unix)]
#[test]
fn an_interrupted_game_resumes_to_the_same_bytes() {
    let folder = Folder::new();
    let train =
        "read train bookings.jsonl --protocol adversarial --hidden 8 --networks 2 --epochs 16 -o";
    folder.interrupt(&format!("{train} m"), "epoch 5");
    folder.resumes_to_the_same_bytes(train);
}
