//! What a training part holds, and how each of its columns will be used.

mod codes;
pub(super) mod conventions;
mod identifiers;
mod outliers;
mod profile;
mod relations;
mod strays;
mod survey;
pub(super) mod targets;
pub(super) mod vocabulary;

use rayon::prelude::*;

use self::profile::ColumnOptions;
pub use self::profile::{Profile, Reason, Role};
use self::targets::Targets;
use self::vocabulary::Category;
use super::encoder::Lookup;
use super::images::{self, Array};
use super::{Cell, Choices, Column, Data, Form, Images, Kind, Table, Task};
use crate::error::require;
use crate::option::{CATEGORICAL, COLOUR, FORM, GROUP, IGNORE, NUMERIC, SEPARATOR, SIZE, TARGET, TRANSPOSE, USE};
use crate::wording::{listed, quoted};
use crate::{Error, Observer, Result};

/// All that was decided about a training part.
#[derive(Clone, Debug)]
pub struct Schema {
    pub source: std::path::PathBuf,
    pub format: String,
    /// The rows that have a target.
    pub rows: usize,
    /// The rows that were left out, as they have none.
    pub unanswered: usize,
    pub columns: Vec<Profile>,
    /// The places of the targets among the columns.
    pub targets: Vec<usize>,
    pub task: Option<Task>,
    /// Whether the other task would be as reasonable.
    pub task_in_doubt: bool,
    /// The shape of an image, if the rows are images.
    pub image: Option<Vec<usize>>,
}

impl Schema {
    /// The target's classes, if it has classes.
    pub fn classes(&self) -> Option<&[Category]> {
        (self.task == Some(Task::Classification)).then(|| &self.columns[self.targets[0]].categories[..])
    }

    /// The places of the columns that have this role.
    pub fn with_role(&self, role: Role) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| self.columns[column].role == role).collect()
    }
}

/// A training part that has been looked into.
pub struct SchemaInference {
    pub schema: Schema,
    pub(crate) table: Table,
    /// The images, upright and of one size.
    pub images: Option<Array>,
    /// Each row's class. Without classes, all are 0.
    pub classes: Vec<u32>,
    /// A hash of each image, if they were encoded before they were profiled.
    pub(crate) prints: Option<Vec<u64>>,
}

impl SchemaInference {
    /// Rows without a target are left out. It is no error here if there is no target at all.
    pub fn new(mut data: Data, choices: &Choices, observer: &mut dyn Observer) -> Result<Self> {
        observer.tell(data.notes.drain(..));
        let source = data.source().to_path_buf();
        if choices.form == Some(Form::Table) {
            data.spread_into_columns(choices)?;
        }
        let table = &mut data.table;
        table.drop_empty_ends();
        let orders = orders(table, choices)?;
        let ignored = table.find(IGNORE, &choices.ignored)?;
        let columns = targets::find(table, choices)?;
        require!(!columns.iter().any(|target| ignored.contains(target)), "{IGNORE} names the target");
        let mut targets = Targets::new(&data, columns, &orders, choices)?;
        let unanswered = targets.leave_out_unanswered(&mut data, observer)?;

        let Data { table, images, .. } = data;
        let usual = if images.is_some() { Role::LeftOut(Reason::BesideImages) } else { Role::Input };
        let mut roles = vec![usual; table.columns.len()];
        ignored.iter().for_each(|&column| roles[column] = Role::LeftOut(Reason::Ignored));
        // Validation meets only groups that training has not, so their names could teach it nothing.
        let groups = table.find(GROUP, choices.group.as_slice())?.into_iter();
        groups.filter(|&column| !orders[column].used).for_each(|column| roles[column] = Role::LeftOut(Reason::Group));
        targets.columns.iter().for_each(|&column| roles[column] = Role::Target);
        let mut columns = profiles(&table, roles, &orders, choices)?;
        observer.tell(columns.iter_mut().flat_map(|profile| profile.notes.drain(..)));
        let images = images.map_or_else(|| pixels(&table, &columns, choices), |images| Ok(Some(images)))?;

        let task = targets.settle(&table, images.is_some(), choices)?;
        targets.columns.iter().zip(targets.profiles).for_each(|(&column, profile)| columns[column] = profile);
        let shapes_images = choices.transpose == Some(true) || choices.size.is_some() || choices.colour.is_some();
        require!(
            images.is_some() || !shapes_images || task.is_none(),
            "{TRANSPOSE}, {SIZE} and {COLOUR} are for images, and this is read as a table. See {FORM}."
        );
        let images = images.map(|images| images.gather(&source, choices)).transpose()?;
        let classes = match targets.columns[..] {
            [target] if !columns[target].categories.is_empty() => classes(&table.columns[target], &columns[target]),
            _ => vec![0; table.rows()],
        };
        let schema = Schema {
            source,
            format: table.format.clone(),
            rows: table.rows(),
            unanswered,
            columns,
            targets: targets.columns,
            task: task.map(|(task, _)| task),
            task_in_doubt: task.is_some_and(|(_, in_doubt)| in_doubt),
            image: images.as_ref().map(|images| images.shape.clone()),
        };
        Ok(Self { schema, table, images, classes, prints: None })
    }

