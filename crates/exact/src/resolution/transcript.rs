//! Formats a checked resolution tree as a list of human-readable records.

use super::algebra::{iter_powers, renumber_variables};
use super::kernel::{
    BlowUpPivot, Chart, ChartMove, ChartRule, CheckedChart, ExtendedPole, ResolutionTree, VariableRange,
};
use crate::number::Number;
use crate::polynomial::Polynomial;
use std::cmp::Reverse;
use std::collections::HashMap;

/// One chart of a resolution. A variable keeps its name through each change of coordinates.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChartRecord {
    /// The chart's path in the tree, such as `1.2.1`.
    pub label: String,
    /// The substitutions that lead here from the parent chart, in order: `y → x·y` replaces y by x·y.
    pub substitutions: Vec<String>,
    /// The Jacobian determinant of those substitutions, up to a unit.
    pub jacobian: String,
    /// The common monomial, the common factors and the remaining generators, up to units.
    pub ideal: String,
    /// The prior times all the Jacobians so far.
    pub weight: String,
    /// The variables that are not near 0, and the signs and conditions that hold.
    pub domain: Vec<String>,
    /// The rule that is applied next.
    pub rule: String,
    /// The chart's pole, or the bounds on it.
    pub pole: String,
}

/// Formats the polynomials of one chart with the user's variable names.
#[derive(Clone)]
struct ChartFormatter<'a> {
    names: &'a [String],
    /// For each variable of the chart, its index in `names`. Larger indices are variables that tubular splits added.
    original_indices: Vec<usize>,
}

/// Formats `base` to the `power`: x for 1, x² for another non-negative integer, and else as in x^(1/2).
fn format_power(base: &str, power: &Number) -> String {
    let superscript = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
    match power.to_string().chars().map(superscript).collect::<Option<String>>() {
        _ if *power == Number::ONE => base.into(),
        Some(digits) => format!("{base}{digits}"),
        None => format!("{base}^({power})"),
    }
}

/// Joins `factors` with `·`. The empty product is `1`.
fn format_product(factors: impl IntoIterator<Item = String>) -> String {
    let factors: Vec<_> = factors.into_iter().collect();
    if factors.is_empty() { "1".into() } else { factors.join("·") }
}

