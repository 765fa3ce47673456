//! Answers for one row. It needs none of perc's features.
//!
//! Run it with `cargo run --release --example predict MODEL VALUE...`.

use perc::{Model, Prediction, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (path, cells) = arguments.split_first().ok_or("give a model, and then a value for each column or pixel")?;
    let model = Model::from_bytes(&std::fs::read(path)?)?;
    if let Some(columns) = model.columns() {
        eprintln!("The columns are {}.", columns.join(", "));
    }

    let row: Vec<Value<'_>> = cells.iter().map(|cell| cell.parse().map_or(Value::Text(cell), Value::Number)).collect();
    // From here on nothing is allocated, however many rows there are.
    let mut predictor = model.predictor();
    match predictor.predict(&row)? {
        Prediction::Class { index, name, chances } => println!("{name}, with probability {:.3}", chances[index]),
        Prediction::Numbers(values) => println!("{values:?}"),
    }
    Ok(())
}
