//! The flags of the fitted model that `fit`, `select` and `calibrate` share.

use super::input_files::InputArguments;
use super::numbers::{parse_count, parse_positive_rational};
use crate::Result;
use crate::experiment::fit::PriorChoice;
use nmf_core::require_parameter;
use nmf_exact::rational::{Rational, to_f64};
use nmf_input::Dataset;
use nmf_numeric::smc;

#[derive(clap::Args)]
#[command(next_help_heading = "The gamma priors")]
pub struct PriorArguments {
    /// The shape of both priors [default: 1/2]
    #[arg(long, value_parser = parse_positive_rational, allow_hyphen_values = true, conflicts_with_all = ["phi_u", "phi_v"])]
    phi: Option<Rational>,
    /// The rate of both priors [default: scaled to the data]
    #[arg(long, value_parser = parse_positive_rational, allow_hyphen_values = true, conflicts_with_all = ["theta_u", "theta_v"])]
    theta: Option<Rational>,
    /// The shape of U's prior
    #[arg(long, value_name = "PHI", value_parser = parse_positive_rational, allow_hyphen_values = true)]
    phi_u: Option<Rational>,
    /// The shape of V's prior
    #[arg(long, value_name = "PHI", value_parser = parse_positive_rational, allow_hyphen_values = true)]
    phi_v: Option<Rational>,
    /// The rate of U's prior
    #[arg(long, value_name = "THETA", value_parser = parse_positive_rational, allow_hyphen_values = true)]
    theta_u: Option<Rational>,
    /// The rate of V's prior
    #[arg(long, value_name = "THETA", value_parser = parse_positive_rational, allow_hyphen_values = true)]
    theta_v: Option<Rational>,
}

impl PriorArguments {
    /// Combines the joint and the per-factor flags. An absent rate is later scaled to the data.
    pub fn into_prior_choice(self) -> PriorChoice {
        let [default_u, default_v] = PriorChoice::default().shapes;
        PriorChoice {
            shapes: [
                self.phi_u.or(self.phi.clone()).unwrap_or(default_u),
                self.phi_v.or(self.phi).unwrap_or(default_v),
            ],
            rates: [self.theta_u, self.theta_v].map(|rate| rate.as_ref().or(self.theta.as_ref()).map(to_f64)),
        }
    }
}

/// The input files, and the number of matrices whose sum they hold.
#[derive(clap::Args)]
pub struct SummedInputArguments {
    /// Read a single file as the sum of this many matrices [default: 1]
    #[arg(long, value_parser = parse_count, allow_hyphen_values = true)]
    n: Option<usize>,
    #[command(flatten)]
    pub source: InputArguments,
}

impl SummedInputArguments {
    /// Reads the files, and treats them as the sum of `--n` matrices if that flag is given. If the input holds several
    /// matrices, `--n` must equal their number.
    pub fn read_dataset(&self) -> Result<Dataset> {
        require_parameter!(self.n != Some(0), "n" = 0, "must be at least 1");
        let dataset = self.source.read_dataset()?;
        let read_count = dataset.n;
        let given_count = self.n.unwrap_or(dataset.n);
        require_parameter!(
            read_count == 1 || read_count == given_count,
            "n" = given_count,
            "does not match the input, which holds {read_count} matrices: omit --n"
        );
        dataset.with_repeats(given_count)
    }
}

/// Creates the default SMC precision, with `effort` as its compute budget if given.
pub fn create_smc_precision(effort: Option<f64>) -> Result<smc::Precision> {
    let default = smc::Precision::default();
    smc::Precision::new(default.std_error(), effort.unwrap_or(default.budget_seconds()))
}
