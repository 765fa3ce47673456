// Robbins and Monro's search for a quantile of a normal distribution. Twin: `lab::oracles::Quantile`.

const ERROR = 0;
const LAST_MISS = 1;

fn take_step(turn: Turn) -> f32 {
    let response = f32(turn.deviation * normal(0) <= point[0]) - f32({{ share }});
    point[0] -= turn.rate * response;
    notes[ERROR] = point[0] - f32({{ root }});
    notes[LAST_MISS] = select(turn.k, notes[LAST_MISS], abs(notes[ERROR]) <= f32({{ epsilon }}));
    return response;
}

fn look() {}
