//! Saves a report as files in a directory. Conflicting files are moved to a backup, and never overwritten.

use super::lock::{DirectoryLock, STALE_TIMEOUT};
use super::{Cell, Format, Report, data, page, svg};
use crate::files::{Staged, create_subdirectory};
use nmf_core::{Error, Result, require_parameter};
use std::borrow::Cow;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// The locations of a saved report.
#[derive(Debug)]
pub struct SavedReport {
    /// The HTML page.
    pub page: PathBuf,
    /// The directory to which conflicting files were moved, if there were any.
    pub backup_directory: Option<PathBuf>,
}

/// A file's name and contents.
type OutputFile<'a> = (String, Cow<'a, [u8]>);

/// Runs `write` on an empty buffer, and returns the bytes. An I/O error, which occurs only for a table whose rows and
/// header differ in length, becomes a data error.
fn write_to_memory(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<Cow<'static, [u8]>> {
    let mut bytes = Vec::new();
    write(&mut bytes).map_err(|error| Error::data(format!("cannot render the report: {error}")))?;
    Ok(bytes.into())
}

impl Report {
    /// Builds the file name `NAME-STEM.EXTENSION`, where NAME is the report's name, so that several commands can share
    /// a directory. Unsafe characters of `stem` become `-`, and a number is appended if the name is in `taken`.
    fn choose_file_name(&self, stem: &str, extension: &str, taken: &[OutputFile]) -> String {
        let stem =
            stem.replace(|character: char| !character.is_alphanumeric() && !"._".contains(character), "-");
        let stem = stem.strip_prefix(&self.name).unwrap_or(&stem).trim_start_matches(['-', '_']);
        let stem = if stem.is_empty() { self.name.clone() } else { format!("{}-{stem}", self.name) };
        let numbered = (2..).map(|number| format!("{stem}-{number}.{extension}"));
        let mut names = std::iter::once(format!("{stem}.{extension}")).chain(numbered);
        names.find(|name| taken.iter().all(|(other, _)| other != name)).expect("the numbers do not end")
    }

    /// Renders every file of the report. The first is the JSON file, which lists the others.
    fn render_files(&self) -> Result<Vec<OutputFile<'_>>> {
        let named = |extension: &str, bytes| (format!("{}.{extension}", self.name), bytes);
        let mut extra_meta =
            Vec::from_iter(self.command.as_deref().map(|text| ("command".into(), text.into())));
        let is_stamp = |(key, _): &&(String, Cell)| {
            (key == "version" || key == "seed")
                && self.results.columns.iter().all(|column| column.key != *key)
        };
        let constants: Vec<_> = self.meta.iter().filter(is_stamp).chain(&extra_meta).cloned().collect();
        let document = self.flatten_sections();
        let mut files = vec![
            named("csv", write_to_memory(|out| data::write_csv(&self.results, &constants, out))?),
            named("md", write_to_memory(|out| document.write(Format::Markdown, out))?),
            named("tex", write_to_memory(|out| document.write(Format::Latex, out))?),
        ];
        for table in &self.attachments {
            files.push((
                self.choose_file_name(&table.name, "csv", &files),
                write_to_memory(|out| data::write_csv(table, &[], out))?,
            ));
        }
        for figure in self.all_figures() {
            let drawing = svg::render_svg(figure, &self.format_provenance());
            files.push((self.choose_file_name(&figure.name, "svg", &files), drawing.into_bytes().into()));
        }
        files.extend(self.files.iter().map(|(name, bytes)| (name.clone(), bytes.into())));
        files.push(named("html", page::render_page(self).into_bytes().into()));
        extra_meta
            .push(("files".into(), Cell::List(files.iter().map(|(name, _)| name.as_str().into()).collect())));
        files.insert(0, named("json", write_to_memory(|out| data::write_json(self, &extra_meta, out))?));
        Ok(files)
    }

    /// Writes the report to `directory` as JSON, CSV, Markdown, LaTeX and HTML, with its figures, attachments and
    /// files.
    ///
    /// If a file with one of their names has other contents and is not a truncated copy, the earlier report is moved to
    /// `earlier/NAME-N/`. It is an error if one of the `inputs` would be replaced.
    pub fn save(&self, directory: &Path, inputs: &[PathBuf]) -> Result<SavedReport> {
        let inputs: Vec<_> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_input =
            |name: &str| directory.join(name).canonicalize().is_ok_and(|path| inputs.contains(&path));
        let files = self.render_files()?;
        fs::create_dir_all(directory).map_err(Error::at_path(directory))?;
        let lock = DirectoryLock::acquire(directory, STALE_TIMEOUT)?;
        let mut has_conflict = false;
        let mut to_write = Vec::new();
        for file @ (name, bytes) in &files {
            let path = directory.join(name);
            lock.refresh();
            let existing = path.exists().then(|| fs::read(&path));
            if !matches!(&existing, Some(Ok(existing)) if existing == &**bytes) {
                require_parameter!(
                    !is_input(name),
                    "folder",
                    "{} is an input; choose another directory",
                    path.display()
                );
                // Overwriting a truncated copy loses nothing. An unreadable file, such as another user's, is kept.
                has_conflict |=
                    existing.is_some_and(|read| !read.is_ok_and(|existing| bytes.starts_with(&existing)));
                to_write.push(file);
            }
        }
        if has_conflict {
            to_write = files.iter().filter(|(name, _)| !is_input(name)).collect();
        }
        let staged = to_write.iter().map(|(name, bytes)| Staged::new(&directory.join(name), bytes));
        let staged = staged.inspect(|_| lock.refresh());
        let staged: Vec<_> = staged.collect::<Result<_>>()?;
        let mut backup_directory = None;
        if has_conflict {
            let listed = read_listed_files(&directory.join(&files[0].0));
            let names = listed.iter().chain(files.iter().rev().map(|(name, _)| name));
            backup_directory =
                Some(move_to_backup(directory, &self.name, names.filter(|name| !is_input(name)))?);
        }
        staged.into_iter().inspect(|_| lock.refresh()).try_for_each(Staged::commit)?;
        Ok(SavedReport { page: directory.join(format!("{}.html", self.name)), backup_directory })
    }
}

/// Reads `meta.files` from an earlier report's JSON file, without the names that have a directory part. The list is
/// empty if `json` cannot be read or parsed.
fn read_listed_files(json: &Path) -> Vec<String> {
    #[derive(serde::Deserialize)]
    struct ReportManifest {
        meta: ManifestMeta,
    }
    #[derive(serde::Deserialize)]
    struct ManifestMeta {
        files: Vec<String>,
    }
    let document =
        fs::read(json).ok().and_then(|bytes| serde_json::from_slice::<ReportManifest>(&bytes).ok());
    let names = document.into_iter().flat_map(|document| document.meta.files);
    names.filter(|name| Path::new(name).file_name().is_some_and(|plain| plain == name.as_str())).collect()
}

/// Moves those of `names` that exist to a new directory `earlier/STEM-N`, and returns its path.
fn move_to_backup<'a>(
    directory: &Path,
    stem: &str,
    names: impl Iterator<Item = &'a String>,
) -> Result<PathBuf> {
    let mut candidates = (1..).map(|number| Path::new("earlier").join(format!("{stem}-{number}")));
    let unused = candidates.find(|path| !directory.join(path).exists()).expect("the numbers do not end");
    let backup_directory = create_subdirectory(directory, &unused)?;
    for name in names.filter(|name| directory.join(name).is_file()) {
        fs::rename(directory.join(name), backup_directory.join(name))
            .map_err(Error::at_path(&backup_directory))?;
    }
    Ok(backup_directory)
}
