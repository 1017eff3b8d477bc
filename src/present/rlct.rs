//! The report of `rlct`: the learning coefficient of an ideal, and the charts of its resolution.

use crate::present::cell::{Fields, nest_fields};
use nmf_exact::ideal::{ChartRecord, Resolution, WeightedIdeal};
use nmf_numeric::volume::VolumeEstimate;
use nmf_report::{Cell, Report, Table};

/// The max number of charts that are displayed without `all_charts`.
const MAX_DEFAULT_CHARTS: usize = 40;

fn list_chart_fields(chart: &ChartRecord) -> Fields {
    vec![
        ("chart", chart.label.as_str().into()),
        ("substitution", chart.substitutions.join(", ").into()),
        ("jacobian", chart.jacobian.as_str().into()),
        ("ideal", chart.ideal.as_str().into()),
        ("weight", chart.weight.as_str().into()),
        ("where", chart.domain.join("; ").into()),
        ("then", chart.rule.as_str().into()),
        ("pole", chart.pole.as_str().into()),
    ]
}

/// Builds a report of λ and its multiplicity, or of the bounds on λ, with the numerical `estimate` if given. With
/// `all_charts`, every chart is displayed and added to the results.
pub fn build_rlct_report(
    ideal: &WeightedIdeal,
    resolution: &Resolution,
    estimate: Option<&VolumeEstimate>,
    all_charts: bool,
) -> Report {
    let pole = resolution.pole();
    let charts = resolution.charts();
    let mut cells: Vec<(_, Cell)> = vec![
        ("lambda", pole.as_ref().map(|pole| pole.lambda.to_rational()).into()),
        ("multiplicity", pole.as_ref().map(|pole| pole.multiplicity).into()),
        ("lower", resolution.lower().to_rational().into()),
        ("upper", resolution.upper().map(|upper| upper.to_rational()).into()),
    ];
    cells.extend(
        estimate.iter().flat_map(|volume| {
            [("lambda_hat", volume.lambda.into()), ("std_error", volume.std_error.into())]
        }),
    );
    let summary = Table::of([cells.clone()], |cells| cells);
    cells
        .extend(all_charts.then(|| {
            ("charts", Cell::List(charts.iter().map(list_chart_fields).map(nest_fields).collect()))
        }));
    let title = "Learning coefficient of the generators' sum of squares";
    let mut report = Report::new("rlct", title, Table::of([cells], |cells| cells))
        .with_setting("variables", ideal.variables.clone());
    report.views.push(summary);

    let tree = Table::of(&charts, list_chart_fields)
        .with_caption("The charts, as the checker replayed them. A variable is near 0 unless it is free.");
    if charts.is_empty() {
        report = report
            .with_note("The generators are monomials, so their Newton polyhedron decides, with no chart.");
    } else if all_charts || charts.len() <= MAX_DEFAULT_CHARTS {
        report.views.push(tree);
    } else {
        report.attachments.push(Table { name: "rlct-charts".into(), ..tree });
        report = report
            .with_note(format!("The checker replayed {} charts, which `⟦charts⟧` prints.", charts.len()));
    }
    if pole.is_none() {
        let is_known = resolution.upper() == Some(resolution.lower());
        let description =
            if is_known { "λ is proved, but not its multiplicity" } else { "only the bounds are proved" };
        report = report.with_note(format!(
            "Undecided: {description}. A larger `⟦budget⟧` may decide it, and `⟦estimate⟧` measures λ."
        ));
    }
    if let Some(VolumeEstimate { radius, depth, .. }) = estimate {
        report = report.with_note(format!(
            "The estimate followed ε down by a factor of exp({depth:.0}), within {radius:.2e} of the origin."
        ));
    }
    report
}
