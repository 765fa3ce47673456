use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::*;

const CONTENTS: &[u8] = b"abc";
/// The checksum of "abc" is the standard's own example.
const FILE: RemoteFile =
    RemoteFile { name: "a.gz", bytes: 3, sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" };

fn gzip(contents: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(contents).unwrap();
    packer.finish().unwrap()
}

fn answer(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body].concat()
}

fn whole(body: &[u8]) -> Vec<u8> {
    answer("200 OK", body.len(), body)
}

/// A server on loopback that answers one request for `path`, and then is silent until the client hangs up.
fn serve(path: &'static str, answer: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(io::Result::ok);
        let request: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        assert_eq!(request[0], format!("GET {path} HTTP/1.1"));
        stream.write_all(&answer).unwrap();
        lines.for_each(drop);
    });
    address
}

#[derive(Default)]
struct Watcher {
    progress: Vec<(u64, u64)>,
    cancel: bool,
}

impl Observer for Watcher {
    fn notify(&mut self, event: Event<'_>) {
        if let Event::Download { received, total, .. } = event {
            self.progress.push((received, total));
        }
    }

    fn cancelled(&self) -> bool {
        self.cancel
    }
}

fn fetch(cache: &tempfile::TempDir, sites: &[&str], mirror: Option<String>, watcher: &mut Watcher) -> Result<PathBuf> {
    let store = Store { cache: cache.path().into(), mirror, patience: Duration::from_secs(2) };
    store.fetch(&Remote { name: "set", sites, files: &[FILE] }, watcher)
}

#[test]
fn several_runs_can_share_the_cache() {
    for _ in 0..10 {
        let cache = tempfile::tempdir().unwrap();
        let packed = gzip(CONTENTS);
        let run = || {
            let folder = fetch(&cache, &[&serve("/a.gz", whole(&packed))], None, &mut Watcher::default()).unwrap();
            assert_eq!(std::fs::read(folder.join("a.gz")).unwrap(), packed);
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(run))));
        assert_eq!(cache.path().join("set").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_file_comes_from_the_mirror_once_with_progress() {
    let cache = tempfile::tempdir().unwrap();
    let packed = gzip(CONTENTS);
    let mut watcher = Watcher::default();
    let mirror = serve("/set/a.gz", whole(&packed)) + "/";
    for _ in 0..2 {
        let folder = fetch(&cache, &[], Some(mirror.clone()), &mut watcher).unwrap();
        assert_eq!(std::fs::read(folder.join("a.gz")).unwrap(), packed);
    }
    assert_eq!(watcher.progress, [(packed.len() as u64, packed.len() as u64)]);
}

#[test]
fn the_next_site_makes_up_for_a_bad_one() {
    let cache = tempfile::tempdir().unwrap();
    let sites = [serve("/a.gz", whole(&gzip(b"abd"))), serve("/a.gz", whole(&gzip(CONTENTS)))];
    let folder = fetch(&cache, &[&sites[0], &sites[1]], None, &mut Watcher::default()).unwrap();
    assert_eq!(std::fs::read(folder.join("a.gz")).unwrap(), gzip(CONTENTS));
}

#[test]
fn a_bad_answer_names_its_cause_and_leaves_nothing() {
    let cases = [
        (whole(&gzip(b"abd")), "checksum"),
        (whole(&gzip(&[0; 100_000])), "checksum"),
        (whole(b"<html>Sign in</html>"), "web page"),
        (answer("404 Not Found", 0, b""), "404"),
        (answer("200 OK", 100, b"\x1f\x8b"), "timeout"),
        (Vec::new(), "timeout"),
    ];
    for (answer, cause) in cases {
        let cache = tempfile::tempdir().unwrap();
        let error = fetch(&cache, &[&serve("/a.gz", answer)], None, &mut Watcher::default()).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("PERC_MIRROR"), "{error}");
        assert_eq!(cache.path().join("set").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_cancelled_download_is_not_a_failure_of_the_site() {
    let cache = tempfile::tempdir().unwrap();
    let site = serve("/a.gz", whole(&gzip(CONTENTS)));
    let result = fetch(&cache, &[&site], None, &mut Watcher { cancel: true, ..Watcher::default() });
    std::assert_matches!(result, Err(Error::Cancelled));
}
