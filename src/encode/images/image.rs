//! One image, and how to look at a part of it in another size.

use crate::encode::Geometry;

/// An image whose values run from 0 for black to 255 for white.
#[derive(Clone, Debug, PartialEq)]
pub struct Image<T = u8> {
    pub geometry: Geometry,
    pub pixels: Vec<T>,
}

/// An image file's contents.
pub struct Decoded {
    pub image: Image,
    /// The same with all 16 bits, if it has them and is opaque.
    pub deep: Option<Image<u16>>,
}

/// What turns the level of a byte into that of 16 bits.
const WIDENING: u16 = 257;

impl Decoded {
    /// Whether bytes would lose some of its levels.
    pub(super) fn needs_depth(&self) -> bool {
        let levels = || self.deep.iter().flat_map(|deep| &deep.pixels);
        levels().any(|&level| level > 255) && levels().any(|level| level % WIDENING != 0)
    }

    /// Stretches it over a canvas, in the levels of 16 bits.
    pub(super) fn draw_deep(self, canvas: Geometry, into: &mut [f64]) {
        let Image { geometry, pixels } = self.image;
        let widened = || Image { geometry, pixels: pixels.iter().map(|&level| WIDENING * u16::from(level)).collect() };
        let deep = self.deep.unwrap_or_else(widened);
        let levels = deep.view(deep.whole(), canvas.size(), None).pixels;
        for (into, own) in into.chunks_mut(canvas.channels).zip(levels.chunks(geometry.channels)) {
            match (own, canvas.channels) {
                (&[red, green, blue], 1) => into[0] = f64::from(0.3 * red + 0.586 * green + 0.114 * blue),
                _ => into.iter_mut().zip(own.iter().cycle()).for_each(|(to, &level)| *to = level.into()),
            }
        }
    }
}

/// A part of an image, in pixels along x and y. It may reach beyond the edges.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub start: [f64; 2],
    pub size: [f64; 2],
}

impl Image {
    /// From values of which these stand for black and for white.
    pub(crate) fn of_values(geometry: Geometry, values: impl Iterator<Item = f64>, [black, white]: [f64; 2]) -> Self {
        Self { geometry, pixels: values.map(|value| (255.0 * (value - black) / (white - black) + 0.5) as u8).collect() }
    }

    pub(crate) fn with_channels(self, channels: usize) -> Self {
        let grey = |&[red, green, blue]: &[u8; 3]| {
            ((77 * u32::from(red) + 150 * u32::from(green) + 29 * u32::from(blue) + 128) >> 8) as u8
        };
        let pixels = match (self.geometry.channels, channels) {
            (3, 1) => self.pixels.as_chunks().0.iter().map(grey).collect(),
            (1, 3) => self.pixels.iter().flat_map(|&level| [level; 3]).collect(),
            _ => self.pixels,
        };
        Self { geometry: Geometry { channels, ..self.geometry }, pixels }
    }

    pub(crate) fn is_grey(&self) -> bool {
        self.geometry.channels == 1
            || self.pixels.as_chunks().0.iter().all(|[red, green, blue]| red == green && green == blue)
    }

    pub(crate) fn transposed(self) -> Self {
        Self {
            geometry: self.geometry.transposed(),
            pixels: self.geometry.transposed_places().map(|place| self.pixels[place]).collect(),
        }
    }

    /// Stretched to a size.
    pub(crate) fn resized(&self, size: [usize; 2]) -> Self {
        if self.geometry.size() == size { self.clone() } else { self.view(self.whole(), size, None).rounded() }
    }
}

impl Image<f32> {
    pub(super) fn rounded(&self) -> Image {
        Image { geometry: self.geometry, pixels: self.pixels.iter().map(|level| (level + 0.5) as u8).collect() }
    }

