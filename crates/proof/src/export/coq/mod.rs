//! Export of verdicts as Coq theorems, whose checking depends on neither the search nor the kernel.

mod notation;
mod replay;
mod simplify;

use super::{get_file_stem, reserve_unique_name};
use crate::expression::{Expression, Relation};
use crate::language::DeclaredVariable;
use crate::outcome::{Counterexample, StatementOutcome, Verdict};
use crate::sequent::{CheckedResult, Sequent};
use nmf_exact::number::Number;
use notation::{
    CoqPrecedence, CoqPrinter, CoqSymbols, PrintStyle, format_constant, format_nested_calls,
    visit_subexpressions,
};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashSet};

const PRELUDE: &str = include_str!("prelude.v");

/// The contents of a `.v` file.
#[derive(Clone, Debug)]
pub struct CoqScript {
    /// The source text for `coqc`.
    pub text: String,
    /// The names of the statements that have no theorem in the script, such as undecided ones.
    pub omitted: Vec<String>,
}

/// Formats a theorem for each proved statement and the negation of each refuted one. All `outcomes` must belong to
/// one document.
fn export_coq_script(outcomes: &[StatementOutcome]) -> CoqScript {
    let mut text = String::from(PRELUDE);
    let mut omitted = Vec::new();
    let Some(&StatementOutcome { document, .. }) = outcomes.first() else {
        return CoqScript { text, omitted };
    };
    let mut symbols = CoqSymbols::new(document);
    for index in collect_used_definitions(outcomes) {
        text += &format!("\n{}", symbols.format_definition(index));
    }
    let names: Vec<_> =
        outcomes.iter().map(|outcome| symbols.reserve_name(&outcome.statement.name)).collect();
    let theorem = |(outcome, name): (&StatementOutcome, &String)| {
        let sequent = Sequent::from_statement(document, outcome.statement);
        let writer = TheoremWriter {
            symbols: &symbols,
            real_variables: symbols.format_real_variables(sequent.variables.len()),
        };
        match &outcome.verdict {
            Verdict::Proved => writer.format_proof(&format!("Theorem {name}"), &sequent),
            Verdict::Refuted { witness, .. } => writer.format_refutation(name, &sequent, witness),
            Verdict::Undecided { .. } => None,
        }
    };
    let theorems: Vec<_> = outcomes.par_iter().zip(&names).map(theorem).collect();
    for (StatementOutcome { statement, verdict, .. }, theorem) in outcomes.iter().zip(theorems) {
        let absence = if theorem.is_none() { ", and has no theorem here" } else { "" };
        text +=
            &format!("\n(* The statement of line {} is {}{absence}. *)\n", statement.line, verdict.name());
        text += theorem.as_deref().unwrap_or_default();
        omitted.extend(theorem.is_none().then(|| statement.name.clone()));
    }
    CoqScript { text, omitted }
}

/// Returns a file name and a script for each document in `outcomes`. The script has a theorem for each proved
/// statement and the negation of each refuted one. The name is a valid Coq module name: `appendix-c.claims` gives
/// `appendix_c.v`.
pub fn export_coq_scripts<'a>(
    outcomes: &'a [StatementOutcome],
) -> impl Iterator<Item = (String, CoqScript)> + 'a {
    let mut taken = HashSet::new();
    outcomes.chunk_by(|x, y| std::ptr::eq(x.document, y.document)).map(move |file| {
        let name = get_file_stem(file[0].document).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let prefix = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "claims_" };
        (reserve_unique_name(&format!("{prefix}{name}"), '_', &mut taken) + ".v", export_coq_script(file))
    })
}

/// Returns the indices of the definitions that the statements and the document's assumptions use, directly or
/// transitively. Panics if `outcomes` is empty.
fn collect_used_definitions(outcomes: &[StatementOutcome]) -> BTreeSet<usize> {
    let document = outcomes[0].document;
    let statements = outcomes.iter().map(|outcome| outcome.statement);
    let links = statements.flat_map(|statement| statement.links.iter().chain(&statement.given));
    let mut queue: Vec<_> = links.chain(&document.assumptions).map(|link| link.condition.clone()).collect();
    let mut used = BTreeSet::new();
    while let Some(expression) = queue.pop() {
        visit_subexpressions(&expression, &mut |part| {
            let new = part.call().filter(|call| used.insert(call.definition));
            queue.extend(new.map(|call| document.names.definitions[call.definition].body.clone()));
        });
    }
    used
}

/// Formats the theorem of one statement.
struct TheoremWriter<'a> {
    symbols: &'a CoqSymbols<'a>,
    /// The statement's variables as Coq terms of type `R`.
    real_variables: Vec<String>,
}

