//! Reproducible random number generators. Each belongs to a unit of work and not to a thread, so results do
//! not depend on the thread count.

use rand::SeedableRng;

/// A generator whose output does not change between releases of `rand`.
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// Creates the generator of the unit of work that `purpose` and `indices` identify, by hashing them with
/// `seed`.
pub fn create_rng(seed: u64, purpose: &str, indices: &[u64]) -> Rng {
    let mut hasher = blake3::Hasher::new();
    for word in [seed, indices.len() as u64].iter().chain(indices) {
        hasher.update(&word.to_le_bytes());
    }
    Rng::from_seed(hasher.update(purpose.as_bytes()).finalize().into())
}
