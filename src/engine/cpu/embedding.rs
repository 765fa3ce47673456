//! The embedding layer: a member's tables, and a slab's way through them and back.
//!
//! A slab adds its rows to a table's gradient in their order, and a table's update adds the streams in theirs.

use fearless_simd::Level;

use super::forward::Pass;
use super::gradient::Update;
use super::linalg::line::{LANES, Line, vectorized};
use super::linalg::panels::{Block, Shape};
use super::linalg::product::Write;
use super::sources::Sources;
use super::threads::team::Team;
use crate::network::{CATEGORY_WIDTHS, Embedding, NUMBER_WIDTH, PlacedTable, Table, TableKind};

/// A line of a table takes as long to update as this many products, and a row to look up.
const UPDATE_WORK: usize = 48;
const LOOKUP_WORK: usize = 16;

/// Runs `body` with the usual shapes of a `table` as constants, so that a row is one register and no loop.
macro_rules! specialized {
    ($level:expr, $table:ident => $body:expr) => {
        specialized!($level, $table => $body, Number NUMBER_WIDTH, Category CATEGORY_WIDTHS[0], Category CATEGORY_WIDTHS[1])
    };
    ($level:expr, $table:ident => $body:expr, $($kind:ident $width:expr),+) => {
        vectorized!($level, _ => $(if ($table.kind, $table.width) == (TableKind::$kind, $width) {
            let $table = Table { kind: TableKind::$kind, width: $width, ..$table };
            $body
        } else)+ {
            $body
        })
    };
}

/// One table of a member.
pub struct TableState {
    pub placed: PlacedTable,
    /// Its parameters and their two moments. One that is not used is empty.
    pub state: [Vec<Line>; 3],
    /// What a lookup reads.
    rows: Vec<Line>,
}

impl TableState {
    /// `state` is the flat weights, and then the moments that are used.
    pub fn new(placed: PlacedTable, state: &[&[f32]]) -> Self {
        let state = [0, 1, 2].map(|part| state.get(part).map_or_default(|flat| Line::pack(&flat[placed.range()])));
        let mut rows = state[0].clone();
        placed.table.sum_slopes(&mut bytemuck::cast_slice_mut(&mut rows)[..placed.table.parameters()]);
        Self { placed, state, rows }
    }

    pub fn zeros(&self) -> Vec<Line> {
        Line::zeros(self.rows.len())
    }

    /// Steps along the sum of some gradients of its rows.
    fn update<'a>(&mut self, update: Update, gradients: impl Iterator<Item = &'a [Line]>) {
        let Self { placed: PlacedTable { table, .. }, state, rows } = self;
        let table = *table;
        let cells = table.parameters();
        Line::sum(update.level, gradients, rows);
        table.sum_gradients(&mut bytemuck::cast_slice_mut(rows)[..cells]);
        let step_parameters = update.step_parameters.lengthened(update.optimizer.table_factor(&table));
        let lines = state.each_mut().map(Vec::as_mut_slice);
        let block = Block { panel: 0, rows: 0..rows.len(), columns: 0..LANES, pitch: 1, lines };
        Update { step_parameters, ..update }.apply(block, rows);
        rows.copy_from_slice(&state[0]);
        table.sum_slopes(&mut bytemuck::cast_slice_mut(rows)[..cells]);
    }
}

/// Updates all tables. Each stream has a gradient for each.
pub fn update<'a>(
    team: &mut Team<'_>,
    update: Update,
    tables: &mut [TableState],
    streams: impl Iterator<Item = &'a [Vec<Line>]> + Clone + Sync,
) {
    let lines: usize = tables.iter().map(|table| table.rows.len()).sum();
    let each = tables.len().div_ceil(team.items_for(UPDATE_WORK * lines)).max(1);
    team.share(tables.chunks_mut(each).enumerate(), |(share, tables), _| {
        for (number, table) in (share * each..).zip(tables) {
            table.update(update, streams.clone().map(|gradients| &gradients[number][..]));
        }
    });
    team.lap(("update tables", None));
}

/// A slab's rows in the embedding layer. Each array is row after row.
pub struct Embedded {
    embedding: Embedding,
    inputs: Vec<f32>,
    outputs: Vec<f32>,
    /// Those of the tables' outputs. It is empty where nothing is learnt from them.
    pub deltas: Vec<Line>,
}

