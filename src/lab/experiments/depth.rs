//! The tent map composed k times: a deep network of 2k units that no shallow one of that size can follow.

use serde_json::json;

use super::{narrow, network_inputs, unit_grid};
use crate::Result;
use crate::engine::Work;
use crate::lab::algebra::{distance, fit_curve};
use crate::lab::descent::spans;
use crate::lab::options::within;
use crate::lab::request::Request;
use crate::lab::runner::Runner;
use crate::lab::{Findings, Table};
use crate::network::{Activation, Architecture, Layer};
use crate::plot::{Figure, Path, Scale, Series, Style};

const MAX_DEPTH: usize = 30;
/// f32 holds every multiple of `2^-24` from 0 to 1.
const EXACT_DEPTH: usize = f32::MANTISSA_DIGITS as usize;
/// The depths that shallow networks are fitted to, and the steps of their grid.
const FITTED_DEPTHS: [usize; 5] = [2, 3, 4, 6, 8];
const GRID: u32 = 4096;
/// The depth whose teeth can still be told apart in a figure.
const DRAWN_DEPTH: usize = 4;
/// The inputs of one prediction.
const PIECE: usize = 1 << 20;

pub fn run(mut request: Request) -> Result<Findings> {
    let depth = request.choose("depth", request.options.depth, 20);
    within("depth", [depth], MAX_DEPTH)?;
    let mut fits: Vec<(usize, usize)> = FITTED_DEPTHS.into_iter().filter(|&k| k <= depth).map(|k| (k, 2 * k)).collect();
    let deepest_fit = fits.last().map_or(depth, |fit| fit.0);
    let widths = request.widths(&[1 << deepest_fit])?;
    fits.extend(widths.iter().map(|&width| (deepest_fit, width)).filter(|&(k, width)| k == 1 || width != 2 * k));
    let counted = (1..=depth).filter(|&k| k <= 2 || k % 4 == 0 || k > EXACT_DEPTH || k == depth);
    let tents: Vec<Tent> = counted.map(Tent::new).collect::<Result<_>>()?;
    let mut runner = request.start(tents.iter().map(|tent| Work::predicting(&tent.network, 1, 1 << tent.depth)))?;

    let mut counts = Table::new(
        "oscillations",
        "How often k layers of 2 units cross 1/2, and the most pieces that one layer of as many units can have.",
    );
    let mut measured = Path::default();
    let mut shallow = Path::default();
    for tent @ Tent { depth: k, .. } in &tents {
        let count = tent.crossings(&mut runner)?;
        counts.push(
            json!({ "k": k, "units": 2 * k, "count": count, "predicted": 1_u64 << k, "shallow_pieces": 2 * k + 1 }),
        );
        measured.0.push([*k as f64, count as f64]);
        shallow.0.push([*k as f64, (2 * k + 1) as f64]);
    }
    if depth > EXACT_DEPTH {
        runner.note(&format!(
            "the count stops at 2^{EXACT_DEPTH}, since f32 cannot hold the inputs j / 2^k of a deeper network"
        ));
    }
    let x = Scale::Linear.axis("depth k, with 2k units");
    let y = Scale::Log.axis("crossings of 1/2");
    let mut counts_figure = Figure::new("counts", "Oscillations of deep and shallow networks", x, y);
    counts_figure.add(Style::Dashed, 0, "2ᵏ", (1..=depth).map(|k| [k as f64, (k as f64).exp2()]).collect());
    counts_figure.add(Style::Dots, 0, "k layers of 2 units", measured);
    counts_figure.add(Style::Line, 1, "the most for 1 layer of 2k units", shallow);

    let mut errors =
        Table::exact("shallow", "The RMS error of one layer with evenly spaced kinks, fitted to k layers of 2 units.");
    for (k, width) in fits {
        let [deep, fit] = Tent::new(k)?.beside_shallow(&mut runner, width)?;
        let [rms, constant] = [fit, deep.map(|_| 0.5)].map(|path| distance(&deep, &path));
        errors.push(json!({ "k": k, "width": width, "rms": rms, "of_a_constant": constant }));
    }
    let k = DRAWN_DEPTH.min(depth);
    let title = format!("A deep network, and shallow ones fitted to it (k = {k})");
    let mut fits_figure = Figure::new("fits", title, Scale::Linear.axis("x"), Scale::Linear.axis("output"));
    for (colour, width) in [2 * k, 3 * k].into_iter().enumerate() {
        let [deep, fit] =
            Tent::new(k)?.beside_shallow(&mut runner, width)?.map(|path| path.0.into_iter().step_by(8).collect());
        if colour == 0 {
            fits_figure.add(Style::Thin, Series::NEUTRAL, format!("{k} layers of 2 units"), deep);
        }
        fits_figure.add(Style::Line, colour, format!("1 layer of {width} units"), fit);
    }
    Ok(runner.findings.with([counts, errors, vc_figures()?], [fits_figure, counts_figure]))
}

