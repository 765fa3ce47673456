//! The layered plan: a tiled matrix product for each layer forward, back, and for its gradient and update.

mod embedding;
mod muon;
mod tile;

use minijinja::value::Serde;
use minijinja::{Value, context};

use self::embedding::Tables;
use self::muon::MuonProduct;
pub use self::tile::{Product, Tile};
use super::cost::{BYTES, DISPATCH, LATENCY, PROCESSORS};
use super::layout::{LayerLayout, Layout, QUAD_BYTES};
use super::plan::{Pace, Plan, common_values, fits};
use crate::Result;
use crate::engine::{Precision, Setup};
use crate::gpu::{Kernel, Limits, MOST_GROUPS};
use crate::network::{Architecture, Optimizer};

/// The most rows of a pass. It bounds a dispatch's grid.
pub(crate) const PASS_ROWS: usize = 8192;
/// The threads of a workgroup that is not a product's.
const THREADS: usize = 256;

/// A product of a pass, and its tile.
#[derive(Clone, Debug)]
pub struct Task {
    pub template: &'static str,
    pub layer: usize,
    pub product: Product,
    /// The tiles that would fit.
    #[cfg_attr(not(feature = "internals"), expect(dead_code, reason = "the benchmark of tilings reads them"))]
    pub choices: Vec<Tile>,
    pub tile: Tile,
    pub muon: Option<MuonProduct>,
}

/// A layered plan before its shaders are written. Its tiles may be changed for others of their choices.
#[derive(Clone, Debug)]
pub struct Outline {
    pub tasks: Vec<Task>,
    layout: Layout,
    limits: Limits,
    passes: usize,
    pass_rows: usize,
    /// The room for the sum of the passes' gradients.
    gradient_quads: usize,
    optimizer: Optimizer,
    lasso: f64,
}

impl Outline {
    pub fn for_training(setup: &Setup, limits: Limits) -> Result<Self> {
        let network = &setup.loss.logit_network(&setup.network)?;
        let layout_for = |rows: usize| Layout::new(network, setup.members, rows.next_multiple_of(4), 1, true);
        let four_rows = layout_for(4);
        fits("the weights", four_rows.weight_quads(), limits)?;
        let Setup { optimizer, lasso, .. } = *setup;
        let fixed = fixed_quads(&four_rows, optimizer);
        let one_pass = setup.batch <= most_rows(&four_rows, fixed, limits)?;
        // A batch of several passes keeps the sum of their gradients.
        let gradient_quads = if one_pass { 0 } else { four_rows.weight_quads() };
        let passes = setup.batch.div_ceil(most_rows(&four_rows, fixed + gradient_quads, limits)?);
        let pass_rows = setup.batch.div_ceil(passes);
        let limits = Limits { matrices: limits.matrices.filter(|_| setup.precision == Precision::Mixed), ..limits };
        let outline = Self {
            tasks: Vec::new(),
            layout: layout_for(pass_rows),
            limits,
            passes,
            pass_rows,
            gradient_quads,
            optimizer,
            lasso,
        };
        Ok(outline.with_tasks())
    }

    /// The forward pass alone, in f32, for up to `rows` rows a pass.
    pub(super) fn for_prediction(network: &Architecture, members: usize, rows: usize, limits: Limits) -> Result<Self> {
        let layout_for = |rows: usize| Layout::new(network, members, rows, 1, false);
        let optimizer = Optimizer::default();
        let outline = |pass_rows: usize, limits: Limits| {
            let layout = layout_for(pass_rows);
            let limits = Limits { matrices: None, ..limits };
            Self { tasks: Vec::new(), layout, limits, passes: 1, pass_rows, gradient_quads: 0, optimizer, lasso: 0.0 }
                .with_tasks()
        };
        // Rounding up lets parts of different sizes share their kernels.
        let four_rows = layout_for(4);
        let fixed = fixed_quads(&four_rows, optimizer);
        let fitting = |limits| most_rows(&four_rows, fixed, limits).map(|most| rows.next_power_of_two().clamp(4, most));
        let pass_rows = fitting(limits)?;
        let roomy = Limits { binding_bytes: i32::MAX as usize, ..limits };
        // Tiles fix the order of sums. With those of a roomy GPU, the memory at hand changes no answer.
        let ideal = outline(fitting(roomy)?, roomy);
        let with_ideal_tiles = |rows: usize| {
            let mut own = outline(rows, limits);
            own.tasks.iter_mut().zip(&ideal.tasks).for_each(|(task, ideal)| task.tile = ideal.tile);
            (own.work_quads() * QUAD_BYTES <= limits.binding_bytes).then_some(own)
        };
        let mut halvings = std::iter::successors(Some(pass_rows), |rows| (*rows >= 8).then_some(rows / 8 * 4));
        Ok(halvings.find_map(with_ideal_tiles).unwrap_or_else(|| outline(pass_rows, limits)))
    }

