//! What was read from a training part, and how it will be used.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::layout::{Line, table, titled};
use crate::encode::spelling::{date, number};
use crate::encode::{FILE_COLUMN, Kind, Profile, Reason, Role, Schema};
use crate::option::{FORM, TARGET, TASK, USE};
use crate::wording::{count, figure, listed, printable, shape, thousands};

/// How many names a line of a summary shows, and how many classes a table does.
const FEW: usize = 8;
const MOST_CLASSES: usize = 50;

/// The lines that a summary starts with.
pub(super) fn overview(schema: &Schema) -> Vec<Line> {
    let rows = schema
        .image
        .as_ref()
        .map_or_else(|| count(schema.rows, "row"), |own| format!("{} of {}", count(schema.rows, "image"), shape(own)));
    let unanswered = if schema.unanswered > 0 {
        format!(", and {} with no target", thousands(schema.unanswered))
    } else {
        String::new()
    };
    let mut lines = vec![
        ("data", format!("{}: {rows}{unanswered}", schema.source.display())),
        ("format", schema.format.clone()),
        ("target", target(schema)),
    ];
    if let Some(classes) = schema.classes() {
        lines.push(("classes", listed(classes.iter().map(|class| printable(&class.name)), 10)));
    }
    let mut inputs: BTreeMap<&str, Vec<&Profile>> = BTreeMap::new();
    let mut left_out: BTreeMap<Reason, Vec<&Profile>> = BTreeMap::new();
    for profile in &schema.columns {
        match profile.role {
            Role::Input => inputs.entry(profile.kind().into()).or_default().push(profile),
            Role::LeftOut(Reason::BesideImages) if profile.name == FILE_COLUMN => {}
            Role::LeftOut(reason) => left_out.entry(reason).or_default().push(profile),
            Role::Target | Role::Pixel => {}
        }
    }
    let names = |profiles: &[&Profile], most| listed(profiles.iter().map(|profile| printable(&profile.name)), most);
    lines.extend(titled(
        "inputs",
        inputs.iter().map(|(kind, profiles)| format!("{}: {}", count(profiles.len(), kind), names(profiles, FEW))),
    ));
    if let pixels @ 1.. = schema.with_role(Role::Pixel).len() {
        lines.push(("inputs", format!("{} as pixels ({} overrules)", count(pixels, "column"), FORM.with("table"))));
    }
    let reason = |(reason, profiles): (&Reason, &Vec<&Profile>)| match reason {
        Reason::Identifier => format!("{reason}: {} ({USE} overrules)", names(profiles, 5 * FEW)),
        _ => format!("{reason}: {}", names(profiles, FEW)),
    };
    lines.extend(titled("left out", left_out.iter().map(reason)));
    lines
}

fn target(schema: &Schema) -> String {
    if schema.task.is_none() {
        let has_candidates = schema.columns.iter().any(|profile| profile.name != FILE_COLUMN);
        return if has_candidates { format!("none: name one with {}", TARGET.with("COLUMN")) } else { "none".into() };
    }
    let names = listed(schema.targets.iter().map(|&target| printable(&schema.columns[target].name)), FEW);
    let (what, other) = match schema.classes() {
        Some(classes) => (count(classes.len(), "class"), format!("{} predicts a number", TASK.with("regression"))),
        None => ("regression".into(), format!("{} predicts a class", TASK.with("classification"))),
    };
    if schema.task_in_doubt { format!("{names}: {what} ({other})") } else { format!("{names}: {what}") }
}

/// The overview, a line for each column, and the balance of the classes. `others` are the data set's other parts.
pub fn schema(schema: &Schema, others: &[(String, usize)]) -> String {
    let mut lines: Vec<[String; 2]> = overview(schema).into_iter().map(|(title, text)| [title.into(), text]).collect();
    lines.splice(1..1, others.iter().map(|(part, rows)| [part.clone(), count(*rows, "row")]));
    let mut columns = vec![["column", "name", "type", "use", "missing", "range"].map(String::from)];
    for (profile, place) in schema.columns.iter().zip(1..).filter(|(profile, _)| is_examined(profile)) {
        columns.push([
            format!("{place}"),
            printable(&profile.name),
            kind(profile.kind()),
            role(profile.role),
            thousands(profile.missing),
            range(profile),
        ]);
    }
    let mut text = table(&lines, 2);
    if schema.image.is_none() {
        text = text + "\n" + &table(&columns, 6);
    }
    if let Some(classes) = schema.classes() {
        let mut rows = vec![["class", "rows", "share"].map(String::from)];
        let share = |rows: usize| format!("{:.1}%", 100.0 * rows as f64 / schema.rows as f64);
        rows.extend(
            classes
                .iter()
                .take(MOST_CLASSES)
                .map(|class| [printable(&class.name), thousands(class.rows), share(class.rows)]),
        );
        let rest: usize = classes.iter().skip(MOST_CLASSES).map(|class| class.rows).sum();
        rows.extend(
            (rest > 0)
                .then(|| [format!("{} more", thousands(classes.len() - MOST_CLASSES)), thousands(rest), share(rest)]),
        );
        text = text + "\n" + &table(&rows, 1);
    }
    text
}

/// The same for a program.
pub fn schema_json(schema: &Schema, others: &[(String, usize)]) -> Value {
    let column = |profile: &Profile| {
        let (kind, examined): (&str, _) = (profile.kind().into(), is_examined(profile));
        json!({
            "name": profile.name,
            "type": (examined || profile.role == Role::Pixel).then_some(kind),
            "use": role(profile.role),
            "missing": examined.then_some(profile.missing),
            "range": profile.range,
            "categories": (!profile.categories.is_empty()).then_some(profile.categories.len()),
        })
    };
    let classes = schema.classes().map(|classes| {
        classes.iter().map(|class| json!({ "name": class.name, "rows": class.rows })).collect::<Vec<_>>()
    });
    json!({
        "source": schema.source.to_string_lossy(),
        "format": schema.format,
        "rows": schema.rows,
        "rows_without_target": schema.unanswered,
        "other_parts": others.iter().map(|(part, rows)| (part.clone(), json!(rows))).collect::<serde_json::Map<_, _>>(),
        "task": schema.task.map(|task| task.to_string()),
        "picture": schema.image,
        "columns": schema.columns.iter().map(column).collect::<Vec<_>>(),
        "classes": classes,
    })
}

fn is_examined(profile: &Profile) -> bool {
    !matches!(profile.role, Role::Pixel | Role::LeftOut(Reason::BesideImages))
}

pub(super) fn kind(kind: &Kind) -> String {
    match kind {
        Kind::Number { unit, .. } if !unit.is_empty() => format!("number ({})", printable(unit)),
        Kind::Date { order: Some(order), .. } => format!("date ({order})"),
        kind => <&str>::from(kind).into(),
    }
}

fn role(role: Role) -> String {
    match role {
        Role::Target => "target".into(),
        Role::Input => "input".into(),
        Role::Pixel => "pixel".into(),
        Role::LeftOut(reason) => format!("left out: {reason}"),
    }
}

fn range(profile: &Profile) -> String {
    let spell = |value: f64| match profile.kind() {
        Kind::Date { .. } => date::spell(value),
        Kind::Time => date::spell_time(value),
        Kind::Boolean => (value == 1.0).to_string(),
        _ => Some(number::written(value)).filter(|exact| exact.len() <= 10).unwrap_or_else(|| figure(value)),
    };
    match profile.range {
        Some([low, high]) => format!("{} to {}", spell(low), spell(high)),
        None => listed(profile.categories.iter().map(|category| printable(&category.name)), 4),
    }
}
