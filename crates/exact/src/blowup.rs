//! Computes the pole of Hayashi's Lemma 3.1 in two ways: by the blow-ups of Appendix A, and from the Newton
//! polyhedron.
//!
//! Both start from Σ_k (Σ_i u_ik²)(Σ_j v_kj²), which `proofs/sums-of-squares.claims` proves to be within
//! constant factors of ‖UV‖².

use super::budget::StepBudget;
use super::model::Sizes;
use super::monomial::Monomial;
use super::newton::{self, MAX_VARIABLES, Pole};
use super::number::Number;
use super::polynomial::Polynomial;
use super::resolution::kernel::{
    self, AlgebraicPoint, ChartResult, ChartRule, ChartVariable, ResolutionBranch, ResolutionTree,
    VariableRange,
};
use nmf_core::{Error, Result, require};

/// The sizes of U and V. Their entries are variables, indexed from 0: first U and then V, each in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Factors {
    /// M, the number of rows of U.
    pub rows: usize,
    /// N, the number of columns of V.
    pub cols: usize,
    /// H, the number of components.
    pub rank: usize,
}

/// A change of variables that maps each variable to a monomial, such as one chart of a blow-up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MonomialMap(Vec<Monomial>);

impl Factors {
    /// The variable index of U[`row`, `component`].
    pub fn u_index(self, row: usize, component: usize) -> usize {
        row * self.rank + component
    }

    /// The variable index of V[`component`, `col`].
    pub fn v_index(self, component: usize, col: usize) -> usize {
        self.rows * self.rank + component * self.cols + col
    }

    /// The number of entries of U and V together.
    pub fn variable_count(self) -> usize {
        self.rank * (self.rows + self.cols)
    }

    /// Fails unless the sizes are positive, and there are at most [`MAX_VARIABLES`] entries.
    fn check_sizes(self) -> Result<()> {
        Sizes::new(self.rows, self.cols, self.rank, 0).check()?;
        let entry_count = self.rank.saturating_mul(self.rows.saturating_add(self.cols));
        require!(
            entry_count <= MAX_VARIABLES,
            TooLarge,
            "U and V have {entry_count} entries, and the limit is {MAX_VARIABLES} variables"
        );
        Ok(())
    }

    /// Fails unless the sizes are valid, the row or column `index` is below `length`, and `component` is below the
    /// rank. `name` is the parameter that the error reports for `index`.
    fn check_entry(self, name: &str, index: usize, length: usize, component: usize) -> Result<()> {
        self.check_sizes()?;
        for (name, index, length) in [(name, index, length), ("component", component, self.rank)] {
            if index >= length {
                return Err(Error::parameter(
                    name,
                    Some(index.to_string()),
                    format!("must be less than {length}"),
                ));
            }
        }
        Ok(())
    }

    /// The variable indices of column `component` of U.
    fn u_column_indices(self, component: usize) -> impl Iterator<Item = usize> {
        (0..self.rows).map(move |row| self.u_index(row, component))
    }

    /// The variable indices of row `component` of V.
    fn v_row_indices(self, component: usize) -> impl Iterator<Item = usize> {
        (0..self.cols).map(move |col| self.v_index(component, col))
    }

    /// Builds (Σ_i u_ik²)(Σ_j v_kj²) for k = `component`.
    pub fn build_component_loss(self, component: usize) -> Polynomial {
        let square = |entry| &Polynomial::variable(entry) * &Polynomial::variable(entry);
        &self.u_column_indices(component).map(square).sum::<Polynomial>()
            * &self.v_row_indices(component).map(square).sum()
    }

    /// Computes each variable's exponent in the gamma prior, shape − 1. The factor exp(−θx) is a unit, and is dropped.
    pub fn compute_prior_exponents(self, shape_u: &Number, shape_v: &Number) -> Vec<Number> {
        let shape = |variable| if variable < self.v_index(0, 0) { shape_u } else { shape_v };
        (0..self.variable_count()).map(|variable| shape(variable) - &Number::ONE).collect()
    }

