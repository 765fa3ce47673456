// The loss of a quad of logits, and its gradient. Reference: `network::Loss`.
// The kernel defines GROUP_ROWS, the rows of a workgroup, and for them `fn logit(row: u32, quad: u32) -> vec4f`.
#from "common/macros.wgsl" import repeat
#set output = layers[-1]

const OUTPUTS = {{ output.outputs }}u;
const OUTPUT_QUADS = {{ output.out_quads }}u;
// How many threads share the sum over a row's outputs.
const SHARERS = {{ sharers }}u;

fn is_output(quad: u32) -> vec4<bool> {
    return lanes(quad) < vec4u(OUTPUTS);
}

// Loading and decoding are apart, so that a kernel can start the load long before it needs the targets.
#if classes
fn load_targets(example: u32, quad: u32) -> vec4u {
    return vec4u(targets[example]);
}

fn decode_targets(label: vec4u, quad: u32) -> vec4f {
    const SHARE = {{ smoothing }} / {{ output.outputs }};
    return select(vec4f(SHARE), vec4f(1 - {{ smoothing }} + SHARE), lanes(quad) == label);
}
#else
fn load_targets(example: u32, quad: u32) -> vec4u {
    let at = 4 * (example * OUTPUT_QUADS + quad);
    return vec4u(targets[at], targets[at + 1], targets[at + 2], targets[at + 3]);
}

fn decode_targets(words: vec4u, quad: u32) -> vec4f {
    return bitcast<vec4f>(words);
}
#endif

// The largest of one sharer's logits, and the sum of exp(logit - largest) over them.
fn shared_mass(row: u32, sharer: u32) -> vec2f {
    #set turns = (output.out_quads + sharers - 1) // sharers
    var peaks = vec4f(logit(row, sharer).x);
    #call repeat("turn", turns)
    let quad = turn * SHARERS + sharer;
    peaks = select(peaks, max(peaks, logit(row, min(quad, OUTPUT_QUADS - 1))), is_output(quad));
    #endcall
    let peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    var mass = vec4f();
    #call repeat("turn", turns)
    let quad = turn * SHARERS + sharer;
    mass += select(vec4f(), exp(logit(row, min(quad, OUTPUT_QUADS - 1)) - peak), is_output(quad));
    #endcall
    return vec2f(peak, dot(mass, ONE));
}

#if sharers > 1
var<workgroup> masses: array<vec2f, GROUP_ROWS * SHARERS>;
#endif

// The logarithm of the sum of exp(logit) over a row, which only cross-entropy needs. Every thread must call it, and
// among them must be each row's sharers. A thread that names a row past the last gets nothing of use.
fn row_log_mass(row: u32, sharer: u32) -> f32 {
#if loss != "cross-entropy"
    return 0;
#elif sharers == 1
    var whole = vec2f(0, 1);
    if row < GROUP_ROWS {
        whole = shared_mass(row, 0);
    }
    return whole.x + log(whole.y);
#else
    if row < GROUP_ROWS && sharer < SHARERS {
        masses[row * SHARERS + sharer] = shared_mass(row, sharer);
    }
    workgroupBarrier();
    let first = min(row, GROUP_ROWS - 1) * SHARERS;
    var peak = masses[first].x;
    #for other in range(1, sharers)
    peak = max(peak, masses[first + {{ other }}].x);
    #endfor
    var mass = 0.0;
    #for other in range(sharers)
    mass += masses[first + {{ other }}].y * exp(masses[first + {{ other }}].x - peak);
    #endfor
    return peak + log(mass);
#endif
}

struct LossGradient { loss: f32, gradient: vec4f }

// Both are weighted, and leave out padding.
fn loss_gradient(row: u32, quad: u32, loaded_targets: vec4u, log_mass: f32, weight: f32) -> LossGradient {
    let y = logit(row, quad);
    let goal = decode_targets(loaded_targets, quad);
#include "common/loss_gradient.wgsl"
    let counts = is_output(quad) & vec4(weight != 0);
    return LossGradient(weight * dot(select(vec4f(), loss, counts), ONE), weight * select(vec4f(), gradient, counts));
}
