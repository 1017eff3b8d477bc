//! `nmf-verify markov`: the multiplicative updates on a matrix, as a Markov chain.

use super::enum_parser::create_enum_parser;
use super::input_files::InputArguments;
use super::progress::ProgressReporter;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::markov::{self, ChainSpec, Settings, Splitting, Start};
use crate::{Error, Result, present};
use nmf_core::require;
use nmf_exact::rational::{self, Rational};
use nmf_input::{Dataset, Layout, Options};
use nmf_numeric::updates::{Factors, Init, MAX_RANK};
use nmf_report::Report;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preprocess {
    /// Subtract from each column the largest combination of the others that keeps it non-negative
    Gillis,
}

#[derive(clap::Args)]
#[command(
    about = "Run the multiplicative updates on a matrix, and follow them as a Markov chain",
    after_help = "Examples:
  nmf-verify markov data.csv --rank 3 --iterations 500 --init nndsvda
  nmf-verify markov data.csv --rank 3 --starts 20
  nmf-verify markov data.csv --rank 3 --preprocess gillis --out results
  nmf-verify markov x.csv --w0 w.csv --h0 h.csv --exact --pi 1,2,3,4 --format json
  nmf-verify markov small.csv --rank 2 --iterations 1000 --certify",
    group = clap::ArgGroup::new("chain").args(["exact", "certify"])
)]
pub struct MarkovArguments {
    /// The columns of W
    #[arg(long, value_name = "K", required_unless_present = "w0")]
    rank: Option<usize>,
    /// Steps, each of W and then H [default: 200, or 2 with --exact]
    #[arg(long, value_name = "T")]
    iterations: Option<usize>,
    /// The initialisation of W and H
    #[arg(long, value_parser = create_enum_parser::<Init>(), default_value = "random", conflicts_with = "w0", ignore_case = true)]
    init: Init,
    /// The initial W, rows × K
    #[arg(long, value_name = "FILE", requires = "h0")]
    w0: Option<PathBuf>,
    /// The initial H, K × columns
    #[arg(long, value_name = "FILE", requires = "w0")]
    h0: Option<PathBuf>,
    /// Factorise a sparser matrix in its place, then fit H to the original again
    #[arg(long, value_enum, ignore_case = true)]
    preprocess: Option<Preprocess>,
    /// How far the preprocessing may overshoot, as a fraction of a column's largest entry; for noisy data
    #[arg(long, default_value_t = 0.0, requires = "preprocess")]
    epsilon: f64,
    /// Also run this many random starts, and compare their solutions
    #[arg(long, value_name = "COUNT")]
    starts: Option<usize>,
    /// Use exact fractions, such as 3/4, and build and check each step's transition matrix
    #[arg(long, conflicts_with_all = ["preprocess", "starts"])]
    exact: bool,
    /// Use floating point, but check each step exactly from its iterates
    #[arg(long)]
    certify: bool,
    /// The weights of the stationary distribution, by descending ratio; repeated or truncated to fit [default: uniform]
    #[arg(long, value_name = "WEIGHT,...", value_delimiter = ',', value_parser = rational::parse, requires = "chain")]
    pi: Vec<Rational>,
    /// The splitting tree of the chain
    #[arg(long, value_parser = create_enum_parser::<Splitting>(), default_value = "halving", requires = "chain")]
    tree: Splitting,
    #[command(flatten)]
    source: InputArguments,
}

impl MarkovArguments {
    /// Builds the chain specification from `--pi` and `--tree`.
    fn build_chain(&self) -> ChainSpec {
        ChainSpec { weights: self.pi.clone(), splitting: self.tree }
    }

