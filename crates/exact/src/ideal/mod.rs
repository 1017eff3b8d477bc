//! The learning coefficient (real log canonical threshold) of a sum of squared polynomials, computed exactly.

mod limits;
mod models;
mod names;
mod parse;
mod product;

pub use super::newton::Pole;
pub use super::resolution::{ChartRecord, DEFAULT_STEPS, Resolution};
#[doc(hidden)]
pub use product::PowerProduct;

use super::newton;
use super::number::Number;
use super::polynomial::Polynomial;
use super::resolution::kernel::{Chart, ChartVariable, VariableRange};
use nmf_core::{Error, Progress, Result, Silent, require, require_parameter};
use parse::{GeneratorParser, quote_excerpt};

/// Computes the learning coefficient at the origin of Σ generator².
///
/// ```
/// let cusp = nmf_exact::ideal::learning_coefficient(&["x^2 - y^3"])?;
/// assert_eq!(cusp.pole().map(|pole| pole.lambda.to_string()), Some("5/12".into()));
/// # Ok::<(), nmf_core::Error>(())
/// ```
pub fn learning_coefficient(generators: &[impl AsRef<str>]) -> Result<Resolution> {
    WeightedIdeal::parse(generators, "1")?.resolve()
}

/// A polynomial ideal over named variables, with a monomial weight (the prior) and a range for each variable.
///
/// ```
/// use nmf_exact::ideal::WeightedIdeal;
///
/// // With x ≥ 0 the ideal is (x, y², yz), and λ = 1/2 + 3/8.
/// let pole = WeightedIdeal::parse(&["x + y^2", "y*z"], "z^(-1/2)")?.positive(&["x", "z"])?.pole()?;
/// assert_eq!((pole.lambda.to_string(), pole.multiplicity), ("7/8".into(), 1));
/// # Ok::<(), nmf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct WeightedIdeal {
    /// The names of the variables, in order of first use.
    pub variables: Vec<String>,
    /// The generators, in factored form.
    #[doc(hidden)]
    pub generators: Vec<PowerProduct>,
    /// Each variable's weight and range.
    #[doc(hidden)]
    pub domain: Vec<ChartVariable>,
}

impl WeightedIdeal {
    /// Parses the generators and the weight. An item of `generators` may hold several, separated by commas. `weight`
    /// is a monomial, and `1` means no weight.
    pub fn parse(generators: &[impl AsRef<str>], weight: &str) -> Result<Self> {
        let mut parser = GeneratorParser::new();
        let mut products = Vec::new();
        let texts = generators.iter().flat_map(|item| item.as_ref().split(','));
        for text in texts.filter(|text| !text.trim().is_empty()) {
            let product = parser.parse("generator", text)?;
            let text = quote_excerpt(text);
            let mut powers =
                product.powers.values().chain(product.factors.iter().map(|factor| &factor.1)).peekable();
            require!(
                powers.peek().is_some(),
                Data,
                "the generator {text} is a constant, so there is no zero and no pole"
            );
            require!(
                powers.all(|power| power.sign().is_gt()),
                Data,
                "the generator {text} has a negative power, or divides by a variable"
            );
            products.push(product);
        }
        require!(!products.is_empty(), Data, "an ideal needs a generator");
        let prior = parser.parse("⟦weight⟧", weight)?;
        require_parameter!(prior.factors.is_empty(), "weight", "{} is not a monomial", quote_excerpt(weight));
        require_parameter!(
            prior.powers.values().all(|power| *power > -Number::ONE),
            "weight",
            "{} has a power of -1 or less, so it has no integral at the origin",
            quote_excerpt(weight)
        );
        names::reject_ambiguous_names(&parser.names)?;
        let mut domain = vec![ChartVariable::unmarked(VariableRange::Small); parser.names.len()];
        prior.powers.into_iter().for_each(|(variable, power)| domain[variable].weight = power);
        Self::new(parser.names, products, domain)
    }

    /// Creates the ideal, and checks the size limits unless it is monomial.
    fn new(
        variables: Vec<String>,
        generators: Vec<PowerProduct>,
        domain: Vec<ChartVariable>,
    ) -> Result<Self> {
        let ideal = Self { variables, generators, domain };
        if !ideal.is_monomial() {
            limits::check_variable_count(ideal.domain.len())?;
            limits::check_term_count(
                ideal.build_chart()?.ideal().map(|polynomial| polynomial.terms().len()).sum(),
            )?;
        }
        Ok(ideal)
    }

