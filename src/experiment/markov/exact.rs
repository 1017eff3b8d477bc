//! Runs the multiplicative updates in rational arithmetic, and checks the Markov chain of every step.

use crate::{Error, Progress, Result, Silent};
use ndarray::Array2;
use nmf_core::{require, require_parameter};
use nmf_exact::rational::{Rational, integer, to_f64};
use nmf_exact::soules::{
    AbsorbingChain, Basis, ChainChecks, MAX_STATES, MixingBound, TransitionMatrix, Tree, Update,
    compute_mixing_bounds,
};
use nmf_numeric::matrix::Matrix;
use nmf_numeric::random::create_rng;
use nmf_numeric::updates::{Init, LeastSquares};
use num_traits::Zero;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Only a run at a fixed point reaches this limit. Any other exceeds the limit on the size of its rationals first.
const MAX_EXACT_ITERATIONS: usize = 100;

/// The tree by which a Soules basis recursively splits the states.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
#[serde(rename_all = "kebab-case")]
pub enum Splitting {
    /// Halve every block, level by level
    #[default]
    Halving,
    /// Split off one state at a time
    Peeling,
}

/// Selects one of the Markov chains that reproduce an update, for any number of states.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChainSpec {
    /// The weights of the stationary distribution π, by decreasing update ratio. They are repeated or truncated to
    /// the number of states, and are uniform if empty.
    #[serde(with = "nmf_exact::serde_text")]
    pub weights: Vec<Rational>,
    /// The splitting tree.
    pub splitting: Splitting,
}

/// The transition matrix of one update, with its checks.
#[derive(Clone, Debug, Serialize)]
pub struct CheckedTransition {
    /// The Soules basis: the stationary distribution and the splitting tree.
    pub basis: Basis,
    /// The transition matrix S.
    pub transition: TransitionMatrix,
    /// The properties of S that were checked.
    pub checks: ChainChecks,
}

impl ChainSpec {
    /// Builds and checks the transition matrix of `update`. Returns `None` if the update makes the factor zero.
    pub fn build_transition(&self, update: &Update) -> Result<Option<CheckedTransition>> {
        if update.max_ratio().is_none() {
            return Ok(None);
        }
        let state_count = update.states.len();
        let tree = match self.splitting {
            Splitting::Halving => Tree::halving(state_count),
            Splitting::Peeling => Tree::one_at_a_time(state_count),
        };
        let mut weights: Vec<_> = self.weights.iter().cycle().take(state_count).cloned().collect();
        weights.resize(state_count, integer(1));
        let basis = Basis::new(&weights, tree)?;
        let transition = update.transition(&basis)?;
        Ok(Some(CheckedTransition { checks: update.check(&basis, &transition), basis, transition }))
    }
}

/// Lists the failed checks of one step, each prefixed by `W` or `H`. `checks` holds those of W and then of H; a
/// `None` is skipped.
pub(super) fn list_failures(checks: [Option<ChainChecks>; 2]) -> Vec<String> {
    let named = ["W", "H"].into_iter().zip(checks).filter_map(|(factor, checks)| Some((factor, checks?)));
    named
        .flat_map(|(factor, checks)| {
            checks.list_failures().into_iter().map(move |name| format!("{factor}: {name}"))
        })
        .collect()
}

/// One exact step: the update of W, and then of H.
#[derive(Clone, Debug, Serialize)]
pub struct ExactStep {
    /// W's update.
    pub w_update: Update,
    /// H's update.
    pub h_update: Update,
    /// The transition of W's update; `None` if W became zero.
    pub w_transition: Option<CheckedTransition>,
    /// The transition of H's update; `None` if H became zero.
    pub h_transition: Option<CheckedTransition>,
    /// Whether the absorbing chains of W and of H, run from the start, reproduce these iterates.
    pub absorbed: bool,
}

impl ExactStep {
    /// Lists the names of the checks that failed.
    pub fn list_failures(&self) -> Vec<String> {
        let mut failed = list_failures(
            [&self.w_transition, &self.h_transition]
                .map(|checked| checked.as_ref().map(|checked| checked.checks)),
        );
        failed.extend((!self.absorbed).then(|| "absorbing chain".to_owned()));
        failed
    }
}

/// The result of [`run_exactly`].
#[derive(Clone, Debug, Serialize)]
pub struct ExactRun {
    /// The chain that was built at each step.
    pub chain: ChainSpec,
    /// The steps, of which there is at least one.
    pub steps: Vec<ExactStep>,
    /// The mixing bound of the corrected corollary for W's chain, from each state; `None` if an entry of W became
    /// zero, or if a check of W's chain failed.
    pub mixing: Option<Vec<MixingBound>>,
}

impl ExactRun {
    /// Whether every check holds.
    pub fn passed(&self) -> bool {
        self.steps.iter().all(|step| step.list_failures().is_empty())
            && self.mixing.iter().flatten().all(MixingBound::holds)
    }
}

