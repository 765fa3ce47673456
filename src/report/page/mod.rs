//! The page of `--report`: one HTML file, with no script and nothing to fetch.

mod blocks;
mod figures;

use minijinja::value::Serde;
use minijinja::{Environment, context};

use self::blocks::{BARS, Block, MOST_IN_MATRIX};
use super::{scores, search, training};
use crate::encode::{Answers, Outputs};
use crate::model::{ClassScores, Ensemble, Evaluation, Importance};
use crate::plot;
use crate::train::{Holdout, SearchResult, TrainingResult};
use crate::wording::{count, printable, quoted};

const MOST_CLASSES: usize = 40;
const MOST_TARGETS: usize = 6;
const MOST_TRIALS: usize = 20;

type Section = (&'static str, Vec<Block>);

/// That of `train`, or with a search and its winner's command, of `tune`. `importance` is of [`TrainingResult::best_evaluation`].
pub fn training_page(
    trained: &TrainingResult,
    search: Option<(&SearchResult, &str)>,
    importance: &[Importance],
) -> String {
    let (model, evaluation) = trained.best_evaluation();
    let part = match trained.holdout {
        _ if trained.test.is_some() => "test",
        Holdout::Nothing => "training",
        _ => "validation",
    };
    let scope = text(format!(
        "The plots and tables below are of the {}.",
        count(evaluation.metrics.rows, &format!("{part} row"))
    ));
    let mut sections = vec![("Scores", vec![Block::Lines { lines: training::results(trained) }, scope])];
    sections.extend(analysis(model, evaluation, importance));
    sections.extend(search.map(|(tuned, command)| {
        let table = Block::Table {
            rows: search::rows(tuned, &evaluation.metrics, MOST_TRIALS),
            first_number: search::FIRST_NUMBER,
        };
        ("Search", vec![table, text(search::remark(tuned, MOST_TRIALS)), Block::Command { text: command.into() }])
    }));
    sections.push(("Data and settings", vec![Block::Lines { lines: training::method(trained) }]));
    render(&trained.schema.source, &trained.warnings, sections)
}

/// That of `eval`.
pub fn evaluation_page(model: &Ensemble, evaluation: &Evaluation, importance: &[Importance]) -> String {
    let mut sections = vec![("Scores", scores::overview(evaluation).into_iter().map(text).collect())];
    sections.extend(analysis(model, evaluation, importance));
    render(&evaluation.data.source, evaluation.unpredicted().as_slice(), sections)
}

fn text(text: impl Into<String>) -> Block {
    Block::Text { text: text.into() }
}

fn analysis(model: &Ensemble, evaluation: &Evaluation, importance: &[Importance]) -> Vec<Section> {
    let mut sections = Vec::new();
    let outputs = &model.encoder().outputs;
    if !model.history().checks.is_empty() && model.settings["solution"].is_null() {
        let caption =
            "The training loss includes any dropout, smoothing and augmentation, so it may be the higher one.";
        sections.push((
            "Learning curves",
            vec![Block::Plots { plots: vec![(caption.into(), plot::svg(&figures::learning(model.history())))] }],
        ));
    }
    sections
        .extend(evaluation.metrics.classes().map(|scores| classes(scores, evaluation, outputs)).into_iter().flatten());
    if let (Outputs::Numbers(amounts), Answers::Numbers(targets)) = (outputs, &evaluation.answers) {
        let plots =
            amounts.iter().zip(targets).enumerate().take(MOST_TARGETS).flat_map(|(output, (amount, values))| {
                let figures = ["Residuals", "Calibration"]
                    .into_iter()
                    .zip(figures::regression(evaluation, output, values, amount));
                figures.map(|(what, figure)| (format!("{what} of {}", printable(&amount.name)), plot::svg(&figure)))
            });
        let remark =
            (amounts.len() > MOST_TARGETS).then(|| text(format!("These are the first {MOST_TARGETS} targets.")));
        sections.push((
            "Residuals and calibration",
            std::iter::once(Block::Plots { plots: plots.collect() }).chain(remark).collect(),
        ));
    }
    let mistakes = blocks::mistakes(model, evaluation, importance);
    sections.push(("Worst mistakes", vec![mistakes.unwrap_or_else(|| text("There are none."))]));
    sections.extend(blocks::importance(model, importance).map(|block| {
        let what = match block {
            Block::Patches { .. } => "each patch of the image is shuffled among the rows. Darker matters more.".into(),
            _ if importance.len() > BARS => {
                format!("each column is shuffled among the rows. These are the top {BARS}.")
            }
            _ => "each column is shuffled among the rows.".into(),
        };
        let remark =
            format!("How much the loss rises when {what} Inputs that say the same thing cover for each other.");
        ("Which inputs matter", vec![text(remark), block])
    }));
    sections
}

fn classes(own: &ClassScores, evaluation: &Evaluation, outputs: &Outputs) -> [Section; 3] {
    let (rows, remark) = scores::class_table(own, MOST_CLASSES);
    let classes =
        [text(scores::means(own)), Block::Table { rows, first_number: 1 }].into_iter().chain(remark.map(text));
    let mut confusion =
        vec![text("Each line is an actual class, and each column a predicted one."), blocks::matrix(own)];
    if own.classes.len() > MOST_IN_MATRIX && !own.mistakes.is_empty() {
        let classes = count(own.classes.len(), "class");
        confusion
            .push(text(format!("Of {classes}, the matrix has {MOST_IN_MATRIX}: those of the commonest mistakes.")));
        confusion.push(Block::Table { rows: scores::mistake_table(&own.mistakes), first_number: 2 });
    }
    let what = outputs.rarer_class().map_or("the predicted class".into(), |class| quoted(&own.classes[class].name));
    let caption = format!(
        "Rows grouped by the probability of {what}. Where the line is below the ideal, that probability is too high."
    );
    let plots = vec![(caption, plot::svg(&figures::calibration(evaluation, outputs.rarer_class())))];
    [("Classes", classes.collect()), ("Confusion matrix", confusion), ("Calibration", vec![Block::Plots { plots }])]
}

fn render(source: &std::path::Path, warnings: &[String], sections: Vec<Section>) -> String {
    let title = source.file_name().unwrap_or(source.as_os_str()).to_string_lossy();
    let values = context! { title => title.as_ref(), warnings => Serde(warnings), sections => Serde(sections) };
    // The name's ending turns escaping on.
    Environment::new()
        .render_named_str("page.html", include_str!("page.html"), values)
        .expect("the template fits its values")
}
