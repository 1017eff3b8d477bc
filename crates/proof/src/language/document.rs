//! A parsed claim file: its variables, definitions, assumptions and statements.

use super::source::ClaimSource;
use crate::expression::Expression;
use std::collections::HashMap;

/// A variable of a claim file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredVariable {
    /// The declared name.
    pub name: String,
    /// Whether it was declared with `int` rather than `real`.
    pub is_integer: bool,
}

/// The meaning of a name: a `let` definition, or a declared variable.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The defined name.
    pub name: String,
    /// The expression that the name expands to.
    pub body: Expression,
    /// The names of the parameters.
    pub parameters: Vec<String>,
    /// The variable index of the first parameter in `body`. The other parameters follow it.
    pub first_parameter: usize,
    /// Whether the name was declared with `int` or `real`.
    pub is_variable: bool,
    /// Whether a later declaration may shadow it. An imported built-in file's `let` is replaceable, so that adding one
    /// there breaks no user's file.
    pub(super) is_replaceable: bool,
}

/// The variables and definitions in declaration order, with an index of the names that are in scope.
#[derive(Clone, Debug, Default)]
pub(crate) struct SymbolTable {
    pub definitions: Vec<Definition>,
    pub(super) indices: HashMap<String, usize>,
}

impl SymbolTable {
    /// Looks up `name` in the current scope, and returns its index in `definitions` and its definition.
    pub(super) fn get(&self, name: &str) -> Option<(usize, &Definition)> {
        self.indices.get(name).map(|&index| (index, &self.definitions[index]))
    }

    /// Appends a definition, which shadows any earlier one of that name.
    pub(super) fn add(&mut self, definition: Definition) {
        self.indices.insert(definition.name.clone(), self.definitions.len());
        self.definitions.push(definition);
    }
}

/// A condition that is checked separately: one comparison of a chain, or one operand of an outermost `and`.
#[derive(Clone, Debug)]
pub struct ClaimLink {
    /// The source text, on one line.
    pub text: String,
    /// The parsed condition.
    pub condition: Expression,
}

/// The verdict that the author of a statement expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// The statement holds for all values.
    Claim,
    /// The statement has a counterexample.
    Refute,
}

impl Intent {
    /// The keyword that introduces the statement: `claim` or `refute`.
    pub fn keyword(self) -> &'static str {
        if self == Self::Claim { "claim" } else { "refute" }
    }
}

/// A `claim` or `refute` statement.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The name before the colon.
    pub name: String,
    /// The line of the name, counted from 1.
    pub line: usize,
    /// Whether it is a `claim` or a `refute`.
    pub intent: Intent,
    /// The source text after the colon, on one line.
    pub text: String,
    /// The asserted conditions.
    pub links: Vec<ClaimLink>,
    /// The hypotheses after `given`.
    pub(crate) given: Vec<ClaimLink>,
    /// The number of variables declared before the statement.
    pub(super) variable_count: usize,
    /// The number of assumptions before the statement.
    pub(super) assumption_count: usize,
}

/// A parsed claim file, including the files that it imports with `use`.
#[derive(Clone, Debug)]
pub struct ClaimDocument {
    /// The location of the outermost file.
    pub source: ClaimSource,
    /// The variables, in declaration order.
    pub variables: Vec<DeclaredVariable>,
    /// The conditions of all `assume` statements, in order.
    pub assumptions: Vec<ClaimLink>,
    /// The outermost file's statements.
    pub statements: Vec<Statement>,
    pub(crate) names: SymbolTable,
}

impl ClaimDocument {
    /// The location of the outermost file.
    pub fn source(&self) -> &ClaimSource {
        &self.source
    }

    /// Looks up a variable or a definition by name.
    pub fn find_definition(&self, name: &str) -> Option<&Definition> {
        self.names.get(name).map(|(_, definition)| definition)
    }

    /// The variables declared before the statement.
    pub(crate) fn variables_of(&self, statement: &Statement) -> &[DeclaredVariable] {
        &self.variables[..statement.variable_count]
    }

    /// The assumptions before the statement.
    pub fn assumptions_of(&self, statement: &Statement) -> &[ClaimLink] {
        &self.assumptions[..statement.assumption_count]
    }

    /// The assumptions before the statement, followed by its own `given` conditions.
    pub(crate) fn hypotheses_of<'a>(&'a self, statement: &'a Statement) -> Vec<&'a ClaimLink> {
        self.assumptions_of(statement).iter().chain(&statement.given).collect()
    }
}
