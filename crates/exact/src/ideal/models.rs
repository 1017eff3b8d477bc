//! The ideals of the named models, whose mean is a product of matrices.

use super::WeightedIdeal;
use super::limits::{check_term_count, check_variable_count};
use crate::echelon;
use crate::model::check_positive;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::rational::Rational;
use crate::resolution::kernel::{ChartVariable, VariableRange};
use nmf_core::{Result, require, require_parameter};

/// The letter of each matrix of a product. Later letters are reserved, such as `t` for regular coordinates.
const MATRIX_LETTERS: &str = "abcdefghijklmnopqrs";

/// Names the entries of consecutive `widths[i]` × `widths[i + 1]` matrices in row-major order, such as `a11`, `a12`.
/// Matrix i uses the i-th of `letters`. Fails if a width is 0, or there are too many entries.
fn name_entries(widths: &[usize], letters: &str) -> Result<Vec<String>> {
    require!(
        widths.iter().all(|&width| width >= 1),
        Data,
        "every size must be at least 1, but the sizes are {widths:?}"
    );
    let entry_count = widths
        .windows(2)
        .fold(0, |entry_count: usize, pair| entry_count.saturating_add(pair[0].saturating_mul(pair[1])));
    check_variable_count(entry_count)?;
    let separator = if widths.iter().any(|&width| width > 9) { "_" } else { "" };
    let mut names = Vec::new();
    for (pair, letter) in widths.windows(2).zip(letters.chars()) {
        for row in 1..=pair[0] {
            names.extend((1..=pair[1]).map(|col| format!("{letter}{row}{separator}{col}")));
        }
    }
    Ok(names)
}

impl WeightedIdeal {
    /// Builds the ideal of the entries of a product of matrices, near the origin. Matrix i has the shape `widths[i]` ×
    /// `widths[i + 1]`.
    fn from_matrix_product(widths: &[usize]) -> Result<Self> {
        let names = name_entries(widths, MATRIX_LETTERS)?;
        let identity =
            |row: usize| (0..widths[0]).map(|col| Number::from(usize::from(row == col)).into()).collect();
        let mut product: Vec<Vec<Polynomial>> = (0..widths[0]).map(identity).collect();
        let mut first_index = 0;
        for pair in widths.windows(2) {
            let cols = pair[1];
            let entry = |row: usize, col: usize| Polynomial::variable(first_index + row * cols + col);
            for row in &mut product {
                *row = (0..cols)
                    .map(|col| row.iter().enumerate().map(|(inner, left)| left * &entry(inner, col)).sum())
                    .collect();
            }
            first_index += pair[0] * cols;
            let term_count: usize = product.iter().flatten().map(|entry| entry.terms().len()).sum();
            check_term_count(term_count)?;
        }
        let domain = vec![ChartVariable::unmarked(VariableRange::Small); names.len()];
        Self::new(names, product.into_iter().flatten().map(Into::into).collect(), domain)
    }

