//! Training on rows that come a part at a time. The first part fits the encoder, and the optimizer carries on.

use std::sync::Arc;

use super::run::Run;
use super::variants::Variants;
use super::{divergence, population};
use crate::encode::DataSet;
use crate::engine::State;
use crate::engine::gpu::Storage;
use crate::model::file::IN_MEMORY;
use crate::model::{Ensemble, History};
use crate::network::{Method, StepRule};
use crate::option::SCHEDULE;
use crate::train::checkpoint::records;
use crate::train::config::{Options, Recipe, budget};
use crate::train::data::Prepared;
use crate::{Error, Observer, Result};

/// Parts may be of any size, and a rate that fell with it would leave small ones nearly unlearnt.
const ADAM_RATE: f64 = 0.001;

#[derive(Clone, Default)]
pub struct Incremental {
    pub model: Option<Arc<Ensemble>>,
    /// The model's weights with their moments, once it has taken a part.
    state: Option<Arc<records::State>>,
}

impl Incremental {
    pub fn of(model: Arc<Ensemble>) -> Self {
        Self { model: Some(model), state: None }
    }

    /// Takes each row once, and returns the mean loss. After a failure it is as it was.
    pub fn learn(&mut self, part: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<f64> {
        let options = self.options(options)?;
        let devices = options.devices()?;
        let (data, raw) = Prepared::new(part, &options, budget::MEMBERS, None, observer)?;
        let recipe = Recipe::incremental(data.problem());
        let bins = data.bins_of(&options, &recipe);
        let variants = Variants { settings: vec![data.settings(&options, &recipe, &bins)?], bins };
        let settings = variants.first();
        let data = if settings.is_linear() { data.unclipped(&raw, &options.data)? } else { data };
        settings.check_memory(1, false)?;
        let examples = data.binned_examples(&variants.bins)?;
        // The sampler takes every row once only from the start of an epoch.
        let step = self.state.as_ref().map_or(0, |state| state.step.next_multiple_of(settings.steps));
        let end = step + settings.steps;
        let (state, loss) = devices.run(settings.work(), |device| {
            device.audit(&settings.setup, Storage::of(&examples), options.plan, 1)?;
            let state = match &self.state {
                Some(state) => State { step, ..state.restore() },
                None => population::first_state(&data, &variants)?,
            };
            let mut run = Run::new(&variants.settings, examples.clone(), &data.pools, device, options.plan, state)?;
            let mut loss = 0.0;
            run.train_until(end, |losses| {
                loss += losses.sums.iter().sum::<f64>();
                observer.proceed()
            })?;
            Ok((run.engine.state()?, loss / settings.steps as f64 / settings.setup.members as f64))
        })?;
        devices.tell_fault(observer);

        let members: Vec<&[f32]> = state.members.iter().map(|member| &member.weights[..]).collect();
        if !loss.is_finite() || !members.iter().copied().flatten().all(|weight| weight.is_finite()) {
            let symptom = divergence::NOT_FINITE.into();
            return Err(Error::Diverged { step: end, symptom, remedy: divergence::remedy(settings) });
        }
        let history = History { kept_step: end, checks: Vec::new() };
        self.model = Some(Arc::new(data.model(&settings.with_steps(end), &variants.bins, &members, history)));
        self.state = Some(Arc::new(records::State::new(state, settings.setup.optimizer.moments())));
        Ok(loss)
    }

    /// Those for one pass over one part.
    fn options(&self, given: &Options) -> Result<Options> {
        let own = self.model.clone().map_or_else(|| given.clone(), |model| given.fine_tuning(model));
        if let Some(rule @ (StepRule::Linear | StepRule::Cosine)) = own.rule {
            return Err(Error::Settings(format!(
                "{} needs an end, and training by parts has none",
                SCHEDULE.with(rule)
            )));
        }
        let is_adam = own.method.map_or(!own.plain, |method| method == Method::Adam);
        let mut options = Options {
            single: !own.plain,
            recipe: None,
            rule: own.rule.or(Some(StepRule::Constant)),
            rate: own.rate.or(is_adam.then_some(ADAM_RATE)),
            epochs: Some(1),
            steps: None,
            time: None,
            validation: Some(0.0),
            early_stopping: None,
            ..own
        };
        options.data.allow_drift = true;
        Ok(options)
    }

    /// Its model's file, with the state where a checkpoint has its run. It is empty before the first part.
    pub fn to_bytes(&self) -> Vec<u8> {
        let state = self.state.as_ref().map(records::to_bytes);
        self.model.as_ref().map_or_default(|model| model.to_bytes_with(state.as_deref()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let (model, state) = Ensemble::load_with(IN_MEMORY.as_ref(), bytes, records::from_bytes)?;
        Ok(Self { model: Some(Arc::new(model)), state })
    }
}
