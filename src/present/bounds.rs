//! The report of `bounds`: the exact coefficients of a grid of models, for a generic or a given truth.

use crate::Result;
use crate::experiment::truth::Truth;
use crate::present::cell::{Fields, ToCell};
use nmf_exact::model::Model;
use nmf_exact::rational::{Rational, integer};
use nmf_proof::coefficients::{
    Coefficients, HoldsFor, PrintedValueStatus, TruthKind, TruthStructure, compute_sample_size,
};
use nmf_report::{Cell, Report, Table, TableColumn};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// Above this many rows only the raw results are built, without the display tables.
const MAX_DISPLAYED_ROWS: usize = 10_000;
/// The columns of the table that compares the paper's bounds with the sharp ones.
const PRINTED_KEYS: [&str; 8] = [
    "phase",
    "lambda_upper",
    "lambda_sharp",
    "lambda_vb",
    "lambda_vb_sharp",
    "gap_lower",
    "lambda_vb_status",
    "gap_lower_status",
];

/// Lists the model's sizes and prior shapes.
fn list_model_fields(model: &Model) -> Fields {
    let sizes = model.sizes();
    vec![
        ("rows", sizes.rows.into()),
        ("cols", sizes.cols.into()),
        ("rank", sizes.rank.into()),
        ("true_rank", sizes.true_rank.into()),
        ("phi_u", (&model.prior_u().shape).into()),
        ("phi_v", (&model.prior_v().shape).into()),
    ]
}

fn replace_keys_with_titles(fields: impl IntoIterator<Item = (&'static str, Cell)>) -> Fields {
    fields.into_iter().map(|(key, cell)| (get_column_title(key), cell)).collect()
}

/// Lists the model's sizes and prior shapes under their display titles.
pub(crate) fn list_model_cells(model: &Model) -> Fields {
    replace_keys_with_titles(list_model_fields(model))
}

/// Converts U0 and V0 to one cell each, as a list of rows.
pub(crate) fn list_factor_cells(truth: &Truth) -> [Cell; 2] {
    let (u, v) = truth.factors();
    [u, v].map(|factor| factor.outer_iter().map(|row| row.to_vec()).collect::<Vec<_>>().into())
}

/// Lists the model and its coefficients, under the keys that `bounds`, `estimate` and `gap` share. A bound's cell is
/// `Cell::Unknown` if the truth does not satisfy that bound's hypotheses.
pub fn list_coefficient_fields(model: &Model, coefficients: &Coefficients) -> Fields {
    let Coefficients { lambda, vb_slope, gap_slope, generic, .. } = coefficients;
    let if_positive = |value| coefficients.positive_factors.then_some::<&Rational>(value).into();
    let mut fields = list_model_fields(model);
    fields.extend([
        ("theta_u", (&model.prior_u().rate).into()),
        ("theta_v", (&model.prior_v().rate).into()),
        ("phase", coefficients.phase.name().into()),
        ("lambda_upper", if_positive(&coefficients.lambda_upper)),
        ("lambda_sharp", coefficients.lambda_sharp.as_ref().into()),
        ("lambda_exact", lambda.exact().into()),
        ("multiplicity", coefficients.multiplicity.into()),
        ("lambda_vb", if_positive(&coefficients.lambda_vb)),
        ("lambda_vb_sharp", if_positive(&coefficients.lambda_vb_sharp)),
        ("gap_lower", if_positive(&coefficients.gap_lower)),
        ("holds_for", lambda.exact().map(|_| lambda.holds_for.name()).into()),
        ("lambda_at_least", (&lambda.lower).into()),
        ("lambda_at_most", (&lambda.upper).into()),
        ("lambda_vb_exact", vb_slope.exact().into()),
        ("lambda_vb_holds_for", vb_slope.holds_for.name().into()),
        ("lambda_vb_at_least", (&vb_slope.lower).into()),
        ("lambda_vb_at_most", (&vb_slope.upper).into()),
        ("gap_exact", gap_slope.exact().into()),
        ("gap_holds_for", gap_slope.holds_for.name().into()),
        ("lambda_generic", generic.lambda.exact().into()),
        ("lambda_vb_generic", generic.vb_slope.exact().into()),
        ("lambda_vb_generic_at_least", (&generic.vb_slope.lower).into()),
        ("lambda_vb_generic_at_most", (&generic.vb_slope.upper).into()),
        ("gap_generic", generic.gap_slope.exact().into()),
        ("truth_kind", coefficients.truth.map(TruthKind::name).into()),
    ]);
    fields
}

/// Returns the display title of a JSON key. A key without one is its own title.
pub fn get_column_title(key: &str) -> &str {
    match key {
        "rows" => "M",
        "cols" => "N",
        "rank" => "H",
        "true_rank" => "H0",
        "phi_u" => "φ_U",
        "phi_v" => "φ_V",
        "theta_u" => "θ_U",
        "theta_v" => "θ_V",
        "lambda_upper" => "λ̄",
        "lambda_sharp" => "λ*",
        "lambda_exact" => "λ",
        "multiplicity" => "m",
        "holds_for" => "λ holds for",
        "lambda_at_least" => "λ ≥",
        "lambda_at_most" => "λ ≤",
        "lambda_vb" => "λ_vb",
        "lambda_vb_sharp" => "λ_vb*",
        "gap_lower" => "λ̲",
        "lambda_vb_status" => "λ_vb is",
        "gap_lower_status" => "λ̲ is",
        "truth_kind" => "truth",
        "error_upper" => "λ̄/n",
        "sample_size" => "n by λ̄",
        "sample_size_sharp" => "n by the best bound",
        other => other,
    }
}

/// Whether the bounds proved for this truth differ from those that hold for almost every truth.
pub(super) fn differs_from_generic(coefficients: &Coefficients) -> bool {
    let Coefficients { lambda, vb_slope, generic, .. } = coefficients;
    [(lambda, &generic.lambda), (vb_slope, &generic.vb_slope)]
        .iter()
        .any(|(proved, generic)| proved.lower != generic.lower || proved.upper != generic.upper)
}

/// Tabulates the generic values of the models for which [`differs_from_generic`] holds; `None` if there are none.
pub(super) fn tabulate_generic<'a>(
    all: impl IntoIterator<Item = (&'a Model, &'a Coefficients)>,
) -> Option<Table> {
    let mut differing: Vec<_> =
        all.into_iter().filter(|(_, coefficients)| differs_from_generic(coefficients)).collect();
    differing.dedup_by_key(|(model, _)| *model);
    let table = Table::of(differing, |(model, Coefficients { generic, .. })| {
        let mut row = list_model_cells(model);
        row.extend([
            ("generic λ", generic.lambda.to_cell()),
            ("generic F̄ slope", generic.vb_slope.to_cell()),
            ("generic gap slope", generic.gap_slope.to_cell()),
        ]);
        row
    });
    (!table.rows.is_empty()).then(|| table.with_caption("For comparison: the values for almost every truth"))
}