    fn with_tasks(self) -> Self {
        let rows = self.layout.rows / 4;
        let layers = self.layout.layers.iter().enumerate();
        let forward = |(index, layer): (usize, &LayerLayout)| {
            self.task("layered/forward.wgsl", index, [rows, layer.out_quads, layer.in_quads + 1], None)
        };
        let mut tasks: Vec<Task> = layers.clone().map(forward).collect();
        for (index, layer) in layers.rev().filter(|_| self.layout.training) {
            // The backward pass needs a layer's weights before their update.
            if index > 0 || self.layout.embedded_deltas.is_some() {
                tasks.push(self.task("layered/backward.wgsl", index, [rows, layer.in_quads, layer.out_quads], None));
            }
            tasks.push(self.task("layered/gradient.wgsl", index, [layer.in_quads + 1, layer.out_quads, rows], None));
            if self.optimizer.orthogonalizes(&layer.layer) {
                let products = MuonProduct::all(layer, self.layout.members, self.momentum());
                tasks.extend(products.map(|own| self.task("muon/muon.wgsl", index, own.size(), Some(own))));
            }
        }
        Self { tasks, ..self }
    }

    fn task(&self, template: &'static str, layer: usize, size: [usize; 3], muon: Option<MuonProduct>) -> Task {
        let product = Product { size, members: self.layout.members };
        let limits = Limits { matrices: self.limits.matrices.filter(|_| muon.is_none()), ..self.limits };
        let choices = product.tiles(limits, limits.binding_bytes / QUAD_BYTES - self.partials());
        let best = choices.iter().min_by_key(|tile| product.cycles(tile, limits.matrices.is_some()));
        Task { template, layer, product, tile: *best.expect("a tile of 32 x 32 fits any device"), choices, muon }
    }

    fn mixed(&self) -> bool {
        self.limits.matrices.is_some()
    }

    /// Where the rows of the numbers' tables are in the work buffer.
    fn summed(&self) -> usize {
        self.layout.kept + self.gradient_quads
    }

    /// Where Muon's matrices begin.
    fn momentum(&self) -> usize {
        self.summed() + self.layout.members * self.layout.layers[0].weights
    }

    /// Where the slices' sums do.
    fn partials(&self) -> usize {
        self.summed() + fixed_quads(&self.layout, self.optimizer)
    }

    fn work_quads(&self) -> usize {
        self.partials() + self.tasks.iter().map(|task| task.product.partial_quads(&task.tile)).max().unwrap_or(0)
    }

    /// About how long a step takes.
    pub(super) fn cycles(&self) -> usize {
        let staged = self.layout.members * self.layout.rows * self.layout.layers[0].in_quads;
        let stage_and_loss = 2 * (DISPATCH + 2 * LATENCY) + 4 * staged * QUAD_BYTES / BYTES / PROCESSORS;
        let products: usize = self.tasks.iter().map(|task| task.product.cycles(&task.tile, self.mixed())).sum();
        self.passes * (stage_and_loss + products)
    }

