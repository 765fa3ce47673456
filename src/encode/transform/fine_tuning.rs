//! New rows for an encoder that is already fitted, as a training part that can be split and described like any other.

use super::{Answers, Encoder, Transform};
use crate::encode::encoder::Code;
use crate::encode::schema::vocabulary::{Category, Spellings};
use crate::encode::{Choices, Data, InputCode, Outputs, Profile, Reason, Role, Schema, SchemaInference};
use crate::option::TARGET;
use crate::rows::Inputs;
use crate::wording::quoted;
use crate::{Error, Observer, Result};

impl Encoder {
    /// Makes room for the values of more training rows, so that none is cut off and no answer is ruled out.
    /// Returns whether their inputs must then be encoded again.
    pub(crate) fn widen(&mut self, inference: &SchemaInference, answers: &Answers, choices: &Choices) -> Result<bool> {
        if let (Outputs::Numbers(amounts), Answers::Numbers(targets)) = (&mut self.outputs, answers) {
            for (amount, values) in amounts.iter_mut().zip(targets) {
                amount.never_negative &= values.iter().all(|&value| value >= amount.scale.apply(0.0));
            }
        }
        if self.pixels().is_some() {
            return Ok(false);
        }
        let (columns, places) = self.settled(&inference.table, choices)?;
        let ranges = columns.ranges(&inference.table, &places);
        let before = self.inputs.clone();
        if let InputCode::Table(features) = &mut self.inputs {
            for (feature, range) in features.iter_mut().zip(ranges) {
                if let Code::Scaled { scale, .. } = &mut feature.code {
                    scale.cover(range);
                }
            }
        }
        Ok(self.inputs != before)
    }

    /// Every label must be one of its classes.
    pub(crate) fn infer_schema(
        &self,
        mut data: Data,
        choices: &Choices,
        observer: &mut dyn Observer,
    ) -> Result<(SchemaInference, Inputs, Answers)> {
        let source = data.source().to_path_buf();
        let all_rows = data.table.rows();
        let has_images = data.images.is_some();
        let (inputs, answers, targets) = Transform::new(self, choices).labelled(&mut data, true, observer)?;
        let table = data.table;

        let unused = Role::LeftOut(if has_images { Reason::BesideImages } else { Reason::Ignored });
        let mut columns: Vec<Profile> = table.columns.iter().map(|column| Profile::bare(column, unused)).collect();
        let places = self.header.places(&table).unwrap_or_default();
        let place = |column: usize| places.get(column).copied().flatten();
        let pixels = self.pixels().into_iter().flat_map(|pixels| pixels.columns.iter().copied());
        let mut taken = self.features().map(|(feature, _)| feature.column).chain(pixels).filter_map(place);
        if let Some(both) = taken.find(|place| targets.contains(place)) {
            return Err(Error::Settings(format!(
                "{TARGET} names {}, which is one of the model's inputs",
                quoted(&columns[both].name)
            )));
        }
        for (place, feature) in self.features().filter_map(|(feature, _)| Some((place(feature.column)?, feature))) {
            (columns[place].role, columns[place].reading) = (Role::Input, feature.reading.clone());
            let spellings = feature
                .categories()
                .and_then(|_| Spellings::of(&table.columns[place], &feature.reading.missing, |_| true));
            columns[place].categories = spellings.map_or_default(|own| own.categories(choices.match_case));
        }
        if self.pixels().is_some() && !has_images {
            columns.iter_mut().for_each(|profile| profile.role = Role::Pixel);
        }
        targets.iter().for_each(|&target| columns[target].role = Role::Target);

        let mut classes: Vec<u32> = answers.classes().iter().flatten().copied().collect();
        if let Some(names) = self.outputs.classes() {
            let own = Category::counted(names, classes.iter().copied());
            if let Some(only) = own.iter().find(|class| class.rows == table.rows() && !table.given.is_part) {
                let problem =
                    format!("every row is {}, so the model would learn to answer nothing else", quoted(&only.name));
                return Err(Error::file(&source, problem, "Add rows of the other classes."));
            }
            columns[targets[0]].categories = own;
        }
        classes.resize(table.rows(), 0);

        let prints = self.pixels().map(|_| self.fingerprints(&table, &inputs));
        let schema = Schema {
            source,
            format: table.format.clone(),
            rows: table.rows(),
            unanswered: all_rows - table.rows(),
            columns,
            targets,
            task: Some(self.outputs.task()),
            task_in_doubt: false,
            image: self.pixels().map(|pixels| pixels.shape.clone()),
        };
        Ok((SchemaInference { schema, table, images: None, classes, prints }, inputs, answers))
    }
}