/// Lists the distinct notes on which values apply to these truths, in sorted order.
pub fn describe_truth_assumptions<'a>(all: impl IntoIterator<Item = &'a Coefficients>) -> Vec<String> {
    let describe = |coefficients: &Coefficients| {
        let generic = (coefficients.gap_slope.holds_for == HoldsFor::Generic).then_some(
            "A `generic` value holds for almost every truth, which vouches for no particular one. No truth with positive factors of linear rank H0 has a larger λ.",
        );
        let kind = match coefficients.truth {
            _ if !coefficients.positive_factors => Some(
                "The truth has a zero in its factors. The paper's theorems assume positive factors, so their values are left out.",
            ),
            Some(TruthKind::Deficient) => Some("The truth's linear rank is below H0, so λ* does not apply."),
            Some(TruthKind::Proportional) => Some(
                "The truth has proportional rows or columns, so with a shape below 1 its λ can lie below λ*.",
            ),
            Some(TruthKind::ZeroMinor) => {
                Some("An H0 × H0 minor of the truth is zero, so with a shape below 1 its λ can lie below λ*.")
            }
            Some(TruthKind::Generic) if differs_from_generic(coefficients) => Some(
                "The generic values hold for almost every truth, and are not proved for this one: positive factors and non-zero minors do not imply them.",
            ),
            _ => None,
        };
        generic.into_iter().chain(kind)
    };
    all.into_iter().flat_map(describe).collect::<BTreeSet<_>>().into_iter().map(String::from).collect()
}

/// Lists how the paper's λ_vb and λ̲ compare with the exact values.
fn list_status_fields(coefficients: &Coefficients) -> Fields {
    let badge =
        |status: Option<PrintedValueStatus>| status.map(|status| Cell::Badge(status.name().into())).into();
    vec![
        ("lambda_vb_status", badge(coefficients.lambda_vb_standing())),
        ("gap_lower_status", badge(coefficients.gap_lower_standing())),
        ("gap_lower_holds", coefficients.gap_lower_holds().into()),
    ]
}

/// Lists Theorem 3.2's bound λ̄/n on the generalization error at `n`, and the sample sizes at which the bound
/// reaches `target_error`.
fn list_generalization_fields(
    coefficients: &Coefficients,
    n: Option<u64>,
    target_error: Option<&Rational>,
) -> Fields {
    let printed = coefficients.positive_factors.then_some(&coefficients.lambda_upper);
    let mut fields = Fields::new();
    if let Some(n) = n {
        fields.extend([("n", n.into()), ("error_upper", printed.map(|upper| upper / integer(n)).into())]);
    }
    if let Some(error) = target_error {
        fields.push(("sample_size", printed.map(|upper| compute_sample_size(upper, error)).into()));
        fields.push(("sample_size_sharp", compute_sample_size(coefficients.best_upper(), error).into()));
    }
    fields
}

