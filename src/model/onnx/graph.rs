//! Builds an ONNX graph, an operator at a time. A value is known by its name.

use prost::Message;
use serde::Serialize;

use super::proto::{self, Attribute, Dimension, Node, Tensor};

const IR_VERSION: i64 = 9;
const OPERATOR_SET: i64 = 20;

/// An input or an output. Its first axis is the batch, which may have any size.
#[derive(Clone, Serialize)]
pub struct Port {
    pub name: String,
    #[serde(rename = "type")]
    pub element: Element,
    /// That of one row.
    pub shape: Vec<usize>,
    pub meaning: String,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[repr(i32)]
pub enum Element {
    Float = proto::FLOAT,
    Double = proto::DOUBLE,
    Int64 = proto::INT64,
    String = proto::STRING,
}

impl From<&Port> for proto::ValueInfo {
    fn from(port: &Port) -> Self {
        let batch = Dimension { dim_param: "batch".into(), dim_value: 0 };
        let sizes = port.shape.iter().map(|&size| Dimension { dim_value: size as i64, dim_param: String::new() });
        let shape = proto::Shape { dim: [batch].into_iter().chain(sizes).collect() };
        let kind = proto::Type { tensor_type: proto::TensorType { elem_type: port.element as i32, shape } };
        Self { name: port.name.clone(), kind, doc_string: port.meaning.clone() }
    }
}

pub trait Constant: bytemuck::Pod {
    const TYPE: i32;
}

impl Constant for f32 {
    const TYPE: i32 = proto::FLOAT;
}

impl Constant for f64 {
    const TYPE: i32 = proto::DOUBLE;
}

impl Constant for i64 {
    const TYPE: i32 = proto::INT64;
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    constants: Vec<Tensor>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Graph {
    /// It starts with a space, as no column's name does.
    fn fresh_name(&self) -> String {
        format!(" {}", self.nodes.len() + self.constants.len())
    }

    pub fn input(&mut self, port: Port) -> String {
        self.inputs.push(port.clone());
        port.name
    }

    pub fn output(&mut self, value: &str, port: Port) {
        self.op("Identity", [value]);
        self.nodes.last_mut().into_iter().for_each(|node| node.output = vec![port.name.clone()]);
        self.outputs.push(port);
    }

    pub fn op<S: ToString>(&mut self, op: &str, inputs: impl IntoIterator<Item = S>) -> String {
        self.op_with(op, inputs, [])
    }

    pub fn op_with<S: ToString>(
        &mut self,
        op: &str,
        inputs: impl IntoIterator<Item = S>,
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> String {
        let name = self.fresh_name();
        self.nodes.push(Node {
            input: inputs.into_iter().map(|input| input.to_string()).collect(),
            output: vec![name.clone()],
            op_type: op.into(),
            attribute: attributes.into_iter().collect(),
        });
        name
    }

    fn constant(&mut self, shape: &[usize], tensor: Tensor) -> String {
        let name = self.fresh_name();
        self.constants.push(Tensor {
            name: name.clone(),
            dims: shape.iter().map(|&size| size as i64).collect(),
            ..tensor
        });
        name
    }

    pub fn tensor<T: Constant>(&mut self, shape: &[usize], values: &[T]) -> String {
        self.constant(
            shape,
            Tensor { data_type: T::TYPE, raw_data: bytemuck::cast_slice(values).into(), ..Tensor::default() },
        )
    }

    pub fn list<T: Constant>(&mut self, values: impl IntoIterator<Item = T>) -> String {
        let values = Vec::from_iter(values);
        self.tensor(&[values.len()], &values)
    }

    pub fn texts(&mut self, texts: &[String]) -> String {
        self.constant(
            &[texts.len()],
            Tensor { data_type: proto::STRING, string_data: texts.into(), ..Tensor::default() },
        )
    }

    /// An operator on a value and a list of constants, which each row meets alike.
    pub fn by<T: Constant>(&mut self, op: &str, value: &str, constants: impl IntoIterator<Item = T>) -> String {
        let constants = self.list(constants);
        self.op(op, [value, &constants])
    }

    pub fn cast(&mut self, value: &str, to: Element) -> String {
        self.op_with("Cast", [value], [Attribute::of_int("to", to as i64)])
    }

    /// Makes a matrix of one column from a value for each row.
    pub fn column(&mut self, value: &str) -> String {
        self.by("Unsqueeze", value, [1_i64])
    }

    /// Some columns of a matrix.
    pub fn pick(&mut self, matrix: &str, columns: impl IntoIterator<Item = usize>) -> String {
        let columns = self.list(columns.into_iter().map(|column| column as i64));
        self.op_with("Gather", [matrix, &columns], [Attribute::of_int("axis", 1)])
    }

    /// Matrices side by side.
    pub fn join(&mut self, matrices: &[String]) -> String {
        self.op_with("Concat", matrices, [Attribute::of_int("axis", 1)])
    }

    /// A matrix with so many columns, and a 1 in the one that each row's number names, if any.
    pub fn one_hot(&mut self, numbers: &str, columns: usize) -> String {
        let numbers = self.column(numbers);
        let marks = self.by("Equal", &numbers, 0..columns as i64);
        self.cast(&marks, Element::Float)
    }

    pub fn into_bytes(self, metadata: Vec<proto::Entry>) -> Vec<u8> {
        let [input, output] = [self.inputs, self.outputs].map(|ports| ports.iter().map(Into::into).collect());
        let graph = proto::Graph { node: self.nodes, name: "perc".into(), initializer: self.constants, input, output };
        let producer_name = "perc".into();
        let opset_import = vec![proto::OperatorSet { domain: String::new(), version: OPERATOR_SET }];
        proto::Model {
            ir_version: IR_VERSION,
            producer_name,
            graph: Some(graph),
            opset_import,
            metadata_props: metadata,
        }
        .encode_to_vec()
    }
}

pub const PREDICTION: &str = "prediction";

pub const PROBABILITIES: &str = "probabilities";
