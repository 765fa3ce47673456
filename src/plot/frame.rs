//! A figure as positions, in which every axis is linear. Both ways to draw it work on those.

use super::ruler::Ruler;
use super::{Figure, Scale, Series, Style};

/// A figure's two axes, each wide enough for all its series.
pub struct Frame {
    pub x: Ruler,
    pub y: Ruler,
}

pub type Position = (f64, f64);

impl Frame {
    pub fn new(figure: &Figure) -> Self {
        let points = || figure.series.iter().flat_map(|series| &series.points);
        let shown = || {
            points().filter(|[x, y]| figure.x.scale.forward(*x).is_finite() && figure.y.scale.forward(*y).is_finite())
        };
        // On a logarithmic axis the foot of a band may be any way down, so it is cut off.
        let bands = figure.series.iter().flat_map(|series| &series.band);
        let bands =
            bands.flat_map(|&[low, high]| [high].into_iter().chain((figure.y.scale == Scale::Linear).then_some(low)));
        Self {
            x: Ruler::new(figure.x.scale, shown().map(|point| point[0])),
            y: Ruler::new(figure.y.scale, shown().map(|point| point[1]).chain(bands)),
        }
    }

    pub fn position(&self, [x, y]: [f64; 2]) -> Option<Position> {
        Some((self.x.scale.forward(x), self.y.scale.forward(y))).filter(|(x, y)| x.is_finite() && y.is_finite())
    }

    /// The stretches of a series between its gaps. Those of bars go round their outline.
    pub fn stretches(&self, series: &Series) -> Vec<Vec<Position>> {
        let mut points = series.points.clone();
        if series.style == Style::Bars {
            let heights_before = std::iter::once(0.0).chain(series.points.iter().map(|point| point[1]));
            points =
                series.points.iter().zip(heights_before).flat_map(|(&[x, y], before)| [[x, before], [x, y]]).collect();
        }
        let positions: Vec<_> = points.into_iter().map(|point| self.position(point)).collect();
        let stretches = positions.split(Option::is_none).filter(|stretch| !stretch.is_empty());
        stretches.map(|stretch| stretch.iter().flatten().copied().collect()).collect()
    }
}