    /// The blow-up chart that multiplies the rest of U's column by the entry U[`row`, `component`].
    pub fn blow_up_u(self, row: usize, component: usize) -> Result<MonomialMap> {
        self.check_entry("row", row, self.rows, component)?;
        Ok(MonomialMap::blow_up(
            self.variable_count(),
            self.u_index(row, component),
            self.u_column_indices(component),
        ))
    }

    /// The blow-up chart that multiplies the rest of V's row by the entry V[`component`, `col`], as the proof of Lemma
    /// 3.1 needs.
    pub fn blow_up_v(self, component: usize, col: usize) -> Result<MonomialMap> {
        self.check_entry("col", col, self.cols, component)?;
        Ok(MonomialMap::blow_up(
            self.variable_count(),
            self.v_index(component, col),
            self.v_row_indices(component),
        ))
    }

    /// The chart as Appendix A defines it, which multiplies all other entries of V by V[`component`, `col`].
    pub fn blow_up_v_as_printed(self, component: usize, col: usize) -> Result<MonomialMap> {
        self.check_entry("col", col, self.cols, component)?;
        Ok(MonomialMap::blow_up(
            self.variable_count(),
            self.v_index(component, col),
            self.v_index(0, 0)..self.variable_count(),
        ))
    }

    /// Computes the pole by running Appendix A's blow-ups on each component through the resolution checker. Returns
    /// `None` if a size is 0, a gamma shape is not positive, or the blow-ups do not resolve the loss.
    pub fn pole_by_blow_ups(self, shape_u: &Number, shape_v: &Number) -> Option<Pole> {
        let variable = |weight| ChartVariable {
            one_sided: true,
            weight,
            ..ChartVariable::unmarked(VariableRange::Small)
        };
        let variables: Vec<_> =
            self.compute_prior_exponents(shape_u, shape_v).into_iter().map(variable).collect();
        if variables.iter().any(|variable| variable.weight <= -Number::ONE) {
            return None;
        }
        let component_pole = |component| {
            let chart = kernel::Chart {
                variables: variables.clone(),
                generators: vec![self.build_component_loss(component)],
                ..Default::default()
            };
            let budget = &mut StepBudget::unlimited();
            let chart = chart.normalize(budget).ok()?;
            let centres =
                [Vec::from_iter(self.u_column_indices(component)), self.v_row_indices(component).collect()];
            let tree = build_blow_up_tree(&chart, &centres, budget).ok()?;
            let bounds = &kernel::check_tree(&chart, &tree, budget).ok()?.bounds;
            // The checker squares its generator, and the loss is a sum of squares already.
            let pole = bounds.upper.to_pole().filter(|_| bounds.is_decided())?;
            Some(Pole { lambda: pole.lambda * Number::from_integer(2), ..pole })
        };
        (0..self.rank).map(component_pole).reduce(|x, y| Some(x?.add_independent(&y?)))?
    }

    /// Computes the pole of the ideal of all products u_ik·v_kj from its Newton polyhedron.
    pub fn pole_by_newton_polyhedron(self, shape_u: &Number, shape_v: &Number) -> Result<Pole> {
        self.check_sizes()?;
        let pairs =
            |k| self.u_column_indices(k).flat_map(move |u| self.v_row_indices(k).map(move |v| (u, v)));
        let generators =
            (0..self.rank).flat_map(pairs).map(|(u, v)| vec![(u, Number::ONE), (v, Number::ONE)]);
        newton::compute_pole(generators.collect(), &self.compute_prior_exponents(shape_u, shape_v))
    }
}

impl MonomialMap {
    /// The chart x → pivot·x for each x ≠ `pivot` in `centre`.
    fn blow_up(variable_count: usize, pivot: usize, centre: impl Iterator<Item = usize>) -> Self {
        let mut images: Vec<_> = (0..variable_count).map(Monomial::variable).collect();
        for variable in centre.filter(|&variable| variable != pivot) {
            images[variable] = images[variable].multiply(&Monomial::variable(pivot));
        }
        Self(images)
    }

