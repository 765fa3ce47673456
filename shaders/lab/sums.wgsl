// Adds up the values of each step over the runs.
// Bindings:  2 values  f32[steps][runs]
//            3 sums    f32[steps], overwritten
// Grid:      a workgroup of 256 threads for each step that a dispatch may have
// Workgroup: each thread adds every 256th run, and a tree adds the threads, so the order is fixed.
#include "lab/script.wgsl"

@group(0) @binding(3) var<storage, read_write> sums: array<f32>;
var<workgroup> shares: array<f32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let runs = select(0, script.runs, group.x < script.steps);
    var sum = 0.0;
    for (var run = thread; run < runs; run += 256) {
        sum += values[group.x * runs + run];
    }
    shares[thread] = sum;
#for half in [128, 64, 32, 16, 8, 4, 2, 1]
    workgroupBarrier();
    if thread < {{ half }} {
        shares[thread] += shares[thread + {{ half }}];
    }
#endfor
    if thread == 0 {
        sums[group.x] = shares[0];
    }
}
