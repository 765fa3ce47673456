//! Where the rows of one part are, and which reader takes them.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::format::Format;
use super::image_folder::ImageFolder;
use super::input::{Input, STDIN, SharedFile, damaged};
use super::options::Request;
use super::pairs::{self, Pair};
use super::{Batches, ReadOptions, arrays, digits, guarded, images, limits, parquet, text, xlsx};
use crate::encode::{Data, Part};
use crate::locks::locked;
use crate::wording::{listed, quoted};
use crate::{Error, Result};

/// The extensions of the files that may be a folder's table.
const TABLES: [&str; 10] = ["csv", "tsv", "tab", "data", "test", "parquet", "xlsx", "npz", "svm", "libsvm"];

pub enum Place {
    Digits,
    Arrays(Pair),
    Archive(SharedFile, Pair),
    Workbook(SharedFile),
    Images(ImageFolder),
    /// A file or a stream. What was opened to learn its format is kept, since a pipe can be opened only once.
    File(PathBuf, Mutex<Option<Box<Input>>>),
    /// Parquet files whose rows follow each other.
    Shards(Vec<PathBuf>),
}

/// The parts at a path.
pub fn find(path: &Path, options: &ReadOptions) -> Result<Vec<(Part, Place)>> {
    if path != Path::new(STDIN) && path.is_dir() {
        return in_folder(path, options);
    }
    let input = Input::open(path, options)?;
    let place = match input.format {
        Format::Zip => return in_archive(input.into_file()?, options),
        Format::Idx | Format::Npy if path.is_file() => Place::Arrays(pairs::around(path)?),
        Format::Image if input.is_plain_file() => Place::Images(ImageFolder::of_files(vec![path.into()])),
        _ => Place::File(path.into(), Mutex::new(Some(input.into()))),
    };
    Ok(vec![(Part::Training, place)])
}

fn in_folder(folder: &Path, options: &ReadOptions) -> Result<Vec<(Part, Place)>> {
    let pairs = pairs::in_folder(folder)?;
    if !pairs.is_empty() {
        return Ok(pairs.into_iter().map(|(part, pair)| (part, Place::Arrays(pair))).collect());
    }
    let albums = ImageFolder::in_folder(folder)?;
    // A stray image beside a table is no data set.
    let tables = if albums.iter().any(|(_, image_folder)| image_folder.has_classes()) {
        Vec::new()
    } else {
        tables_in(folder, options)?
    };
    if albums.is_empty() && tables.is_empty() {
        let remedy = "It should hold PNG, JPEG or BMP images in a folder for each class, tables named like \
                      train.csv, or arrays named like train-images-idx3-ubyte and train-labels-idx1-ubyte.";
        return Err(Error::file(folder, "holds no images, tables or arrays", remedy));
    }
    Ok(if tables.is_empty() {
        albums.into_iter().map(|(part, image_folder)| (part, Place::Images(image_folder))).collect()
    } else {
        tables
    })
}

/// The tables in a folder, or in its folder `data`, as on Hugging Face.
fn tables_in(folder: &Path, options: &ReadOptions) -> Result<Vec<(Part, Place)>> {
    let has_extension = |path: &PathBuf, extensions: &[&str]| {
        pairs::words(path).last().is_some_and(|last| extensions.contains(&last.as_str()))
    };
    let is_table = |path: &PathBuf| {
        has_extension(path, &TABLES)
            && path.is_file()
            && path.file_name().is_some_and(|name| !name.to_string_lossy().starts_with(['.', '~']))
    };
    let nested = pairs::entries(&folder.join("data")).unwrap_or_default();
    let files: Vec<PathBuf> = pairs::entries(folder)?.into_iter().chain(nested).filter(is_table).collect();
    let of_part = |part| files.iter().filter(|file| pairs::part_of(file) == part).cloned().collect::<Vec<_>>();
    let training =
        Some(of_part(Some(Part::Training))).filter(|files| !files.is_empty()).unwrap_or_else(|| of_part(None));
    let mut parts = Vec::new();
    for (part, files) in [
        (Part::Training, training),
        (Part::Validation, of_part(Some(Part::Validation))),
        (Part::Test, of_part(Some(Part::Test))),
    ] {
        match &files[..] {
            [] => {}
            [only] => parts.extend(find(only, options)?.into_iter().map(|(own, place)| (own.max(part), place))),
            _ if files.iter().all(|file| has_extension(file, &["parquet"])) => parts.push((part, Place::Shards(files))),
            [one, other, ..] => {
                let problem = format!("holds several tables, such as {} and {}", one.display(), other.display());
                return Err(Error::file(folder, problem, "Give the one that you mean."));
            }
        }
    }
    Ok(parts)
}

