//! The flag that an error suggests is pasted into the command, and must give the right reading.

use super::fixtures::build_unmerged_workbook;
use super::{assert_rejected, read_all};
use crate::support;
use nmf_verify::input::Options;

/// Adds each suggested flag in turn, checking that the error named it. Returns `[rows, cols, total]`.
#[track_caller]
pub fn apply_suggestions(content: &[u8], suggestions: &[&str]) -> [f64; 3] {
    let (mut flags, shown) = (Vec::new(), String::from_utf8_lossy(content));
    let run = |flags: &[String]| {
        let mut command = support::create_command();
        command.args(["inspect", "-", "--format", "json"]).args(flags).write_stdin(content).output().unwrap()
    };
    for suggestion in suggestions {
        let rejection = run(&flags);
        let message = String::from_utf8_lossy(&rejection.stderr);
        assert!(
            rejection.status.code() == Some(2) && message.contains(suggestion),
            "{suggestion}: {message}\n{shown}"
        );
        flags.extend(shlex::split(suggestion).unwrap());
    }
    let output = run(&flags);
    assert!(output.status.success(), "{}\n{shown}", String::from_utf8_lossy(&output.stderr));
    let result = &serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["results"][0];
    ["rows", "cols", "total"].map(|key| result[key].as_f64().unwrap())
}

#[test]
fn suggested_flags_resolve_ambiguous_layouts() {
    let shuffled: String = (0..30)
        .map(|index| format!("{} {} {}\n", index * 7 % 6 + 11, index * 3 % 5 + 40, index / 16))
        .collect();
    for (text, flags) in [
        ("site,2019,2020\nMill,5,2\nHarbour,3,4", "--header yes"),
        ("name,1043,887\nanna,5,2\nmark,3,4", "--header yes"),
        ("plant,1043,887\nfern,5,2\nmoss,3,4", "--header yes"),
        ("clone,7,3\nAB1,5,2\nCD4,3,4", "--header yes"),
        ("Gene,5,2\nMill,3,4", "--header no"),
        ("0,1,2\n5,2,0\n3,4,0", "--header yes"),
        ("2019,2020\n5,2\n3,4", "--header yes"),
        ("x,10,20\na,5,2\nb,3,4", "--header yes"),
        ("aa,1/1,1/2\nbb,5,2\ncc,3,4", "--header yes"),
        ("g,1,2,X\nx,5,2,0\ny,3,4,0", "--header yes"),
        ("id,a,b,c\n907,5,2,0\n311,3,4,0", "--label-columns 1"),
        ("id,symbol,a,b\n907,A,5,2\n311,B,3,4", "--label-columns 1"),
        ("time,a,b,c\n5,2,0,0\n3,4,0,0", "--label-columns 0"),
        ("plot,a,b\n907,5,2\n311,3,0\n452,4,0", "--label-columns 1"),
        ("1,5,0\n2,2,0\n3,3,0\n4,4,0", "--label-columns 1"),
        ("season,a,b\n2008/09,5,2\n2009/10,3,4", "--label-columns 1"),
        ("ppm,a\n16,5\n14,0\n12,2\n10,0\n8,3\n6,0\n4,4\n2,0", "--label-columns 1"),
        ("site,year,a,b\nx,2001,5,2\nx,2002,3,4", "--label-columns 2"),
        ("year,month,a,b\n2001,1,5,2\n2001,2,3,4", "--label-columns 2"),
        (",Unnamed: 0,a,b\n0,0,5,2\n1,1,3,4", "--label-columns 2"),
        ("chr1\t10\t90\t5\t2\nchr1\t95\t99\t3\t4", "--label-columns 3"),
        (",10,20\n7,5,2\n9,3,4", "--header yes --label-columns 1"),
        ("a b\n70 5 2\n90 3 4", "--header yes --label-columns 1"),
        ("Visits\n5,2\n3,4", "--skip 1"),
        ("2,2\ng,a,b\nx,5,2\ny,3,4", "--skip 1"),
        ("Visits,,\nx1,5,2\nx2,3,4", "--skip 1"),
        (",a,b\n,1,2\nx,5,2\ny,3,4", "--skip 1"),
        ("buyer,film,rating\n1,7,5\n2,7,9", "--layout long"),
        ("pond,season,visits\nMill,2019,5\nMill,2020,9", "--layout long"),
        ("from,to,count\nMill,x,5\nmill,y,9", "--layout long"),
        ("from,to,count\nCaf\u{E9},x,5\nCafe\u{301},y,9", "--layout long"),
        (&shuffled, "--layout long"),
        ("7\t3\t5\t881250949\n2\t3\t9\t891717742", "--layout long --drop-columns 4"),
        ("doc,word,n,tf,idf\nx,a,5,0.7,1\nx,b,2,0.3,1\ny,a,7,1,1", "--layout long --drop-columns tf,idf"),
        ("id,symbol,s,n\nE1,A,u,5\nE1,A,v,2\nE2,B,u,7", "--layout long --drop-columns symbol"),
        ("id,symbol,s\nE1,A,5\nE2,B,2\nE3,C,7", "--layout wide"),
    ] {
        assert_eq!(apply_suggestions(text.as_bytes(), &[flags])[2], 14.0, "{text}");
    }
}

