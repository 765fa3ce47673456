// SGD on one drawn equation of a linear system. Twin: `lab::oracles::Equations`.
// Each of `rows` is some coefficients and then the right side. One more row holds the solution of least norm.
#from "lab/macros.wgsl" import x, each_coordinate

const RESIDUAL = 0;
const DISTANCE = 1;
const EQUATIONS = {{ equations }}u;

fn residual(first: u32) -> f32 {
    var sum = -rows[first + DIMENSION];
    #call each_coordinate()
    sum += {{ x("i") }} * rows[first + i];
    #endcall
    return sum;
}

fn take_step(turn: Turn) -> f32 {
    let first = drawn_row(EQUATIONS) * (DIMENSION + 1);
    let error = residual(first);
    #call each_coordinate()
    {{ x("i") }} -= turn.rate * error * rows[first + i];
    #endcall
    return error;
}

fn look() {
    var squares = 0.0;
    for (var row = 0u; row < EQUATIONS; row++) {
        let error = residual(row * (DIMENSION + 1));
        squares += error * error;
    }
    notes[RESIDUAL] = sqrt(squares);
    notes[DISTANCE] = 0;
    #call each_coordinate()
    let away = {{ x("i") }} - rows[EQUATIONS * (DIMENSION + 1) + i];
    notes[DISTANCE] += away * away;
    #endcall
}
