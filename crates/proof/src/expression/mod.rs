//! The syntax tree of the claim language: numeric expressions and Boolean conditions.

mod domain;
mod value;

pub use value::enclose_sqrt;

use nmf_core::require;
use nmf_core::{Error, Result};
use nmf_exact::number::Number;
use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// The maximum nesting depth of an expression, with its definitions inlined.
pub const MAX_DEPTH: usize = 200;
/// The maximum degree of an expression.
const MAX_DEGREE: u64 = 64;
/// The maximum number of symbols in an expression, with its definitions inlined and its powers expanded.
const MAX_SIZE: u64 = 100_000;

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Relation {
    pub const ALL: [Self; 6] =
        [Self::Less, Self::AtMost, Self::Equal, Self::Unequal, Self::AtLeast, Self::Greater];

    /// The operator as the claim language spells it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::AtLeast => ">=",
            Self::Greater => ">",
        }
    }

    /// Whether `left relation right` holds, given `order = left.cmp(right)`.
    pub fn holds_for(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }
}

/// The operation at a node of the tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Constant(Number),
    /// A variable, by its index in the order of declaration.
    Variable(usize),
    Sum,
    Negative,
    Product,
    Reciprocal,
    Power(u32),
    /// The minimum of exactly two operands. `Max` also has two.
    Min,
    Max,
    Abs,
    Floor,
    Ceil,
    /// The remainder modulo this positive constant.
    Mod(Number),
    Sqrt,
    /// Its operands are the condition, the `then` value and the `else` value.
    If,
    Compare(Relation),
    And,
    Or,
    Not,
}

/// A call of a `let` definition, as it appears in the source.
#[derive(Debug)]
pub struct DefinitionCall {
    /// The index of the definition in the document.
    pub definition: usize,
    pub arguments: Vec<Expression>,
}

/// A node of the tree, with cached properties of its subtree.
#[derive(Debug)]
struct ExpressionNode {
    operator: Operator,
    operands: Vec<Expression>,
    depth: usize,
    degree: u64,
    size: u64,
    hash: u64,
    /// The value, if the subtree is rational arithmetic on constants.
    constant: Option<Number>,
    /// Whether it can be undefined: it has a square root, or a divisor that is not a non-zero constant.
    is_partial: bool,
    has_sqrt: bool,
}

/// An immutable, shared expression tree. The limits on depth and size make recursion over it safe.
///
/// Definitions are inlined. The original call is kept for printing, and is ignored by `Eq` and `Hash`.
#[derive(Clone, Debug)]
pub struct Expression(Arc<ExpressionNode>, Option<Arc<DefinitionCall>>);

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.hash == other.0.hash
                && self.operator() == other.operator()
                && self.operands() == other.operands())
    }
}

impl Eq for Expression {}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl ExpressionNode {
    /// Creates a node, and computes its cached properties from those of `operands`.
    fn new(operator: Operator, operands: Vec<Expression>) -> Self {
        let nodes = || operands.iter().map(|operand| &*operand.0);
        let copies = if let Operator::Power(exponent) = operator { exponent.max(1).into() } else { 1 };
        let degree = match operator {
            Operator::Variable(_) => 1,
            Operator::Product | Operator::Power(_) => copies * nodes().map(|node| node.degree).sum::<u64>(),
            _ => nodes().map(|node| node.degree).max().unwrap_or(0),
        };
        let size = match &operator {
            Operator::Constant(value) => value.bit_length().div_ceil(4),
            // A negation or a reciprocal does not count separately from the sum or product that contains it.
            Operator::Negative | Operator::Reciprocal => operands[0].size(),
            _ => 1 + copies * nodes().map(|node| node.size).sum::<u64>(),
        };
        let mut hasher = DefaultHasher::new();
        (&operator, &operands).hash(&mut hasher);
        let divides =
            operator == Operator::Reciprocal && operands[0].as_constant().is_none_or(Number::is_zero);
        let has_sqrt = operator == Operator::Sqrt || nodes().any(|node| node.has_sqrt);
        Self {
            depth: nodes().map(|node| node.depth + 1).max().unwrap_or(0),
            is_partial: divides || has_sqrt || nodes().any(|node| node.is_partial),
            hash: hasher.finish(),
            constant: None,
            operator,
            operands,
            degree,
            size,
            has_sqrt,
        }
    }

