//! The reports of `survey`: λ̂ or the variational slope against the exact value, in many random settings.

use super::bounds::{self, list_factor_cells};
use super::estimate;
use crate::experiment::survey::{
    CONTROL_SHIFT, LEVEL, SLOPE_TOLERANCE, SurveySetting, SurveyVerdict, SurveyedEstimate, SurveyedSlope,
    TruthFamily, count_rejections,
};
use crate::present::cell::{Fields, ToCell};
use nmf_exact::rational::to_f64;
use nmf_proof::coefficients::Enclosure;
use nmf_report::{Cell, Figure, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table};

/// Lists the truth's family, seed and factors.
fn list_truth_fields(setting: &SurveySetting) -> [(&'static str, Cell); 4] {
    let [u0, v0] = list_factor_cells(&setting.truth);
    [
        ("truth", setting.family.name().into()),
        ("truth_seed", setting.truth_seed.into()),
        ("u0", u0),
        ("v0", v0),
    ]
}

/// Lists a setting's first estimate, its truth, its rerun if any, and its verdict.
fn list_survey_fields(row: &SurveyedEstimate) -> Fields {
    let mut fields = estimate::list_estimate_fields(&row.first);
    let second = row.second.as_ref();
    fields.retain(|field| field.0 != "verdict");
    fields.extend(list_truth_fields(&row.setting));
    fields.extend([
        ("second_lambda_hat", second.map(|second| second.lambda_hat.value).into()),
        ("second_std_error", second.map(|second| second.lambda_hat.error).into()),
        ("second_converged", second.map(|second| second.converged()).into()),
        ("agreement", row.agreement.name().into()),
    ]);
    fields
}

/// Counts the verdicts per truth family and in total. Each of `rows` is a family, a verdict, and whether the
/// setting was rerun.
fn tabulate_agreement(rows: &[(TruthFamily, SurveyVerdict, bool)]) -> Table {
    let families = TruthFamily::ALL.into_iter().filter(|&family| rows.iter().any(|row| row.0 == family));
    Table::of(families.map(Some).chain([None]), |family| {
        let family_rows = || rows.iter().filter(|row| family.is_none_or(|family| row.0 == family));
        let mut cells = vec![
            ("truth", family.map_or("all", TruthFamily::name).into()),
            ("settings", family_rows().count().into()),
        ];
        cells
            .extend(SurveyVerdict::ALL.map(|verdict| {
                (verdict.name(), family_rows().filter(|row| row.1 == verdict).count().into())
            }));
        cells.push(("run again", family_rows().filter(|row| row.2).count().into()));
        cells
    })
}

/// Lists the model, prediction, measurements and verdict of a setting that was rerun.
fn list_rerun_cells(
    setting: &SurveySetting,
    prediction: &Enclosure,
    measured: impl IntoIterator<Item = (&'static str, Cell)>,
    agreement: SurveyVerdict,
) -> Fields {
    let mut cells = bounds::list_model_cells(&setting.model);
    cells.extend([("truth", setting.family.name().into()), ("theory", prediction.to_cell())]);
    cells.extend(measured);
    cells.push(("result", Cell::Badge(agreement.name().into())));
    cells
}

/// Plots λ̂ − λ against λ, where λ is replaced by its best upper bound if it is unknown.
pub(super) fn plot_residuals(rows: &[SurveyedEstimate]) -> Figure {
    let series = [("λ is known", true), ("λ is only bounded", false)].map(|(label, known)| {
        let estimates = rows
            .iter()
            .map(SurveyedEstimate::last)
            .filter(|last| last.coefficients.lambda_exact.is_some() == known);
        let points = estimates.map(|last| {
            let upper = to_f64(last.coefficients.best_upper());
            PlotPoint::with_error(upper, last.lambda_hat.value - upper, 2.0 * last.lambda_hat.error)
        });
        Series::new(label, SeriesStyle::Points, usize::from(!known), points)
    });
    Figure {
        name: "survey-differences".into(),
        title: "λ̂ against the theory".into(),
        caption: "Each setting at the largest n at which it was run, with two standard errors.".into(),
        x: PlotAxis::linear("exact λ, or its best upper bound"),
        y: PlotAxis::linear("λ̂ less that"),
        series: series.into_iter().filter(|series| !series.points.is_empty()).collect(),
    }
}

/// Sets the display tables to the non-empty ones of `agreement_table` and `reruns`, and adds the negative control.
/// `count_rejections(shift)` counts the settings that reject the theory shifted by ±[`CONTROL_SHIFT`].
fn add_tables_and_control(
    mut report: Report,
    agreement_table: Table,
    reruns: Table,
    count_rejections: impl Fn(f64) -> usize,
) -> Report {
    let [down, up] = [-CONTROL_SHIFT, CONTROL_SHIFT].map(count_rejections);
    report.views = [agreement_table, reruns].into_iter().filter(|table| !table.rows.is_empty()).collect();
    report
        .with_note(format!("Control: {down} settings reject the theory lowered by {CONTROL_SHIFT}, and {up} reject it raised by as much."))
        .with_setting("rejected_if_lowered", down)
        .with_setting("rejected_if_raised", up)
}

/// Builds the report of a survey of λ.
pub fn build_survey_report(rows: &[SurveyedEstimate]) -> Report {
    let mut report = Report::new("survey", "The exact λ in random settings", Table::of(rows, list_survey_fields))
        .with_note(format!("A setting fits if λ̂ lies between λ − (m − 1)/ln n and λ, or within the bounds where λ is not known, by a two-sided t test. One that does not at n = 10¹² runs again, longer, at n = 10²⁴, at the family-wise level {LEVEL}."))
        .with_note("`lower` and `higher`: the chains converged at both sizes, and extrapolating in 1/ln n leaves the difference. `undecided`: stuck chains or a slow crossover are not ruled out.")
        .with_setting("level", LEVEL);
    report.figures.push(plot_residuals(rows));
    let verdicts: Vec<_> =
        rows.iter().map(|row| (row.setting.family, row.agreement, row.second.is_some())).collect();
    let reruns = Table::of(rows.iter().filter(|row| row.second.is_some()), |row| {
        let measured = [
            ("λ̂ at 10¹²", row.first.lambda_hat.to_cell()),
            ("λ̂ at 10²⁴", row.last().lambda_hat.to_cell()),
            ("converged", (row.first.converged() && row.last().converged()).into()),
        ];
        list_rerun_cells(&row.setting, &row.first.coefficients.lambda, measured, row.agreement)
    });
    let reruns = reruns.with_caption("Every setting that did not fit at n = 10¹²");
    add_tables_and_control(report, tabulate_agreement(&verdicts), reruns, |shift| {
        count_rejections(rows, shift)
    })
}

/// Builds the report of a survey of the variational slope.
pub fn build_slope_survey_report(rows: &[SurveyedSlope]) -> Report {
    let results = Table::of(rows, |row| {
        let mut fields = bounds::list_coefficient_fields(&row.setting.model, &row.coefficients);
        fields.extend(list_truth_fields(&row.setting));
        fields.extend([
            ("vb_slope", row.first.into()),
            ("second_vb_slope", row.second.into()),
            ("agreement", row.classify(0.0).name().into()),
        ]);
        fields
    });
    let report = Report::new("survey-variational", "The exact variational slope in random settings", results)
        .with_note(format!("A setting fits if the slope of F̄ₙ from n = 10⁸ to 10¹⁰ lies within {SLOPE_TOLERANCE} of the exact value, or of the bounds where that is not known. One that does not runs again from 10¹¹ to 10¹³. Nothing is sampled."))
        .with_note("`lower` and `higher`: both slopes are the same. `undecided`: they differ, as when a minimum is missed or another takes over.")
        .with_setting("tolerance", SLOPE_TOLERANCE);
    let verdicts: Vec<_> =
        rows.iter().map(|row| (row.setting.family, row.classify(0.0), row.second.is_some())).collect();
    let reruns = Table::of(rows.iter().filter(|row| row.second.is_some()), |row| {
        let measured = [("first slope", row.first), ("second slope", row.last())];
        let measured = measured.map(|(title, slope)| (title, format!("{slope:.3}").into()));
        list_rerun_cells(&row.setting, &row.coefficients.vb_slope, measured, row.classify(0.0))
    });
    let count_rejections = |shift| rows.iter().filter(|row| row.classify(shift).contradicts_theory()).count();
    add_tables_and_control(
        report,
        tabulate_agreement(&verdicts),
        reruns.with_caption("Every setting that did not fit at first"),
        count_rejections,
    )
}
