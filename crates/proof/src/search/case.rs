//! One case of the search: its known facts, which are simplified as each new one is added.

use super::partial_proof::{FormulaIds, Inference, build_product_term};
use super::tableau::Tableau;
use crate::kernel::{CaseSplit, Fact, FactSign, SignFormula, SignSystem, Term};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::monomial::Monomial;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::sync::Arc;

/// The maximum degree of a fact. Eliminating each nested square root doubles the degree, and the step budget does not
/// count the length of monomials.
const MAX_DEGREE: usize = 256;

/// The state that all cases of one search share.
pub struct SearchWorkspace<'a> {
    pub system: &'a SignSystem,
    pub ids: FormulaIds,
    pub budget: StepBudget,
    /// The inferences between the root and the current case, in order.
    pub inferences: Vec<Inference>,
}

/// A variable, and the equation of degree 1 in it that eliminates it from the other facts.
#[derive(Clone)]
pub struct EliminatedVariable {
    pub variable: usize,
    pub equation: Fact,
    /// If the variable's coefficient is not constant, the fact that a constant multiple of that coefficient is
    /// positive.
    pub divisor: Option<Fact>,
}

/// A node of the search tree.
#[derive(Clone, Default)]
pub struct SearchCase {
    /// The active facts. They have integer coefficients, and contain no eliminated variable.
    pub facts: Vec<Fact>,
    /// The disjunctions that are not yet split.
    pub disjunctions: Vec<Arc<[SignFormula]>>,
    pub eliminated: Vec<EliminatedVariable>,
    pub integer_flags: Vec<bool>,
    pub tableau: Tableau,
    /// The facts that are not yet in the tableau.
    pending: Vec<Fact>,
    /// Whether each formula is known in this case, by its id in `FormulaIds`.
    known: Vec<bool>,
    /// The terms of a contradiction, if simplification found one.
    contradiction: Option<Vec<Term>>,
}

impl EliminatedVariable {
    /// Eliminates the variable from `fact` by pseudo-division by the equation. Returns terms whose sum is the
    /// remainder, and the remainder as a fact.
    pub fn reduce_fact(
        &self,
        fact: &Fact,
        budget: &mut StepBudget,
    ) -> Result<(Vec<Term>, Fact), BudgetExhausted> {
        let variable = self.variable;
        let equation = &self.equation.polynomial;
        let coefficient = equation.differentiate(variable);
        let divisor = self.divisor.as_ref().map_or_else(Polynomial::one, |fact| fact.polynomial.clone());
        let ratio = -(&divisor.terms()[0].1 / &coefficient.terms()[0].1);
        let mut remainder = fact.polynomial.clone();
        let mut cofactor = Polynomial::default();
        let mut facts = vec![fact.clone()];
        while let [lower @ .., _, leading] = &remainder.coefficients_in(variable)[..] {
            let power = Monomial::from_iter(std::iter::repeat_n(variable, lower.len()));
            let step = leading * &Polynomial::from_iter([(power, ratio.clone())]);
            if self.divisor.is_some() {
                remainder = remainder.multiply(&divisor, budget)?;
                cofactor = cofactor.multiply(&divisor, budget)?;
                facts.extend(self.divisor.clone());
            }
            budget.spend(2 * remainder.cost())?;
            remainder = &remainder + &step.multiply(equation, budget)?;
            cofactor = &cofactor + &step;
        }
        Ok((
            vec![
                build_product_term(Number::ONE, facts),
                build_product_term(cofactor, [self.equation.clone()]),
            ],
            fact.sign.to_fact(remainder),
        ))
    }
}

pub fn contains_variable(polynomial: &Polynomial, variable: usize) -> bool {
    polynomial.variables().any(|other| other == variable)
}

/// Whether `x + y` is a constant.
pub fn is_sum_constant(x: &Polynomial, y: &Polynomial) -> bool {
    let x = x.nonconstant_terms();
    let y = y.nonconstant_terms();
    x.len() == y.len() && x.iter().zip(y).all(|(x, y)| x.0 == y.0 && (&x.1 + &y.1).is_zero())
}

impl SearchCase {
    /// Creates the root case, which has the variables of `system` and no facts yet.
    pub fn new(system: &SignSystem) -> Self {
        Self { integer_flags: system.integer_flags.clone(), ..Self::default() }
    }

    /// Whether the formula with this `id` is assumed or inferred in this case.
    pub fn is_known(&self, id: usize) -> bool {
        self.known.get(id) == Some(&true)
    }

    /// Marks the formula `id` as known, and returns whether it was new.
    fn mark_known(&mut self, id: usize) -> bool {
        self.known.resize(self.known.len().max(id + 1), false);
        !std::mem::replace(&mut self.known[id], true)
    }

    /// Whether every active fact has degree at most 1. Unsplit disjunctions are ignored.
    pub fn is_linear(&self) -> bool {
        self.facts.iter().all(|fact| fact.polynomial.degree() <= 1)
    }