    /// Fails with the reason if no model can be trained.
    pub fn trainable(&self) -> Result<()> {
        let Self { schema, table, images, .. } = self;
        if schema.task.is_none() {
            if images.is_some() && images::are_unlabelled(table) {
                return Err(images::unlabelled(table));
            }
            return Err(
                table.misuse(format!("it does not say which column to predict. Pass {}", TARGET.with("COLUMN")))
            );
        }
        if images.is_some() || !schema.with_role(Role::Input).is_empty() {
            return Ok(());
        }
        let left_out = |profile: &Profile| match profile.role {
            Role::LeftOut(reason) => Some(format!("{} ({reason})", quoted(&profile.name))),
            _ => None,
        };
        let left_out: Vec<String> = schema.columns.iter().filter_map(left_out).collect();
        let remedy = if schema.rows == 1 {
            "It has one row, and one sample shows nothing that varies.".into()
        } else if left_out.is_empty() {
            format!("It has no column besides the target. If it should have, pass {SEPARATOR}.")
        } else {
            format!(
                "Left out: {}. {} takes an identifier as an input.",
                listed(left_out.into_iter(), 10),
                USE.with("COLUMN")
            )
        };
        Err(Error::file(&table.source, "has no usable input", remedy))
    }
}

/// A column in which every cell must be a number, and means just that number.
pub fn numbers(table: &Table, column: usize, choices: &Choices, observer: &mut dyn Observer) -> Result<Vec<f64>> {
    let profile = Profile::new(table, column, ColumnOptions::JUST_NUMBERS, choices)?;
    let values = profile.reading.values(&table.columns[column]);
    let is_number = matches!(profile.kind(), Kind::Number { .. });
    if let Some(row) = values.iter().position(|value| !is_number || value.is_nan()) {
        let problem = format!("{} is not a number", quoted(&table.cell(column, row).to_string()));
        let remedy = format!("Write a number in every cell, or pass {}.", IGNORE.with(table.argument(column)));
        return Err(table.fault(column, Some(row), problem, remedy));
    }
    observer.tell(profile.notes);
    Ok(values)
}

/// The images that the columns of pixels make, if there are any.
fn pixels(table: &Table, profiles: &[Profile], choices: &Choices) -> Result<Option<Images>> {
    let columns: Vec<usize> = (0..profiles.len()).filter(|&column| profiles[column].role == Role::Pixel).collect();
    let array = || Array::of_columns(table, &columns, images::shape_of_row(columns.len(), choices)?);
    (!columns.is_empty()).then(|| array().map(Images::Array)).transpose()
}

fn classes(column: &Column, profile: &Profile) -> Vec<u32> {
    let names: Vec<String> = profile.categories.iter().map(|class| class.name.clone()).collect();
    Lookup::new(&names).places(column, &profile.reading.missing)
}

fn orders(table: &Table, choices: &Choices) -> Result<Vec<ColumnOptions>> {
    let mut orders = vec![ColumnOptions::default(); table.columns.len()];
    table.find(USE, &choices.used)?.into_iter().for_each(|column| orders[column].used = true);
    table.find(CATEGORICAL, &choices.categorical)?.into_iter().for_each(|column| orders[column].categorical = true);
    for column in table.find(NUMERIC, &choices.numeric)? {
        require!(
            !orders[column].categorical,
            "{NUMERIC} and {CATEGORICAL} both name {}",
            quoted(&table.columns[column].name)
        );
        orders[column].numeric = true;
    }
    let targets = table.defined.columns();
    for (column, own) in orders.iter_mut().enumerate().filter(|(_, own)| !own.categorical) {
        let are_numbers = if targets.contains(&column) { table.given.amounts } else { table.given.numbers };
        if are_numbers {
            *own = ColumnOptions::JUST_NUMBERS;
        }
    }
    Ok(orders)
}

