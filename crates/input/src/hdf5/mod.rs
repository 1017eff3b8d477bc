//! Reads single-cell matrices from HDF5: AnnData's `.h5ad` and Cell Ranger's `.h5`.

mod store;

use crate::axis::{AXIS_NAMES, COLUMNS, ROWS};
use crate::builder::DatasetBuilder;
use crate::quoting::{format_list, quote, sanitize, select_by_name};
use crate::sparse::CompressedArrays;
use crate::stream::{Seekable, build_unsupported_error};
use crate::{Labels, Options, assays, entries, sparse};
use ndarray::Axis;
use nmf_core::{Result, require};
use store::{Hdf5Store, RecordField};

/// Other HDF5 formats, each with a group that identifies it.
const UNSUPPORTED_FORMATS: [(&str, &str); 5] = [
    ("observation", "a BIOM table (`biom convert --to-tsv` makes text of it)"),
    ("row_attrs", "a Loom file"),
    ("mod", "a MuData file"),
    ("assays", "an h5Seurat file"),
    ("0/DATA", "a GCTX file"),
];

/// Reads the CSR or CSC arrays in the group at `path`.
fn read_sparse(store: &Hdf5Store, path: &str, shape: (usize, usize), is_csr: bool) -> Result<DatasetBuilder> {
    let values = store.read_floats(&format!("{path}/data"))?;
    let indptr = store.read_indices(&format!("{path}/indptr"))?;
    let indices = store.read_indices(&format!("{path}/indices"))?;
    CompressedArrays { shape, is_csr, indptr, indices, values }.into_builder()
}

/// Returns `names` if there is one for each index along `axis`.
fn check_label_count(builder: &DatasetBuilder, axis: Axis, names: Vec<String>) -> Result<Vec<String>> {
    let count = names.len();
    let expected = builder.get_length(axis);
    require!(count == expected, Data, "it has {count} labels for {expected} {}s", AXIS_NAMES[axis.0]);
    Ok(names)
}

/// Replaces each code by its entry in the array `categories`. A negative code, which means missing, gives "".
fn decode_categories(store: &Hdf5Store, codes: Vec<u32>, categories: &str) -> Result<Vec<String>> {
    const MAX_CATEGORY_BYTES: usize = 256;
    let inner = format!("{categories}/values");
    let names = store.read_strings(if store.is_array(&inner) { &inner } else { categories })?;
    let is_short = names.iter().all(|name| name.len() <= MAX_CATEGORY_BYTES);
    require!(
        is_short,
        TooLarge,
        "{} has a category that exceeds the limit of {MAX_CATEGORY_BYTES} bytes",
        quote(categories)
    );
    Ok(codes.into_iter().map(|code| names.get(code as usize).cloned().unwrap_or_default()).collect())
}

/// Reads the column `name` of the AnnData table at the path `table` as text, whether it is plain, nullable or
/// categorical. `None` if there is no such column.
fn read_table_column(store: &Hdf5Store, table: &str, name: &str) -> Result<Option<Vec<String>>> {
    // Before anndata 0.7, a table is an array of records, and its categories are in `uns`.
    if store.is_array(table) {
        return match store.read_record_field(table, Some(name))? {
            Some(RecordField::Codes(codes)) => {
                decode_categories(store, codes, &format!("uns/{name}_categories")).map(Some)
            }
            Some(RecordField::Texts(texts)) => Ok(Some(texts)),
            None => Ok(None),
        };
    }
    let path = format!("{table}/{name}");
    // The layouts of anndata 0.8 and of 0.7.
    let categoricals = [
        [format!("{path}/codes"), format!("{path}/categories")],
        [path.clone(), format!("{table}/__categories/{name}")],
    ];
    let exists = |path: &str| store.is_array(path) || store.is_group(path);
    if let Some([codes, categories]) = categoricals.iter().find(|[_, categories]| exists(categories)) {
        sparse::parse_shape(&[&store.read_shape(codes)?[..], &[1]].concat())?;
        return decode_categories(store, store.read_indices(codes)?, categories).map(Some);
    }
    [format!("{path}/values"), path]
        .iter()
        .find(|path| store.is_array(path))
        .map(|path| store.read_strings(path))
        .transpose()
}

/// Reads the row labels of the AnnData table at the path `table`; `None` if the table or its index is absent. Early
/// versions store the table as an array of records.
fn read_table_index(store: &Hdf5Store, table: &str) -> Result<Option<Vec<String>>> {
    if !store.is_group(table) {
        return store.is_array(table).then(|| store.read_strings(table)).transpose();
    }
    let name = store.read_attribute(table, &["_index"])?;
    read_table_column(store, table, name.as_ref().and_then(|name| name.as_str()).unwrap_or("_index"))
}

/// Reads a matrix that is stored as observations × variables, and returns it as variables × observations.
fn read_anndata_matrix(store: &Hdf5Store, path: &str) -> Result<DatasetBuilder> {
    if store.is_array(path) {
        let (observation_count, variable_count) = sparse::parse_shape(&store.read_shape(path)?)?;
        let values = store.read_floats(path)?;
        require!(
            values.len() == variable_count * observation_count,
            Data,
            "the array does not fit its shape"
        );
        return entries::from_column_major(variable_count, observation_count, values)
            .map(DatasetBuilder::from);
    }
    let sizes = store.read_attribute(path, &["shape", "h5sparse_shape"])?.and_then(|sizes| sizes.to_i64s());
    let encoding = store.read_attribute(path, &["encoding-type", "h5sparse_format"])?;
    let encoding = encoding.as_ref().and_then(|encoding| encoding.as_str()).unwrap_or_default();
    require!(
        encoding.starts_with("csr") || encoding.starts_with("csc"),
        Data,
        "{} is not a matrix",
        quote(path)
    );
    let (observation_count, variable_count) = sparse::parse_shape(&sizes.unwrap_or_default())?;
    read_sparse(store, path, (variable_count, observation_count), encoding.starts_with("csc"))
}

