//! `perc train`

use crate::sandbox::*;

#[test]
fn digits_trains_offline_with_no_flags() {
    let sandbox = Sandbox::new();
    let result = sandbox.json("train digits");
    assert_eq!((result["rows"].as_u64(), result["validation"]["rows"].as_u64()), (Some(1797), Some(1797)));
    assert!(accuracy(&result["validation"]) > 0.96 && result["test"].is_null(), "{result}");
    assert!(result["device"] == "cpu" && result["seconds"].as_f64().unwrap() > 0.0, "{result}");
    assert!(accuracy(&sandbox.json("eval digits.safetensors digits")) > 0.99);
}

#[test]
fn the_summary_and_the_progress_say_what_happened() {
    let output = Sandbox::with_set().ok(&format!("train set {QUICK}"));
    for words in
        ["device      cpu", "9-8-3", "rate 0.03", "time ", "validation  accuracy 100.00%", "test ", "set.safetensors"]
    {
        assert!(output.stdout.contains(words), "{words}:\n{}", output.stdout);
    }
    let last = output.stderr.lines().last().unwrap();
    assert!(last.starts_with("training 100%  pictures: loss 0.") && last.ends_with("left"), "{last}");
    assert!(!output.stderr.contains(['\r', '\x1b']));
}

#[test]
fn a_gpu_learns_what_the_cpu_does_with_either_plan() {
    let sandbox = Sandbox::new();
    let train = |flags: &str| {
        sandbox.json(&format!("train digits --hidden 24 --activation gelu --epochs 8 --members 2 --rate 0.02 {flags}"))
    };
    let on_cpu = train("--device cpu");
    assert!(accuracy(&on_cpu["validation"]) > 0.9, "{on_cpu}");
    for (flags, plan) in [("--device gpu", "fused"), ("--plan layered", "layered")] {
        let on_gpu = train(flags);
        let [got, want] = [&on_gpu, &on_cpu].map(|result| result["validation"]["loss"].as_f64().unwrap());
        assert!(on_gpu["plan"] == plan && on_gpu["device"] != "cpu" && (got - want).abs() < 1e-3, "{on_gpu}\n{on_cpu}");
    }
}

#[test]
fn the_same_command_writes_the_same_file_and_another_seed_does_not() {
    for device in ["cpu", "gpu"] {
        let model = |seed: u32, threads: &str| {
            let sandbox = Sandbox::with_set().setting("RAYON_NUM_THREADS", threads);
            sandbox.model(&format!("set {QUICK} --batch 16 --members 2 --device {device} --seed {seed}"))
        };
        let first = model(1, "1");
        assert!(first == model(1, "3") && first != model(2, "1"), "{device}");
    }
}

#[test]
fn test_rows_touch_nothing() {
    let sandbox = Sandbox::with_set();
    let want = sandbox.model(&format!("set {QUICK}"));
    sandbox.write(TEST_IMAGES, &idx(8, &[2, 3, 3], &[255; 18]));
    sandbox.write(TEST_LABELS, &idx(8, &[2], &[3, 99]));
    assert!(sandbox.model(&format!("set {QUICK}")) == want);
}

#[test]
fn the_textbook_network_trains_from_flags_and_reloads_as_it_was() {
    let sandbox = Sandbox::new();
    let result = sandbox.json(
        "train digits --plain --hidden 30 --activation sigmoid --output-activation sigmoid --loss half-square \
         --batch 1 --sampling replacement --rate 0.3 --epochs 20",
    );
    assert!(result["validation"].is_null() && accuracy(&result["training"]) > 0.96, "{result}");
    assert_eq!(sandbox.json("eval digits.safetensors digits"), result["training"]);
}

#[test]
fn each_choice_learns_at_its_default_rate() {
    let choices = [
        "--hidden none",
        "--activation leaky-relu --bias no --init glorot",
        "--hidden 16,16 --activation tanh,gelu --bias yes,no,yes --init 0.2",
        "--loss logistic --optimizer nesterov --schedule cosine",
        "--loss square --optimizer momentum --momentum 0.8",
        "--loss half-square --activation sigmoid --plain",
        "--plain --batch full --epochs 300",
        "--plain --schedule inverse --rate-offset 500",
        "--schedule inverse-sqrt --rate-offset 100 --batch 32 --sampling replacement",
    ];
    for flags in choices {
        let hidden = if flags.contains("--hidden") { "" } else { "--hidden 32" };
        let result = Sandbox::new().json(&format!("train digits {hidden} {flags} --members 1 --validation 0.2"));
        assert!(accuracy(&result["validation"]) > 0.85, "{flags}: {}", result["validation"]);
    }
}

#[test]
fn few_rows_or_no_validation_give_a_training_score() {
    let sandbox = Sandbox::with_set();
    sandbox.write_part("few/images.idx", "few/labels.idx", &Toy::new(&[1, 2], 19));
    for (arguments, rows) in [("few", 19), ("few --validation 0.5", 19), ("set --validation none", 90)] {
        let summary = sandbox.ok(&format!("train {arguments} {QUICK}")).stdout;
        let line = summary.lines().find(|line| line.starts_with("training score")).unwrap();
        assert!(line.ends_with(&format!("on {rows} rows")) && !summary.contains("validation"), "{summary}");
    }
}

