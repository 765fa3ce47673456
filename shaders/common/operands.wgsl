// Where the factors of products are kept: staged rows, values and deltas.
// In f32 they are in `work`. In mixed precision they are at the same places of `halves`, and a copy of the weights
// follows them. Deltas are then multiplied by the step's loss scale, which lifts them into the range of f16.
#if mixed
alias Operand = vec4<f16>;
alias Block = mat4x4<f16>;
const HALF_WEIGHTS = KEPT;

fn operand(at: u32) -> Operand {
    return halves[at];
}

fn keep_operand(at: u32, value: vec4f) {
    halves[at] = Operand(value);
}

// One that is too large is cut off, where it would otherwise make every gradient NaN.
fn keep_delta(at: u32, delta: vec4f) {
    const LARGEST = vec4f(65504);
    keep_operand(at, select(delta, sign(delta) * LARGEST, abs(delta) > LARGEST));
}
#else
alias Operand = vec4f;
alias Block = mat4x4f;

fn operand(at: u32) -> Operand {
    return work[at];
}

fn keep_operand(at: u32, value: vec4f) {
    work[at] = value;
}

fn keep_delta(at: u32, delta: vec4f) {
    work[at] = delta;
}
#endif
