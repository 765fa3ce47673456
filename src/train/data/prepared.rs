//! A data set made ready for training: typed, split and encoded.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::holdout::{self, Design, Holdout};
use super::{Pools, warnings};
use crate::encode::{
    Answers, Bins, Choices, DataSet, Encoder, Geometry, Kind, ManyCategories, Part, Role, Schema, SchemaInference,
    Table, Task, Transform,
};
use crate::error::require;
use crate::model::{Ensemble, History, Labelled};
use crate::network::{self, Activation, Architecture, Layer, NUMBER_WIDTH, TableKind};
use crate::option::EARLY_STOPPING;
use crate::rows::{Examples, Inputs};
use crate::train::config::{Options, Problem, Recipe, Settings, Shape, budget, row_weights};
use crate::{Event, Observer, Result, model};

/// All that training needs. A search sends it to other machines.
#[derive(Clone, Serialize, Deserialize)]
pub struct Prepared {
    #[serde(skip)]
    pub source: PathBuf,
    shape: Shape,
    /// It has no bins.
    pub encoder: Encoder,
    /// The whole training part: its inputs, and its answers in full precision.
    pub examples: Arc<Examples>,
    pub answers: Answers,
    pub members: usize,
    pub holdout: Holdout,
    /// The validation rows: in the training part, or in `validation` if there is that.
    pub folds: Vec<Vec<u32>>,
    pub pools: Pools,
    /// The rows that any member trains on.
    pub trained_rows: Vec<u32>,
    /// Each is empty if all count the same. Only data without a validation part has the rows' own.
    pub class_weights: Vec<f64>,
    row_weights: Vec<f64>,
    /// The data set's own validation part.
    pub validation: Option<(Inputs, Answers)>,
    /// The model that training goes on from.
    #[serde(skip)]
    pub from: Option<Arc<Ensemble>>,
}

/// What a resumed run takes from its checkpoint, since another version of perc may work it out otherwise.
pub struct Resumed {
    pub members: usize,
    /// That of a run of an earlier format.
    pub encoder: Option<Encoder>,
}

/// The cells before encoding, and all else that a search's workers do without.
pub struct RawData {
    pub inference: SchemaInference,
    /// The file and the cells of the validation part, if there is one.
    pub part: Option<(PathBuf, Table)>,
    /// As [`Labelled::units`], for the validation rows.
    pub units: Vec<u32>,
    pub test: Option<Labelled>,
    pub warnings: Vec<String>,
}

