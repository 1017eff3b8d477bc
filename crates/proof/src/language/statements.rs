//! Parses the statements of a claim file, and the files that it imports with `use`.

use super::document::{
    ClaimDocument, ClaimLink, DeclaredVariable, Definition, Intent, Statement, SymbolTable,
};
use super::grammar::{CLAIM_SYNTAX, ClaimParser, MAX_EXPANDED_SYMBOLS};
use super::source::ClaimSource;
use crate::expression::Expression;
use nmf_core::Result;
use nmf_exact::budget::StepBudget;
use nmf_exact::syntax::{Lexer, Token};
use std::collections::{HashMap, HashSet};

/// The maximum length of a chain of `use` statements.
const MAX_USE_DEPTH: usize = 32;
/// The maximum number of variables in a document, and of parameters in a definition.
const MAX_VARIABLES: usize = 1000;

impl ClaimDocument {
    /// Reads and parses a claim file.
    pub fn read(source: ClaimSource) -> Result<Self> {
        let text = source.read_text()?;
        Self::parse(source, &text)
    }

    /// Parses `text`. Error messages name `source`, and `use` paths are relative to it.
    pub fn parse(source: ClaimSource, text: &str) -> Result<Self> {
        let document = Self {
            source: source.clone(),
            variables: Vec::new(),
            assumptions: Vec::new(),
            statements: Vec::new(),
            names: SymbolTable::default(),
        };
        let mut parser = DocumentParser {
            document,
            open_files: Vec::new(),
            finished_files: Vec::new(),
            statement_names: HashSet::new(),
            budget: StepBudget::new(MAX_EXPANDED_SYMBOLS),
            built_in_indices: HashMap::new(),
        };
        parser.parse_file(&source, text)?;
        Ok(parser.document)
    }

    /// Parses `text` as a numeric expression over the document's names. Error messages show `label` as the file name.
    pub fn parse_number(&self, label: &str, text: &str) -> Result<Expression> {
        self.parse_fragment(label, text, |parser| parser.parse_numeric())
    }

    /// Like [`Self::parse_number`], for comma-separated conditions.
    pub fn parse_conditions(&self, label: &str, text: &str) -> Result<Vec<ClaimLink>> {
        self.parse_fragment(label, text, |parser| parser.parse_links())
    }

    /// Runs `parse` on `text`, and fails unless it consumes all of it.
    fn parse_fragment<T>(
        &self,
        label: &str,
        text: &str,
        parse: fn(&mut ClaimParser) -> Result<T>,
    ) -> Result<T> {
        let lexer = &mut Lexer::new(label, text, &CLAIM_SYNTAX);
        let budget = &mut StepBudget::new(MAX_EXPANDED_SYMBOLS);
        let fragment = parse(&mut ClaimParser::new(lexer, &self.names, &[], budget))?;
        if lexer.current() == Token::End { Ok(fragment) } else { Err(lexer.reject_token("an operator")) }
    }
}

/// The state of parsing a document and its imports.
struct DocumentParser {
    document: ClaimDocument,
    /// The files being parsed, outermost first.
    open_files: Vec<ClaimSource>,
    finished_files: Vec<ClaimSource>,
    statement_names: HashSet<String>,
    /// The remainder of [`MAX_EXPANDED_SYMBOLS`].
    budget: StepBudget,
    /// The scope of the built-in files, which cannot see the user's names.
    built_in_indices: HashMap<String, usize>,
}

impl DocumentParser {
    /// Adds the contents of one file to the document.
    fn parse_file(&mut self, source: &ClaimSource, text: &str) -> Result<()> {
        self.open_files.push(source.canonicalize());
        let label = source.to_string();
        let lexer = &mut Lexer::new(&label, text, &CLAIM_SYNTAX);
        let keywords = CLAIM_SYNTAX.statement_keywords;
        while lexer.current() != Token::End {
            match keywords.iter().copied().find(|keyword| lexer.accept(keyword)) {
                Some(keyword @ ("int" | "real")) => self.parse_declaration(lexer, keyword == "int")?,
                Some("assume") => {
                    let links = self.parse_links(lexer)?;
                    self.document.assumptions.extend(links);
                }
                Some("let") => self.parse_definition(lexer)?,
                Some("claim") => self.parse_statement(lexer, Intent::Claim)?,
                Some("refute") => self.parse_statement(lexer, Intent::Refute)?,
                Some(_) => self.parse_use(lexer, source)?,
                None => {
                    let expected = format!("an operator or a new statement (`{}`)", keywords.join("`, `"));
                    return Err(lexer.reject_token(&expected));
                }
            }
        }
        self.finished_files.extend(self.open_files.pop());
        Ok(())
    }

    /// Parses comma-separated conditions over the names that are currently in scope.
    fn parse_links(&mut self, lexer: &mut Lexer) -> Result<Vec<ClaimLink>> {
        ClaimParser::new(lexer, &self.document.names, &[], &mut self.budget).parse_links()
    }

