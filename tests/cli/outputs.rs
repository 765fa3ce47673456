//! Nothing that a command writes may cost the user a file.

use std::process::Stdio;

use crate::models::trained;
use crate::sandbox::*;

#[test]
fn a_new_model_keeps_the_one_before_it() {
    let sandbox = trained("");
    let first = sandbox.read("model.safetensors");
    let second = sandbox.model(&format!("set {QUICK} --seed 1"));
    assert!(first != second && sandbox.read("model.previous.safetensors") == first);
}

#[cfg(unix)]
#[test]
fn saving_keeps_a_link_and_a_files_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = trained("");
    let first = sandbox.read("model.safetensors");
    std::fs::set_permissions(sandbox.path("model.safetensors"), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("model.safetensors", sandbox.path("link")).unwrap();
    sandbox.ok(&format!("train set {QUICK} --seed 1 --output link"));
    assert!(sandbox.path("link").is_symlink() && sandbox.read("model.safetensors") != first);
    for name in ["model.safetensors", "model.previous.safetensors"] {
        assert_eq!(sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn an_output_that_cannot_be_written_stops_the_run_before_it_starts() {
    let sandbox = Sandbox::with_set();
    for (output, cause) in
        [("absent/model", "cannot write"), ("set", "folder"), ("absent/", "folder"), (LABELS, "an input")]
    {
        sandbox.fails(1, &format!("train set --steps 100000000000 --output {output}"), &[output, cause]);
    }
    sandbox.write("set.previous.safetensors/file", b"");
    sandbox.fails(1, "train set --steps 100000000000", &["set.previous.safetensors", "folder"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = trained("");
    sandbox.write("many", &Toy::new(&[3], 20_000).images_file());
    for flags in ["", "--json"] {
        let mut command = sandbox.command(&format!("predict model.safetensors many {flags}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}

#[test]
fn no_output_takes_the_place_of_an_input() {
    let sandbox = trained("");
    let rows = table("x,label", 40, |row| format!("{},{}", row % 7, row % 2));
    for name in ["m.checkpoint", "m.previous.csv", "t.html"] {
        sandbox.write(name, rows.as_bytes());
    }
    std::fs::copy(sandbox.path("model.safetensors"), sandbox.path("model.html")).unwrap();
    let commands = [
        "train m.checkpoint --output m --restart",
        "train m.previous.csv --output m.csv",
        "tune set --test t.html --report t.html",
        "train set --from model.safetensors --output ./model.safetensors",
        "train set --from model.html --report model.html",
        "inspect set --contact-sheet set/../set/t10k-labels-idx1-ubyte",
    ];
    commands.iter().for_each(|command| sandbox.fails(1, command, &["is an input"]));
}

#[cfg(unix)]
#[test]
fn a_full_disk_ends_cleanly_and_leaves_the_earlier_files_whole() {
    let sandbox = trained("");
    let (names, earlier) = (sandbox.names(), sandbox.read("model.safetensors"));
    let (sandbox, command) =
        (sandbox.with_disk(1024), format!("train set {QUICK} --seed 1 --output model.safetensors"));
    sandbox.fails(1, &command, &["model.safetensors: cannot write it"]);
    let stderr = sandbox.run(&format!("{command} --checkpoint-every 0.000001")).stderr;
    assert_eq!(stderr.matches("Training goes on").count(), 1, "{stderr}");
    assert!(!stderr.contains("--resume"), "{stderr}");
    assert!((sandbox.names(), sandbox.read("model.safetensors")) == (names, earlier));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_or_closed_stream_costs_no_model() {
    let (sandbox, full) = (Sandbox::with_set(), || std::fs::File::create("/dev/full").unwrap());
    let train = |name: &str| sandbox.command(&format!("train set {QUICK} --output {name}"));
    let output = train("a").stdout(full()).output().unwrap();
    assert_has(&String::from_utf8(output.stderr).unwrap(), &["error: cannot write the output", "No space"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = train("b").stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    assert_eq!([output.status.code(), status.code()], [Some(1), Some(0)]);
    assert!(sandbox.read("a") == sandbox.read("b"));
}
