//! The summary of a training run.

use std::path::Path;

use super::{data, metrics, table};
use crate::engine::Precision;
use crate::network::{Init, Method, Schedule, StepRule};
use crate::train::{Sampling, Settings, Trained};
use crate::wording::{count, thousands};

/// What was trained, how, where and how well. `previous` is where the model that `output` replaced went.
pub fn summary(trained: &Trained, seconds: f64, output: &Path, previous: Option<&Path>) -> String {
    let Trained { settings, device, plan, schema, .. } = trained;
    let mixed = settings.precision == Precision::Mixed;
    let mut lines = data::overview(schema);
    lines.extend([
        ("device", list(device.clone(), [(device != plan, format!("{plan} plan")), (mixed, "mixed precision".into())])),
        ("network", network(settings)),
        ("objective", objective(settings)),
        ("optimizer", optimizer(settings)),
        ("steps", steps(settings)),
        ("time", format!("{seconds:.2} s")),
    ]);
    for (name, score) in
        [("training score", &trained.training), ("validation", &trained.validation), ("test", &trained.test)]
    {
        lines.extend(std::iter::once(name).chain(std::iter::repeat("")).zip(score.iter().flat_map(metrics)));
    }
    let kept = previous.map(|previous| format!(" (the one before is now {})", previous.display()));
    lines.push(("model", format!("{}{}", output.display(), kept.unwrap_or_default())));
    table(&lines.into_iter().map(|(name, text)| [name.into(), text]).collect::<Vec<_>>(), 2)
}

/// Joins `first` and those of the `others` that apply.
fn list<const COUNT: usize>(first: String, others: [(bool, String); COUNT]) -> String {
    others.into_iter().filter(|(applies, _)| *applies).fold(first, |list, (_, item)| format!("{list}, {item}"))
}

fn network(Settings { network, init, members, .. }: &Settings) -> String {
    let layers = network
        .layers()
        .iter()
        .map(|layer| format!("{}{}", layer.activation, if layer.bias { "" } else { " without bias" }));
    let layers = layers.collect::<Vec<_>>().join(", ");
    list(
        format!("{network} ({layers}), {}", count(network.parameters(), "parameter")),
        [(*init != Init::Auto, format!("init {init}")), (*members > 1, format!("{members} members"))],
    )
}

fn objective(&Settings { loss, smoothing, dropout, decay, .. }: &Settings) -> String {
    let extras = [("smoothing", smoothing), ("dropout", dropout), ("decay", decay)];
    list(format!("{loss} loss"), extras.map(|(name, value)| (value > 0.0, format!("{name} {value}"))))
}

fn optimizer(&Settings { optimizer, schedule: Schedule { rule, rate, offset, warmup }, .. }: &Settings) -> String {
    let k = if offset > 0.0 { format!("({offset} + k)") } else { "(k)".into() };
    let rate = match rule {
        StepRule::Constant => format!("constant rate {rate}"),
        StepRule::Inverse => format!("rate {rate} / {k}"),
        StepRule::InverseSqrt => format!("rate {rate} / sqrt{k}"),
        StepRule::Linear | StepRule::Cosine => format!("rate {rate}, {rule} schedule, warmup {warmup}"),
    };
    list(
        optimizer.method.to_string(),
        [(optimizer.method != Method::Sgd, format!("momentum {}", optimizer.momentum)), (true, rate)],
    )
}

fn steps(settings: &Settings) -> String {
    let drawn = match settings.sampling {
        Sampling::Shuffle if settings.batch == settings.training_rows => "the full batch",
        Sampling::Shuffle => "shuffled",
        Sampling::Replacement => "drawn with replacement",
    };
    let epochs = (100.0 * settings.epochs()).round() / 100.0;
    let plural = if epochs == 1.0 { "" } else { "s" };
    let (steps, batch) = (thousands(settings.steps as usize), count(settings.batch, "row"));
    format!("{steps} of {batch}, {drawn}: {epochs} epoch{plural}, seed {}", settings.seed)
}
