//! `perc tune`

use serde_json::Value;

use crate::sandbox::*;

/// A ring, which no linear model can tell from its middle.
fn ring() -> Sandbox {
    let line = |row: usize| {
        let [x, y] = [0, 1].map(|column| noise(row, column) - 0.5);
        format!("{x},{y},{}", if x.hypot(y) + 0.05 * noise(row, 2) < 0.4 { "in" } else { "out" })
    };
    let sandbox = Sandbox::with("t.csv", table("x,y,target", 300, line));
    sandbox.write("test.csv", table("x,y,target", 100, |row| line(300 + row)).as_bytes());
    sandbox
}

/// Runs a command that a search printed, and returns the model.
fn follow(sandbox: &Sandbox, command: &Value) -> Vec<u8> {
    std::fs::remove_file(sandbox.path("m")).unwrap();
    sandbox.ok(command.as_str().unwrap().strip_prefix("perc ").unwrap());
    sandbox.read("m")
}

#[test]
fn the_printed_command_trains_the_winner_byte_for_byte() {
    let sandbox = ring();
    let result = sandbox.json("tune t.csv --trials=20 --test test.csv -o m --seed 3");
    let board = result["leaderboard"].as_array().unwrap();
    let rounds = [1, 2, 3].map(|round| board.iter().filter(|trial| trial["round"].as_u64() >= Some(round)).count());
    assert!(rounds[0] == 20 && (2..=4).contains(&rounds[1]) && (2..=4).contains(&rounds[2]), "{rounds:?}");
    assert!(
        accuracy(&result["test"]) > 0.9 && result["rows"] == 300 && result["device"] == "cpu",
        "{}",
        result["test"]
    );
    let model = sandbox.read("m");
    assert!(follow(&sandbox, &result["command"]) == model);
    // With all its folds and a fixed length, the last round is the winner's own run.
    let whole = sandbox.json("tune t.csv --trials 8 --members 4 --steps 150 --output whole");
    assert_eq!(whole["leaderboard"][0]["loss"], whole["validation"]["loss"]);

    sandbox.write("test.csv", b"x,y,target\n0,0,out\n");
    let text =
        sandbox.setting("RAYON_NUM_THREADS", "3").ok("tune t.csv --trials 20 --test test.csv -o m --seed 3").stdout;
    assert_has(
        &text,
        &[
            "trial  hidden",
            "The best 10 of 20 trials",
            "also used to choose the recipe",
            result["command"].as_str().unwrap(),
        ],
    );
}

#[test]
fn a_limit_of_time_prints_the_trials_that_repeat_it() {
    let sandbox = ring();
    for time in ["0.5s", "1ms"] {
        let result = sandbox.json(&format!("tune t.csv --time {time} --hidden 8 -o m"));
        assert_has(
            result["repeat"].as_str().unwrap(),
            &[&format!("perc tune t.csv --hidden 8 -o m --trials {}", result["trials"])],
        );
        let model = sandbox.read("m");
        assert!(
            follow(&sandbox, &result["repeat"]) == model && follow(&sandbox, &result["command"]) == model,
            "{time}"
        );
    }
}

#[test]
fn flags_are_not_searched_and_images_are_tried_with_augmentation() {
    for device in ["cpu", "gpu"] {
        let sandbox = Sandbox::with_set();
        let result = sandbox.json(&format!(
            "tune set --trials 10 --hidden 6 --dropout 0.15 --steps 60 --members 2 --device {device} -o m"
        ));
        let all = || result["leaderboard"].as_array().unwrap().iter().map(|trial| &trial["settings"]);
        assert!(
            all()
                .all(|own| own["dropout"] == 0.15 && own["steps"] == 60 && own["network"]["layers"][0]["outputs"] == 6)
        );
        assert_eq!(all().filter(|own| own["distortion"].is_object()).count(), 2);
        assert!(all().any(|own| own["schedule"] != result["settings"]["schedule"]));
        let model = sandbox.read("m");
        assert!(follow(&sandbox, &result["command"]) == model);
    }
}

#[test]
fn a_named_recipe_keeps_its_shape() {
    let result = ring().json("tune t.csv --recipe linear --trials 20 --steps 20");
    let layers = |trial: &Value| trial["settings"]["network"]["layers"].as_array().unwrap().len();
    assert!(result["leaderboard"].as_array().unwrap().iter().all(|trial| layers(trial) == 1));
}

#[test]
fn a_search_that_cannot_be_is_refused() {
    let sandbox = ring();
    let mistakes = [
        ("--trials 0", "--trials"),
        ("--trials 99999999999", "--trials"),
        ("--trials 5 --time 5s", "--time"),
        ("--time soon", "60s"),
        ("--validation none", "validation rows"),
        ("--plain", "nothing to tune"),
    ];
    mistakes.iter().for_each(|(flags, word)| sandbox.fails(2, &format!("tune t.csv {flags}"), &[word]));
    sandbox.fails(1, "tune t.csv --optimizer sgd --rate 1e30 --trials 2", &["diverged"]);
}
