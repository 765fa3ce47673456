// A round of Newton-Schulz: from a Gram matrix A and its square, (a + b A / size + c A A / size²) / sqrt(size).
// The size is the root of the square's trace in the first round, and 1 after it. Reference: `network::muon`.
// Grid: any number x MEMBERS workgroups of 256 threads
#include "common/bindings.wgsl"
#include "common/layers.wgsl"

const QUADS = {{ quads }}u;
const COEFFICIENTS = vec3f({{ coefficients | join(", ") }});

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let first = id.y * 4 * QUADS * QUADS;
    var inverse = 1.0;
#if round == 0
    var trace = f32({{ epsilon }});
    for (var row = 0u; row < 4 * QUADS; row++) {
        trace += work[{{ square }} + first + row * QUADS + row / 4][row % 4];
    }
    inverse = inverseSqrt(trace);
#endif
    for (var at = id.x; at < 4 * QUADS * QUADS; at += 256 * groups.x) {
        let identity = vec4f(lanes(at % QUADS) == vec4u(at / QUADS));
        let higher = work[{{ square }} + first + at] * (COEFFICIENTS.z * inverse) + work[{{ gram }} + first + at] * COEFFICIENTS.y;
        work[{{ into }} + first + at] = (higher * inverse + identity * COEFFICIENTS.x) * sqrt(inverse);
    }
}
