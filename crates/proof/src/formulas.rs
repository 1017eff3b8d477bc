//! The closed formulas of `proofs/definitions.claims`, parsed once, so that the code evaluates the same definitions
//! that the proofs are about.

use super::expression::Expression;
use super::language::{ClaimDocument, ClaimSource};
use nmf_exact::model::Sizes;
use nmf_exact::number::Number;
use std::sync::LazyLock;

/// The body of one `let` definition.
pub struct Formula(Expression);

/// Declares `Formulas` with a field for each listed definition, and the lazily parsed `FORMULAS`.
macro_rules! formulas {
    ($($name:ident),+ $(,)?) => {
        /// Each field is the definition of that name.
        pub struct Formulas {
            $(pub $name: Formula),+
        }

        pub static FORMULAS: LazyLock<Formulas> = LazyLock::new(|| {
            let file = ClaimDocument::read(ClaimSource::BuiltIn("definitions.claims".into())).expect("a built-in file parses");
            let find = |name| Formula(file.find_definition(name).expect("the file defines it").body.clone());
            Formulas { $($name: find(stringify!($name))),+ }
        });
    };
}

formulas![
    lambda_upper,
    past_phase_line,
    lambda_vb,
    gap_lower,
    switched_off,
    switched_off_multiplicity,
    rank_one,
    sharp_term,
    rho_least,
    rho_multiplicity,
    lambda_exact,
    past_tie,
    lambda_vb_sharp,
    one_spare_multiplicity,
    zero_saving,
    vb_at_least,
    vb_at_most,
    vb_at_least_for_any,
    nonzero_minors_at_least,
    nonzero_minors_vb_at_least,
    positive_product_at_least,
    end_pull,
    end_saving,
    end_vb_saving,
    group_cost,
    grouped_rows,
    loose_zero_vb,
];

/// Values of the file's variables: M, N, H, H0, a = Mφ_U and b = Nφ_V.
pub struct FormulaContext([Number; 6]);

impl FormulaContext {
    /// Binds the variables to `sizes` and to the prior shapes φ_U and φ_V.
    pub fn new(sizes: Sizes, shape_u: &Number, shape_v: &Number) -> Self {
        let [rows, cols, rank, true_rank] =
            [sizes.rows, sizes.cols, sizes.rank, sizes.true_rank].map(Number::from);
        let a = &rows * shape_u;
        let b = &cols * shape_v;
        Self([rows, cols, rank, true_rank, a, b])
    }

    /// Evaluates a definition that has no parameters.
    pub fn evaluate(&self, formula: &Formula) -> Number {
        formula.0.evaluate(&self.0)
    }

    /// Evaluates `formula` with its parameters bound to `arguments`, in order.
    pub fn evaluate_with(&self, formula: &Formula, arguments: &[Number]) -> Number {
        formula.0.evaluate(&[&self.0, arguments].concat())
    }
}
