// A noisy gradient near a strict saddle. Twin: `lab::oracles::Saddle`.
#from "lab/macros.wgsl" import x, each_coordinate

const HEIGHT = 0;
const ESCAPE = 1;

fn take_step(turn: Turn) -> f32 {
    #call each_coordinate()
    let at = {{ x("i") }};
    let slope = select(at, at * (at * at - 1), i == 0);
    {{ x("i") }} = at - turn.rate * (slope + turn.deviation * normal(i));
    #endcall
    let first = {{ x(0) }};
    notes[ESCAPE] = select(notes[ESCAPE], turn.k, notes[ESCAPE] == 0 && abs(first) >= {{ escape }});
    return first;
}

fn look() {
    notes[HEIGHT] = 0;
    #call each_coordinate()
    let square = {{ x("i") }} * {{ x("i") }};
    notes[HEIGHT] += select(square / 2, (square - 1) * (square - 1) / 4, i == 0);
    #endcall
}
