//! The list-valued model flags, and their Cartesian product as a grid of models.

use super::numbers::{MAX_CELLS, ValueList};
use crate::Result;
use nmf_core::require;
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::rational::{Rational, integer};
use nmf_report::Cell;

/// The sizes of the paper's experiment.
pub const PAPER_SIZES: Sizes = Sizes { rows: 4, cols: 4, rank: 2, true_rank: 1 };

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Model (each takes a list such as 1/4,1/2 or a range such as 2..5)")]
pub struct ModelArguments {
    /// M, the rows of the matrix [default: 4]
    #[arg(long, value_name = "M", allow_hyphen_values = true)]
    pub rows: Option<ValueList<usize>>,
    /// N, its columns [default: 4]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub cols: Option<ValueList<usize>>,
    /// H, the rank of the fit [default: 2]
    #[arg(long, value_name = "H", allow_hyphen_values = true)]
    pub rank: Option<ValueList<usize>>,
    /// H0, the non-negative rank of the truth; 0 for a zero truth [default: 1]
    #[arg(long, value_name = "H0", allow_hyphen_values = true)]
    pub true_rank: Option<ValueList<usize>>,
    /// The shape of both gamma priors [default: 1]
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["phi_u", "phi_v"])]
    pub phi: Option<ValueList<Rational>>,
    /// The rate of both gamma priors [default: 1]
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["theta_u", "theta_v"])]
    pub theta: Option<ValueList<Rational>>,
    /// The shape of U's prior
    #[arg(long, value_name = "PHI", allow_hyphen_values = true)]
    pub phi_u: Option<ValueList<Rational>>,
    /// The shape of V's prior
    #[arg(long, value_name = "PHI", allow_hyphen_values = true)]
    pub phi_v: Option<ValueList<Rational>>,
    /// The rate of U's prior
    #[arg(long, value_name = "THETA", allow_hyphen_values = true)]
    pub theta_u: Option<ValueList<Rational>>,
    /// The rate of V's prior
    #[arg(long, value_name = "THETA", allow_hyphen_values = true)]
    pub theta_v: Option<ValueList<Rational>>,
}

/// The valid models of a grid. There is at least one.
pub struct ModelGrid {
    pub models: Vec<Model>,
    /// The number of combinations with invalid sizes.
    pub skipped_count: usize,
}

impl ModelGrid {
    /// Formats the note on skipped combinations, if there are any.
    pub fn describe_skipped(&self) -> Option<String> {
        let skipped = self.skipped_count;
        let total = self.skipped_count + self.models.len();
        (skipped > 0).then(|| {
            format!("Skipped {skipped} of {total} cells, which need H0 ≤ min(H, M, N) and H, M, N ≥ 1.")
        })
    }
}

/// The values of one hyperparameter (the shape or the rate) for the priors of U and V.
enum HyperparameterGrid {
    /// From `--phi` or `--theta`: both priors take the same value.
    Tied(Vec<Rational>),
    /// From the separate flags for U and V: every pair of values.
    Crossed(Vec<Rational>, Vec<Rational>),
}

impl HyperparameterGrid {
    /// Creates the grid from the joint flag `both` and the flags `u` and `v` of each factor. It is `Tied` unless `u` or
    /// `v` is given. An absent flag has the value 1.
    fn new([both, u, v]: [&Option<ValueList<Rational>>; 3]) -> Self {
        let values = |list| get_values_or_default(list, integer(1));
        if u.is_none() && v.is_none() {
            Self::Tied(values(both))
        } else {
            Self::Crossed(values(u), values(v))
        }
    }

    /// The number of pairs of a value for U and a value for V.
    fn len(&self) -> usize {
        match self {
            Self::Tied(both) => both.len(),
            Self::Crossed(u, v) => u.len().saturating_mul(v.len()),
        }
    }

    /// Lists the values for U and V, with V varying fastest.
    fn list_pairs(&self) -> Vec<(&Rational, &Rational)> {
        match self {
            Self::Tied(both) => both.iter().zip(both).collect(),
            Self::Crossed(u, v) => u.iter().flat_map(|u| v.iter().map(move |v| (u, v))).collect(),
        }
    }