    /// Wraps the node, and caches its value if it is rational arithmetic on constants.
    fn into_expression(mut self) -> Expression {
        use Operator::{Constant, Negative, Power, Product, Reciprocal, Sum};
        let is_arithmetic =
            matches!(self.operator, Constant(_) | Sum | Negative | Product | Reciprocal | Power(_));
        if is_arithmetic
            && !self.is_partial
            && self.operands.iter().all(|operand| operand.as_constant().is_some())
        {
            self.constant = Some(self.evaluate(&[]));
        }
        Expression(Arc::new(self), None)
    }
}

impl Expression {
    pub fn constant(value: Number) -> Self {
        ExpressionNode::new(Operator::Constant(value), Vec::new()).into_expression()
    }

    /// The variable at `index` in the order of declaration.
    pub fn variable(index: usize) -> Self {
        ExpressionNode::new(Operator::Variable(index), Vec::new()).into_expression()
    }

    /// Applies `operator` to `operands`. The limits on degree, size and depth are checked before any constant is
    /// evaluated.
    pub(super) fn apply(operator: Operator, operands: Vec<Self>) -> Result<Self> {
        let side_count = if matches!(operator, Operator::Compare(_)) { 2 } else { 1 };
        let node @ ExpressionNode { degree, size, depth, .. } = ExpressionNode::new(operator, operands);
        require!(degree <= MAX_DEGREE, TooLarge, "the degree is {degree}, above the limit of {MAX_DEGREE}");
        require!(
            size <= side_count * MAX_SIZE,
            TooLarge,
            "written out, this has more than {MAX_SIZE} symbols, which is the limit"
        );
        if depth > MAX_DEPTH { Err(create_nesting_error()) } else { Ok(node.into_expression()) }
    }

    /// Builds the condition `self relation other`.
    pub fn compare(&self, relation: Relation, other: &Self) -> Self {
        ExpressionNode::new(Operator::Compare(relation), vec![self.clone(), other.clone()]).into_expression()
    }

    /// Builds the logical negation of this condition.
    pub fn negate(&self) -> Self {
        ExpressionNode::new(Operator::Not, vec![self.clone()]).into_expression()
    }

    /// Applies a variadic `operator` to one or more `operands`. A single operand is returned unchanged.
    pub fn join(operator: Operator, mut operands: Vec<Self>) -> Self {
        if operands.len() == 1 {
            operands.remove(0)
        } else {
            ExpressionNode::new(operator, operands).into_expression()
        }
    }

    /// Records that this expression is the inlined body of `call`.
    pub(super) fn with_call(self, call: DefinitionCall) -> Self {
        Self(self.0, Some(Arc::new(call)))
    }

    /// The call that this expression was inlined from, if any.
    pub fn call(&self) -> Option<&DefinitionCall> {
        self.1.as_deref()
    }

    pub fn operator(&self) -> &Operator {
        &self.0.operator
    }

    pub fn operands(&self) -> &[Self] {
        &self.0.operands
    }

    /// The number of symbols, with definitions inlined and powers expanded.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// Whether its value is Boolean and not numeric.
    pub fn is_condition(&self) -> bool {
        matches!(self.operator(), Operator::Compare(_) | Operator::And | Operator::Or | Operator::Not)
    }

    /// The cached value, if the expression is rational arithmetic on constants.
    pub fn as_constant(&self) -> Option<&Number> {
        self.0.constant.as_ref()
    }

    /// Evaluates the expression if it has no variable, no square root and no divisor that may be zero.
    pub(super) fn evaluate_if_constant(&self) -> Option<Number> {
        (self.0.degree == 0 && !self.0.is_partial).then(|| self.evaluate(&[]))
    }

    /// Replaces a deeply nested constant expression by its value, so that it does not count towards `MAX_DEPTH`.
    pub(super) fn fold_deep_constant(self) -> Self {
        self.as_constant().filter(|_| self.0.depth > MAX_DEPTH / 4).cloned().map_or(self, Self::constant)
    }

    /// Replaces each variable with index `first_index + i` by `arguments[i]`, which must exist. Fails if the result
    /// exceeds the limit on degree, size or depth.
    pub(super) fn substitute(&self, first_index: usize, arguments: &[Self]) -> Result<Self> {
        match self.operator() {
            Operator::Variable(index) if *index >= first_index => Ok(arguments[index - first_index].clone()),
            Operator::Variable(_) | Operator::Constant(_) => Ok(self.clone()),
            operator => {
                let operands =
                    self.operands().iter().map(|operand| operand.substitute(first_index, arguments));
                Self::apply(operator.clone(), operands.collect::<Result<_>>()?)
            }
        }
    }
}

/// Creates the error for an expression that exceeds `MAX_DEPTH`.
pub(super) fn create_nesting_error() -> Error {
    Error::TooLarge(format!("this is nested more than {MAX_DEPTH} deep, which is the limit").into())
}
