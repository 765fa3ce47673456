// What the embedding layer's kernels know of its tables. Reference: `network::Table`.
//
// There may be thousands, so they are described at the start of the script, which `layered/embedding.rs` writes:
// four entries for each table, then one for each output of the layer, then one for each block of a table's rows.
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/noise.wgsl"
#include "common/examples.wgsl"

const CATEGORY = 0u;
const NUMBER = 1u;
const BLOCK_ROWS = {{ embedding.block_rows }}u;

struct Table {
    kind: u32,
    input: u32,
    rows: u32,
    width: u32,
    start: u32, // in a member's weights
    first_output: u32,
    gain: f32,
    factor: f32, // on its direction
}

fn load_table(number: u32) -> Table {
    let at = 4 * number;
    let factors = bitcast<vec2f>(script[at + 3]);
    return Table(script[at].x, script[at].y, script[at + 1].x, script[at + 1].y, script[at + 2].x, script[at + 2].y, factors.x, factors.y);
}

// The place of a quad among a member's tables.
fn table_cell(table: Table, row: u32, quad: u32) -> u32 {
    return table.start + row * ((table.width + 3) / 4) + quad;
}

// Where `work` has the rows of a number's table.
fn summed_cell(table: Table, member: u32, row: u32, quad: u32) -> u32 {
    return {{ embedding.summed }} + member * {{ layers[0].weights }} + table_cell(table, row, quad);
}

// One quad of some rows of a table: the share of a workgroup, which has a thread for each row.
struct TableBlock { table: Table, first_row: u32, quad: u32 }

fn block_of(group: vec3u, groups: vec3u) -> TableBlock {
    let number = group.z * groups.x + group.x;
    let entry = script[{{ embedding.first_block }} + min(number, {{ [embedding.blocks - 1, 0] | max }})];
    let table = load_table(entry.x);
    let quads = (table.width + 3) / 4;
    return TableBlock(table, select(table.rows, entry.y / quads * BLOCK_ROWS, number < {{ embedding.blocks }}), entry.y % quads);
}

fn sampled_input(member: u32, row: u32, input: u32) -> f32 {
    return decode_inputs(load_inputs(load_sample(cursor.now, member, row).row, input / 4))[input % 4];
}

fn position_of(table: Table, member: u32, row: u32) -> f32 {
#if training
    let step_parameters = load_step_parameters(cursor.now, member);
    let index = (step_parameters.first_row + row) * {{ embedding.inputs }} + table.input;
    if table.kind == CATEGORY && draw(~step_parameters.noise, vec4u(index)).x < f32({{ category_dropout }}) {
        return 0;
    }
#endif
    return sampled_input(member, row, table.input);
}
