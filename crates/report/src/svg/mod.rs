//! Renders a figure as SVG: the title, the plot, and a legend below the plot.

mod marks;
mod scale;

use super::markup::{SVG, escape_markup};
use super::text::{self, replace_control_characters};
use super::{Figure, Series, SeriesStyle};
use marks::CanvasPoint;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use scale::AxisScale;

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// Canvas units per pixel. plotters has integer coordinates, so this gives sub-pixel precision.
const UNITS_PER_PIXEL: i32 = 4;

// Lengths in pixels.
const WIDTH: f64 = 540.0;
const PLOT_HEIGHT: f64 = 320.0;
const PADDING: f64 = 8.0;
const LINE_HEIGHT: f64 = 20.0;
const FONT_SIZE: f64 = 14.0;
/// An upper estimate of the mean character width, because no font metrics are available.
const CHARACTER_WIDTH: f64 = 7.2;
const LEGEND_SAMPLE_WIDTH: f64 = 28.0;

const TITLE_CHARACTERS: usize = 64;
const LEGEND_CHARACTERS: usize = 68;
const TEXT_COLOUR: RGBColor = RGBColor(33, 37, 41);

/// Converts `pixels` to canvas units.
fn to_units(pixels: f64) -> i32 {
    (pixels * f64::from(UNITS_PER_PIXEL)).round() as i32
}

/// Creates a sans-serif text style in `TEXT_COLOUR`, with the font `size` in pixels.
fn create_text_style(size: f64, style: FontStyle) -> TextStyle<'static> {
    // plotters-svg divides every font size by 1.24.
    FontDesc::new("Helvetica, Arial, sans-serif".into(), 1.24 * f64::from(to_units(size)), style)
        .color(&TEXT_COLOUR)
}

/// Draws left-aligned `lines` of text, whose top left corner is at (`x`, `top`) in pixels.
fn draw_text_lines(canvas: &Canvas, lines: &str, style: TextStyle, x: f64, top: f64) -> DrawResult {
    let style = style.pos(Pos::new(HPos::Left, VPos::Center));
    let middles = (0..).map(|row| top + (f64::from(row) + 0.5) * LINE_HEIGHT);
    lines
        .lines()
        .zip(middles)
        .try_for_each(|(line, y)| canvas.draw_text(line, &style, (to_units(x), to_units(y))))
}

/// A legend entry, with its offset in pixels from the legend's top left corner.
struct LegendEntry<'a> {
    series: &'a Series,
    label: String,
    left: f64,
    top: f64,
}

/// Positions an entry for each labelled series from left to right, with line wrapping. Returns the entries and the
/// legend's height in pixels.
fn lay_out_legend(figure: &Figure) -> (Vec<LegendEntry<'_>>, f64) {
    let mut entries = Vec::new();
    let mut left = PADDING;
    let mut top = 0.0;
    let mut bottom = 0.0;
    for series in figure.series.iter().filter(|series| !series.label.is_empty()) {
        let label = text::wrap_words(&replace_control_characters(&series.label), LEGEND_CHARACTERS);
        let width = LEGEND_SAMPLE_WIDTH
            + CHARACTER_WIDTH * text::measure_width(&replace_control_characters(&series.label)) as f64
            + 2.0 * PADDING;
        if left > PADDING && left + width > WIDTH {
            (left, top) = (PADDING, bottom);
        }
        bottom = top + LINE_HEIGHT * label.lines().count() as f64;
        entries.push(LegendEntry { series, label, left, top });
        left += width;
    }
    (entries, bottom)
}

/// Draws the bands of `all` series, then their lines, then their markers.
fn draw_layers(canvas: &Canvas, all: &[(&Series, Vec<CanvasPoint>)]) -> DrawResult {
    let layers = [marks::draw_band, marks::draw_line, marks::draw_markers];
    layers
        .iter()
        .try_for_each(|layer| all.iter().try_for_each(|(series, positions)| layer(canvas, series, positions)))
}

/// Draws a sample of the entry's series, followed by its label. `legend_top` is the legend's y in pixels.
fn draw_legend_entry(canvas: &Canvas, entry: &LegendEntry, legend_top: f64) -> DrawResult {
    let LegendEntry { series, label, left, top } = entry;
    let y = to_units(legend_top + top + LINE_HEIGHT / 2.0);
    let interval =
        series.points.iter().find_map(|point| point.interval).map(|_| (y - to_units(6.0), y + to_units(6.0)));
    let to_position =
        |fraction: f64| CanvasPoint { x: to_units(left + fraction * LEGEND_SAMPLE_WIDTH), y, interval };
    marks::draw_band(canvas, series, &[to_position(0.0), to_position(0.95)])?;
    marks::draw_line(canvas, series, &[to_position(0.0), to_position(0.95)])?;
    marks::draw_markers(canvas, series, &[to_position(0.475)])?;
    draw_text_lines(
        canvas,
        label,
        create_text_style(FONT_SIZE, FontStyle::Normal),
        left + LEGEND_SAMPLE_WIDTH + 4.0,
        legend_top + top,
    )
}