impl ChartFormatter<'_> {
    /// Returns the user's name for `original_index`, or δ′, δ″, … for an added variable.
    fn format_original_variable(&self, original_index: usize) -> String {
        self.names
            .get(original_index)
            .cloned()
            .unwrap_or_else(|| format!("δ{}", "′".repeat(1 + original_index - self.names.len())))
    }

    fn format_variable(&self, variable: usize) -> String {
        self.format_original_variable(self.original_indices[variable])
    }

    /// Sorts `variables`, which are indices in the chart, into the order of `names`.
    fn sort_variables(&self, variables: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut variables = Vec::from_iter(variables);
        variables.sort_by_key(|&variable| self.original_indices[variable]);
        variables
    }

    /// Joins the names of `variables` with commas, in the order of `names`.
    fn format_variable_list(&self, variables: impl IntoIterator<Item = usize>) -> String {
        Vec::from_iter(
            self.sort_variables(variables).into_iter().map(|variable| self.format_variable(variable)),
        )
        .join(", ")
    }

    /// Formats the factors of the monomial in which each variable has the exponent `power(variable)`.
    fn format_monomial(&self, power: impl Fn(usize) -> Number) -> Vec<String> {
        let used = self
            .sort_variables((0..self.original_indices.len()).filter(|&variable| !power(variable).is_zero()));
        used.into_iter()
            .map(|variable| format_power(&self.format_variable(variable), &power(variable)))
            .collect()
    }

    /// Formats a polynomial with its terms in increasing degree.
    fn format_polynomial(&self, polynomial: &Polynomial) -> String {
        let mut terms =
            renumber_variables(polynomial, |variable| self.original_indices[variable]).terms().to_vec();
        terms.sort_by_key(|term| (term.0.degree(), Reverse(term.0.clone())));
        let mut text = String::new();
        for (monomial, coefficient) in &terms {
            text += match (text.is_empty(), coefficient.sign().is_lt()) {
                (true, false) => "",
                (true, true) => "−",
                (false, false) => " + ",
                (false, true) => " − ",
            };
            let magnitude = Some(coefficient.abs())
                .filter(|magnitude| *magnitude != Number::ONE)
                .map(|magnitude| magnitude.to_string());
            text += &format_product(magnitude.into_iter().chain(iter_powers(monomial).map(
                |(original_index, power)| {
                    format_power(&self.format_original_variable(original_index), &power.into())
                },
            )));
        }
        text
    }

    /// Formats a polynomial, in brackets unless it is a single name or integer.
    fn format_as_factor(&self, polynomial: &Polynomial) -> String {
        let text = self.format_polynomial(polynomial);
        if text.chars().all(char::is_alphanumeric) && polynomial.degree() <= 1 {
            text
        } else {
            format!("({text})")
        }
    }

    /// Formats the substitution that makes `coordinate` = a·x + h the new x, where x is `variable`.
    fn format_coordinate_change(&self, variable: usize, coordinate: &Polynomial) -> String {
        let parts = coordinate.coefficients_in(variable);
        let shifted = &Polynomial::variable(variable) - &parts[0];
        let image = match parts[1].as_constant() {
            Some(coefficient) => self.format_polynomial(&shifted.scale(&(Number::ONE / coefficient))),
            None => format!("{}/{}", self.format_as_factor(&shifted), self.format_as_factor(&parts[1])),
        };
        format!("{} → {image}", self.format_variable(variable))
    }

    /// Formats the ideal as monomial · factors · ⟨generators⟩.
    fn format_ideal(&self, chart: &Chart) -> String {
        let mut factors = self.format_monomial(|variable| chart.variables[variable].order.clone());
        factors.extend(
            chart
                .factors
                .iter()
                .map(|(factor, power)| format_power(&self.format_as_factor(factor), &(*power).into())),
        );
        match &chart.generators[..] {
            [] => return "0".into(),
            [_] => {}
            all => factors.push(format!(
                "⟨{}⟩",
                Vec::from_iter(all.iter().map(|generator| self.format_polynomial(generator))).join(", ")
            )),
        }
        format_product(factors)
    }

    /// Lists the variables that are not small, the non-negative variables, the conditions and the relation.
    fn format_domain(&self, chart: &Chart) -> Vec<String> {
        let all = || 0..chart.variables.len();
        let free = self.format_variable_list(
            all().filter(|&variable| chart.variables[variable].range != VariableRange::Small),
        );
        let one_sided =
            self.format_variable_list(all().filter(|&variable| chart.variables[variable].one_sided));
        let lists = [(free, "free"), (one_sided, "≥ 0")].into_iter().filter(|list| !list.0.is_empty());
        let conditions = chart.conditions.iter().map(|condition| {
            (self.format_polynomial(&condition.polynomial), if condition.positive { "> 0" } else { "≠ 0" })
        });
        let relation = chart.relation.iter().map(|relation| (self.format_polynomial(relation), "= 0"));
        lists.chain(conditions).chain(relation).map(|(left, right)| format!("{left} {right}")).collect()
    }

    fn format_rule(&self, chart: &Chart, rule: &ChartRule) -> String {
        match rule {
            ChartRule::Unresolved => "bounded only".into(),
            ChartRule::NormalCrossings { divisors, .. } if divisors.is_empty() => "monomial".into(),
            ChartRule::NormalCrossings { .. } => "normal crossings".into(),
            ChartRule::SeparateProduct => format!(
                "product with the powers of {}",
                self.format_variable_list(chart.isolated_variables())
            ),
            ChartRule::SeparateSum(_) => "sum of two parts".into(),
            ChartRule::Split { coordinate: surface, .. } | ChartRule::TubularSplit { surface, .. } => {
                format!("split at {} = 0", self.format_polynomial(surface))
            }
            ChartRule::Scale { variable, .. } => format!("scale {}", self.format_variable(*variable)),
            ChartRule::BlowUp(centre) => {
                format!("blow up {}", self.format_variable_list(centre.iter().map(|entry| entry.0)))
            }
        }
    }

    /// Formats (substitutions, Jacobian) for each child chart of `rule`, in order. A rule that substitutes nothing
    /// gives two entries, even if it has fewer children.
    fn format_child_substitutions(&self, chart: &Chart, rule: &ChartRule) -> Vec<(Vec<String>, String)> {
        let format_complement = |surface| vec![format!("{} ≠ 0", self.format_polynomial(surface))];
        let substitutions = match rule {
            ChartRule::Unresolved
            | ChartRule::NormalCrossings { .. }
            | ChartRule::SeparateProduct
            | ChartRule::SeparateSum(_) => vec![Vec::new(); 2],
            ChartRule::Split { variable, coordinate } => {
                let moved = (*coordinate != Polynomial::variable(*variable))
                    .then(|| self.format_coordinate_change(*variable, coordinate));
                vec![
                    moved
                        .into_iter()
                        .chain([format!("{} near 0", self.format_variable(*variable))])
                        .collect(),
                    format_complement(coordinate),
                ]
            }
            ChartRule::TubularSplit { surface, direction } => {
                let moved = |(variable, component): &(usize, Polynomial)| {
                    let image = &Polynomial::variable(*variable)
                        + &(component * &Polynomial::variable(chart.variables.len()));
                    format!("{} → {}", self.format_variable(*variable), self.format_polynomial(&image))
                };
                vec![direction.iter().map(moved).collect(), format_complement(surface)]
            }
            ChartRule::Scale { variable, degrees } => chart
                .list_scaled_values(*variable, degrees)
                .iter()
                .map(|value| vec![format!("{} → {value}", self.format_variable(*variable))])
                .collect(),
            ChartRule::BlowUp(centre) => {
                let degree = Number::from(centre.iter().map(|entry| entry.1).sum::<usize>() - 1);
                let chart_of = |pivot: BlowUpPivot| {
                    let y = centre[pivot.position].0;
                    let image = |&(variable, weight): &(usize, usize)| {
                        let name = self.format_variable(variable);
                        let power = format_power(&self.format_variable(y), &weight.into());
                        let image = if variable == y {
                            format!("{}{power}", if pivot.negative { "−" } else { "" })
                        } else {
                            format!("{power}·{name}")
                        };
                        (image != name).then(|| format!("{name} → {image}"))
                    };
                    let mut centre = centre.clone();
                    centre.sort_by_key(|entry| self.original_indices[entry.0]);
                    (
                        centre.iter().filter_map(image).collect(),
                        format_power(&self.format_variable(y), &degree),
                    )
                };
                return chart.list_pivots(centre).into_iter().map(chart_of).collect();
            }
        };
        substitutions.into_iter().map(|child| (child, "1".into())).collect()
    }
}