    /// Widens the bright parts of a grey image by `radius` pixels on each side.
    pub(super) fn dilated(mut self, radius: usize) -> Self {
        for _axis in 0..2 {
            let widest = |row: &[f32], x: usize| {
                row[x.saturating_sub(radius)..row.len().min(x + radius + 1)].iter().copied().fold(0.0, f32::max)
            };
            let rows = self.pixels.chunks(self.geometry.width);
            let wider: Vec<f32> = rows.flat_map(|row| (0..row.len()).map(move |x| widest(row, x))).collect();
            self = Self {
                geometry: self.geometry.transposed(),
                pixels: self.geometry.transposed_places().map(|place| wider[place]).collect(),
            };
        }
        self
    }
}

impl<T: Copy + Into<f32>> Image<T> {
    pub(super) fn whole(&self) -> Window {
        Window { start: [0.0; 2], size: self.geometry.size().map(|side| side as f64) }
    }

    /// Each new pixel is the mean of the area that it covers. Beyond the edges lies `fill`, or else the edges go on.
    pub(super) fn view(&self, window: Window, size: [usize; 2], fill: Option<f32>) -> Image<f32> {
        let Geometry { width, channels, .. } = self.geometry;
        let [across, down] = [0, 1].map(|axis| {
            weights(window.start[axis], window.size[axis], size[axis], self.geometry.size()[axis], fill.is_none())
        });
        let fill = fill.unwrap_or(0.0);
        let geometry = self.geometry.sized(size);
        let mut pixels = Vec::with_capacity(geometry.values());
        let mut line = vec![0.0; width * channels];
        for rows in &down {
            line.fill(0.0);
            for &(row, weight) in rows {
                let levels = &self.pixels[row * line.len()..];
                line.iter_mut().zip(levels).for_each(|(sum, &level)| *sum += weight * (level.into() - fill));
            }
            for columns in &across {
                let level = |channel| {
                    columns.iter().map(|&(column, weight)| weight * line[column * channels + channel]).sum::<f32>()
                };
                pixels.extend((0..channels).map(|channel| fill + level(channel)));
            }
        }
        Image { geometry, pixels }
    }
}

/// For each of `count` new pixels along an axis, the old ones under it and their shares.
fn weights(start: f64, length: f64, count: usize, old: usize, extend: bool) -> Vec<Vec<(usize, f32)>> {
    let step = length / count as f64;
    // A new pixel that is never narrower than an old one makes enlarging linear.
    let reach = step.max(1.0);
    let under = |new: usize| {
        let from = start + (new as f64 + 0.5) * step - reach / 2.0;
        let share = |place: i64| ((place as f64 + 1.0).min(from + reach) - (place as f64).max(from)) / reach;
        let places = (from.floor() as i64..(from + reach).ceil() as i64)
            .filter(|place| extend || (0..old as i64).contains(place));
        places.map(|place| (place.clamp(0, old as i64 - 1) as usize, share(place) as f32)).collect()
    };
    (0..count).map(under).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey(width: usize, pixels: &[u8]) -> Image {
        Image { geometry: Geometry { width, height: pixels.len() / width, channels: 1 }, pixels: pixels.into() }
    }

    #[test]
    fn shrinking_averages_and_enlarging_interpolates() {
        assert_eq!(grey(4, &[0, 20, 40, 60, 100, 120, 140, 160]).resized([2, 1]), grey(2, &[60, 100]));
        assert_eq!(grey(2, &[0, 100]).resized([4, 1]), grey(4, &[0, 25, 75, 100]));
    }

    #[test]
    fn a_window_may_reach_beyond_the_edge() {
        let window = Window { start: [-1.5, 0.0], size: [3.0, 1.0] };
        assert_eq!(grey(2, &[100, 200]).view(window, [3, 1], Some(10.0)).pixels, [10.0, 55.0, 150.0]);
    }

    #[test]
    fn transposing_swaps_rows_and_columns() {
        assert_eq!(grey(3, &[1, 2, 3, 4, 5, 6]).transposed(), grey(2, &[1, 4, 2, 5, 3, 6]));
    }
}
