//! New rows for an encoder that is already fitted, as a study that can be split and described like any other.

use std::hash::BuildHasher;

use rayon::prelude::*;

use super::{Answers, Encoder, Intake};
use crate::encode::schema::vocabulary::Category;
use crate::encode::{Choices, Data, Profile, Reason, Role, Schema, Study};
use crate::rows::Inputs;
use crate::wording::quoted;
use crate::{Error, Observer, Result};

impl Encoder {
    /// Every label must be one of its classes.
    pub(crate) fn study(
        &self,
        mut data: Data,
        choices: &Choices,
        observer: &mut dyn Observer,
    ) -> Result<(Study, Inputs, Answers)> {
        let (source, all_rows, has_pictures) =
            (data.source().to_path_buf(), data.table.rows(), data.pictures.is_some());
        let (inputs, answers, targets) = Intake::new(self, choices).labelled(&mut data, true, observer)?;
        let table = data.table;

        let unused = Role::LeftOut(if has_pictures { Reason::BesidePictures } else { Reason::Ignored });
        let mut columns: Vec<Profile> = table.columns.iter().map(|column| Profile::bare(column, unused)).collect();
        let places = self.header.places(&table).unwrap_or_default();
        let place = |column: usize| places.get(column).copied().flatten();
        let pixels = self.pixels().into_iter().flat_map(|pixels| pixels.columns.iter().copied());
        let mut taken = self.features().map(|(feature, _)| feature.column).chain(pixels).filter_map(place);
        if let Some(both) = taken.find(|place| targets.contains(place)) {
            return Err(Error::Settings(format!(
                "--target names {}, which is one of the model's inputs",
                quoted(&columns[both].name)
            )));
        }
        for (place, feature) in self.features().filter_map(|(feature, _)| Some((place(feature.column)?, feature))) {
            (columns[place].role, columns[place].reading) = (Role::Input, feature.reading.clone());
        }
        if self.pixels().is_some() && !has_pictures {
            columns.iter_mut().for_each(|profile| profile.role = Role::Pixel);
        }
        targets.iter().for_each(|&target| columns[target].role = Role::Target);

        let mut classes: Vec<u32> = answers.classes().iter().flatten().copied().collect();
        if let Some(names) = self.outputs.classes() {
            let mut own =
                Vec::from_iter(names.iter().map(|name| Category { name: name.clone(), rows: 0, variant: None }));
            classes.iter().for_each(|&class| own[class as usize].rows += 1);
            if let Some(only) = own.iter().find(|class| class.rows == table.rows() && !table.given.is_part) {
                let problem =
                    format!("every row is {}, so the model would learn to answer nothing else", quoted(&only.name));
                return Err(Error::file(&source, problem, "Add rows of the other classes."));
            }
            columns[targets[0]].categories = own;
        }
        classes.resize(table.rows(), 0);

        let hasher = foldhash::quality::FixedState::default();
        let prints =
            (0..inputs.rows() as u32).into_par_iter().map(|row| hasher.hash_one(inputs.bytes_of(row))).collect();
        let schema = Schema {
            source,
            format: table.format.clone(),
            rows: table.rows(),
            unanswered: all_rows - table.rows(),
            columns,
            targets,
            task: Some(self.outputs.task()),
            task_in_doubt: false,
            picture: self.pixels().map(|pixels| pixels.shape.clone()),
        };
        Ok((Study { schema, table, pictures: None, classes, prints: Some(prints) }, inputs, answers))
    }
}
