//! Times training steps and prediction, through the same code that `train` and `predict` run.

mod workloads;

use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

pub use self::workloads::Workload;
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Precision};
use crate::network::{Activation, Method};
use crate::rows::Examples;
use crate::train::{Pools, Run};
use crate::{Observer, Result};

const PASSES: usize = 5;
/// A pass lasts at least this long, unless one step takes longer.
const PASS_SECONDS: f64 = 0.1;
/// The rows of a timed prediction, unless they would have more logits than this.
const PREDICTED_ROWS: usize = 10_000;
const MOST_LOGITS: usize = 1 << 26;

/// How to take the steps, and what to time besides them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub plan: PlanChoice,
    pub precision: Precision,
    pub kernels: bool,
    pub prediction: bool,
}

/// What a step of one workload costs on one device.
#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    pub workload: String,
    pub network: String,
    pub batch: usize,
    pub members: usize,
    pub optimizer: Method,
    pub activation: Activation,
    pub device: String,
    pub precision: Precision,
    pub plan: &'static str,
    /// The median of five passes, with drawing the batches but without compiling.
    pub us_per_step: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels: Vec<KernelTiming>,
    /// From weights and rows on the host to every member's logits there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub us_per_predicted_row: Option<f64>,
}

/// One kernel's part of a step.
#[derive(Clone, Debug, Serialize)]
pub struct KernelTiming {
    pub name: String,
    pub us_per_step: f64,
}

/// Times `workload` on its `examples`.
pub fn time(
    workload: &Workload,
    examples: Arc<Examples>,
    device: &Device,
    request: Request,
    observer: &dyn Observer,
) -> Result<Timing> {
    let precision = device.precision(request.precision, &mut ());
    let rows = examples.inputs.every_row();
    let mut settings = workload.settings()?;
    settings.setup.precision = precision;
    let variants = std::slice::from_ref(&settings);
    let state = Run::first_state(variants, |_, seed| settings.init.weights(&settings.setup.network, seed))?;
    let mut run = Run::new(variants, examples.clone(), &Pools::of(&rows), device, request.plan, state)?;
    let (us_per_step, steps) = median_time(|steps| run.train_until(run.step + steps, |_| observer.proceed()))?;

    let mut us_per_predicted_row = None;
    if request.prediction {
        let count = (MOST_LOGITS / settings.setup.members / settings.setup.network.outputs()).clamp(1, PREDICTED_ROWS);
        let state = run.engine.state()?;
        let rows = &rows[..rows.len().min(count)];
        let members: Vec<&[f32]> = state.members.iter().map(|member| &member.weights[..]).collect();
        let predict =
            |_| observer.proceed().and(device.predict(&settings.setup.network, &members, &examples.inputs, rows));
        let (us, _) = median_time(|calls| (0..calls).map(predict).try_for_each(|logits| logits.map(drop)))?;
        us_per_predicted_row = Some(us / rows.len() as f64);
    }
    let mut kernels = Vec::new();
    if request.kernels {
        let steps = run.next_steps(steps.min(run.call_steps));
        for kernel in run.engine.profile(&steps)? {
            kernels.push(KernelTiming { name: kernel.name, us_per_step: 1e6 * kernel.seconds / steps.count() as f64 });
        }
    }
    Ok(Timing {
        workload: workload.name.clone(),
        network: settings.setup.network.to_string(),
        batch: settings.setup.batch,
        members: settings.setup.members,
        optimizer: workload.method,
        activation: workload.activation,
        device: device.to_string(),
        precision,
        plan: run.engine.plan(),
        us_per_step,
        kernels,
        us_per_predicted_row,
    })
}

/// The microseconds of one repeat, and how many repeats made a pass.
fn median_time(mut repeat: impl FnMut(u64) -> Result<()>) -> Result<(f64, u64)> {
    let mut pass = |repeats: u64| {
        let start = Instant::now();
        repeat(repeats).map(|()| start.elapsed().as_secs_f64())
    };
    // The first pays for what the driver leaves until first use.
    pass(1)?;
    let mut repeats = 1;
    while pass(repeats)? < PASS_SECONDS {
        repeats *= 2;
    }
    let mut seconds = (0..PASSES).map(|_| pass(repeats)).collect::<Result<Vec<f64>>>()?;
    seconds.sort_by(f64::total_cmp);
    Ok((1e6 * seconds[PASSES / 2] / repeats as f64, repeats))
}
