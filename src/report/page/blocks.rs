//! What a page is made of, besides plots: tables, the matrix of confusion, mistakes and importance.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use crate::encode::{Answers, FILE_COLUMN, Geometry, Outputs};
use crate::model::{ClassScores, Ensemble, Evaluation, Importance, Source};
use crate::report::contact_sheet::image_png;
use crate::report::scores;
use crate::wording::{figure, printable, significant};

/// The most classes along a side of the matrix.
pub const MOST_IN_MATRIX: usize = 30;
const MISTAKES: usize = 24;
/// How many of a row's cells stand beside its mistake.
const CELLS: usize = 6;
pub const BARS: usize = 25;

/// `page.html` draws each kind, and escapes every text.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Block {
    Text {
        text: String,
    },
    Command {
        text: String,
    },
    Lines {
        lines: Vec<(&'static str, String)>,
    },
    /// The first row is the header.
    Table {
        rows: Vec<Vec<String>>,
        first_number: usize,
    },
    /// Each has a caption and its SVG.
    Plots {
        plots: Vec<(String, String)>,
    },
    /// Each cell has its rows, and how dark it is from 0 to 1.
    Matrix {
        names: Vec<String>,
        cells: Vec<Vec<(usize, f64)>>,
    },
    /// Each is a PNG file in base 64, and the lines of its caption.
    Images {
        images: Vec<(String, Vec<String>)>,
    },
    /// Each has a name, its length from 0 to 1, and a figure.
    Bars {
        bars: Vec<(String, f64, String)>,
    },
    /// Each has its x, y, width and height, how dark it is, and a figure.
    Patches {
        size: [usize; 2],
        patches: Vec<([usize; 4], f64, String)>,
    },
}

/// Of many classes, it has those of the commonest mistakes.
pub fn matrix(ClassScores { classes, confusion, .. }: &ClassScores) -> Block {
    let mistaken = confusion.mistakes().into_iter().flat_map(|(pair, _)| pair);
    let mut shown = std::collections::BTreeSet::new();
    for class in mistaken.chain(0..classes.len()) {
        if shown.len() < MOST_IN_MATRIX {
            shown.insert(class);
        }
    }
    let row = |&actual: &usize| {
        let rows = shown.iter().map(|&predicted| confusion.rows(actual, predicted));
        rows.map(|rows| (rows, (rows as f64 / classes[actual].rows.max(1) as f64).sqrt())).collect()
    };
    Block::Matrix {
        names: shown.iter().map(|&class| printable(&classes[class].name)).collect(),
        cells: shown.iter().map(row).collect(),
    }
}

/// The wrong answers of greatest loss, if there are any. A table's come with their most important cells.
pub fn mistakes(model: &Ensemble, evaluation: &Evaluation, importance: &[Importance]) -> Option<Block> {
    let Evaluation { data, answers, predictions, .. } = evaluation;
    let rows = evaluation.folds.concat();
    let encoder = model.encoder();
    let is_wrong =
        |place: usize| answers.classes().get(place).is_none_or(|&class| class != Some(predictions.class(place) as u32));
    let losses = predictions.losses(answers, 0.0).into_iter().enumerate();
    let mut worst: Vec<(usize, f64)> =
        losses.filter_map(|(place, loss)| Some((place, loss.filter(|_| is_wrong(place))?))).collect();
    worst.sort_by(|one, other| other.1.total_cmp(&one.1));
    let worst: Vec<(usize, usize)> =
        worst.iter().take(MISTAKES).map(|&(place, _)| (place, rows[place] as usize)).collect();
    let column = |name: &str| data.table.names().position(|own| own == name);
    let verdict = |(place, row): (usize, usize)| {
        let file = column(FILE_COLUMN)
            .filter(|_| encoder.pixels().is_some())
            .map(|file| data.table.cell(file, row).to_string());
        let name = file.and_then(|file| Some(printable(&std::path::Path::new(&file).file_name()?.to_string_lossy())));
        let [actual, predicted] = answers_of(&encoder.outputs, evaluation, place);
        vec![name.unwrap_or_else(|| data.table.places([row].into_iter())), actual, predicted]
    };
    let image = |&(place, row): &(usize, usize)| {
        let image = encoder.pixels()?.image(&data.inputs, row)?;
        let lines = verdict((place, row));
        let caption = vec![format!("is {}", lines[1]), format!("taken for {}", lines[2]), lines[0].clone()];
        Some((BASE64_STANDARD.encode(image_png(&image)), caption))
    };
    worst.first()?;
    if let Some(images) = worst.iter().map(image).collect() {
        return Some(Block::Images { images });
    }
    let own_column =
        |own: &Importance| if let Source::Column(own) = own.source { column(&encoder.header.names[own]) } else { None };
    let columns: Vec<usize> = importance.iter().filter_map(own_column).take(CELLS).collect();
    let names = columns.iter().map(|&column| printable(&data.table.columns[column].name));
    let header = ["where", "actual", "predicted"].map(String::from).into_iter().chain(names).collect();
    let line = |&(place, row): &(usize, usize)| {
        let cells = columns.iter().map(|&column| printable(&data.table.cell(column, row).to_string()));
        verdict((place, row)).into_iter().chain(cells).collect()
    };
    Some(Block::Table {
        rows: std::iter::once(header).chain(worst.iter().map(line)).collect(),
        first_number: usize::MAX,
    })
}

/// The right answer and the model's, for the row at this place of an evaluation.
fn answers_of(outputs: &Outputs, Evaluation { answers, predictions, .. }: &Evaluation, place: usize) -> [String; 2] {
    if let (Outputs::Numbers(amounts), Answers::Numbers(targets)) = (outputs, answers) {
        let list = |values: &mut dyn Iterator<Item = f64>| {
            let figures =
                amounts.iter().zip(values).take(CELLS).map(|(amount, value)| figure(amount.scale.undo(value)));
            figures.collect::<Vec<_>>().join(", ")
        };
        return [
            list(&mut targets.iter().map(|values| values[place])),
            list(&mut predictions.row(place).iter().copied()),
        ];
    }
    let name = |class: usize| printable(&outputs.classes().unwrap_or_default()[class]);
    let class = predictions.class(place);
    let probability = scores::percent(predictions.probabilities(place).nth(class).unwrap_or_default());
    [
        answers.classes()[place].map_or_default(|actual| name(actual as usize)),
        format!("{} ({probability})", name(class)),
    ]
}

pub fn importance(model: &Ensemble, importance: &[Importance]) -> Option<Block> {
    let encoder = model.encoder();
    let most = importance.first()?.rise.max(f64::MIN_POSITIVE);
    let mut bars = Vec::new();
    let mut patches = Vec::new();
    for Importance { source, rise } in importance {
        let share = (rise / most).max(0.0);
        let rise = significant(*rise, 2);
        match source {
            Source::Column(column) => bars.push((printable(&encoder.header.names[*column]), share, rise)),
            Source::Patch([xs, ys]) => patches.push(([xs.start, ys.start, xs.len(), ys.len()], share, rise)),
        }
    }
    bars.truncate(BARS);
    let geometry = encoder.pixels().and_then(|pixels| Geometry::of(&pixels.shape));
    Some(geometry.map_or(Block::Bars { bars }, |geometry| Block::Patches { size: geometry.size(), patches }))
}
