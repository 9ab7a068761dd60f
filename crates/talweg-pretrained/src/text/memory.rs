//! The states of frozen blocks, kept for the windows that training will meet again and again.

use candle_core::Tensor;
use talweg_kernels::{Cpu, Int8Rows};
use talweg_nn::graph::Result;

pub(super) const MOST_BYTES: usize = 2 << 30;

/// One window's `[pieces, width]`.
pub(super) enum Kept {
    Exact(Tensor),
    /// For data too large to keep otherwise. The error is far below dropout's noise.
    Rounded {
        levels: Vec<i8>,
        scales: Vec<f32>,
    },
}

impl Kept {
    pub fn rounded(cpu: Cpu, states: &Tensor) -> Result<Self> {
        let (values, width) = (states.flatten_all()?.to_vec1()?, states.dim(1)?);
        let mut levels = vec![0; values.len()];
        let rows = values.chunks(width).zip(levels.chunks_mut(width));
        let scales = rows.map(|(values, levels)| cpu.quantize(values, levels)).collect();
        Ok(Self::Rounded { levels, scales })
    }

    pub fn states(&self) -> Result<Tensor> {
        match self {
            Self::Exact(states) => Ok(states.clone()),
            Self::Rounded { levels, scales } => {
                let rows = Int8Rows { levels, scales, width: levels.len() / scales.len() };
                let mut values = Vec::with_capacity(levels.len());
                (0..scales.len()).for_each(|row| rows.append(row, rows.width, &mut values));
                Ok(Tensor::from_vec(values, (scales.len(), rows.width), &candle_core::Device::Cpu)?)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_rounded_to_its_own_scale() {
        let rows = [[127.0f32, -3.4, 0.6], [0.0; 3], [0.25, -15.875, 1.05]];
        let states = Tensor::new(&rows, &candle_core::Device::Cpu).unwrap();
        let kept = Kept::rounded(Cpu::available()[0], &states).unwrap().states().unwrap();
        let wanted = [[127.0, -3.0, 1.0], [0.0; 3], [0.25, -15.875, 1.0]];
        assert_eq!(kept.to_vec2::<f32>().unwrap(), wanted);
    }
}
