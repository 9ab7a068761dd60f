//! The GRU against `torch.nn.GRU`. `tools/make_gru_numbers.py` prints the numbers.

use candle_core::{Device, Tensor};
use talweg_kernels::Cpu;
use talweg_nn::twin::assert_close;
use talweg_nn::{Cell, Recurrent};

const INPUTS: usize = 2;
const UNITS: usize = 2;
const LENGTHS: [usize; 2] = [2, 3];

// From PyTorch 2.14.1.
const STATES: [f32; 10] = [
    0.008661, -0.385004, 0.071827, -0.882527, -0.514425, -0.643483, -0.514372, -0.279007,
    -0.311135, -0.758891,
];
const X_GRADIENT: [f32; 10] = [
    0.873538, -0.701504, 0.074878, 0.01988, -0.428616, 0.400213, 0.426548, -0.397472, 0.340953,
    -0.267365,
];
const WEIGHT_GRADIENT: [f32; 36] = [
    0.020854, 0.146743, 0.037509, 0.156249, 0.899147, -1.042322, 0.023795, 0.229783, -0.033701,
    0.113729, 0.770273, -1.37239, 0.027919, 0.21997, 0.263734, 0.028241, 1.021621, -1.043458,
    -0.000894, -0.070805, -0.06473, 0.000378, -0.173324, 0.060903, -0.007165, -0.075692, -0.045568,
    0.018278, -0.1714, 0.064197, 0.027919, 0.21997, 0.263734, 0.028241, 0.742536, -0.233375,
];

fn waves(count: usize, pace: f64) -> Vec<f32> {
    (1..=count).map(|index| (pace * index as f64).sin() as f32).collect()
}

#[test]
fn a_gru_has_the_states_and_gradients_of_pytorch() {
    let x = waves(X_GRADIENT.len(), 0.9);
    let weights = waves(WEIGHT_GRADIENT.len(), 1.7);
    let y_gradient = waves(STATES.len(), 2.3);
    let tensor = |values: &[f32]| Tensor::new(values, &Device::Cpu).unwrap();

    for cpu in Cpu::available() {
        let gru = Recurrent::new(cpu, Cell::Gru, [INPUTS, UNITS, 1], &LENGTHS);
        let (y, traces) = gru.forward(&x, &weights);
        assert_close(cpu, &y, &tensor(&STATES));

        let (x_gradient, weight_gradient) = gru.backward(traces, (&x, &weights), &y_gradient);
        assert_close(cpu, &x_gradient, &tensor(&X_GRADIENT));
        assert_close(cpu, &weight_gradient, &tensor(&WEIGHT_GRADIENT));

        let cells = gru.pack(&weights, false);
        assert_close(cpu, &gru.predict(&x, &cells), &tensor(&STATES));

        let mut state = [0.0; UNITS];
        for (x, expected) in x.chunks(INPUTS).zip(STATES.chunks(UNITS)).skip(LENGTHS[0]) {
            cells[0].step(cpu, x, &mut state);
            assert_close(cpu, &state, &tensor(expected));
        }
    }
}