impl Prepared {
    pub fn new(
        set: &dyn DataSet,
        options: &Options,
        wanted_members: usize,
        resumed: Option<&Resumed>,
        observer: &mut dyn Observer,
    ) -> Result<(Self, RawData)> {
        let choices = &options.data;
        let share = holdout::share(set, options);
        let stored_encoder = resumed.and_then(|resumed| resumed.encoder.as_ref());
        let (mut inference, encoded) = match options.from.as_ref().map(|model| &model.encoder).or(stored_encoder) {
            Some(encoder) => {
                let mut encoder = Encoder { bins: Bins::default(), ..encoder.clone() };
                // Images that began a run were not matched to anything.
                let choices =
                    &Choices { no_matching: choices.no_matching || options.from.is_none(), ..choices.clone() };
                let (inference, mut inputs, answers) =
                    encoder.infer_schema(set.training(&encoder.hints())?, choices, observer)?;
                if stored_encoder.is_none() && encoder.widen(&inference, &answers, choices)? {
                    inputs = encoder.encode_again(&inference.table, choices)?;
                }
                (inference, Some((encoder, inputs, answers)))
            }
            None => (SchemaInference::new(set.training(&choices.hints())?, choices, observer)?, None),
        };
        encoded.as_ref().map_or_else(|| inference.trainable(), |_| Ok(()))?;
        observer.proceed()?;
        let members = budget::members(options, likely_problem(&inference.schema, options), wanted_members)?;
        let members = resumed.map_or(members, |resumed| resumed.members);
        let Design { mut holdout, split, members, units, mut warnings } =
            Design::new(&inference, options, share, members, observer)?;
        let training = split.training();
        let mut folds = split.folds;
        let trained_rows =
            if let [rows] = &training[..] { rows.clone() } else { (0..inference.schema.rows as u32).collect() };
        let (encoder, inputs, answers) = encoded.map_or_else(
            || {
                Encoder::fit(
                    &mut inference,
                    &trained_rows,
                    choices,
                    many_categories(options),
                    output_activation(options),
                    observer,
                )
            },
            Ok,
        )?;
        model::check_size(&encoder, &inference.schema.source)?;

        let mut read = |part| read_part(set, part, &encoder, choices, observer);
        let validation = if options.validation.is_none() && folds.is_empty() { read(Part::Validation)? } else { None };
        let test = read(Part::Test)?;
        if let Some(part) = &validation {
            (holdout, folds) = (Holdout::Part, vec![part.inputs.every_row()]);
        }
        require!(
            options.early_stopping != Some(true) || holdout != Holdout::Nothing,
            "{EARLY_STOPPING} needs validation rows, and there are none"
        );

        warnings.extend(match options.from {
            _ if inference.table.given.is_part => Vec::new(),
            Some(_) => warnings::absent_classes(&inference.schema).into_iter().collect(),
            None => warnings::giveaways(&encoder, &inference.table, &inputs, &answers),
        });
        let prints = std::cell::LazyCell::new(|| encoder.fingerprints(&inference.table, &inputs));
        for (part, held) in [(Part::Validation, &validation), (Part::Test, &test)] {
            let held = held.as_ref().map(|held| encoder.fingerprints(&held.table, &held.inputs));
            warnings.extend(held.and_then(|held| warnings::repeats(part, &held, &prints)));
        }
        let class_weights = options
            .class_weights
            .as_ref()
            .map_or(Ok(Vec::new()), |given| given.resolve(&encoder.outputs, &inference.schema))?;
        let examples = Arc::new(Examples { inputs, targets: answers.targets() });
        let SchemaInference { schema, table, .. } = &mut inference;
        // Scaling each part's weights would lose how it compares with the other parts.
        let own = std::mem::take(&mut table.given.weights);
        let row_weights = if table.given.is_part { own } else { row_weights(own, &class_weights, &answers) };
        let (part, units, validation) = match validation {
            Some(Labelled { source, table, inputs, answers, units }) => {
                (Some((source, table)), units, Some((inputs, answers)))
            }
            None => (None, units, None),
        };
        let mut data = Self {
            source: schema.source.clone(),
            shape: shape(schema),
            encoder,
            examples,
            answers,
            members,
            holdout,
            folds,
            pools: Pools { rows: training.into_iter().map(Arc::from).collect(), weights: None },
            trained_rows,
            class_weights,
            row_weights,
            validation,
            from: options.from.clone(),
        };
        let weights = data.weights(&data.answers, 0..schema.rows as u32);
        data.pools.weights = (!weights.is_empty()).then(|| weights.iter().map(|&weight| weight as f32).collect());
        Ok((data, RawData { inference, part, units, test, warnings }))
    }

    /// The same rows for a linear model, which sees every value as it is.
    pub fn unclipped(&self, raw: &RawData, choices: &Choices) -> Result<Self> {
        let mut data = Self { encoder: self.encoder.unclipped(), ..self.clone() };
        if data.encoder == self.encoder {
            return Ok(data);
        }
        if self.encoder.has_wild_values() {
            let inputs = data.encoder.encode_again(&raw.inference.table, choices)?;
            data.examples = Arc::new(Examples { inputs, targets: self.examples.targets.clone() });
        }
        if let Some(((inputs, _), (_, table))) = data.validation.as_mut().zip(raw.part.as_ref()) {
            *inputs = data.encoder.encode_again(table, choices)?;
        }
        Ok(data)
    }

