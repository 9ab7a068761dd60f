use candle_core::{Device, Result, Tensor, Var};
use talweg_nn::Cell;
use talweg_nn::graph::spans;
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

fn max_pooled(x: &Tensor, weights: &Tensor, network: Network) -> Result<Tensor> {
    let part = |columns: std::ops::Range<usize>| {
        let own = x.narrow(1, columns.start, columns.len())?.contiguous()?;
        own.matmul(&weights.narrow(0, columns.start, columns.len())?)
    };
    let parts = spans(&network.shape.context_dims).into_iter().map(part);
    let highest = Tensor::stack(&parts.collect::<Result<Vec<_>>>()?, 0)?.max(0)?;
    highest.broadcast_add(&weights.get(x.dim(1)?)?)?.tanh()
}

fn twin_of(network: Network, contexts: &Contexts, table: &Var, weights: &[Var]) -> Result<Tensor> {
    let (shape, device) = (network.shape, &Device::Cpu);
    let ids = Tensor::new(&contexts.words[..], device)?.reshape(((), shape.input_dims().len()))?;
    let mut x = twin::gather_windows(table, shape.input_dims(), &ids)?;
    for (index, weights) in weights.iter().enumerate() {
        let mut mask = vec![1.0; x.elem_count()];
        network.cpu.dropout(network.dropout_before(index), &mut mask);
        x = (&x * Tensor::from_vec(mask, x.dims(), device)?)?;
        x = match shape.cell.zip(shape.hidden.get(index)) {
            Some((cell, &units)) => {
                let states = spans(&contexts.lengths()).into_iter().map(|rows| {
                    let own = x.narrow(0, rows.start, rows.len())?;
                    match cell {
                        Cell::Elman => twin::elman(&own, weights),
                        Cell::Gru => twin::gru(&own, weights, units),
                    }
                });
                Tensor::cat(&states.collect::<Result<Vec<_>>>()?, 0)?
            }
            None if shape.max_pooling && index == 0 => max_pooled(&x, weights, network)?,
            None => twin::dense(&x, weights, network.layers[index].activation)?,
        };
        if shape.cell.is_some() && index + 1 == shape.hidden.len() {
            let rows = contexts.rows.iter().map(|&row| row as u32);
            x = x.index_select(&Tensor::from_iter(rows, device)?, 0)?;
        }
    }
    if shape.is_normalized() { twin::normalize(&x) } else { Ok(x) }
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
    let (embeddings, dropout) = (&values(&table), Some(Dropout { rate, seed: 5 }));
    let network = Network { cpu, shape, embeddings, layers: &layers, dropout };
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
    };
    let mut shapes = vec![
        Shape { activation: Nonlinearity::SquaredRelu, ..plain.clone() },
        Shape { activation: Nonlinearity::SquaredRelu, output_dim: None, ..plain.clone() },
        Shape { max_pooling: true, context_dims: vec![9, 8, 7], ..plain.clone() },
        Shape { arch: Architecture::LogBilinear, hidden: Vec::new(), ..plain.clone() },
        plain.clone(),
    ];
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
        for shape in shapes.iter().filter(|shape| !(shape.max_pooling && cpu.rounds_products())) {
            [0.0, 0.3].into_iter().for_each(|rate| check_against_twin(cpu, shape, rate).unwrap());
        }
    }
}
