//! The choice of instruction set, made at run time.

use pulp::Arch;

use crate::product::Bf16Unit;

/// The precision of the inputs of matrix products. Sums and weights are always f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// bfloat16 where the processor multiplies it faster, otherwise f32.
    #[default]
    Auto,
    F32,
}

/// An instruction set that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub(crate) arch: Arch,
    pub(crate) bf16: Option<Bf16Unit>,
}

impl Cpu {
    /// The fastest instruction set that `precision` allows.
    pub fn best(precision: Precision) -> Self {
        Self {
            arch: Arch::new(),
            bf16: Bf16Unit::detect().filter(|_| precision == Precision::Auto),
        }
    }

    /// Every instruction set of this machine, for tests and benchmarks.
    pub fn available() -> Vec<Self> {
        let mut all = vec![Self { arch: Arch::Scalar, bf16: None }];
        #[cfg(target_arch = "x86_64")]
        all.extend(pulp::x86::V3::try_new().map(|v3| Self { arch: Arch::V3(v3), bf16: None }));
        all.extend([Precision::F32, Precision::Auto].map(Self::best));
        all.dedup_by_key(|cpu| cpu.name());
        all
    }

    /// Whether products round their inputs to bfloat16.
    pub fn rounds_products(self) -> bool {
        self.bf16.is_some()
    }

    pub fn name(self) -> &'static str {
        match self.arch {
            _ if self.rounds_products() => "avx512-bf16",
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "neon",
            _ => "portable",
        }
    }
}

/// Runs a block compiled for the instruction set of a [`Cpu`], with `simd` as its [`pulp::Simd`].
/// Only inlined code is compiled so: mark all that the block calls `#[inline(always)]`.
macro_rules! vectorize {
    ($cpu:expr, |$simd:pat_param| $block:expr) => {
        match $cpu.arch {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => vectorize!(@on simd, $simd, $block),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => vectorize!(@on simd, $simd, $block),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => vectorize!(@on simd, $simd, $block),
            _ => vectorize!(@on pulp::Scalar::new(), $simd, $block),
        }
    };
    (@on $value:expr, $simd:pat_param, $block:expr) => {{
        let $simd = $value;
        pulp::Simd::vectorize($value, #[inline(always)] || $block)
    }};
}

pub(crate) use vectorize;