/// Formats the pole if it is decided, and else the bounds on λ.
fn format_pole(checked: &CheckedChart) -> String {
    match (&checked.bounds.lower, &checked.bounds.upper) {
        (ExtendedPole::Infinite, _) => "no zero".into(),
        (ExtendedPole::Finite(lambda, order), _) if checked.bounds.is_decided() => {
            format!("{lambda}, m = {}", order.0)
        }
        (ExtendedPole::Finite(lower, _), ExtendedPole::Finite(upper, _)) => format!("{lower} to {upper}"),
        (ExtendedPole::Finite(lower, _), ExtendedPole::Infinite) => format!("≥ {lower}"),
    }
}

/// The records of a tree traversal.
#[derive(Default)]
struct Transcript {
    records: Vec<ChartRecord>,
    /// The label at which each shared subtree was first recorded.
    labels: HashMap<*const CheckedChart, String>,
}

impl Transcript {
    /// Appends the records of `tree` in preorder; `label` is its path, such as `1.2`. A subtree that is already
    /// recorded gives a single reference. `incoming` holds the substitutions and the Jacobian from the parent chart.
    fn record_subtree(
        &mut self,
        label: String,
        incoming: (Vec<String>, String),
        mut formatter: ChartFormatter,
        tree: &ResolutionTree,
        checked: &CheckedChart,
    ) {
        let (mut substitutions, jacobian) = incoming;
        substitutions.extend(tree.moves.iter().filter_map(|step| match step {
            ChartMove::ChangeCoordinate { variable, coordinate } => {
                Some(formatter.format_coordinate_change(*variable, coordinate))
            }
            ChartMove::ScaleToOrigin(_) => Some("scale towards 0".into()),
            ChartMove::Factor(_) | ChartMove::Combine { .. } | ChartMove::DropGenerators => None,
        }));
        formatter.original_indices =
            tree.renaming.iter().map(|&variable| formatter.original_indices[variable]).collect();
        let chart = &checked.chart;
        let rule = &tree.branch.rule;
        let first = self.labels.entry(checked).or_insert_with(|| label.clone());
        let is_repeat = *first != label && !tree.branch.children.is_empty();
        self.records.push(ChartRecord {
            label: label.clone(),
            substitutions,
            jacobian,
            ideal: formatter.format_ideal(chart),
            weight: format_product(
                formatter.format_monomial(|variable| chart.variables[variable].weight.clone()),
            ),
            domain: formatter.format_domain(chart),
            rule: if is_repeat { format!("as {first}, renamed") } else { formatter.format_rule(chart, rule) },
            pole: format_pole(checked),
        });
        if is_repeat {
            return;
        }
        // Reserve an index for the variable that a tubular split adds.
        formatter.original_indices.push(
            formatter
                .original_indices
                .iter()
                .map(|original_index| original_index + 1)
                .fold(formatter.names.len(), Ord::max),
        );
        let children = formatter
            .format_child_substitutions(chart, rule)
            .into_iter()
            .zip(tree.branch.children.iter().zip(&checked.children));
        for (index, (incoming, (tree, checked))) in children.enumerate() {
            self.record_subtree(format!("{label}.{}", index + 1), incoming, formatter.clone(), tree, checked);
        }
    }
}

/// Builds one record for each chart of the tree, in preorder.
pub fn build_records(tree: &ResolutionTree, checked: &CheckedChart, names: &[String]) -> Vec<ChartRecord> {
    let mut transcript = Transcript::default();
    let names = ChartFormatter { names, original_indices: (0..names.len()).collect() };
    transcript.record_subtree("1".into(), (Vec::new(), "1".into()), names, tree, checked);
    transcript.records
}
