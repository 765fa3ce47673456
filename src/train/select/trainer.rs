//! Takes a run from its data to its result.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::candidates::Candidate;
use super::refit;
use super::result::{Attempt, Models, Refitted, TrainingResult};
use super::scoring::Finished;
use super::selection::Selection;
use crate::encode::DataSet;
use crate::engine::Work;
use crate::option::OptionName;
use crate::train::checkpoint::{Checkpointer, Checkpoints};
use crate::train::config::{Options, budget};
use crate::train::data::{Holdout, Prepared, RawData, holdout};
use crate::train::fit::{Fitted, Supervisor, linear, warm_up};
use crate::wording::count;
use crate::{Event, Observer, Result};

/// The share of a limit of time that is not left for scoring, saving and a wrong guess of the speed.
const TRAINING_SHARE: f64 = 0.95;

/// Trains each candidate, and keeps the one of least validation loss. The test rows are scored, and touch nothing else.
pub fn train(
    set: &dyn DataSet,
    options: &Options,
    checkpoints: Option<&Checkpoints>,
    observer: &mut dyn Observer,
) -> Result<TrainingResult> {
    let mut trainer = Trainer::new(set, options, checkpoints, None, observer)?;
    let selection = trainer.selection(options)?;
    // A limit of time will be filled, so it counts for as much work as the CPU would do in it.
    let work =
        options.time.map_or(selection.work(), |time| Work::lasting(&selection.candidates()[0].settings.setup, time));
    trainer.supervisor.choose(work, observer)?;
    trainer.run(selection, options, observer)
}

/// A run whose data is ready.
pub struct Trainer<'a> {
    pub data: Arc<Prepared>,
    pub raw: RawData,
    pub supervisor: Supervisor,
    pub checkpointer: Checkpointer<'a>,
    /// The time that reading the data took.
    reading_seconds: f64,
}

