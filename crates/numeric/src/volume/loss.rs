//! The sum of squares K of an ideal's generators, and the weight of the volume, in floating point.

use nmf_exact::ideal::WeightedIdeal;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use nmf_exact::rational::to_f64;
use nmf_exact::resolution::kernel::VariableRange;

fn number_to_f64(number: &Number) -> f64 {
    to_f64(&number.to_rational())
}

/// A list of terms. Each is a coefficient and its variables' indices, repeated according to their exponents.
struct FloatPolynomial(Vec<(f64, Vec<usize>)>);

impl FloatPolynomial {
    /// Converts `polynomial`, scaled so that the largest coefficient of the lowest degree has magnitude 1.
    fn new(polynomial: &Polynomial) -> Self {
        let min_degree = polynomial.terms()[0].0.degree();
        let lowest_terms = polynomial.terms().iter().filter(|term| term.0.degree() == min_degree);
        let scale = lowest_terms.map(|term| term.1.abs()).fold(Number::ZERO, Ord::max);
        Self(
            polynomial
                .terms()
                .iter()
                .map(|term| (number_to_f64(&(&term.1 / &scale)), term.0.factors().to_vec()))
                .collect(),
        )
    }

    /// Iterates over the value of each term at `point`.
    fn evaluate_terms<'a>(&'a self, point: &'a [f64]) -> impl Iterator<Item = f64> {
        self.0.iter().map(|(coefficient, variables)| {
            variables.iter().fold(*coefficient, |product, &variable| product * point[variable])
        })
    }

    /// Iterates over the radii at which each higher-degree term becomes as large as the largest lowest-degree term,
    /// when every variable equals that radius.
    fn iter_crossovers(&self) -> impl Iterator<Item = f64> {
        let min_degree = self.0[0].1.len();
        self.0
            .iter()
            .filter(move |term| term.1.len() > min_degree)
            .map(move |term| term.0.abs().powf(-1.0 / (term.1.len() - min_degree) as f64))
    }
}

/// The open interval over which one variable ranges, and its weight.
pub struct VariableDomain {
    pub low: f64,
    pub high: f64,
    /// The power of |x| in the weight.
    pub power: f64,
}

/// The loss K = Σ generator², on a box around the origin.
pub struct SumOfSquares {
    /// Each generator's factors, with their powers.
    generators: Vec<Vec<(FloatPolynomial, f64)>>,
    pub domains: Vec<VariableDomain>,
    /// The half-width of the box for the variables that are restricted to a neighbourhood of 0.
    pub radius: f64,
}

impl SumOfSquares {
    /// Converts the generators of `ideal` to floating point, rescaling each factor, and chooses the box to sample.
    pub fn new(ideal: &WeightedIdeal) -> Self {
        let generators = ideal.generators.iter().map(|product| {
            let variables = product.powers.iter().map(|(&variable, power)| {
                (FloatPolynomial::new(&Polynomial::variable(variable)), number_to_f64(power))
            });
            variables
                .chain(
                    product
                        .factors
                        .iter()
                        .map(|(factor, power)| (FloatPolynomial::new(factor), number_to_f64(power))),
                )
                .collect()
        });
        let generators: Vec<Vec<_>> = generators.collect();
        let crossovers = || generators.iter().flatten().flat_map(|factor| factor.0.iter_crossovers());
        // The box must exclude zeros that are not connected to the origin. They start where higher terms
        // match the lowest.
        let radius = crossovers().fold(1.0, f64::min) / 4.0;
        let outer_radius = 2.0 * crossovers().fold(1.0, f64::max);
        let domains = ideal.domain.iter().map(|variable| {
            let high = if variable.range == VariableRange::Small { radius } else { outer_radius };
            VariableDomain {
                low: if variable.one_sided { 0.0 } else { -high },
                high,
                power: number_to_f64(&variable.weight),
            }
        });
        Self { generators, domains: domains.collect(), radius }
    }

    /// Computes ln K, with the value of each polynomial factor given by `evaluate_factor`.
    fn compute_log_loss_with(&self, evaluate_factor: impl Fn(&FloatPolynomial) -> f64) -> f64 {
        let power = |(terms, power): &(FloatPolynomial, f64)| {
            if *power == 1.0 { evaluate_factor(terms) } else { evaluate_factor(terms).abs().powf(*power) }
        };
        let sum: f64 =
            self.generators.iter().map(|factors| factors.iter().map(power).product::<f64>().powi(2)).sum();
        if sum > 1e-250 {
            return sum.ln();
        }
        // High powers underflow. The largest square is within a constant factor of the sum.
        let ln = |(terms, power): &(FloatPolynomial, f64)| 2.0 * power * evaluate_factor(terms).abs().ln();
        self.generators.iter().map(|factors| factors.iter().map(ln).sum()).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Computes ln K at `point`.
    pub fn compute_log_loss(&self, point: &[f64]) -> f64 {
        self.compute_log_loss_with(|terms| terms.evaluate_terms(point).sum())
    }

    /// Computes an upper bound on ln K, by moving each factor away from 0 by far more than its rounding
    /// error.
    pub fn compute_log_loss_bound(&self, point: &[f64]) -> f64 {
        self.compute_log_loss_with(|terms| {
            terms.evaluate_terms(point).sum::<f64>().abs()
                + 1e-13 * terms.evaluate_terms(point).map(f64::abs).sum::<f64>()
                + 1e-280
        })
    }

    /// Computes ln of the weight, which is −∞ outside the box.
    pub fn compute_log_weight(&self, point: &[f64]) -> f64 {
        let log_factor = |(domain, &x): (&VariableDomain, &f64)| match domain.power {
            _ if x <= domain.low || x >= domain.high || x == 0.0 => f64::NEG_INFINITY,
            0.0 => 0.0,
            power => power * x.abs().ln(),
        };
        self.domains.iter().zip(point).map(log_factor).sum()
    }
}
