//! Training on rows that come a part at a time. The first part fits the encoder, and the optimizer carries on.

use std::sync::Arc;

use super::checkpoints::parse;
use super::menu::Entry;
use super::prepared::Prepared;
use super::progress::Progress;
use super::{Options, Recipe, Run, Settings, divergence};
use crate::encode::DataSet;
use crate::engine::State;
use crate::engine::gpu::Storage;
use crate::model::file::IN_MEMORY;
use crate::model::{History, Model};
use crate::network::{Method, StepRule};
use crate::{Error, Observer, Result};

/// Parts may be of any size, and a rate that fell with it would leave small ones nearly unlearnt.
const ADAM_RATE: f64 = 0.001;

#[derive(Clone, Default)]
pub struct Stream {
    pub model: Option<Arc<Model>>,
    /// The model's weights with their moments, once it has taken a part.
    state: Option<State>,
}

impl Stream {
    pub fn of(model: Arc<Model>) -> Self {
        Self { model: Some(model), state: None }
    }

    /// Takes each row once, and returns the mean loss. After a failure it is as it was.
    pub fn learn(&mut self, part: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<f64> {
        let own = self.model.clone().map_or_else(|| options.clone(), |model| options.continuing(model));
        let mut options = Options {
            single: !own.plain,
            recipe: None,
            rule: own.rule.or(Some(StepRule::Constant)),
            rate: own
                .rate
                .or((own.method == Some(Method::Adam) || (own.method.is_none() && !own.plain)).then_some(ADAM_RATE)),
            epochs: Some(1),
            steps: None,
            validation: Some(0.0),
            early_stopping: None,
            ..own
        };
        options.data.allow_drift = true;
        if let Some(rule @ (StepRule::Linear | StepRule::Cosine)) = options.rule {
            return Err(Error::Settings(format!("--schedule {rule} needs an end, and training by parts has none")));
        }
        let (devices, (data, background)) = (options.devices()?, Prepared::new(part, &options, observer)?);
        let entry = Entry::new(&data, &options, &Recipe::streaming(data.problem()))?;
        let data = if entry.settings.is_linear() { data.unclipped(&background, &options.data)? } else { data };
        let (Entry { settings, bins, .. }, lineup) = (&entry, entry.lineup());
        settings.check_memory(1, false)?;
        let mut first = self.state.clone().map_or_else(|| Progress::new(&data, &lineup).map(|own| own.state), Ok)?;
        // The sampler takes every row once only from the start of an epoch.
        first.step = first.step.next_multiple_of(settings.steps);
        let (examples, end, watcher) = (data.binned_examples(bins)?, first.step + settings.steps, &*observer);
        let (state, loss) = devices.run(settings.work(), |device| {
            device.audit(&settings.setup(), Storage::of(&examples), options.plan, 1)?;
            let mut run =
                Run::new(&lineup.variants, examples.clone(), &data.pools, (device, options.plan), first.clone())?;
            let mut loss = 0.0;
            while run.step < end {
                watcher.proceed()?;
                loss += run.advance(run.call_steps.min(end - run.step))?.wait()?.iter().sum::<f64>();
            }
            Ok((run.engine.state()?, loss / settings.steps as f64 / settings.members as f64))
        })?;
        devices.tell_fault(observer);

        let members: Vec<&[f32]> = state.members.iter().map(|member| &member.weights[..]).collect();
        if !loss.is_finite() || !members.iter().copied().flatten().all(|weight| weight.is_finite()) {
            return Err(Error::Diverged {
                step: end,
                symptom: divergence::NOT_FINITE.into(),
                remedy: divergence::remedy(settings),
            });
        }
        let (all, history) =
            (Settings { steps: end, ..settings.clone() }, History { kept_step: end, checks: Vec::new() });
        self.model = Some(Arc::new(data.model(&all, bins, &members, history)));
        self.state = Some(state);
        Ok(loss)
    }

    /// Its model's file, with the state where a checkpoint has its run. It is empty before the first part.
    pub fn to_bytes(&self) -> Vec<u8> {
        let state = self.state.as_ref().map(|state| rmp_serde::to_vec_named(state).expect("memory takes any value"));
        self.model.as_ref().map(|model| model.to_bytes_with(state.as_deref())).unwrap_or_default()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let (model, state) = Model::load_with((IN_MEMORY.as_ref(), bytes), parse)?;
        Ok(Self { model: Some(Arc::new(model)), state })
    }
}
