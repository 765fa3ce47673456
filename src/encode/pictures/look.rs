//! Makes a new picture look like the training pictures, where those are figures on a plain background.
//!
//! Only what lies outside the training pictures' own variety is changed. So a picture like theirs stays as it is, and
//! a place, size or shade that tells classes apart is kept.

use super::card;
use super::figure::Figure;
use super::picture::{Picture, Window};
use crate::encode::Geometry;
use crate::encode::cells::quantile;
use crate::encode::encoder::{Look, Variety};

/// The share of the training pictures that must be figures of one polarity.
const ALIKE: f64 = 0.8;
/// The share of them at each end that counts as odd.
const ODD: f64 = 0.005;
/// A larger picture is shrunk to this side before its figure is sought.
const WORKING_SIDE: usize = 512;
/// A figure that covers this share of its box is a solid shape.
const SOLID: f64 = 0.62;
/// Strokes are thickened on a grid this many times as fine as the result's.
const FINE: usize = 4;

/// What was done to a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Change {
    #[strum(to_string = "transposed")]
    Transposed,
    #[strum(to_string = "resized")]
    Resized,
    #[strum(to_string = "converted between pixels of 0 to 1 and of 0 to 255")]
    Rescaled,
    #[strum(to_string = "made grey")]
    MadeGrey,
    #[strum(to_string = "cut from a frame or a sheet of paper")]
    CutOut,
    #[strum(to_string = "inverted")]
    Inverted,
    #[strum(to_string = "given the same background and contrast")]
    Levelled,
    #[strum(to_string = "centred and scaled")]
    Framed,
    #[strum(to_string = "given thicker strokes")]
    Thickened,
    #[strum(to_string = "not matched, as no figure was found on a plain background")]
    Unmatched,
}

impl Variety {
    fn of(figures: &[Figure], margin: f64, measure: impl Fn(&Figure) -> f64) -> Self {
        let mut values: Vec<f64> = figures.iter().map(measure).collect();
        let [low, usual, high] = [ODD, 0.5, 1.0 - ODD].map(|share| quantile(&mut values, share));
        Self { low: low - margin, usual, high: high + margin }
    }

    fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    fn width(self) -> f64 {
        self.high - self.low
    }

    /// What a value should become: the usual one if they vary by less than `narrow`, and else the nearest.
    fn goal(self, value: f64, narrow: f64) -> f64 {
        if self.width() < narrow { self.usual } else { value.max(self.low).min(self.high) }
    }
}

fn extent(figure: &Figure, frame: [f64; 2]) -> f64 {
    (figure.size[0] / frame[0]).max(figure.size[1] / frame[1])
}

fn anchor(figure: &Figure, by_mass: bool) -> [f64; 2] {
    if by_mass { figure.centre } else { figure.middle }
}

impl Look {
    /// From the figures of a sample of pictures. `None` if they have no common look, as photographs do not.
    pub fn of(figures: Vec<Option<Figure>>, stretched: bool) -> Option<Self> {
        let needed = ALIKE * figures.len() as f64;
        let (light, dark): (Vec<_>, Vec<_>) = figures.into_iter().flatten().partition(|figure| figure.contrast > 0.0);
        let figures = [light, dark].into_iter().find(|figures| figures.len() as f64 >= needed)?;
        let frame = figures.first()?.ink.whole().size;
        let place = |by_mass| {
            [0, 1].map(|axis| Variety::of(&figures, 0.02, |figure| anchor(figure, by_mass)[axis] / frame[axis]))
        };
        let width = |place: [Variety; 2]| place[0].width() + place[1].width();
        let by_mass = width(place(true)) <= width(place(false));
        Some(Self {
            background: Variety::of(&figures, 12.0, |figure| figure.background),
            contrast: Variety::of(&figures, 12.0, |figure| figure.contrast),
            extent: Variety::of(&figures, 0.03, |figure| extent(figure, frame)),
            by_mass,
            place: place(by_mass),
            stroke: Variety::of(&figures, 0.0, |figure| figure.stroke / frame[0]),
            solid: Variety::of(&figures, 0.0, Figure::fill).usual > SOLID,
            stretched,
        })
    }

    pub fn has_background_of(&self, figure: &Figure) -> bool {
        self.background.holds(figure.background)
    }

    fn has_levels_of(&self, figure: &Figure) -> bool {
        self.has_background_of(figure) && self.contrast.holds(figure.contrast)
    }

    fn has_framing_of(&self, figure: &Figure, canvas: Geometry) -> bool {
        let frame = figure.ink.whole().size;
        let anchor = anchor(figure, self.by_mass);
        !figure.ink.geometry.stretches_to(canvas)
            && self.extent.holds(extent(figure, frame))
            && (0..2).all(|axis| self.place[axis].holds(anchor[axis] / frame[axis]))
    }