/// Converts each float to the rational that it represents exactly. Fails if one is not finite.
pub(super) fn to_exact(values: &Array2<f64>) -> Result<Array2<Rational>> {
    if let Some(((row, column), value)) = values.indexed_iter().find(|(_, value)| !value.is_finite()) {
        return Err(Error::data(format!(
            "row {}, column {} holds {value}: expected a finite number",
            row + 1,
            column + 1
        )));
    }
    Ok(values.map(|&value| Rational::from_float(value).expect("every entry is finite")))
}

/// Requires that W and H each have from 1 to [`MAX_STATES`] entries.
pub(super) fn check_size((rows, columns): (usize, usize), rank: usize) -> Result<()> {
    require_parameter!(
        (1..=MAX_STATES).contains(&rows.max(columns).saturating_mul(rank)),
        "rank" = rank,
        "is out of range for this matrix: exact chains take factors of 1 to {MAX_STATES} entries, but W is {rows} × {rank} and H is {rank} × {columns}"
    );
    Ok(())
}

/// Creates the initial W and H for the matrix `x`. A random start has integers from 1 to 9, which keeps the
/// numerators and denominators of the iterates small. Fails if W or H would have too many entries for a chain.
pub fn create_exact_start(
    x: &Array2<Rational>,
    init: Init,
    rank: usize,
    seed: u64,
) -> Result<[Array2<Rational>; 2]> {
    check_size(x.dim(), rank)?;
    let mut rng = create_rng(seed, "markov start", &[0]);
    if init == Init::Random {
        let mut draw = |shape| Array2::from_shape_simple_fn(shape, || integer(rng.random_range(1..=9)));
        return Ok([draw((x.nrows(), rank)), draw((rank, x.ncols()))]);
    }
    let start = LeastSquares::new(&Matrix::Dense(x.map(to_f64)))?.start(init, rank, &mut rng)?;
    Ok([to_exact(&start.u)?, to_exact(&start.v)?])
}

/// Runs `iterations` multiplicative updates of `start`, the initial W and H, in exact arithmetic, and builds and
/// checks each step's `chain`. Fails if `x` is zero, or if the factors or their rationals exceed the size limits.
pub fn run_exactly(
    x: &Array2<Rational>,
    start: &[Array2<Rational>; 2],
    iterations: usize,
    chain: &ChainSpec,
) -> Result<ExactRun> {
    run_exactly_with_progress(x, start, iterations, chain, &Silent)
}

/// [`run_exactly`], with progress reporting and cancellation.
pub(crate) fn run_exactly_with_progress(
    x: &Array2<Rational>,
    [w, h]: &[Array2<Rational>; 2],
    iterations: usize,
    chain: &ChainSpec,
    progress: &dyn Progress,
) -> Result<ExactRun> {
    require_parameter!(
        (1..=MAX_EXACT_ITERATIONS).contains(&iterations),
        "iterations" = iterations,
        "must be from 1 to {MAX_EXACT_ITERATIONS} for an exact run"
    );
    require!(
        !x.iter().all(Zero::is_zero),
        Data,
        "the matrix has no positive entry, so there is nothing to factorise"
    );
    check_size(x.dim(), w.ncols())?;
    // All iterates are computed first, so that a run that is too long fails before any chain is built.
    let mut updates = vec![Update::of_w_then_h(x, w, h)?];
    for completed in 1..iterations {
        progress.check_cancelled()?;
        let [w_update, h_update] = &updates[completed - 1];
        updates.push(Update::of_w_then_h(x, &w_update.after, &h_update.after).map_err(|error| {
            let next = completed + 1;
            error.with_context(
                format_args!("step {next}: "),
                format_args!(". Use ⟦iterations {completed}⟧, or check a long run with ⟦certify⟧"),
            )
        })?);
    }
    let mut absorbing = [w, h].map(AbsorbingChain::new);
    let step = |[w_update, h_update]: [Update; 2]| {
        progress.check_cancelled()?;
        let absorbed = absorbing[0].step_and_check(&w_update) & absorbing[1].step_and_check(&h_update);
        Ok(ExactStep {
            w_transition: chain.build_transition(&w_update)?,
            h_transition: chain.build_transition(&h_update)?,
            w_update,
            h_update,
            absorbed,
        })
    };
    progress.plan(iterations);
    let steps = updates.into_iter().map(step).inspect(|_| progress.advance()).collect::<Result<Vec<_>>>()?;

    let state_count = steps[0].w_update.states.len();
    let comparable = steps.iter().map(|step| {
        let checked = step
            .w_transition
            .as_ref()
            .filter(|checked| checked.checks.passed() && checked.basis.state_count() == state_count)?;
        Some((&checked.transition, step.w_update.sigma()?))
    });
    let first_and_all = steps[0].w_transition.as_ref().zip(comparable.collect::<Option<Vec<_>>>());
    let mixing = first_and_all.map(|(first, all)| compute_mixing_bounds(&first.basis, &all)).transpose()?;
    Ok(ExactRun { chain: chain.clone(), steps, mixing })
}