impl<'a> Trainer<'a> {
    /// Reads the data, and starts the device meanwhile if it can. `limit` is the option that ends a search.
    pub fn new(
        set: &dyn DataSet,
        options: &Options,
        checkpoints: Option<&'a Checkpoints>,
        limit: Option<(OptionName<'_>, Value)>,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        let start = Instant::now();
        let devices = options.devices()?;
        let share = holdout::share(set, options);
        let members = if limit.is_some() { budget::SEARCH_MEMBERS } else { budget::MEMBERS };
        let resumed = checkpoints.and_then(Checkpoints::resumed);
        let (data, raw) = std::thread::scope(|scope| {
            // Whatever fails there will fail again here, in its proper order.
            let start = |preview| warm_up::prepare(&preview, share, options, &devices);
            let warm_up = set.preview().map(|preview| scope.spawn(move || start(preview)));
            let data = Prepared::new(set, options, members, resumed.as_ref(), observer);
            // The scope alone would not wait for a driver to tidy up after the thread, and exiting meanwhile can crash.
            drop(warm_up.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))));
            data
        })?;
        let data = Arc::new(data);
        let open = |checkpoints| Checkpointer::open(checkpoints, data.clone(), options, limit, observer);
        let checkpointer = checkpoints.map(open).transpose()?.unwrap_or_default();
        Ok(Self {
            data,
            raw,
            supervisor: Supervisor::new(devices, options),
            checkpointer,
            reading_seconds: start.elapsed().as_secs_f64(),
        })
    }

    pub fn selection(&self, options: &Options) -> Result<Selection> {
        Selection::new(&self.data, options, self.checkpointer.progress().selection.as_ref())
    }

    /// It is an error if the first candidate diverges.
    pub fn run(
        mut self,
        mut selection: Selection,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<TrainingResult> {
        observer.notify(Event::Start(&self.describe(selection.candidates())));
        let baseline = Candidate::baseline(&self.data, options);
        self.compare(&mut selection, baseline.as_ref(), options, observer)?;
        let (winner, fitted) = selection.winner();
        observer.tell(fitted.notes.clone());
        let linear = baseline.as_ref().zip(selection.linear.as_ref());
        let mut models = Models {
            chosen: Finished::new(&self.data, winner, fitted),
            linear: linear.map(|(baseline, fitted)| Finished::new(&self.data, baseline, fitted)),
            refitted: None,
        };
        // An earlier model that nothing has beaten stays as it is.
        if self.data.holdout == Holdout::Later && fitted.history.kept_step > 0 {
            models.refitted = Some(self.refit(&mut selection, baseline.as_ref(), options, observer)?);
        }
        // It shares the data, which would have to be copied.
        drop(self.checkpointer);
        let attempts = selection.attempts().map(|(recipe, outcome)| Attempt { recipe, outcome }).collect();
        let Supervisor { devices, faults, .. } = self.supervisor;
        let data = Arc::unwrap_or_clone(self.data);
        let mut result = TrainingResult::new(data, self.raw, models, attempts, &options.data, &devices)?;
        devices.tell_fault(observer);
        result.warnings.extend(faults);
        result.repeat = selection.repeat(options);
        Ok(result)
    }

    fn describe(&self, candidates: &[Candidate]) -> String {
        let what = match candidates {
            [one] if one.is_solved => return format!("solving the linear model {} on cpu", one.settings.setup.network),
            [Candidate { settings, .. }] => {
                let steps = count(settings.steps as usize, "step");
                format!("{} for {steps} at rate {}", settings.setup.network, settings.schedule.rate)
            }
            several => format!("{} recipes", several.len()),
        };
        format!("training {what} on {}", self.supervisor.device)
    }

    /// Trains each candidate that is left, and the baseline.
    fn compare(
        &mut self,
        selection: &mut Selection,
        baseline: Option<&Candidate>,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let data = self.data.clone();
        let whole = if data.holdout == Holdout::Later { refit::START } else { 1.0 };
        loop {
            let start = self.checkpointer.seconds();
            let left =
                options.time.map(|time| whole * TRAINING_SHARE * time.as_secs_f64() - self.reading_seconds - start);
            selection.consider_longer(&data, options, left);
            let Some((candidate, shares)) = selection.next() else { break };
            let is_resumed = self.checkpointer.progress().population.is_some();
            let attempt = Fit {
                data: &data,
                candidate: &candidate,
                penalty: None,
                shares: whole * shares.start..whole * shares.end,
            };
            let fitted = self.fit(attempt, selection, options, observer)?;
            if let Some(check) = fitted.as_ref().ok().and_then(|fitted| fitted.history.checks.last())
                && options.time.is_some()
                && !(candidate.is_solved || is_resumed)
            {
                let cost = budget::cost(&candidate.settings.with_steps(check.step));
                selection.speed = Some(cost / (self.checkpointer.seconds() - start));
            }
            selection.take(fitted)?;
        }
        selection.is_decided = true;
        if let Some(baseline) = baseline.filter(|_| !selection.has_tried_linear()) {
            let unclipped = data.unclipped(&self.raw, &options.data)?;
            let allowed = selection.linear_budget(budget::LINEAR_BASELINE);
            selection.linear = linear::solve(&unclipped, &baseline.settings, None, allowed, observer).ok();
        }
        observer.proceed()
    }

    /// Trains the winner's settings on all rows, and solves the baseline on them too.
    fn refit(
        &mut self,
        selection: &mut Selection,
        baseline: Option<&Candidate>,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Refitted> {
        let data = &self.data.on_all_rows(&mut self.raw, options)?;
        let (winner, fitted) = selection.winner();
        let is_undecided = refit::is_undecided(&self.data, selection.first().1, &fitted.outcome);
        let fitted = (!is_undecided).then(|| fitted.clone());
        let own = match &selection.refit {
            Some(record) => Candidate::restore(record, data),
            None if is_undecided => refit::candidate(data, options, selection.first().0, None)?,
            None => refit::candidate(data, options, winner, fitted.as_ref())?,
        };
        selection.refit = Some(own.record());

        let penalty_of = |fitted: &Option<Fitted>| Some(fitted.as_ref()?.solution?.penalty);
        let candidate = &Candidate { name: format!("{}, on all rows", own.name), ..own.clone() };
        let attempt = Fit { data, candidate, penalty: penalty_of(&fitted), shares: refit::START..1.0 };
        let mut last = self.fit(attempt, selection, options, observer)??;
        observer.tell(last.notes.drain(..));
        if let Some(scale) = fitted.and_then(|fitted| fitted.best.logit_scale) {
            last.scale_logits(scale, &own.settings);
        }
        let mut refitted = Refitted { model: Finished::new(data, &own, &last), linear: None, is_undecided };
        if let Some(baseline) = baseline.filter(|_| self.raw.test.is_some()) {
            let candidate = &refit::candidate(data, &Options::default(), baseline, None)?;
            let attempt = Fit { data, candidate, penalty: penalty_of(&selection.linear), shares: 1.0..1.0 };
            let solved = self.fit(attempt, selection, options, observer)?;
            refitted.linear = solved.ok().map(|solved| Finished::new(data, candidate, &solved));
        }
        Ok(refitted)
    }

    /// The inner error is the candidate's own: it diverged, or has no room.
    fn fit(
        &mut self,
        Fit { data, candidate, penalty, shares }: Fit<'_>,
        selection: &Selection,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Result<Fitted>> {
        let Candidate { name, settings, bins, is_solved } = candidate;
        let unclipped = settings.is_linear().then(|| data.unclipped(&self.raw, &options.data)).transpose()?;
        let data = unclipped.as_ref().unwrap_or(data);
        observer.notify(Event::Recipe(name));
        self.checkpointer.note_selection(selection.record());
        if *is_solved {
            let allowed = selection.linear_budget(budget::LINEAR_CANDIDATE);
            let fitted = linear::solve(data, settings, penalty, allowed, observer);
            observer.proceed()?;
            self.checkpointer.offer(data, bins, fitted.iter().map(|fitted| fitted.as_best(settings)));
            self.checkpointer.end_population();
            return Ok(fitted);
        }
        let event =
            |share: f64, loss: f64| Event::Training { share: shares.start + share * (shares.end - shares.start), loss };
        Ok(self.supervisor.fit(data, &candidate.variants(), &mut self.checkpointer, &event, observer)?.remove(0))
    }
}

/// A candidate to train on some data.
struct Fit<'a> {
    data: &'a Prepared,
    candidate: &'a Candidate,
    /// That of a linear model, unless it is to be chosen.
    penalty: Option<f64>,
    /// Its part of the run's progress.
    shares: Range<f64>,
}