/// `T(x) = 2 relu(x) - 4 relu(x - 1/2)`, composed `depth` times.
struct Tent {
    depth: usize,
    network: Architecture,
    weights: Vec<f32>,
}

impl Tent {
    fn new(depth: usize) -> Result<Self> {
        let mut layers = vec![Layer { outputs: 2, activation: Activation::Relu, bias: true }; depth];
        layers.push(Layer { outputs: 1, activation: Activation::Identity, bias: false });
        let mut matrices = vec![vec![vec![1.0, 0.0], vec![1.0, -0.5]]];
        matrices.resize(depth, vec![vec![2.0, -4.0, 0.0], vec![2.0, -4.0, -0.5]]);
        matrices.push(vec![vec![2.0, -4.0]]);
        let network = Architecture::new(1, &layers)?;
        Ok(Self { depth, weights: narrow(network.flatten(&matrices)?), network })
    }

    fn outputs(&self, runner: &mut Runner, inputs: impl IntoIterator<Item = f64>) -> Result<Vec<f32>> {
        Ok(runner.predict(&self.network, std::slice::from_ref(&self.weights), &network_inputs(1, inputs))?.remove(0))
    }

    /// How often the output changes sides of 1/2 along `x = j / 2^depth`.
    fn crossings(&self, runner: &mut Runner) -> Result<usize> {
        let steps = 1 << self.depth;
        let of_piece = |piece: std::ops::Range<usize>| {
            let outputs = self.outputs(runner, (piece.start..=piece.end).map(|j| j as f64 / steps as f64))?;
            Ok(outputs.windows(2).filter(|pair| (pair[0] >= 0.5) != (pair[1] >= 0.5)).count())
        };
        spans(steps, PIECE).map(of_piece).sum()
    }

    /// Its outputs on the grid, and those of the best sum of a constant and `relu(x - i / width)`.
    fn beside_shallow(&self, runner: &mut Runner, width: usize) -> Result<[Path; 2]> {
        let outputs = self.outputs(runner, unit_grid(GRID))?;
        let deep: Path = unit_grid(GRID).into_iter().zip(outputs).map(|(x, y)| [x, y.into()]).collect();
        // Hats at the kinks span the same functions, and lose fewer digits.
        let fit = fit_curve(&deep, width + 1, |x, i| (1.0 - (x * width as f64 - i as f64).abs()).max(0.0));
        Ok([deep, fit])
    }
}

/// Two networks whose VC figures have the order `p^2 log p`: 5 layers of p nodes, and sqrt(p) layers of p^(3/4).
fn vc_figures() -> Result<Table> {
    let mut table =
        Table::new("vc", "The VC figure (m + n) log2(m + n), of m edges and n nodes. It has the same order for both.");
    for (layers, width) in [(5, 256), (16, 64)] {
        let network = Architecture::new(
            width,
            &vec![Layer { outputs: width, activation: Activation::Relu, bias: false }; layers - 1],
        )?;
        let edges = network.parameters();
        let figure = network.vc_figure();
        table.push(
            json!({ "layers": layers, "width": width, "edges": edges, "nodes": layers * width, "figure": figure }),
        );
    }
    Ok(table)
}
