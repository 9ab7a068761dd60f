//! Tuning on random lists, against a search of the whole circle of weights.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_metrics::{BleuTokenizer, Metric};
use talweg_rescore::{Judge, NbestList, References, RescoreError, best_weights, choose};
use talweg_text::Input;

fn read(text: &str) -> Result<NbestList, RescoreError> {
    NbestList::read(&Input::text("list", text), &Default::default())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Small whole numbers give many ties, and the lists are in no order.
    #[test]
    fn no_weights_and_no_first_pass_do_better(
        sentences in prop::collection::vec(prop::collection::vec(("([abc] ){3,7}", -3..4, -3..4), 1..6), 1..9),
        metric in prop::sample::select(vec![Metric::Wer, Metric::Bleu]),
    ) {
        let lines = sentences.iter().enumerate().flat_map(|(id, hypotheses)| {
            hypotheses.iter().map(move |(text, x, y)| format!("{id} ||| {text}||| x= {x} y= {y}\n"))
        });
        let list = read(&lines.collect::<String>()).unwrap();
        let judge = Judge { metric, tokenize: BleuTokenizer::None, lowercase: false, normalize: false };
        let judged = judge.judge(&list, &References(vec![vec!["a b c a b".into(); sentences.len()]])).unwrap();
        let loss = |choices: &[usize]| metric.loss(&judged.total(choices));
        let choices = choose(&list, &best_weights(&list, &judged, 5, 0));
        prop_assert!(loss(&choices) <= loss(&vec![0; sentences.len()]));
        for angle in (0..3000).map(|step| 0.001 + 0.0021 * f64::from(step)) {
            prop_assert!(loss(&choices) <= loss(&choose(&list, &[angle.cos(), angle.sin()])));
        }
        let figures = judged.evaluate(&choices);
        prop_assert!(if metric == Metric::Wer { figures.oracle <= figures.rescored } else { figures.oracle >= figures.rescored }, "the oracle lost");
    }

    #[test]
    fn a_garbled_list_is_refused_or_has_numbers(place in 0..60usize, cut in 0..4usize, new in "[-0-9a=:|_ \n]{0,4}") {
        let text = "0 ||| a b ||| x= 1 2 y_z= 3 ||| 4\n0 ||| a ||| x= 5 6 ||| 7\n1 ||| ||| x= 8 9 ||| 0\n";
        if let Ok(list) = read(&[&text[..place], &new, &text[place + cut..]].concat()) {
            let width = list.feature_names().count();
            prop_assert!(list.hypotheses().all(|own| own.features.len() == width && own.features.iter().all(|value| value.is_finite())));
        }
    }
}
