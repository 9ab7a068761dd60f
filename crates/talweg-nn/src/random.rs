//! Randomness that is a function of the seed and the place in the run. No generator outlives a
//! step, so a checkpoint needs no random state.

use rand::{Rng, SeedableRng};
pub use rand_xoshiro::Xoshiro256PlusPlus as Generator;

/// The generator for one use, named by a path such as `[purpose, step, shard]`.
pub fn generator(seed: u64, path: &[u64]) -> Generator {
    path.iter().fold(Generator::seed_from_u64(seed), |mut parent, part| {
        Generator::seed_from_u64(parent.next_u64() ^ part)
    })
}

/// A random order of `0..length` that takes no memory: a Feistel network on the next power of
/// four, applied again until the value falls in range.
pub struct Shuffle {
    length: u64,
    half_bits: u32,
    keys: [u64; 4],
}

impl Shuffle {
    pub fn new(length: u64, random: &mut Generator) -> Self {
        let half_bits = length.next_power_of_two().trailing_zeros().div_ceil(2).max(1);
        Self { length, half_bits, keys: std::array::from_fn(|_| random.next_u64()) }
    }

    /// The value at `index`, which must be below the length.
    pub fn at(&self, mut index: u64) -> u64 {
        loop {
            let (mut high, mut low) = (index >> self.half_bits, index % (1 << self.half_bits));
            for key in self.keys {
                let mixed = (low ^ key).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                (high, low) = (low, high ^ (mixed >> (64 - self.half_bits)));
            }
            index = high << self.half_bits | low;
            if index < self.length {
                return index;
            }
        }
    }
}
