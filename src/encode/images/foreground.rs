//! Finds the foreground on a plain background, such as a digit on paper, and measures it.

use super::image::Image;
use crate::encode::Geometry;
use crate::encode::cells::{quantile, range};

/// With less contrast than this, in levels of 255, there is no foreground.
pub const FAINTEST: f64 = 12.0;
/// A background is plain if this share of the edge is within this share of the contrast from it.
const PLAIN_EDGE: (f64, f64) = (0.6, 0.15);
/// Fainter ink than this share of the contrast is a smudge, and does not widen the foreground.
const SMUDGE: f32 = 0.15;
/// The share of the ink on each side that may be specks.
const SPECKS: f64 = 0.01;

/// Lengths and places are in pixels, along x and y.
pub struct Foreground {
    pub background: f64,
    /// The level of the ink, less that of the background.
    pub contrast: f64,
    /// How much ink each pixel has, from 0 to about 1.
    pub ink: Image<f32>,
    pub size: [f64; 2],
    /// The middle of the box around it.
    pub middle: [f64; 2],
    /// Its centre of mass.
    pub centre: [f64; 2],
    /// The width of its strokes.
    pub stroke: f64,
}

impl Foreground {
    /// `None` if the image is blank, or its background is not plain.
    pub fn find(image: &Image) -> Option<Self> {
        let Image { geometry, pixels } = image.clone().with_channels(1);
        let Geometry { width, height, .. } = geometry;
        let sides: [Vec<usize>; 4] = [
            (0..height).map(|y| y * width).collect(),
            (0..height).map(|y| y * width + width - 1).collect(),
            (0..width).collect(),
            (0..width).map(|x| (height - 1) * width + x).collect(),
        ];
        let median =
            |places: &[usize]| quantile(&mut places.iter().map(|&place| pixels[place].into()).collect::<Vec<_>>(), 0.5);
        let edge = sides.concat();
        let [left, right, top, bottom] = sides.map(|side| median(&side));
        let background = median(&edge);
        // Uneven light makes the background a slope. A foreground that fills one side does not: it leaves the others level.
        let is_slope = (left + right - top - bottom).abs() < ((right - left).abs() + (bottom - top).abs()) / 2.0;
        let slopes = if is_slope { [right - left, bottom - top] } else { [0.0; 2] };
        let ramp = |slope: f64, length: usize| {
            (0..length).map(move |place| slope * ((place as f64 + 0.5) / length as f64 - 0.5))
        };
        let (across, mut relief): (Vec<f64>, _) = (ramp(slopes[0], width).collect(), Vec::with_capacity(pixels.len()));
        for (row, down) in pixels.chunks(width).zip(ramp(slopes[1], height)) {
            relief
                .extend(row.iter().zip(&across).map(|(&level, across)| f64::from(level) - background - across - down));
        }

        let sign = relief.iter().map(|level| level * level.abs()).sum::<f64>().signum();
        let strongest = if sign > 0.0 { range(&relief)[1] } else { -range(&relief)[0] };
        if strongest < FAINTEST {
            return None;
        }
        let peak = quantile(
            &mut relief.iter().map(|level| sign * level).filter(|&ink| 2.0 * ink > strongest).collect::<Vec<_>>(),
            0.9,
        );
        let mut unrest: Vec<f64> = edge.iter().map(|&place| relief[place].abs()).collect();
        if quantile(&mut unrest, PLAIN_EDGE.0) > PLAIN_EDGE.1 * peak {
            return None;
        }
        let grain = (4.0 * quantile(&mut unrest, PLAIN_EDGE.0)).min(peak / 2.0);
        let ink = relief.iter().map(|level| ((sign * level - grain) / (peak - grain)).max(0.0) as f32).collect();
        Some(Self::of_ink(background, sign * peak, Image { geometry, pixels: ink }))
    }

    /// The share of its box that it covers.
    pub fn fill(&self) -> f64 {
        self.ink.pixels.iter().filter(|&&ink| ink > SMUDGE).count() as f64 / (self.size[0] * self.size[1])
    }

    fn of_ink(background: f64, contrast: f64, ink: Image<f32>) -> Self {
        let Geometry { width, height, .. } = ink.geometry;
        let firm = |x: usize, y: usize| {
            let level = if x < width && y < height { ink.pixels[y * width + x] } else { 0.0 };
            if level > SMUDGE { f64::from(level) } else { 0.0 }
        };
        let mut profiles = [vec![0.0; width], vec![0.0; height]];
        let mut outline = 0.0;
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let level = firm(x, y);
            if level + firm(x + 1, y) + firm(x, y + 1) == 0.0 {
                continue;
            }
            profiles[0][x] += level;
            profiles[1][y] += level;
            outline += ((firm(x + 1, y) - level).powi(2) + (firm(x, y + 1) - level).powi(2)).sqrt();
        }
        let mass: f64 = profiles[0].iter().sum();
        let ends =
            profiles.each_ref().map(|profile| [SPECKS, 1.0 - SPECKS].map(|share| place_of(profile, share * mass)));
        let moment = |profile: &Vec<f64>| {
            profile.iter().zip(0..).map(|(ink, place)| ink * (f64::from(place) + 0.5)).sum::<f64>()
        };
        Self {
            background,
            contrast,
            size: ends.map(|[from, to]| to - from),
            middle: ends.map(|[from, to]| (from + to) / 2.0),
            centre: profiles.each_ref().map(|profile| moment(profile) / mass),
            // A stroke has two edges.
            stroke: 2.0 * mass / outline,
            ink,
        }
    }
}

/// Where along a profile the ink so far reaches `mass`.
fn place_of(profile: &[f64], mut mass: f64) -> f64 {
    for (place, &ink) in profile.iter().enumerate() {
        if ink > mass {
            return place as f64 + mass / ink;
        }
        mass -= ink;
    }
    profile.len() as f64
}
