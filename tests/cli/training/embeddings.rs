//! The default recipe for tables: embeddings, Muon, the lasso, and runs whose length validation or the clock decides.

use serde_json::Value;

use crate::sandbox::*;

fn loss(result: &Value) -> f64 {
    result["validation"]["loss"].as_f64().unwrap()
}

/// Each of 300 shops has a level and a slope of its own.
fn shops(rows: usize) -> String {
    table("shop,x,target", rows, |row| {
        let shop = (300.0 * noise(row, 0)) as usize;
        let x = noise(row, 1) - 0.5;
        format!("s{shop},{x},{}", 4.0 * noise(shop, 2) + 8.0 * (noise(shop, 3) - 0.5) * x + noise(row, 4))
    })
}

#[test]
fn every_category_is_learnt_from_one_input() {
    let sandbox = Sandbox::with("t.csv", shops(6000));
    let result = sandbox.json("train t.csv --members 2");
    let network = &result["settings"]["network"];
    assert_eq!((&network["inputs"], &network["tables"][0]["rows"]), (&3.into(), &301.into()), "{network}");
    // The levels are 72% of the variance, and the slopes 24%.
    let linear = result["baselines"]["validation"]["linear"].as_f64().unwrap();
    assert!((0.62..0.75).contains(&linear) && loss(&result) < 0.12, "{}", result["recipes"]);

    sandbox.write("new.csv", b"shop,x\nunseen,0\n,0\n");
    for flags in ["--members 2", "--recipe linear"] {
        sandbox.ok(&format!("train t.csv {flags}"));
        assert_within(&sandbox.numbers("t.safetensors new.csv"), &[2.5; 2], 0.1);
    }
}

#[test]
fn a_linear_model_has_a_weight_for_each_category_and_class() {
    for (categories, classes) in [(30, 3), (10, 15)] {
        let row = |row: usize| {
            let category = row % categories;
            format!("c{category},{},k{}", noise(row, 0), (category + 10 * (row / categories % 2)) % classes)
        };
        let sandbox = Sandbox::with("t.csv", table("c,x,target", 1200, row));
        sandbox.ok("train t.csv --recipe linear");
        // Each category has two classes, which are as common as each other.
        let loss = sandbox.json("eval t.safetensors t.csv")["loss"].as_f64().unwrap();
        assert_within(&[loss], &[2_f64.ln()], 0.03);
    }
}

#[test]
fn a_gpu_gives_the_loss_of_the_cpu() {
    let sandbox = Sandbox::with("t.csv", shops(1500));
    let command = "t.csv --members 2 --epochs 4 --lasso 0.3";
    let [cpu, gpu] =
        ["cpu", "gpu"].map(|device| sandbox.json(&format!("train {command} --recipe embeddings --device {device}")));
    assert_eq!(gpu["plan"], "layered");
    assert_within(&[loss(&gpu)], &[loss(&cpu)], 0.01);
    assert_eq!(sandbox.read("t.safetensors"), sandbox.model(&format!("{command} --recipe embeddings --device gpu")));
    sandbox.fails(2, "train t.csv --plan fused", &["--plan fused takes no embeddings", "--plan auto"]);
}

#[test]
fn useless_columns_cost_little() {
    let header = (0..40).map(|column| format!("x{column},")).collect::<String>() + "target";
    let rows = table(&header, 1000, |row| {
        let cells: String = (0..40).map(|column| format!("{:.3},", noise(row, column))).collect();
        format!("{cells}{}", (6.0 * noise(row, 0)).sin() * noise(row, 1) + 0.2 * noise(row, 99))
    });
    let sandbox = Sandbox::with("t.csv", rows);
    let [with, without] =
        ["", "--lasso 0"].map(|flags| loss(&sandbox.json(&format!("train t.csv --members 2 --steps 200 {flags}"))));
    assert!(with < 0.95 * without, "{with} and {without}");
}

#[test]
fn a_rare_class_that_nothing_foretells_is_no_divergence() {
    let row = |row| format!("{},{},{}", noise(row, 0), noise(row, 1), if noise(row, 2) < 0.05 { "yes" } else { "no" });
    let sandbox = Sandbox::with("t.csv", table("a,b,target", 4000, row));
    for seed in 0..4 {
        let output = sandbox.ok(&format!("train t.csv --seed {seed} --json"));
        assert!(!output.stderr.contains("diverged"), "{}", output.stderr);
        // Nor does it earn a longer run.
        assert_eq!(serde_json::from_str::<Value>(&output.stdout).unwrap()["recipes"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn a_limit_of_time_prints_the_command_that_repeats_the_run() {
    let sandbox = Sandbox::with_set();
    sandbox.write("t.csv", shops(1000).as_bytes());
    sandbox.write("line.csv", table("x,target", 100, |row| format!("{row},{}", 0.5 * row as f64)).as_bytes());
    let runs = [
        "t.csv",
        "t.csv --single",
        "t.csv --plain",
        "t.csv --optimizer adam",
        "t.csv --time-order x",
        "line.csv",
        "line.csv --hidden none",
        "set",
    ];
    for data in runs {
        let result = sandbox.json(&format!("train {data} --time 0.5s --output m"));
        let timed = sandbox.read("m");
        let command = result["repeat"].as_str().unwrap().strip_prefix("perc ").unwrap();
        sandbox.ok(command);
        assert!(!command.contains("--time ") && sandbox.read("m") == timed, "{command}");
    }
    sandbox.fails(2, "train t.csv --time 1s --epochs 3", &["--time", "--epochs"]);
    sandbox.fails(2, "train t.csv --time soon", &["such as 60s"]);
}

#[test]
fn adam_stands_in_where_muon_does_not_suit() {
    let sandbox = Sandbox::with("t.csv", shops(200));
    let optimizer = |flags: &str| {
        let result = sandbox.json(&format!("train t.csv --single --steps 3 {flags}"));
        let own = &result["settings"]["optimizer"];
        format!("{} {}", own["method"].as_str().unwrap(), own["beta2"])
    };
    let flags = ["", "--beta2 0.5", "--batch 1", "--hidden 600", "--hidden 600 --optimizer muon"];
    assert_eq!(flags.map(optimizer), ["muon 0.95", "muon 0.5", "adam 0.999", "adam 0.999", "muon 0.95"]);
    sandbox.fails(2, "train t.csv --optimizer sgd --beta2 0.9", &["--beta2 needs --optimizer adam"]);
    sandbox.fails(2, "train t.csv --beta2 1", &["--beta2", "below 1"]);
    sandbox.fails(2, "train t.csv --lasso -1", &["--lasso", "from 0 up"]);
}

#[test]
fn a_few_linear_rows_keep_the_linear_model() {
    let row = |row| {
        let [a, b, c, miss] = [0, 1, 2, 3].map(|column| noise(row, column));
        format!("{a},{b},{c},{}", a + 2.0 * b - c + 1.2 * miss)
    };
    let sandbox = Sandbox::with("t.csv", table("a,b,c,target", 100, row));
    for seed in 0..3 {
        let result = sandbox.json(&format!("train t.csv --seed {seed}"));
        assert_eq!(result["recipe"], "linear", "{}", result["recipes"]);
    }
}

#[test]
fn sgd_learns_the_tables_too() {
    let row = |row| format!("{},{}", noise(row, 0), (12.0 * noise(row, 0)).sin());
    let sandbox = Sandbox::with("t.csv", table("x,target", 1000, row));
    let result = sandbox.json("train t.csv --recipe bins --optimizer sgd --members 1");
    assert!(loss(&result) < 0.2, "{}", result["validation"]);
}
