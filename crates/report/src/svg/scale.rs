//! The range, ticks and tick labels of an axis.

use crate::{PlotAxis, replace_control_characters};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use std::ops::Range;

const MAX_TICKS: usize = 10;
/// The maximum number of category labels, which is what fits on a vertical axis.
const MAX_CATEGORY_TICKS: usize = 22;
/// The number of characters after which a category label is truncated.
const MAX_CATEGORY_LENGTH: usize = 20;
/// The padding at each end of an axis, as a fraction of the data's range.
const MARGIN: f64 = 0.04;

/// A linear or logarithmic axis. One type covers both, so that one chart type handles every combination.
#[derive(Clone)]
pub struct AxisScale {
    logarithmic: bool,
    /// The lower end of the range. Like `high`, it is a base-10 logarithm on a logarithmic scale.
    low: f64,
    high: f64,
    ticks: Vec<f64>,
    categories: Vec<String>,
}

/// Converts the digits and sign of `exponent` to Unicode superscripts.
fn format_superscript(exponent: &str) -> String {
    let raised = |sign| "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().nth("0123456789-".find(sign)?);
    exponent.chars().filter_map(raised).collect()
}

/// Returns at most `MAX_TICKS` evenly spaced round values in `range`.
fn compute_linear_ticks(range: Range<f64>) -> Vec<f64> {
    RangedCoordf64::from(range).key_points(MAX_TICKS)
}

/// Places ticks between 10^`low` and 10^`high` at powers of ten, or more densely if there are fewer than three.
fn compute_logarithmic_ticks(low: f64, high: f64) -> Vec<f64> {
    let ticks = |mantissas: &[f64], decade_step: i32| -> Vec<f64> {
        let powers = (low.floor() as i32..=high as i32).filter(|power| power % decade_step == 0);
        let ticks = powers.flat_map(|power| mantissas.iter().map(move |digit| digit * 10f64.powi(power)));
        ticks.filter(|tick| (low..=high).contains(&tick.log10())).collect()
    };
    let decade_step = ((high - low) / MAX_TICKS as f64).ceil() as i32;
    let decades = ticks(&[1.0], decade_step.max(1));
    if decades.len() >= 3 {
        return decades;
    }
    let doublings = (-3..8).map(|power| 2f64.powi(power)).filter(|tick| (low..=high).contains(&tick.log10()));
    let choices =
        [(ticks(&[1.0, 2.0, 5.0], 1), 4), (doublings.collect(), 4), (ticks(&[1.0, 2.0, 5.0], 1), 3)];
    let enough =
        choices.into_iter().find_map(|(ticks, min_count)| (ticks.len() >= min_count).then_some(ticks));
    enough.unwrap_or_else(|| compute_linear_ticks(10f64.powf(low)..10f64.powf(high)))
}

impl AxisScale {
    /// Whether `value` can be plotted on `axis`: its magnitude is below 10³⁰⁰, and on a logarithmic axis it is above
    /// 10⁻³⁰⁰.
    pub fn can_show(axis: &PlotAxis, value: f64) -> bool {
        value.abs() < 1e300 && (!axis.logarithmic || value > 1e-300)
    }

    /// Chooses a range that contains every plottable one of `values`, and its ticks.
    pub fn from_values(axis: &PlotAxis, values: impl Iterator<Item = f64>) -> Self {
        let named =
            [-0.4, axis.categories.len() as f64 - 0.6].into_iter().filter(|_| !axis.categories.is_empty());
        let values: Vec<_> = values.chain(named).filter(|value| Self::can_show(axis, *value)).collect();
        let transformed = values.iter().map(|value| if axis.logarithmic { value.log10() } else { *value });
        let low = transformed.clone().reduce(f64::min).unwrap_or(0.0);
        let high = transformed.reduce(f64::max).unwrap_or(1.0);
        let is_degenerate = high - low <= 1e-9 * high.abs().max(1e-90);
        let margin = match is_degenerate {
            true if axis.logarithmic || high.abs() < 1e-90 => 1.0,
            true => high.abs() / 2.0,
            false => MARGIN * (high - low),
        };
        let low = low - margin;
        let high = high + margin;
        let mut ticks = if axis.logarithmic {
            compute_logarithmic_ticks(low, high)
        } else {
            compute_linear_ticks(low..high)
        };
        // Integer data, such as ranks, get only integer ticks.
        let is_integer =
            |value: &f64| (value - value.round()).abs() < 1e-9 && (*value == 0.0 || value.abs() > 0.5);
        if values.iter().all(is_integer) && ticks.iter().any(is_integer) {
            ticks.retain(is_integer);
        }
        if !axis.categories.is_empty() {
            ticks = (0..axis.categories.len())
                .step_by(axis.categories.len().div_ceil(MAX_CATEGORY_TICKS))
                .map(|tick| tick as f64)
                .collect();
        }
        let truncate = |name: &String| match name.char_indices().nth(MAX_CATEGORY_LENGTH) {
            Some((end, _)) => format!("{}…", replace_control_characters(&name[..end])),
            None => replace_control_characters(name).to_string(),
        };
        Self {
            logarithmic: axis.logarithmic,
            low,
            high,
            ticks,
            categories: axis.categories.iter().map(truncate).collect(),
        }
    }

    /// Repeatedly drops every other tick, until the labels fit side by side in `max_width` characters or at most two
    /// ticks remain.
    pub fn thin_ticks(mut self, max_width: usize) -> Self {
        while self.ticks.len() > 2 && self.ticks.len() * (self.max_label_width() + 2) > max_width {
            self.ticks = self.ticks.into_iter().step_by(2).collect();
        }
        self
    }

    /// The length in characters of the longest tick label.
    pub fn max_label_width(&self) -> usize {
        self.ticks.iter().map(|tick| self.format_ext(tick).chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for AxisScale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    /// Maps `value` to a canvas coordinate. A value outside the range is clamped, as for an error bar that crosses
    /// zero on a logarithmic scale.
    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let transformed = if self.logarithmic { value.max(0.0).log10() } else { *value };
        let fraction = ((transformed - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        from + (fraction * f64::from(to - from)).round() as i32
    }

    /// Returns the ticks for the major grid lines, and none for the minor ones.
    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        if self.logarithmic { 10f64.powf(self.low)..10f64.powf(self.high) } else { self.low..self.high }
    }
}

impl ValueFormatter<f64> for AxisScale {
    /// Formats a tick label: a category, a decimal, or scientific notation if the axis has extreme magnitudes.
    fn format_ext(&self, tick: &f64) -> String {
        if let Some(name) = self.categories.get(*tick as usize) {
            return name.clone();
        }
        let largest = self.ticks.iter().fold(0.0, |max, tick| tick.abs().max(max));
        let positional = if self.logarithmic {
            self.ticks.iter().all(|tick| (0.999e-3..1e5).contains(tick))
        } else {
            (1e-3..1e7).contains(&largest)
        };
        // Rounding to twelve digits removes the floating-point error of the tick positions.
        let rounded = if !self.logarithmic && tick.abs() <= 1e-12 * largest { 0.0 } else { *tick };
        let rounded: f64 = format!("{rounded:.11e}").parse().expect("a float reads back");
        let scientific = format!("{rounded:e}");
        let label = match scientific.split_once('e') {
            Some(("1", exponent)) if !positional => format!("10{}", format_superscript(exponent)),
            Some((digits, exponent)) if !positional && rounded != 0.0 => {
                format!("{digits}×10{}", format_superscript(exponent))
            }
            _ => rounded.to_string(),
        };
        label.replace('-', "−")
    }
}
