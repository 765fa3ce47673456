//! Validation scores must say what new rows will get, and the summary must warn where they may not.

use crate::sandbox::*;

/// Enough to learn a few hundred rows by heart.
const KEEN: &str = "--recipe gentle --hidden 64 --dropout 0 --decay 0 --rate 0.03 --steps 400 --members 4";

fn cells(row: usize, count: usize) -> String {
    (0..count).map(|column| noise(row, column).to_string()).collect::<Vec<_>>().join(",")
}

fn coin(row: usize) -> &'static str {
    if noise(row, 99) < 0.5 { "heads" } else { "tails" }
}

#[test]
fn shuffled_labels_score_as_chance_does_even_where_rows_are_copied() {
    let rows = |count, copies: usize| {
        table("a,b,c,d,e,f,target", count, |row| {
            format!("{},{}", cells(row % (count / copies), 6), coin(row % (count / copies)))
        })
    };
    for (data, flags) in [(rows(600, 1), ""), (rows(600, 3), KEEN), (rows(600, 3), "--validation 0.5 --recipe gentle")]
    {
        let sandbox = Sandbox::with("t.csv", data);
        let result = sandbox.json(&format!("train t.csv {flags}"));
        let scores = [accuracy(&result["validation"]), result["baselines"]["validation"]["linear"].as_f64().unwrap()];
        assert!(scores.iter().all(|score| (0.37..0.63).contains(score)), "{flags}: {scores:?}");
    }
}

#[test]
fn rows_that_repeat_by_nature_are_not_held_out_together() {
    let rows = table("a,b,c,d,e,target", 1000, |row| {
        let bits = [0, 1, 2, 3, 4].map(|column| u8::from(noise(row, column) < 0.5));
        // No kind of row says anything about another.
        format!(
            "{},{}",
            bits.map(|bit| bit.to_string()).join(","),
            coin(bits.iter().fold(0, |kind, &bit| 2 * kind + usize::from(bit)))
        )
    });
    let output = Sandbox::with("t.csv", rows).ok(&format!("train t.csv {KEEN}"));
    assert_has(&output.stdout, &["1,000 of 1,000 rows have inputs so common", "validation  accuracy 100.00%"]);
}

#[test]
fn one_common_row_spoils_neither_the_folds_nor_the_groups() {
    // Half of the rows are idle, and each person has one rare row that all the others have too.
    let line = |row: usize| match row % 40 {
        0 => format!("p{},7,7,1", row / 40),
        1..20 => format!("p{},0,0,0", row / 40),
        _ => format!("p{},{},{}", row / 40, cells(row, 2), noise(row, 0)),
    };
    let sandbox = Sandbox::with("t.csv", table("person,a,b,target", 640, line));
    for flags in ["--ignore person", "--group person"] {
        let result = sandbox.json(&format!("train t.csv {flags} {QUICK}"));
        assert!(
            result["settings"]["members"] == 8 && result["validation"]["rows"] == 640,
            "{flags}: {}",
            result["validation"]
        );
    }
}

#[test]
fn a_group_stays_on_one_side() {
    // Each person's rows are nearly alike, and their label is the toss of a coin.
    let rows = table("person,a,b,c,d,e,f,day,target", 600, |row| {
        let person = row % 100;
        format!("{}{person},{},{},{}", ["P", "p"][row / 100 % 2], cells(person, 6), noise(row, 7), coin(person))
    });
    let sandbox = Sandbox::with("t.csv", rows);
    let flags = "--recipe bins --steps 300";
    assert!(accuracy(&sandbox.json(&format!("train t.csv --ignore person {flags}"))["validation"]) > 0.9);
    let grouped = sandbox.json(&format!("train t.csv --group person {flags}"));
    assert!(accuracy(&grouped["validation"]) < 0.65 && grouped["data"]["columns"][0]["use"] != "input", "{grouped}");
    // It is as wide as for 100 rows, not 600.
    let [low, high] = [0, 1].map(|end| grouped["validation"]["interval"][end].as_f64().unwrap());
    assert!((0.13..0.21).contains(&(high - low)), "{low} {high}");
    sandbox.fails(2, "train t.csv --group people", &["\"people\"", "--group"]);

    sandbox.write(
        "few.csv",
        table("site,a,target", 60, |row| format!("s{},{},{}", row % 3, noise(row, 0), coin(row))).as_bytes(),
    );
    assert_eq!(sandbox.json(&format!("train few.csv --group site {QUICK}"))["settings"]["members"], 3);
}