    /// Parses a name that is undeclared, or whose definition may be shadowed.
    fn parse_new_name<'a>(&self, lexer: &mut Lexer<'a>) -> Result<&'a str> {
        let start = lexer.position();
        let name = lexer.expect_name()?;
        if self.document.find_definition(name).is_some_and(|earlier| !earlier.is_replaceable) {
            return Err(lexer.create_syntax_error(start, format!("`{name}` is already declared")));
        }
        Ok(name)
    }

    /// Parses the comma-separated variables after `int` or `real`, and adds them to the document.
    fn parse_declaration(&mut self, lexer: &mut Lexer, is_integer: bool) -> Result<()> {
        loop {
            let index = self.document.variables.len();
            if index == MAX_VARIABLES {
                let message = format!("the limit is {MAX_VARIABLES} variables");
                return Err(lexer.create_limit_error(lexer.position(), message));
            }
            let name = self.parse_new_name(lexer)?.to_owned();
            self.document.names.add(Definition {
                name: name.clone(),
                body: Expression::variable(index),
                parameters: Vec::new(),
                first_parameter: index + 1,
                is_variable: true,
                is_replaceable: false,
            });
            self.document.variables.push(DeclaredVariable { name, is_integer });
            if !lexer.accept(",") {
                return Ok(());
            }
        }
    }

    /// Parses `name = X` or `name(p, q) = X`, after `let`, and adds the definition to the symbol table.
    fn parse_definition(&mut self, lexer: &mut Lexer) -> Result<()> {
        let name = self.parse_new_name(lexer)?;
        let first_parameter = self.document.variables.len();
        let mut parameters = Vec::new();
        if lexer.accept("(") {
            while parameters.is_empty() || lexer.accept(",") {
                let start = lexer.position();
                let parameter = lexer.expect_name()?;
                let is_duplicate = parameters.iter().any(|(other, _)| *other == parameter);
                if parameters.len() == MAX_VARIABLES || is_duplicate {
                    let message =
                        format!("a definition takes at most {MAX_VARIABLES} parameters, all different");
                    return Err(lexer.create_syntax_error(start, message));
                }
                parameters.push((parameter, Expression::variable(first_parameter + parameters.len())));
            }
            lexer.expect(")")?;
        }
        lexer.expect("=")?;
        let body =
            ClaimParser::new(lexer, &self.document.names, &parameters, &mut self.budget).parse_numeric()?;
        self.document.names.add(Definition {
            name: name.into(),
            body,
            parameters: parameters.iter().map(|(name, _)| (*name).into()).collect(),
            first_parameter,
            is_variable: false,
            is_replaceable: matches!(self.open_files[..], [_, .., ClaimSource::BuiltIn(_)]),
        });
        Ok(())
    }

    /// Parses `name: A, B given C, D`, after `claim` or `refute`, and adds the statement to the document. A statement
    /// of an imported file is parsed and discarded.
    fn parse_statement(&mut self, lexer: &mut Lexer, intent: Intent) -> Result<()> {
        let start = lexer.position();
        let line = lexer.line();
        let name = lexer.expect_name()?.to_owned();
        lexer.expect(":")?;
        let body_start = lexer.position();
        let links = self.parse_links(lexer)?;
        let given = if lexer.accept("given") { self.parse_links(lexer)? } else { Vec::new() };
        // An imported file contributes only its declarations, assumptions and definitions.
        if self.open_files.len() > 1 {
            return Ok(());
        }
        if !self.statement_names.insert(name.clone()) {
            return Err(
                lexer.create_syntax_error(start, format!("there is already a statement named `{name}`"))
            );
        }
        self.document.statements.push(Statement {
            name,
            line,
            intent,
            text: lexer.extract_text(body_start..lexer.previous_end()),
            links,
            given,
            variable_count: self.document.variables.len(),
            assumption_count: self.document.assumptions.len(),
        });
        Ok(())
    }

    /// Parses the file name after `use`, and imports that file unless it has been imported already.
    fn parse_use(&mut self, lexer: &mut Lexer, importer: &ClaimSource) -> Result<()> {
        let start = lexer.position();
        let Token::Quoted(name) = lexer.current() else {
            return Err(lexer.reject_token("a file name in double quotes"));
        };
        lexer.advance();
        let source = importer.resolve_relative(name);
        let canonical = source.canonicalize();
        if self.open_files.contains(&canonical) {
            return Err(lexer.create_syntax_error(start, format!("{source} uses itself, in a cycle")));
        }
        if self.open_files.len() > MAX_USE_DEPTH {
            let message = format!("files may use one another at most {MAX_USE_DEPTH} deep");
            return Err(lexer.create_limit_error(start, message));
        }
        if self.finished_files.contains(&canonical) {
            return Ok(());
        }
        let text = source.read_text().map_err(|error| lexer.locate_error(start, error))?;
        if matches!(importer, ClaimSource::BuiltIn(_)) || !matches!(source, ClaimSource::BuiltIn(_)) {
            return self.parse_file(&source, &text);
        }

        // Parse the built-in file in its own scope, then export the names that the user has not declared.
        let first_new_index = self.document.names.definitions.len();
        std::mem::swap(&mut self.document.names.indices, &mut self.built_in_indices);
        self.parse_file(&source, &text)?;
        let SymbolTable { definitions, indices } = &mut self.document.names;
        std::mem::swap(indices, &mut self.built_in_indices);
        for (index, Definition { name, is_variable, .. }) in
            definitions.iter().enumerate().skip(first_new_index)
        {
            if indices.get(name).is_none_or(|&existing| definitions[existing].is_replaceable) {
                indices.insert(name.clone(), index);
            } else if *is_variable {
                let message = format!("`{name}` is already declared, and {source} declares it too");
                return Err(lexer.create_syntax_error(start, message));
            }
        }
        Ok(())
    }
}
