//! Delimited text.

use super::{assert_rejected, gzip, read, to_rows, write_file};
use nmf_exact::rational::ratio;
use nmf_input::Options;
use nmf_numeric::matrix::Matrix;
use rand::RngExt;
use tempfile::TempDir;

const CLEAN: &str = "site,left,right\nOld Town,1200,3.5\nMill,7,0\nHarbour,25,8\n";
const VALUES: [[f64; 2]; 3] = [[1200.0, 3.5], [7.0, 0.0], [25.0, 8.0]];

#[test]
fn a_file_saved_in_other_ways_reads_the_same() {
    let semicolons = CLEAN.replace(',', ";");
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{FEFF}{CLEAN}").encode_utf16().flat_map(bytes).collect();
    let texts = [
        CLEAN.into(),
        semicolons.replace('.', ","),
        semicolons.replace('.', ",").replace("1200", "1\u{A0}200"),
        format!("sep=;\n{semicolons}"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', "   ").replace("Old Town", "\"Old Town\""),
        CLEAN.replace(',', "  ,  "),
        CLEAN.replace("3.5", "\"3,5\""),
        CLEAN.replace("3.5", "7/2").replace("1200", "1.2e+03"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.trim_end().into(),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        CLEAN.lines().map(|line| format!(",{line}\n")).collect(),
        format!("\u{FEFF}{CLEAN}"),
        format!("#{CLEAN}"),
        format!("{CLEAN}Total général,1232,11.5\n"),
        "site,left,right,Yhteensä\nOld Town,1200,3.5,1203.5\nMill,7,0,7\nHarbour,25,8,33\nYhteensä,1232,11.5,1243.5".into(),
        format!("Visits in 2024\n\n{CLEAN}"),
        format!("Visits,,\n,,\n{CLEAN}"),
        format!("# Exported: 2024-05-01\n# Rows: 3\n{CLEAN}# The end\n"),
        format!("{CLEAN}Total,1232,11.5\n"),
        "site,left,right,All\nOld Town,1200,3.5,1203.5\nMill,7,0,7\nHarbour,25,8,33\nAll,1232,11.5,1243.5"
            .into(),
        "left\tright\nOld Town\t1200\t3.5\nMill\t7\t0\nHarbour\t25\t8\n".into(),
    ];
    let (start, end) = CLEAN.split_at(20);
    let binary = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), [gzip(start), gzip(end)].concat()];
    for content in texts.map(String::into_bytes).into_iter().chain(binary) {
        let shown = String::from_utf8_lossy(&content);
        let dataset = read(&content).unwrap_or_else(|message| panic!("{message}\n{shown}"));
        assert_eq!(to_rows(&dataset), VALUES, "{shown}");
        assert_eq!(dataset.rows.0.clone().unwrap(), ["Old Town", "Mill", "Harbour"], "{shown}");
        assert_eq!(dataset.cols.0.clone().unwrap(), ["left", "right"], "{shown}");
    }
}

#[test]
fn labels_are_found_where_r_and_pandas_put_them() {
    for (text, row, col) in [
        ("5,2\n0,0\n3,4", "3", "2"),
        ("a,b\n5,2\n0,0\n3,4", "3", "b"),
        ("g1,5,2\ng2,0,0\ng3,3,4", "g3", "2"),
        ("\"\",\"a\",\"b\"\n\"1\",5,2\n\"2\",0,0\n\"7\",3,4", "7", "b"),
        ("\"V1\" \"V2\"\n\"1\" 5 2\n\"2\" 0 0\n\"3\" 3 4", "3", "V2"),
        ("\"10\",\"20\"\n5,2\n0,0\n3,4", "3", "20"),
        (",0,1\n0,5,2\n1,0,0\n2,3,4", "2", "1"),
        (",2019,2020\nx,5,2\ny,0,0\nz,3,4", "z", "2020"),
        ("type,context,a,b\nC>A,x,5,2\nC>A,y,0,0\nC>G,x,3,4", "C>G x", "b"),
        ("day,a,b\n2024-01-01,5,2\n2024-01-02,0,0\n03.01.2024,3,4", "03.01.2024", "b"),
        ("g\ta\tb\nday 1\t5\t2\nNA\t0\t0\n#3\t3\t4", "#3", "b"),
        ("g,a,b\nx,5,2\n5\" disk,0,0\n\"one, \"\"two\"\"\nthree\",3,4", "one, \"two\"\nthree", "b"),
        ("# saved by numpy\n5.0e+00 2.0e+00\n0.0e+00 0.0e+00\n3.0e+00 4.0e+00", "3", "2"),
    ] {
        let dataset = read(text).unwrap_or_else(|message| panic!("{message}\n{text}"));
        assert_eq!(to_rows(&dataset), [[5.0, 2.0], [0.0, 0.0], [3.0, 4.0]], "{text}");
        assert_eq!((dataset.rows.name(2), dataset.cols.name(1)), (row.into(), col.into()), "{text}");
    }
}

#[test]
fn small_regular_matrices_are_not_taken_for_labels() {
    for (text, shape) in [
        ("7", (1, 1)),
        ("1,2,3", (1, 3)),
        ("1\n2\n3\n4", (4, 1)),
        ("0,1\n1,0", (2, 2)),
        ("0,1,2\n3,4,5", (2, 3)),
        ("1,2,3,4\n2,4,6,8\n3,6,9,12\n4,8,12,16", (4, 4)),
    ] {
        assert_eq!(read(text).map(|dataset| dataset.matrix.shape()), Ok(shape), "{text}");
    }
}

