//! The summary of a training run.

use std::path::Path;

use serde_json::{Value, json};

use super::layout::{Line, table, titled};
use super::{data, scores};
use crate::engine::{Precision, Setup};
use crate::network::{ADAM_BETA2, Augmentation, Init, Method, Schedule, StepRule};
use crate::train::{Attempt, Baselines, Holdout, Outcome, Sampling, Scored, Settings, Solution, TrainingResult};
use crate::wording::{count, figure, listed, printable, significant, thousands};

/// What was trained, how, where and how well. `previous` is where the model that `output` replaced went.
pub fn summary(trained: &TrainingResult, seconds: f64, output: &Path, previous: Option<&Path>) -> String {
    let kept = previous.map(|previous| format!(" (the one before is now {})", previous.display()));
    describe(
        trained,
        Some(format!("{seconds:.2} s")),
        Some(format!("{}{}", output.display(), kept.unwrap_or_default())),
    )
}

/// The same for a model that has no file.
pub fn account(trained: &TrainingResult) -> String {
    describe(trained, None, None)
}

fn describe(trained: &TrainingResult, time: Option<String>, file: Option<String>) -> String {
    let lines = method(trained).into_iter().chain(titled("time", time)).chain(results(trained));
    let lines =
        lines.chain(trained.warnings.iter().map(|warning| ("warning", warning.clone()))).chain(titled("model", file));
    table(&lines.map(|(name, text)| [name.into(), text]).collect::<Vec<_>>(), 2)
}

/// The same for a program.
pub fn summary_json(trained: &TrainingResult, seconds: f64, output: &Path) -> Value {
    let own = if trained.holdout == Holdout::Nothing { "training" } else { "validation" };
    json!({
        "device": trained.device,
        "plan": trained.plan,
        "rows": trained.schema.rows,
        "data": data::schema_json(&trained.schema, &[]),
        "classes": trained.model.encoder().outputs.classes(),
        "recipe": trained.recipe,
        "recipes": trained.attempts,
        "settings": trained.settings.json(),
        "history": trained.model.history(),
        "seconds": seconds,
        "holdout": trained.holdout,
        "refitted": trained.refit.is_some(),
        "training": trained.training(),
        "validation": trained.validation(),
        "test": trained.test(),
        "baselines": { own: trained.own.baselines, "test": trained.test.as_ref().map(|test| test.baselines) },
        "warnings": trained.warnings,
        "model": output.to_string_lossy(),
    })
}

/// The data, and how it was trained on.
pub(super) fn method(trained: &TrainingResult) -> Vec<Line> {
    let TrainingResult { settings, device, plan, schema, .. } = trained;
    let mixed = settings.setup.precision == Precision::Mixed;
    let mut lines = data::overview(schema);
    lines.push((
        "device",
        list(device.clone(), [(device != plan, format!("{plan} plan")), (mixed, "mixed precision".into())]),
    ));
    if trained.attempts.len() > 1 {
        lines.extend(titled("recipes", recipes(trained)));
    }
    lines.extend([("network", network(settings, trained.model.members.len())), ("objective", objective(settings))]);
    if let Some(names) = trained.model.encoder().outputs.classes().filter(|_| !settings.class_weights.is_empty()) {
        let weights = names
            .iter()
            .zip(&settings.class_weights)
            .map(|(name, &weight)| format!("{} x {}", printable(name), figure(weight)));
        lines.push(("", format!("class weights {}", listed(weights, 10))));
    }
    if let Some(Augmentation { shift, turn, stretch, elastic, .. }) = settings.setup.augmentation {
        lines.push((
            "augmentation",
            format!("shift {shift} px, turn {turn} degrees, stretch {stretch}, elastic {elastic} px"),
        ));
    }
    if let Some(Solution { passes, is_optimal, .. }) = settings.solution {
        let end = if is_optimal { "to the optimum" } else { "as far as its budget went" };
        lines.push(("optimizer", format!("L-BFGS, {end}, in {} over the rows", count(passes, "pass"))));
        return lines;
    }
    lines.extend([("optimizer", optimizer(settings)), ("steps", steps(settings))]);
    if settings.early_stopping {
        let history = trained.model.history();
        let epoch = |step| epochs(settings, step);
        let last = history.checks.last().map_or(0, |check| check.step);
        let stopped = [(last < settings.steps, format!("and stopped at epoch {}", epoch(last)))];
        lines.push((
            "",
            list(
                format!("kept the weights of epoch {}, where validation loss was least", epoch(history.kept_step)),
                stopped,
            ),
        ));
    }
    lines
}

