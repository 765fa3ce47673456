//! The CPU engine's matrix product, for one panel of the result.
//!
//! Each cell is one chain of multiply-adds in the order of the terms, whichever tile or thread it falls to.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, u64x8};

use super::line::{LANES, Line, vectorized};
use crate::engine::cpu::threads::prefetcher::{Prefetcher, prefetch};
use crate::network::StepParameters;

pub const TILE_ROWS: usize = 6;
const MASK_BITS: usize = u64::BITS as usize;

/// Which cells of a left factor may be other than zero.
#[derive(Clone, Copy)]
pub enum NonzeroMask<'a> {
    Unknown,
    /// A mask for each `i`, with a bit for each `s`.
    ByRow(&'a [u64]),
    /// A mask for each `s`, with a bit for each `i` from bit `first` on.
    ByDepth {
        masks: &'a [u64],
        first: usize,
    },
}

impl NonzeroMask<'_> {
    /// A bit for each of `count` places from `s` on, where any of `rows` rows from `row` on is not zero.
    #[inline(always)]
    fn places<S: Simd>(self, simd: S, row: usize, rows: usize, s: usize, count: usize) -> u64 {
        let mut places = 0;
        match self {
            Self::Unknown => places = !0,
            Self::ByRow(masks) => masks[row..row + rows].iter().for_each(|mask| places |= mask),
            Self::ByDepth { masks, first } => {
                let window = ((1 << rows) - 1) << (first + row);
                let (eights, rest) = masks[s..s + count].as_chunks();
                for (index, masks) in eights.iter().enumerate() {
                    places |= (!(u64x8::load_array_ref(simd, masks) & window).simd_eq(0)).to_bitmask() << (8 * index);
                }
                for (index, mask) in (8 * eights.len()..).zip(rest) {
                    places |= u64::from(mask & window != 0) << index;
                }
            }
        }
        places & (!0 >> (MASK_BITS - count))
    }
}

/// One stretch of a product's sum: `result[i] += left[i * row_stride + s * depth_stride] * right[s * pitch]`, for each
/// `s` below `depth`.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub left: &'a [f32],
    pub nonzero: NonzeroMask<'a>,
    pub row_stride: usize,
    pub depth_stride: usize,
    /// What later tiles will read, which is fetched meanwhile: its place after `left`, and its cells for each `i`.
    pub upcoming: (usize, usize),
    pub right: &'a [Line],
    pub pitch: usize,
    pub depth: usize,
}

impl<'a> Term<'a> {
    /// The sum of `depth` rows of `right`, since a bias's input is a constant 1.
    pub fn of_bias(right: &'a [Line], pitch: usize, depth: usize) -> Self {
        Self {
            left: &[1.0],
            nonzero: NonzeroMask::Unknown,
            row_stride: 0,
            depth_stride: 0,
            upcoming: (0, 0),
            right,
            pitch,
            depth,
        }
    }
}

/// Where a product goes: `rows` rows of `width` lines, which begin `pitch` lines apart.
pub struct Target<'a> {
    pub lines: &'a mut [Line],
    pub rows: usize,
    pub width: usize,
    pub pitch: usize,
}

/// What a product does to its target.
#[derive(Clone, Copy)]
pub enum Write {
    Replace,
    Add,
    /// The target is weights, which take a step along the product.
    Descend(StepParameters),
}

impl Write {
    pub fn replace_if(first: bool) -> Self {
        if first { Self::Replace } else { Self::Add }
    }

    #[inline(always)]
    fn apply<S: Simd, const WIDTH: usize>(self, simd: S, sums: [f32x16<S>; WIDTH], lines: &mut [Line]) {
        for j in 0..WIDTH {
            let new = match self {
                Self::Replace => sums[j],
                Self::Add => lines[j].load(simd) + sums[j],
                Self::Descend(step_parameters) => step_parameters.descend(lines[j].load(simd), sums[j]),
            };
            lines[j].store(new);
        }
    }
}

