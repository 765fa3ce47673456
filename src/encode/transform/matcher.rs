//! Brings new images into the form of the training images.

use std::collections::BTreeMap;
use std::path::Path;

use super::columns::DRIFT_ROWS;
use crate::encode::cells::range;
use crate::encode::encoder::{BYTE_LEVELS, Pixels, levels_of};
use crate::encode::fitting::pixels::canvas;
use crate::encode::images::foreground::Foreground;
use crate::encode::images::foreground_statistics::Change;
use crate::encode::images::{draw_all, draw_deep};
use crate::encode::{Array, Cells, Choices, Geometry, Image, ImageFile, Images};
use crate::option::{ALLOW_DRIFT, SIZE};
use crate::rows::Inputs;
use crate::wording::{count, listed, shape, thousands};
use crate::{Error, Result};

/// Images whose range is this many times narrower than in training were probably saved on another scale.
const OTHER_SCALE: f64 = 4.0;
/// How many images of an array show its background.
const GLANCE: usize = 15;

/// Encodes new images, and keeps count of what it did to them.
pub(super) struct Matcher<'a> {
    pub pixels: &'a Pixels,
    choices: &'a Choices,
    /// As the encoder's.
    legacy: bool,
    changes: BTreeMap<Change, usize>,
    range: [f64; 2],
}

impl<'a> Matcher<'a> {
    pub fn new(pixels: &'a Pixels, choices: &'a Choices, legacy: bool) -> Self {
        Self { pixels, choices, legacy, changes: BTreeMap::new(), range: range(&[]) }
    }

    /// `loose` images are the user's own, and so upright, where those of a data set are stored as in training.
    pub fn encode(&mut self, images: Images, source: &Path, loose: bool) -> Result<Inputs> {
        let transposes = self.choices.transpose.unwrap_or(self.pixels.transposed && !loose);
        let mut array = match images {
            Images::Array(array) => array,
            Images::Files(files) if let Some(canvas) = self.deep_canvas(&files) => {
                let array = draw_deep(source, &files, if transposes { canvas.transposed() } else { canvas })?;
                let array = if transposes { array.transposed()? } else { array };
                let [low, high] = array.whole_range();
                self.range = [self.range[0].min(low), self.range[1].max(high)];
                return Ok(self.pixels.encode(array.pixels));
            }
            Images::Files(files) => {
                let upright =
                    |row: usize| files[row]().map(|file| if transposes { file.image.transposed() } else { file.image });
                self.count(Change::Transposed, if transposes { files.len() } else { 0 });
                return self.draw(source, files.len(), upright);
            }
        };
        let own = &self.pixels.shape;
        let long_axes = |shape: &[usize]| shape.iter().copied().filter(|&size| size > 1).collect::<Vec<_>>();
        if array.width() == own.iter().product::<usize>()
            && long_axes(own).len().min(long_axes(&array.shape).len()) == 1
        {
            array.shape = Geometry::of(own).filter(|_| transposes).map_or(own.clone(), |own| own.transposed().shape());
        }
        if transposes {
            self.count(Change::Transposed, array.rows());
            array = array.transposed()?;
        }
        let fits = long_axes(own) == long_axes(&array.shape);
        let [low, high] = self.rescale(&mut array);
        match canvas(&array.shape).filter(|_| canvas(own).is_some()) {
            Some(geometry) if !fits || self.has_other_background(&array, geometry) => {
                let levels = array.levels([low, high]);
                self.draw(source, array.rows(), |row| Ok(array.image(row, geometry, levels)))
            }
            _ if fits => {
                self.range = [self.range[0].min(low), self.range[1].max(high)];
                Ok(self.pixels.encode(array.pixels))
            }
            _ => {
                let problem = format!("its images are {}, but the model's are {}", shape(&array.shape), shape(own));
                Err(Error::file(source, problem, "Use images of the size that the model is trained on."))
            }
        }
    }

    /// The model's geometry, if these files are to keep the levels of 16 bits.
    fn deep_canvas(&self, files: &[ImageFile]) -> Option<Geometry> {
        let is_wide = !self.legacy && self.pixels.range[1] > BYTE_LEVELS[1];
        let is_deep = || files.first().is_some_and(|file| file().is_ok_and(|file| file.deep.is_some()));
        Geometry::of(&self.pixels.shape).filter(|_| self.pixels.deep || (is_wide && is_deep()))
    }

    /// Notes the range of all the images, which have the right shape, and tells whether they can stay as they are.
    pub fn accepts(&mut self, own: [f64; 2]) -> bool {
        let trained = self.pixels.range;
        let is_finite = own.iter().all(|end| end.is_finite());
        self.range = own;
        is_finite && !are_unit_and_bytes(own, trained) && !are_unit_and_bytes(trained, own)
    }

    /// Pixels are saved as 0 to 1 or as 0 to 255, and a new file may have the other. Returns their range afterwards.
    fn rescale(&mut self, array: &mut Array) -> [f64; 2] {
        let trained = self.pixels.range;
        let [low, high] = array.whole_range();
        array.pixels = match &array.pixels {
            Cells::Numbers(numbers) if are_unit_and_bytes([low, high], trained) => {
                Cells::Bytes(numbers.iter().map(|number| (255.0 * number + 0.5) as u8).collect())
            }
            Cells::Bytes(bytes) if are_unit_and_bytes(trained, [low, high]) => {
                Cells::Numbers(bytes.iter().map(|&byte| f64::from(byte) / 255.0).collect())
            }
            _ => return [low, high],
        };
        self.count(Change::Rescaled, array.rows());
        array.whole_range()
    }

