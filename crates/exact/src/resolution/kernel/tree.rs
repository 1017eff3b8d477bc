//! The resolution tree: the untrusted certificate that the search proposes and the checker verifies.

use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::univariate::RealRoot;
use std::sync::Arc;

/// The steps for one chart: `moves`, then `renaming`, then the rule of `branch`.
#[derive(Clone, Debug)]
pub struct ResolutionTree {
    pub moves: Vec<ChartMove>,
    /// The old indices of the remaining variables, in their new order.
    pub renaming: Vec<usize>,
    /// Shared between the charts that are equal after renaming.
    pub branch: Arc<ResolutionBranch>,
}

/// A rule with the subtrees of its child charts, and optional witnesses for direct bounds.
#[derive(Clone, Debug)]
pub struct ResolutionBranch {
    pub rule: ChartRule,
    pub children: Vec<ResolutionTree>,
    /// A point of the locus, for the Newton polyhedron's upper bound.
    pub point: Option<AlgebraicPoint>,
    /// An order of the variables, for the leading monomials' lower bound.
    pub variable_order: Option<Vec<usize>>,
}

impl ResolutionBranch {
    /// Creates a branch without witnesses for direct bounds.
    pub fn new(rule: ChartRule, children: Vec<ResolutionTree>) -> Self {
        Self { rule, children, point: None, variable_order: None }
    }
}

/// A step from a chart to one with the same pole.
#[derive(Clone, Debug)]
pub enum ChartMove {
    /// Extracts the polynomial as a common factor, or divides it out everywhere if it is a unit.
    Factor(Polynomial),
    /// Replaces the generator `target` by Σ multiplier·generator. Its own multiplier must be a unit.
    Combine { target: usize, multipliers: Vec<Polynomial> },
    /// Replaces generators that have no common zero by 1.
    DropGenerators,
    /// Makes `coordinate` = unit·x + h the new x, where x is `variable`.
    ChangeCoordinate { variable: usize, coordinate: Polynomial },
    /// Makes the free variables of positive degree small. The chart must be homogeneous in these degrees, so it is
    /// most singular where they are 0.
    ScaleToOrigin(Vec<Number>),
}

/// A step from a chart to several, or to none.
#[derive(Clone, Debug)]
pub enum ChartRule {
    /// Leaves the chart unresolved.
    Unresolved,
    /// The ideal is monomial in the small variables and `divisors`, which cross normally. `points` are real points of
    /// the strata, for the upper bound.
    NormalCrossings { divisors: Vec<Polynomial>, points: Vec<AlgebraicPoint> },
    /// Splits off the small variables that occur only in the common monomial.
    SeparateProduct,
    /// Splits off these variables, which share no generator or condition with the others.
    SeparateSum(Vec<usize>),
    /// Splits the locus into `coordinate` = 0, where it replaces `variable` as a small variable, and `coordinate` ≠ 0.
    Split { variable: usize, coordinate: Polynomial },
    /// Splits the locus into the smooth hypersurface `surface` = 0, with a new small variable along `direction`, and
    /// its complement.
    TubularSplit { surface: Polynomial, direction: Vec<(usize, Polynomial)> },
    /// Scales a non-zero `variable` to ±1. The chart must be homogeneous in `degrees`.
    Scale { variable: usize, degrees: Vec<Number> },
    /// Blows up the common zero set of small variables, given as (variable, weight) pairs.
    BlowUp(Vec<(usize, usize)>),
}

/// A real point whose coordinates are polynomials in one real algebraic number, which is their variable 0.
#[derive(Clone, Debug)]
pub struct AlgebraicPoint {
    pub coordinates: Vec<Polynomial>,
    /// The algebraic number. It may be `None` if all coordinates are constants.
    pub root: Option<RealRoot>,
}
