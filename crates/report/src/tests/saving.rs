//! Saving a report to a directory that already holds results.

use super::build_special_label_report;
use crate::Report;
use nmf_core::Error;
use std::fs;
use tempfile::TempDir;

#[test]
fn conflicting_results_are_moved_to_a_backup_directory() {
    let directory = TempDir::new().unwrap();
    let path = |name: &str| directory.path().join(name);
    let first = Report { files: vec![("draws.npy".into(), vec![1, 2, 3])], ..build_special_label_report() };
    let page = fs::read(first.save(directory.path(), &[]).unwrap().page).unwrap();

    fs::write(path("odd.html"), &page[..100]).unwrap();
    assert_eq!(
        first.save(directory.path(), &[]).unwrap().backup_directory,
        None,
        "a truncated file is overwritten without a backup"
    );

    let saved =
        build_special_label_report().with_setting("rank", 2usize).save(directory.path(), &[]).unwrap();
    assert_eq!(saved.backup_directory, Some(path("earlier/odd-1")));
    assert_eq!(fs::read(path("earlier/odd-1/odd.html")).unwrap(), page);
    assert!(path("earlier/odd-1/draws.npy").exists() && !path("draws.npy").exists());
    assert!(path("earlier/odd-1/odd-table.csv").exists() && path("odd-table.csv").exists());
    assert_ne!(fs::read(saved.page).unwrap(), page);
}

#[test]
fn a_row_shorter_than_its_header_is_an_error_and_nothing_is_written() {
    let directory = TempDir::new().unwrap();
    let mut report = build_special_label_report();
    report.results.rows[0].pop();
    assert!(matches!(report.save(directory.path(), &[]), Err(Error::Data(_))));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}