    /// Restricts the named variables to non-negative values.
    pub fn positive(self, names: &[impl AsRef<str>]) -> Result<Self> {
        self.update_variables("positive", names, |variable| variable.one_sided = true)
    }

    /// Lets the named variables take any value, not only those near 0. The pole is then the dominant one over all
    /// points.
    pub fn anywhere(self, names: &[impl AsRef<str>]) -> Result<Self> {
        self.update_variables("anywhere", names, |variable| variable.range = VariableRange::Free)
    }

    /// Applies `change` to each variable in `names`. An unknown name gives an `Error::Parameter` named `parameter`.
    fn update_variables(
        mut self,
        parameter: &str,
        names: &[impl AsRef<str>],
        change: fn(&mut ChartVariable),
    ) -> Result<Self> {
        for name in names.iter().map(|name| name.as_ref().trim()) {
            let named = self.variables.iter().zip(&mut self.domain).find(|(known, _)| *known == name);
            let Some((_, variable)) = named else {
                return Err(Error::parameter(
                    parameter,
                    None,
                    format!("names {}, which is not a variable", quote_excerpt(name)),
                ));
            };
            change(variable);
        }
        Ok(self)
    }

    /// Whether every generator is written as a product of powers of variables, with no polynomial factor.
    fn is_monomial(&self) -> bool {
        self.generators.iter().all(|generator| generator.factors.is_empty())
    }

    /// Builds the root chart of the resolution. A single generator keeps its factorisation; several are expanded.
    pub(crate) fn build_chart(&self) -> Result<Chart> {
        let mut chart = Chart { variables: self.domain.clone(), ..Chart::default() };
        if let [only] = &self.generators[..] {
            only.powers.iter().for_each(|(&variable, power)| chart.variables[variable].order = power.clone());
            (chart.factors, chart.generators) = (only.to_integer_powers()?, vec![Polynomial::one()]);
        } else {
            let budget = &mut product::create_expansion_budget();
            chart.generators =
                self.generators.iter().map(|generator| generator.expand(budget)).collect::<Result<_>>()?;
        }
        Ok(chart)
    }

    /// Fails if a generator is a non-zero constant once the variables that range near 0 are set to 0, as there is then
    /// no pole.
    pub fn check_generators_vanish(&self) -> Result<()> {
        let chart = Chart { variables: self.domain.clone(), ..Chart::default() };
        let is_unit = |factor: &(Polynomial, Number)| {
            chart.restrict_to_locus(&factor.0).as_constant().is_some_and(|value| !value.is_zero())
        };
        let unit = self
            .generators
            .iter()
            .position(|generator| generator.powers.is_empty() && generator.factors.iter().all(is_unit));
        let position = unit.map_or(0, |index| index + 1);
        require!(
            unit.is_none(),
            Data,
            "generator {position} is not zero at the origin, so there is no pole: shift the variables, or name some in ⟦anywhere⟧"
        );
        Ok(())
    }

    /// Computes the pole, or bounds on it, with the charts that prove them, within [`DEFAULT_STEPS`].
    pub fn resolve(&self) -> Result<Resolution> {
        self.resolve_within(DEFAULT_STEPS, &Silent)
    }

    /// Like [`Self::resolve`], within about `steps` arithmetic steps.
    pub fn resolve_within(&self, steps: u64, progress: &dyn Progress) -> Result<Resolution> {
        if self.is_monomial() {
            // A monomial ideal is most singular at the origin, and has the same pole in every orthant.
            let columns =
                self.generators.iter().map(|generator| generator.powers.clone().into_iter().collect());
            let weight: Vec<_> = self.domain.iter().map(|variable| variable.weight.clone()).collect();
            return Ok(Resolution::from_pole(newton::compute_pole(columns.collect(), &weight)?));
        }
        self.check_generators_vanish()?;
        require!(self.variables.len() == self.domain.len(), Data, "each variable needs one name");
        Resolution::search_and_check(self.build_chart()?, &self.variables, steps, progress)
    }

    /// Computes the learning coefficient and its multiplicity. Fails if [`Self::resolve`] leaves them undecided.
    pub fn pole(&self) -> Result<Pole> {
        let resolution = self.resolve()?;
        let undecided =
            || format!("the pole is undecided after {DEFAULT_STEPS} steps, and λ ≥ {}", resolution.lower());
        resolution.pole().ok_or_else(|| Error::TooLarge(undecided().into()))
    }
}

#[cfg(test)]
mod tests;
