//! Backpropagation in f64 with plain loops: the definition that the fast engines are checked against.
//!
//! ```text
//! forward    z[l] = W[l] y[l-1] + b[l]      y[l] = f(z[l])
//! backward   d[l] = dL/dy[l] * f'(z[l])     dL/dW[l][i][j] = d[l][i] y[l-1][j]     dL/dy[l-1] = W[l]' d[l]
//! ```

use super::{Architecture, Loss, PlacedTable, RAMP_RISE, TableKind};

/// One example's way through a network.
pub struct Trace<'a> {
    network: &'a Architecture,
    weights: &'a [f64],
    input: Vec<f64>,
    /// What the embedding layer makes of the input, then each dense layer's `y`.
    pub nodes: Vec<Vec<f64>>,
    /// Each layer's `z`.
    sums: Vec<Vec<f64>>,
    /// Each layer's `f'(z)`.
    derivatives: Vec<Vec<f64>>,
}

/// The derivatives of one number with respect to everything in a network.
pub struct Gradients {
    /// For each weight and bias, in the network's flat layout.
    pub edges: Vec<f64>,
    /// For each of [`Trace::nodes`].
    pub nodes: Vec<Vec<f64>>,
}

impl<'a> Trace<'a> {
    /// Runs the network on one input.
    ///
    /// # Panics
    /// If the weights or the input do not have the network's sizes.
    pub fn new(network: &'a Architecture, weights: &'a [f64], input: &[f64]) -> Self {
        Self::masked(network, weights, input, |_| 1.0)
    }

    /// As [`Self::new`], with each hidden unit multiplied by the `mask` of its number, as dropout does.
    pub fn masked(network: &'a Architecture, weights: &'a [f64], input: &[f64], mask: impl Fn(usize) -> f64) -> Self {
        assert_eq!((weights.len(), input.len()), (network.parameters(), network.inputs()), "sizes of {network}");
        let mut trace =
            Self { network, weights, input: input.into(), nodes: vec![], sums: vec![], derivatives: vec![] };
        trace.nodes.push(trace.embedded());
        for (l, layer) in network.layers().iter().enumerate() {
            let mut sums = vec![];
            let mut values = vec![];
            let mut derivatives = vec![];
            for i in 0..layer.outputs {
                let sum = (0..layer.rows()).map(|j| weights[layer.index(j, i)] * trace.input(l, j)).sum();
                let (value, derivative) = layer.activation.apply(sum);
                let mask = if layer.hidden { mask(layer.first_unit + i) } else { 1.0 };
                sums.push(sum);
                values.push(value * mask);
                derivatives.push(derivative * mask);
            }
            trace.sums.push(sums);
            trace.nodes.push(values);
            trace.derivatives.push(derivatives);
        }
        trace
    }

    fn embedded(&self) -> Vec<f64> {
        let embedding = self.network.embedding();
        let mut values = vec![0.0; embedding.outputs];
        embedding.pass(&self.input, &mut values);
        for placed @ PlacedTable { table, .. } in &embedding.tables {
            for (j, value) in values[placed.outputs()].iter_mut().enumerate() {
                if table.kind == TableKind::Ramps {
                    *value = f64::from(RAMP_RISE) * ((self.input[table.input] - j as f64).clamp(0.0, 1.0) - 0.5);
                }
            }
        }
        self.lookups().for_each(|(output, at, coefficient)| values[output] += coefficient * self.weights[at]);
        values
    }

    /// For each parameter of the embedding layer: the output that it adds to, its index, and what it counts for.
    fn lookups(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.network.embedding().tables.iter().flat_map(move |&PlacedTable { table, start, first_output }| {
            (0..table.parameters()).map(move |cell| {
                let coefficient = table.coefficient(cell / table.width, self.input[table.input]);
                (first_output + cell % table.width, start + cell, coefficient)
            })
        })
    }

    pub fn outputs(&self) -> &[f64] {
        &self.nodes[self.nodes.len() - 1]
    }

    /// What `loss` reads: see [`Loss`].
    pub fn logits(&self, loss: Loss) -> &[f64] {
        if loss == Loss::Logistic { &self.sums[self.sums.len() - 1] } else { self.outputs() }
    }

    /// The gradients of `seed . outputs`. With one output, a seed of 1 gives those of the output itself.
    pub fn backward(&self, seed: &[f64]) -> Gradients {
        self.backward_from(seed.to_vec(), self.deltas(self.derivatives.len() - 1, seed))
    }

    /// The loss against `targets`, and its gradients.
    pub fn loss(&self, loss: Loss, targets: &[f64]) -> (f64, Gradients) {
        let mut gradient = vec![0.0; targets.len()];
        let value = loss.evaluate(self.logits(loss), targets, &mut gradient);
        if loss != Loss::Logistic {
            return (value, self.backward(&gradient));
        }
        // This gradient is already the last layer's delta.
        let derivatives = &self.derivatives[self.derivatives.len() - 1];
        let outputs = gradient.iter().zip(derivatives).map(|(delta, derivative)| delta / derivative).collect();
        (value, self.backward_from(outputs, gradient))
    }

    fn backward_from(&self, outputs: Vec<f64>, mut deltas: Vec<f64>) -> Gradients {
        let mut gradients = Gradients { edges: vec![0.0; self.weights.len()], nodes: vec![outputs] };
        for (l, layer) in self.network.layers().iter().enumerate().rev() {
            let mut nodes = vec![0.0; layer.rows()];
            for (j, node) in nodes.iter_mut().enumerate() {
                for (i, delta) in deltas.iter().enumerate() {
                    gradients.edges[layer.index(j, i)] = delta * self.input(l, j);
                    *node += self.weights[layer.index(j, i)] * delta;
                }
            }
            nodes.truncate(layer.inputs);
            if l > 0 {
                deltas = self.deltas(l - 1, &nodes);
            }
            gradients.nodes.insert(0, nodes);
        }
        for (output, at, coefficient) in self.lookups() {
            gradients.edges[at] = coefficient * gradients.nodes[0][output];
        }
        gradients
    }

    /// Input `j` of layer `l`. The one past the last is the bias's constant 1.
    fn input(&self, l: usize, j: usize) -> f64 {
        self.nodes[l].get(j).copied().unwrap_or(1.0)
    }

    fn deltas(&self, l: usize, node_gradients: &[f64]) -> Vec<f64> {
        node_gradients.iter().zip(&self.derivatives[l]).map(|(gradient, derivative)| gradient * derivative).collect()
    }
}
