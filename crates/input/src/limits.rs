//! Size limits and fallible allocation. Memory grows with the data read, not with the size that a header declares.

use nmf_core::{Error, Result, require};

/// The maximum number of rows, and of columns.
pub const MAX_DIMENSION: usize = 10_000_000;
/// The maximum number of stored entries: 4 GB of floats.
pub const MAX_ENTRIES: usize = 500_000_000;
/// The maximum number of entries that are read as rationals.
const MAX_EXACT_ENTRIES: usize = 1_000_000;

/// Rejects an empty matrix, and a dimension above [`MAX_DIMENSION`].
pub fn check_shape(rows: usize, cols: usize) -> Result<()> {
    require!(rows > 0 && cols > 0, Data, "the matrix is empty ({rows} × {cols})");
    require!(
        rows.max(cols) <= MAX_DIMENSION,
        TooLarge,
        "the shape {rows} × {cols} exceeds the limit of {MAX_DIMENSION} rows or columns"
    );
    Ok(())
}

/// Checks the number of entries that a header declares against [`MAX_ENTRIES`], and returns it.
pub fn check_declared_size(entry_count: u128) -> Result<usize> {
    require!(
        entry_count <= MAX_ENTRIES as u128,
        TooLarge,
        "the header declares {entry_count} entries; the limit is {MAX_ENTRIES}"
    );
    Ok(entry_count as usize)
}

/// Checks the number of stored entries against [`MAX_ENTRIES`].
#[inline(always)]
pub fn check_stored_size(entry_count: usize) -> Result<()> {
    require!(
        entry_count <= MAX_ENTRIES,
        TooLarge,
        "the matrix exceeds the limit of {MAX_ENTRIES} stored entries"
    );
    Ok(())
}

/// Checks the number of entries that are read as rationals against [`MAX_EXACT_ENTRIES`].
pub fn check_exact_size(entry_count: usize) -> Result<()> {
    require!(
        entry_count <= MAX_EXACT_ENTRIES,
        TooLarge,
        "the matrix exceeds the limit of {MAX_EXACT_ENTRIES} entries for exact arithmetic"
    );
    Ok(())
}

/// Reserves room for `additional` values. Returns an error at the size limit, or if the allocation fails.
#[inline]
pub fn try_reserve<T>(values: &mut Vec<T>, additional: usize) -> Result<()> {
    let required = values.len() + additional;
    check_stored_size(required)?;
    values
        .try_reserve(additional)
        .map_err(|_| Error::TooLarge(format!("there is not enough memory for {required} entries").into()))
}

/// `Vec::push` with the checks of [`try_reserve`].
#[inline]
pub fn try_push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    if values.len() == values.capacity() || values.len() >= MAX_ENTRIES {
        try_reserve(values, 1)?;
    }
    values.push(value);
    Ok(())
}

/// Checks that `bytes` can be allocated, before a library that would abort on failure allocates them.
pub fn check_available_memory(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    require!(
        probe.try_reserve_exact(bytes).is_ok(),
        TooLarge,
        "there is not enough memory for {bytes} bytes"
    );
    // Otherwise the compiler would remove the allocation.
    std::hint::black_box(probe);
    Ok(())
}
