// Takes the rows of a pass through the embedding layer: the first dense layer's sources. Reference: `Table::read`.
// Grid: any number x MEMBERS workgroups of 256 threads
#include "embedding/tables.wgsl"
#include "common/operands.wgsl"

const QUADS = {{ layers[0].in_quads }}u;

fn embedded(member: u32, row: u32, output: u32) -> f32 {
    if output >= {{ layers[0].inputs }} {
        return 0;
    }
    // Its table and its column there, or else its input.
    let entry = script[{{ embedding.first_output }} + output];
    if output < {{ embedding.passed }} {
        return sampled_input(member, row, entry.x);
    }
    let table = load_table(entry.x);
    let position = position_of(table, member, row);
    let quad = entry.y / 4;
    if table.kind == CATEGORY {
        return weights[member * MEMBER_QUADS + table_cell(table, min(u32(position), table.rows - 1), quad)][entry.y % 4];
    } else if table.kind == NUMBER {
        let knot = min(u32(position), table.rows - 2);
        let low = work[summed_cell(table, member, knot, quad)][entry.y % 4];
        let high = work[summed_cell(table, member, knot + 1, quad)][entry.y % 4];
        return low + (position - f32(knot)) * (high - low);
    }
    return {{ embedding.ramp_rise }} * (saturate(position - f32(entry.y)) - 0.5);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var index = id.x; index < ROWS * QUADS; index += 256 * groups.x) {
        let row = index / QUADS;
        let outputs = lanes(index % QUADS);
        let values = vec4f(embedded(id.y, row, outputs.x), embedded(id.y, row, outputs.y), embedded(id.y, row, outputs.z), embedded(id.y, row, outputs.w));
        keep_operand(cell(id.y, 0, index, QUADS), values);
    }
}
