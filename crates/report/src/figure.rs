//! The description of a figure: series of points on two axes.

/// The label and scale of one axis.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlotAxis {
    /// The name of the quantity on the axis.
    pub label: String,
    /// Whether the scale is logarithmic.
    pub logarithmic: bool,
    /// The labels of the ticks at 0, 1, … on a categorical axis; empty on a numeric axis.
    pub categories: Vec<String>,
}

impl PlotAxis {
    /// Creates an axis with a linear scale.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// Creates an axis with a logarithmic scale.
    pub fn logarithmic(label: impl Into<String>) -> Self {
        Self { label: label.into(), logarithmic: true, categories: Vec::new() }
    }

    /// Creates an axis with one tick for each of `categories`.
    pub fn categorical(label: impl Into<String>, categories: Vec<String>) -> Self {
        Self { categories, ..Self::linear(label) }
    }
}

/// A data point, with an optional vertical interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlotPoint {
    /// The horizontal coordinate.
    pub x: f64,
    /// The vertical coordinate.
    pub y: f64,
    /// The lower and upper y of its error bar, or of the band at this x.
    pub interval: Option<(f64, f64)>,
}

impl PlotPoint {
    /// Creates a point without an interval.
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y, interval: None }
    }

    /// Creates a point with the interval `y ± error`.
    pub fn with_error(x: f64, y: f64, error: f64) -> Self {
        Self { x, y, interval: Some((y - error, y + error)) }
    }
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeriesStyle {
    /// A solid line. Intervals are drawn as a shaded band.
    Line,
    /// A dashed line. Intervals are drawn as a shaded band.
    Dashed,
    /// Markers. Intervals are drawn as error bars.
    Points,
    /// Markers joined by a line.
    LineAndPoints,
    /// A bar, one unit wide, that spans the interval.
    VerticalBars,
    /// A bar from x = 0 to the point.
    HorizontalBars,
}

/// A sequence of points that share a style and a colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// The legend label. An empty label gives no legend entry.
    pub label: String,
    /// How the points are drawn.
    pub style: SeriesStyle,
    /// An index into the colour-blind-safe palette, so that related series can share a colour.
    pub colour: usize,
    /// The points, in the order in which a line joins them.
    pub points: Vec<PlotPoint>,
}

impl Series {
    /// Creates a series. `colour` is an index into the palette.
    pub fn new(
        label: impl Into<String>,
        style: SeriesStyle,
        colour: usize,
        points: impl IntoIterator<Item = PlotPoint>,
    ) -> Self {
        Self { label: label.into(), style, colour, points: points.into_iter().collect() }
    }
}

/// One plot, with its title and caption.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figure {
    /// The stem of its SVG file.
    pub name: String,
    /// The heading.
    pub title: String,
    /// What it shows, in a sentence or two.
    pub caption: String,
    /// The horizontal axis.
    pub x: PlotAxis,
    /// The vertical axis.
    pub y: PlotAxis,
    /// The series, in drawing order.
    pub series: Vec<Series>,
}
