use candle_core::Device;
use talweg_kernels::{Cpu, Precision};
use talweg_nn::graph::{cross_entropy, spans};
use talweg_nn::random::generator;
use talweg_text::Vocabulary;
use talweg_train::check_all_move;

use super::word_overlap::WordOverlap;
use super::*;
use crate::Architecture::{AttentionSum, Bigru, Logistic, Memory, RNet};
use crate::batch::Query;
use crate::corpus::Corpus;
use crate::encoded::Encoded;
use crate::ensemble::Ensemble;
use crate::{Item, Reader};

/// Each has a document, a question and its candidates. The first candidate is the answer.
const ITEMS: [(&str, &str, &str); 5] = [
    ("Ann rows north/Bob rows to Low Ford/Ann rests", "Ann rows ___ today", "north|Low Ford"),
    ("Ann rows north/Bob rows to Low Ford/Ann rests", "Where is Bob", "Low Ford|north|south"),
    ("Bob rows south , then north/Ann rests", "Where is Bob", "north|south"),
    ("", "Where is Ann", "south|north"),
    ("south", "", "south|north"),
];

fn model(arch: Architecture, is_cloze: bool) -> Reader {
    let settings = Settings {
        arch,
        is_cloze,
        answers: ["north", "south", "Low Ford"].map(String::from).into(),
        embedding_dim: 6,
        buckets: 64,
        units: 7,
        hops: 2,
        filters: 4,
        dropout: 0.1,
        networks: 1,
        reward_shift: matches!(arch, Bigru | Memory | RNet).then_some(0.0),
        ..Settings::default()
    };
    let mut vocabulary = Vocabulary::default();
    "ann bob rows north south where".split(' ').for_each(|word| _ = vocabulary.add(word));
    Reader::build(settings, (vocabulary, None), |_| Builder::random(generator(0, &[]))).unwrap()
}

fn corpus(is_cloze: bool) -> Corpus {
    let (mut corpus, list) = (Corpus::default(), |text: &str, between| {
        text.split_terminator(between).map(String::from).collect::<Vec<_>>()
    });
    for (document, question, candidates) in ITEMS {
        let item = Item {
            document: list(document, '/'),
            question: question.into(),
            candidates: list(if is_cloze { candidates } else { "" }, '|'),
            ..Item::default()
        };
        corpus.push(&item, candidates.split('|').next(), Bigru).unwrap();
    }
    corpus
}

fn for_each_network(check: impl Fn(&str, &Network, &Encoded) -> Result<()>) -> Result<()> {
    for arch in [Bigru, Memory, RNet, AttentionSum, Logistic] {
        for is_cloze in [false, true] {
            let (model, corpus) = (model(arch, is_cloze), corpus(is_cloze));
            for network in model.networks.iter().chain(&model.obfuscator) {
                let name = format!("{arch}, cloze {is_cloze}");
                check(&name, network, &Encoded::new(&model, &corpus))?;
            }
        }
    }
    Ok(())
}

fn queries() -> Vec<Query> {
    let masked = [(0, 2), (0, 3), (1, 3), (2, 7), (4, 0)];
    let masked = masked.map(|(question, place)| Query::masked(question, place));
    (0..ITEMS.len()).map(Query::clean).chain(masked).collect()
}

#[track_caller]
fn assert_close(a: &[f32], b: &[f32], name: &str) {
    let is_close = a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_close, "{name}: {a:?} and {b:?}");
}

#[test]
fn every_tensor_of_every_network_moves_in_training() -> Result<()> {
    for_each_network(|name, network, data| {
        let queries = queries();
        let truth = |own: &Query| match network.role {
            Role::Reader => data.truth(own.question),
            Role::Obfuscator => Some(own.question % 2),
        };
        check_all_move(name, &network.weights, |pass| {
            let scores = network.forward(pass, &Batch::new(data, &queries))?.scores;
            cross_entropy(&scores, queries.iter().map(truth))
        })
    })
}

/// Alone, a query shares no sentence, document or question.
#[test]
fn what_a_batch_shares_changes_no_result() -> Result<()> {
    for_each_network(|name, network, data| {
        let predict = |queries: &[Query]| {
            let batch = Batch { wants_attention: true, ..Batch::new(data, queries) };
            Ensemble::of(network).predictions(Cpu::best(Precision::F32), &batch)
        };
        for (together, query) in predict(&queries())?.iter().zip(queries()) {
            let alone = &predict(&[query])?[0];
            assert_close(&together.probabilities, &alone.probabilities, name);
            assert_close(&together.attention, &alone.attention, name);
            if data.settings.arch != Logistic {
                let words = data.corpus.length(data.corpus.questions[query.question].document);
                assert_eq!(alone.attention.len(), words, "{name}");
                assert_close(&[alone.attention.iter().sum()], &[1.0], name);
            }
        }
        Ok(())
    })
}

#[test]
fn a_mask_costs_one_more_sentence_and_hides_a_mention() {
    let (model, corpus) = (model(Bigru, false), corpus(false));
    let (data, queries) = (Encoded::new(&model, &corpus), [Query::clean(0), Query::masked(1, 7)]);
    let batch = Batch::new(&data, &queries);
    assert_eq!(batch.documents, [[0, 1, 2], [0, 3, 2]]);
    let found = batch.mentions().into_iter().map(|own| (own.slot, own.sentence, own.words));
    assert_eq!(found.collect::<Vec<_>>(), [(0, 0, 2..3), (2, 1, 3..5), (3, 0, 2..3)]);
}

/// With equal salience, each of the question's 4 words has a quarter of the attention. With all
/// the focus on "Ann rests", each of those two has half.
#[test]
fn word_overlap_is_the_attention_on_a_sentences_words() -> Result<()> {
    let (model, corpus, queries) = (model(Bigru, false), corpus(false), [Query::clean(0)]);
    let data = Encoded::new(&model, &corpus);
    let overlap = WordOverlap::new(&Batch::new(&data, &queries), &spans(&[3, 5, 2, 4]))?;
    let salience = Tensor::new(&[[0.7f32]; 14], &Device::Cpu)?;
    let focus = Tensor::new(&[[0f32], [0.0], [1.0]], &Device::Cpu)?;
    for (focus, expected) in [(None, [0.5, 0.25, 0.25]), (Some(&focus), [0.5, 0.0, 1.0])] {
        let found = overlap.forward(&salience, focus)?.flatten_all()?.to_vec1()?;
        assert_close(&found, &expected, "overlap");
    }
    Ok(())
}