/// Fits the axes to the data, and draws the grid and every series. `top` and `bottom_margin` are the margins above and
/// below the plot, in pixels.
fn draw_plot(canvas: &Canvas, figure: &Figure, top: f64, bottom_margin: f64) -> DrawResult {
    let visible_points = |series: &'_ Series| {
        let mut points = series.points.clone();
        points.retain(|point| {
            AxisScale::can_show(&figure.x, point.x) && AxisScale::can_show(&figure.y, point.y)
        });
        points
    };
    let points: Vec<_> = figure.series.iter().flat_map(visible_points).collect();
    let ends = points.iter().filter_map(|point| point.interval).flat_map(<[f64; 2]>::from);
    let y = AxisScale::from_values(&figure.y, points.iter().map(|point| point.y).chain(ends));
    let left = LINE_HEIGHT + 2.0 * PADDING + CHARACTER_WIDTH * y.max_label_width() as f64;
    let bar_extent = |series: &Series| match series.style {
        SeriesStyle::VerticalBars => {
            series.points.iter().flat_map(|point| [point.x - 0.5, point.x + 0.5]).collect()
        }
        SeriesStyle::HorizontalBars => vec![0.0],
        _ => Vec::new(),
    };
    let x = AxisScale::from_values(
        &figure.x,
        points.iter().map(|point| point.x).chain(figure.series.iter().flat_map(bar_extent)),
    );
    let x = x.thin_ticks(((WIDTH - left) / CHARACTER_WIDTH) as usize);

    let mut chart = ChartBuilder::on(canvas)
        .margin_top(to_units(top))
        .margin_bottom(to_units(bottom_margin))
        .margin_left(to_units(PADDING))
        .margin_right(to_units(2.0 * PADDING))
        .x_label_area_size(to_units(2.0 * LINE_HEIGHT + PADDING / 2.0))
        .y_label_area_size(to_units(left))
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .x_desc(replace_control_characters(&figure.x.label))
        .y_desc(replace_control_characters(&figure.y.label))
        .label_style(create_text_style(FONT_SIZE - 1.0, FontStyle::Normal))
        .axis_desc_style(create_text_style(FONT_SIZE, FontStyle::Normal))
        .axis_style(TEXT_COLOUR.stroke_width(to_units(0.75) as u32))
        .bold_line_style(RGBColor(230, 232, 235).stroke_width(to_units(0.75) as u32))
        .set_all_tick_mark_size(to_units(4.0))
        .draw()?;

    let positions = |series| {
        let to_position = |point: &super::PlotPoint| {
            let (x, y) = chart.backend_coord(&(point.x, point.y));
            let height = |value| chart.backend_coord(&(point.x, value)).1;
            let known = point.interval.filter(|(low, high)| low < high);
            CanvasPoint { x, y, interval: known.map(|(low, high)| (height(low), height(high))) }
        };
        let mut positions: Vec<_> = visible_points(series).iter().map(to_position).collect();
        positions.dedup();
        (series, positions)
    };
    let all: Vec<_> = figure.series.iter().map(positions).collect();
    let (left, bottom) = chart.backend_coord(&(0.0, 0.0));
    let (right, top) = chart.backend_coord(&(1.0, 1.0));
    all.iter().try_for_each(|(series, positions)| {
        marks::draw_bars(canvas, series, positions, (right - left, bottom - top), left)
    })?;
    draw_layers(canvas, &all)
}

/// Renders `figure` as an `<svg>` element. Its invisible `<desc>` holds the caption, followed by `description`.
pub(super) fn render_svg(figure: &Figure, description: &str) -> String {
    let title = text::wrap_words(&replace_control_characters(&figure.title), TITLE_CHARACTERS);
    let top = LINE_HEIGHT * title.lines().count() as f64 + 1.5 * PADDING;
    let (entries, legend_height) = lay_out_legend(figure);
    let bottom_margin = legend_height + 2.0 * PADDING;
    let height = top + PLOT_HEIGHT + bottom_margin;

    let mut svg = String::new();
    let draw_figure = |canvas: Canvas| {
        canvas.fill(&WHITE)?;
        draw_text_lines(
            &canvas,
            &title,
            create_text_style(FONT_SIZE + 1.0, FontStyle::Bold),
            PADDING,
            PADDING / 2.0,
        )?;
        draw_plot(&canvas, figure, top, bottom_margin)?;
        entries
            .iter()
            .try_for_each(|entry| draw_legend_entry(&canvas, entry, height - bottom_margin + PADDING))?;
        canvas.present()
    };
    draw_figure(
        SVGBackend::with_string(&mut svg, (to_units(WIDTH) as u32, to_units(height) as u32))
            .into_drawing_area(),
    )
    .expect("drawing into a string cannot fail");

    // The opening tag is replaced, to scale canvas units to pixels and to add an accessible title.
    let (_, content) = svg.split_once('>').expect("there is an opening tag");
    let content = SVG.typeset(content);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {} {}\" \
         role=\"img\" stroke-linejoin=\"round\">\n<title>{}</title>\n<desc>{}</desc>{content}",
        to_units(WIDTH),
        to_units(height),
        escape_markup(&figure.title),
        escape_markup(format!("{} {description}", figure.caption).trim()),
    )
}
