// What the host tells a dispatch of the lab, and the buffer that its two kernels share.

// `lab::descent::Turn`
struct Turn { k: f32, rate: f32, deviation: f32, key: u32, mark: u32 }
struct Script { first_run: u32, runs: u32, marks: u32, steps: u32, turns: array<Turn> }

// What each step returned: f32[script.steps][script.runs]
@group(0) @binding(2) var<storage, read_write> values: array<f32>;
@group(0) @binding(7) var<storage, read> script: Script;
