//! The embedding layer as operators. Where a row lies in each table is found once, and every member then reads its own.

use super::graph::Graph;
use super::inputs::{Blocks, inverse};
use crate::encode::{Bins, Knots};
use crate::network::{Embedding, PlacedTable, RAMP_RISE, TableKind};

/// What all members share.
pub struct Lookups<'a> {
    /// The outputs that have no parameters.
    fixed: Vec<String>,
    categories: Vec<(&'a PlacedTable, String)>,
    numbers: Vec<Numbers<'a>>,
    /// The layer's output that each column of [`Self::outputs`] is.
    pub order: Vec<usize>,
}

/// Some tables of one width, as if they were one: for each row and table, the lower knot and the share of the next.
struct Numbers<'a> {
    tables: Vec<&'a PlacedTable>,
    knots: String,
    shares: String,
}

impl<'a> Lookups<'a> {
    pub fn new(graph: &mut Graph, embedding: &'a Embedding, bins: &'a Bins, blocks: Blocks) -> Self {
        let mut order = Vec::from_iter(blocks.order.iter().flat_map(|&input| embedding.outputs_of(input..input + 1)));
        let columns = inverse(&order);
        let mut fixed = Vec::from_iter((!order.is_empty()).then(|| graph.join(&blocks.matrices)));
        let (categories, numbers) = embedding.tables.split_at(blocks.indices.len());
        let binned = Vec::from_iter(numbers.iter().zip(&bins.0));
        let mut numbers = Vec::new();
        let is_fixed = |placed: &PlacedTable| placed.table.kind == TableKind::Ramps;
        let width = |placed: &PlacedTable| (!is_fixed(placed)).then_some(placed.table.width);
        for run in binned.chunk_by(|one, next| width(one.0) == width(next.0)) {
            let (tables, knots): (Vec<&PlacedTable>, Vec<&Knots>) = run.iter().copied().unzip();
            let column = |own: &&Knots| columns[embedding.outputs_of(own.input..own.input + 1)[0]];
            let values = graph.pick(&fixed[0], knots.iter().map(column));
            if is_fixed(tables[0]) {
                fixed.push(ramps(graph, &values, &knots));
                order.extend(tables.iter().flat_map(|placed| placed.outputs()));
            } else {
                let (knots, shares) = locate(graph, &values, &knots);
                numbers.push(Numbers { tables, knots, shares });
            }
        }
        let learnt = categories.iter().chain(numbers.iter().flat_map(|own| own.tables.iter().copied()));
        order.extend(learnt.flat_map(PlacedTable::outputs));
        Self { fixed, categories: categories.iter().zip(blocks.indices).collect(), numbers, order }
    }

    /// Those of a member whose tables have these `rows`.
    pub fn outputs(&self, graph: &mut Graph, rows: &[f32]) -> String {
        let mut matrices = self.fixed.clone();
        for (placed, indices) in &self.categories {
            let table = graph.tensor(&[placed.table.rows, placed.table.width], &rows[placed.range()]);
            matrices.push(graph.op("Gather", [&table, indices]));
        }
        for Numbers { tables, knots, shares } in &self.numbers {
            let width = tables[0].table.width;
            let cells = Vec::from_iter(tables.iter().flat_map(|placed| &rows[placed.range()]).copied());
            let rises = Vec::from_iter(cells.iter().zip(&cells[width..]).map(|(low, high)| high - low));
            let [low, rise] = [cells, rises].map(|cells| {
                let table = graph.tensor(&[cells.len() / width, width], &cells);
                graph.op("Gather", [&table, knots])
            });
            let risen = graph.op("Mul", [&rise, shares]);
            let values = graph.op("Add", [low, risen]);
            matrices.push(graph.op("Flatten", [values]));
        }
        if let [only] = &matrices[..] { only.clone() } else { graph.join(&matrices) }
    }
}

/// A binary search among the edges of each column of `values`, which are counted over all columns.
fn locate(graph: &mut Graph, values: &str, knots: &[&Knots]) -> (String, String) {
    let edges = graph.list(knots.iter().flat_map(|own| own.edges.iter().copied()));
    let ends = Vec::from_iter(knots.iter().scan(0, |end, own| {
        *end += own.edges.len() as i64;
        Some(*end)
    }));
    let last_bins = graph.list(ends.iter().map(|end| end - 2));
    let mut found = graph.list(ends.iter().zip(knots).map(|(end, own)| end - own.edges.len() as i64));
    let most = knots.iter().map(|own| own.edges.len()).max().unwrap_or(1);
    for power in (0..=most.ilog2()).rev() {
        let further = graph.by("Add", &found, [1_i64 << power]);
        let further = graph.op("Min", [&further, &last_bins]);
        let edge = graph.op("Gather", [&edges, &further]);
        let is_reached = graph.op("LessOrEqual", [&edge, values]);
        found = graph.op("Where", [is_reached, further, found]);
    }
    let next = graph.by("Add", &found, [1_i64]);
    let [low, high] = [&found, &next].map(|places| graph.op("Gather", [&edges, places]));
    let shares = shares(graph, values, &low, &high);
    (found, graph.by("Unsqueeze", &shares, [2_i64]))
}

fn ramps(graph: &mut Graph, values: &str, knots: &[&Knots]) -> String {
    let bins =
        || knots.iter().enumerate().flat_map(|(column, own)| own.edges.windows(2).map(move |ends| (column, ends)));
    let values = graph.pick(values, bins().map(|(column, _)| column));
    let [low, high] = [0, 1].map(|end| graph.list(bins().map(|(_, ends)| ends[end])));
    let shares = shares(graph, &values, &low, &high);
    let centred = graph.by("Sub", &shares, [0.5_f32]);
    graph.by("Mul", &centred, [RAMP_RISE])
}

/// How far each value is on the way from `low` to `high`, from 0 to 1.
fn shares(graph: &mut Graph, values: &str, low: &str, high: &str) -> String {
    let [above, width] = [values, high].map(|end| graph.op("Sub", [end, low]));
    let shares = graph.op("Div", [above, width]);
    let [floor, ceiling] = [0.0_f32, 1.0].map(|bound| graph.tensor(&[], &[bound]));
    graph.op("Clip", [shares, floor, ceiling])
}
