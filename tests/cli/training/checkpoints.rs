//! Runs that are stopped and resumed.

use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::sandbox::*;

const CHECKPOINT: &str = "m.checkpoint";
/// A run on [`Sandbox::with_set`] that never ends by itself.
const ENDLESS: &str = "train set --hidden 8 --steps 100000000000 --output m";

/// Smooth enough to earn a longer run of the best recipe.
fn curve() -> String {
    table("x,y,z", 150, |row| {
        let [x, y] = [0, 1].map(|column| noise(row, column));
        format!("{x},{y},{}", (4.0 * x).sin() * y)
    })
}

fn start(sandbox: &Sandbox, command: &str) -> Child {
    sandbox.command(command).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Waits until a run has written another checkpoint than `earlier`, or has ended.
fn await_checkpoint(sandbox: &Sandbox, child: &mut Child, earlier: Option<&[u8]>) {
    while std::fs::read(sandbox.path(CHECKPOINT)).ok().as_deref() == earlier && child.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(1));
    }
}

fn ending(child: Child) -> (Option<i32>, String) {
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// Leaves the first checkpoint of a command, or one soon after.
fn kill_early(sandbox: &Sandbox, command: &str) {
    let mut child = start(sandbox, &format!("{command} --checkpoint-every 0.001s"));
    await_checkpoint(sandbox, &mut child, None);
    child.kill().unwrap();
    assert_ne!(ending(child).0, Some(0));
}

/// How many times each run is killed: `PERC_KILLS`, or a few.
fn kills() -> usize {
    std::env::var("PERC_KILLS").map_or(8, |kills| kills.parse().unwrap())
}

/// Half the kills come at any moment, and half just after a checkpoint, so that the run gets on.
fn assert_survives_kills(sandbox: &Sandbox, command: &str) {
    let (clock, want) = (Instant::now(), sandbox.json(&format!("{command} --output whole")));
    let (stretch, mut start_up, mut resumed) = (clock.elapsed() / kills() as u32, Duration::ZERO, 0);
    let command = format!("{command} --output m --resume --checkpoint-every {:.6}", stretch.as_secs_f64() / 4.0);
    let mut killed = 0;
    for kill in 0.. {
        let (earlier, clock, mut child) =
            (std::fs::read(sandbox.path(CHECKPOINT)).ok(), Instant::now(), start(sandbox, &command));
        if kill % 2 == 0 {
            await_checkpoint(sandbox, &mut child, earlier.as_deref());
            start_up = clock.elapsed();
        }
        sleep(if kill % 2 == 0 { stretch / 2 } else { start_up + stretch / 2 }.mul_f64(noise(kill, 0)));
        child.kill().unwrap();
        let (code, stderr) = ending(child);
        assert!(!stderr.contains("error"), "{stderr}");
        assert!(code != Some(0) || sandbox.read("m") == sandbox.read("whole"), "after {kill} kills");
        resumed += usize::from(stderr.contains("note: resuming"));
        println!("{code:?} {}", stderr.lines().next().unwrap_or_default());
        killed += usize::from(code != Some(0));
        if killed == kills() {
            break;
        }
    }
    let got = sandbox.json(&command);
    assert!(resumed > 0 && sandbox.read("m") == sandbox.read("whole"), "{resumed} were resumed");
    for field in ["recipes", "validation", "baselines", "leaderboard", "device"] {
        assert_eq!(got[field], want[field], "{field}");
    }
    assert!(sandbox.names().iter().all(|name| name != CHECKPOINT && !name.starts_with('.')), "{:?}", sandbox.names());
}

#[test]
fn kills_change_nothing_on_the_cpu() {
    let flags = format!("--hidden 32 --members 2 --distort --early-stopping no --epochs {}", 15 * kills());
    assert_survives_kills(&Sandbox::new(), &format!("train digits --device cpu {flags}"));
}

#[test]
fn kills_change_nothing_on_a_gpu() {
    assert_survives_kills(
        &Sandbox::new(),
        &format!("train digits --device gpu --hidden 16 --members 2 --epochs {}", 2 * kills()),
    );
}

#[test]
fn kills_change_nothing_in_a_contest_of_recipes() {
    assert_survives_kills(&Sandbox::with("t.csv", curve()), "train t.csv --target z --device cpu --members 1");
}

#[test]
fn kills_change_nothing_in_a_search() {
    assert_survives_kills(
        &Sandbox::with("t.csv", curve()),
        "tune t.csv --target z --device cpu --members 2 --trials 20 --steps 900",
    );
}

#[test]
fn a_search_with_a_limit_of_time_resumes_as_one_that_can_be_repeated() {
    let (sandbox, command) =
        (Sandbox::with("t.csv", curve()), "tune t.csv --target z --members 2 --output m --time 0.5s");
    kill_early(&sandbox, command);
    sandbox.fails(
        1,
        "tune t.csv --target z --members 2 --output m --resume",
        &["--time was 0.5s", "--trials was left out"],
    );
    sandbox.fails(1, "train t.csv --target z --members 2 --output m --resume", &["of `perc tune`"]);
    let (result, model) = (sandbox.json(&format!("{command} --resume")), sandbox.read("m"));
    let again = sandbox.json(result["repeat"].as_str().unwrap().strip_prefix("perc ").unwrap());
    assert!(again["leaderboard"] == result["leaderboard"] && sandbox.read("m") == model);
}

/// The time of a job that was cut off counts too, or the machine would seem fast and the search would grow.
#[test]
fn a_checkpoint_counts_the_time_of_an_unfinished_trial() {
    #[derive(serde::Deserialize)]
    struct Run {
        progress: Progress,
    }
    #[derive(serde::Deserialize)]
    struct Progress {
        seconds: f64,
    }
    let (sandbox, mut seconds) = (Sandbox::with_set(), vec![0.0]);
    for _ in 0..2 {
        let earlier = std::fs::read(sandbox.path(CHECKPOINT)).ok();
        let mut child = start(&sandbox, &format!("tune {} --time 9h --resume --checkpoint-every 0.2", &ENDLESS[6..]));
        await_checkpoint(&sandbox, &mut child, earlier.as_deref());
        child.kill().unwrap();
        ending(child);
        let file = sandbox.read(CHECKPOINT);
        let run = safetensors::SafeTensors::deserialize(&file).unwrap().tensor("checkpoint").unwrap();
        seconds.push(rmp_serde::from_slice::<Run>(run.data()).unwrap().progress.seconds);
    }
    assert!(seconds.is_sorted_by(|earlier, later| earlier < later), "{seconds:?}");
}

/// Never remake these files: they stand for the runs that users have left.
#[test]
fn stored_checkpoints_of_format_4_still_predict_and_resume() {
    let files: [(&[u8], _, _); 2] = [
        (include_bytes!("../../fixtures/checkpoints/format-4-train.checkpoint"), "train", [0.190754, 0.114061]),
        (
            include_bytes!("../../fixtures/checkpoints/format-4-tune.checkpoint"),
            "tune --trials 3",
            [0.182576, 0.091304],
        ),
    ];
    for (file, command, [best_so_far, last]) in files {
        let sandbox = Sandbox::with(CHECKPOINT, file);
        sandbox.write(
            "t.csv",
            table("x,y,z", 60, |row| format!("{}.5,{},{}", row % 11, row % 7, (row % 11) * (row % 7))).as_bytes(),
        );
        let loss = |model: &str| sandbox.json(&format!("eval {model} t.csv"))["loss"].as_f64().unwrap();
        assert!((loss(CHECKPOINT) / best_so_far - 1.0).abs() < 1e-4, "{command}");
        let flags =
            "t.csv --target z --task regression --hidden 3 --activation tanh --members 2 --steps 400 --output m";
        assert_has(&sandbox.ok(&format!("{command} {flags} --resume")).stderr, &["note: resuming"]);
        assert!((loss("m") / last - 1.0).abs() < 1e-3, "{command}");
    }
    // Its default rate is no longer today's.
    let sandbox =
        Sandbox::with(CHECKPOINT, include_bytes!("../../fixtures/checkpoints/format-4-full-batch.checkpoint"));
    sandbox.write("t.csv", b"a,b,label\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n");
    let resumed = sandbox.ok("train t.csv --plain --hidden 3 --activation tanh --steps 400000 --output m --resume");
    assert_has(&(resumed.stderr + &resumed.stdout), &["at step 80,000", "rate 0.018", "accuracy 100.00%"]);
}

/// Under these flags `gentle` repeats `bins`, and the two others differ from it in their networks and lengths alone.
#[test]
fn a_checkpoint_of_format_4_resumes_with_its_own_recipes() {
    let sandbox = Sandbox::with(CHECKPOINT, include_bytes!("../../fixtures/checkpoints/format-4-recipes.checkpoint"));
    let rows = table("x,y,z", 1000, |row| format!("{}.5,{},{}", row % 11, row % 97, (row % 11) * (row % 97)));
    sandbox.write("t.csv", rows.as_bytes());
    let result = sandbox.json(
        "train t.csv --target z --task regression --activation relu --bins 0 --decay 0.01 --dropout 0 --optimizer sgd \
         --members 1 --early-stopping no --device cpu --output m --resume",
    );
    for (place, name) in ["bins", "smooth", "fine-bins"].into_iter().enumerate() {
        assert_eq!(result["recipes"][place]["recipe"], name);
    }
}

#[test]
fn a_run_goes_on_on_another_device() {
    let (sandbox, command) =
        (Sandbox::new(), "train digits --hidden 16 --activation tanh --members 2 --epochs 12 --output m");
    let loss = |result: serde_json::Value| result["validation"]["loss"].as_f64().unwrap();
    let want = loss(sandbox.json(command));
    for (first, second) in [("--device gpu", "--device cpu"), ("--plan layered", "--plan fused")] {
        kill_early(&sandbox, &format!("{command} {first}"));
        assert!((loss(sandbox.json(&format!("{command} {second} --resume"))) - want).abs() < 1e-3, "{first}");
    }
}

#[test]
fn a_checkpoint_is_given_up_only_on_request() {
    let (sandbox, quick) = (Sandbox::with_set(), format!("train set {QUICK} --output m"));
    kill_early(&sandbox, ENDLESS);
    let whole = sandbox.read(CHECKPOINT);
    sandbox.fails(1, &quick, &[CHECKPOINT, "--resume", "--restart"]);
    sandbox.ok(&format!("{quick} --checkpoint-every never"));
    sandbox.fails(2, &format!("{quick} --restart --hidden 0,1"), &["hidden"]);
    for mistake in ["--target nothing", "--device abacus", "--seed 1"] {
        assert!(!sandbox.run(&format!("{ENDLESS} --resume {mistake}")).stderr.contains("This resumes it"), "{mistake}");
    }
    assert!(sandbox.read(CHECKPOINT) == whole);

    sandbox.write(CHECKPOINT, &whole[..whole.len() - 9]);
    sandbox.fails(1, &format!("{ENDLESS} --resume"), &[CHECKPOINT, "cut short", "--restart"]);
    sandbox.write(CHECKPOINT, &sandbox.read("m"));
    sandbox.fails(1, &format!("{ENDLESS} --resume"), &["finished model"]);
    sandbox.ok(&format!("{quick} --restart"));
    assert_has(&sandbox.ok(&format!("{quick} --resume")).stderr, &["starts afresh"]);
    assert_eq!(sandbox.names(), ["m", "m.previous", "set"]);
}

#[test]
fn a_change_of_flags_or_data_is_named() {
    let rows = |count, cell: fn(usize) -> String| {
        table("a,b,c,label", count, |row| format!("{},{}", noise(row, 0), cell(row)))
    };
    let usual = |row| format!("{},{},{}", noise(row, 1), noise(row, 2), row % 2);
    let (sandbox, command) = (Sandbox::with("t.csv", rows(60, usual)), "train t.csv --steps 100000000000 --output m");
    kill_early(&sandbox, &format!("{command} --rate 0.01"));
    let whole = sandbox.read(CHECKPOINT);
    let flags = [
        ("--rate 0.02", "--rate was 0.01 and is now 0.02"),
        ("", "--rate was 0.01 and is now left out"),
        (
            "--rate 0.01 --hidden 4,3 --batch full",
            "--hidden was left out and is now 4,3; --batch was left out and is now full",
        ),
        ("--rate 0.01 --ignore b", "--ignore was left out and is now b"),
        ("--rate 0.01 --seed 3", "--seed"),
    ];
    flags.iter().for_each(|(flags, change)| sandbox.fails(1, &format!("{command} {flags} --resume"), &[change]));
    let files = [
        (rows(61, usual), "it had 60 rows, and now has 61 rows"),
        (rows(60, |row| format!("{},{},{}", noise(row.max(1), 1), noise(row, 2), row % 2)), "changed in \"b\"\n"),
        (rows(60, |row| format!("{},{},{}", noise(row, 1), noise(row, 2), row.max(1) % 2)), "targets"),
        (rows(60, |row| format!("{},{},{}", noise(row, 1), noise(row, 2), 2 * (row % 2))), "classes"),
        (rows(60, usual).replacen("c,", "d,", 1), "no longer include \"c\""),
    ];
    for (text, change) in files {
        sandbox.write("t.csv", text.as_bytes());
        sandbox.fails(1, &format!("{command} --rate 0.01 --resume"), &["the data has changed", change]);
    }
    assert!(sandbox.read(CHECKPOINT) == whole);

    // The same rows under another name and spelling are no change.
    sandbox.write("u.csv", rows(60, usual).replace(',', ";").as_bytes());
    let mut child =
        start(&sandbox, &format!("{} --rate 1e-2 --resume --checkpoint-every .01", command.replace("t.csv", "u.csv")));
    await_checkpoint(&sandbox, &mut child, Some(&whole));
    child.kill().unwrap();
    assert_has(&ending(child).1, &["note: resuming"]);
}

#[cfg(unix)]
mod signals {
    use std::io::{BufRead, BufReader, Read};

    use super::*;

    /// Sends a signal once a run says that it trains, and returns the rest of what it says.
    fn interrupt(mut child: Child, signal: &str) -> String {
        let (mut stderr, mut rest) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.by_ref().lines().find(|line| line.as_ref().unwrap().starts_with("training")).unwrap().unwrap();
        std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        stderr.read_to_string(&mut rest).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130), "{rest}");
        rest
    }

    #[test]
    fn a_signal_saves_the_run_and_prints_what_resumes_it() {
        let (sandbox, command) = (Sandbox::new(), "train digits --hidden 64 --members 2 --epochs 300 --device cpu");
        sandbox.ok(&format!("{command} --output whole"));
        for signal in ["INT", "TERM"] {
            let stderr = interrupt(start(&sandbox, &format!("--json {command} --restart -o m")), signal);
            let resume = stderr.lines().last().unwrap().strip_prefix("  perc ").unwrap();
            assert_eq!(resume, format!("train --json {} -o m --resume", &command[6..]));
            assert_has(&sandbox.ok("eval m.checkpoint digits").stderr, &["is a checkpoint"]);
            assert_eq!(sandbox.ok("predict m.checkpoint digits").stdout.lines().count(), 1798);
            assert_has(&sandbox.ok(resume).stderr, &["note: resuming"]);
            assert!(sandbox.read("m") == sandbox.read("whole") && !sandbox.path(CHECKPOINT).exists());
        }
    }

    #[test]
    fn without_checkpoints_a_signal_leaves_nothing() {
        let sandbox = Sandbox::with_set();
        let stderr = interrupt(start(&sandbox, &format!("{ENDLESS} --checkpoint-every never")), "INT");
        assert!(!stderr.contains("--resume") && sandbox.names() == ["set"], "{stderr}");
    }

    /// A run that waits for its data cannot stop by itself, and still knows of the checkpoint that it was to resume.
    #[test]
    fn a_run_that_is_stuck_is_stopped_and_a_second_interrupt_does_not_wait_for_that() {
        let sandbox = Sandbox::with_set();
        kill_early(&sandbox, ENDLESS);
        for (script, says_farewell) in [("kill -INT $0", true), ("while kill -INT $0; do sleep 0.05; done", false)] {
            let mut command = sandbox.command("train - --output m --resume");
            let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            // More than a pipe holds, so the run has begun to read.
            let (mut stdin, rows) = (child.stdin.take().unwrap(), table("x,label", 400_000, |row| format!("{row},1")));
            std::io::Write::write_all(&mut stdin, rows.as_bytes()).unwrap();
            let mut sender = std::process::Command::new("sh");
            let mut sender =
                sender.args(["-c", script, &child.id().to_string()]).stderr(Stdio::null()).spawn().unwrap();
            let (code, stderr) = ending(child);
            sender.wait().unwrap();
            assert_eq!((code, stderr.contains("--resume")), (Some(130), says_farewell), "{stderr}");
        }
    }
}