    /// Adds the conjuncts of `formula`. An auxiliary variable's definition is added only when a fact contains that
    /// variable, so unused definitions cost nothing.
    pub fn assume_formula(
        &mut self,
        formula: &SignFormula,
        workspace: &mut SearchWorkspace,
    ) -> Result<(), BudgetExhausted> {
        let definitions = &workspace.system.definitions;
        let declared_count = workspace.system.integer_flags.len() - definitions.len();
        let mut queue = std::collections::VecDeque::from(formula.conjuncts());
        while let Some(part) = queue.pop_front() {
            workspace.budget.spend(4)?;
            match part {
                _ if !self.mark_known(workspace.ids.intern_formula(part)) => {}
                SignFormula::Fact(fact) => {
                    self.normalize_and_add_fact(fact.clone(), workspace)?;
                    let terms = fact
                        .polynomial
                        .variables()
                        .filter_map(|x| definitions.get(x.checked_sub(declared_count)?));
                    queue.extend(terms.flat_map(|(_, definition)| definition.conjuncts()));
                }
                SignFormula::Or(disjuncts) | SignFormula::And(disjuncts) => {
                    self.disjunctions.push(disjuncts.clone())
                }
            }
        }
        Ok(())
    }

    /// Records `inference` and adds its fact, unless the fact is already known.
    pub fn apply_inference(
        &mut self,
        inference: Inference,
        workspace: &mut SearchWorkspace,
    ) -> Result<(), BudgetExhausted> {
        let fact = inference.fact.clone();
        if !self.mark_known(workspace.ids.intern_fact(&fact)) {
            return Ok(());
        }
        workspace.inferences.push(inference);
        self.normalize_and_add_fact(fact, workspace)
    }

    /// Infers `sum`, the fact that `terms` add up to. If it is a false constant, the terms are recorded as a
    /// contradiction.
    pub fn infer_sum(
        &mut self,
        mut terms: Vec<Term>,
        sum: &Fact,
        workspace: &mut SearchWorkspace,
    ) -> Result<(), BudgetExhausted> {
        if sum.polynomial.degree() > 0 {
            return self.apply_inference(Inference::from_sum(&terms, sum, &self.integer_flags), workspace);
        }
        if sum.is_false_constant() {
            if sum.polynomial.constant_term().sign().is_gt() {
                terms.iter_mut().for_each(|term| term.factor = -&term.factor);
            }
            self.contradiction = Some(terms);
        }
        Ok(())
    }

    /// Adds a known fact in normal form: eliminated variables are substituted, and an inequality in integers is
    /// rounded (a Chvátal–Gomory cut).
    fn normalize_and_add_fact(
        &mut self,
        fact: Fact,
        workspace: &mut SearchWorkspace,
    ) -> Result<(), BudgetExhausted> {
        let Fact { polynomial, sign } = &fact;
        workspace.budget.spend(polynomial.cost() + self.facts.len() as u64 / 2)?;
        if self.contradiction.is_some() {
            return Ok(());
        }
        if let Some(eliminated) =
            self.eliminated.iter().find(|eliminated| contains_variable(polynomial, eliminated.variable))
        {
            let (terms, remainder) = eliminated.reduce_fact(&fact, &mut workspace.budget)?;
            return self.infer_sum(terms, &remainder, workspace);
        }
        let single_term = || vec![build_product_term(Number::ONE, [fact.clone()])];
        if polynomial.degree() == 0 {
            return self.infer_sum(single_term(), &fact, workspace);
        }
        if polynomial.variables().all(|variable| self.integer_flags[variable]) {
            let is_primitive = polynomial.to_primitive() == *polynomial;
            match sign {
                // Rounding an equation that has no integer solution gives an inequality that contradicts it.
                FactSign::Zero if !is_primitive => {
                    self.infer_sum(
                        single_term(),
                        &FactSign::NonNegative.to_fact(polynomial.clone()),
                        workspace,
                    )?;
                }
                FactSign::Zero => {}
                FactSign::NonNegative if is_primitive => {}
                _ => return self.infer_sum(single_term(), &fact, workspace),
            }
        }
        self.insert_fact(fact, workspace)
    }

    /// Adds `fact`, keeping only the stronger of two inequalities that differ by a constant. From p ≥ 0 and −p ≥ 0 it
    /// infers p = 0.
    fn insert_fact(&mut self, fact: Fact, workspace: &mut SearchWorkspace) -> Result<(), BudgetExhausted> {
        let Fact { polynomial, sign } = &fact;
        if polynomial.degree() > MAX_DEGREE {
            return Err(BudgetExhausted);
        }
        let is_parallel = |other: &Fact| {
            other.sign.min(*sign) != FactSign::Zero
                && other.polynomial.nonconstant_terms() == polynomial.nonconstant_terms()
        };
        let slack = |fact: &Fact| (fact.polynomial.constant_term(), fact.sign == FactSign::NonNegative);
        if self.facts.iter().any(|other| is_parallel(other) && slack(other) <= slack(&fact)) {
            return Ok(());
        }
        self.facts.retain(|other| !is_parallel(other));
        let opposite = FactSign::NonNegative.to_fact(-polynomial);
        let is_equality_implied = *sign == FactSign::NonNegative && self.facts.contains(&opposite);
        self.facts.push(fact.clone());
        self.pending.push(fact.clone());
        if !is_equality_implied {
            return Ok(());
        }
        let contradict = |case_fact: Fact| {
            let other = if case_fact.polynomial == *polynomial { &opposite } else { &fact };
            vec![
                build_product_term(Number::ONE, [other.clone()]),
                build_product_term(Number::ONE, [case_fact]),
            ]
        };
        self.apply_inference(
            Inference::new(CaseSplit::Trichotomy(polynomial.clone()), 1, contradict),
            workspace,
        )
    }

