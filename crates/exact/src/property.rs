//! Runs quickcheck properties with a fixed seed, for the tests of every crate.

use quickcheck::{Gen, QuickCheck, Testable};

/// Checks `property` on `case_count` inputs of this generator `size`, not counting discarded inputs. It panics on a
/// counterexample, as a test assertion does.
pub fn check_property(case_count: u64, size: usize, property: impl Testable) {
    let runner = QuickCheck::new().rng(Gen::from_size_and_seed(size, 1));
    runner.tests(case_count).min_tests_passed(case_count).max_tests(10 * case_count).quickcheck(property);
}
