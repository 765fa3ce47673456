//! A plot as data.

use serde::Serialize;

/// Some series on one pair of axes.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    /// A word for its files.
    pub name: String,
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    Linear,
    Log,
    /// Logarithmic, with ticks at the powers of two.
    Log2,
}

#[derive(Clone, Debug, Serialize)]
pub struct Series {
    pub label: String,
    pub style: Style,
    /// Series that belong together have the same number.
    #[serde(skip)]
    pub colour: usize,
    /// A point that its axes cannot show, such as NaN, leaves a gap.
    pub points: Vec<[f64; 2]>,
    /// Nothing, or a range of y about each point.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub band: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    Line,
    /// For what theory predicts.
    Dashed,
    /// For a run or a curve to compare with.
    Thin,
    /// A line with a dot at each point.
    Joined,
    Dots,
    /// Small, faint dots, for many points.
    Specks,
    Crosses,
    /// Each point is the left edge of a bar and its height. The last is the right edge.
    Bars,
}

/// Values of y along x.
#[derive(Clone, Debug, Default)]
pub struct Path(pub Vec<[f64; 2]>);

impl Figure {
    pub(crate) fn new(name: &str, title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { name: name.into(), title: title.into(), x, y, series: Vec::new() }
    }

    pub(crate) fn add(&mut self, style: Style, colour: usize, label: impl Into<String>, path: Path) -> &mut Series {
        self.series.push_mut(Series { label: label.into(), style, colour, points: path.0, band: Vec::new() })
    }
}

impl Series {
    /// The colour of a series that all the others are compared with.
    pub const NEUTRAL: usize = usize::MAX;
}

impl Scale {
    pub(crate) fn axis(self, label: impl Into<String>) -> Axis {
        Axis { label: label.into(), scale: self }
    }

    /// A value's position, in units, decades or doublings.
    pub fn forward(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log => value.log10(),
            Self::Log2 => value.log2(),
        }
    }

    pub fn back(self, position: f64) -> f64 {
        match self {
            Self::Linear => position,
            Self::Log => 10_f64.powf(position),
            Self::Log2 => position.exp2(),
        }
    }
}

impl Path {
    /// `function` at 257 places from one end to the other.
    pub fn of_function([first, last]: [f64; 2], function: impl Fn(f64) -> f64) -> Self {
        (0..=256).map(|place| first + (last - first) * f64::from(place) / 256.0).map(|x| [x, function(x)]).collect()
    }

    /// Of a value for each step from 1, those at the marks.
    pub fn of_steps(marks: &[u64], values: impl Iterator<Item = f64>) -> Self {
        let mut marks = marks.iter().peekable();
        (1..).zip(values).filter(|(k, _)| marks.next_if_eq(&k).is_some()).map(|(k, y)| [k as f64, y]).collect()
    }

    /// A constant from the first step to the last.
    pub fn level(steps: u64, y: f64) -> Self {
        Self(vec![[1.0, y], [steps as f64, y]])
    }

    /// `k` must be one of its x.
    pub fn at(&self, k: u64) -> f64 {
        self.0[self.0.partition_point(|point| point[0] < k as f64)][1]
    }

    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        self.0.iter().map(|&[x, y]| [x, function(y)]).collect()
    }
}

impl FromIterator<[f64; 2]> for Path {
    fn from_iter<I: IntoIterator<Item = [f64; 2]>>(points: I) -> Self {
        Self(points.into_iter().collect())
    }
}
