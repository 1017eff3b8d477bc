//! The prover's results: verdicts and counterexamples.

use super::language::{ClaimDocument, Intent, Statement};
use nmf_exact::rational::Rational;
use std::fmt;

/// A rational point at which no hypothesis is false, and the statement is false or undefined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// The name and value of each variable declared before the statement.
    pub values: Vec<(String, Rational)>,
    /// How the statement fails at the point, such as "reads 2 < 1" or "divides by zero".
    pub failure: String,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        formatter.write_str(&values.join(", "))
    }
}

/// Whether a statement holds wherever its hypotheses do.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// The kernel accepted a certificate for every link.
    Proved,
    /// Exact evaluation shows that the statement fails at a point.
    Refuted {
        /// The index of the failing link in [`Statement::links`].
        link: usize,
        /// The point at which it fails.
        witness: Counterexample,
    },
    /// The search found neither a certificate nor a counterexample.
    Undecided {
        /// The index of the first undecided link in [`Statement::links`].
        link: usize,
        /// Why the search stopped, such as a limit that it reached.
        reason: String,
    },
}

impl Verdict {
    /// `proved`, `refuted` or `undecided`.
    pub fn name(&self) -> &'static str {
        self.into()
    }
}

/// A statement and its verdict. `Display` shows the statement, the verdict and [`Self::format_detail`].
#[derive(Clone, Debug)]
pub struct StatementOutcome<'a> {
    /// The file that holds the statement.
    pub document: &'a ClaimDocument,
    /// The statement that was decided.
    pub statement: &'a Statement,
    /// The prover's result.
    pub verdict: Verdict,
    /// Whether a point that satisfies the hypotheses was found. If not, a proof may be vacuous.
    pub hypotheses_satisfiable: bool,
}

impl StatementOutcome<'_> {
    /// Whether a `claim` is proved or a `refute` is refuted.
    pub fn is_as_expected(&self) -> bool {
        matches!(
            (self.statement.intent, &self.verdict),
            (Intent::Claim, Verdict::Proved) | (Intent::Refute, Verdict::Refuted { .. })
        )
    }

    /// Describes the failing link and its counterexample, or why the search stopped. For a proof it is empty, unless
    /// the proof may be vacuous or a refutation was expected.
    pub fn format_detail(&self) -> String {
        let links = &self.statement.links;
        let describe_link = |index: usize| {
            let text = links.get(index).map_or("", |link| &link.text);
            format!("link {} of {}, {text}", index.saturating_add(1), links.len())
        };
        match &self.verdict {
            Verdict::Proved if !self.hypotheses_satisfiable => {
                "perhaps vacuously: no rational point was found that meets the hypotheses".into()
            }
            Verdict::Proved if self.statement.intent == Intent::Refute => {
                "it holds, so it cannot be refuted".into()
            }
            Verdict::Proved => String::new(),
            Verdict::Undecided { link, reason } => format!("{}: {reason}", describe_link(*link)),
            Verdict::Refuted { link, witness } => {
                let location =
                    if witness.values.is_empty() { String::new() } else { format!(" at {witness}") };
                format!("{}, {}{location}", describe_link(*link), witness.failure)
            }
        }
    }
}

impl fmt::Display for StatementOutcome<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Statement { name, line, intent, text, .. } = self.statement;
        let detail = self.format_detail();
        let word = intent.keyword();
        let colon = if detail.is_empty() { "" } else { ": " };
        write!(formatter, "line {line}: {word} {name}: {text}\n    {}{colon}{detail}", self.verdict.name())
    }
}
