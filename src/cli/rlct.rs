//! `nmf-verify rlct`: the real log canonical threshold (learning coefficient) of a polynomial ideal.

use super::numbers::parse_step_count;
use super::progress::ProgressReporter;
use super::{CheckStatus, GlobalArguments};
use crate::{Result, present};
use clap::ValueEnum;
use nmf_core::require;
use nmf_exact::ideal::{DEFAULT_STEPS, WeightedIdeal};
use nmf_exact::rational::{self, Rational, integer};
use nmf_numeric::volume::VolumeEstimate;
use nmf_report::Cell;

#[derive(clap::Args)]
#[command(
    about = "The exact learning coefficient of a sum of squared polynomials",
    after_help = "Examples:
  nmf-verify rlct 'x^2 - y^3'
  nmf-verify rlct 'a*b + c*d' 'a*b^3 + c*d^3' --estimate
  nmf-verify rlct 'u1*v1 + u2*v2' --positive u1,u2,v1,v2 --weight 'u1^(-3/4) * u2^(-3/4)'
  nmf-verify rlct --model nmf --rows 2 --cols 2 --rank 2 --true-rank 1 --phi 1/4
  nmf-verify rlct --model deep-linear --widths 2,2,2,2

It exits with 1 if the pole is undecided."
)]
pub struct RlctArguments {
    /// Polynomials such as 'x^2*y - 3/2*z'; put -- before one that starts with a minus
    #[arg(required_unless_present = "model", conflicts_with_all = ["model", "sizes"], value_name = "GENERATOR")]
    generators: Vec<String>,
    /// The prior near the origin; its powers may be any fractions above -1
    #[arg(long, value_name = "MONOMIAL", default_value = "1", conflicts_with = "model")]
    weight: String,
    /// Variables that are at least 0
    #[arg(long, value_name = "X,Y", value_delimiter = ',')]
    positive: Vec<String>,
    /// Variables that take any value, not only those near 0
    #[arg(long, value_name = "X,Y", value_delimiter = ',')]
    anywhere: Vec<String>,
    /// Print every chart, however many, and add them to the JSON
    #[arg(long)]
    charts: bool,
    /// The max number of arithmetic steps, after which only bounds are reported
    #[arg(long, value_name = "STEPS", default_value_t = DEFAULT_STEPS, value_parser = parse_step_count)]
    budget: u64,
    /// Also measure λ, from how the volume of {K < ε} shrinks
    #[arg(long)]
    estimate: bool,
    /// The points in each of the estimate's populations
    #[arg(long, default_value_t = VolumeEstimate::DEFAULT_POINT_COUNT, requires = "estimate")]
    points: usize,
    /// A named model, in place of generators
    #[arg(long, help_heading = "Named models")]
    model: Option<NamedModel>,
    #[command(flatten)]
    sizes: NamedModelArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum NamedModel {
    /// Non-negative factors under gamma priors, over all the exact factorisations
    Nmf,
    /// Reduced-rank regression
    #[value(alias = "rrr")]
    Regression,
    /// A product of matrices with these --widths
    DeepLinear,
}

#[derive(clap::Args)]
#[group(id = "sizes")]
#[command(next_help_heading = "Named models")]
struct NamedModelArguments {
    /// M, the rows of the truth [default: 2]
    #[arg(long, value_name = "M")]
    rows: Option<usize>,
    /// N, its columns [default: 2]
    #[arg(long, value_name = "N")]
    cols: Option<usize>,
    /// H, the rank of the fit [default: 2]
    #[arg(long, value_name = "H")]
    rank: Option<usize>,
    /// H0, the rank of the truth [default: 1 for nmf, else 0]
    #[arg(long, value_name = "H0")]
    true_rank: Option<usize>,
    /// The truth of nmf, with ; between its rows, such as '1,2;2,4'
    #[arg(long, value_name = "MATRIX", conflicts_with_all = ["rows", "cols", "true_rank"])]
    truth: Option<String>,
    /// The shape of both gamma priors of nmf [default: 1]
    #[arg(long, value_parser = rational::parse, conflicts_with_all = ["phi_u", "phi_v"])]
    phi: Option<Rational>,
    /// The shape of U's prior
    #[arg(long, value_name = "PHI", value_parser = rational::parse)]
    phi_u: Option<Rational>,
    /// The shape of V's prior
    #[arg(long, value_name = "PHI", value_parser = rational::parse)]
    phi_v: Option<Rational>,
    /// The widths of deep-linear, from the input to the output
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', conflicts_with_all = ["rows", "cols", "rank"])]
    widths: Vec<usize>,
}

type ReportSettings = Vec<(&'static str, Cell)>;

impl NamedModelArguments {
    /// Builds the ideal of `model`, and the settings that identify it in the report. Rejects the flags of
    /// other models.
    fn build_ideal(self, model: NamedModel) -> Result<(WeightedIdeal, ReportSettings)> {
        let [rows, cols, rank] = [self.rows, self.cols, self.rank].map(|size| size.unwrap_or(2));
        let shapes = [self.phi_u, self.phi_v].map(|shape| shape.or(self.phi.clone()));
        require!(
            (model == NamedModel::DeepLinear) != self.widths.is_empty(),
            Data,
            "--model deep-linear and --widths go together"
        );
        if model != NamedModel::Nmf {
            require!(
                self.truth.is_none() && shapes == [None, None],
                Data,
                "--truth and the shapes are for --model nmf"
            );
            let widths = if model == NamedModel::Regression { vec![rows, rank, cols] } else { self.widths };
            let true_rank = self.true_rank.unwrap_or(0);
            let ideal = WeightedIdeal::deep_linear(&widths, true_rank)?;
            return Ok((ideal, vec![("widths", widths.into()), ("true_rank", true_rank.into())]));
        }
        let truth = match &self.truth {
            Some(text) => text
                .split(';')
                .map(|row| row.split(',').map(rational::parse).collect())
                .collect::<Result<_>>()
                .map_err(|error| error.with_context("--truth: ", ""))?,
            None => WeightedIdeal::build_default_truth(rows, cols, self.true_rank.unwrap_or(1))?,
        };
        let [shape_u, shape_v] = shapes.map(|shape| shape.unwrap_or(integer(1)));
        let ideal = WeightedIdeal::nmf(&truth, rank, &shape_u, &shape_v)?;
        Ok((
            ideal,
            vec![
                ("truth", truth.into()),
                ("rank", rank.into()),
                ("phi_u", shape_u.into()),
                ("phi_v", shape_v.into()),
            ],
        ))
    }
}

/// Resolves the singularities of the ideal, estimates λ from volumes under `--estimate`, and emits the report. Returns
/// `CheckStatus::Failed` if the pole (λ and its multiplicity) is undecided.
pub fn run_rlct(arguments: RlctArguments, global: &GlobalArguments) -> Result<CheckStatus> {
    let RlctArguments {
        generators,
        weight,
        positive,
        anywhere,
        charts,
        budget,
        estimate,
        points,
        model,
        sizes,
    } = arguments;
    let (ideal, mut settings) = match model {
        Some(model) => sizes.build_ideal(model)?,
        None => (
            WeightedIdeal::parse(&generators, &weight)?,
            vec![("generators", generators.into()), ("weight", weight.into())],
        ),
    };
    let ideal = ideal.positive(&positive)?.anywhere(&anywhere)?;
    let resolution = ideal.resolve_within(budget, &ProgressReporter::new("charts"))?;
    let measure = || {
        VolumeEstimate::with_point_count(&ideal, points, global.seed, &ProgressReporter::new("populations"))
    };
    let estimate = estimate.then(measure).transpose()?;

    let to_optional_cell = |names: Vec<String>| Some(names).filter(|names| !names.is_empty()).into();
    let name = model.and_then(|model| model.to_possible_value()).map(|value| value.get_name().to_owned());
    settings.insert(0, ("model", name.into()));
    settings.extend([
        ("positive", to_optional_cell(positive)),
        ("anywhere", to_optional_cell(anywhere)),
        ("budget", budget.into()),
    ]);
    settings.push(("points", estimate.map(|_| points).into()));
    let report = present::rlct::build_rlct_report(&ideal, &resolution, estimate.as_ref(), charts);
    global.emit_report(
        settings.into_iter().fold(report, |report, (key, value)| report.with_setting(key, value)),
    )?;
    Ok(CheckStatus::from_passed(resolution.pole().is_some()))
}
