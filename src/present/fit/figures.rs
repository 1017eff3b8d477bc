//! Figures of a factorisation, which stay readable for any number of rows, columns and components.

use super::components::{ComponentNames, find_distinctive_rows};
use crate::experiment::fit::{Factorisation, to_fit_model};
use ndarray::ArrayView1;
use nmf_input::{Dataset, Labels};
use nmf_numeric::factors::Factors;
use nmf_numeric::random::create_rng;
use nmf_report::{Figure, PlotAxis, PlotPoint, ReportSection, Series, SeriesStyle};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

/// Up to this many rows a profile shows all of them. Above, it shows the [`DISTINCTIVE_ROW_COUNT`] most
/// distinctive.
const MAX_FULL_PROFILE_ROWS: usize = 200;
const DISTINCTIVE_ROW_COUNT: usize = 15;
/// The max number of components that are plotted.
const MAX_COMPONENTS: usize = 40;
/// Above this many columns, they are sorted and averaged in bins.
const MAX_BARS: usize = 120;
/// The max number of cells in the plot of observed against fitted values.
const SCATTER_SAMPLE_SIZE: usize = 600;

/// Returns the gene symbol at `index` if there is one, and otherwise the label.
fn get_short_name(labels: &Labels, index: usize) -> String {
    labels.symbol(index).map_or_else(|| labels.name(index), Into::into)
}

/// Creates a bar at `x` from `base` to `base + height`.
fn create_bar(x: usize, base: f64, height: f64) -> PlotPoint {
    PlotPoint { x: x as f64, y: base + height, interval: Some((base, base + height)) }
}

/// Plots column `k` of U as a bar chart: every row, or the most distinctive rows beside the mean of the other
/// components.
fn plot_profile(
    dataset: &Dataset,
    factorisation: &Factorisation,
    names: &ComponentNames,
    k: usize,
) -> Figure {
    let u = &factorisation.factors.u;
    let rows = &factorisation.support.rows;
    let distinctive_rows =
        find_distinctive_rows(u.view(), rows, &vec![1.0; u.ncols()], k, DISTINCTIVE_ROW_COUNT);
    let leading: Vec<_> =
        distinctive_rows.iter().take(3).map(|&row| get_short_name(&dataset.rows, row)).collect();
    let title = format!(
        "{} ({:.1}%): {}",
        names.format_title(k),
        100.0 * factorisation.shares()[k],
        leading.join(", ")
    );
    let name = format!("profile-{}", k + 1);
    let weight = PlotAxis::linear("fraction of the component");
    let named = |rows: &[usize]| {
        PlotAxis::categorical("", rows.iter().map(|&row| get_short_name(&dataset.rows, row)).collect())
    };
    if rows.len() <= MAX_FULL_PROFILE_ROWS {
        let bars = rows.iter().enumerate().map(|(x, &row)| create_bar(x, 0.0, u[(row, k)]));
        let series = vec![Series::new("", SeriesStyle::VerticalBars, k, bars)];
        return Figure { name, title, x: named(rows), y: weight, series, ..Figure::default() };
    }
    let bottom_to_top = Vec::from_iter(distinctive_rows.into_iter().rev());
    let locate = |fraction: &dyn Fn(usize) -> f64| {
        Vec::from_iter(
            bottom_to_top.iter().enumerate().map(|(y, &row)| PlotPoint::new(fraction(row), y as f64)),
        )
    };
    let others = |row: usize| (u.row(row).sum() - u[(row, k)]) / (u.ncols() - 1) as f64;
    let series = vec![
        Series::new("", SeriesStyle::HorizontalBars, k % 6, locate(&|row| u[(row, k)])),
        Series::new("mean of the other components", SeriesStyle::Points, 6, locate(&others)),
    ];
    // At rank 1 there are no other components.
    let series = series.into_iter().take(u.ncols()).collect();
    Figure { name, title, x: weight, y: named(&bottom_to_top), series, ..Figure::default() }
}

/// Plots V with one strip of bars per component. A bar is that component's fraction of a column's total.
fn plot_weights(dataset: &Dataset, factorisation: &Factorisation, names: &ComponentNames) -> Figure {
    let v = &factorisation.factors.v;
    let mut columns = factorisation.support.cols.clone();
    let shown_count = v.nrows().min(MAX_COMPONENTS);
    let fraction = |k: usize, col: usize| v[(k, col)] / v.column(col).sum().max(f64::MIN_POSITIVE);
    let bin_size = columns.len().div_ceil(MAX_BARS);
    if bin_size > 1 {
        columns.sort_by_cached_key(|&col| {
            let main = (0..v.nrows()).max_by(|&k, &l| v[(k, col)].total_cmp(&v[(l, col)])).unwrap_or(0);
            (main, std::cmp::Reverse(fraction(main, col).to_bits()))
        });
    }
    let strip = |k: usize| {
        let mean = |bin: &[usize]| bin.iter().map(|&col| fraction(k, col)).sum::<f64>() / bin.len() as f64;
        let bars = columns
            .chunks(bin_size)
            .enumerate()
            .map(|(x, bin)| create_bar(x, (shown_count - 1 - k) as f64, 0.92 * mean(bin)));
        Series::new("", SeriesStyle::VerticalBars, k, bars)
    };
    let (x, order) = if bin_size > 1 {
        let counts = (0..columns.len()).step_by(bin_size).map(|first| first.to_string());
        (
            PlotAxis::categorical("columns, sorted by their main component", counts.collect()),
            format!(" Each bar is the mean of {bin_size} columns."),
        )
    } else {
        (
            PlotAxis::categorical(
                "",
                columns.iter().map(|&col| get_short_name(&dataset.cols, col)).collect(),
            ),
            String::new(),
        )
    };
    Figure {
        name: "weights".into(),
        title: "The components' fractions of each column".into(),
        caption: format!("A bar that fills its strip is the whole column.{order}"),
        x,
        y: PlotAxis::categorical(
            "component",
            (0..shown_count).rev().map(|k| names.format_label(k)).collect(),
        ),
        series: (0..shown_count).map(strip).collect(),
    }
}

