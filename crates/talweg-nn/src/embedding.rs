//! Embedding look-up over windows of ids, and its sparse gradient.
//!
//! Position `p` of a window takes the first `widths[p]` numbers of its word's row. No width may
//! exceed the first, which is the table's.

use talweg_kernels::Cpu;

use crate::Rows;

/// Writes `x [n, sum(widths)]` for `windows [n, widths.len()]`.
pub fn gather_windows(table: Rows, widths: &[usize], windows: &[u32], x: &mut Vec<f32>) {
    x.clear();
    for (&id, &width) in windows.iter().zip(widths.iter().cycle()) {
        match table {
            Rows::Floats(table) => x.extend_from_slice(&table[id as usize * widths[0]..][..width]),
            Rows::Int8(table) => table.append(id as usize, width, x),
        }
    }
}

/// The gradient of the rows that a batch used, and of no others.
#[derive(Default)]
pub struct RowGradients {
    /// Ascending, each once.
    pub ids: Vec<u32>,
    /// `[ids.len(), table width]`
    pub rows: Vec<f32>,
    /// For each id of the table, its place in `ids` during `collect`, and otherwise `UNUSED`.
    places: Vec<u32>,
}

const UNUSED: u32 = u32::MAX;

impl RowGradients {
    /// The backward pass of [`gather_windows`].
    pub fn collect(&mut self, cpu: Cpu, widths: &[usize], windows: &[u32], x_gradient: &[f32]) {
        self.ids.clear();
        for &id in windows {
            if self.places.len() <= id as usize {
                self.places.resize(id as usize + 1, UNUSED);
            }
            if std::mem::replace(&mut self.places[id as usize], 0) == UNUSED {
                self.ids.push(id);
            }
        }
        self.ids.sort_unstable();
        for (place, &id) in self.ids.iter().enumerate() {
            self.places[id as usize] = place as u32;
        }
        self.rows.clear();
        self.rows.resize(self.ids.len() * widths[0], 0.0);
        let mut rest = x_gradient;
        for (&id, &width) in windows.iter().zip(widths.iter().cycle()) {
            let start = self.places[id as usize] as usize * widths[0];
            let (part, later) = rest.split_at(width);
            cpu.add(&mut self.rows[start..][..width], part);
            rest = later;
        }
        for &id in &self.ids {
            self.places[id as usize] = UNUSED;
        }
    }
}
