//! The result of a check: its verdict, its evidence, and how to reproduce it.

use super::{Scenario, Verdict};
use crate::experiment::select::calibration::CalibrationRecord;
use crate::experiment::select::{Planted, Settings};
use crate::experiment::{estimate, gap, markov, survey, table1};
use ndarray::Array2;
use nmf_exact::model::Model;
use nmf_exact::rational::Rational;

/// The data behind a finding, which reports show as tables and figures.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Evidence {
    /// The measured entries of Table 1, each with the published value.
    Table1(Vec<table1::Table1Entry>),
    /// λ̂ of a few models, each at several sample sizes.
    Estimates(Vec<estimate::Estimate>),
    /// λ̂ of models that differ only in the shape φ_U = φ_V, in increasing order.
    ShapeCurve(Vec<estimate::Estimate>),
    /// λ̂ in random settings.
    Survey(Vec<survey::SurveyedEstimate>),
    /// The slopes and curves of the free energies.
    Gaps(Vec<gap::Gap>),
    /// The free energies at each sample size, with section 4.1's corrections.
    Corrections(Vec<gap::Gap>),
    /// For each model, whether variational Bayes keeps a redundant component active.
    Phases(Vec<(Model, bool)>),
    /// How often each criterion found a planted rank.
    Calibration(Vec<CalibrationRecord>, Box<Settings>),
    /// Runs of the multiplicative updates in exact rationals, each with its matrix X.
    Updates(Vec<(Array2<Rational>, markov::ExactRun)>),
    /// The poster's experiments.
    Poster(Box<markov::Poster>),
}

/// A job that reproduces a finding under the same seed. Reports format it as a command.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reproduction {
    /// Proving the built-in claim file of this name.
    Proof(&'static str),
    /// Estimating λ.
    Estimate {
        /// The model and truth.
        scenario: Scenario,
        /// The sample size.
        n: u128,
        /// The number of simulated data sets.
        replicates: usize,
    },
    /// Measuring the free energies from n = 10⁹ to 10¹³.
    Gap(Scenario),
    /// Running the paper's experiment.
    Table1,
    /// Surveying generic settings.
    Survey {
        /// The number of settings.
        cases: usize,
        /// The max number of rows and of columns.
        max_size: usize,
        /// The number of simulated data sets per setting.
        replicates: usize,
    },
    /// Choosing the rank of planted matrices.
    Calibration {
        /// The designs of the planted matrices, which differ only in rank.
        designs: Vec<Planted>,
        /// The number of matrices per design.
        replicates: usize,
        /// The number of random starts at each rank.
        restarts: usize,
    },
    /// Running the poster's experiments on matrices with these numbers of rows.
    Poster(Vec<usize>),
    /// Checking this claim again, and showing its [`Evidence`].
    Evidence,
}

/// The result of checking one claim.
#[derive(Clone, Debug)]
pub struct Finding {
    /// How far the claim is established.
    pub verdict: Verdict,
    /// The computed values or the counterexample, in a few sentences.
    pub evidence: String,
    /// The ids of the `assumed` claims that the verdict depends on.
    pub assumption_ids: Vec<&'static str>,
    /// The jobs that reproduce the finding.
    pub reproductions: Vec<Reproduction>,
    /// The data for tables and figures, if any.
    pub evidence_data: Option<Evidence>,
}

impl Finding {
    /// Creates a finding without assumptions, reproductions or data.
    pub fn new(verdict: Verdict, evidence: impl Into<String>) -> Self {
        Self {
            verdict,
            evidence: evidence.into(),
            assumption_ids: Vec::new(),
            reproductions: Vec::new(),
            evidence_data: None,
        }
    }

    pub(super) fn with_evidence_data(self, evidence_data: Evidence) -> Self {
        Self { evidence_data: Some(evidence_data), ..self }
    }

    /// Appends `ids`, the ids of the `assumed` claims that the verdict depends on.
    pub(super) fn with_assumptions(mut self, ids: &[&'static str]) -> Self {
        self.assumption_ids.extend(ids);
        self
    }

    pub(super) fn with_reproductions(
        mut self,
        reproductions: impl IntoIterator<Item = Reproduction>,
    ) -> Self {
        self.reproductions.extend(reproductions);
        self
    }
}