    /// Lists the values as report settings: under the name `key` if tied, and otherwise under `key` with the suffixes
    /// `_u` and `_v`.
    fn into_settings(self, key: &str) -> Vec<(String, Cell)> {
        match self {
            Self::Tied(both) => vec![(key.into(), both.into())],
            Self::Crossed(u, v) => vec![(format!("{key}_u"), u.into()), (format!("{key}_v"), v.into())],
        }
    }
}

fn get_values_or_default<T: Clone>(list: &Option<ValueList<T>>, default: T) -> Vec<T> {
    list.as_ref().map_or_else(|| vec![default], |list| list.0.clone())
}

impl ModelArguments {
    /// Returns the lists of sizes `[M, N, H, H0]`, of shapes and of rates, with defaults for absent flags.
    fn resolve_axes(&self, defaults: Sizes) -> ([Vec<usize>; 4], HyperparameterGrid, HyperparameterGrid) {
        let sizes = [
            get_values_or_default(&self.rows, defaults.rows),
            get_values_or_default(&self.cols, defaults.cols),
            get_values_or_default(&self.rank, defaults.rank),
            get_values_or_default(&self.true_rank, defaults.true_rank),
        ];
        let shapes = HyperparameterGrid::new([&self.phi, &self.phi_u, &self.phi_v]);
        (sizes, shapes, HyperparameterGrid::new([&self.theta, &self.theta_u, &self.theta_v]))
    }

    /// Builds every combination of the flags, the last varying fastest, with `defaults` for absent sizes.
    /// Invalid sizes are skipped, and are an error only if no model remains.
    pub fn build_grid(&self, defaults: Sizes) -> Result<ModelGrid> {
        let (axes, shapes, rates) = self.resolve_axes(defaults);
        let prior_count = shapes.len().saturating_mul(rates.len());
        let cell_count = axes.iter().map(Vec::len).fold(prior_count, usize::saturating_mul);
        require!(
            cell_count <= MAX_CELLS,
            TooLarge,
            "the model flags span more than {MAX_CELLS} cells: split the grid"
        );
        let shapes = shapes.list_pairs();
        let rates = rates.list_pairs();
        let prior =
            |shape: &Rational, rate: &Rational| GammaPrior { shape: shape.clone(), rate: rate.clone() };
        let mut models = Vec::new();
        let mut first_error = None;
        for sizes in combine_sizes(&axes) {
            if let Err(error) = sizes.check() {
                first_error.get_or_insert(error);
                continue;
            }
            for (shape_u, shape_v) in &shapes {
                for (rate_u, rate_v) in &rates {
                    models.push(Model::new(sizes, prior(shape_u, rate_u), prior(shape_v, rate_v))?);
                }
            }
        }
        match first_error {
            Some(error) if cell_count == 1 => Err(error),
            Some(error) if models.is_empty() => Err(error
                .with_context(format_args!("none of the {cell_count} cells is valid; in the first, "), "")),
            _ => Ok(ModelGrid { skipped_count: cell_count - models.len(), models }),
        }
    }

    /// Lists each flag's values, for a report's `meta`.
    pub fn list_settings(&self, defaults: Sizes) -> Vec<(String, Cell)> {
        let (axes, shapes, rates) = self.resolve_axes(defaults);
        let keys = ["rows", "cols", "rank", "true_rank"].map(String::from);
        let sizes = keys.into_iter().zip(axes.map(Cell::from));
        sizes.chain(shapes.into_settings("phi")).chain(rates.into_settings("theta")).collect()
    }
}

/// Iterates over the Cartesian product of the size lists, with H0 varying fastest.
fn combine_sizes([rows, cols, ranks, true_ranks]: &[Vec<usize>; 4]) -> impl Iterator<Item = Sizes> {
    let shapes = rows.iter().flat_map(move |&rows| cols.iter().map(move |&cols| (rows, cols)));
    shapes.flat_map(move |(rows, cols)| {
        let fits =
            move |&rank| true_ranks.iter().map(move |&true_rank| Sizes::new(rows, cols, rank, true_rank));
        ranks.iter().flat_map(fits)
    })
}
