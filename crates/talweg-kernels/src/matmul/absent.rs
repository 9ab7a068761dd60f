//! Other architectures than x86-64 train with the f32 matmul alone.

use super::Matrix;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Bf16Unit {}
pub(crate) struct Panels;

impl Bf16Unit {
    pub(super) fn matmul(self, _: &mut [f32], _: Matrix, _: Matrix) {
        match self {}
    }

    pub(super) fn prepare(self, _: Matrix) -> Panels {
        match self {}
    }

    pub(super) fn matmul_with(self, _: &mut [f32], _: Matrix, _: &Panels, _: usize) {
        match self {}
    }

    pub(super) fn spin(self) -> usize {
        match self {}
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Int16Unit {}
pub(crate) struct Blocks;

impl Int16Unit {
    pub(super) fn repays(self, _: Matrix) -> bool {
        match self {}
    }

    pub(super) fn matmul(self, _: &mut [f32], _: Matrix, _: Matrix) {
        match self {}
    }

    pub(super) fn prepare(self, _: Matrix) -> Blocks {
        match self {}
    }

    pub(super) fn matmul_with(self, _: &mut [f32], _: Matrix, _: &Blocks) {
        match self {}
    }

    pub(super) fn spin(self) -> usize {
        match self {}
    }
}