#[test]
fn time_order_validates_on_the_latest_rows_and_is_suggested() {
    let line = |row: usize| {
        format!(
            "2024-{:02}-{:02},{},{}",
            1 + row / 20,
            1 + row % 20,
            noise(row, 0),
            if row < 160 { noise(row, 0) } else { 9.0 + noise(row, 1) }
        )
    };
    let sandbox = Sandbox::with("t.csv", table("day,a,target", 200, line));
    assert_has(&sandbox.ok(&format!("train t.csv {QUICK}")).stdout, &["not a forecast's", "--time-order day"]);
    sandbox.write("mixed.csv", table("day,a,target", 200, |row| line(row * 7 % 200)).as_bytes());
    assert!(!sandbox.ok(&format!("train mixed.csv {QUICK}")).stdout.contains("forecast"));
    for file in ["t.csv", "mixed.csv"] {
        let result = sandbox.json(&format!("train {file} --time-order day {QUICK}"));
        let score = &result["validation"];
        assert!(result["holdout"] == "later" && score["rows"] == 40 && score["mae"].as_f64() > Some(7.0), "{score}");
        assert!(!result["warnings"].to_string().contains("forecast"));
    }
    sandbox
        .write("gap.csv", table("day,a,target", 50, |row| if row == 7 { ",1,2".into() } else { line(row) }).as_bytes());
    sandbox.fails(1, "train gap.csv --time-order day", &["line 9", "\"day\"", "--time-order"]);
    sandbox.fails(2, "train t.csv --time-order day --group a", &["not both"]);
}

#[test]
fn a_column_that_gives_the_target_away_is_named() {
    let warnings = |header: &str, row: &dyn Fn(usize) -> String| {
        Sandbox::with("t.csv", table(header, 300, row)).json(&format!("train t.csv {QUICK} --members 1"))["warnings"]
            .to_string()
    };
    let is_heads = |row| coin(row) == "heads";
    let leaks: [&dyn Fn(usize) -> String; 4] = [
        &|row| format!("{},{}", noise(row, 1) + f64::from(is_heads(row)), coin(row)),
        &|row| format!("k{},{}", 2 * (row % 9) + usize::from(is_heads(row)), coin(row)),
        &|row| format!("{},{}", if is_heads(row) { noise(row, 1).to_string() } else { String::new() }, coin(row)),
        &|row| format!("{},{}", noise(row, 1).powi(2), 80.0 * noise(row, 1)),
    ];
    for leak in leaks {
        let warnings = warnings("a,later,target", &|row| format!("{},{}", noise(row, 0), leak(row)));
        assert!(warnings.contains("--ignore later") && !warnings.contains("--ignore a"), "{warnings}");
    }
    let rare =
        table("a,later,target", 20_000, |row| format!("{},{},{}", row % 997, u8::from(row % 500 == 1), row % 500 == 1));
    assert_has(
        &Sandbox::with("t.csv", rare).ok("train t.csv --plain --hidden none --steps 5").stdout,
        &["--ignore later"],
    );
    // Neither a strong column nor a file that is sorted by its target is one.
    let honest = warnings("a,b,target", &|row| {
        format!("{},{},{}", noise(row, 0) + 0.8 * (row / 150) as f64, row % 2, row / 150)
    });
    assert!(!honest.contains("away"), "{honest}");
}

#[test]
fn the_summary_sets_a_score_beside_others_and_says_what_its_rows_did() {
    let line = |row: usize| {
        format!(
            "{},{}",
            cells(row, 2),
            if row.is_multiple_of(50) {
                "odd"
            } else if noise(row, 0) + 0.3 * noise(row, 5) < 0.9 {
                "low"
            } else {
                "high"
            }
        )
    };
    let sandbox = Sandbox::with("t.csv", table("a,b,target", 200, line));
    sandbox.write("test.csv", table("a,b,target", 40, |row| line(197 + row)).as_bytes());
    let summary = sandbox.ok(&format!("train t.csv --test test.csv {QUICK}")).stdout;
    let lows = (197..237).filter(|&row| line(row).ends_with("low")).count();
    let words = [
        "95% interval",
        &format!("a constant guess gets {:.2}%; a linear model gets", 2.5 * lows as f64),
        "the one member that held it out; also used to choose the recipe and the epoch",
        "the rows of test.csv; not used for model selection",
        "3 of 40 test rows repeat",
        "never predicts the class \"odd\" (4 rows)",
    ];
    assert_has(&summary, &words);
    assert_has(
        &sandbox.ok("train t.csv --plain --validation 0.2 --steps 5").stdout,
        &["held out from training; not used for model selection"],
    );
}