/// Reads the layer that `options.layer` names, by default `X`, with variables as rows.
fn read_anndata(store: &Hdf5Store, options: &Options) -> Result<DatasetBuilder> {
    // Each candidate is `[matrix path, layer name, path of its table of variables]`.
    let layers =
        store.list_members("layers")?.into_iter().map(|name| [format!("layers/{name}"), name, "var".into()]);
    let standard_matrices = [["X", "X", "var"], ["raw/X", "raw", "raw/var"], ["raw.X", "raw", "raw.var"]];
    let standard_matrices =
        standard_matrices.into_iter().filter(|[path, ..]| store.is_group(path) || store.is_array(path));
    let matrices: Vec<_> = layers.chain(standard_matrices.map(|parts| parts.map(String::from))).collect();
    let names: Vec<_> = matrices.iter().map(|[_, name, _]| name.as_str()).collect();
    let requested = options.layer.as_deref().or(names.contains(&"X").then_some("X"));
    let [path, name, variables] = &matrices[select_by_name(&names, requested, "layer")?];
    let others: Vec<_> = names.iter().filter(|other| *other != name).collect();

    let mut builder = read_anndata_matrix(store, path)?
        .with_note(format!("AnnData's {}, variables by observations", quote(path)));
    for (axis, table) in [(COLUMNS, "obs"), (ROWS, variables)] {
        let names = read_table_index(store, table)?
            .map(|names| check_label_count(&builder, axis, names))
            .transpose()?;
        builder.labels[axis.0] = names.map(Labels::from).unwrap_or_default();
    }
    let assay_names = read_table_column(store, variables, "feature_types")?
        .map(|assay_names| check_label_count(&builder, ROWS, assay_names));
    assays::select_assay(&mut builder, &assay_names.transpose()?.unwrap_or_default(), options)?;
    if let Some(other) = others.iter().find(|other| other.contains("count")).or(others.first()) {
        builder.reading.push(format!("other layers: {}", format_list(&others)));
        builder.invalid_entry_advice =
            format!("; the file has other layers, which are read as in ⟦layer {}⟧", sanitize(other));
    }
    Ok(builder)
}

/// Reads the Cell Ranger matrix in the one of `groups` that `options.layer` names, or in the only one. Since version 3
/// there is one group, `matrix`; before, there was one for each genome.
fn read_cell_ranger(store: &Hdf5Store, groups: &[&str], options: &Options) -> Result<DatasetBuilder> {
    let group = groups[select_by_name(groups, options.layer.as_deref(), "layer")?];
    let shape = sparse::parse_shape(&store.read_indices(&format!("{group}/shape"))?)?;
    let mut builder = read_sparse(store, group, shape, false)?.with_note("10x HDF5, features by barcodes");
    let read_labels = |axis, names: &[&str]| {
        let path = names.iter().map(|name| format!("{group}/{name}")).find(|path| store.is_array(path));
        path.map(|path| check_label_count(&builder, axis, store.read_strings(&path)?)).transpose()
    };
    let symbols = read_labels(ROWS, &["features/name", "gene_names"])?.unwrap_or_default();
    let symbols = symbols.into_iter().chain(std::iter::repeat(String::new()));
    let features = read_labels(ROWS, &["features/id", "genes"])?
        .map(|ids| Labels::from_features(ids.into_iter().zip(symbols)));
    let barcodes = read_labels(COLUMNS, &["barcodes"])?;
    let assay_names = read_labels(ROWS, &["features/feature_type"])?;
    builder.labels = [features, barcodes.map(Labels::from)].map(Option::unwrap_or_default);
    assays::select_assay(&mut builder, &assay_names.unwrap_or_default(), options)?;
    Ok(builder)
}

/// Detects AnnData or Cell Ranger from the root's members, and reads the matrix.
pub fn read(bytes: Box<dyn Seekable>, options: &Options) -> Result<DatasetBuilder> {
    let store = Hdf5Store::open(bytes)?;
    if let Some((_, format)) = UNSUPPORTED_FORMATS.iter().find(|(group, _)| store.is_group(group)) {
        return Err(build_unsupported_error(format));
    }
    let members = store.list_members("")?;
    if members.iter().any(|name| name == "obs" || name == "X") {
        return read_anndata(&store, options);
    }
    let is_matrix = |name: &&str| {
        store.is_array(&format!("{name}/indptr")) && store.is_array(&format!("{name}/barcodes"))
    };
    let groups: Vec<_> = members.iter().map(String::as_str).filter(is_matrix).collect();
    if groups.is_empty() {
        return Err(build_unsupported_error(&format!(
            "an HDF5 file of neither AnnData nor 10x, with {}",
            format_list(&members)
        )));
    }
    read_cell_ranger(&store, &groups, options)
}
