//! A model file is untrusted input.

use std::path::Path;

use perc::internals::data::{ReadOptions, Source, Store};
use perc::internals::encode::Choices;
use perc::internals::engine::{DeviceChoice, Devices, Precision};
use perc::internals::model::Ensemble;
use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::models::trained;
use crate::sandbox::*;

fn entry_of(file: &[u8]) -> Value {
    serde_json::from_str(&SafeTensors::read_metadata(file).unwrap().1.metadata().as_ref().unwrap()["perc"]).unwrap()
}

fn with_entry(file: &[u8], entry: &Value) -> Vec<u8> {
    let tensors = SafeTensors::deserialize(file).unwrap().tensors();
    safetensors::serialize(tensors, Some([("perc".into(), entry.to_string())].into())).unwrap()
}

/// The same model in the last format that has no checksum.
fn unsummed(file: &[u8]) -> Vec<u8> {
    let mut entry = entry_of(file);
    (entry["format"], entry["checksum"]) = (json!(3), Value::Null);
    with_entry(file, &entry)
}

#[test]
fn a_broken_or_foreign_model_file_is_explained() {
    let sandbox = trained("").setting("RAYON_NUM_THREADS", "2").with_memory(1 << 30);
    let (summed, old) = (sandbox.read("model.safetensors"), unsummed(&sandbox.read("model.safetensors")));
    let edited = |file: &[u8], pointer: &str, value: Value| {
        let mut entry = entry_of(file);
        *entry.pointer_mut(pointer).unwrap() = value;
        with_entry(file, &entry)
    };
    let faults = [
        (summed[..summed.len() - 1].into(), "cut short"),
        (summed[..100].into(), "not a whole one"),
        ([&summed[..], b"\n"].concat(), "past its tensors"),
        (Vec::new(), "not a perc model"),
        (b"text".into(), "not a perc model"),
        ([&u64::MAX.to_le_bytes(), &summed[8..]].concat(), "not a perc model"),
        (
            safetensors::serialize(SafeTensors::deserialize(&summed).unwrap().tensors(), None).unwrap(),
            "another program",
        ),
        (edited(&summed, "/format", json!(6)), "Update perc"),
        (edited(&summed, "/checksum", Value::Null), "altered"),
        (edited(&summed, "/encoder/outputs/classes/names/0", json!("4")), "altered"),
        ([&old[..old.len() - 4], &f32::NAN.to_le_bytes()].concat(), "not a number"),
        (edited(&old, "/members", json!(u64::MAX)), "contradicts"),
        (edited(&old, "/encoder/outputs/classes/names", json!(["3"])), "contradicts"),
        (edited(&old, "/network/layers/0/outputs", json!(7)), "no f32 tensor"),
    ];
    for (contents, cause) in faults {
        sandbox.write("bad.safetensors", &contents);
        sandbox.fails(1, "eval bad.safetensors set", &["bad.safetensors", cause]);
    }
    sandbox.fails(1, "predict absent.safetensors set", &["absent.safetensors", "cannot read"]);
    if cfg!(target_os = "linux") {
        // Neither fits the memory, and the file's holes take no disk.
        std::fs::File::options().write(true).open(sandbox.path("model.safetensors")).unwrap().set_len(8 << 30).unwrap();
        sandbox.fails(1, "eval model.safetensors set", &["past its tensors"]);
        sandbox.fails(1, "eval /dev/zero set", &["not a perc model"]);
    }
}

#[test]
fn no_changed_bit_goes_unnoticed_unless_it_changes_nothing() {
    let sandbox = trained("--members 1");
    let (whole, path) = (sandbox.read("model.safetensors"), sandbox.path("model.safetensors"));
    let want = Ensemble::load(&path).unwrap();
    for place in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[place] ^= 1 << (place % 8);
        sandbox.write("model.safetensors", &bytes);
        assert!(Ensemble::load(&path).ok().is_none_or(|model| model == want), "byte {place}");
    }
}

/// The place of every value in some JSON, but of only the first two items of a list.
fn pointers(value: &Value, own: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), value)).collect(),
        Value::Array(items) => {
            items.iter().take(2).enumerate().map(|(place, item)| (place.to_string(), item)).collect()
        }
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(name, child)| pointers(child, format!("{own}/{name}")))
        .chain([own.clone()])
        .collect()
}

fn use_model(model: &Path, data: &Path) -> perc::Result<()> {
    let public = perc::Model::load(model)?;
    _ = public.predictor().predict(&vec![1.0; public.width()]);
    _ = public.predict(&perc::Data::rows(&vec![1.0; public.width()], public.width())?);
    assert!(!perc::internals::model::onnx::export(&Ensemble::load(model)?).bytes.is_empty());
    let (model, devices) = (Ensemble::load(model)?, Devices::new(DeviceChoice::Cpu, Precision::F32));
    assert!(perc::internals::report::model(&model).contains("network"));
    let source = Source::locate(data, &Store::from_env(), &ReadOptions::default(), &mut ())?;
    let evaluation = model.evaluate(
        source.part_to_score(&model.encoder().hints())?,
        &Choices::default(),
        None,
        &devices,
        &mut (),
    )?;
    assert!(!perc::internals::report::evaluation(&evaluation).is_empty());
    Ok(())
}

/// Earlier formats have no checksum, and anyone can work one out.
#[test]
fn no_value_in_the_metadata_causes_a_panic() {
    let sandbox = Sandbox::with("houses", crate::data::spellings::clean());
    for (class, place) in [("3", 3), ("tee", 20)] {
        let bar =
            image::GrayImage::from_fn(30, 30, |x, y| [if x / 4 == place / 4 && y % 29 > 2 { 0 } else { 200 }].into());
        sandbox.write(&format!("scans/{class}/1.png"), &encoded(bar, image::ImageFormat::Png));
    }
    let table = unsummed(&sandbox.model("houses --target price --recipe bins --hidden 2 --steps 1 --members 1"));
    let models: [(&[u8], &str); 3] = [
        (&table, "houses"),
        (include_bytes!("../fixtures/format-2-pictures.safetensors"), "scans"),
        (include_bytes!("../fixtures/format-1.safetensors"), "scans"),
    ];
    let values =
        [json!(0), json!(-1), json!(1_u64 << 40), json!(u64::MAX), json!(1e300), json!(1e-300), json!([]), json!("")];
    let (mut used, mut faults) = (0, Vec::new());
    for (file, data) in models {
        sandbox.write("model", file);
        use_model(&sandbox.path("model"), &sandbox.path(data)).unwrap();
        for (pointer, value) in
            pointers(&entry_of(file), String::new()).iter().flat_map(|own| values.iter().map(move |value| (own, value)))
        {
            let mut entry = entry_of(file);
            *entry.pointer_mut(pointer).unwrap() = value.clone();
            sandbox.write("model", &with_entry(file, &entry));
            let (model, data) = (sandbox.path("model"), sandbox.path(data));
            match std::panic::catch_unwind(|| use_model(&model, &data).is_ok()) {
                Ok(is_used) => used += usize::from(is_used),
                Err(_) => faults.push(format!("{pointer} = {value}")),
            }
        }
    }
    assert!(faults.is_empty() && used > 100, "{used} were used; {faults:?}");
}