    /// The same with no row held out. A table's encoder is fitted to them all, unless it came from an earlier model.
    pub fn on_all_rows(&self, raw: &mut RawData, options: &Options) -> Result<Self> {
        let rows = self.examples.inputs.every_row();
        let mut data = self.clone();
        if self.from.is_none() && !self.encoder.legacy && self.encoder.pixels().is_none() {
            let inputs;
            (data.encoder, inputs, data.answers) = Encoder::fit(
                &mut raw.inference,
                &rows,
                &options.data,
                many_categories(options),
                output_activation(options),
                &mut (),
            )?;
            data.examples = Arc::new(Examples { inputs, targets: data.answers.targets() });
        }
        data.pools.rows = vec![rows[..].into()];
        Ok(Self { holdout: Holdout::Nothing, folds: Vec::new(), trained_rows: rows, ..data })
    }

    /// What a row counts for, given its part's answers.
    pub fn weight(&self, answers: &Answers, row: u32) -> f64 {
        let class = answers.classes().get(row as usize).copied().flatten();
        class.and_then(|class| self.class_weights.get(class as usize)).unwrap_or(&1.0)
            * self.row_weights.get(row as usize).unwrap_or(&1.0)
    }

    /// The same for several rows. It is empty if all count the same.
    pub fn weights(&self, answers: &Answers, rows: impl Iterator<Item = u32>) -> Vec<f64> {
        let differ = !self.class_weights.is_empty() || !self.row_weights.is_empty();
        rows.take_while(|_| differ).map(|row| self.weight(answers, row)).collect()
    }

    /// About `count` for each number, unless an earlier model has its own.
    pub fn bins(&self, count: usize) -> Bins {
        match &self.from {
            Some(model) => model.encoder.bins.clone(),
            None => self.encoder.fit_bins(count, &self.examples.inputs, &self.trained_rows),
        }
    }

    /// The bins of a recipe under these options.
    pub fn bins_of(&self, options: &Options, recipe: &Recipe) -> Bins {
        self.bins(options.bins.or(recipe.defaults.bins).unwrap_or(0))
    }

    /// The settings of a recipe that has these `bins`.
    pub fn settings(&self, options: &Options, recipe: &Recipe, bins: &Bins) -> Result<Settings> {
        let problem = self.problem();
        let binned: usize = self.number_tables(bins).map(|table| table.width).sum();
        let mut own = Settings::of_recipe(options, recipe, Problem { inputs: problem.inputs + binned, ..problem })?;
        own.setup.members = self.members;
        if options.from.is_none() {
            own.setup.network = self.network(bins, &own.setup.network)?;
        }
        if self.encoder.indices().next().is_none() {
            own.setup.category_dropout = 0.0;
        }
        let settings = Settings {
            bins: if bins.width() > 0 { own.bins } else { 0 },
            class_weights: self.class_weights.clone(),
            early_stopping: self.holdout != Holdout::Nothing && options.early_stopping.unwrap_or(!options.plain),
            ..own
        };
        settings.setup.validate().map(|()| settings)
    }

    /// The dense layers of a network, after the embedding layer that these rows and `bins` need.
    pub fn network(&self, bins: &Bins, dense: &Architecture) -> Result<Architecture> {
        let category = |(input, rows): (usize, usize)| {
            // A linear model needs a weight for each category and output, and no more.
            let usual = network::Table::category(input, rows);
            if dense.hidden_units() == 0 { network::Table { width: rows.min(dense.outputs()), ..usual } } else { usual }
        };
        let tables = Vec::from_iter(self.encoder.indices().map(category).chain(self.number_tables(bins)));
        let layers = Vec::from_iter(dense.layers().iter().map(Layer::from));
        Architecture::embedded(self.encoder.width() + bins.width(), &tables, &layers)
    }

    fn number_tables(&self, bins: &Bins) -> impl Iterator<Item = network::Table> {
        (self.encoder.width()..).zip(&bins.0).map(|(input, knots)| match knots.edges.len() {
            rows if self.encoder.legacy => network::Table::ramps(input, rows),
            rows => network::Table { kind: TableKind::Number, input, rows, width: NUMBER_WIDTH },
        })
    }

