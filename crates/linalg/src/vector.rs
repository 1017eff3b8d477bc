//! Operations on slices. Their order of arithmetic is fixed, so every processor gives the same bits.

use ndarray::Array2;

/// The entries of `matrix` in row-major order, without a copy if they are stored that way.
pub(crate) fn into_row_major(matrix: Array2<f64>) -> Vec<f64> {
    if !matrix.is_standard_layout() {
        return matrix.iter().copied().collect();
    }
    let len = matrix.len();
    let (mut entries, offset) = matrix.into_raw_vec_and_offset();
    entries.drain(..offset.unwrap_or(0));
    entries.truncate(len);
    entries
}

/// The inner product over the length of the shorter slice.
#[inline]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let len = left.len().min(right.len());
    let (left_chunks, left_tail) = left[..len].as_chunks::<8>();
    let (right_chunks, right_tail) = right[..len].as_chunks::<8>();
    // Independent partial sums let the compiler vectorise the loop.
    let mut sums = [0.0; 8];
    for (left, right) in left_chunks.iter().zip(right_chunks) {
        for lane in 0..8 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    let [a, b, c, d, e, f, g, h] = sums;
    let total = ((a + c) + (e + g)) + ((b + d) + (f + h));
    left_tail.iter().zip(right_tail).fold(total, |total, (left, right)| total + left * right)
}

/// `target` += `multiplier` · `source`, over the length of the shorter slice (BLAS's axpy).
#[inline]
pub fn add_multiple(target: &mut [f64], multiplier: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += multiplier * source);
}

/// `target` −= Σ multiplier · source, where `term(k)` gives the pair for each k below `term_count`.
#[inline]
pub(crate) fn subtract_combination<'a>(
    target: &mut [f64],
    term_count: usize,
    term: impl Fn(usize) -> (f64, &'a [f64]),
) {
    let len = target.len();
    let grouped_count = term_count / 4 * 4;
    // Four terms share each load and store of `target`.
    for k in (0..grouped_count).step_by(4) {
        let [(a, w), (b, x), (c, y), (d, z)] = [term(k), term(k + 1), term(k + 2), term(k + 3)];
        let [w, x, y, z] = [&w[..len], &x[..len], &y[..len], &z[..len]];
        for i in 0..len {
            target[i] -= (a * w[i] + b * x[i]) + (c * y[i] + d * z[i]);
        }
    }
    for (multiplier, source) in (grouped_count..term_count).map(term) {
        add_multiple(target, -multiplier, source);
    }
}

/// A Givens rotation, the matrix with rows (cos, sin) and (−sin, cos).
#[derive(Clone, Copy)]
pub(crate) struct Rotation {
    pub cos: f64,
    pub sin: f64,
}

impl Rotation {
    /// The rotation that maps (x, y) to (norm, 0), and that norm.
    pub fn eliminate(x: f64, y: f64) -> (Self, f64) {
        let squared_norm = x * x + y * y;
        if squared_norm.is_normal() {
            let norm = squared_norm.sqrt();
            return (Self { cos: x / norm, sin: y / norm }, norm);
        }
        // The squares have underflowed or overflowed.
        let scale = x.abs().max(y.abs());
        if scale == 0.0 {
            return (Self { cos: 1.0, sin: 0.0 }, 0.0);
        }
        let [x, y] = [x / scale, y / scale];
        let norm = (x * x + y * y).sqrt();
        (Self { cos: x / norm, sin: y / norm }, norm * scale)
    }

    pub fn inverse(self) -> Self {
        Self { sin: -self.sin, ..self }
    }

    /// Rotates each pair (`first[i]`, `second[i]`).
    #[inline]
    pub fn apply(self, first: &mut [f64], second: &mut [f64]) {
        for (x, y) in first.iter_mut().zip(second) {
            (*x, *y) = (self.cos * *x + self.sin * *y, self.cos * *y - self.sin * *x);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_covers_the_shorter_slice_at_every_length() {
        let values = Vec::from_iter((1..=20).map(f64::from));
        for len in 0..=20 {
            assert_eq!(dot(&values[..len], &values), (len * (len + 1) * (2 * len + 1) / 6) as f64);
        }
    }

    #[test]
    fn rotation_eliminates_the_second_entry_on_any_scale() {
        for scale in [1e-200, 1.0, 1e200] {
            let (rotation, norm) = Rotation::eliminate(3.0 * scale, -4.0 * scale);
            let [mut first, mut second] = [[3.0], [-4.0]];
            rotation.apply(&mut first, &mut second);
            assert!((norm / scale - 5.0).abs() < 1e-14 && (first[0] - 5.0).abs() < 1e-14);
            assert!(second[0].abs() < 1e-14);
        }
    }
}