    /// Builds the ideal of Poisson NMF with `rank` components under gamma priors. Its pole is the dominant one over
    /// all exact factorisations of `truth`, which is given by rows.
    ///
    /// A positive cell adds (UV − truth)² to the loss, and a zero cell adds Σ_k u_k v_k = Σ_k (√u_k √v_k)². So in a
    /// row or column with a zero cell the variables are the square roots of the entries, such as `sqrt_u11`.
    pub fn nmf(truth: &[Vec<Rational>], rank: usize, shape_u: &Rational, shape_v: &Rational) -> Result<Self> {
        let truth: Vec<Vec<Number>> =
            truth.iter().map(|row| row.iter().map(Number::from).collect()).collect();
        let rows = truth.len();
        let cols = truth.first().map_or(0, Vec::len);
        require_parameter!(
            truth.iter().all(|row| row.len() == cols),
            "truth",
            "has rows of different lengths"
        );
        require_parameter!(
            truth.iter().flatten().all(|entry| entry.sign().is_ge()),
            "truth",
            "has a negative entry"
        );
        check_positive("shape_u", shape_u)?;
        check_positive("shape_v", shape_v)?;
        require_parameter!(rank >= 1, "rank" = rank, "must be at least 1");
        let mut names = name_entries(&[rows, rank, cols], "uv")?;
        let u_index = |row: usize, k: usize| row * rank + k;
        let v_index = |k: usize, col: usize| rows * rank + k * cols + col;
        let cells = || (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col)));

        let mut is_square_root = vec![false; names.len()];
        for (row, col) in cells().filter(|&(row, col)| truth[row][col].is_zero()) {
            for k in 0..rank {
                is_square_root[u_index(row, k)] = true;
                is_square_root[v_index(k, col)] = true;
            }
        }
        let mut domain = Vec::new();
        for (index, name) in names.iter_mut().enumerate() {
            let mut shape = Number::from(if index < rows * rank { shape_u } else { shape_v });
            if is_square_root[index] {
                // With x = s², x^(φ − 1) dx = 2 s^(2φ − 1) ds.
                shape = shape * Number::from_integer(2);
                name.insert_str(0, "sqrt_");
            }
            domain.push(ChartVariable {
                one_sided: true,
                weight: shape - Number::ONE,
                ..ChartVariable::unmarked(VariableRange::Free)
            });
        }

        let entry = |index: usize| {
            let variable = Polynomial::variable(index);
            if is_square_root[index] { &variable * &variable } else { variable }
        };
        let mut generators = Vec::new();
        for (row, col) in cells() {
            let pairs = (0..rank).map(|k| (u_index(row, k), v_index(k, col)));
            if truth[row][col].is_zero() {
                generators
                    .extend(pairs.map(|(u, v)| (&Polynomial::variable(u) * &Polynomial::variable(v)).into()));
            } else {
                let rate: Polynomial = pairs.map(|(u, v)| &entry(u) * &entry(v)).sum();
                generators.push((&rate - &truth[row][col].clone().into()).into());
            }
        }
        let true_rank = echelon::compute_rank(truth);
        require_parameter!(
            true_rank <= rank,
            "rank" = rank,
            "is below the rank of the truth, {true_rank}: the model must contain the truth"
        );
        Self::new(names, generators, domain)
    }

    /// Builds a `rows` × `cols` matrix of rank `true_rank` with positive factors: entry (i, j), counted from 1, is Σ_k
    /// (i·j)^k over 0 ≤ k < `true_rank`. Fails if `true_rank` exceeds `rows` or `cols`, or the sizes are too large.
    pub fn build_default_truth(rows: usize, cols: usize, true_rank: usize) -> Result<Vec<Vec<Rational>>> {
        check_variable_count(rows.max(cols))?;
        require_parameter!(
            true_rank <= rows.min(cols),
            "true_rank" = true_rank,
            "exceeds min(⟦rows⟧, ⟦cols⟧) = {}",
            rows.min(cols)
        );
        check_variable_count(true_rank * (rows + cols))?;
        let entry = |product: usize| {
            (0..true_rank as u32).map(|power| Number::from(product).pow(power)).sum::<Number>().to_rational()
        };
        Ok((1..=rows).map(|row| (1..=cols).map(|col| entry(row * col)).collect()).collect())
    }

    /// Builds the ideal of a linear network with these layer `widths`; three widths give reduced-rank regression. The
    /// most singular point is where every matrix has rank r = `true_rank`. Block elimination there leaves r(input +
    /// output − r) regular coordinates t, and the product of the Schur complements.
    pub fn deep_linear(widths: &[usize], true_rank: usize) -> Result<Self> {
        require_parameter!(
            widths.len() >= 2,
            "widths" = widths.iter().map(usize::to_string).collect::<String>(),
            "must list at least the input and output widths"
        );
        require!(
            widths.len() <= MATRIX_LETTERS.len() + 1,
            TooLarge,
            "⟦widths⟧ gives {} matrices, and the limit is {} matrices",
            widths.len() - 1,
            MATRIX_LETTERS.len()
        );
        require_parameter!(
            widths.iter().all(|&width| width >= true_rank),
            "true_rank" = true_rank,
            "exceeds one of the sizes {widths:?}: the model must contain the truth"
        );
        require!(!widths.contains(&0), Data, "every size must be at least 1, but the sizes are {widths:?}");
        let redundant_widths: Vec<_> = widths.iter().map(|width| width - true_rank).collect();
        let Self { mut variables, mut generators, mut domain } = if redundant_widths.contains(&0) {
            Self { variables: Vec::new(), generators: Vec::new(), domain: Vec::new() }
        } else {
            Self::from_matrix_product(&redundant_widths)?
        };
        let regular_count =
            true_rank.saturating_mul(widths[0].saturating_add(redundant_widths[redundant_widths.len() - 1]));
        check_variable_count(regular_count)?;
        for index in 1..=regular_count {
            generators.push(Polynomial::variable(variables.len()).into());
            variables.push(format!("t{index}"));
            domain.push(ChartVariable::unmarked(VariableRange::Small));
        }
        Self::new(variables, generators, domain)
    }
}