#[test]
fn a_diverging_run_fails_and_touches_no_model() {
    let sandbox = Sandbox::new();
    sandbox.write("digits.safetensors", b"earlier");
    let runs = [
        "--plain --rate 1000",
        "--plain --rate 1e30 --steps 1",
        "--rate 1000 --members 2",
        "--rate 2",
        "--optimizer sgd --rate 10",
        "--optimizer sgd --rate 10 --steps 300 --warmup 0.3",
        "--optimizer momentum --rate 2",
        "--plain --loss square --rate 5 --device gpu",
    ];
    for flags in runs {
        sandbox.fails(1, &format!("train digits --hidden 16,16 {flags}"), &["diverged by step", "--rate"]);
        assert_eq!(sandbox.read("digits.safetensors"), b"earlier");
        assert!(!sandbox.path("digits.previous.safetensors").exists());
    }
}

#[test]
fn a_run_that_recovers_from_a_leap_keeps_its_model() {
    let rare = Toy::new(&[&[1][..], &[2; 199]].concat(), 2000);
    let cyclic = Toy::new(&[1, 2, 3, 4], 1024);
    for (toy, flags) in [(rare, "--rate 0.3 --hidden 64"), (cyclic, "--rate 5 --hidden none --smoothing 0")] {
        let sandbox = Sandbox::new();
        sandbox.write_part(IMAGES, LABELS, &toy);
        assert_eq!(
            accuracy(&sandbox.json(&format!("train set --validation none --members 1 --warmup 0 {flags}"))["training"]),
            1.0
        );
    }
}

#[test]
fn a_model_that_learnt_nothing_is_pointed_out() {
    let output = Sandbox::with_set().ok("train set --init 0 --plain --steps 5");
    assert!(output.stdout.contains("commonest class"), "{}", output.stdout);
}

#[test]
fn without_a_gpu_auto_says_so_and_asking_for_one_is_an_error() {
    let sandbox = Sandbox::with_set().without_gpu();
    // The job is large enough for a GPU, and its rate ends it at once.
    let stderr = sandbox.run("train set --steps 100000 --plain --loss square --rate 1e30").stderr;
    assert!(stderr.starts_with("note: using the CPU: no GPU was found"), "{stderr}");
    sandbox.fails(1, "train set --device gpu", &["no GPU was found", "--device cpu"]);
    Sandbox::with_set().fails(1, "train set --device abacus", &["\"abacus\"", "perc devices"]);
}

#[test]
fn wrong_usage_exits_with_two_and_names_the_flag() {
    let sandbox = Sandbox::with_set();
    let mistakes = [
        ("--rate -1", "--rate"),
        ("--rate nan", "--rate"),
        ("--dropout 1", "--dropout"),
        ("--validation 20", "--validation"),
        ("--epochs 0", "--epochs"),
        ("--epochs 1 --steps 1", "--steps"),
        ("--batch 0", "--batch"),
        ("--batch 999999999999 --sampling replacement", "batch"),
        ("--hidden 8,0", "layer 2"),
        ("--hidden 8,x", "--hidden"),
        ("--hidden 500000,500000", "limit"),
        ("--members 0", "members"),
        ("--activation relu,relu,relu", "--activation"),
        ("--hidden none --activation tanh", "--output-activation"),
        ("--loss logistic --output-activation relu", "sigmoid"),
        ("--plain --momentum 0.9", "--optimizer"),
        ("--schedule constant --warmup 0.1", "--warmup"),
        ("--device cpu --plan fused", "--plan"),
    ];
    for (flags, word) in mistakes {
        sandbox.fails(2, &format!("train set {flags}"), &[word]);
    }
    sandbox.fails(2, &format!("train set --members 4096 --hidden {}", ["1"; 64].join(",")), &["266240 layers"]);
}

#[test]
fn both_devices_agree_at_any_batch_and_on_one_saved_model() {
    let sandbox = Sandbox::new();
    for batch in [1, 499, 500, 513] {
        let loss = |device: &str| {
            let flags = format!("--plain --hidden 33 --activation tanh --steps 9 --batch {batch} --device {device}");
            let result = sandbox.json(&format!("train digits {flags}"));
            [&result["history"]["checks"][0]["training"], &result["training"]["loss"]]
                .map(|loss| loss.as_f64().unwrap())
        };
        let (on_cpu, on_gpu) = (loss("cpu"), loss("gpu"));
        let again = sandbox.json("eval digits.safetensors digits --device cpu")["loss"].as_f64().unwrap();
        let gaps = [on_cpu[0] - on_gpu[0], on_cpu[1] - on_gpu[1], again - on_gpu[1]];
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-5), "{batch}: {gaps:?}");
    }
}

#[test]
fn a_network_past_the_computers_memory_is_refused_with_both_sizes() {
    let sandbox = Sandbox::with_set().setting("RAYON_NUM_THREADS", "2").with_memory(1 << 30);
    if cfg!(target_os = "linux") {
        sandbox.fails(
            1,
            "train set --hidden 8000,8000 --device cpu",
            &["takes 5.02 GiB", "room for 1.00 GiB", "narrower"],
        );
    }
}
