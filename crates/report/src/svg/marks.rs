//! Draws the bands, bars, lines and markers of a series. Each function skips the series whose style does not have
//! that element.

use super::{Canvas, DrawResult, to_units};
use crate::{Series, SeriesStyle};
use plotters::element::DashedPathElement;
use plotters::prelude::*;

/// The colour-blind-safe palette of Okabe and Ito, with grey instead of its low-contrast yellow.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(128, 128, 128),
];
/// The vertices of each marker shape, in tenths of its radius; empty for a circle. Shapes distinguish series in
/// greyscale.
const SHAPES: [&[(i32, i32)]; 5] = [
    &[],
    &[(-9, -9), (9, -9), (9, 9), (-9, 9)],
    &[(0, -13), (12, 8), (-12, 8)],
    &[(0, -13), (12, 0), (0, 13), (-12, 0)],
    &[(0, 13), (12, -8), (-12, -8)],
];
/// A series with more points than this gets small markers.
const MAX_LARGE_MARKERS: usize = 60;

/// A data point and its interval, in canvas units.
#[derive(Clone, Copy, PartialEq)]
pub struct CanvasPoint {
    pub x: i32,
    pub y: i32,
    pub interval: Option<(i32, i32)>,
}

fn get_colour(series: &Series) -> RGBColor {
    PALETTE[series.colour % PALETTE.len()]
}

/// Shades the area between the interval bounds of a line series.
pub fn draw_band(canvas: &Canvas, series: &Series, positions: &[CanvasPoint]) -> DrawResult {
    let ends = positions
        .iter()
        .filter_map(|position| position.interval.map(|(low, high)| ((position.x, low), (position.x, high))));
    let (mut outline, upper): (Vec<_>, Vec<_>) = ends.unzip();
    if outline.is_empty() || !matches!(series.style, SeriesStyle::Line | SeriesStyle::Dashed) {
        return Ok(());
    }
    outline.extend(upper.into_iter().rev());
    canvas.draw(&Polygon::new(outline, get_colour(series).mix(0.16)))
}

/// Draws the bars of a bar series. `unit` is the canvas length of one data unit on each axis, and `origin_x` is the
/// canvas position of x = 0.
pub fn draw_bars(
    canvas: &Canvas,
    series: &Series,
    positions: &[CanvasPoint],
    unit: (i32, i32),
    origin_x: i32,
) -> DrawResult {
    // Narrow bars have no gaps between them, which would cause aliasing.
    let half = |unit: i32| if unit > to_units(4.0) { unit * 2 / 5 } else { (unit + 1) / 2 };
    positions.iter().try_for_each(|&CanvasPoint { x, y, interval }| {
        let corners = match (series.style, interval) {
            (SeriesStyle::VerticalBars, Some((low, high))) if low != high => {
                [(x - half(unit.0), high), (x + half(unit.0), low)]
            }
            (SeriesStyle::HorizontalBars, _) => [(origin_x, y - half(unit.1)), (x, y + half(unit.1))],
            _ => return Ok(()),
        };
        canvas.draw(&Rectangle::new(corners, get_colour(series).filled()))
    })
}

/// Draws the solid or dashed line through `positions`.
pub fn draw_line(canvas: &Canvas, series: &Series, positions: &[CanvasPoint]) -> DrawResult {
    let path: Vec<_> = positions.iter().map(|position| (position.x, position.y)).collect();
    let style = get_colour(series).stroke_width(to_units(1.75) as u32);
    match series.style {
        SeriesStyle::Points | SeriesStyle::VerticalBars | SeriesStyle::HorizontalBars => Ok(()),
        SeriesStyle::Dashed => {
            canvas.draw(&DashedPathElement::new(path, to_units(6.0), to_units(4.0), style))
        }
        SeriesStyle::Line | SeriesStyle::LineAndPoints => canvas.draw(&PathElement::new(path, style)),
    }
}

/// Draws a marker at each of `positions`, with an error bar if it has an interval.
pub fn draw_markers(canvas: &Canvas, series: &Series, positions: &[CanvasPoint]) -> DrawResult {
    // A line series gets a marker only if it has a single point, which would otherwise be invisible.
    if matches!(series.style, SeriesStyle::Line | SeriesStyle::Dashed) && series.points.len() > 1 {
        return Ok(());
    }
    if matches!(series.style, SeriesStyle::VerticalBars | SeriesStyle::HorizontalBars) {
        return Ok(());
    }
    let radius = to_units(if positions.len() > MAX_LARGE_MARKERS { 2.0 } else { 3.5 });
    let fill = get_colour(series).filled();
    let stroke = get_colour(series).stroke_width(to_units(1.25) as u32);
    for &CanvasPoint { x, y, interval } in positions {
        if let Some((low, high)) = interval {
            let cap = |y| [(x, y), (x - radius, y), (x + radius, y), (x, y)];
            canvas.draw(&PathElement::new([cap(low), cap(high)].concat(), stroke))?;
        }
        let corner = |(right, down): &(i32, i32)| (x + right * radius / 10, y + down * radius / 10);
        match SHAPES[series.colour % SHAPES.len()] {
            [] => canvas.draw(&Circle::new((x, y), radius, fill))?,
            corners => canvas.draw(&Polygon::new(corners.iter().map(corner).collect::<Vec<_>>(), fill))?,
        }
    }
    Ok(())
}