    /// The picture in the geometry of its `resized` form, if that form would not do.
    pub fn apply(&self, picture: &Picture, resized: &Picture, changes: &mut Vec<Change>) -> Option<Picture> {
        let canvas = resized.geometry;
        let is_grey = resized.geometry.channels == 1;
        let fits = |figure: Figure| (!is_grey || self.has_levels_of(&figure)) && self.has_framing_of(&figure, canvas);
        if (self.stretched || !picture.geometry.stretches_to(canvas)) && Figure::find(resized).is_some_and(fits) {
            return None;
        }
        let longest = |geometry: Geometry| geometry.width.max(geometry.height);
        let side = longest(picture.geometry).min(WORKING_SIDE);
        let shape = if self.stretched { canvas } else { picture.geometry };
        let picture = picture
            .resized(shape.size().map(|length| (length * side).div_ceil(longest(shape))))
            .with_channels(canvas.channels);
        let Some((picture, figure)) = self.find_figure(picture, changes) else {
            changes.push(Change::Unmatched);
            return None;
        };
        let mut window = picture.whole();
        if !self.has_framing_of(&figure, canvas) {
            changes.push(Change::Framed);
            window = self.window(&figure, canvas, 0.0);
        }
        // Inverting colours would change what they mean.
        if !is_grey {
            return Some(picture.view(window, canvas.size(), Some(figure.background as f32)).rounded());
        }
        let mut ink = self.ink_on(canvas, &figure, window, changes);
        let mut levels = [figure.background, figure.contrast];
        if !self.has_levels_of(&figure) {
            let inverts = figure.contrast * self.contrast.usual < 0.0;
            let same_ground = |ground: f64| self.background.holds(ground);
            changes.extend(inverts.then_some(Change::Inverted));
            changes.extend((!inverts || !same_ground(255.0 - figure.background)).then_some(Change::Levelled));
            levels = [self.background.usual, self.contrast.usual];
        }
        ink.pixels.iter_mut().for_each(|ink| *ink = levels[0] as f32 + levels[1] as f32 * *ink);
        Some(ink.rounded())
    }

    /// The figure in a picture, and the picture without what surrounds that.
    fn find_figure(&self, picture: Picture, changes: &mut Vec<Change>) -> Option<(Picture, Figure)> {
        // Where the training figures are solid shapes, a frame or a card may be one of them.
        if picture.geometry.channels > 1 || self.solid {
            return Figure::find(&picture).map(|figure| (picture, figure));
        }
        let inner = card::unframed(&picture).and_then(|inner| Figure::find(&inner).map(|figure| (inner, figure)));
        let was_framed = inner.is_some();
        let (picture, figure) = inner.or_else(|| Figure::find(&picture).map(|figure| (picture, figure)))?;
        let drawing = (figure.fill() > SOLID).then(|| card::drawing(&picture, &figure)).flatten();
        changes.extend((was_framed || drawing.is_some()).then_some(Change::CutOut));
        drawing.or(Some((picture, figure)))
    }

    /// The part of a picture in which its figure has the usual size and place, once it has grown by a share of it.
    fn window(&self, figure: &Figure, canvas: Geometry, growth: f64) -> Window {
        let frame = figure.ink.whole().size;
        let anchor = anchor(figure, self.by_mass);
        let goal = self.extent.goal(extent(figure, frame), self.extent.usual / 2.0);
        let canvas = canvas.size().map(|side| side as f64);
        let size = canvas.map(|side| side * extent(figure, canvas) / (goal - growth).max(goal / 2.0).max(0.01));
        let start =
            [0, 1].map(|axis| anchor[axis] - size[axis] * self.place[axis].goal(anchor[axis] / frame[axis], 0.25));
        Window { start, size }
    }

    /// The figure's ink on the canvas. A pen's line would nearly vanish there, so thin strokes are thickened.
    fn ink_on(&self, canvas: Geometry, figure: &Figure, mut window: Window, changes: &mut Vec<Change>) -> Picture<f32> {
        let stroke = figure.stroke / window.size[0];
        let growth = (self.stroke.usual - stroke).min(0.25);
        let radius = (growth * (FINE * canvas.width) as f64 / 2.0).round() as usize;
        if stroke >= self.stroke.low || radius == 0 {
            return figure.ink.view(window, canvas.size(), Some(0.0));
        }
        changes.push(Change::Thickened);
        if changes.contains(&Change::Framed) {
            window = self.window(figure, canvas, growth);
        }
        let mut fine = figure.ink.view(window, canvas.size().map(|side| FINE * side), Some(0.0)).dilated(radius);
        let strongest = fine.pixels.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        fine.pixels.iter_mut().for_each(|ink| *ink /= strongest);
        fine.view(fine.whole(), canvas.size(), None)
    }
}
