//! The choice of instruction set, made at run time.

use pulp::Arch;

use crate::matmul::{Bf16Unit, Int8Unit, Int16Unit};

/// Set to the [name](Cpu::name) of an instruction set, it keeps talweg from any later one.
const CEILING_VARIABLE: &str = "TALWEG_INSTRUCTIONS";

/// The precision of the inputs of matmuls. Sums and trained weights are always f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// bfloat16 or int16 where the processor multiplies it faster, and int8 for scoring with large layers.
    #[default]
    Auto,
    F32,
}

/// An instruction set that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub(crate) arch: Arch,
    pub(crate) bf16: Option<Bf16Unit>,
    pub(crate) int16: Option<Int16Unit>,
    pub(crate) int8: Option<Int8Unit>,
}

impl PartialEq for Cpu {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.quantizes()) == (other.name(), other.quantizes())
    }
}

impl Cpu {
    /// The fastest instruction set that `precision` allows.
    pub fn best(precision: Precision) -> Self {
        let (all, ceiling) = (Self::available(), std::env::var(CEILING_VARIABLE));
        let is_ceiling = |cpu: &&Self| ceiling.as_deref() == Ok(cpu.name());
        let best = *all.iter().find(is_ceiling).unwrap_or(&all[all.len() - 1]);
        if precision == Precision::Auto { best } else { best.in_f32() }
    }

    /// Every instruction set of this machine, the slowest first.
    pub fn available() -> Vec<Self> {
        let mut all = vec![Self::plain(Arch::Scalar)];
        #[cfg(target_arch = "x86_64")]
        {
            use pulp::x86::{V3, V4};
            let with = |arch, int8| Self { int8, ..Self::plain(arch) };
            if let Some(arch) = V3::try_new().map(Arch::V3) {
                all.push(Self { int16: Int16Unit::detect(), ..with(arch, Int8Unit::avx2()) });
            }
            if let Some(arch) = V4::try_new().map(Arch::V4) {
                all.push(with(arch, Int8Unit::avx512()));
                all.extend(Int8Unit::vnni().map(|vnni| with(arch, Some(vnni))));
                let best = all[all.len() - 1];
                all.extend(Bf16Unit::detect().map(|unit| Self { bf16: Some(unit), ..best }));
            }
        }
        #[cfg(target_arch = "aarch64")]
        if let Some(arch) = pulp::aarch64::Neon::try_new().map(Arch::Neon) {
            let units = [Int8Unit::neon(), Int8Unit::dot_product()].into_iter().flatten();
            all.extend(units.map(|unit| Self { int8: Some(unit), ..Self::plain(arch) }));
        }
        all
    }

    /// The same, without its lower precisions.
    pub fn in_f32(self) -> Self {
        Self::plain(self.arch)
    }

    fn plain(arch: Arch) -> Self {
        Self { arch, bf16: None, int16: None, int8: None }
    }

    /// Whether [`Cpu::prepare_quantized`] gives an int8 matmul.
    pub fn quantizes(self) -> bool {
        self.int8.is_some()
    }

    /// Whether matmuls round their inputs to bfloat16.
    pub fn uses_bf16(self) -> bool {
        self.bf16.is_some()
    }

    /// Whether large matmuls round their inputs to int16.
    pub fn uses_int16(self) -> bool {
        self.int16.is_some()
    }

    pub fn name(self) -> &'static str {
        match self.arch {
            _ if self.uses_bf16() => "avx512-bf16",
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) if self.int8.is_some_and(Int8Unit::is_vnni) => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) if self.int8.is_some_and(Int8Unit::is_dot_product) => "neon-dotprod",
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
        pulp::Simd::vectorize($value, $crate::cpu::once(#[inline(always)] || $block))
    }};
}

pub(crate) use vectorize;

/// A closure that can be called twice is called once through a shim, which may not be inlined.
#[inline(always)]
pub(crate) fn once<R, F: FnOnce() -> R>(work: F) -> F {
    work
}
