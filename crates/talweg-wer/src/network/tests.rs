use clap::ValueEnum;
use talweg_kernels::Precision;
use talweg_nn::graph::cross_entropy;
use talweg_nn::random::generator;
use talweg_train::check_all_move;

use super::*;
use crate::features::{WORD_FEATURES, channels};
use crate::settings::{LabelTask, Training};
use crate::{Counting, Inputs};

fn network(arch: Architecture, head: Head, classes: usize) -> (Network, [Example; 3]) {
    let tasks = (classes > 0)
        .then(|| LabelTask { field: String::new(), classes: vec![String::new(); classes] });
    let shape = Shape { head, embedding_dim: 100, tasks: tasks.into_iter().collect() };
    let inputs = Inputs { audio: true, ..Inputs::default() };
    let settings = Settings {
        arch,
        inputs,
        counting: Counting::default(),
        shape: None,
        networks: 1,
        tree_weight: 0.0,
        training: Training::default(),
    };
    let example = |size: usize| {
        let noise =
            |count: usize| (0..count).map(move |index| ((index * index + size) as f32).sin());
        let signal = noise(settings.view().map_or(0, channels) * (300 + 50 * size))
            .map(|value| (1000.0 * value) as i16);
        Example {
            features: noise(5).collect(),
            ids: (0..size as u32).collect(),
            word_features: noise(size * WORD_FEATURES).collect(),
            signal: signal.collect(),
        }
    };
    let network = Network::new(Builder::random(generator(0, &[])), &settings, &shape, [10, 5]);
    (network.unwrap(), [0, 3, 9].map(example))
}

#[test]
fn every_tensor_of_every_network_moves_in_training() -> Result<()> {
    let archs = Architecture::value_variants().iter().filter(|&&arch| arch != Architecture::Trees);
    for (&arch, head) in archs.zip([Head::Softmax, Head::Relu].into_iter().cycle()) {
        let (network, examples) = network(arch, head, 2);
        check_all_move(&arch.name(), &network.weights, |pass| {
            let Output { rates, labels, .. } = network.forward(pass, &examples.each_ref())?;
            Ok((rates.sum_all()? + cross_entropy(&labels[0], [Some(0), None, Some(1)])?)?)
        })?;
    }
    Ok(())
}

#[test]
fn a_rate_does_not_depend_on_the_rest_of_its_batch() -> Result<()> {
    let cpu = Cpu::best(Precision::F32);
    for arch in [Architecture::Ensemble, Architecture::TextRaw] {
        let (network, examples) = network(arch, Head::Softmax, 0);
        for (example, together) in examples.iter().zip(network.rates(cpu, &examples.each_ref())?) {
            assert!((network.rates(cpu, &[example])?[0] - together).abs() < 1e-5);
        }
    }
    Ok(())
}

/// Stored models depend on these too.
#[test]
fn the_sizes_are_the_papers() -> Result<()> {
    let (network, examples) = network(Architecture::TextRaw, Head::Softmax, 0);
    let layers =
        network.forward(&mut Pass::predicting(Cpu::best(Precision::F32)), &[&examples[1]])?.layers;
    let sizes: Vec<_> =
        layers.iter().map(|(name, x)| format!("{name} {}", x.elem_count())).collect();
    assert_eq!(
        sizes.join(", "),
        "A1 1280, A2 256, A3 128, B1 512, B2 512, B3 256, B4 128, C1 256, C2 128"
    );
    let text = 10 * 100 + (25 * 100 + 5) * 256 + 1281 * 256 + 257 * 128;
    let filters = 80 * 64
        + 3 * (4 * 64 * 64 + (64 + 3 * 128) * 128 + (128 + 3 * 256) * 256 + (256 + 3 * 512) * 512);
    let signal = filters + 4 * (64 + 4 * 960) + 513 * 512 + 513 * 256 + 257 * 128;
    assert_eq!(network.weights.parameters(), text + signal + 257 * 128 + 129 * 6);
    Ok(())
}
