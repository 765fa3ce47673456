// Stochastic descent, a run in each thread. Twin: `lab::descent::cpu`.
// Template:  `oracle` names the file that defines `fn take_step(turn: Turn) -> f32` and `fn look()`
// Bindings:  0 states   f32[runs / 16][DIMENSION + NOTES][16], each run's point and then its notes
//            1 records  f32[runs / 16][marks][NOTES][16]
//            5 rows, 6 blocks   the oracle's constants
// Grid:      ceil(runs / 64) workgroups of 64 threads, which share nothing
#from "lab/macros.wgsl" import each_coordinate
#include "lab/script.wgsl"
#include "common/noise.wgsl"

const DIMENSION = {{ dimension }}u;
const NOTES = {{ notes }}u;
const LANES = {{ lanes }}u;
const NO_MARK = 0xffffffffu;

@group(0) @binding(0) var<storage, read_write> states: array<f32>;
@group(0) @binding(1) var<storage, read_write> records: array<f32>;
@group(0) @binding(5) var<storage, read> rows: array<f32>;
@group(0) @binding(6) var<storage, read> blocks: array<vec4f>;

var<private> run: u32;
// The key of this run's draws in this step.
var<private> run_key: u32;
var<private> notes: array<f32, NOTES>;
#if in_registers
var<private> point: array<f32, DIMENSION>;
#endif

fn own_index(values_a_run: u32, value: u32) -> u32 {
    return (run / LANES * values_a_run + value) * LANES + run % LANES;
}

fn state_index(value: u32) -> u32 {
    return own_index(DIMENSION + NOTES, value);
}

// Standard normal draw number `index`, by Box and Muller. The compiler merges the work of the two in a pair.
fn normal(index: u32) -> f32 {
    let pair = draw(run_key, vec4u(index & ~1u) + vec4u(0, 1, 0, 0));
    // A driver's logarithm may be positive just below 1.
    let radius = sqrt(max(-2 * log(1 - pair.x), 0));
    let angle = 6.2831853 * (pair.y - 0.5);
    return radius * select(cos(angle), sin(angle), index % 2 == 1);
}

// One of `count` rows, each as likely.
fn drawn_row(count: u32) -> u32 {
    return min(u32(draw(run_key, vec4u()).x * f32(count)), count - 1);
}

#include oracle

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    run = id.x;
    if run >= script.runs {
        return;
    }
#if in_registers
    #call each_coordinate()
    point[i] = states[state_index(i)];
    #endcall
#endif
#for note in range(notes)
    notes[{{ note }}] = states[state_index(DIMENSION + {{ note }})];
#endfor

    for (var step = 0u; step < script.steps; step++) {
        let turn = script.turns[step];
        run_key = random_bits(turn.key, vec4u(script.first_run + run)).x;
        values[step * script.runs + run] = take_step(turn);
        if turn.mark != NO_MARK {
            look();
#for note in range(notes)
            records[own_index(script.marks * NOTES, turn.mark * NOTES + {{ note }})] = notes[{{ note }}];
#endfor
        }
    }

#if in_registers
    #call each_coordinate()
    states[state_index(i)] = point[i];
    #endcall
#endif
#for note in range(notes)
    states[state_index(DIMENSION + {{ note }})] = notes[{{ note }}];
#endfor
}