fn recipes(trained: &TrainingResult) -> Vec<String> {
    let metrics = &trained.own.evaluation.metrics;
    let row = |Attempt { recipe, outcome }: &Attempt| match outcome {
        Outcome::Scored { loss, score, ensemble_loss, .. } => {
            let together =
                ensemble_loss.map_or_default(|loss| format!(" (about {} as an ensemble)", scores::loss(loss)));
            let score =
                format!("{} {}", scores::headline_name(metrics), scores::headline(metrics, score.unwrap_or(f64::NAN)));
            [
                recipe.clone(),
                list(
                    format!("loss {}{together}, {score}", scores::loss(*loss)),
                    [(*recipe == trained.recipe, "kept".into())],
                ),
            ]
        }
        Outcome::Dropped { reason } => [recipe.clone(), reason.clone()],
    };
    let rows: Vec<[String; 2]> = trained.attempts.iter().map(row).collect();
    let width = rows.iter().map(|[recipe, _]| recipe.len()).max().unwrap_or(0);
    rows.iter().map(|[recipe, outcome]| format!("{recipe:width$}  {outcome}")).collect()
}

/// Each score, what simpler models get, and what its rows were used for.
pub(super) fn results(trained: &TrainingResult) -> Vec<Line> {
    let TrainingResult { holdout, own, test, settings, .. } = trained;
    let stopped_early =
        trained.refit.as_ref().map_or(settings.early_stopping, |refit| refit.model.settings["early_stopping"] == true);
    let is_decided = trained.refit.as_ref().is_none_or(|refit| !refit.is_undecided);
    let choices = [
        (trained.was_chosen, "the recipe"),
        (stopped_early, "the epoch"),
        (settings.solution.is_some(), "the penalty"),
    ];
    let choices: Vec<String> =
        choices.into_iter().filter(|(made, _)| *made && is_decided).map(|(_, what)| what.into()).collect();
    let rows = match holdout {
        Holdout::Nothing => "the rows that it trained on, so new rows will score worse".into(),
        Holdout::Share => "rows held out from training".into(),
        Holdout::Folds => "each row scored by the one member that held it out".into(),
        Holdout::Later => "the latest rows, held out from training".into(),
        Holdout::Part => format!("the rows of {}", own.evaluation.data.source.display()),
    };
    let use_of_own = match holdout {
        Holdout::Nothing => rows,
        _ if choices.is_empty() => format!("{rows}; not used for model selection"),
        _ => format!("{rows}; also used to choose {}", listed(choices.into_iter(), 2)),
    };
    let title = if *holdout == Holdout::Nothing { "training score" } else { "validation" };
    let of_test = |test: &Scored| {
        score(test, format!("the rows of {}; not used for model selection", test.evaluation.data.source.display()))
    };
    let refit = trained.refit.as_ref().map(|refit| {
        format!(
            "this score is of the recipe {}, trained on the earlier rows; the saved model was then trained on all",
            refit.recipe
        )
    });
    titled(title, score(own, use_of_own).into_iter().chain(refit))
        .chain(titled("test", test.iter().flat_map(of_test)))
        .collect()
}