    /// The image of `variable`. An index past the end of the map is its own image.
    fn map_variable(&self, variable: usize) -> Monomial {
        self.0.get(variable).cloned().unwrap_or_else(|| Monomial::variable(variable))
    }

    fn map_monomial(&self, monomial: &Monomial) -> Monomial {
        monomial
            .factors()
            .iter()
            .fold(Monomial::ONE, |image, &variable| image.multiply(&self.map_variable(variable)))
    }

    /// Rewrites `polynomial` in the new variables.
    pub fn substitute(&self, polynomial: &Polynomial) -> Polynomial {
        polynomial
            .terms()
            .iter()
            .map(|(monomial, coefficient)| (self.map_monomial(monomial), coefficient.clone()))
            .collect()
    }

    /// Maps the exponent vector of a monomial, which may be rational, to that of its image.
    pub fn substitute_exponents(&self, exponents: &[Number]) -> Vec<Number> {
        let mut result = vec![Number::ZERO; exponents.len().max(self.0.len())];
        for (variable, exponent) in exponents.iter().enumerate() {
            for &factor in self.map_variable(variable).factors() {
                result[factor] = &result[factor] + exponent;
            }
        }
        result
    }

    /// Computes the determinant of the matrix of partial derivatives.
    pub fn compute_jacobian(&self) -> Polynomial {
        let gradient = |image: &Monomial| {
            let image = Polynomial::from(image.clone());
            (0..self.0.len()).map(|variable| image.differentiate(variable)).collect()
        };
        let matrix: Vec<Vec<_>> = self.0.iter().map(gradient).collect();
        compute_determinant(&matrix, &(0..matrix.len()).collect::<Vec<_>>())
    }
}

/// Builds the resolution tree that blows up each of `centres`, a list of variable indices, in turn. Each leaf claims
/// that its ideal is monomial, which `kernel::check_tree` must verify.
fn build_blow_up_tree(
    chart: &kernel::Chart,
    centres: &[Vec<usize>],
    budget: &mut StepBudget,
) -> ChartResult<ResolutionTree> {
    let renaming = Vec::from_iter(chart.collect_used_variables());
    let renamed =
        |centre: &Vec<usize>| centre.iter().filter_map(|old| renaming.binary_search(old).ok()).collect();
    let chart = chart.rename_variables(&renaming)?;
    let centres: Vec<Vec<usize>> = centres.iter().map(renamed).collect();
    let origin = AlgebraicPoint { coordinates: vec![Polynomial::default(); renaming.len()], root: None };
    let rule = match centres.first() {
        Some(centre) => ChartRule::BlowUp(centre.iter().map(|&variable| (variable, 1)).collect()),
        None => ChartRule::NormalCrossings { divisors: Vec::new(), points: vec![origin] },
    };
    let charts = chart.apply_rule(&rule, budget)?;
    let children = charts
        .iter()
        .map(|child| build_blow_up_tree(child, &centres[1..], budget))
        .collect::<ChartResult<_>>()?;
    Ok(ResolutionTree { moves: Vec::new(), renaming, branch: ResolutionBranch::new(rule, children).into() })
}

/// Computes the minor of `rows` on `columns` by Laplace expansion, which is fast for a blow-up's sparse matrix.
fn compute_determinant(rows: &[Vec<Polynomial>], columns: &[usize]) -> Polynomial {
    let Some((first, rest)) = rows.split_first() else { return Polynomial::one() };
    let cofactor_term = |(position, &column): (usize, &usize)| {
        let others = [&columns[..position], &columns[position + 1..]].concat();
        let term = &first[column] * &compute_determinant(rest, &others);
        if position % 2 == 0 { term } else { -&term }
    };
    if columns.iter().any(|&column| rows.iter().all(|row| row[column].is_zero())) {
        return Polynomial::default();
    }
    columns.iter().enumerate().filter(|&(_, &column)| !first[column].is_zero()).map(cofactor_term).sum()
}
