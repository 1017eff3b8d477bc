//! Tests the linear program of a monomial ideal against plane geometry.

use crate::newton::{self, Pole};
use crate::number::Number;
use crate::property::check_property;

/// Computes the pole in two variables from the Newton polygon: 2λ is the minimum of (τ + 1)·w / min_i α_i·w over the
/// normals w of its edges, and the multiplicity is 2 if two normals attain it.
fn compute_polygon_pole(generators: &[[i64; 2]], weight: [i64; 2]) -> Pole {
    let chord_normal = |p: &[i64; 2], q: &[i64; 2]| [q[1] - p[1], p[0] - q[0]];
    let chords = generators.iter().flat_map(|p| generators.iter().map(move |q| chord_normal(p, q)));
    let normals = chords.filter(|w| w[0] > 0 && w[1] > 0).chain([[1, 0], [0, 1]]);
    let value = |w: [i64; 2]| {
        let height =
            generators.iter().map(|p| p[0] * w[0] + p[1] * w[1]).min().filter(|&height| height > 0)?;
        Some((
            Number::ratio((weight[0] + 1) * w[0] + (weight[1] + 1) * w[1], 2 * height).unwrap(),
            Number::ratio(w[0], w[0] + w[1]).unwrap(),
        ))
    };
    let values: std::collections::BTreeSet<_> = normals.filter_map(value).collect();
    let lambda = values.first().unwrap().0.clone();
    Pole { multiplicity: values.iter().filter(|value| value.0 == lambda).count().min(2), lambda }
}

#[test]
fn the_linear_program_agrees_with_plane_geometry() {
    fn agrees(first: (u8, u8), rest: Vec<(u8, u8)>, weight: (u8, u8)) -> bool {
        let small = |(x, y): (u8, u8)| [x % 5, y % 5].map(i64::from);
        let generators: Vec<_> = rest
            .into_iter()
            .chain([first])
            .map(small)
            .map(|p| if p == [0, 0] { [2, 2] } else { p })
            .collect();
        let column = |p: &[i64; 2]| {
            p.map(Number::from_integer).into_iter().enumerate().filter(|entry| !entry.1.is_zero()).collect()
        };
        let pole = newton::compute_pole(
            generators.iter().map(column).collect(),
            &small(weight).map(Number::from_integer),
        );
        pole.unwrap() == compute_polygon_pole(&generators, small(weight))
    }
    check_property(3000, 6, agrees as fn(_, _, _) -> _);
}
