// Kiefer and Wolfowitz's slope from two noisy values. Twin: `lab::oracles::Differences`.

const ERROR = 0;

fn measure(at: f32, noise: f32) -> f32 {
    return exp(at) - 2 * at + noise;
}

fn take_step(turn: Turn) -> f32 {
    let reach = pow(turn.k, {{ reach_power }});
    let rise = measure(point[0] + reach, turn.deviation * normal(0)) - measure(point[0] - reach, turn.deviation * normal(1));
    let slope = rise / (2 * reach);
    point[0] = clamp(point[0] - turn.rate * slope, -{{ bound }}, {{ bound }});
    return slope;
}

fn look() {
    notes[ERROR] = point[0] - log(2.0);
}
