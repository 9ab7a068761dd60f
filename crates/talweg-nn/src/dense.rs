//! The dense layer.

use talweg_kernels::{Activation, Cpu, Matrix, Prepared};

/// `y [n, outputs] = activation(x [n, inputs] · W + b)`
#[derive(Clone, Copy)]
pub struct Dense<'a> {
    /// `[inputs + 1, outputs]`: the rows of `W`, then `b`.
    pub weights: &'a [f32],
    pub outputs: usize,
    pub activation: Activation,
}

impl Dense<'_> {
    pub fn inputs(&self) -> usize {
        self.weights.len() / self.outputs - 1
    }

    pub fn forward(&self, cpu: Cpu, x: &[f32], y: &mut Vec<f32>) {
        let (matrix, bias) = self.weights.split_at(self.inputs() * self.outputs);
        y.resize(x.len() / self.inputs() * self.outputs, 0.0);
        cpu.matmul(y, Matrix::new(x, self.inputs()), Matrix::new(matrix, self.outputs));
        cpu.activate(self.activation, y, bias);
    }

    /// For scoring. `in_int8` asks for [`Cpu::prepare_quantized`].
    pub fn pack(&self, cpu: Cpu, in_int8: bool) -> PackedDense {
        let (matrix, bias) = self.weights.split_at(self.inputs() * self.outputs);
        let prepare = if in_int8 { Cpu::prepare_quantized } else { Cpu::prepare };
        let matrix = prepare(cpu, Matrix::new(matrix, self.outputs));
        let (inputs, activation) = (self.inputs(), self.activation);
        PackedDense { matrix, bias: bias.into(), inputs, activation }
    }

    /// From `y_gradient`, which is used up, writes the gradients of the weights and of `x`.
    pub fn backward(
        &self,
        cpu: Cpu,
        (x, y): (&[f32], &[f32]),
        y_gradient: &mut [f32],
        weight_gradient: &mut Vec<f32>,
        x_gradient: &mut Vec<f32>,
    ) {
        let matrix_size = self.inputs() * self.outputs;
        weight_gradient.resize(self.weights.len(), 0.0);
        x_gradient.resize(x.len(), 0.0);
        let (matrix_gradient, bias_gradient) = weight_gradient.split_at_mut(matrix_size);
        cpu.activate_backward(self.activation, y, y_gradient, bias_gradient);
        let delta = Matrix::new(y_gradient, self.outputs);
        cpu.matmul(matrix_gradient, Matrix::new(x, self.inputs()).transpose(), delta);
        let matrix = Matrix::new(&self.weights[..matrix_size], self.outputs);
        cpu.matmul(x_gradient, delta, matrix.transpose());
    }
}

/// A [`Dense`] layer whose weights are packed once, for the [`Cpu`] that packed them.
pub struct PackedDense {
    matrix: Prepared,
    bias: Vec<f32>,
    inputs: usize,
    activation: Activation,
}

impl PackedDense {
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn forward(&self, cpu: Cpu, x: &[f32], y: &mut Vec<f32>) {
        y.resize(x.len() / self.inputs * self.outputs(), 0.0);
        cpu.matmul_with(y, x, &self.matrix);
        cpu.activate(self.activation, y, &self.bias);
    }
}
