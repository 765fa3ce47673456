// Rosenblatt's rule. Twin: `lab::oracles::Perceptron`. Each of `rows` is a point and then its label, 1 or -1.
#from "lab/macros.wgsl" import x, each_coordinate

const MISTAKES = 0;
const POINTS = {{ points }}u;

fn take_step(turn: Turn) -> f32 {
    let first = (DIMENSION + 1) * ({{ "(u32(turn.k) - 1) % POINTS" if cyclic else "drawn_row(POINTS)" }});
    let label = rows[first + DIMENSION];
    var sum = 0.0;
    #call each_coordinate()
    sum += {{ x("i") }} * rows[first + i];
    #endcall
    let wrong = f32((sum >= 0) != (label > 0));
    #call each_coordinate()
    {{ x("i") }} += turn.rate * wrong * label * rows[first + i];
    #endcall
    notes[MISTAKES] += wrong;
    return wrong;
}

fn look() {}