    fn has_other_background(&self, array: &Array, geometry: Geometry) -> bool {
        let comparable =
            self.pixels.levels == BYTE_LEVELS && matches!(array.pixels, Cells::Bytes(_)) && !self.choices.no_matching;
        let Some(foreground_statistics) = self.pixels.foreground_statistics.as_ref().filter(|_| comparable) else {
            return false;
        };
        let rows = (0..array.rows()).step_by(array.rows().div_ceil(GLANCE).max(1));
        let foregrounds = rows.clone().filter_map(|row| Foreground::find(&array.image(row, geometry, BYTE_LEVELS)));
        2 * foregrounds.filter(|foreground| !foreground_statistics.has_background_of(foreground)).count() > rows.len()
    }

    fn draw(&mut self, source: &Path, rows: usize, image: impl Fn(usize) -> Result<Image> + Sync) -> Result<Inputs> {
        let Pixels { shape: own, levels: [black, white], foreground_statistics, .. } = self.pixels;
        let canvas = Geometry::of(own).ok_or_else(|| {
            let problem =
                format!("holds images, but the model's rows of {} values have no width and height", shape(own));
            Error::file(source, problem, format!("Train it with {}.", SIZE.with("WIDTHxHEIGHT")))
        })?;
        let foreground_statistics = foreground_statistics.as_ref().filter(|_| !self.choices.no_matching);
        let draw = |row| {
            let image = image(row)?;
            let mut changes = Vec::new();
            changes.extend((image.geometry.size() != canvas.size()).then_some(Change::Resized));
            changes.extend((canvas.channels == 1 && !image.is_grey()).then_some(Change::MadeGrey));
            let resized = image.resized(canvas.size()).with_channels(canvas.channels);
            let matched = foreground_statistics
                .and_then(|foreground_statistics| foreground_statistics.apply(&image, &resized, &mut changes));
            Ok((changes, matched.unwrap_or(resized)))
        };
        let (changes, Array { mut pixels, .. }) = draw_all(source, rows, canvas, draw)?;
        if let (Cells::Bytes(bytes), false) = (&pixels, [*black, *white] == BYTE_LEVELS) {
            pixels =
                Cells::Numbers(bytes.iter().map(|&level| black + (white - black) * f64::from(level) / 255.0).collect());
        }
        changes.into_iter().flatten().for_each(|change| self.count(change, 1));
        Ok(self.pixels.encode(pixels))
    }

    fn count(&mut self, change: Change, images: usize) {
        if images > 0 {
            *self.changes.entry(change).or_default() += images;
        }
    }

    /// What the user should know of the `rows` images so far. It is an error if they are on another scale.
    pub fn notes(&self, source: &Path, rows: usize) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if !self.changes.is_empty() {
            let change = |(change, &images): (&Change, &usize)| {
                if rows == 1 { change.to_string() } else { format!("{} {change}", thousands(images)) }
            };
            let images = count(rows, "image");
            let changes = listed(self.changes.iter().map(change), usize::MAX);
            notes.push(format!("matched {images} to the training set of {}: {changes}.", shape(&self.pixels.shape)));
        }
        let ([low, high], [least, most]) = (self.range, self.pixels.range);
        let outside = (least - low).max(high - most) > (most - least) / 2.0;
        if outside || (low < high && OTHER_SCALE * (high - low) < most - least) {
            let problem = format!("its pixels run from {low} to {high}, but those of training from {least} to {most}");
            // A few images may just be faint.
            if (outside || rows >= DRIFT_ROWS) && !self.choices.allow_drift && !self.legacy {
                return Err(Error::file(source, problem, format!("Scale them as in training, or pass {ALLOW_DRIFT}.")));
            }
            notes.push(format!("{problem}. Unless the images are scaled alike, the answers are unreliable."));
        }
        Ok(notes)
    }
}

/// Whether the first range is that of pixels from 0 to 1, and the second that of pixels from 0 to 255.
fn are_unit_and_bytes([low, high]: [f64; 2], other: [f64; 2]) -> bool {
    low >= 0.0 && (0.5..=1.0).contains(&high) && levels_of(other) == BYTE_LEVELS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encode::fitting::pixels::tests::array;

    #[test]
    fn flattened_images_fit_and_other_shapes_do_not() {
        let pixels = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
        let choices = Choices::default();
        let fitted = Pixels::fit(&array(&[2, 3], &pixels), &[0], &mut ()).unwrap();
        for (shape, fits) in [(&[6][..], true), (&[2, 3, 1], true), (&[3, 2], false), (&[3], false)] {
            let outcome =
                Matcher::new(&fitted, &choices, false).encode(Images::Array(array(shape, &pixels)), "".as_ref(), false);
            assert_eq!(outcome.is_ok(), fits, "{shape:?}");
        }
    }
}
