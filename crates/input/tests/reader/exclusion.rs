//! Annotations and summaries are excluded, and data that resembles them is kept.

use super::{assert_rejected, get_shape_and_total, read, read_all, read_case, to_rows};
use nmf_input::{Blank, Options};

#[test]
fn annotations_and_summaries_are_excluded_and_reported() {
    for (text, expected_note) in [
        ("g,a,b,note\nx,5,2\ny,1,0,wet\nz,3,4", "`note`"),
        ("g,a,b,notes\nx,5,2,\ny,1,0,\nz,3,4,", "`notes`"),
        ("g,a,b,,\nx,5,2,,\ny,1,0,,check this\nz,3,4,,", "`5`"),
        ("x,5,2,k__A\ny,1,0,k__B\nz,3,4,k__C", "`4`"),
        ("a,b,g\n5,2,x\n1,0,y\n3,4,z\n9,6,Total", "row labels in column 3"),
        ("g,a,b\n,-,-\nx,5,2\ny,1,0\nz,3,4", "lines 1 to 2"),
        ("rating,userId,itemId\n5,1,7\n2,1,9\n1,2,7\n3,4,7\n4,4,9", "long form"),
        ("g,a,b,gene_id\nx,5,2,907\ny,1,0,311\nz,3,4,12", "`gene_id`"),
        ("chr,start,end,a,b\n1,0,9,5,2\n1,20,29,1,0\nX,0,9,3,4", "row labels in columns 1 to 3"),
        ("gene_id,a,b\n907,5,2\n311,1,0\n12,3,4", "row labels in column 1"),
        (
            "N_unmapped,90,90\nN_multimapping,9,9\nN_noFeature,4,8\nN_ambiguous,0,1\nA1BG,5,2\nZ,1,0\nCD4,3,4",
            "`N_unmapped`",
        ),
        ("g,a,b\nx,5,2\ny,1,0\nz,3,4\nno_feature,7,7\nambiguous,1,1", "`ambiguous`"),
        ("g,a,b\nTotal,9,6\nx,5,2\ny,1,0\nz,3,4", "`Total`"),
        ("g,a,b\nx,5,2\ny,1,0\nNorth Total,6,2\nz,3,4\nSouth Total,3,4\nGrand Total,9,6", "`North Total`"),
        ("g,Total,a,b\nSummer,7,5,2\nAll Saints,1,1,0\nz,7,3,4\nSum,15,9,6\nMean,5,3,2", "`Sum`, `Mean`"),
        ("g,s,n\nx,a,5\nTotal,a,9\nx,b,2\ny,a,1\nTotal,b,6\nz,a,3\nz,b,4", "`Total`"),
        ("g,s,n\nx,a,5\nx,b,2\ny,a,1\nz,a,3\nz,b,4\nTotal,,15", "`Total`"),
        ("doc,n,word\nx,5,a\nx,2,b\ny,1,a\nz,3,a\nz,4,b", "long form"),
        ("g,a,b\nx,5,2\ny,1,0\nz,3,4\nSource: the census,,\n* provisional", "`Source: the census`"),
        ("group,u,u\nrep,1,2\ngene,,\nx,5,2\ny,1,0\nz,3,4", "lines 1 to 3"),
        (",count,count\n,1,2\nx,5,2\ny,1,0\nz,3,4", "lines 1 to 2"),
        ("group,u,u\nconc,9,2\ngene,,\nx,5,2\ny,1,0\nz,3,4", "lines 1 to 3"),
        ("A1BG\t5\t2\nAAAS\t1\t0\nC1orf9\t3\t4", "no header"),
    ] {
        let dataset = read(text).unwrap_or_else(|message| panic!("{message}\n{text}"));
        assert_eq!(to_rows(&dataset), [[5.0, 2.0], [1.0, 0.0], [3.0, 4.0]], "{text}");
        assert!(dataset.reading.join("; ").contains(expected_note), "{:?}", dataset.reading);
    }
}

