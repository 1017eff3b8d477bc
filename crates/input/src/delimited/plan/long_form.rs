//! Detects long form, and which columns hold its row label, column label and value.

use super::columns::{ClassifiedColumns, ColumnRole};
use super::headings;
use super::headings::AnnotationKind;
use crate::Layout;
use crate::delimited::heuristics;
use crate::quoting::format_option_value;
use nmf_core::{Error, Result, require_parameter};

/// The error for a table that may be in long form once its `surplus` columns are dropped. `otherwise` is the
/// option for the other reading.
fn build_layout_error(columns: &ClassifiedColumns, surplus: &[usize], otherwise: &str) -> Error {
    let names: Vec<_> = surplus.iter().map(|column| columns.format_name(*column)).collect();
    let drop = if names.is_empty() {
        String::new()
    } else {
        format!(" ⟦drop_columns {}⟧", format_option_value(&names))
    };
    Error::ambiguous(
        "these columns are ambiguous",
        format!(
            "give ⟦layout long⟧{drop} if each line is a row label, a column label and a value, \
             or else ⟦{otherwise}⟧"
        ),
    )
}

/// Whether the `later` column is a function of the `earlier` one, as a gene's symbol is of its identifier.
fn determines(columns: &ClassifiedColumns, earlier: usize, later: usize) -> bool {
    let mut pairs: Vec<_> = columns.body.iter_texts(earlier).zip(columns.body.iter_texts(later)).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs.windows(2).all(|two| two[0].0 != two[1].0)
}

/// Returns the columns `[row label, column label, value]`, or `None` for a wide table. With `has_index_column`, the
/// first column is the unnamed index that pandas and R write. Returns an ambiguity error if the table could have either
/// layout.
pub fn find_long_form_columns(
    columns: &ClassifiedColumns,
    has_index_column: bool,
) -> Result<Option<[usize; 3]>> {
    let ClassifiedColumns { body, headings, .. } = columns;
    let options = body.options;
    let is_explicit = options.layout == Some(Layout::Long);
    if !is_explicit && (options.layout.is_some() || options.label_columns.is_some()) {
        return Ok(None);
    }
    let is_used = |column: &usize| {
        let is_index = has_index_column && *column == 0 && !(is_explicit && body.width() == 3);
        !is_index && !body.is_blank(*column)
    };
    let mut used: Vec<_> = (0..body.width()).filter(is_used).collect();
    // Headings may name the two labels and the value wherever they stand.
    let has_label_heading = |column: &usize| {
        headings::is_label_heading(headings[*column])
            && columns.roles[*column] != ColumnRole::NumericAnnotation
    };
    let has_value_heading = |column: &usize| headings::is_value_heading(headings[*column]);
    if used.iter().filter(|column| has_label_heading(column)).count() == 2
        && used.iter().any(has_value_heading)
        && used.len() <= 4
    {
        used.sort_by_key(|column| !has_label_heading(column));
    }
    let [row, col, ref rest @ ..] = used[..] else {
        require_parameter!(!is_explicit, "layout" = "long", "needs 3 columns, not {}", used.len());
        return Ok(None);
    };
    let role = |column: usize| columns.roles[column];
    let is_numeric = |column: &usize| matches!(role(*column), ColumnRole::Value | ColumnRole::Ambiguous);
    let mut numeric: Vec<_> = rest.iter().copied().filter(is_numeric).collect();
    if numeric.iter().any(|column| role(*column) == ColumnRole::Value) {
        numeric.retain(|column| !body.is_text(*column));
    }
    let label_count = used.iter().take_while(|column| role(**column) == ColumnRole::Label).count();
    let has_repeated_labels = body.has_duplicates(row) || body.has_duplicates(col);
    let has_coordinates =
        used.iter().any(|column| columns.get_annotation_kind(*column) == Some(AnnotationKind::Start));
    let has_long_form_headings = headings::are_long_form_headings(headings[row], headings[col])
        && has_repeated_labels
        && !has_coordinates;
    let value = numeric.iter().find(|column| has_value_heading(column));
    let surplus: Vec<_> =
        numeric.iter().copied().filter(|column| Some(column) != value.or(numeric.first())).collect();
    let is_key = |column: usize| columns.could_label(column);
    let reject = |surplus: &[usize]| Err(build_layout_error(columns, surplus, "layout wide"));
    match (&numeric[..], rest) {
        // Three columns, with the value in the middle or first.
        ([], &[last])
            if (is_explicit || label_count == 1 && body.has_duplicates(row))
                && is_numeric(&col)
                && is_key(last) =>
        {
            Ok(Some([row, last, col]))
        }
        ([], &[last])
            if (is_explicit || has_value_heading(&row))
                && is_numeric(&row)
                && is_key(col)
                && is_key(last) =>
        {
            Ok(Some([col, last, row]))
        }
        (_, &[value]) if is_explicit => Ok(Some([row, col, value])),
        // More than two label columns: suggest dropping those that another one determines.
        ([_], _) if label_count > 2 && (is_explicit || has_repeated_labels && !has_coordinates) => {
            let labels = &used[..label_count];
            let is_dependent = |later: &usize| {
                labels.iter().any(|earlier| {
                    earlier < later && body.has_duplicates(*earlier) && determines(columns, *earlier, *later)
                })
            };
            let dependent: Vec<_> = labels.iter().copied().filter(is_dependent).collect();
            let surplus = if dependent.len() + 2 == labels.len() { &dependent[..] } else { &labels[2..] };
            reject(surplus)
        }
        (&[value], _)
            if is_explicit
                || label_count == 2 && !has_coordinates && (has_repeated_labels || rest.len() == 1)
                || has_long_form_headings =>
        {
            Ok(Some([row, col, value]))
        }
        // Several value columns, of which long form can use only one.
        (_, _) if is_explicit => {
            require_parameter!(
                !surplus.is_empty(),
                "layout" = "long",
                "needs a column of values after its two of labels"
            );
            reject(&surplus)
        }
        ([_, _, ..], _)
            if has_long_form_headings && value.is_some()
                || label_count == 2
                    && value.is_some()
                    && body.has_duplicates(row)
                    && body.has_duplicates(col) =>
        {
            Err(build_layout_error(columns, &surplus, "label_columns 2"))
        }
        ([_, _, ..], _) if has_long_form_headings && label_count == 0 => Err(Error::ambiguous(
            "columns 1 and 2 are ambiguous, as their numbers may be labels",
            "give ⟦label_columns 2⟧ if both label the row, \
             or ⟦layout long⟧ if the second labels the column, or else ⟦label_columns 0⟧",
        )),
        // One value column, and only weak evidence that the first two are labels.
        (&[value], _) if role(col) != ColumnRole::NumericAnnotation && !has_coordinates => {
            let is_ambiguous = headings::is_value_heading(headings[value])
                || label_count == 0
                    && (body.is_text(col)
                        || heuristics::are_sorted_index_pairs(
                            &body.collect_numbers(row),
                            &body.collect_numbers(col),
                        ))
                || label_count == 1 && body.has_duplicates(row);
            if is_ambiguous { reject(&[]) } else { Ok(None) }
        }
        // Ratings with a timestamp, as MovieLens publishes them.
        (&[_, last], _)
            if label_count == 0
                && has_repeated_labels
                && heuristics::are_timestamps(&body.collect_numbers(last)) =>
        {
            reject(&[last])
        }
        _ => Ok(None),
    }
}
