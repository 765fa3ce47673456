// Makes the rows of the numbers' tables from their slopes. Reference: `Table::sum_slopes`.
// Grid: the blocks, folded into x and z, x MEMBERS workgroups
#include "embedding/tables.wgsl"

@compute @workgroup_size(BLOCK_ROWS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let block = block_of(group, groups);
    let table = block.table;
    let row = block.first_row + t;
    if table.kind == NUMBER && row < table.rows {
        var sum = vec4f();
        for (var slope = min(row, table.rows / 2); slope <= max(row, table.rows / 2); slope++) {
            sum += weights[group.y * MEMBER_QUADS + table_cell(table, slope, block.quad)];
        }
        work[summed_cell(table, group.y, row, block.quad)] = table.gain * sum;
    }
}