fn score(
    Scored { evaluation, baselines: Baselines { constant, linear, linear_is_cut_short } }: &Scored,
    rows: String,
) -> Vec<String> {
    let beside = |(name, score): (&str, Option<f64>)| {
        score
            .filter(|score| !score.is_nan())
            .map(|score| format!("{name} gets {}", scores::headline(&evaluation.metrics, score)))
    };
    let name = if *linear_is_cut_short { "a linear model, cut short," } else { "a linear model" };
    let others = [("a constant guess", Some(*constant)), (name, *linear)].into_iter().filter_map(beside);
    let context: Vec<String> = scores::interval(&evaluation.metrics).into_iter().chain(others).collect();
    let context = (!context.is_empty()).then(|| context.join("; "));
    scores::lines(&evaluation.metrics).into_iter().chain(context).chain([rows]).collect()
}

/// Joins `first` and those of the `others` that apply.
fn list<const COUNT: usize>(first: String, others: [(bool, String); COUNT]) -> String {
    others.into_iter().filter(|(applies, _)| *applies).fold(first, |list, (_, item)| format!("{list}, {item}"))
}

fn network(Settings { setup, init, bins, continued, solution, .. }: &Settings, survivors: usize) -> String {
    let Setup { network, members, .. } = setup;
    let layers = network
        .layers()
        .iter()
        .map(|layer| format!("{}{}", layer.activation, if layer.bias { "" } else { " without bias" }));
    let layers = layers.collect::<Vec<_>>().join(", ");
    list(
        format!("{network} ({layers}), {}", count(network.parameters(), "parameter")),
        [
            (*continued, "from an earlier model".into()),
            (*bins > 0, format!("{bins} bins")),
            (*init != Init::Auto && solution.is_none(), format!("init {init}")),
            (*members > 1, format!("{members} members")),
            (survivors < *members, format!("of which {} diverged", members - survivors)),
        ],
    )
}

fn objective(
    &Settings { setup: Setup { loss, smoothing, category_dropout, lasso, .. }, dropout, decay, solution, .. }: &Settings,
) -> String {
    if let Some(Solution { penalty, .. }) = solution {
        return format!("{loss} loss, L2 penalty {}", significant(penalty, 2));
    }
    let extras = [
        ("smoothing", smoothing),
        ("dropout", dropout),
        ("category dropout", category_dropout),
        ("decay", decay),
        ("lasso", lasso),
    ];
    list(format!("{loss} loss"), extras.map(|(name, value)| (value > 0.0, format!("{name} {value}"))))
}

fn optimizer(settings: &Settings) -> String {
    let optimizer = settings.setup.optimizer;
    let Schedule { rule, rate, offset, warmup } = settings.schedule;
    let k = if offset > 0.0 { format!("({offset} + k)") } else { "(k)".into() };
    let rate = match rule {
        StepRule::Constant => format!("constant rate {rate}"),
        StepRule::Inverse => format!("rate {rate} / {k}"),
        StepRule::InverseSqrt => format!("rate {rate} / sqrt{k}"),
        StepRule::Linear | StepRule::Cosine => format!("rate {rate}, {rule} schedule, warmup {warmup}"),
    };
    list(
        optimizer.method.to_string(),
        [
            (optimizer.method != Method::Sgd, format!("momentum {}", optimizer.momentum)),
            (optimizer.beta2 != ADAM_BETA2, format!("beta2 {}", optimizer.beta2)),
            (true, rate),
        ],
    )
}

fn epochs(settings: &Settings, steps: u64) -> f64 {
    (100.0 * settings.epoch_of(steps)).round() / 100.0
}

fn steps(settings: &Settings) -> String {
    let drawn = match settings.sampling {
        Sampling::Shuffle if settings.setup.batch == settings.training_rows => "the full batch",
        Sampling::Shuffle => "shuffled",
        Sampling::Replacement => "drawn with replacement",
    };
    let epochs = epochs(settings, settings.steps);
    let plural = if epochs == 1.0 { "" } else { "s" };
    let steps = thousands(settings.steps as usize);
    let batch = count(settings.setup.batch, "row");
    format!("{steps} of {batch}, {drawn}: {epochs} epoch{plural}, seed {}", settings.seed)
}