#[test]
fn suggested_flags_resolve_number_formats_and_encodings() {
    for (text, flags, total) in [
        (&b"1,200\t3\n4\t5"[..], "--decimal point", 1212.0),
        (b"\"1,200.5\",3\n4,5", "--decimal point", 1212.5),
        (b"1.200;3\n4;5", "--decimal comma", 1212.0),
        (b"1.200\t3\n4\t5", "--decimal comma", 1212.0),
        (b"1.200;3,5\n4;5", "--decimal comma", 1212.5),
        (b"g,a,b\nx,5,\ny,-,4", "--blank zero", 9.0),
        (b"5:2\n3:4", "--delimiter :", 14.0),
        (b"site,a\nCaf\xE9,1\n", "--encoding windows-1252", 1.0),
        (b"1\0,\x002\0", "--encoding utf-16le", 3.0),
    ] {
        assert_eq!(apply_suggestions(text, &[flags])[2], total);
    }
}

#[test]
fn an_ambiguous_row_or_column_can_be_dropped_or_kept() {
    for (text, names, kept) in [
        ("g,Length,a,b\nx,30,5,2\ny,20,3,4", "columns Length", 64.0),
        ("g,a,b,Length\nx,5,2,30\ny,3,4,20", "columns Length", 64.0),
        ("g,Start,End,a,b\nx,1,9,5,2\ny,2,8,3,4", "columns Start,End", 34.0),
        ("g,Chr,Start,End,Length,a,b\nx,c1,1,9,30,5,2\ny,c1,2,8,20,3,4", "columns Length", 64.0),
        ("g,size,kind,a,b\nx,30,u,5,2\ny,20,v,3,4", "columns size", 64.0),
        ("g,a,b,Total\nx,5,2,7\ny,3,4,8", "columns Total", 29.0),
        ("g,a,b\nx,5,2\ny,3,4\ntotal,1,0", "rows total", 15.0),
        ("g,a,b\nx,5,2\nSubtotal,4,2\ny,3,4", "rows Subtotal", 20.0),
        ("g,a,b\nx,5,2\ny,3,4\n\"Total, Ann's $x\",9,6", r"rows 'Total\, Ann'\''s $x'", 29.0),
        ("g,a,b\nx,5,2\ny,3,4\nSD,1,1", "rows SD", 16.0),
        ("g,s,n\nx,a,5\nx,Total,9\nx,b,2\ny,a,3\ny,b,4", "columns Total", 23.0),
        ("group,u,u\nrep,1,2\nx,5,2\ny,3,4", "rows rep", 17.0),
    ] {
        assert_eq!(
            apply_suggestions(text.as_bytes(), &[&format!("--drop-{names}")]),
            [2.0, 2.0, 14.0],
            "{text}"
        );
        assert_eq!(apply_suggestions(text.as_bytes(), &[&format!("--keep-{names}")])[2], kept, "{text}");
    }
    for (text, flags) in [
        ("g,a,b,seen\nx,5,2,2024-01-05\ny,3,4,2024-02-01", "--drop-columns seen"),
        ("g,a,b\nunit,kg,kg\nx,5,2\ny,3,4", "--drop-rows unit"),
        ("g,a,b\nx,5,2\nSouth region\ny,3,4", "--drop-rows 'South region'"),
        ("g,a,b\nx,5,2\ny,3,4\nTotal,8,#REF!", "--drop-rows Total"),
    ] {
        assert_eq!(apply_suggestions(text.as_bytes(), &[flags]), [2.0, 2.0, 14.0], "{text}");
    }
}

