// The buffers of every kernel, and the script that tells each member what to do.
//
// Rows of values are padded with zeros to whole quads: vec4f's of four neighbouring units.
// `src/engine/gpu/layout.rs` places the arrays, and `feed.rs` writes the script.
#if mixed
enable f16;
enable wgpu_cooperative_matrix;
#endif

@group(0) @binding(0) var<storage, read_write> weights: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> first_moments: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> second_moments: array<vec4f>;
// Staged rows, each layer's values and deltas, and what a plan keeps between its kernels.
@group(0) @binding(3) var<storage, read_write> work: array<vec4f>;
// Sums of losses. Each has one thread that adds to it, and the host adds them up.
@group(0) @binding(4) var<storage, read_write> tally: array<f32>;
alias StoredQuad = {{ "vec4f" if byte_scale is none else "u32" }};
@group(0) @binding(5) var<storage, read> inputs: array<StoredQuad>;
@group(0) @binding(6) var<storage, read> targets: array<u32>;
// What describes the embedding layer, if there is one. Then for each pass and member, a StepParameters and a
// WeightedSample for each row.
@group(0) @binding(7) var<storage, read> script: array<vec2u>;
#if mixed
@group(0) @binding(8) var<storage, read_write> halves: array<vec4<f16>>;
#endif

// The script's entries for this pass and the one after it. Entry 0 is all zeros: it does nothing.
struct Cursor { now: u32, next: u32 }
var<immediate> cursor: Cursor;

const MEMBERS = {{ members }}u;
// The rows of a pass, padding included.
const ROWS = {{ rows }}u;
const HEADER = {{ header }}u;

// `network::StepParameters`, how many rows of the batch earlier passes took, and the scale of deltas in mixed precision.
struct StepParameters { rate: f32, decay: f32, corrections: vec2f, noise: u32, dropout: f32, first_row: u32, loss_scale: f32 }
struct WeightedSample { row: u32, weight: f32 }

fn script_index(entry: u32, member: u32) -> u32 {
    return {{ first_pass }} + (entry * MEMBERS + member) * (HEADER + ROWS);
}

fn load_step_parameters(entry: u32, member: u32) -> StepParameters {
    let at = script_index(entry, member);
    let step = bitcast<vec2f>(script[at]);
    let noise = script[at + 2];
    let rest = script[at + 3];
    return StepParameters(step.x, step.y, bitcast<vec2f>(script[at + 1]), noise.x, bitcast<f32>(noise.y), rest.x, bitcast<f32>(rest.y));
}

fn load_sample(entry: u32, member: u32, row: u32) -> WeightedSample {
    let words = script[script_index(entry, member) + HEADER + row];
    return WeightedSample(words.x, bitcast<f32>(words.y));
}
