//! The built-in data sets that are fetched once and then kept.
//!
//! A file enters the cache only whole and with the right checksum, so two runs can share the cache.

use std::env;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};

use super::format::Format;
use super::pairs;
use crate::files::Draft;
use crate::{Error, Event, Observer, Result};

/// A data set on the web.
pub(super) struct Remote<'a> {
    pub name: &'a str,
    /// Folders that hold its files, in the order to try them.
    sites: &'a [&'a str],
    files: &'a [RemoteFile<'a>],
}

/// The size and checksum are those of the unpacked contents, so a mirror may pack them its own way.
struct RemoteFile<'a> {
    name: &'a str,
    bytes: u64,
    sha256: &'a str,
}

const fn mnist_files<'a>(sha256: [&'a str; 4]) -> [RemoteFile<'a>; 4] {
    [
        RemoteFile { name: "train-images-idx3-ubyte.gz", bytes: 47_040_016, sha256: sha256[0] },
        RemoteFile { name: "train-labels-idx1-ubyte.gz", bytes: 60_008, sha256: sha256[1] },
        RemoteFile { name: "t10k-images-idx3-ubyte.gz", bytes: 7_840_016, sha256: sha256[2] },
        RemoteFile { name: "t10k-labels-idx1-ubyte.gz", bytes: 10_008, sha256: sha256[3] },
    ]
}

pub(super) const REMOTES: [Remote<'static>; 2] = [
    Remote {
        name: "mnist",
        sites: &["https://storage.googleapis.com/cvdf-datasets/mnist", "https://ossci-datasets.s3.amazonaws.com/mnist"],
        files: &mnist_files([
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ]),
    },
    Remote {
        name: "fashion-mnist",
        sites: &[
            "https://storage.googleapis.com/tensorflow/tf-keras-datasets",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
        ],
        files: &mnist_files([
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ]),
    },
];

/// Where built-in data sets are kept, and where they come from.
#[derive(Clone, Debug)]
pub struct Store {
    /// Holds a folder for each set.
    pub cache: PathBuf,
    /// The address of a folder laid out like the cache. It replaces the public sites.
    pub mirror: Option<String>,
    /// How long a server may be silent.
    pub patience: Duration,
}

impl Store {
    /// `PERC_DATA` or else the user's cache folder, and `PERC_MIRROR`.
    pub fn from_env() -> Self {
        let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
        let usual = || directories::ProjectDirs::from("", "", "perc").map(|folders| folders.cache_dir().into());
        Self {
            cache: setting("PERC_DATA").map(PathBuf::from).or_else(usual).unwrap_or_else(|| "perc-data".into()),
            mirror: setting("PERC_MIRROR").map(|mirror| mirror.to_string_lossy().into()),
            patience: Duration::from_secs(20),
        }
    }

    /// The folder of a data set, after downloading whatever it lacks.
    pub(super) fn fetch(&self, remote: &Remote<'_>, observer: &mut dyn Observer) -> Result<PathBuf> {
        let folder = self.cache.join(remote.name);
        let sites = match &self.mirror {
            Some(mirror) => vec![format!("{}/{}", mirror.trim_end_matches('/'), remote.name)],
            None => remote.sites.iter().map(|&site| site.into()).collect(),
        };
        std::fs::create_dir_all(&folder).map_err(Error::io("create it", &folder))?;
        for file in remote.files {
            // The user may have put it there.
            if pairs::has(&folder, file.name)? {
                continue;
            }
            let mut causes = Vec::new();
            let mut try_site = |site| {
                let address = format!("{site}/{}", file.name);
                self.download(&address, file, observer).map_err(|cause| causes.push(format!("{address}: {cause}"))).ok()
            };
            let Some(packed) = sites.iter().find_map(&mut try_site) else {
                observer.proceed()?;
                let remedy =
                    format!("Try again, name another site in PERC_MIRROR, or put the files in {}.", folder.display());
                return Err(Error::Download { file: file.name.into(), causes: causes.join("; "), remedy });
            };
            Draft::new(&folder.join(file.name), &packed)?.publish()?;
        }
        Ok(folder)
    }

    /// The file's packed bytes, checked.
    fn download(&self, address: &str, file: &RemoteFile<'_>, observer: &mut dyn Observer) -> io::Result<Vec<u8>> {
        #[allow(deprecated, reason = "ring builds quickly, and public files need no post-quantum secrecy")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let config = ureq::Agent::config_builder()
            .tls_config(ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography).build())
            .timeout_resolve(Some(self.patience))
            .timeout_connect(Some(self.patience))
            .timeout_per_read(Some(self.patience));
        let body = config.build().new_agent().get(address).call().map_err(ureq::Error::into_io)?.into_body();
        let total = body.content_length().unwrap_or(file.bytes);
        // Packing adds little at worst, so this bounds what a server can make us hold.
        let mut body = body.into_reader().take(2 * file.bytes + 1024);
        let mut packed = Vec::new();
        while body.by_ref().take(1 << 16).read_to_end(&mut packed)? > 0 {
            observer.notify(Event::Download { file: file.name, received: packed.len() as u64, total });
            observer.proceed().map_err(io::Error::other)?;
        }
        if !packed.starts_with(&[0x1f, 0x8b]) {
            return Err(io::Error::other(format!(
                "the answer is {}, not a gzip file",
                Format::of(&packed).describe().0
            )));
        }
        let mut contents = Vec::new();
        MultiGzDecoder::new(&packed[..]).take(file.bytes + 1).read_to_end(&mut contents)?;
        if sha256(&contents) == file.sha256 { Ok(packed) } else { Err(io::Error::other("its checksum is wrong")) }
    }
}

fn sha256(contents: &[u8]) -> String {
    Sha256::digest(contents).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests;