/// Plots observed against fitted values for a sample of cells. The sampling weights depend only on the fitted means:
/// selecting on the observed values would bias the plot. Returns `None` if those weights are invalid, as when all are
/// zero.
fn plot_observed_against_fitted(dataset: &Dataset, factorisation: &Factorisation) -> Option<Figure> {
    let Factors { u, v } = &factorisation.factors;
    let data = to_fit_model(dataset);
    let mut rng = create_rng(0, "scatter", &[]);
    let (rows, cols) = (&factorisation.support.rows, &factorisation.support.cols);
    let by_size = |indices: &[usize], values: ArrayView1<f64>| {
        WeightedIndex::new(indices.iter().map(|&index| values[index].sqrt())).ok()
    };
    let row_distribution = by_size(rows, u.dot(&ndarray::Array1::from(factorisation.shares())).view())?;
    let col_distribution = by_size(cols, v.sum_axis(ndarray::Axis(0)).view())?;
    let mut cells: Vec<_> = match data.mask.filter(|mask| mask.lists_observed()) {
        Some(mask) => mask
            .iter_listed_cells()
            .step_by(data.count_observed_cells().div_ceil(SCATTER_SAMPLE_SIZE))
            .map(|(row, col)| (row as usize, col as usize))
            .collect(),
        None => (0..SCATTER_SAMPLE_SIZE)
            .map(|_| (rows[rng.sample(&row_distribution)], cols[rng.sample(&col_distribution)]))
            .collect(),
    };
    cells.sort_unstable();
    cells.dedup();
    cells.retain(|&(row, col)| data.mask.is_none_or(|mask| mask.is_observed(row, col)));
    let (shift, axis): (f64, fn(String) -> PlotAxis) =
        if factorisation.counts.is_some() { (1.0, PlotAxis::logarithmic) } else { (0.0, PlotAxis::linear) };
    let point = |&(row, col): &(usize, usize)| {
        PlotPoint::new(shift + data.n * u.row(row).dot(&v.column(col)), shift + data.matrix.get(row, col))
    };
    let points: Vec<_> = cells.iter().map(point).collect();
    let ends = [f64::min, f64::max]
        .map(|pick| points.iter().map(|point| point.x).reduce(pick).map(|x| PlotPoint::new(x, x)));
    let [x, y] =
        ["fitted", "observed"].map(|name| axis(format!("{}{name}", if shift > 0.0 { "1 + " } else { "" })));
    Some(Figure {
        name: "observed".into(),
        title: "Observed against fitted".into(),
        caption: format!("{} cells, taken at random.", points.len()),
        x,
        y,
        series: vec![
            Series::new("", SeriesStyle::Points, 0, points),
            Series::new("equal", SeriesStyle::Dashed, 1, ends.into_iter().flatten()),
        ],
    })
}

/// Plots the cosine similarity of each active component to its match in every other restart; `None` if there is no
/// other restart.
fn plot_stability(factorisation: &Factorisation, names: &ComponentNames) -> Option<Figure> {
    let similarities =
        &factorisation.progression().filter(|summary| !summary.similarities.is_empty())?.similarities;
    let restarts = similarities.nrows();
    let shown_count = similarities.ncols().min(MAX_COMPONENTS);
    let locate = |cosine: f64, k: usize| PlotPoint::new(cosine, (shown_count - 1 - k) as f64);
    let drawn = || (0..shown_count).filter(|&k| !factorisation.is_off(k));
    let means = drawn().map(|k| locate(similarities.column(k).sum() / restarts as f64, k));
    let each = drawn().flat_map(|k| similarities.column(k).into_iter().map(move |&cosine| locate(cosine, k)));
    Some(Figure {
        name: "stability".into(),
        title: "How stable each component is across restarts".into(),
        caption: format!(
            "Its profile against its match in each of {restarts} other restarts: 1 is the same profile. The bar is the mean."
        ),
        x: PlotAxis::linear("cosine similarity"),
        y: PlotAxis::categorical(
            "component",
            (0..shown_count).rev().map(|k| names.format_label(k)).collect(),
        ),
        series: vec![
            Series::new("", SeriesStyle::HorizontalBars, 5, means),
            Series::new("one restart", SeriesStyle::Points, 6, each),
        ],
    })
}

/// Returns the overview figures, and a section with the profile of each active component.
pub fn plot_factorisation(
    dataset: &Dataset,
    factorisation: &Factorisation,
    names: &ComponentNames,
) -> (Vec<Figure>, ReportSection) {
    let overview = [
        Some(plot_weights(dataset, factorisation, names)),
        plot_observed_against_fitted(dataset, factorisation),
        plot_stability(factorisation, names),
    ];
    let rank = factorisation.factors.rank();
    let mut paragraphs =
        vec!["Each component is named by the rows that best distinguish it from the others. Inactive components are not drawn.".to_owned()];
    paragraphs
        .extend((rank > MAX_COMPONENTS).then(|| format!("The first {MAX_COMPONENTS} of {rank} are drawn.")));
    let figures = (0..rank.min(MAX_COMPONENTS))
        .filter(|&k| !factorisation.is_off(k))
        .map(|k| plot_profile(dataset, factorisation, names, k))
        .collect();
    let profiles = ReportSection {
        id: "profiles".into(),
        title: "Profiles".into(),
        paragraphs,
        figures,
        ..ReportSection::default()
    };
    (overview.into_iter().flatten().collect(), profiles)
}