/// Lists λ, its multiplicity and the slopes of F̄ and of the gap, each with the truths for which it holds.
fn list_exact_value_cells(model: &Model, coefficients: &Coefficients) -> Fields {
    let Coefficients { lambda, vb_slope, gap_slope, .. } = coefficients;
    let mut row = list_model_cells(model);
    row.extend([
        ("λ", lambda.to_cell()),
        ("m", coefficients.multiplicity.into()),
        ("λ for", lambda.holds_for.name().into()),
        ("F̄ slope", vb_slope.to_cell()),
        ("F̄ for", vb_slope.holds_for.name().into()),
        ("gap slope", gap_slope.to_cell()),
        ("gap for", gap_slope.holds_for.name().into()),
    ]);
    row
}

/// Builds a report with one row per model and sample size, for `truth`, or for a generic truth if it is `None`. With
/// `target_error`, it adds the sample sizes at which the bounds on λ/n reach that error. The caller checks that
/// `target_error` and each of `sample_sizes` are positive.
pub fn build_bounds_report(
    models: &[Model],
    truth: Option<&TruthStructure>,
    sample_sizes: &[u64],
    target_error: Option<&Rational>,
) -> Result<Report> {
    let sizes: Vec<_> =
        if sample_sizes.is_empty() { vec![None] } else { sample_sizes.iter().copied().map(Some).collect() };
    let compute_coefficients = |model| {
        truth.map_or_else(|| Ok(Coefficients::of(model)), |truth| Coefficients::for_truth(model, truth))
    };
    let evaluated: Vec<_> =
        models.par_iter().map(|model| Ok((model, compute_coefficients(model)?))).collect::<Result<_>>()?;
    let row = |(model, coefficients): &(&Model, Coefficients), n| {
        let extras = list_status_fields(coefficients).into_iter().chain(list_generalization_fields(
            coefficients,
            n,
            target_error,
        ));
        list_coefficient_fields(model, coefficients).into_iter().chain(extras)
    };
    let column =
        |(key, _): (&str, Cell)| TableColumn { key: key.into(), title: get_column_title(key).into() };
    let columns = evaluated.first().map_or_else(Vec::new, |first| row(first, sizes[0]).map(column).collect());
    let rows = evaluated
        .par_iter()
        .flat_map_iter(|cell| sizes.iter().map(move |&n| row(cell, n).map(|field| field.1).collect()))
        .collect();
    let mut report = Report::new("bounds", "Learning coefficients", Table { columns, rows, ..Table::default() })
        .with_note("λ is the slope of the Bayesian free energy F in ln n, and m its multiplicity. The slope of the variational free energy F̄ is for Cemgil's mean field q(S)q(U)q(V) only. The gap is F̄ − F.")
        .with_note("λ̄, λ_vb and λ̲ are as printed in Hayashi's Theorems 3.1, 2.1 and 3.3. All other values are this project's own, and unrefereed.");
    report.notes.extend(describe_truth_assumptions(evaluated.iter().map(|cell| &cell.1)));
    if report.results.rows.len() <= MAX_DISPLAYED_ROWS {
        let cells = evaluated.iter().flat_map(|cell| sizes.iter().map(move |&n| (cell, n)));
        let bounds = Table::of(cells, |((model, coefficients), n)| {
            let all = list_coefficient_fields(model, coefficients)
                .into_iter()
                .chain(list_status_fields(coefficients));
            let printed = all.filter(|(key, _)| PRINTED_KEYS.contains(key));
            replace_keys_with_titles(
                list_model_fields(model).into_iter().chain(printed).chain(list_generalization_fields(
                    coefficients,
                    n,
                    target_error,
                )),
            )
        });
        report.views = vec![
            Table::of(&evaluated, |(model, coefficients)| list_exact_value_cells(model, coefficients))
                .with_caption("Exact values, or else the best bounds, with the truths for which they hold"),
            bounds.with_caption("The paper's bounds, and the sharp ones"),
        ];
        report
            .views
            .extend(tabulate_generic(evaluated.iter().map(|(model, coefficients)| (*model, coefficients))));
    }
    report.meta.extend(truth.map(|truth| ("truth_kind".into(), truth.kind().name().into())));
    Ok(match target_error {
        Some(error) => report.with_setting("target_error", error).with_note(format!(
            "The sample sizes make the bound on λ/n at most {error}; they leave out Theorem 3.2's o(1/n)."
        )),
        None => report,
    })
}
