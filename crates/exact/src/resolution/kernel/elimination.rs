//! Derives the consequences of equations on a locus, by Buchberger's algorithm.
//!
//! Each polynomial formed here vanishes at every real solution, so stopping early is sound.

use super::chart::Chart;
use crate::budget::{BudgetExhausted, BudgetResult, StepBudget};
use crate::echelon::Echelon;
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{
    build_term, collect_variables, compute_remainder, get_leading_term, iter_powers, normalize,
    run_with_step_limit,
};
use crate::univariate::Univariate;

/// The step limit of one elimination.
const MAX_STEPS: u64 = 600_000;

impl Chart {
    /// Whether `polynomial` is proved to have no zero on the locus.
    pub fn is_unit(&self, polynomial: &Polynomial, budget: &mut StepBudget) -> BudgetResult<bool> {
        Ok(self.derive_equations(std::slice::from_ref(polynomial), budget)?.is_none())
    }

    /// Derives polynomials that vanish at every solution of `system` on the locus. Returns `None` if it proves that
    /// there is no solution.
    pub fn derive_equations(
        &self,
        system: &[Polynomial],
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<Vec<Polynomial>>> {
        let mut system: Vec<_> = system.iter().map(|equation| self.restrict_to_locus(equation)).collect();
        system.retain(|equation| !equation.is_zero());
        for equation in &system {
            if self.is_unit_by_sign(equation, budget)? {
                return Ok(None);
            }
        }
        if system.is_empty() {
            return Ok(Some(system));
        }
        system.extend(self.relation.clone());
        let Some(basis) =
            run_with_step_limit(budget, MAX_STEPS, |budget| self.eliminate(system.clone(), budget))?
        else {
            return Ok(Some(system));
        };
        if let Some([surface]) = basis.as_deref()
            && surface.degree() % 2 == 0
            && collect_variables([surface]).len() > 1
        {
            // A non-empty closed set has a point nearest to any given point, so it is empty if the Lagrange system has
            // no solution. The conditions are dropped, as they would make the set not closed.
            let mut unconstrained = Self { variables: self.variables.clone(), ..Self::default() };
            unconstrained.variables.iter_mut().for_each(|variable| variable.one_sided = false);
            let nearest = |budget: &mut StepBudget| {
                unconstrained.eliminate(build_nearest_point_system(surface), budget)
            };
            if let Some(None) = run_with_step_limit(budget, MAX_STEPS, nearest)? {
                return Ok(None);
            }
        }
        Ok(basis)
    }

    /// Computes a Gröbner basis for the real solutions of `system`, or `None` if it proves that there are none. If
    /// there are finitely many, each variable's square-free minimal polynomial is added to the ideal.
    pub fn eliminate(
        &self,
        system: Vec<Polynomial>,
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<Vec<Polynomial>>> {
        let Some(basis) = self.extend_groebner_basis(Vec::new(), system, budget)? else { return Ok(None) };
        let mut equations = Vec::new();
        for variable in collect_variables(&basis).into_iter().filter(|_| is_zero_dimensional(&basis)) {
            let (_, equation) = compute_minimal_polynomial(&Polynomial::variable(variable), &basis, budget)?;
            let equation = equation.to_square_free(budget)?.to_polynomial(variable);
            if self.is_unit_by_sign(&equation, budget)? {
                return Ok(None);
            }
            equations.push(self.divide_out_conditions(&equation, budget)?);
        }
        self.extend_groebner_basis(basis, equations, budget)
    }

    /// Adds the polynomials `pending` to `basis` by Buchberger's algorithm, dividing out units and using sign
    /// information. Returns the extended basis, or `None` if one of its polynomials is proved to have no zero on the
    /// locus.
    fn extend_groebner_basis(
        &self,
        mut basis: Vec<Polynomial>,
        mut pending: Vec<Polynomial>,
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<Vec<Polynomial>>> {
        while let Some(lowest) =
            (0..pending.len()).min_by_key(|&index| pending[index].monomials().next_back())
        {
            budget.spend(pending.len() as u64)?;
            let member = compute_remainder(&pending.swap_remove(lowest), &basis, budget)?;
            let member = normalize(&self.divide_out_conditions(&member, budget)?);
            if member.is_zero() {
                continue;
            }
            if self.is_unit_by_sign(&member, budget)? {
                return Ok(None);
            }
            // A sum of terms of one sign is zero only if every term is.
            let radical =
                |monomial| Polynomial::from(iter_powers(monomial).map(|power| power.0).collect::<Monomial>());
            let leading_monomial = &get_leading_term(&member).0;
            if (member.terms().len() == 1 || self.infer_termwise_sign(&member).is_some())
                && member != radical(leading_monomial)
            {
                pending.extend(member.monomials().map(radical));
                continue;
            }
            pending.extend(basis.extract_if(.., |other| {
                get_leading_term(other).0.divide_exactly(leading_monomial).is_some()
            }));
            // Queue the S-polynomials, except for coprime leading monomials (Buchberger's first criterion).
            for other in &basis {
                let shared = leading_monomial.gcd(&get_leading_term(other).0);
                let cofactor = |polynomial: &Polynomial| {
                    Some(build_term(
                        get_leading_term(polynomial).0.divide_exactly(&shared)?,
                        get_leading_term(polynomial).1.clone(),
                    ))
                };
                if let (1.., Some(first), Some(second)) =
                    (shared.degree(), cofactor(other), cofactor(&member))
                {
                    pending.push(&member.multiply(&first, budget)? - &other.multiply(&second, budget)?);
                }
            }
            basis.push(member);
        }
        Ok(Some(basis))
    }
}

/// Whether a Gröbner basis has finitely many complex zeros in its variables.
pub fn is_zero_dimensional(basis: &[Polynomial]) -> bool {
    let has_pure_power = |variable| {
        basis.iter().any(|member| get_leading_term(member).0.factors().iter().all(|&other| other == variable))
    };
    collect_variables(basis).into_iter().all(has_pure_power)
}

/// Returns (echelon, minimal polynomial) of `form` modulo the zero-dimensional Gröbner basis `basis`. The echelon spans
/// the powers of `form` below the minimal polynomial's degree, labelled with the same powers of variable 0.
pub fn compute_minimal_polynomial(
    form: &Polynomial,
    basis: &[Polynomial],
    budget: &mut StepBudget,
) -> BudgetResult<(Echelon<Polynomial>, Univariate)> {
    let mut echelon = Echelon::default();
    let mut power = Polynomial::one();
    let mut label = Polynomial::one();
    loop {
        if let Some(equation) = echelon.insert(power.clone(), label.clone(), budget)? {
            return Ok((echelon, Univariate::from_polynomial(&equation, 0).ok_or(BudgetExhausted)?));
        }
        power = compute_remainder(&power.multiply(form, budget)?, basis, budget)?;
        label = &label * &Polynomial::variable(0);
    }
}

/// Builds the Lagrange equations for the points of `surface` = 0 that are nearest to a fixed generic point.
pub fn build_nearest_point_system(surface: &Polynomial) -> Vec<Polynomial> {
    let variables = Vec::from_iter(collect_variables([surface]));
    let offset =
        |index: usize| &Polynomial::variable(variables[index]) - &Number::from(index * index + 2).into();
    let cross_term = |x: usize, y: usize| &offset(x) * &surface.differentiate(variables[y]);
    let pairs = (0..variables.len()).flat_map(|x| (0..x).map(move |y| (x, y)));
    pairs.map(|(x, y)| &cross_term(x, y) - &cross_term(y, x)).chain([surface.clone()]).collect()
}
