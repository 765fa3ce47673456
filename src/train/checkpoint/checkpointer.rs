//! Collects what each stage of a run has done, and hands it to the checkpoints. Without those it only keeps the time.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Map, Value};

use super::file::{Checkpoints, Stored};
use super::fingerprint;
use super::records::{self, Fingerprint, Population, Progress, Search, Selection};
use crate::encode::Bins;
use crate::model::{Ensemble, History};
use crate::option::OptionName;
use crate::train::config::{Options, Settings, as_typed};
use crate::train::data::Prepared;
use crate::wording::{printable, thousands};
use crate::{Event, Observer, Result};

#[derive(Default)]
pub struct Checkpointer<'a> {
    progress: Progress,
    file: Option<File<'a>>,
    clock: Option<Instant>,
}

/// What only a run with checkpoints needs.
struct File<'a> {
    checkpoints: &'a Checkpoints,
    command: &'static str,
    options: Map<String, Value>,
    data: Arc<Prepared>,
    /// It takes a pass over the data, which a short run is spared.
    fingerprint: Option<Arc<Fingerprint>>,
    best: Option<Arc<Ensemble>>,
}

/// The best weights so far of one variant of a population.
pub struct BestModel<'a> {
    pub settings: &'a Settings,
    /// Infinite if they have not been validated.
    pub loss: f64,
    pub members: Vec<&'a [f32]>,
    pub history: History,
}

impl<'a> Checkpointer<'a> {
    /// Takes up the checkpoint that was found, if it is of this very run. `limit` is the option that ends a search.
    pub fn open(
        checkpoints: &'a Checkpoints,
        data: Arc<Prepared>,
        options: &Options,
        limit: Option<(OptionName<'_>, Value)>,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        let command = if limit.is_some() { "tune" } else { "train" };
        let mut named = options.by_name();
        named.extend(limit.map(|(name, value)| (name.0.into(), value)));
        if let Some(model) = &options.from {
            let hash = fingerprint::digest(model.members.iter().flatten().map(|weight| weight.to_bits()));
            named.insert("from".into(), format!("a model whose weights hash to {hash:08x}").into());
        }
        let mut file = File { checkpoints, command, options: named, data, fingerprint: None, best: None };
        let mut progress = Progress::default();
        if let Some((model, stored)) = checkpoints.take_found(observer) {
            progress = file.resume(stored, options).map_err(|change| checkpoints.refuse(&change))?;
            file.best = Some(model);
            observer.notify(Event::Note(&format!("resuming {} {}", checkpoints.path().display(), place(&progress))));
        }
        Ok(Self { progress, file: checkpoints.are_on().then_some(file), clock: None })
    }

    /// That of the resumed run at first, and then as it was last noted.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// The time that the run has spent since this was first called, and before it was resumed.
    pub fn seconds(&mut self) -> f64 {
        self.progress.seconds + self.clock.get_or_insert_with(Instant::now).elapsed().as_secs_f64()
    }

    pub fn is_on(&self) -> bool {
        self.file.is_some()
    }

    /// Whether it is time to write a checkpoint.
    pub fn is_due(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.checkpoints.is_due())
    }

    pub fn note_search(&mut self, search: Search) {
        self.progress.search = Some(search);
    }

    pub fn note_selection(&mut self, selection: Selection) {
        self.progress.selection = Some(selection);
    }

    /// Notes how far the present population has come. A checkpoint will then hold all that has been noted.
    pub fn note_population(&mut self, population: Arc<Population>) {
        self.progress.population = Some(population);
        let seconds = self.seconds();
        let Some(file) = &mut self.file else { return };
        let Some(best) = file.best.clone() else { return };
        let run = records::Run {
            version: records::VERSION,
            command: file.command.into(),
            options: file.options.clone(),
            fingerprint: file.fingerprint(),
            members: file.data.members,
            progress: Progress { seconds, ..self.progress.clone() },
        };
        file.checkpoints.hold(best, run);
    }

    /// The caller notes the population's results before the next one starts.
    pub fn end_population(&mut self) {
        self.progress.population = None;
    }

    pub fn save(&self, observer: &mut dyn Observer) {
        self.file.iter().for_each(|file| file.checkpoints.save_on_time(observer));
    }

    /// Keeps the best of some models of `data` if it is the best so far. Without validation, later weights count as
    /// better, but none do once the winner is known.
    pub fn offer<'m>(&mut self, data: &Prepared, bins: &Bins, models: impl Iterator<Item = BestModel<'m>>) {
        let is_decided = self.progress.selection.as_ref().is_some_and(|selection| selection.is_decided);
        if let Some(file) = self.file.as_mut().filter(|_| !is_decided)
            && let Some(best) = models.min_by(|one, other| one.loss.total_cmp(&other.loss))
            && self.progress.best_loss.is_none_or(|least| best.loss <= least)
        {
            let mut model = data.model(best.settings, bins, &best.members, best.history);
            model.settings["unfinished"] = true.into();
            file.best = Some(Arc::new(model));
            self.progress.best_loss = Some(best.loss);
        }
    }
}

impl File<'_> {
    fn fingerprint(&mut self) -> Arc<Fingerprint> {
        self.fingerprint.get_or_insert_with(|| Arc::new(Fingerprint::of(&self.data))).clone()
    }

    /// An error says how the stored run differs from this one.
    fn resume(&mut self, stored: Stored, options: &Options) -> std::result::Result<Progress, String> {
        let (command, named, fingerprint) = match &stored {
            Stored::Current(run) => (&run.command, &run.options, &run.fingerprint),
            Stored::Format4(run) => (&run.identity.command, &run.identity.flags, &run.fingerprint),
        };
        if command != self.command {
            return Err(format!("it is of `perc {}`", printable(command)));
        }
        if let Some(change) = changed_options(named, &self.options).or_else(|| self.fingerprint().change(fingerprint)) {
            return Err(change);
        }
        match stored {
            Stored::Current(run) => Ok(run.progress),
            Stored::Format4(run) => run.upgrade(&self.data, options).map_err(|error| error.problem()),
        }
    }
}

fn changed_options(before: &Map<String, Value>, now: &Map<String, Value>) -> Option<String> {
    let added = now.keys().filter(|name| !before.contains_key(*name));
    let changed = before.keys().chain(added).filter(|&name| now.get(name) != before.get(name));
    let describe = |name: &String| {
        let shown = |own: &Map<_, _>| own.get(name).map_or("left out".into(), |value| printable(&as_typed(value)));
        format!("{} was {} and is now {}", OptionName(&printable(name)), shown(before), shown(now))
    };
    changed.map(describe).reduce(|list, next| format!("{list}; {next}"))
}

/// Such as `at step 300 of recipe 2`.
fn place(Progress { search, selection, population, .. }: &Progress) -> String {
    let step = thousands(population.as_ref().map_or(0, |population| population.state.step as usize));
    let has_jobs =
        |search: &Search| search.entrants.iter().any(|&own| search.trials[own].outcomes.len() == search.round);
    match selection.as_ref().map_or(0, |selection| selection.outcomes.len()) {
        _ if search.as_ref().is_some_and(has_jobs) => format!("at step {step} of a trial"),
        0 => format!("at step {step}"),
        done => format!("at step {step} of recipe {}", done + 1),
    }
}
