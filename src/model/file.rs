//! The model file. `docs/model-file.md` describes it.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{Ensemble, History, container, migrations};
use crate::encode::Encoder;
use crate::network::{Architecture, Loss, Placed};
use crate::option::{IGNORE, MAX_CATEGORIES};
use crate::{Error, Result};

/// safetensors allows a header of 100 MB.
const MAX_ENCODER_BYTES: usize = 90_000_000;
/// The tensor of bytes that makes a model's file a checkpoint.
const RUN: &str = "checkpoint";

/// What messages call a model that comes from no file.
pub const IN_MEMORY: &str = "model";

#[derive(Serialize, Deserialize)]
struct Metadata {
    network: Architecture,
    loss: Loss,
    members: usize,
    encoder: Encoder,
    settings: serde_json::Value,
    #[serde(default)]
    history: History,
}

/// One tensor of a member: all its tables, or a part of a dense layer in the layout of PyTorch's `Linear`.
struct Tensor {
    name: String,
    shape: Vec<usize>,
    /// Its share of the flat parameters, which is its transpose.
    range: Range<usize>,
    outputs: usize,
}

impl Tensor {
    fn of_member(network: &Architecture, member: usize) -> impl Iterator<Item = Self> {
        let cells = network.embedding().parameters;
        let name = format!("members.{member}.tables");
        let tables = (cells > 0).then_some(Self { name, shape: vec![cells], range: 0..cells, outputs: 1 });
        let layers = network.layers().iter().enumerate().flat_map(move |(index, layer)| {
            let Placed { inputs, outputs, start, .. } = *layer;
            let tensor = |kind, shape, range| Self {
                name: format!("members.{member}.layers.{index}.{kind}"),
                shape,
                range,
                outputs,
            };
            let biases = layer.index(inputs, 0)..layer.range().end;
            let weight = tensor("weight", vec![outputs, inputs], start..biases.start);
            std::iter::once(weight).chain(layer.bias.then(|| tensor("bias", vec![outputs], biases)))
        });
        tables.into_iter().chain(layers)
    }

    /// Where each of its elements is in the flat parameters.
    fn places(&self) -> impl Iterator<Item = usize> {
        (0..self.outputs).flat_map(|output| self.range.clone().skip(output).step_by(self.outputs))
    }
}

pub fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        return Err(Error::file(path, "is a folder, not a model", "Give the model first, and then the data."));
    }
    File::open(path).map_err(Error::io("read it", path))
}

/// Checks, before any training, that an encoder will fit into a file's header.
pub fn check_size(encoder: &Encoder, source: &Path) -> Result<()> {
    // It is stored as JSON inside a JSON string.
    let bytes =
        serde_json::to_string(encoder).and_then(|text| serde_json::to_string(&text)).map_or(0, |text| text.len());
    if bytes <= MAX_ENCODER_BYTES {
        return Ok(());
    }
    let problem = format!(
        "its columns and categories take {} MB to describe, and the limit is {}",
        bytes / 1_000_000,
        MAX_ENCODER_BYTES / 1_000_000
    );
    Err(Error::file(
        source,
        problem,
        format!("Lower {MAX_CATEGORIES}, or leave columns of long texts out with {IGNORE}."),
    ))
}

impl Ensemble {
    /// The contents of its file. They hold no time, path or device, so equal models have equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_bytes_with(None)
    }

    /// The same, with the state of an unfinished `run`.
    pub(crate) fn to_bytes_with(&self, run: Option<&[u8]>) -> Vec<u8> {
        let mut tensors = Vec::new();
        for (member, weights) in self.members.iter().enumerate() {
            for tensor in Tensor::of_member(&self.network, member) {
                let elements: Vec<[u8; 4]> = tensor.places().map(|place| weights[place].to_le_bytes()).collect();
                tensors.push((tensor, elements));
            }
        }
        let weights = tensors.iter().map(|(tensor, elements)| {
            (tensor.name.clone(), TensorView::new(Dtype::F32, tensor.shape.clone(), elements.as_flattened()))
        });
        let views = weights.chain(run.map(|run| (RUN.into(), TensorView::new(Dtype::U8, vec![run.len()], run))));
        let metadata = Metadata {
            network: self.network.clone(),
            loss: self.loss,
            members: self.members.len(),
            encoder: self.encoder.clone(),
            settings: self.settings.clone(),
            history: self.history.clone(),
        };
        let views = views.map(|(name, view)| (name, view.expect("a tensor has an element for each place")));
        container::write(serde_json::json!(metadata), views.collect())
    }

    /// Whether a file is named or starts as a model does.
    pub fn seems_to_be_in(path: &Path) -> bool {
        let mut start = [0; 10];
        // A pipe can be read only once.
        let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
        (is_read && start.ends_with(b"\0\0\0\0{\"")) || path.extension().is_some_and(|end| end == "safetensors")
    }

    /// Opens a model, or the best model so far of a checkpoint.
    pub fn load(path: &Path) -> Result<Self> {
        container::read(path, open(path)?, Self::assemble)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        container::read(IN_MEMORY.as_ref(), bytes, Self::assemble)
    }

    /// A model, and what `parse` makes of the state of its run, if it is a checkpoint.
    pub(crate) fn load_with<T>(
        path: &Path,
        file: impl Read,
        parse: impl FnOnce(&[u8]) -> std::result::Result<T, String>,
    ) -> Result<(Self, Option<T>)> {
        container::read(path, file, |entry, file| {
            Ok((Self::assemble(entry, file)?, file.tensor(RUN).ok().map(|run| parse(run.data())).transpose()?))
        })
    }

    fn assemble(mut entry: serde_json::Value, file: &SafeTensors<'_>) -> std::result::Result<Self, String> {
        migrations::upgrade(&mut entry);
        let Metadata { network, loss, members, encoder, settings, history } =
            serde_json::from_value(entry).map_err(|cause| cause.to_string())?;
        // Checking the size first means that no claim of the metadata is allocated unless the file backs it.
        let bytes: usize = file.iter().map(|(_, view)| view.data().len()).sum();
        let consistent = (1..=bytes / 4 / network.parameters()).contains(&members)
            && (encoder.width(), encoder.outputs.width()) == (network.inputs(), network.outputs())
            && encoder.is_sound()
            && encoder.suits(network.embedding())
            && loss.logit_network(&network).is_ok();
        if !consistent {
            return Err("its metadata contradicts itself".into());
        }
        let read_member = |member: usize| {
            let mut weights = vec![0.0; network.parameters()];
            for tensor in Tensor::of_member(&network, member) {
                let view = file
                    .tensor(&tensor.name)
                    .ok()
                    .filter(|view| view.dtype() == Dtype::F32 && view.shape() == tensor.shape);
                let view =
                    view.ok_or_else(|| format!("it has no f32 tensor {} of shape {:?}", tensor.name, tensor.shape))?;
                let elements = view.data().as_chunks().0.iter().map(|&element| f32::from_le_bytes(element));
                tensor.places().zip(elements).for_each(|(place, element)| weights[place] = element);
            }
            let finite = weights.iter().all(|weight| weight.is_finite());
            if finite { Ok(weights) } else { Err(format!("member {member} has a weight that is not a number")) }
        };
        let members = (0..members).map(read_member).collect::<std::result::Result<_, String>>()?;
        Ok(Self {
            network,
            loss,
            encoder,
            settings,
            history,
            members,
            #[cfg(feature = "train")]
            packed: Default::default(),
        })
    }
}
