//! Finds the figure on a plain background, such as a digit on paper, and measures it.

use super::picture::{Geometry, Picture};
use crate::encode::cells::{quantile, range};

/// With less contrast than this, in levels of 255, there is no figure.
const FAINTEST: f64 = 12.0;
/// A background is plain if this share of the edge is within this share of the contrast from it.
const PLAIN_EDGE: (f64, f64) = (0.6, 0.15);
/// Fainter ink than this share of the contrast is a smudge, and does not widen the figure.
const SMUDGE: f32 = 0.15;
/// The share of the ink on each side that may be specks.
const SPECKS: f64 = 0.01;

/// The share of a card's size that is its blurred edge, and how far off the ground is looked at.
const CARD_EDGE: f64 = 0.03;
const BESIDE: f64 = 0.12;

/// Lengths and places are in pixels, along x and y.
pub struct Figure {
    pub background: f64,
    /// The level of the ink, less that of the background.
    pub contrast: f64,
    /// How much ink each pixel has, from 0 to about 1.
    pub ink: Picture<f32>,
    pub size: [f64; 2],
    /// The middle of the box around it.
    pub middle: [f64; 2],
    /// Its centre of mass.
    pub centre: [f64; 2],
    /// The width of its strokes.
    pub stroke: f64,
}

impl Figure {
    /// `None` if the picture is blank, or its background is not plain.
    pub fn find(picture: &Picture) -> Option<Self> {
        let Picture { geometry, pixels } = picture.clone().with_channels(1);
        let Geometry { width, height, .. } = geometry;
        let sides: [Vec<usize>; 4] = [
            (0..height).map(|y| y * width).collect(),
            (0..height).map(|y| y * width + width - 1).collect(),
            (0..width).collect(),
            (0..width).map(|x| (height - 1) * width + x).collect(),
        ];
        let median =
            |places: &[usize]| quantile(&mut places.iter().map(|&place| pixels[place].into()).collect::<Vec<_>>(), 0.5);
        let (edge, [left, right, top, bottom]) = (sides.concat(), sides.map(|side| median(&side)));
        let background = median(&edge);
        // Uneven light makes the background a slope. A figure that fills one side does not: it leaves the others level.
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
        Some(Self::of_ink(background, sign * peak, Picture { geometry, pixels: ink }))
    }

    /// The share of its box that it covers.
    pub fn fill(&self) -> f64 {
        self.ink.pixels.iter().filter(|&&ink| ink > SMUDGE).count() as f64 / (self.size[0] * self.size[1])
    }

    /// If it is a card, such as paper on a desk: the grey picture with the card spread over all of it, and what is drawn there.
    pub fn on_card(&self, picture: &Picture) -> Option<(Picture, Self)> {
        let (Geometry { width, height, .. }, margin) =
            (picture.geometry, (CARD_EDGE * self.size[0].min(self.size[1])).ceil() as usize);
        let span =
            |row: &[f32]| Some([row.iter().position(|&ink| ink > 0.5)?, row.iter().rposition(|&ink| ink > 0.5)?]);
        let spans: Vec<Option<[usize; 2]>> = self.ink.pixels.chunks(width).map(span).collect();
        let inside = |y: usize| {
            let [above, below] = [spans[y.checked_sub(margin)?]?, (*spans.get(y + margin)?)?];
            let [left, right] = [above[0].max(below[0]) + margin, above[1].min(below[1]).checked_sub(margin)?];
            (left < right).then_some((y, left, right))
        };
        let rows: Vec<(usize, usize, usize)> = (0..height).filter_map(inside).collect();
        // What seems a card may itself be drawn on one, and then has something else than the ground beside it.
        let apart = margin + (BESIDE * self.size[0].max(self.size[1])) as usize;
        let beside = rows.iter().flat_map(|&(y, left, right)| {
            [left.saturating_sub(apart), (right + apart).min(width - 1)].map(|x| y * width + x)
        });
        let mut beside: Vec<f64> = beside.map(|place| picture.pixels[place].into()).collect();
        if beside.is_empty() || (self.background - quantile(&mut beside, 0.5)) * self.contrast.signum() > FAINTEST {
            return None;
        }
        let level = |x: usize, y: usize| {
            let (row, left, right) = rows[rows.partition_point(|row| row.0 < y).min(rows.len() - 1)];
            let (place, is_inside) = (row * width + x.clamp(left, right), row == y && (left..=right).contains(&x));
            if is_inside || self.ink.pixels[place] > 0.8 {
                picture.pixels[place]
            } else {
                (self.background + self.contrast) as u8
            }
        };
        let card = Picture {
            geometry: picture.geometry,
            pixels: (0..height).flat_map(|y| (0..width).map(move |x| level(x, y))).collect(),
        };
        // What shows through a hole in a figure is the ground, and no drawing.
        let is_drawn =
            |figure: &Self| (self.background - figure.background - figure.contrast) * self.contrast.signum() > FAINTEST;
        Self::find(&card).filter(is_drawn).map(|figure| (card, figure))
    }

    fn of_ink(background: f64, contrast: f64, ink: Picture<f32>) -> Self {
        let Geometry { width, height, .. } = ink.geometry;
        let firm = |x: usize, y: usize| {
            let level = if x < width && y < height { ink.pixels[y * width + x] } else { 0.0 };
            if level > SMUDGE { f64::from(level) } else { 0.0 }
        };
        let (mut profiles, mut outline) = ([vec![0.0; width], vec![0.0; height]], 0.0);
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
