// One step of an adaptive linear filter. Twin: `lab::oracles::Filter`.
#from "lab/macros.wgsl" import x, each_coordinate

const ERROR = 0;
const EXCESS = 1;
const PEAK = 2;

#if table_rows
fn row_start(turn: Turn) -> u32 {
    return (u32(turn.k) - 1) % {{ table_rows }} * (DIMENSION + 1);
}

fn next_input(turn: Turn, i: u32, before: f32) -> f32 {
    return rows[row_start(turn) + i];
}

fn label(turn: Turn) -> f32 {
    return rows[row_start(turn) + DIMENSION];
}
#else
const CORRELATION = {{ correlation }};
const FRESH = sqrt(1 - CORRELATION * CORRELATION);

fn next_input(turn: Turn, i: u32, before: f32) -> f32 {
    return select(CORRELATION * before + FRESH * normal(i), normal(i), i == 0);
}

fn label(turn: Turn) -> f32 {
    return turn.deviation * normal(DIMENSION);
}

fn excess() -> f32 {
    var carried = 0.0;
    var sum = 0.0;
    #call each_coordinate()
    let weight = {{ x("i") }};
    sum += weight * (weight + 2 * carried);
    carried = CORRELATION * (carried + weight);
    #endcall
    return sum;
}
#endif

fn take_step(turn: Turn) -> f32 {
    var error = -label(turn);
    var size = 0.0;
    var input = 0.0;
    #call each_coordinate()
    input = next_input(turn, i, input);
    error += {{ x("i") }} * input;
    size += input * input;
    #endcall
    let y = vec4f(error);
    let goal = vec4f();
#include "common/loss_gradient.wgsl"
    let pull = gradient.x * {{ "min(turn.rate, 0.5 / max(size, 1e-30))" if capped else "turn.rate" }};
    // The inputs are made again, since a long sample would not fit the registers.
    #call each_coordinate()
    input = next_input(turn, i, input);
    {{ x("i") }} -= pull * input;
    #endcall
    notes[ERROR] = error;
#if not table_rows
    notes[EXCESS] = excess();
    notes[PEAK] = select(notes[PEAK], max(notes[PEAK], notes[EXCESS]), turn.k <= {{ peak_steps }});
#endif
    return error;
}

fn look() {}