    /// Heuristically, whether splitting on `disjuncts` can lead to a contradiction. It is false for the disjunction t =
    /// x ∨ t = y of t = max(x, y) while the other facts only bound t from above; likewise for a minimum.
    pub fn is_split_relevant(&self, disjuncts: &[SignFormula]) -> bool {
        let [SignFormula::Fact(first), SignFormula::Fact(second)] = disjuncts else { return true };
        let Some(term) = first.polynomial.variables().max() else { return true };
        let monomial = Monomial::variable(term);
        let direction = first.polynomial.coefficient(&monomial).sign();
        let constrains = |Fact { polynomial, sign }: &Fact| {
            contains_variable(polynomial, term)
                && (*sign == FactSign::Zero
                    || polynomial.degree() > 1
                    || polynomial.coefficient(&monomial).sign() == direction)
        };
        let is_own = |fact: &&Fact| [first, second].iter().any(|own| own.polynomial == fact.polynomial);
        let own = self.facts.iter().filter(is_own).count();
        own < 2 || self.facts.iter().filter(|fact| !is_own(fact)).any(constrains)
    }

    /// Finds an equation in which a variable occurs only linearly, with a constant coefficient. An integer variable
    /// qualifies only with the coefficient ±1 in an equation of integers.
    pub fn find_eliminable_variable(&self) -> Option<EliminatedVariable> {
        self.facts.iter().filter(|fact| fact.sign == FactSign::Zero).find_map(|equation| {
            let polynomial = &equation.polynomial;
            let has_only_integers = polynomial.variables().all(|variable| self.integer_flags[variable]);
            let linear = polynomial.nonconstant_terms().iter().filter(|(monomial, coefficient)| {
                let &[x] = monomial.factors() else { return false };
                (!self.integer_flags[x] || (has_only_integers && coefficient.abs() == Number::ONE))
                    && polynomial.variables().filter(|&other| other == x).count() == 1
            });
            let variable = linear.map(|(monomial, _)| monomial.factors()[0]).max()?;
            Some(EliminatedVariable { variable, equation: equation.clone(), divisor: None })
        })
    }

    /// Removes the equation of `eliminated` from the facts, substitutes for its variable in every other fact, and
    /// resets the tableau.
    pub fn eliminate_variable(
        &mut self,
        eliminated: EliminatedVariable,
        workspace: &mut SearchWorkspace,
    ) -> Result<(), BudgetExhausted> {
        let others = std::mem::take(&mut self.facts).into_iter().filter(|fact| *fact != eliminated.equation);
        let (changed, kept): (Vec<_>, Vec<_>) =
            others.partition(|fact| contains_variable(&fact.polynomial, eliminated.variable));
        self.tableau = Tableau::default();
        self.pending = kept.clone();
        self.facts = kept;
        self.eliminated.push(eliminated);
        changed.into_iter().try_for_each(|fact| self.normalize_and_add_fact(fact, workspace))
    }

    /// Returns the terms of a contradiction found by simplification, or by the simplex method after adding the pending
    /// facts to the tableau; `None` if the linear relaxation is feasible.
    pub fn find_conflict(&mut self, budget: &mut StepBudget) -> Result<Option<Vec<Term>>, BudgetExhausted> {
        if self.contradiction.is_some() {
            return Ok(self.contradiction.clone());
        }
        self.pending.drain(..).try_for_each(|fact| self.tableau.add_fact(&fact, budget))?;
        self.tableau.find_conflict(budget)
    }

    /// Returns a point that satisfies the linear facts. `find_conflict` must have returned `None`.
    pub fn compute_feasible_point(&self) -> Vec<Number> {
        let mut point = vec![Number::ZERO; self.integer_flags.len()];
        self.tableau.write_solution(&mut point);
        self.back_substitute(point)
    }

    /// Sets each eliminated variable in `point` to the value that its equation gives, in reverse order of elimination.
    /// A variable whose coefficient is zero at `point` keeps its value.
    pub fn back_substitute(&self, mut point: Vec<Number>) -> Vec<Number> {
        for EliminatedVariable { variable, equation, .. } in self.eliminated.iter().rev() {
            let derivative = equation.polynomial.differentiate(*variable).evaluate(&point);
            if !derivative.is_zero() {
                point[*variable] = &point[*variable] - &(equation.polynomial.evaluate(&point) / derivative);
            }
        }
        point
    }
}
