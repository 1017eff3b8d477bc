//! Small files in the layouts of everyday tools, from `tests/cases`.

use super::{assert_rejected, get_shape_and_total, gzip, read, read_case};
use nmf_input::Options;

/// A file, its shape and total, its first row label and text that its notes must contain.
type FileCase = (&'static str, (usize, usize), f64, &'static str, &'static str);

const CASES: [FileCase; 24] = [
    ("featurecounts.txt", (7, 5), 1384.0, "INVG00073284", "`Strand`, `Length` left out"),
    ("featurecounts_exons.txt", (7, 5), 1384.0, "INVG00062718", "`Strand`, `Length` left out"),
    ("htseq.tsv", (7, 5), 1257.0, "INVG00209281", "`__no_feature`"),
    ("htseq_header.tsv", (7, 5), 1257.0, "INVG00026485", "`__no_feature`"),
    ("symbol_entrez.tsv", (7, 5), 1321.0, "PILE1", "`Entrez_Gene_Id` left out"),
    ("ratings.csv", (7, 5), 81.0, "1", "absent pairs read as zero"),
    ("ratings_timestamp.csv", (7, 5), 81.0, "1", "`timestamp` left out"),
    ("docword.txt", (7, 5), 1108.0, "1", "positions"),
    ("long_totals.csv", (7, 5), 1268.0, "dikidi", "the column `Total` left out"),
    ("subtotals.csv", (7, 5), 1173.0, "zutaku", "`Subtotal`, `Total` left out"),
    ("remarks.csv", (7, 5), 1173.0, "zutaku", "`remarks` left out"),
    ("pandas_two_levels.csv", (7, 5), 1173.0, "DIBA1", "header on lines 1 to 3"),
    ("sheet_title.xlsx", (7, 5), 1173.0, "zutaku", "title lines"),
    ("otu_taxonomy.tsv", (7, 5), 1613.0, "OTU_507", "`taxonomy` left out"),
    ("gct_1_2.gct", (7, 5), 1099.0, "INVG00234118", "`Description` left out"),
    ("gct_1_3.gct", (7, 5), 1099.0, "INVG00198739", "`symbol`, `entrez` left out"),
    ("tenx_antibodies", (7, 5), 1267.0, "INVG00092012 BOKE1", "`Antibody Capture` left out"),
    ("tenx_macos", (7, 5), 1267.0, "INVG", "labelled from features"),
    ("tenx_h5.h5", (7, 5), 1267.0, "INVG", "10x HDF5"),
    ("h5ad_dense.h5ad", (7, 5), 1267.0, "REBE1", "AnnData"),
    ("h5ad_csr.h5ad", (7, 5), 1267.0, "ZISA1", "AnnData"),
    ("scipy_csr.npz", (7, 5), 1324.0, "1", "SciPy"),
    ("savez.npz", (7, 5), 1324.0, "1", "NumPy"),
    ("float16.npy", (7, 5), 331.0, "1", "f2"),
];

#[test]
fn each_case_has_the_expected_shape_total_label_and_note() {
    for (name, shape, total, label, expected_note) in CASES {
        let dataset = nmf_input::read(&[format!("../../tests/cases/{name}")], &Options::default()).unwrap();
        assert_eq!((dataset.matrix.shape(), dataset.matrix.total()), (shape, total), "{name}");
        assert!(dataset.rows.name(0).starts_with(label), "{name}: {}", dataset.rows.name(0));
        assert!(dataset.reading.join("; ").contains(expected_note), "{name}: {:?}", dataset.reading);
    }
}

#[test]
fn text_reads_the_same_after_a_spreadsheet_has_saved_it() {
    let is_text = |name: &str| [".txt", ".tsv", ".csv", ".gct"].iter().any(|end| name.ends_with(end));
    for (name, shape, total, ..) in CASES.into_iter().filter(|case| is_text(case.0)) {
        let text = std::fs::read_to_string(format!("../../tests/cases/{name}")).unwrap();
        let delimiter = b"\t, ".iter().find(|byte| text.as_bytes().contains(byte)).unwrap();
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(*delimiter).has_headers(false).flexible(true);
        let records: Vec<_> = reader.from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
        let width = records.iter().map(csv::StringRecord::len).max().unwrap();
        for (delimiter, style) in [(b',', csv::QuoteStyle::Necessary), (b';', csv::QuoteStyle::Always)] {
            let mut builder = csv::WriterBuilder::new();
            builder.delimiter(delimiter).quote_style(style).terminator(csv::Terminator::CRLF);
            let mut writer = builder.from_writer(b"\xEF\xBB\xBF".to_vec());
            for record in &records {
                writer.write_record(record.iter().chain(std::iter::repeat("")).take(width)).unwrap();
            }
            let dataset =
                read(writer.into_inner().unwrap()).unwrap_or_else(|message| panic!("{name}: {message}"));
            assert_eq!((dataset.matrix.shape(), dataset.matrix.total()), (shape, total), "{name}");
        }
    }
}

#[test]
fn a_gct_description_is_not_part_of_the_label() {
    let dataset = read_case("description.gct", &Options::default()).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((3, 3), 37.0));
    assert_eq!(dataset.rows.0.clone().unwrap(), ["g1", "g2", "g3"]);
    let joined = read_case("description.gct", &Options { label_columns: Some(2), ..Options::default() });
    assert_eq!(joined.unwrap().rows.name(0), "g1 na");
}

#[test]
fn gct_annotations_may_outnumber_the_sampled_lines() {
    let dataset = read_case("annotations.gct", &Options::default()).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((3, 3), 37.0));
    for count in [196, 197, 198, 1000] {
        let annotations = "batch\t7\t8\n".repeat(count);
        let text = format!("#1.3\n2\t2\t0\t{count}\nid\ts1\ts2\n{annotations}g1\t5\t2\ng2\t3\t4\n");
        assert_eq!(get_shape_and_total(&read(text).unwrap()), ((2, 2), 14.0));
    }
}

#[test]
fn zero_padding_after_a_gzip_member_is_ignored() {
    let dataset = read_case("padded.csv.gz", &Options::default()).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((4, 3), 52.0));
    let members = [gzip("5,2\n"), vec![0; 100_000], gzip("3,4\n"), vec![0]].concat();
    assert_eq!(get_shape_and_total(&read(members).unwrap()), ((2, 2), 14.0));
    assert_rejected(read([gzip("5,2\n"), b"\0\0not a gzip member".into()].concat()), "damaged");
}

#[test]
fn index_value_pairs_are_rejected_by_format_name() {
    let message = read_case("docs.ldac", &Options::default()).unwrap_err();
    assert!(message.contains("LDA-C") && message.len() < 200, "{message}");
    assert_rejected(read("# comment\n-1 1:0.5 7:2\n+1 2:1\n"), "SVMlight");
}