pub fn multiply(level: Level, terms: &[Term<'_>], target: Target<'_>, write: Write, prefetcher: &mut Prefetcher) {
    let Target { rows, width, pitch, .. } = target;
    assert!(rows > 0 && (1..=4).contains(&width) && (rows - 1) * pitch + width <= target.lines.len());
    for term in terms {
        let last = term.depth.checked_sub(1).expect("a term is not empty");
        assert!((rows - 1) * term.row_stride + last * term.depth_stride < term.left.len());
        assert!(last * term.pitch + width <= term.right.len());
    }
    // In one function the two loops would not keep their sums in registers.
    match terms.first().map(|term| term.nonzero) {
        None | Some(NonzeroMask::Unknown) => strips::<false>(level, terms, target, write, prefetcher),
        Some(_) => strips::<true>(level, terms, target, write, prefetcher),
    }
}

fn strips<const SPARSE: bool>(
    level: Level,
    terms: &[Term<'_>],
    mut target: Target<'_>,
    write: Write,
    prefetcher: &mut Prefetcher,
) {
    let width = target.width;
    vectorized!(level, simd => {
        // A tile's sums stay in registers. Only AVX-512 has room for more than six lines.
        match if lanes_of(simd) == LANES { width } else { 1 } {
            4 => strip::<_, SPARSE, 4>(simd, terms, &mut target, 0, write, prefetcher),
            3 => strip::<_, SPARSE, 3>(simd, terms, &mut target, 0, write, prefetcher),
            2 => strip::<_, SPARSE, 2>(simd, terms, &mut target, 0, write, prefetcher),
            _ => {
                for line in 0..width {
                    strip::<_, SPARSE, 1>(simd, terms, &mut target, line, write, prefetcher);
                }
            }
        }
    });
}

#[inline(always)]
fn lanes_of<S: Simd>(_: S) -> usize {
    S::f32s::LEN
}

/// All rows of `WIDTH` lines of the target, from `line` on.
#[inline(always)]
fn strip<S: Simd, const SPARSE: bool, const WIDTH: usize>(
    simd: S,
    terms: &[Term<'_>],
    target: &mut Target<'_>,
    line: usize,
    write: Write,
    prefetcher: &mut Prefetcher,
) {
    let mut row = 0;
    while row < target.rows {
        row += match target.rows - row {
            6 | 7 | 9.. => tile::<S, SPARSE, TILE_ROWS, WIDTH>(simd, terms, target, (row, line), write, prefetcher),
            4.. => tile::<S, SPARSE, 4, WIDTH>(simd, terms, target, (row, line), write, prefetcher),
            2.. => tile::<S, SPARSE, 2, WIDTH>(simd, terms, target, (row, line), write, prefetcher),
            _ => tile::<S, SPARSE, 1, WIDTH>(simd, terms, target, (row, line), write, prefetcher),
        };
    }
}

/// Computes and writes one tile, which must lie in the target. Returns its rows.
#[inline(always)]
fn tile<S: Simd, const SPARSE: bool, const ROWS: usize, const WIDTH: usize>(
    simd: S,
    terms: &[Term<'_>],
    target: &mut Target<'_>,
    (row, line): (usize, usize),
    write: Write,
    prefetcher: &mut Prefetcher,
) -> usize {
    let mut sums = [[f32x16::splat(simd, 0.0); WIDTH]; ROWS];
    for term in terms {
        prefetcher.advance((term.depth * WIDTH / 16).min(32));
        let left = term.left.as_ptr().wrapping_add(row * term.row_stride);
        let right = term.right.as_ptr().wrapping_add(line);
        macro_rules! add_products {
            ($s:expr) => {
                let left = left.wrapping_add($s * term.depth_stride);
                let right = right.wrapping_add($s * term.pitch);
                for i in 0..ROWS {
                    // SAFETY: `s` is below the depth, and `multiply` has checked the last cell of each factor.
                    let factor = f32x16::splat(simd, unsafe { *left.add(i * term.row_stride) });
                    for j in 0..WIDTH {
                        // SAFETY: as above.
                        sums[i][j] = factor.mul_add(unsafe { &*right.add(j) }.load(simd), sums[i][j]);
                    }
                }
            };
        }
        if !SPARSE {
            let upcoming = term.left.as_ptr().wrapping_add(term.upcoming.0 + row * term.upcoming.1).addr();
            for s in 0..term.depth {
                prefetch(upcoming + s * size_of::<[f32; ROWS]>());
                add_products!(s);
            }
            continue;
        }
        for first in (0..term.depth).step_by(MASK_BITS) {
            let mut places = term.nonzero.places(simd, row, ROWS, first, MASK_BITS.min(term.depth - first));
            while places != 0 {
                add_products!(first + places.trailing_zeros() as usize);
                places &= places - 1;
            }
        }
    }
    // A loop would be too long to unroll by itself, and would move the sums to memory.
    macro_rules! write_rows {
        ($($i:literal)*) => {
            $(if let Some(&sums) = sums.get($i) {
                write.apply(simd, sums, &mut target.lines[(row + $i) * target.pitch + line..][..WIDTH]);
            })*
        };
    }
    write_rows!(0 1 2 3 4 5);
    ROWS
}
