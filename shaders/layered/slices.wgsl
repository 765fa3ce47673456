// Ends a product whose sum was cut into slices: adds them in order, and finishes each quad. See `factors.wgsl`.
// Grid: ceil(the quads of C / 256) x MEMBERS workgroups of 256 threads, a thread for each quad

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x / SIZE.y;
    let j_quad = id.x % SIZE.y;
    if i < 4 * SIZE.x {
        var sum = vec4f();
        #for slice in range(tile.slices)
        sum += work[partial_index(id.y * SLICES + {{ slice }}, i, j_quad)];
        #endfor
        finish(id.y, load_step_parameters(cursor.now, id.y), i, j_quad, sum);
    }
}
