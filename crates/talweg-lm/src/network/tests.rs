use candle_core::{Device, Result, Tensor, Var};
use talweg_kernels::Dropout;
use talweg_nn::twin::{self, assert_close, values, variable};
use talweg_nn::{Cell, Rows};

use super::*;
use crate::contexts::Contexts;
use crate::{Architecture, Nonlinearity, Shape};

fn contexts(kind: ContextKind) -> Contexts {
    let ids: Vec<u32> = (0..21).map(|i| i * i % 11).collect();
    let mut contexts = Contexts::default();
    if kind.is_line() {
        contexts.push_sequence(&ids, 0, &[0, 1, 2]);
        contexts.push_sequence(&ids, 3, &[5, 6, 9]);
        contexts.push_sequence(&ids, 12, &[12]);
    } else {
        ids.chunks(3).for_each(|window| contexts.push_window(kind, window));
    }
    contexts
}

/// The twins of the layers, one after another.
fn twin_of(
    pass: &Pass<Vec<f32>>,
    contexts: &Contexts,
    table: &Var,
    weights: &[Var],
) -> Result<Tensor> {
    let Network { input_dims, layers, tensors, .. } = pass.network;
    let ids = Tensor::new(&contexts.words[..], &Device::Cpu)?.reshape(((), input_dims.len()))?;
    let no_weights = Tensor::new(0f32, &Device::Cpu)?;

    let mut x = twin::gather_windows(table, input_dims, &ids)?;
    for (index, layer) in layers.iter().enumerate() {
        if let Some(dropout) = pass.dropout_before(index) {
            let mut mask = vec![1.0; x.elem_count()];
            pass.cpu.dropout(dropout, &mut mask);
            x = (&x * Tensor::from_vec(mask, x.dims(), x.device())?)?;
        }
        let own = tensors[index].map_or(&no_weights, |tensor| &weights[tensor]);
        x = layer.twin(contexts, &x, own)?;
    }
    Ok(x)
}

fn check_against_twin(cpu: Cpu, shape: &Shape, rate: f32) -> Result<()> {
    assert!(shape.is_valid(), "{shape:?}");
    let network = &shape.network();
    let contexts = contexts(network.context);
    let table = variable(&[11, 9], 1.0, 0)?;
    let mut weights = Vec::new();
    for (blocks, seed) in network.layers.iter().filter_map(|layer| layer.blocks()).zip(1..) {
        weights.push(variable(&blocks.dims(), 0.4, seed)?);
    }

    let embeddings = values(&table);
    let tensors: Vec<_> = weights.iter().map(|tensor| values(tensor)).collect();
    let mode = Mode::Training { dropout: Dropout { rate, seed: 5 }, first_rate: 1.5 * rate };
    let pass =
        Pass { cpu, network, embeddings: Rows::Floats(&embeddings), tensors: &tensors, mode };
    let outputs = twin_of(&pass, &contexts, &table, &weights)?;
    let mut kept = Activations::default();

    if rate == 0.0 {
        let mut packed = Vec::new();
        for (index, layer) in network.layers.iter().enumerate() {
            packed.push(layer.pack(cpu, network.weights_of(index, &tensors)));
        }
        let scoring = Pass { mode: Mode::Scoring(&packed), ..pass };
        assert_close(cpu, scoring.forward(&contexts, &mut kept), &outputs);
    }
    assert_close(cpu, pass.forward(&contexts, &mut kept), &outputs);

    let upstream = variable(outputs.dims(), 1.0, 99)?;
    let expected = (&outputs * upstream.as_tensor())?.sum_all()?.backward()?;
    let mut found = Gradients::default();
    found.flowing = values(&upstream);
    pass.backward(&contexts, &mut kept, &mut found);
    assert_close(cpu, &twin::dense_rows(&found.embeddings, 11), expected.get(&table).unwrap());
    for (tensor, weights) in weights.iter().enumerate() {
        assert_close(cpu, &found.tensors[tensor], expected.get(weights).unwrap());
    }
    Ok(())
}

#[test]
fn every_network_agrees_with_its_twin() {
    let plain = Shape::plain(vec![9, 5, 2], vec![19, 13], Nonlinearity::Tanh, 5);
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
            let context_dims = vec![9; places];
            shapes.push(Shape { arch, cell, output_dim, context_dims, ..plain.clone() });
        }
    }
    for cpu in Cpu::available() {
        // Rounding may give a maximum to another place, and with it a whole gradient.
        for shape in shapes.iter().filter(|shape| !(shape.max_pooling && cpu.uses_bf16())) {
            [0.0, 0.3].into_iter().for_each(|rate| check_against_twin(cpu, shape, rate).unwrap());
        }
    }
}
