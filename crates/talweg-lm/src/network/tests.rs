use candle_core::{Device, Result, Tensor, Var};
use talweg_nn::Cell;
use talweg_nn::twin::{self, assert_close, values, variable};

use super::*;
use crate::{Architecture, Nonlinearity};

fn contexts(shape: &Shape) -> Contexts {
    let (ids, mut contexts): (Vec<u32>, _) =
        ((0..21).map(|i| i * i % 11).collect(), Contexts::default());
    if shape.arch == Architecture::Recurrent {
        contexts.push_sequence(&ids, 0, &[0, 1, 2]);
        contexts.push_sequence(&ids, 3, &[5, 6, 9]);
        contexts.push_sequence(&ids, 12, &[12]);
    } else {
        ids.chunks(3).for_each(|window| contexts.push_window(shape, window));
    }
    contexts
}

fn twin_of(network: Network, contexts: &Contexts, table: &Var, weights: &[Var]) -> Result<Tensor> {
    let widths = network.shape.input_dims();
    let ids = Tensor::new(&contexts.words[..], &Device::Cpu)?.reshape(((), widths.len()))?;
    let weights: Vec<_> = weights.iter().map(Var::as_tensor).collect();
    network.twin(contexts, &twin::gather_windows(table, widths, &ids)?, &weights)
}

fn check_against_twin(cpu: Cpu, shape: &Shape, rate: f32) -> Result<()> {
    assert!(shape.is_valid(), "{shape:?}");
    let (contexts, table, mut sizes) =
        (contexts(shape), variable(&[11, 9], 1.0, 0)?, shape.layers(1));
    sizes.pop();
    let weights = (sizes.iter().zip(1..))
        .map(|(&(inputs, outputs, _), seed)| variable(&[inputs + 1, outputs], 0.4, seed))
        .collect::<Result<Vec<_>>>()?;
    let flat: Vec<_> = weights.iter().map(|tensor| values(tensor)).collect();
    let layers: Vec<_> = (flat.iter().zip(&sizes))
        .map(|(weights, &(_, outputs, activation))| Dense { weights, outputs, activation })
        .collect();
    let (embeddings, dropout) = (values(&table), Some(Dropout { rate, seed: 5 }));
    let embeddings = Rows::Floats(&embeddings);
    let network = Network { cpu, shape, embeddings, layers: &layers, packed: &[], dropout };
    let states = twin_of(network, &contexts, &table, &weights)?;
    let upstream = variable(states.dims(), 1.0, 99)?;
    let expected = (&states * upstream.as_tensor())?.sum_all()?.backward()?;

    let mut kept = Activations::default();
    if rate == 0.0 {
        assert_close(
            cpu,
            Network { dropout: None, ..network }.forward(&contexts, &mut kept),
            &states,
        );
    }
    assert_close(cpu, network.forward(&contexts, &mut kept), &states);
    let mut found = Gradients { flowing: values(&upstream), ..Gradients::default() };
    network.backward(&contexts, &mut kept, &mut found);
    assert_close(cpu, &twin::dense_rows(&found.embeddings, 11), expected.get(&table).unwrap());
    for (found, weights) in found.layers.iter().zip(&weights) {
        assert_close(cpu, found, expected.get(weights).unwrap());
    }
    Ok(())
}

#[test]
fn every_network_agrees_with_its_twin() {
    let plain = Shape {
        arch: Architecture::Feedforward,
        context_dims: vec![9, 5, 2],
        hidden: vec![19, 13],
        activation: Nonlinearity::Tanh,
        cell: None,
        output_dim: Some(5),
        max_pooling: false,
        shared_space: false,
        across_lines: false,
        two_sided: false,
        self_normalized: false,
    };
    let mut shapes = vec![
        Shape { activation: Nonlinearity::SquaredRelu, ..plain.clone() },
        Shape { activation: Nonlinearity::SquaredRelu, output_dim: None, ..plain.clone() },
        Shape { max_pooling: true, context_dims: vec![9, 8, 7], ..plain.clone() },
        Shape { arch: Architecture::LogBilinear, hidden: Vec::new(), ..plain.clone() },
        plain.clone(),
    ];
    for (layers, output_dim) in [(1, Some(5)), (2, None), (3, Some(5))] {
        let hidden = vec![19; layers];
        shapes.push(Shape { self_normalized: true, hidden, output_dim, ..plain.clone() });
    }
    for (cell, output_dim) in [(Some(Cell::Elman), None), (Some(Cell::Gru), Some(5))] {
        for (arch, places) in [(Architecture::Recurrent, 1), (Architecture::PseudoRecurrent, 3)] {
            shapes.push(Shape {
                arch,
                cell,
                output_dim,
                context_dims: vec![9; places],
                ..plain.clone()
            });
        }
    }
    for cpu in Cpu::available() {
        // Rounding may give a maximum to another place, and with it a whole gradient.
        for shape in shapes.iter().filter(|shape| !(shape.max_pooling && cpu.uses_bf16())) {
            [0.0, 0.3].into_iter().for_each(|rate| check_against_twin(cpu, shape, rate).unwrap());
        }
    }
}