impl TheoremWriter<'_> {
    /// Formats a hypothesis or a goal, with definitions called by name.
    fn format_condition(&self, condition: &Expression) -> String {
        CoqPrinter { variables: &self.real_variables, style: PrintStyle::Named(self.symbols) }
            .format_expression(condition)
            .into_operand(CoqPrecedence::Negation)
    }

    /// Formats the sequent as `forall variables, hypotheses -> goals`.
    fn format_statement(&self, sequent: &Sequent) -> String {
        let binders = self.symbols.format_binders(0..self.real_variables.len());
        let binders = if binders.is_empty() { binders } else { format!("forall{binders},\n  ") };
        let hypotheses: String = sequent
            .hypotheses
            .iter()
            .map(|hypothesis| self.format_condition(hypothesis) + " ->\n  ")
            .collect();
        let goals: Vec<_> = sequent.goals().map(|goal| self.format_condition(goal)).collect();
        format!("{binders}{hypotheses}{}", goals.join(" /\\\n  "))
    }

    /// Formats `heading`, the statement and a proof. It reruns the search on each goal to get a certificate, and
    /// returns `None` if one is not found.
    fn format_proof(&self, heading: &str, sequent: &Sequent) -> Option<String> {
        let hypothesis_count = sequent.hypotheses.len();
        let names: Vec<_> =
            (1..=hypothesis_count + sequent.goals().count()).map(|number| format!("h'{number}")).collect();
        let introduced: String = self.symbols.variables[..self.real_variables.len()]
            .iter()
            .chain(&names[..hypothesis_count])
            .map(|name| format!(" {name}"))
            .collect();
        let mut text =
            format!("{heading} :\n  {}.\nProof.\n  intros{introduced}.\n", self.format_statement(sequent));
        for (index, goal) in sequent.goals().enumerate() {
            let CheckedResult::Unsatisfiable(derivation) = sequent.decide_goal(index, goal) else {
                return None;
            };
            let proofs = [&["failure'".into()], &names[derivation.skipped_premise_count..]].concat();
            text += &format!(
                "  assert ({} : {}).\n  {{ apply refuting'; intro failure'.\n",
                names[hypothesis_count + index],
                self.format_condition(goal)
            );
            text += &(replay::format_tactics(&derivation, &self.real_variables, &proofs) + "  }\n");
        }
        Some(
            text + &format!(
                "  exact {}.\nQed.\n",
                format_nested_calls("conj", names[hypothesis_count..].to_vec())
            ),
        )
    }

    /// Formats a theorem that negates the statement. It follows from a lemma, proved like any other statement, that at
    /// `witness` the hypotheses hold and the conclusion fails. Returns `None` if no proof of that lemma is found.
    fn format_refutation(&self, name: &str, sequent: &Sequent, witness: &Counterexample) -> Option<String> {
        let values: Vec<Number> = witness.values.iter().map(|(_, value)| value.into()).collect();
        let equate_variable = |(index, value): (usize, &Number)| {
            Expression::variable(index).compare(Relation::Equal, &Expression::constant(value.clone()))
        };
        let at_witness = Sequent {
            variables: sequent.variables,
            hypotheses: values.iter().enumerate().map(equate_variable).collect(),
            requirements: Vec::new(),
            assertions: sequent
                .hypotheses
                .iter()
                .cloned()
                .chain([sequent.build_conclusion().negate()])
                .collect(),
        };
        let lemma = self.format_proof(&format!("Lemma {name}'witness"), &at_witness)?;
        let argument = |(value, variable): (&Number, &DeclaredVariable)| {
            if variable.is_integer {
                format!(" ({value})%Z")
            } else {
                format!(" {}", format_constant(value).into_operand(CoqPrecedence::Atom))
            }
        };
        let point: String = values.iter().zip(sequent.variables).map(argument).collect();
        let hypothesis_names: Vec<_> =
            (1..=sequent.hypotheses.len()).map(|number| format!("h'{number}")).collect();
        let pattern = hypothesis_names
            .iter()
            .rev()
            .fold("failure'".into(), |rest: String, name| format!("[{name} {rest}]"));
        Some(format!(
            "{lemma}\nTheorem {name} : ~ (\n  {}).\nProof.\n  intro holds'; pose proof ({name}'witness{point}{}) as {pattern}.\n  exact (failure' (holds'{point} {})).\nQed.\n",
            self.format_statement(sequent),
            " eq_refl".repeat(values.len()),
            hypothesis_names.join(" "),
        ))
    }
}