    pub(super) fn plan(self, constants: &Value) -> Plan {
        let Self { ref layout, passes, limits, .. } = self;
        let mixed = self.mixed();
        let side = limits.matrices.map(|matrices| matrices.side);
        let tables = Tables::new(layout, self.optimizer, self.summed());
        let values = context! {
            passes,
            mixed,
            side,
            partials => self.partials(),
            momentum => self.momentum(),
            embedding => tables.values.clone(),
            first_pass => tables.entries.len(),
            ..common_values(layout, constants)
        };
        let stage = if tables.entries.is_empty() { "layered/stage.wgsl" } else { "embedding/embed.wgsl" };
        let stagers = groups_for(layout.rows * layout.layers[0].in_quads);
        let mut kernels = Vec::from_iter(tables.kernel("embedding/sum_slopes.wgsl", &values, layout.members));
        kernels.push(Kernel::render(stage, values.clone(), [stagers, layout.members, 1]));
        for (number, task) in self.tasks.iter().enumerate() {
            if number == layout.layers.len() {
                let group_rows = (THREADS / layout.sharers).min(64);
                let grid = [layout.rows.div_ceil(group_rows), layout.members, 1];
                kernels.push(Kernel::render("layered/loss.wgsl", context! { group_rows, ..values.clone() }, grid));
            }
            kernels.extend(task.kernels(mixed, &values));
        }
        if layout.training {
            kernels.extend(tables.kernel("embedding/update_tables.wgsl", &values, layout.members));
        }
        if self.lasso > 0.0 {
            let grid = [1, layout.members, 1];
            kernels.push(Kernel::render(
                "layered/lasso.wgsl",
                context! { lasso => self.lasso, ..values.clone() },
                grid,
            ));
        }
        let halve =
            mixed.then(|| Kernel::render("layered/halve.wgsl", values, [groups_for(layout.weight_quads()), 1, 1]));
        kernels.extend(halve.clone().filter(|_| self.lasso > 0.0 || self.tasks.iter().any(|task| task.muon.is_some())));
        Plan {
            name: "layered",
            prelude: halve.into_iter().collect(),
            preamble: tables.entries,
            kernels,
            window_bytes: limits.binding_bytes,
            pass_rows: self.pass_rows,
            pace: Pace::OnePass,
            work_quads: self.work_quads(),
            half_quads: if mixed { layout.kept + layout.weight_quads() } else { 0 },
            tallies: layout.rows * layout.sharers,
            layout: self.layout,
        }
    }
}

impl Task {
    fn kernels(&self, mixed: bool, values: &Value) -> impl Iterator<Item = Kernel> {
        let Self { template, layer, product, tile, muon, .. } = *self;
        let mixed = mixed && muon.is_none();
        let render = move |method: &str, grid| {
            let own = context! { index => layer, size => product.size.to_vec(), tile => Serde(tile), muon => Serde(muon), mixed, method, ..values.clone() };
            Kernel { layer: Some(layer), ..Kernel::render(template, own, grid) }
        };
        let sums =
            render(if mixed { "layered/cooperative.wgsl" } else { "layered/registers.wgsl" }, product.grid(&tile));
        let grid = [product.result_quads().div_ceil(THREADS), product.members, 1];
        let slices = (tile.slices > 1).then(|| Kernel { name: "slices", ..render("layered/slices.wgsl", grid) });
        std::iter::once(sums).chain(slices).chain(muon.and_then(|muon| muon.polynomial(product.members, values)))
    }
}

/// The workgroups of a kernel that loops over so many quads. A thread takes a few, and no grid is too large.
fn groups_for(quads: usize) -> usize {
    quads.div_ceil(2 * THREADS).min(MOST_GROUPS)
}

/// The part of the work buffer that does not grow with the rows: the tables' rows, and Muon's matrices.
fn fixed_quads(layout: &Layout, optimizer: Optimizer) -> usize {
    let hidden = layout.layers.iter().filter(|layer| optimizer.orthogonalizes(&layer.layer));
    layout.members * (layout.layers[0].weights + hidden.map(MuonProduct::quads).max().unwrap_or(0))
}

/// The most rows that a pass has room and time for, given the layout of four rows.
fn most_rows(four_rows: &Layout, other_quads: usize, limits: Limits) -> Result<usize> {
    fits("the values and gradients of four rows", four_rows.kept + other_quads, limits)?;
    let largest = four_rows.layers.iter().map(|layer| 16 * layer.in_quads * layer.out_quads).max().unwrap_or(1);
    let by_time = (limits.dispatch_products / (4 * four_rows.members * largest)).max(1);
    Ok((4 * ((limits.binding_bytes / QUAD_BYTES - other_quads) / four_rows.kept).min(by_time)).min(PASS_ROWS))
}
