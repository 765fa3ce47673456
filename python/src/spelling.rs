//! How messages name the library's options to a user of the estimators.

/// The parameter that stands for an option. Any other option is a key of `options`.
pub const PARAMETERS: [(&str, &str); 20] = [
    ("activation", "activation"),
    ("allow-drift", "allow_drift"),
    ("batch", "batch_size"),
    ("beta2", "beta_2"),
    ("bins", "bins"),
    ("categorical", "categorical"),
    ("decay", "weight_decay"),
    ("device", "device"),
    ("dropout", "dropout"),
    ("early-stopping", "early_stopping"),
    ("epochs", "max_iter"),
    ("hidden", "hidden_layer_sizes"),
    ("ignore", "ignore"),
    ("members", "members"),
    ("optimizer", "solver"),
    ("rate", "learning_rate_init"),
    ("schedule", "learning_rate"),
    ("seed", "random_state"),
    ("use", "use"),
    ("validation", "validation_fraction"),
];
/// Parameters that the package passes on in other ways.
const OTHER_PARAMETERS: [(&str, &str); 2] = [("from", "warm_start"), ("trials", "trials")];
/// The options that name columns. The library counts their places from 1, and Python from 0.
pub const COLUMNS: [&str; 7] = ["categorical", "group", "ignore", "numeric", "target", "time-order", "use"];

pub fn as_parameter(name: &str, value: Option<&str>) -> String {
    let parameter = PARAMETERS.iter().chain(&OTHER_PARAMETERS).find(|(option, _)| *option == name);
    match (parameter, value.map(|value| literal(name, value))) {
        (Some((_, parameter)), None) => format!("`{parameter}`"),
        (Some((_, parameter)), Some(value)) => format!("`{parameter}={value}`"),
        (None, None) => format!("`options['{name}']`"),
        (None, Some(value)) => format!("`options={{'{name}': {value}}}`"),
    }
}

fn literal(name: &str, value: &str) -> String {
    match (value, value.parse::<usize>()) {
        (_, Ok(position)) if COLUMNS.contains(&name) => position.saturating_sub(1).to_string(),
        _ if COLUMNS.contains(&name) => format!("'{value}'"),
        ("yes", _) => "True".into(),
        ("no", _) => "False".into(),
        _ if value.parse().is_ok_and(f64::is_finite) => value.into(),
        _ => format!("'{}'", value.replace('\\', r"\\").replace('\'', r"\'")),
    }
}