fn in_archive(file: SharedFile, options: &ReadOptions) -> Result<Vec<(Part, Place)>> {
    let archive = zip::ZipArchive::new(BufReader::new(file.clone())).map_err(|cause| damaged(&file.path, cause))?;
    if !options.allow_large {
        let sizes = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok()).map(|entry| entry.size());
        limits::check_growth(&file.path, file.length, sizes.fold(0, u64::saturating_add))?;
    }
    let names: Vec<PathBuf> = archive.file_names().flatten().map(|name| name.as_ref().into()).collect();
    if names.iter().any(|name| name.ends_with("workbook.xml")) {
        return Ok(vec![(Part::Training, Place::Workbook(file))]);
    }
    let arrays: Vec<PathBuf> =
        names.into_iter().filter(|name| name.extension().is_some_and(|end| end == "npy")).collect();
    let pairs = pairs::in_archive(&file.path, &arrays)?;
    if pairs.is_empty() {
        let keys = listed(arrays.iter().map(|name| quoted(&name.with_extension("").to_string_lossy())), 10);
        return Err(if arrays.is_empty() {
            Error::file(
                &file.path,
                "is a zip archive, but neither xlsx nor npz",
                "Unpack it, and give what it holds. Save an OpenDocument sheet as xlsx.",
            )
        } else {
            Error::file(
                &file.path,
                format!("its arrays, {keys}, do not say which holds the inputs"),
                "Name them x and y, or like x_train and y_test.",
            )
        });
    }
    Ok(pairs.into_iter().map(|(part, pair)| (part, Place::Archive(file.clone(), pair))).collect())
}

impl Place {
    /// Every file that it reads.
    pub fn files(&self) -> Vec<&Path> {
        match self {
            Self::Digits => Vec::new(),
            Self::Arrays(Pair { inputs, labels }) => [inputs].into_iter().chain(labels).map(PathBuf::as_path).collect(),
            Self::Archive(file, _) | Self::Workbook(file) => vec![&file.path],
            Self::Images(ImageFolder { files, .. }) | Self::Shards(files) => {
                files.iter().map(PathBuf::as_path).collect()
            }
            Self::File(path, _) => vec![path],
        }
    }

    pub fn batches<'a>(&'a self, request: Request<'a>) -> Result<Batches<'a>> {
        let open = move |path: &Path| Input::open(path, request.options);
        let whole = match self {
            Self::Digits => digits::read(),
            Self::Arrays(pair) => arrays::read_files(pair, request.options),
            Self::Archive(file, pair) => arrays::read_entries(file, pair),
            Self::Workbook(file) => guarded(&file.path, || xlsx::read(file, request)),
            Self::Images(image_folder) => Ok(image_folder.read()),
            Self::File(path, opened) => {
                let opened = locked(opened).take();
                return read(opened.map_or_else(|| open(path), |input| Ok(*input))?, request);
            }
            Self::Shards(files) => {
                let shard = move |path: &PathBuf| {
                    open(path).and_then(|input| read(input, request)).unwrap_or_else(|error| once(Err(error)))
                };
                return Ok(Box::new(files.iter().flat_map(shard)));
            }
        };
        Ok(once(whole))
    }
}

fn once<'a>(data: Result<Data>) -> Batches<'a> {
    Box::new(std::iter::once(data))
}

fn read<'a>(mut input: Input, request: Request) -> Result<Batches<'a>> {
    let is_text =
        input.format == Format::Text || (input.format == Format::UnmarkedUtf16 && request.options.encoding.is_some());
    // Text that is streamed takes no more memory for being long.
    input.limited &= request.whole || !is_text;
    match input.format {
        _ if is_text => text::read(input, request),
        Format::Parquet => parquet::read(input.into_file()?, request),
        Format::Idx | Format::Npy => Ok(once(arrays::read_lone(input))),
        Format::Image => Ok(once(images::read_one(input))),
        _ => Err(input.unexpected()),
    }
}