/// Looks into the columns whose role is [`Role::Input`], which may turn out to be pixels or of no use.
fn profiles(table: &Table, mut roles: Vec<Role>, orders: &[ColumnOptions], choices: &Choices) -> Result<Vec<Profile>> {
    let are_pixels = |columns: &[usize]| match choices.form {
        Some(form) => form == Form::Pictures,
        None => {
            let is_bytes = |&column: &usize| table.columns[column].is_bytes() && !orders[column].categorical;
            let pixel =
                |row, place: usize| if let Cell::Number(pixel) = table.cell(columns[place], row) { pixel } else { 0.0 };
            columns.len() >= images::FEWEST_PIXELS
                && columns.iter().all(is_bytes)
                && (choices.size.is_some() || images::neighbours_agree(table.rows(), columns.len(), pixel))
        }
    };
    let candidates: Vec<usize> = (0..roles.len()).filter(|&column| roles[column] == Role::Input).collect();
    if choices.form.is_none() && are_pixels(&candidates) {
        candidates.iter().for_each(|&column| roles[column] = Role::Pixel);
    }
    let profile = |(column, role)| match role {
        Role::Input => Profile::new(table, column, orders[column], choices),
        // Nothing that is wrong with an ignored column matters.
        Role::LeftOut(Reason::Ignored | Reason::Group) => Ok(Profile::new(table, column, orders[column], choices)
            .map_or_else(
                |_| Profile::bare(&table.columns[column], role),
                |profile| Profile { role, notes: Vec::new(), ..profile },
            )),
        role => Ok(Profile::bare(&table.columns[column], role)),
    };
    let mut profiles =
        roles.into_par_iter().enumerate().map(profile).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    // An identifier may have stood among the pixels.
    let is_kept = |&column: &usize| matches!(profiles[column].role, Role::Input | Role::LeftOut(Reason::Constant));
    let mut kept: Vec<usize> = candidates.into_iter().filter(is_kept).collect();
    let fills_an_image = |count: usize| images::shape_of_row(count, choices).is_ok_and(|shape| shape.len() > 1);
    if let [first, rest @ ..] = &kept[..]
        && !orders[*first].used
        && !fills_an_image(kept.len())
        && fills_an_image(rest.len())
        && are_pixels(rest)
        && identifiers::is_running_count(&profiles[*first].reading.values(&table.columns[*first]))
    {
        profiles[kept.remove(0)].role = Role::LeftOut(Reason::Identifier);
    }
    if are_pixels(&kept) {
        kept.iter().for_each(|&column| profiles[column] = Profile::bare(&table.columns[column], Role::Pixel));
    }
    if choices.missing.is_none() {
        share_codes(table, &mut profiles, orders);
    }
    // A program that tries out sets of columns needs a model even of those that say nothing.
    if table.given.numbers && !profiles.iter().any(|profile| matches!(profile.role, Role::Input | Role::Pixel)) {
        kept.iter().for_each(|&column| profiles[column].role = Role::Input);
    }
    Ok(profiles)
}

/// A code for missing values is a file's, and means the same in all its inputs.
fn share_codes(table: &Table, profiles: &mut [Profile], orders: &[ColumnOptions]) {
    let takes_part = |(column, profile): &(usize, &mut Profile)| {
        profile.role == Role::Input && profile.may_have_codes(orders[*column])
    };
    let inputs: Vec<_> = profiles.iter_mut().enumerate().filter(takes_part).collect();
    let mut codes: Vec<f64> = inputs.iter().flat_map(|(_, profile)| profile.reading.missing.codes.clone()).collect();
    codes.sort_by(f64::total_cmp);
    let mut shared: Vec<(f64, usize)> =
        codes.chunk_by(|one, next| one == next).map(|run| (run[0], run.len())).collect();
    // The outermost go first, and lay bare the next.
    shared.sort_by(|one, other| other.0.abs().total_cmp(&one.0.abs()));
    inputs.into_par_iter().for_each(|(column, profile)| profile.share_codes(table, column, &shared));
}
