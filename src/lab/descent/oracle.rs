//! What an experiment plugs into the descent.

use fearless_simd::{Simd, f32x16};

use super::lanes::Lanes;
use super::shape::Shape;

/// What a standard normal draw costs, in multiply-adds.
pub const NORMAL_PRODUCTS: usize = 30;

/// A problem that a run can take steps on. Each has a twin in `shaders/lab/`.
pub trait Oracle: Sync {
    /// The template of its twin.
    const SHADER: &'static str;

    fn shape(&self) -> Shape;

    /// Sets the point, and then the notes, that run number `run` starts with. They are zeros before.
    fn start(&self, _run: usize, _state: &mut [f32]) {}

    /// Takes one step in every lane, and returns what it saw on the way: a height, an error or a slope.
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S>;

    /// Brings those notes up to date that are too costly for every step. It is called at each mark.
    #[inline(always)]
    fn look<S: Simd>(&self, _lanes: &mut Lanes<S>) {}

    /// What its twin needs.
    fn constants(&self) -> Constants<'_>;
}

/// The values of an oracle's template, and the contents of its two buffers.
#[derive(Default)]
pub struct Constants<'a> {
    pub values: minijinja::Value,
    pub rows: &'a [f32],
    pub blocks: Vec<f32>,
}

/// All that one step is told.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Turn {
    /// The step's number, from 1.
    pub k: f32,
    pub rate: f32,
    /// The standard deviation of the noise.
    pub deviation: f32,
    pub(super) key: u32,
    /// The number of the mark that follows this step.
    pub(super) mark: u32,
}

pub const NO_MARK: u32 = u32::MAX;
