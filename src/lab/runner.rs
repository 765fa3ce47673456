//! Runs an experiment's descents and networks on its device, and tells of their progress.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::Findings;
use super::descent::{Descent, Ending, Oracle, Record, Wave};
use super::tally::{Curve, Tally};
use crate::engine::gpu::{PlanChoice, Storage};
use crate::engine::{Device, Setup, Work};
use crate::network::{Architecture, Loss, Method, Optimizer, Schedule};
use crate::plot::Path;
use crate::rows::{Examples, Inputs};
use crate::train::{Pools, Run, Settings};
use crate::wording::{count, thousands};
use crate::{Event, Observer, Result};

/// Something to measure of every run, at each mark.
pub type OnTheWay<'a> = &'a (dyn Fn(Record) -> f64 + Sync);
/// Something to measure of every run, after its last step.
pub type AtTheEnd<'a> = &'a (dyn Fn(Ending) -> f64 + Sync);

/// What was measured of one descent.
pub struct Outcome<const CURVES: usize, const ENDS: usize> {
    pub curves: [Curve; CURVES],
    pub ends: [Tally; ENDS],
    /// What each step returned, as a mean over the runs.
    pub means: Vec<f64>,
    /// Where the first run ended.
    pub first_point: Vec<f64>,
}

/// An experiment in progress.
pub struct Runner<'a> {
    pub findings: Findings,
    device: Device,
    observer: &'a mut dyn Observer,
    /// Estimates for all its work, and for the part that is done.
    planned_seconds: f64,
    done_seconds: f64,
}

impl<'a> Runner<'a> {
    pub fn new(findings: Findings, device: Device, work: Work, observer: &'a mut dyn Observer) -> Self {
        Self { findings, planned_seconds: device.estimate_seconds(work), done_seconds: 0.0, device, observer }
    }

    pub fn note(&mut self, note: &str) {
        self.observer.notify(Event::Note(note));
    }

    /// Takes all the runs of a descent, which a note would call `name`.
    pub fn descend<const CURVES: usize, const ENDS: usize>(
        &mut self,
        name: &str,
        oracle: &impl Oracle,
        descent: &Descent,
        on_the_way: [OnTheWay; CURVES],
        at_the_end: [AtTheEnd; ENDS],
    ) -> Result<Outcome<CURVES, ENDS>> {
        let mut curves = on_the_way.map(|_| Curve::new(&descent.marks));
        let mut ends = at_the_end.map(|_| Tally::new());
        let (mut first_point, mut overflowed) = (None, 0);
        let collect = |wave: &Wave| {
            curves.par_iter_mut().zip(on_the_way).for_each(|(curve, measure)| {
                let tallies = curve.tallies.par_iter_mut().enumerate();
                tallies.for_each(|(mark, tally)| tally.add(wave.records(mark).map(measure)));
            });
            ends.par_iter_mut().zip(at_the_end).for_each(|(tally, measure)| tally.add(wave.endings().map(measure)));
            first_point.get_or_insert_with(|| wave.endings().take(1).flat_map(Ending::point).collect());
            overflowed += wave.endings().filter(|ending| !ending.is_finite()).count();
        };
        let device = self.device.clone();
        let work = descent.work(oracle);
        let course = descent.run(oracle, &device, |share| self.advance(work, share), collect)?;
        self.findings.run_seconds += course.time.as_secs_f64();
        self.tell_overflow(name, overflowed, descent.runs);
        Ok(Outcome { curves, ends, means: course.means, first_point: first_point.unwrap_or_default() })
    }

    pub fn tell_overflow(&mut self, name: &str, overflowed: usize, runs: usize) {
        if overflowed > 0 {
            let overflowed = thousands(overflowed);
            let runs = count(runs, "run");
            self.note(&format!(
                "{overflowed} of {runs} of \"{name}\" overflowed, so some figures are missing. Try a smaller rate."
            ));
        }
    }

    /// One note of each run of a small descent. So few runs cannot fill a GPU, and the CPU draws the same noise.
    pub fn paths(&mut self, oracle: &impl Oracle, descent: &Descent, note: usize) -> Result<Vec<Path>> {
        let mut paths = vec![Path::default(); descent.runs];
        let collect = |wave: &Wave| {
            for record in (0..descent.marks.len()).flat_map(|mark| wave.records(mark)) {
                paths[record.ending.run].0.push([record.k as f64, record.note(note)]);
            }
        };
        let course = descent.run(oracle, &Device::Cpu, |_| self.observer.proceed(), collect)?;
        self.findings.run_seconds += course.time.as_secs_f64();
        Ok(paths)
    }

    /// Trains a population from the `weights` for each member's number, and returns them as `[mark][member]`.
    pub fn train(
        &mut self,
        settings: &Settings,
        examples: &Arc<Examples>,
        weights: impl Fn(usize) -> Vec<f32> + Sync,
        marks: &[u64],
    ) -> Result<Vec<Vec<Vec<f32>>>> {
        let pools = Pools::of(&examples.inputs.every_row());
        let variants = std::slice::from_ref(settings);
        let state = Run::first_state(variants, |member, _| weights(member))?;
        self.device.audit(&settings.setup, Storage::of(examples), PlanChoice::Auto, examples.inputs.rows())?;
        let mut run = Run::new(variants, examples.clone(), &pools, &self.device, PlanChoice::Auto, state)?;
        let reach = |&mark: &u64| {
            let start = Instant::now();
            run.train_until(mark, |losses| {
                self.advance(settings.with_steps(losses.steps.end - losses.steps.start).work(), 1.0)
            })?;
            let members = run.engine.weights()?;
            self.findings.run_seconds += start.elapsed().as_secs_f64();
            Ok(members)
        };
        marks.iter().map(reach).collect()
    }

    /// The outputs of some networks of one shape on every row.
    pub fn predict(&mut self, network: &Architecture, members: &[Vec<f32>], inputs: &Inputs) -> Result<Vec<Vec<f32>>> {
        let start = Instant::now();
        let members = members.iter().map(Vec::as_slice).collect::<Vec<_>>();
        let outputs = self.device.predict(network, &members, inputs, &inputs.every_row())?;
        self.findings.run_seconds += start.elapsed().as_secs_f64();
        self.advance(Work::predicting(network, members.len(), inputs.rows()), 1.0).map(|()| outputs)
    }

    /// Counts a `share` of some work as done.
    fn advance(&mut self, work: Work, share: f64) -> Result<()> {
        self.done_seconds += share * self.device.estimate_seconds(work);
        self.observer.notify(Event::Runs { share: (self.done_seconds / self.planned_seconds).min(1.0) });
        self.observer.proceed()
    }
}

/// The textbook's training of one network: every step takes all `rows`, with no dropout and no decay.
pub fn full_batch(
    network: Architecture,
    loss: Loss,
    schedule: Schedule,
    momentum: f64,
    rows: usize,
    steps: u64,
) -> Settings {
    let optimizer = Optimizer {
        method: if momentum == 0.0 { Method::Sgd } else { Method::Momentum },
        momentum,
        ..Optimizer::default()
    };
    let setup = Setup { network, loss, optimizer, batch: rows, ..Setup::default() };
    Settings { setup, schedule, steps, training_rows: rows, ..Settings::default() }
}