    /// Some inputs of either part, followed by their positions in their bins.
    pub fn binned(&self, inputs: &Inputs, bins: &Bins) -> Result<Inputs> {
        bins.append(&self.source, inputs, &inputs.every_row())
    }

    /// The same for the training part.
    pub fn binned_examples(&self, bins: &Bins) -> Result<Arc<Examples>> {
        if bins.width() == 0 {
            return Ok(self.examples.clone());
        }
        Ok(Arc::new(Examples {
            inputs: self.binned(&self.examples.inputs, bins)?,
            targets: self.examples.targets.clone(),
        }))
    }

    pub fn model(&self, settings: &Settings, bins: &Bins, members: &[&[f32]], history: History) -> Ensemble {
        Ensemble {
            network: settings.setup.network.clone(),
            loss: settings.setup.loss,
            encoder: Encoder { bins: bins.clone(), ..self.encoder.clone() },
            settings: settings.json_without_network(),
            history,
            members: members.iter().map(|&weights| weights.into()).collect(),
            packed: Default::default(),
        }
    }

    /// That of a network without bins.
    pub fn problem(&self) -> Problem {
        let outputs = &self.encoder.outputs;
        let rows = self.pools.rows.iter().map(|rows| rows.len()).max().unwrap_or(0);
        let added = self.encoder.indices().map(|(input, rows)| network::Table::category(input, rows).width - 1);
        Problem {
            task: outputs.task(),
            shape: self.shape,
            inputs: self.encoder.width() + added.sum::<usize>(),
            outputs: outputs.width(),
            rows,
        }
    }

    /// The answers that `folds` has the rows of.
    pub fn validation_answers(&self) -> &Answers {
        self.validation.as_ref().map_or(&self.answers, |(_, answers)| answers)
    }
}

fn output_activation(options: &Options) -> Activation {
    options.output_activation.unwrap_or(Activation::Identity)
}

fn many_categories(options: &Options) -> ManyCategories {
    if options.plain { ManyCategories::OneHot } else { ManyCategories::Embedded }
}

fn shape(schema: &Schema) -> Shape {
    let numbers = schema.columns.iter().filter(|own| own.role == Role::Input && *own.kind() != Kind::Category).count();
    schema.image.as_ref().map_or(Shape::Table { numbers }, |shape| Shape::Images(Geometry::of(shape)))
}

/// The problem as far as it is known before the split, which the encoder must wait for.
fn likely_problem(schema: &Schema, options: &Options) -> Problem {
    let (task, outputs) = schema
        .classes()
        .map_or((Task::Regression, schema.targets.len()), |classes| (Task::Classification, classes.len()));
    let inputs = Encoder::likely_width(schema, &options.data, many_categories(options)).clamp(1, network::MAX_WIDTH);
    Problem { task, shape: shape(schema), inputs, outputs, rows: schema.rows }
}

fn read_part(
    set: &dyn DataSet,
    part: Part,
    encoder: &Encoder,
    choices: &Choices,
    observer: &mut dyn Observer,
) -> Result<Option<Labelled>> {
    let Some(mut data) = set.read(part, &encoder.hints())? else { return Ok(None) };
    // The flags for training name its own columns, which the model now knows. The score shows what drift costs.
    let source = data.source().to_path_buf();
    let choices = Choices { targets: Vec::new(), allow_drift: true, ..choices.clone() };
    let transform = Transform::new(encoder, &choices);
    if !set.insists_on(part) && !transform.can_score(&data) {
        observer.notify(Event::Note(&format!(
            "{}: this {part} part has no target, or no label of the training part, so it is not scored.",
            source.display()
        )));
        return Ok(None);
    }
    let (inputs, answers) = transform.examples(&mut data, observer)?;
    Ok(Some(Labelled { source, table: data.table, inputs, answers, units: Vec::new() }))
}
