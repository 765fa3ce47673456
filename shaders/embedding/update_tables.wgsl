// The tables' gradient, and their update. Reference: `Table::coefficient`.
// Grid:      the blocks, folded into x and z, x MEMBERS workgroups
// Workgroup: fetches the rows of the pass a few at a time. Each thread adds up what all of them give to its own row of
//            the table, so the order of the sum is fixed.
#include "embedding/tables.wgsl"
#include "common/optimizer.wgsl"

var<workgroup> positions: array<f32, BLOCK_ROWS>;
var<workgroup> deltas: array<vec4f, BLOCK_ROWS>;

fn load_deltas(table: Table, member: u32, row: u32, quad: u32) -> vec4f {
    var quad_deltas = vec4f();
    for (var lane = 0u; lane < min(4, table.width - 4 * quad); lane++) {
        let output = table.first_output + 4 * quad + lane;
        quad_deltas[lane] = work[{{ embedded_deltas }} + cell(member, row, output / 4, {{ layers[0].in_quads }})][output % 4];
    }
    return quad_deltas;
}

@compute @workgroup_size(BLOCK_ROWS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let member = group.y;
    let block = block_of(group, groups);
    let table = block.table;
    let own = block.first_row + t;
    let side = sign(f32(own) - f32(table.rows / 2));
    var sum = vec4f();
    for (var first = 0u; first < ROWS; first += BLOCK_ROWS) {
        if first + t < ROWS {
            positions[t] = position_of(table, member, first + t);
            deltas[t] = load_deltas(table, member, first + t, block.quad);
        }
        workgroupBarrier();
        for (var row = 0u; row < min(BLOCK_ROWS, ROWS - first); row++) {
            let beyond = positions[row] - f32(own);
            sum += select(table.gain * saturate(1 + side * beyond), f32(beyond == 0), table.kind == CATEGORY) * deltas[row];
        }
        workgroupBarrier();
    }
    if own < table.rows {
        var step_parameters = load_step_parameters(cursor.now, member);
        step_parameters.rate *= table.factor;
        step_parameters.decay /= table.factor;
        let at = member * MEMBER_QUADS + table_cell(table, own, block.quad);
        update(at, load_parameter(at), whole_gradient(at, sum, step_parameters), step_parameters);
    }
}
