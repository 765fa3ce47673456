//! Fits the classes, or the scales of the targets.

use super::scale::FEWEST_AT_START;
use crate::encode::cells::range;
use crate::encode::{Amount, Answers, Outputs, Scale, SchemaInference, Task};
use crate::network::Activation;

impl Outputs {
    /// Scales are fitted to `rows` alone. The answers are those of all rows.
    pub(crate) fn fit(inference: &SchemaInference, rows: &[u32], output: Activation) -> (Self, Answers) {
        let SchemaInference { schema, table, classes, .. } = inference;
        if schema.task == Some(Task::Classification) {
            let profile = &schema.columns[schema.targets[0]];
            let names = profile.categories.iter().map(|class| class.name.clone()).collect();
            let rows = profile.categories.iter().map(|class| class.rows).collect();
            return (
                Self::Classes { names, missing: profile.reading.missing.clone(), rows },
                Answers::Classes(classes.iter().copied().map(Some).collect()),
            );
        }
        let fit = |&column: &usize| {
            let profile = &schema.columns[column];
            let column = &table.columns[column];
            let values = profile.reading.values(column);
            let training = rows.iter().map(|&row| values[row as usize]).collect::<Vec<_>>();
            let is_known = !table.given.is_part || rows.len() >= FEWEST_AT_START;
            let standard = Scale::standard(training.iter().copied(), range(&training));
            let scale = if is_known { standard.for_output(output, range(&values)) } else { Scale::NONE };
            let never_negative = is_known && values.iter().all(|&value| value >= 0.0);
            (
                Amount { name: profile.name.clone(), scale, reading: profile.reading.clone(), never_negative },
                values.iter().map(|&value| scale.apply(value)).collect(),
            )
        };
        let (amounts, values) = schema.targets.iter().map(fit).unzip();
        (Self::Numbers(amounts), Answers::Numbers(values))
    }
}