#[test]
fn a_subtotal_is_found_in_several_languages() {
    for name in [
        "Zwischensumme",
        "Gesamt",
        "Totaal",
        "Sous-total",
        "Toplam",
        "Razem",
        "Soma",
        "Итого",
        "小計",
        "Overall",
    ] {
        let text = format!("g,a,b\nx,5,2\ny,1,0\n{name},6,2\nz,3,4");
        assert_eq!(read(text).map(|dataset| dataset.matrix.total()), Ok(15.0), "{name}");
    }
}

#[test]
fn data_labelled_like_a_summary_is_kept() {
    for (text, shape) in [
        ("doc,end,length,start,total,word\nd1,0,1,0,1,9\nd2,2,0,0,0,7\nd3,0,0,1,1,8", (3, 5)),
        ("word,a,b\nall,1,2\nthe,50,70\ntotal,3,1\nsum,2,2\n__init__,1,0\nzoo,0,1", (6, 2)),
        ("place,series,a,b\nx,births total,5,2\ny,births total,1,0\nz,births total,9,9", (3, 2)),
        ("g,COVID,Summer,Total RNA,b\nx,1,2,3,9\ny,4,5,6,9", (2, 4)),
        ("g,a,a,b,b\nx,7,2,5,1\ny,1,0,3,3\nz,3,4,0,2", (3, 4)),
    ] {
        assert_eq!(read(text).map(|dataset| dataset.matrix.shape()), Ok(shape), "{text}");
    }
}

#[test]
fn a_description_is_found_at_the_end_of_a_very_wide_table() {
    let line = |label: &str, cell: &dyn Fn(usize) -> String, last: &str| {
        format!("{label},{},{last}\n", Vec::from_iter((0..1000).map(cell)).join(","))
    };
    let header = line("otu", &|col| format!("s{col}"), "lineage");
    let text = header + &line("x", &|_| "1".into(), "k__A") + &line("y", &|_| "2".into(), "k__B");
    let dataset =
        read_all(&[text], &Options { drop_columns: vec!["s500".into()], ..Options::default() }).unwrap();
    assert_eq!(
        (dataset.matrix.shape(), dataset.matrix.total(), &*dataset.cols.name(500)),
        ((2, 999), 2997.0, "s501")
    );
}

#[test]
fn rows_and_columns_are_dropped_by_name_or_position() {
    let options = |row: &str, column: &str| Options {
        drop_rows: vec![row.into()],
        drop_columns: vec![column.into()],
        ..Options::default()
    };
    for (text, row, column) in [
        ("g,a,q,b\nx,5,?!,2\ny,oops,1,0\nz,3,-1,4", "y", "q"),
        ("a\tq\tb\nx\t5\t9\t2\ny\t1\t1\t0\nz\t3\t9\t4", "y", "q"),
        ("g,s,n\nx,a,5\ny,q,1\nx,q,7\nx,b,2\nz,a,3\nz,b,4", "y", "q"),
        ("5,9,2\n1,1,0\n3,9,4", "2", "2"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 5\n1 1 5\n1 3 2\n2 2 1\n3 1 3\n3 3 4", "2", "2"),
    ] {
        assert_eq!(
            to_rows(&read_all(&[text], &options(row, column)).unwrap()),
            [[5.0, 2.0], [3.0, 4.0]],
            "{text}"
        );
        assert_rejected(read_all(&[text], &options(row, "typo")), "");
    }
    assert_rejected(read_all(&["g,a,b\nx,1,2\ny,3,4"], &options("w", "a")), "--drop-rows w matches no row");
}

#[test]
fn blanks_at_the_ends_of_lines_are_cells() {
    let options = Options { blank: Some(Blank::Zero), ..Options::default() };
    for text in ["g,a,b,c\nx,5,,\ny,,1,\nz,3,,4\nSource: us,,,", "5,,\n,1,\n3,,4", "x;5;;\ny;;1;\nz;3;-;4"] {
        let dataset = read_all(
            &[text],
            &Options { header: (!text.starts_with('g')).then_some(false), ..options.clone() },
        );
        assert_eq!(to_rows(&dataset.unwrap()), [[5.0, 0.0, 0.0], [0.0, 1.0, 0.0], [3.0, 0.0, 4.0]], "{text}");
    }
}

#[test]
fn declared_sizes_are_checked() {
    assert_rejected(read("#1.2\n3\t1\nName\tDescription\ta\nx\tX\t1\ny\tY\t2"), "declares 3 × 1");
    assert_rejected(read("2\n2\n3\n1 1 5\n2 2 1"), "declare 3 entries");
    assert_rejected(read("2\n2\n2\n1 1 5\n2 3 1"), "outside the 2 × 2");
}

#[test]
fn a_large_column_headed_like_the_others_is_data() {
    let dataset = read_case("deep_first_sample.csv", &Options::default()).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((30, 8), 2_496_689.0));
    let values = ["9000,5,2", "7000,1,0", "8000,3,4", "6500,0,1", "9900,4,4"];
    for header in
        ["s0,s1,s2", "Tumour1,normal1,normal2", "WT_liver,KO_liver,KO_lung", "A,B,C", "potA,potB,soil"]
    {
        let unlabelled = format!("{header}\n{}", values.join("\n"));
        let lines = values.iter().enumerate().map(|(index, line)| format!("g{index},{line}\n"));
        let labelled = format!("gene,{header}\n{}", String::from_iter(lines));
        for text in [labelled, unlabelled] {
            assert_eq!(
                read(&text).map(|dataset| get_shape_and_total(&dataset)),
                Ok(((5, 3), 40_424.0)),
                "{text}"
            );
        }
    }
}

