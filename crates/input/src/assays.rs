//! Selects one assay of a single-cell matrix, as the features of different assays share no scale.

use crate::Options;
use crate::axis::ROWS;
use crate::builder::DatasetBuilder;
use crate::quoting::{format_list, quote, sanitize};
use nmf_core::{Error, Result, require_parameter};
use std::collections::BTreeMap;

const GENE_EXPRESSION: &str = "Gene Expression";
const ALL_ASSAYS: &str = "all";

/// Whether `assay` is empty or a missing-value token, as an outer join of AnnData objects leaves for some features.
fn is_missing(assay: &str) -> bool {
    matches!(assay, "" | "nan" | "NaN" | "NA")
}

/// Keeps the rows of `options.assay`, or by default the genes. `assays` gives the assay of each row, and a
/// row without one counts as a gene.
pub fn select_assay(builder: &mut DatasetBuilder, assays: &[String], options: &Options) -> Result<()> {
    let missing_count = assays.iter().filter(|assay| is_missing(assay)).count();
    let has_genes = assays.iter().any(|assay| assay == GENE_EXPRESSION);
    let assays: Vec<_> =
        assays.iter().map(|assay| if is_missing(assay) { GENE_EXPRESSION } else { assay }).collect();
    let mut counts = BTreeMap::new();
    assays.iter().for_each(|assay| *counts.entry(*assay).or_insert(0) += 1);
    let names = Vec::from_iter(counts.keys());
    let selected = options.assay.as_deref();
    if selected == Some(ALL_ASSAYS) || selected.is_none() && names.len() < 2 {
        return Ok(());
    }
    require_parameter!(
        assays.len() == builder.get_length(ROWS),
        "assay" = sanitize(selected.unwrap_or(GENE_EXPRESSION)),
        "does not apply: the features have no assays"
    );
    if let Some(selected) = selected {
        require_parameter!(
            counts.contains_key(selected),
            "assay" = sanitize(selected),
            "was not found: the file has {}",
            format_list(&names)
        );
    }
    let is_unambiguous = selected.is_some() || has_genes || missing_count == 0;
    if !is_unambiguous {
        return Err(Error::ambiguous(
            format!("{missing_count} features have no assay, which is ambiguous"),
            format!(
                "give ⟦assay all⟧ to keep every feature, or ⟦assay {GENE_EXPRESSION}⟧ to keep only those"
            ),
        ));
    }
    let selected = selected.unwrap_or(GENE_EXPRESSION);
    if selected == GENE_EXPRESSION && missing_count > 0 {
        builder.reading.push(format!("rows without an assay kept: {missing_count}"));
    }
    if !counts.contains_key(selected) {
        return Err(Error::ambiguous(
            format!("the features are of the assays {}, which is ambiguous", format_list(&names)),
            format!("choose one, as in ⟦assay {}⟧", sanitize(names[0])),
        ));
    }
    builder.retain(ROWS, &Vec::from_iter(assays.iter().map(|assay| *assay == selected)));
    for (assay, count) in counts.iter().filter(|(assay, _)| **assay != selected) {
        let assay = quote(assay);
        let selected = quote(selected);
        builder.push_exclusion_note(format!("rows of {assay} left out, to keep {selected}: {count}"));
    }
    Ok(())
}