#[test]
fn long_form_is_sparse_and_sums_repeated_entries() {
    let indexed = ",from,to,count\n0,b,x,1\n1,a,y,2\n2,b,y,3\n3,b,x,4";
    for text in ["from,to,count\nb,x,1\na,y,2\nb,y,3\nb,x,4", "b\tx\t1\na\ty\t2\nb\ty\t3\nb\tx\t4", indexed] {
        let dataset = read(text).unwrap();
        assert!(matches!(dataset.matrix, Matrix::Sparse(_)));
        assert_eq!(to_rows(&dataset), [[5.0, 3.0], [0.0, 2.0]]);
        assert_eq!(dataset.rows.0.clone().unwrap(), ["b", "a"]);
    }
}

#[test]
fn an_invalid_cell_or_line_is_rejected_with_its_location() {
    let late = format!("{}3,x\n", "1,2\n".repeat(500));
    for (text, expected_message) in [
        ("1,2\n,4", "line 2, column 1: the empty cell"),
        ("1,2\n3,", "line 2, column 2: the empty cell"),
        ("1,\n3,4", "line 1"),
        ("g,a,b\nx,1,2\ny,-3,4", "line 3, column 2 (`y`, `a`): `-3` is negative"),
        ("1,x,3\n4,5,6", "line 1, column 2: `x`"),
        ("1,2\n3,1e999", "line 2, column 2: `1e999` is not a finite"),
        ("a,b\n5%,2\n7%,4", "line 2, column 1 (`a`): `5%` is not a number"),
        ("1,2\n3,4,5\n6,7", "line 2 has 3 fields"),
        ("1,2,3\n4,5\n6,7,8", "line 2 has 2 fields"),
        ("g1,5\ng2,1,2,3\ng3,4,5,6", "line 1 has 2 fields"),
        ("g,a\n\"x,1\ny,2", "line 2 opens a quote"),
        (&late, "line 501, column 2"),
        ("a,b,c\n", "no numbers"),
        ("", "empty"),
        ("PK\x03\x04", "zip archive is truncated"),
        ("{\"id\": null, \"format\": \"Biological Observation Matrix 1.0.0\"}", "BIOM"),
    ] {
        assert_rejected(read(text), expected_message);
    }
}

#[test]
fn require_counts_rejects_non_integers_and_a_zero_matrix() {
    let message = |text| read(text).unwrap().require_counts().unwrap_err().to_string();
    assert!(message("0.867,0.13\n1,2").starts_with("row 1, column 1 holds 0.867"));
    assert!(message("g,a,b\nx,1,2\ny,3,1e20").starts_with("row 2 (`y`), column 2 (`b`) holds 1e20"));
    assert!(message("0,0\n0,0").contains("every entry is zero"));
    assert!(read("3.0,1e+05\n1,2").unwrap().require_counts().is_ok());
}

#[test]
fn an_exact_reading_keeps_every_digit() {
    let directory = TempDir::new().unwrap();
    let path = write_file(&directory, "x.csv", "g;a;b\nx;0,1;1/3\ny;2;1e-2\n");
    let (_, exact) =
        nmf_input::read_exact(&path, &Options { transpose: true, ..Options::default() }).unwrap();
    assert_eq!(exact.as_slice().unwrap(), [ratio(1, 10), ratio(2, 1), ratio(1, 3), ratio(1, 100)]);
    let rounded = write_file(&directory, "x.mtx", "%%MatrixMarket matrix array real general\n1 1\n0.1\n");
    assert!(nmf_input::read_exact(&rounded, &Options::default()).unwrap_err().to_string().contains("0.1"));
}

#[test]
fn line_terminators_may_straddle_a_block_boundary() {
    // One of the five paddings puts each byte of a line, CR and LF too, last in a block.
    for padding in 0..5 {
        let text = format!("{}{}x,1", " ".repeat(padding), "1,2\r\n".repeat(30_000));
        assert_rejected(read(text), "line 30001, column 1");
    }
}

#[test]
fn long_lines_read_as_the_standard_library_reads_their_fields() {
    let mut rng = nmf_numeric::create_rng(1, "fields", &[]);
    let mut field = || {
        let digits: String = (0..rng.random_range(1..22)).map(|_| rng.random_range('0'..='9')).collect();
        match rng.random_range(0..8) {
            0 => format!("0.{digits}"),
            1 => format!("{digits}e-3"),
            2 => format!(" {digits}"),
            3 => digits[..digits.len().min(2)].into(),
            4 => format!("{}.{digits}", rng.random_range(0..1u64 << 30) >> rng.random_range(0..30)),
            5 => (rng.random::<f64>() * 100.0).to_string(),
            6 => ["0.0", "5.", ".5", "0.5", "16777217.00000000186"][rng.random_range(0..5)].into(),
            _ => digits,
        }
    };
    let mut table: Vec<Vec<String>> = (0..400).map(|_| (0..150).map(|_| field()).collect()).collect();
    let text = |table: &[Vec<String>]| table.iter().map(|row| row.join(",") + "\n").collect::<String>();
    let parsed =
        |row: &Vec<String>| row.iter().map(|field| field.trim().parse().unwrap()).collect::<Vec<f64>>();
    assert_eq!(to_rows(&read(text(&table)).unwrap()), table.iter().map(parsed).collect::<Vec<_>>());
    // `:` and `/` lie next to the digits in ASCII.
    for malformed in ["1:", "/1", "", "-1", "1é", "inf", "1.2.3", "1.2x", "."] {
        table[30][70] = malformed.into();
        assert_rejected(read(text(&table)), "line 31, column 71");
    }
}