#[test]
fn a_rare_word_is_data() {
    for word in ["total", "totals", "subtotal", "Total", "mean", "max", "gi"] {
        let by_rows = format!("word,a,b,c\nthe,9,8,7\ncat,1,0,2\nsat,4,4,1\n{word},0,1,0");
        let by_columns = format!("doc,the,cat,sat,{word}\nd1,9,1,4,0\nd2,8,0,4,1\nd3,7,2,1,0");
        for text in [by_rows, by_columns] {
            assert_eq!(read(&text).map(|dataset| dataset.matrix.total()), Ok(37.0), "{text}");
        }
    }
}

#[test]
fn a_rare_word_equal_to_its_neighbour_is_not_a_subtotal() {
    let text = "word,a,b,c\nthe,9,8,7\ncat,1,0,2\ntotal,0,1,0\ntotally,0,1,0\ntotals,0,1,0\nzoo,4,4,1";
    assert_eq!(get_shape_and_total(&read(text).unwrap()), ((6, 3), 39.0));
}

#[test]
fn a_first_line_of_zeros_is_data() {
    let dataset = read_case("htseq_zero_first.tsv", &Options::default()).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((305, 1), 1768.0));
    assert_eq!(get_shape_and_total(&read("rrn,0,0\nAB1,5,2\nCD4,3,4").unwrap()), ((3, 2), 14.0));
}

#[test]
fn markup_in_a_label_or_a_path_is_plain_text() {
    let directory = tempfile::TempDir::new().unwrap();
    let label = "Total ⟦header no⟧";
    let path = super::write_file(&directory, "⟦skip 1⟧.csv", format!("g,a,b\nx,5,2\ny,3,4\n{label},9,6"));
    let error = nmf_input::read(&[&path], &Options::default()).unwrap_err();
    let mentions = Vec::from_iter(error.message().unwrap().mentions());
    assert_eq!(Vec::from_iter(mentions.iter().map(|mention| mention.name)), ["drop_rows", "keep_rows"]);
    assert!(error.message().unwrap().strip_advice().ends_with("which is ambiguous"), "{error}");

    for name in [label, mentions[0].value.unwrap()] {
        let compute_total = |options| nmf_input::read(&[&path], &options).unwrap().matrix.total();
        assert_eq!(compute_total(Options { drop_rows: vec![name.into()], ..Options::default() }), 14.0);
        assert_eq!(compute_total(Options { keep_rows: vec![name.into()], ..Options::default() }), 29.0);
    }
}
