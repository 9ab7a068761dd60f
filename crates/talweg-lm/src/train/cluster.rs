//! Weighted PCA and k-means. The clustering crates take no weights, and these run on our own
//! matmul and generator.

use std::sync::atomic::{AtomicBool, Ordering};

use nalgebra::{DMatrix, SymmetricEigen};
use rand::RngExt;
use rayon::prelude::*;
use talweg_kernels::{Cpu, Matrix};
use talweg_nn::random::Generator;

const BLOCK: usize = 256;

/// `values [n, width]`, with `weights [n]`.
pub(super) struct Points {
    pub values: Vec<f32>,
    pub width: usize,
    pub weights: Vec<f32>,
}

impl Points {
    pub fn subset(&self, members: &[usize]) -> Self {
        let values = members.iter().flat_map(|&member| self.point(member)).copied().collect();
        let weights = members.iter().map(|&member| self.weights[member]).collect();
        Self { values, width: self.width, weights }
    }

    fn point(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    /// The centred points, along at most `dims` axes of greatest variance.
    pub fn principal_components(mut self, cpu: Cpu, dims: usize) -> Self {
        let (width, dims) = (self.width, dims.min(self.width));
        let mean = self.means(&vec![0; self.weights.len()], 1);
        self.values.iter_mut().zip(mean.iter().cycle()).for_each(|(value, mean)| *value -= mean);

        let mut scatter = vec![0.0; width * width];
        let mut part = scatter.clone();
        let blocks = self.values.chunks(16 * BLOCK * width);
        for (block, weights) in blocks.zip(self.weights.chunks(16 * BLOCK)) {
            let rows = block.chunks(width).zip(weights);
            let weighted: Vec<_> =
                rows.flat_map(|(row, w)| row.iter().map(move |x| x * w)).collect();
            let weighted = Matrix::new(&weighted, width).transpose();
            cpu.matmul(&mut part, weighted, Matrix::new(block, width));
            cpu.add(&mut scatter, &part);
        }
        let axes = leading_eigenvectors(&scatter, width, dims);
        let mut values = vec![0.0; self.weights.len() * dims];
        let blocks = values.par_chunks_mut(BLOCK * dims).zip(self.values.par_chunks(BLOCK * width));
        blocks.for_each(|(out, block)| {
            cpu.matmul(out, Matrix::new(block, width), Matrix::new(&axes, width).transpose());
        });
        Self { values, width: dims, weights: self.weights }
    }

    /// Lloyd's algorithm. Returns the members of at most `k` clusters, none of them empty.
    pub fn k_means(
        &self,
        cpu: Cpu,
        (k, rounds): (usize, usize),
        random: &mut Generator,
        stop: &AtomicBool,
    ) -> Vec<Vec<usize>> {
        // The first centres are a weighted sample: the points whose exponential clocks ring first.
        let mut clocks: Vec<_> = (self.weights.iter().enumerate())
            .map(|(index, weight)| (-random.random::<f32>().ln() / weight, index))
            .collect();
        clocks.sort_by(|a, b| a.0.total_cmp(&b.0));
        let seeds: Vec<_> = clocks.iter().take(k).map(|clock| clock.1).collect();
        let mut labels = self.nearest(cpu, &self.subset(&seeds).values);
        for _ in (1..rounds).take_while(|_| !stop.load(Ordering::Relaxed)) {
            labels = self.nearest(cpu, &self.means(&labels, seeds.len()));
        }
        let mut clusters = vec![Vec::new(); seeds.len()];
        labels.into_iter().enumerate().for_each(|(index, label)| clusters[label].push(index));
        clusters.retain(|members| !members.is_empty());
        clusters
    }

    /// An empty cluster's mean is the origin, where it may find members again.
    fn means(&self, labels: &[usize], k: usize) -> Vec<f32> {
        let (mut sums, mut masses) = (vec![0.0; k * self.width], vec![f64::MIN_POSITIVE; k]);
        for (index, (&label, &weight)) in labels.iter().zip(&self.weights).enumerate() {
            masses[label] += f64::from(weight);
            for (sum, value) in sums[label * self.width..].iter_mut().zip(self.point(index)) {
                *sum += f64::from(weight * value);
            }
        }
        sums.iter().enumerate().map(|(i, sum)| (sum / masses[i / self.width]) as f32).collect()
    }

    /// The nearest centre `c` to `x` is the one with the greatest `x · c - |c|² / 2`.
    fn nearest(&self, cpu: Cpu, centres: &[f32]) -> Vec<usize> {
        let offset = |centre: &[f32]| -0.5 * centre.iter().map(|x| x * x).sum::<f32>();
        let offsets: Vec<_> = centres.chunks(self.width).map(offset).collect();
        let centres = Matrix::new(centres, self.width).transpose();
        let label_block = |block: &[f32]| {
            let mut scores = vec![0.0; block.len() / self.width * offsets.len()];
            cpu.matmul(&mut scores, Matrix::new(block, self.width), centres);
            let label = |row: &mut [f32]| {
                cpu.add(row, &offsets);
                cpu.arg_max(row)
            };
            scores.chunks_mut(offsets.len()).map(label).collect::<Vec<_>>()
        };
        self.values.par_chunks(BLOCK * self.width).flat_map_iter(label_block).collect()
    }
}

/// `[count, size]`, of a symmetric `matrix [size, size]`. Zeros if it is not finite.
fn leading_eigenvectors(matrix: &[f32], size: usize, count: usize) -> Vec<f32> {
    let matrix = DMatrix::from_iterator(size, size, matrix.iter().copied().map(f64::from));
    let Some(eigen) = SymmetricEigen::try_new(matrix, 1e-9, 100 * size) else {
        return vec![0.0; count * size];
    };
    let mut order: Vec<_> = (0..size).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    eigen.eigenvectors.select_columns(&order[..count]).iter().map(|&x| x as f32).collect()
}

#[cfg(test)]
mod tests {
    use talweg_kernels::Precision;
    use talweg_nn::random::generator;

    use super::*;

    #[test]
    fn the_first_component_of_points_on_a_line_is_the_distance_along_it() {
        // Along (3, 4) / 5, at 0, 5 and 20, whose weighted mean is 7.5.
        let values = vec![1.0, 1.0, 4.0, 5.0, 13.0, 17.0];
        let points = Points { values, width: 2, weights: vec![1.0, 2.0, 1.0] };
        let found = points.principal_components(Cpu::best(Precision::F32), 1).values;
        for (found, expected) in found.iter().zip([-7.5, -2.5, 12.5]) {
            assert!((found * found.signum() - f32::abs(expected)).abs() < 1e-4, "{found}");
        }
        assert!(found[0] * found[1] > 0.0 && found[0] * found[2] < 0.0);
    }

    #[test]
    fn k_means_parts_two_groups_from_any_start() {
        let values = vec![-10.0, 10.0, -11.0, 11.0, -9.0, 12.0];
        let points = Points { values, width: 1, weights: vec![1.0; 6] };
        for (cpu, seed) in Cpu::available().into_iter().cycle().zip(0..20) {
            let mut clusters =
                points.k_means(cpu, (2, 5), &mut generator(seed, &[]), &AtomicBool::new(false));
            clusters.sort();
            assert_eq!(clusters, [[0, 2, 4], [1, 3, 5]]);
        }
    }
}
