//! The standard workloads, from a network that one dispatch outlasts to one that fills a large GPU.

use std::str::FromStr;

use rand::RngExt;
use rayon::prelude::*;

use crate::Result;
use crate::encode::Task;
use crate::error::require;
use crate::network::noise::{self, Purpose};
use crate::network::{Activation, Method};
use crate::rows::{Examples, Inputs, Targets, Values};
use crate::train::{Batch, Options, Problem, Settings, Shape};

const ROWS: usize = 60_000;
/// Wide inputs get fewer rows, to stay within this many values.
const USUAL_VALUES: usize = 1 << 26;
/// There is always a batch of rows, unless that has more values than this.
const MOST_VALUES: usize = 1 << 30;

/// A network and its training, with softmax cross-entropy on shuffled batches of made-up f32 rows.
#[derive(Clone, Debug)]
pub struct Workload {
    pub name: String,
    /// The inputs, the hidden layers, then the classes.
    pub widths: Vec<usize>,
    pub activation: Activation,
    pub method: Method,
    pub batch: usize,
    pub members: usize,
}

/// The name of a standard workload, or widths such as `784-300-10`, which train as `mnist` does.
impl FromStr for Workload {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        if let Some(standard) = Self::standard().into_iter().find(|known| known.name.eq_ignore_ascii_case(text)) {
            return Ok(standard);
        }
        let widths: Option<Vec<usize>> = text.split(['-', ',', 'x']).map(|width| width.trim().parse().ok()).collect();
        let Some(widths) = widths.filter(|widths| widths.len() >= 2) else {
            let names = Self::standard().map(|known| known.name).join(", ");
            return Err(format!("expected widths from inputs to classes, such as 784-300-10, or one of {names}"));
        };
        Ok(Self::new(text, &widths, 128, Method::Adam))
    }
}

impl Workload {
    fn new(name: &str, widths: &[usize], batch: usize, method: Method) -> Self {
        Self { name: name.into(), widths: widths.into(), activation: Activation::Relu, method, batch, members: 1 }
    }

    pub fn standard() -> [Self; 7] {
        [
            Self { activation: Activation::Sigmoid, ..Self::new("online", &[784, 30, 10], 1, Method::Sgd) },
            Self::new("classic", &[784, 128, 10], 64, Method::Sgd),
            Self::new("mnist", &[784, 256, 128, 10], 128, Method::Adam),
            Self::new("tabular", &[54, 128, 128, 128, 7], 256, Method::Adam),
            Self { members: 64, ..Self::new("sweep", &[784, 128, 10], 64, Method::Sgd) },
            Self::new("wide", &[784, 1024, 1024, 10], 512, Method::Adam),
            Self::new("large", &[784, 4096, 4096, 4096, 10], 4096, Method::Adam),
        ]
    }

    pub fn settings(&self) -> Result<Settings> {
        let last = self.widths.len() - 1;
        let options = Options {
            plain: true,
            hidden: Some(self.widths[1..last].into()),
            activations: vec![self.activation; last - 1],
            method: Some(self.method),
            rate: Some(if self.method == Method::Adam { 1e-3 } else { 0.05 }),
            batch: Some(Batch::Rows(self.batch)),
            members: Some(self.members),
            ..Options::default()
        };
        let problem = Problem {
            task: Task::Classification,
            shape: Shape::Table { numbers: self.widths[0] },
            inputs: self.widths[0],
            outputs: self.widths[last],
            rows: self.rows(),
        };
        let settings = Settings::new(&options, problem)?;
        let values = self.batch * self.widths[0];
        require!(values <= MOST_VALUES, "a batch of {} has {values} values, and the limit is {MOST_VALUES}", self.name);
        Ok(settings)
    }

    fn rows(&self) -> usize {
        (USUAL_VALUES / self.widths[0].max(1)).min(ROWS).max(self.batch)
    }

    /// Rows that are uniform in 0..1. A row's class is the place of the largest of its first values, so it can be learnt.
    pub fn examples(&self) -> Examples {
        let width = self.widths[0];
        let classes = self.widths[self.widths.len() - 1];
        let mut values = vec![0.0_f32; self.rows() * width];
        let fill = |(index, row): (usize, &mut [f32])| {
            let mut random = noise::stream(0, Purpose::Examples, index as u64);
            row.fill_with(|| random.random());
            (0..classes.min(width)).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0) as u32
        };
        let targets = Targets::Classes(values.par_chunks_mut(width).enumerate().map(fill).collect());
        Examples { inputs: Inputs { width, values: Values::Floats(values) }, targets }
    }
}