    /// Reads `--w0` and `--h0` with `read`, and checks their shapes and labels against `data`. Returns the results of
    /// `read` for W and for H, or `None` if the flags are absent.
    fn read_initial_factors<T>(
        &self,
        data: &Dataset,
        read: impl Fn(&Path, &Options) -> Result<(Dataset, T)>,
    ) -> Result<Option<[(Dataset, T); 2]>> {
        let Some((w0, h0)) = self.w0.as_ref().zip(self.h0.as_ref()) else { return Ok(None) };
        let options = Options { layout: Some(Layout::Wide), ..Options::default() };
        let w = read(w0, &options)?;
        let h = read(h0, &options)?;
        let (rows, columns) = data.matrix.shape();
        let rank = self.rank.unwrap_or(w.0.matrix.shape().1);
        require!(rank <= MAX_RANK, Data, "--w0 gives the rank {rank}; it may be at most {MAX_RANK}");
        let factors = [
            ("--w0", w.0.matrix.shape(), (rows, rank), "row", &w.0.rows, &data.rows),
            ("--h0", h.0.matrix.shape(), (rank, columns), "column", &h.0.cols, &data.cols),
        ];
        for (flag, shape, expected_shape, axis_name, labels, expected) in factors {
            require!(
                shape == expected_shape,
                Data,
                "{flag} is {} × {}, but rank {rank} on a {rows} × {columns} matrix needs {} × {}",
                shape.0,
                shape.1,
                expected_shape.0,
                expected_shape.1
            );
            let mut pairs = labels.0.iter().flatten().zip(expected.0.iter().flatten());
            if let Some(index) = pairs.position(|(label, expected)| label != expected) {
                let label = labels.name(index);
                let expected = expected.name(index);
                let cause = format!(
                    "{axis_name} {} is labelled {label:?}, but the matrix has {expected:?}",
                    index + 1
                );
                return Err(Error::data(format!("{flag}: {cause}")));
            }
        }
        Ok(Some([w, h]))
    }

    /// Returns `--rank`. Panics if it is absent, which clap allows only with `--w0`.
    fn get_rank(&self) -> usize {
        self.rank.expect("clap requires --rank without --w0")
    }

    /// Runs the updates in `f64`. Returns the report, and whether every requested check passed.
    fn run_in_floating_point(&self, seed: u64) -> Result<(Report, bool)> {
        let complete = |data: Dataset| data.require_complete("`markov`").map(|()| data);
        let data = complete(self.source.read_dataset()?)?;
        let given = self.read_initial_factors(&data, |path, options| {
            Ok((complete(nmf_input::read(&[path], options)?)?, ()))
        })?;
        let start = match &given {
            Some([(w, ()), (h, ())]) => {
                Start::Given(Factors { u: w.matrix.to_dense(), v: h.matrix.to_dense() })
            }
            None => Start::Made { init: self.init, rank: self.get_rank() },
        };
        let settings = Settings {
            gillis: self.preprocess.map(|Preprocess::Gillis| self.epsilon),
            certify: self.certify.then(|| self.build_chain()),
            starts: self.starts,
            seed,
            ..Settings::new(start, self.iterations.unwrap_or(200))
        };
        let run = markov::run(&data.matrix, &settings, &ProgressReporter::new("steps"))?;
        let mut report =
            present::markov::build_markov_report(&run, &settings).with_setting("input", data.hash());
        if let Some([(w, ()), (h, ())]) = given {
            report = report.with_setting("w0", w.hash()).with_setting("h0", h.hash());
        }
        Ok((report, run.passed()))
    }

    /// Runs the updates in exact rationals. Returns the report, and whether every check passed.
    fn run_in_rationals(&self, seed: u64) -> Result<(Report, bool)> {
        let (data, x) = self.source.read_exact_dataset()?;
        let (start, init) = match self.read_initial_factors(&data, nmf_input::read_exact)? {
            Some(both) => (both.map(|(_, values)| values), "given"),
            None => (markov::create_exact_start(&x, self.init, self.get_rank(), seed)?, self.init.name()),
        };
        let run = markov::run_exactly_with_progress(
            &x,
            &start,
            self.iterations.unwrap_or(2),
            &self.build_chain(),
            &ProgressReporter::new("steps"),
        )?;
        Ok((
            present::markov::build_exact_markov_report(&run, init).with_setting("input", data.hash()),
            run.passed(),
        ))
    }
}

/// Runs the multiplicative updates, and emits the report. Returns `CheckStatus::Failed` if a check of `--exact` or
/// `--certify` fails.
pub fn run_markov(arguments: MarkovArguments, global: &GlobalArguments) -> Result<CheckStatus> {
    let (report, passed) = if arguments.exact {
        arguments.run_in_rationals(global.seed)?
    } else {
        arguments.run_in_floating_point(global.seed)?
    };
    global.emit_report(report)?;
    Ok(CheckStatus::from_passed(passed))
}
