//! For the tests that compare kernels with twins.

use candle_core::{Device, Result, Tensor, Var};
use rand::RngExt;
use talweg_kernels::Cpu;

use crate::RowGradients;
use crate::random::generator;

/// A variable with fixed, irregular values between -`scale` and `scale`.
pub fn variable(shape: &[usize], scale: f32, seed: u64) -> Result<Var> {
    let random = &mut generator(seed, &[]);
    let values = (0..shape.iter().product()).map(|_| random.random_range(-scale..scale));
    Var::from_vec(values.collect(), shape, &Device::Cpu)
}

pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().and_then(|flat| flat.to_vec1()).expect("an f32 tensor")
}

/// Panics unless `found` matches `expected`, within what the precision of `cpu` allows.
#[track_caller]
pub fn assert_close(cpu: Cpu, found: &[f32], expected: &Tensor) {
    let expected = values(expected);
    assert_eq!(found.len(), expected.len());
    let scale = expected.iter().fold(1.0, |scale: f32, value| scale.max(value.abs()));
    let bound = scale
        * match () {
            _ if cpu.uses_bf16() => 2e-2,
            _ if cpu.uses_int16() => 1e-3,
            _ => 1e-5,
        };
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let name = cpu.name();
        assert!((found - expected).abs() <= bound, "{name}: {found} at {index} is not {expected}");
    }
}

/// A sparse gradient as the whole table `[rows, width]`, which is what candle gives.
pub fn dense_rows(sparse: &RowGradients, rows: usize) -> Vec<f32> {
    let width = sparse.rows.len() / sparse.ids.len();
    let mut table = vec![0.0; rows * width];
    for (&id, row) in sparse.ids.iter().zip(sparse.rows.chunks(width)) {
        table[id as usize * width..][..width].copy_from_slice(row);
    }
    table
}
