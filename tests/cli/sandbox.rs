use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

pub use crate::data::writers::*;

pub const IMAGES: &str = "set/train-images-idx3-ubyte";
pub const LABELS: &str = "set/train-labels-idx1-ubyte";
pub const TEST_IMAGES: &str = "set/t10k-images-idx3-ubyte";
pub const TEST_LABELS: &str = "set/t10k-labels-idx1-ubyte";
/// Flags for a run that is short, and long enough for [`Toy`] data.
pub const QUICK: &str = "--hidden 8 --steps 150 --rate 0.03";

/// Easy images of 3 x 3: the pixel at a row's label, modulo 9, is bright, and the rest are dim.
pub struct Toy {
    pub labels: Vec<u8>,
}

impl Toy {
    /// The labels in turn, over and over.
    pub fn new(labels: &[u8], rows: usize) -> Self {
        Self { labels: labels.iter().copied().cycle().take(rows).collect() }
    }

    pub fn pixels(&self) -> Vec<u8> {
        let pixel = |row: usize, place: usize| {
            if place == self.labels[row] as usize % 9 { 120 } else { (row * 7 + place * 13) % 31 }
        };
        (0..9 * self.labels.len()).map(|cell| pixel(cell / 9, cell % 9) as u8).collect()
    }

    pub fn images_file(&self) -> Vec<u8> {
        idx(8, &[self.labels.len(), 3, 3], &self.pixels())
    }

    pub fn labels_file(&self) -> Vec<u8> {
        idx(8, &[self.labels.len()], &self.labels)
    }

    /// The training and the test part of [`Sandbox::with_set`].
    pub fn parts() -> [Self; 2] {
        [Self::new(&[3, 7, 200], 90), Self::new(&[200, 3, 7], 12)]
    }
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    environment: Vec<(&'static str, String)>,
    /// The arguments of `ulimit`.
    limit: Option<String>,
}

impl Sandbox {
    pub fn new() -> Self {
        // A mirror that is no address keeps every test off the network.
        Self {
            folder: tempfile::tempdir().unwrap(),
            environment: vec![("PERC_DATA", "cache".into()), ("PERC_MIRROR", "no mirror".into())],
            limit: None,
        }
    }

    /// With a clean data set in the folder `set`.
    pub fn with_set() -> Self {
        let (sandbox, [training, test]) = (Self::new(), Toy::parts());
        sandbox.write_part(IMAGES, LABELS, &training);
        sandbox.write_part(TEST_IMAGES, TEST_LABELS, &test);
        sandbox
    }

    /// With one file.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write(name, contents.as_ref());
        sandbox
    }

    pub fn setting(mut self, name: &'static str, value: &str) -> Self {
        self.environment.push((name, value.into()));
        self
    }

    /// Caps the address space, where the system can.
    pub fn with_memory(self, bytes: usize) -> Self {
        Self { limit: cfg!(target_os = "linux").then(|| format!("-v {}", bytes >> 10)), ..self }
    }

    /// No file can grow past so many bytes, as on a full disk.
    #[cfg(unix)]
    pub fn with_disk(self, bytes: usize) -> Self {
        Self { limit: Some(format!("-f {}", bytes / 512)), ..self }
    }

    pub fn without_gpu(self) -> Self {
        self.setting("WGPU_BACKEND", "noop")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: &[u8]) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_part(&self, images: &str, labels: &str, toy: &Toy) {
        self.write(images, &toy.images_file());
        self.write(labels, &toy.labels_file());
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The names in its folder, in order.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> std::process::Command {
        let perc = env!("CARGO_BIN_EXE_perc");
        let mut command = std::process::Command::new(if self.limit.is_some() { "sh" } else { perc });
        if let Some(limit) = &self.limit {
            command.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh", perc]);
        }
        command.current_dir(self.folder.path()).envs(self.environment.clone()).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.pipe(&[], arguments)
    }

    pub fn pipe(&self, stdin: &[u8], arguments: &str) -> Output {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        let output = command.write_stdin(stdin).timeout(Duration::from_secs(600)).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Output {
        let output = self.run(arguments);
        assert_eq!(output.code, 0, "perc {arguments}\n{}", output.stderr);
        output
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json")).stdout).unwrap()
    }

    /// Trains, and returns the model file.
    #[track_caller]
    pub fn model(&self, arguments: &str) -> Vec<u8> {
        self.ok(&format!("train {arguments} --output model.safetensors"));
        self.read("model.safetensors")
    }

    /// The numbers that `perc predict` answers.
    #[track_caller]
    pub fn numbers(&self, arguments: &str) -> Vec<f64> {
        self.ok(&format!("predict {arguments}")).stdout.lines().skip(1).map(|line| line.parse().unwrap()).collect()
    }

    /// Expects this exit code, nothing on stdout, and one error that has all the `words`.
    #[track_caller]
    pub fn fails(&self, code: i32, arguments: &str, words: &[&str]) {
        let Output { code: got, stdout, stderr } = self.run(arguments);
        let lines = format!("\n{stderr}");
        let errors: Vec<&str> = lines.split("\nerror: ").skip(1).collect();
        assert_eq!((got, stdout.as_str(), errors.len()), (code, "", 1), "perc {arguments}\n{stderr}");
        assert!(words.iter().all(|word| errors[0].contains(word)), "perc {arguments}: wanted {words:?} in\n{stderr}");
    }
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    // A summary wraps its lines.
    let unwrapped = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let has = |word: &&str| text.contains(word) || (word.trim() == *word && unwrapped(text).contains(&unwrapped(word)));
    assert!(words.iter().all(has), "wanted {words:?} in\n{text}");
}

#[track_caller]
pub fn assert_within(got: &[f64], want: &[f64], share: f64) {
    let is_close = |(got, want): (&f64, &f64)| (got - want).abs() <= share * want.abs();
    assert!(got.len() == want.len() && got.iter().zip(want).all(is_close), "{got:?}, and not {want:?}");
}

/// A table with a header, from a function of each row's number.
pub fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    std::iter::once(header.into()).chain((0..rows).map(row)).map(|line| line + "\n").collect()
}

/// A number from 0 to 1 that looks random, for a row and a column.
pub fn noise(row: usize, column: usize) -> f64 {
    let mut random = <rand::rngs::ChaCha8Rng as rand::SeedableRng>::seed_from_u64((row * 1000 + column) as u64);
    f64::from(rand::RngExt::random_range(&mut random, 0..1000)) / 1000.0
}

#[track_caller]
pub fn accuracy(metrics: &Value) -> f64 {
    metrics["accuracy"].as_f64().unwrap()
}