impl Embedded {
    pub fn new(embedding: &Embedding, capacity: usize) -> Self {
        let [inputs, outputs] = [embedding.inputs, embedding.outputs].map(|width| vec![0.0; capacity * width]);
        Self { embedding: embedding.clone(), inputs, outputs, deltas: Vec::new() }
    }

    pub fn for_training(self) -> Self {
        let capacity = if self.embedding.parameters > 0 { self.inputs.len() / self.embedding.inputs } else { 0 };
        Self { deltas: Line::zeros(capacity * self.delta_pitch()), ..self }
    }

    /// The outputs that have deltas.
    pub fn looked_up(&self) -> std::ops::Range<usize> {
        self.embedding.tables[0].first_output..self.embedding.outputs
    }

    pub fn delta_pitch(&self) -> usize {
        self.looked_up().len().div_ceil(LANES)
    }

    pub fn sources(&self, rows: usize) -> Sources<'_> {
        Sources::by_rows(Shape { rows, columns: self.embedding.outputs }, &self.outputs)
    }

    pub fn forward(&mut self, team: &mut Team<'_>, level: Level, tables: &[TableState], pass: &Pass<'_>) {
        let embedding = &self.embedding;
        let Embedding { inputs: width, outputs: pitch, .. } = *embedding;
        let rows = pass.samples.len();
        let each = rows.div_ceil(team.items_for(LOOKUP_WORK * rows * tables.len()));
        team.thread.prefetcher.want(pass.next.iter().map(|sample| pass.inputs.memory(sample.row, 0..width)));
        let inputs = self.inputs[..rows * width].chunks_mut(each * width);
        team.share(inputs.zip(self.outputs.chunks_mut(each * pitch)).enumerate(), |(share, (inputs, outputs)), _| {
            let own = inputs.chunks_exact_mut(width).zip(outputs.chunks_exact_mut(pitch));
            for ((inputs, outputs), sample) in own.zip(&pass.samples[share * each..]) {
                pass.inputs.read(sample.row, 0, inputs);
                embedding.pass(inputs, outputs);
            }
            for TableState { placed: PlacedTable { table, first_output, .. }, rows, .. } in tables {
                let (table, rows) = (*table, bytemuck::cast_slice(rows));
                if table.kind == TableKind::Category && pass.category_dropout > 0.0 {
                    let indices = ((pass.position + share * each) * width + table.input..).step_by(width);
                    for (cell, index) in inputs[table.input..].iter_mut().step_by(width).zip(indices) {
                        let is_hidden = pass.step_parameters.hides_category(index, pass.category_dropout);
                        *cell = std::hint::select_unpredictable(is_hidden, 0.0, *cell);
                    }
                }
                let own = inputs.chunks_exact(width).zip(outputs.chunks_exact_mut(pitch));
                specialized!(level, table => for (inputs, outputs) in own {
                    table.read(rows, inputs[table.input], &mut outputs[*first_output..]);
                });
            }
        });
        team.lap(("embed", None));
    }

    /// Writes the gradient of each table's rows, from the deltas of its first `rows` rows.
    pub fn add_gradients(
        &self,
        team: &mut Team<'_>,
        level: Level,
        rows: usize,
        gradients: &mut [Vec<Line>],
        write: Write,
    ) {
        let Embedding { inputs: width, ref tables, .. } = self.embedding;
        let first = self.looked_up().start;
        let pitch = LANES * self.delta_pitch();
        let deltas: &[f32] = bytemuck::cast_slice(&self.deltas);
        let each = tables.len().div_ceil(team.items_for(LOOKUP_WORK * rows * tables.len()));
        team.share(tables.chunks(each).zip(gradients.chunks_mut(each)), |(tables, gradients), _| {
            for (&PlacedTable { table, first_output, .. }, gradient) in tables.iter().zip(gradients) {
                if let Write::Replace = write {
                    gradient.fill(Line::default());
                }
                let gradient = bytemuck::cast_slice_mut(gradient);
                let own = self.inputs[..rows * width].chunks_exact(width).zip(deltas.chunks_exact(pitch));
                specialized!(level, table => for (inputs, deltas) in own {
                    table.add_gradient(gradient, inputs[table.input], &deltas[first_output - first..]);
                });
            }
        });
        team.lap(("gradient of tables", None));
    }
}
