//! Scores as text: their lines in a summary, and all that `eval` prints.

use super::layout::{paragraph, table};
use crate::model::{ClassScore, ClassScores, Evaluation, Fit, Metrics, Mistake, Score};
use crate::wording::{count, figure, printable, quoted, thousands};

/// With more classes, a terminal shows the commonest mistakes in place of a matrix, and the weakest classes alone.
const MOST_IN_MATRIX: usize = 16;
const MOST_CLASSES: usize = 30;

pub(super) fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

pub(super) fn decimal(value: f64) -> String {
    if value.is_nan() { "undefined".into() } else { format!("{value:.4}") }
}

/// An R² with as many places as show its distance from 1.
fn r2(value: f64) -> String {
    let places = (1.0 - (1.0 - value).log10().floor()).clamp(4.0, 8.0);
    if value.is_nan() { decimal(value) } else { format!("{value:.0$}", places as usize) }
}

/// A loss to four places, or to three digits if it is smaller than those would show.
pub(super) fn loss(value: f64) -> String {
    if value > 0.0 && value < 1e-3 { format!("{value:.2e}") } else { format!("{value:.4}") }
}

/// An accuracy or an R², whichever these metrics have.
pub(super) fn headline(metrics: &Metrics, value: f64) -> String {
    if metrics.classes().is_some() { percent(value) } else { r2(value) }
}

pub(super) fn headline_name(metrics: &Metrics) -> &'static str {
    if metrics.classes().is_some() { "accuracy" } else { "R2" }
}

/// A line for the score, and one for each target if there are several.
pub(super) fn lines(metrics: &Metrics) -> Vec<String> {
    let rest = format!("loss {}, on {}", loss(metrics.loss), count(metrics.rows, "row"));
    let fit = |fit: &Fit| format!("R2 {}, RMSE {}, MAE {}", r2(fit.r2), figure(fit.rmse), figure(fit.mae));
    match &metrics.score {
        Score::Classes(scores) => vec![format!("accuracy {}, {rest}", percent(scores.accuracy))],
        Score::Numbers(fits) if fits.targets.len() == 1 => vec![format!("{}, {rest}", fit(&fits.targets[0]))],
        Score::Numbers(fits) => {
            let each = fits.targets.iter().map(|target| format!("{}: {}", printable(&target.name), fit(target)));
            std::iter::once(format!("mean R2 {}, {rest}", r2(fits.r2))).chain(each).collect()
        }
    }
}

pub(super) fn interval(metrics: &Metrics) -> Option<String> {
    let [low, high] = metrics.headline().1;
    low.is_finite().then(|| format!("95% interval {} to {}", headline(metrics, low), headline(metrics, high)))
}

pub fn threshold(class: &str, probability: f64) -> String {
    format!("the answer is {}, the rarer class, wherever its probability is at least {probability}", quoted(class))
}

/// The lines above the tables.
pub(super) fn overview(evaluation: &Evaluation) -> Vec<String> {
    let mut lines = lines(&evaluation.metrics);
    lines[0] += &format!(" of {}", evaluation.data.source.display());
    lines.extend(interval(&evaluation.metrics));
    let own = evaluation.metrics.classes().and_then(|scores| scores.threshold.as_ref());
    lines.extend(own.map(|own| threshold(&own.class, own.probability)));
    lines
}

pub(super) fn means(&ClassScores { balanced_accuracy, auc, f1, .. }: &ClassScores) -> String {
    format!("balanced accuracy {}, AUC {}, mean F1 {}", percent(balanced_accuracy), decimal(auc), decimal(f1))
}

pub fn evaluation(evaluation: &Evaluation) -> String {
    let warning = evaluation.unpredicted().map(|warning| format!("warning: {warning}"));
    let mut sections = vec![
        overview(evaluation)
            .into_iter()
            .chain(evaluation.metrics.classes().map(means))
            .chain(warning)
            .map(|line| paragraph(&line))
            .collect::<String>(),
    ];
    if let Some(scores) = evaluation.metrics.classes() {
        let (rows, remark) = class_table(scores, MOST_CLASSES);
        sections.push(table(&rows, 1) + &remark.map_or_default(|remark| paragraph(&(remark + " --json has all."))));
        if scores.classes.len() <= MOST_IN_MATRIX {
            sections.push(table(&matrix(scores), 1));
        } else if !scores.mistakes.is_empty() {
            sections.push(table(&mistake_table(&scores.mistakes), 2));
        }
    }
    sections.join("\n")
}

/// A row for each class, or for the `most` weakest with a remark that says so.
pub(super) fn class_table(scores: &ClassScores, most: usize) -> (Vec<Vec<String>>, Option<String>) {
    let (mut classes, mut remark): (Vec<&ClassScore>, _) = (scores.classes.iter().collect(), None);
    if classes.len() > most {
        classes.retain(|class| class.rows > 0);
        classes.sort_by(|one, other| one.f1.total_cmp(&other.f1));
        classes.truncate(most);
        remark =
            Some(format!("These are the {} of least F1, of {}.", classes.len(), count(scores.classes.len(), "class")));
    }
    let row = |class: &ClassScore| {
        let if_any = |rows: usize, value: f64| if rows > 0 && !value.is_nan() { decimal(value) } else { "-".into() };
        let shares = [
            (class.predicted, class.precision),
            (class.rows, class.recall),
            (class.rows + class.predicted, class.f1),
            (class.rows, class.auc),
        ];
        [printable(&class.name), thousands(class.rows)]
            .into_iter()
            .chain(shares.map(|(rows, value)| if_any(rows, value)))
            .collect()
    };
    let header = ["class", "rows", "precision", "recall", "F1", "AUC"].map(String::from).into();
    (std::iter::once(header).chain(classes.into_iter().map(row)).collect(), remark)
}

pub(super) fn mistake_table(mistakes: &[Mistake]) -> Vec<Vec<String>> {
    let row = |own: &Mistake| vec![printable(&own.actual), printable(&own.predicted), thousands(own.rows)];
    std::iter::once(["actual", "taken for", "rows"].map(String::from).into()).chain(mistakes.iter().map(row)).collect()
}

fn matrix(ClassScores { classes, confusion, .. }: &ClassScores) -> Vec<Vec<String>> {
    let names = || classes.iter().map(|class| printable(&class.name));
    let row = |(actual, name)| {
        let cells = (0..classes.len()).map(|predicted| thousands(confusion.rows(actual, predicted)));
        std::iter::once(name).chain(cells).collect()
    };
    let header = std::iter::once("actual \\ predicted".into()).chain(names()).collect();
    std::iter::once(header).chain(names().enumerate().map(row)).collect()
}