#[test]
fn suggested_flags_resolve_files_of_common_tools() {
    for (name, flags, expected) in [
        ("stale_total.csv", "--drop-rows Total", [7.0, 5.0, 1173.0]),
        ("pandas_two_levels_no_index_name.csv", "--drop-rows replicate", [7.0, 5.0, 1173.0]),
        ("empty_row_no_header.csv", "--skip 1", [6.0, 5.0, 1120.0]),
        ("empty_row_no_header.csv", "--blank missing", [7.0, 5.0, 1120.0]),
        ("savez_two.npz", "--layer train", [7.0, 5.0, 1324.0]),
    ] {
        assert_eq!(
            apply_suggestions(&std::fs::read(format!("tests/cases/{name}")).unwrap(), &[flags]),
            expected,
            "{name}"
        );
    }
    let lengths = b"g,bp,s1,s2\nu,900,5,2\nv,700,950,0\nw,800,1,3\nx,650,0,1\ny,999,4,4";
    assert_eq!(apply_suggestions(lengths, &["--drop-columns bp"]), [5.0, 2.0, 970.0]);
    let unknown = b"g,a,b,c\nx,5,2,0\ny,1,0,1\nz,3,4,1\nYhteensa,9,6,2";
    assert_eq!(apply_suggestions(unknown, &["--drop-rows Yhteensa"]), [3.0, 3.0, 17.0]);
    let book = build_unmerged_workbook(&[
        ("week 1", &[&["g", "a", "b"], &["x", "5", "2"], &["Total", "=B2", "=C2"]]),
        ("week 2", &[&["1"]]),
    ]);
    assert_eq!(apply_suggestions(&book, &["--sheet 'week 1'", "--drop-rows Total"]), [1.0, 2.0, 7.0]);
}

#[test]
fn label_columns_that_mix_numbers_and_text_are_counted() {
    let content = std::fs::read("tests/cases/mixed_labels.csv").unwrap();
    assert_eq!(apply_suggestions(&content, &["--label-columns 4"]), [12.0, 5.0, 1254.0]);
    for (text, flags) in [
        ("type,size,run,a,b\nx,1,5+,5,2\ny,2,5+,0,0\nz,5+,1,3,4", "--label-columns 3"),
        ("size,run,s1,s2\n1,0,5,2\n2,5+,0,0\n5+,1,3,4", "--label-columns 2"),
    ] {
        assert_eq!(apply_suggestions(text.as_bytes(), &[flags]), [3.0, 2.0, 14.0], "{text}");
    }
}

#[test]
fn layout_errors_name_a_flag_that_reads_the_file() {
    let filler = String::from_iter((0..300).map(|index| format!("x{index},0,,0\n")));
    let late_value = format!("g,a,,b\n{filler}y,5,7,9");
    let late_label = format!("g,size,a,b\n{}y,5+,5,9", filler.replace(",0,,", ",1,0,"));
    for (text, flags) in [
        (&*late_value, "--drop-columns 3"),
        (&late_label, "--label-columns 2"),
        ("g,a,b,depth\nx,5,2,1\ny,3,4,2\nz,0,0,deep", "--drop-columns depth"),
        ("g,a,b\nx,5,2\nchecked,1\ny,3,4", "--drop-rows checked"),
        ("g,gene_id\nx,5\ny,9", "--keep-columns gene_id"),
        ("site,plot,n\nx,a,5\nx,b,2\ny,,7", "--layout wide"),
    ] {
        assert_eq!(apply_suggestions(text.as_bytes(), &[flags])[2], 14.0, "{text}");
    }
}

#[test]
fn dropping_a_repeated_header_keeps_the_first() {
    let text = "gene,a,b\nx,5,2\nw,0,0\ngene,a,b\ny,3,4";
    assert_eq!(apply_suggestions(text.as_bytes(), &["--drop-rows gene"]), [3.0, 2.0, 14.0]);
    let options = Options { drop_rows: vec!["gene".into()], ..Options::default() };
    assert_eq!(read_all(&[text], &options).unwrap().cols.name(1), "b");
}

#[test]
fn a_header_without_values_is_an_error() {
    let options = Options { header: Some(true), ..Options::default() };
    assert_rejected(read_all(&["5,9"], &options), "--header no");
}
