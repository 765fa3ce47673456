//! Muon's step for one hidden layer. Reference: `network::muon`.
//!
//! Both rounds multiply the momentum X by a polynomial of its Gram matrix. So they are taken on that alone, along the
//! shorter side of X, and X is multiplied once.

use fearless_simd::Level;

use super::gradient::Update;
use super::linalg::line::{LANES, Line, vectorized};
use super::linalg::matrix::Matrix;
use super::linalg::panels::{PANEL, Shape};
use super::linalg::product::{Target, Term, Write, multiply};
use super::sources::Sources;
use super::threads::team::Team;
use crate::network::{Method, Optimizer, muon};

/// The rows of a long sum that stay in cache together.
const DEPTH: usize = 128;

/// The memory of a step, which keeps nothing for the next.
pub struct Muon {
    momentum: Vec<Line>,
    /// The transpose of a wide momentum, and later the direction.
    spare: Vec<Line>,
    squares: [Vec<Line>; 4],
}

impl Muon {
    pub fn new(shape: Shape) -> Self {
        let spare = if shape.rows < shape.columns { shape.turned().zeros().len() } else { 0 };
        let momentum = shape.zeros();
        Self {
            spare: Line::zeros(spare.max(momentum.len())),
            momentum,
            squares: [(); 4].map(|()| square(shape).zeros()),
        }
    }

    /// Steps along the sum of some gradients, taken in order.
    pub fn update<'a>(
        &mut self,
        team: &mut Team<'_>,
        update: Update,
        matrix: &mut Matrix,
        gradients: impl Iterator<Item = &'a [Line]>,
    ) {
        let Self { momentum, spare, squares: [gram, second, first, half] } = self;
        let Update { level, optimizer, step_parameters } = update;
        Line::sum(level, gradients, momentum);
        let nesterov = Optimizer { method: Method::Nesterov, ..optimizer };
        vectorized!(level, simd => for (line, moment) in momentum.iter_mut().zip(&mut matrix.state[1]) {
            let [mut first, mut unused] = [moment.load(simd); 2];
            line.store(nesterov.direction(&step_parameters, [&mut first, &mut unused], line.load(simd)));
            moment.store(first);
        });

        let shape = matrix.shape();
        let square = square(shape);
        let is_wide = shape.rows < shape.columns;
        if is_wide {
            shape.transpose(level, momentum, spare);
        }
        let (tall, lines) = if is_wide { (shape.turned(), &*spare) } else { (shape, &*momentum) };
        gram_matrix(team, level, tall, lines, gram);
        let mut times = |left: &[Line], right: &[Line], into: &mut [Line]| {
            product(team, level, Sources::new(square, left), square, right, into);
        };
        times(gram, gram, first);
        // Its trace is the sum of the singular values' fourth powers.
        let size = ((0..square.rows).map(|row| *square.cell(first, row, row)).sum::<f32>() + muon::EPSILON).sqrt();
        polynomial(level, square, muon::ROUNDS[0], size, gram, first);
        times(gram, first, half);
        times(half, first, gram);
        times(gram, gram, second);
        polynomial(level, square, muon::ROUNDS[1], 1.0, gram, second);
        times(first, second, half);
        match is_wide {
            true => product(team, level, Sources::new(square, half), shape, momentum, spare),
            false => product(team, level, Sources::new(shape, momentum), square, half, spare),
        }

        let optimizer = Optimizer { method: Method::Sgd, ..optimizer };
        let step_parameters = step_parameters.lengthened(muon::gain(&matrix.layer));
        Update { level, optimizer, step_parameters }.along_sum(team, matrix, [&spare[..]].into_iter());
    }
}

fn square(shape: Shape) -> Shape {
    let side = shape.rows.min(shape.columns);
    Shape { rows: side, columns: side }
}

/// Turns the square of a Gram matrix A into `(a + b A / size + c A² / size²) / sqrt(size)`.
fn polynomial(level: Level, shape: Shape, [a, b, c]: [f32; 3], size: f32, gram: &[Line], square: &mut [Line]) {
    let [scale, inverse] = [size.sqrt().recip(), size.recip()];
    vectorized!(level, simd => for (square, gram) in square.iter_mut().zip(gram) {
        square.store((square.load(simd) * (c * inverse) + gram.load(simd) * b) * inverse * scale);
    });
    (0..shape.rows).for_each(|row| *shape.cell(square, row, row) += a * scale);
}

/// Writes `left` times `right`, which has this `shape`.
fn product(team: &mut Team<'_>, level: Level, left: Sources<'_>, shape: Shape, right: &[Line], into: &mut [Line]) {
    let to = Shape { rows: left.rows(), ..shape };
    team.share(to.shares([into], team.items_for(shape.work(to.rows))), |share, team| {
        for block in share.blocks(3 * PANEL) {
            let (rows, width, pitch) = (block.rows.len(), block.width(), block.pitch);
            for panel in 0..shape.rows.div_ceil(PANEL) {
                let term =
                    left.times(panel, block.rows.start, &right[shape.start(block.panel, panel * PANEL)..], pitch);
                let target = Target { lines: block.lines[0], rows, width, pitch };
                multiply(level, &[term], target, Write::replace_if(panel == 0), &mut team.thread.prefetcher);
            }
        }
    });
}

/// Writes the transpose of a matrix, times that matrix.
fn gram_matrix(team: &mut Team<'_>, level: Level, shape: Shape, lines: &[Line], into: &mut [Line]) {
    let to = square(shape);
    team.share(to.shares([into], team.items_for(to.work(shape.rows))), |share, team| {
        for block in share.blocks(PANEL) {
            let (rows, width, pitch) = (block.rows.len(), block.width(), block.pitch);
            for first in (0..shape.rows).step_by(DEPTH) {
                let right = &lines[shape.start(block.panel, first)..];
                let whole = Sources::new(shape, lines).turned_times(block.rows.start, right, pitch);
                let left = &whole.left[first * pitch * LANES..];
                let term = Term { left, depth: DEPTH.min(shape.rows - first), ..whole };
                let target = Target { lines: block.lines[0], rows, width, pitch };
                multiply(level, &[term], target, Write::replace_if(first == 0), &mut team.thread.prefetcher);
            }
        }
    });
}
