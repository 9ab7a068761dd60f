//! The bridge between kernels on slices and candle's tensors.

use std::ops::Range;
use std::sync::Mutex;

use candle_core::{
    CpuStorage, CustomOp2, Device, InplaceOp1, Layout, Result, Shape, Storage, Tensor, bail,
};

/// A layer from `x [rows, inputs]` and one tensor of weights to `y [other rows, outputs]`.
pub(super) trait Fused: Send + Sync + 'static {
    const NAME: &str;
    /// What the forward pass leaves for the backward one.
    type Saved: Send;

    fn outputs(&self) -> usize;
    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Self::Saved);
    /// The gradients of `x`, unless it is a constant, and of the weights.
    fn backward(&self, saved: Self::Saved, at: Point) -> (Option<Vec<f32>>, Vec<f32>);
}

pub(super) struct Point<'a> {
    pub x: &'a [f32],
    pub weights: &'a [f32],
    pub y: &'a [f32],
    pub y_gradient: &'a [f32],
    pub x_is_constant: bool,
}

pub(super) fn apply<F: Fused>(
    layer: F,
    x: &Tensor,
    weights: &Tensor,
    is_training: bool,
) -> super::Result<Tensor> {
    let (x, operation) = (x.contiguous()?, Operation { layer, saved: Mutex::new(None) });
    let y = match is_training {
        true => x.apply_op2(weights, operation),
        false => x.apply_op2_no_bwd(weights, &operation),
    };
    Ok(y?)
}

/// For a layer that has none.
pub(super) fn no_weights() -> super::Result<Tensor> {
    Ok(Tensor::new(&[0f32], &Device::Cpu)?)
}

/// The rows of sequences of these `lengths`, laid one after another.
pub fn spans(lengths: &[usize]) -> Vec<Range<usize>> {
    let span = |start: &mut usize, &length| Some(std::mem::replace(start, *start + length)..*start);
    lengths.iter().scan(0, span).collect()
}

struct Operation<F: Fused> {
    layer: F,
    saved: Mutex<Option<F::Saved>>,
}

impl<F: Fused> CustomOp2 for Operation<F> {
    fn name(&self) -> &'static str {
        F::NAME
    }

    fn cpu_fwd(
        &self,
        x: &CpuStorage,
        x_at: &Layout,
        weights: &CpuStorage,
        weights_at: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (y, saved) = self.layer.forward(slice(x, x_at)?, slice(weights, weights_at)?);
        if let Ok(mut place) = self.saved.lock() {
            *place = Some(saved);
        }
        let shape = (y.len() / self.layer.outputs(), self.layer.outputs());
        Ok((CpuStorage::F32(y), shape.into()))
    }

    fn bwd(
        &self,
        x: &Tensor,
        weights: &Tensor,
        y: &Tensor,
        y_gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let Some(saved) = self.saved.lock().ok().and_then(|mut saved| saved.take()) else {
            bail!("{} has run backwards already", F::NAME)
        };
        let (x_is_constant, y_gradient) = (!x.track_op(), y_gradient.contiguous()?);
        let (x_gradient, weight_gradient) = with_slices(&[x, weights, y, &y_gradient], |all| {
            let at =
                Point { x: all[0], weights: all[1], y: all[2], y_gradient: all[3], x_is_constant };
            self.layer.backward(saved, at)
        })?;
        let like =
            |tensor: &Tensor, values| Tensor::from_vec(values, tensor.shape(), tensor.device());
        let x_gradient = x_gradient.map(|values| like(x, values)).transpose()?;
        Ok((x_gradient, Some(like(weights, weight_gradient)?)))
    }
}

fn slice<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else {
        bail!("a tensor is not contiguous")
    };
    Ok(&storage.as_slice()?[start..end])
}

/// Lends the values of contiguous tensors, without copying them.
pub fn with_slices<R>(tensors: &[&Tensor], read: impl FnOnce(&[&[f32]]) -> R) -> Result<R> {
    let locked: Vec<_> = tensors.iter().map(|tensor| tensor.storage_and_layout()).collect();
    let slices = locked.iter().map(|(storage, layout)| match &**storage {
        Storage::Cpu(storage) => slice(storage, layout),
        _ => bail!("fused layers run on the CPU"),
    });
    Ok(read(&slices.collect::<Result<Vec<_>>>()?))
}

/// Changes the values of a variable in place.
pub fn change(tensor: &Tensor, change: impl FnMut(&mut [f32])) -> super::Result<()> {
    struct Change<F>(std::cell::RefCell<F>);
    impl<F: FnMut(&mut [f32])> InplaceOp1 for Change<F> {
        fn name(&self) -> &'static str {
            "change"
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> Result<()> {
            let CpuStorage::F32(values) = storage else { bail!("weights are f32") };
            self.0.borrow_mut()(values);
            Ok(())
        }
    }
    Ok(tensor.inplace_op1(&Change(change.into()))?)
}
