//! Backpropagation by the book: every value and gradient of a 4-3-2-1 sigmoid network without biases.
//!
//! `y = sigmoid(W x)`, `z = sigmoid(V y)`, `f = sigmoid(u z)`, and the target is 1.
//!
//! Run it with `cargo run --example backprop`. `data/backprop.json` has the same numbers.

use perc::{Activation, Gradients, Layer, Loss, Network};

const NODES: [&str; 4] = ["x", "y", "z", "f"];
const EDGES: [&str; 3] = ["W", "V", "u"];

fn main() -> perc::Result<()> {
    let layers = [3, 2, 1].map(|outputs| Layer { outputs, activation: Activation::Sigmoid, bias: false });
    // A row for each neuron.
    let weights = [
        vec![vec![0.5, -1.0, 0.75, 0.25], vec![-1.5, 0.5, 1.0, 0.375], vec![1.25, 2.0, -0.5, -0.75]],
        vec![vec![1.5, -2.0, 0.5], vec![-0.75, 1.0, 2.5]],
        vec![vec![-2.0, 1.25]],
    ];
    let network = Network::new(4, &layers, &weights)?;
    let trace = network.forward(&[1.0, -0.5, 0.25, 2.0])?;

    println!("Forward");
    for (name, values) in NODES.iter().zip(trace.nodes()) {
        print_row(name, values);
    }
    println!("\nGradients of the output f");
    print_gradients("f", &trace.backward(&[1.0])?);
    for loss in [Loss::Square, Loss::HalfSquare, Loss::Logistic] {
        let (value, gradients) = trace.loss(loss, &[1.0])?;
        println!("\nGradients of the {loss} loss L = {value:.6}");
        print_gradients("L", &gradients);
    }
    Ok(())
}

/// In the order that backpropagation finds them: from the output down to the input.
fn print_gradients(of: &str, Gradients { edges, nodes }: &Gradients) {
    let print_nodes = |l: usize| print_row(&format!("d{of}/d{}", NODES[l]), &nodes[l]);
    print_nodes(edges.len());
    for (l, matrix) in edges.iter().enumerate().rev() {
        for (neuron, row) in matrix.iter().enumerate() {
            print_row(&if neuron == 0 { format!("d{of}/d{}", EDGES[l]) } else { String::new() }, row);
        }
        print_nodes(l);
    }
}

fn print_row(name: &str, values: &[f64]) {
    println!("  {name:<6}{}", values.iter().map(|value| format!("{value:11.6}")).collect::<String>());
}
