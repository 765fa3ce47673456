//! Makes a new image look like the training images, where those are objects on a plain background.
//!
//! Only what lies outside the training images' own variety is changed. So an image like theirs stays as it is, and
//! a place, size or shade that tells classes apart is kept.

use super::border;
use super::foreground::Foreground;
use super::image::{Image, Window};
use crate::encode::Geometry;
use crate::encode::cells::quantile;
use crate::encode::encoder::{ForegroundStatistics, Variety};

/// The share of the training images that must be figures of one polarity.
const ALIKE: f64 = 0.8;
/// The share of them at each end that counts as odd.
const ODD: f64 = 0.005;
/// A larger image is shrunk to this side before its foreground is sought.
const WORKING_SIDE: usize = 512;
/// A foreground that covers this share of its box is a solid shape.
const SOLID: f64 = 0.62;
/// Strokes are thickened on a grid this many times as fine as the result's.
const FINE: usize = 4;

/// What was done to an image.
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
    #[strum(to_string = "not matched, as no foreground was found on a plain background")]
    Unmatched,
}

impl Variety {
    fn of(foregrounds: &[Foreground], margin: f64, measure: impl Fn(&Foreground) -> f64) -> Self {
        let mut values: Vec<f64> = foregrounds.iter().map(measure).collect();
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

fn extent(foreground: &Foreground, frame: [f64; 2]) -> f64 {
    (foreground.size[0] / frame[0]).max(foreground.size[1] / frame[1])
}

fn anchor(foreground: &Foreground, by_mass: bool) -> [f64; 2] {
    if by_mass { foreground.centre } else { foreground.middle }
}

impl ForegroundStatistics {
    /// From the foregrounds of a sample of images. `None` if they have no common look, as photographs do not.
    pub fn of(foregrounds: Vec<Option<Foreground>>, stretched: bool) -> Option<Self> {
        let needed = ALIKE * foregrounds.len() as f64;
        let (light, dark): (Vec<_>, Vec<_>) =
            foregrounds.into_iter().flatten().partition(|foreground| foreground.contrast > 0.0);
        let foregrounds = [light, dark].into_iter().find(|foregrounds| foregrounds.len() as f64 >= needed)?;
        let frame = foregrounds.first()?.ink.whole().size;
        let place = |by_mass| {
            [0, 1].map(|axis| {
                Variety::of(&foregrounds, 0.02, |foreground| anchor(foreground, by_mass)[axis] / frame[axis])
            })
        };
        let width = |place: [Variety; 2]| place[0].width() + place[1].width();
        let by_mass = width(place(true)) <= width(place(false));
        Some(Self {
            background: Variety::of(&foregrounds, 12.0, |foreground| foreground.background),
            contrast: Variety::of(&foregrounds, 12.0, |foreground| foreground.contrast),
            extent: Variety::of(&foregrounds, 0.03, |foreground| extent(foreground, frame)),
            by_mass,
            place: place(by_mass),
            stroke: Variety::of(&foregrounds, 0.0, |foreground| foreground.stroke / frame[0]),
            solid: Variety::of(&foregrounds, 0.0, Foreground::fill).usual > SOLID,
            stretched,
        })
    }

    pub fn has_background_of(&self, foreground: &Foreground) -> bool {
        self.background.holds(foreground.background)
    }

    fn has_levels_of(&self, foreground: &Foreground) -> bool {
        self.has_background_of(foreground) && self.contrast.holds(foreground.contrast)
    }

    fn has_framing_of(&self, foreground: &Foreground, canvas: Geometry) -> bool {
        let frame = foreground.ink.whole().size;
        let anchor = anchor(foreground, self.by_mass);
        !foreground.ink.geometry.stretches_to(canvas)
            && self.extent.holds(extent(foreground, frame))
            && (0..2).all(|axis| self.place[axis].holds(anchor[axis] / frame[axis]))
    }

    /// The image in the geometry of its `resized` form, if that form would not do.
    pub fn apply(&self, image: &Image, resized: &Image, changes: &mut Vec<Change>) -> Option<Image> {
        let canvas = resized.geometry;
        let is_grey = resized.geometry.channels == 1;
        let fits = |foreground: Foreground| {
            (!is_grey || self.has_levels_of(&foreground)) && self.has_framing_of(&foreground, canvas)
        };
        if (self.stretched || !image.geometry.stretches_to(canvas)) && Foreground::find(resized).is_some_and(fits) {
            return None;
        }
        let longest = |geometry: Geometry| geometry.width.max(geometry.height);
        let side = longest(image.geometry).min(WORKING_SIDE);
        let shape = if self.stretched { canvas } else { image.geometry };
        let image = image
            .resized(shape.size().map(|length| (length * side).div_ceil(longest(shape))))
            .with_channels(canvas.channels);
        let Some((image, foreground)) = self.find_figure(image, changes) else {
            changes.push(Change::Unmatched);
            return None;
        };
        let mut window = image.whole();
        if !self.has_framing_of(&foreground, canvas) {
            changes.push(Change::Framed);
            window = self.window(&foreground, canvas, 0.0);
        }
        // Inverting colours would change what they mean.
        if !is_grey {
            return Some(image.view(window, canvas.size(), Some(foreground.background as f32)).rounded());
        }
        let mut ink = self.ink_on(canvas, &foreground, window, changes);
        let mut levels = [foreground.background, foreground.contrast];
        if !self.has_levels_of(&foreground) {
            let inverts = foreground.contrast * self.contrast.usual < 0.0;
            let same_ground = |ground: f64| self.background.holds(ground);
            changes.extend(inverts.then_some(Change::Inverted));
            changes.extend((!inverts || !same_ground(255.0 - foreground.background)).then_some(Change::Levelled));
            levels = [self.background.usual, self.contrast.usual];
        }
        ink.pixels.iter_mut().for_each(|ink| *ink = levels[0] as f32 + levels[1] as f32 * *ink);
        Some(ink.rounded())
    }

    /// The foreground in an image, and the image without what surrounds that.
    fn find_figure(&self, image: Image, changes: &mut Vec<Change>) -> Option<(Image, Foreground)> {
        // Where the training foregrounds are solid shapes, a frame or a card may be one of them.
        if image.geometry.channels > 1 || self.solid {
            return Foreground::find(&image).map(|foreground| (image, foreground));
        }
        let inner =
            border::unframed(&image).and_then(|inner| Foreground::find(&inner).map(|foreground| (inner, foreground)));
        let was_framed = inner.is_some();
        let (image, foreground) = inner.or_else(|| Foreground::find(&image).map(|foreground| (image, foreground)))?;
        let drawing = (foreground.fill() > SOLID).then(|| border::drawing(&image, &foreground)).flatten();
        changes.extend((was_framed || drawing.is_some()).then_some(Change::CutOut));
        drawing.or(Some((image, foreground)))
    }

    /// The part of an image in which its foreground has the usual size and place, once it has grown by a share of it.
    fn window(&self, foreground: &Foreground, canvas: Geometry, growth: f64) -> Window {
        let frame = foreground.ink.whole().size;
        let anchor = anchor(foreground, self.by_mass);
        let goal = self.extent.goal(extent(foreground, frame), self.extent.usual / 2.0);
        let canvas = canvas.size().map(|side| side as f64);
        let size = canvas.map(|side| side * extent(foreground, canvas) / (goal - growth).max(goal / 2.0).max(0.01));
        let start =
            [0, 1].map(|axis| anchor[axis] - size[axis] * self.place[axis].goal(anchor[axis] / frame[axis], 0.25));
        Window { start, size }
    }

    /// The foreground's ink on the canvas. A pen's line would nearly vanish there, so thin strokes are thickened.
    fn ink_on(
        &self,
        canvas: Geometry,
        foreground: &Foreground,
        mut window: Window,
        changes: &mut Vec<Change>,
    ) -> Image<f32> {
        let stroke = foreground.stroke / window.size[0];
        let growth = (self.stroke.usual - stroke).min(0.25);
        let radius = (growth * (FINE * canvas.width) as f64 / 2.0).round() as usize;
        if stroke >= self.stroke.low || radius == 0 {
            return foreground.ink.view(window, canvas.size(), Some(0.0));
        }
        changes.push(Change::Thickened);
        if changes.contains(&Change::Framed) {
            window = self.window(foreground, canvas, growth);
        }
        let mut fine = foreground.ink.view(window, canvas.size().map(|side| FINE * side), Some(0.0)).dilated(radius);
        let strongest = fine.pixels.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        fine.pixels.iter_mut().for_each(|ink| *ink /= strongest);
        fine.view(fine.whole(), canvas.size(), None)
    }
}
