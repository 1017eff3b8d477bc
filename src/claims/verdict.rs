//! The possible outcomes of checking a claim.

/// How far a claim is established. Reports explain each with [`Verdict::meaning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// Proved exactly, for every value of the parameters.
    Proved,
    /// Checked exactly, on the listed instances.
    Checked,
    /// Supported by a statistical test or a numerical measurement.
    Supported,
    /// Refuted by a reproducible counterexample.
    Refuted,
    /// Failed under a threshold or an interpretation that this project chose, which is not a refutation.
    #[strum(serialize = "not reproduced")]
    NotReproduced,
    /// Misprinted in the source. The corrected statement is checked.
    Corrected,
    /// Taken from a cited theorem or a written argument, without a machine check.
    Assumed,
    /// The check was inconclusive.
    Undecided,
}

impl Verdict {
    /// The explanation shown in a report's legend.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Proved => "exactly, for every value of the parameters",
            Self::Checked => "exactly, on the instances named",
            Self::Supported => "numerically, with the stated error and test level",
            Self::Refuted => "with a witness that you can run again",
            Self::NotReproduced => {
                "it missed a threshold or a reading that is our own, which refutes nothing"
            }
            Self::Corrected => "misprinted; the repaired statement is checked",
            Self::Assumed => "rests on a cited theorem or a written argument",
            Self::Undecided => "the check could not tell",
        }
    }

    /// The name used in reports, such as `not reproduced`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns this verdict if `established`, and [`Verdict::Undecided`] otherwise.
    pub fn if_established(self, established: bool) -> Self {
        if established { self } else { Self::Undecided }
    }
}
