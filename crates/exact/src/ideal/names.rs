//! Detects ambiguous variable names, such as `xy`, which may have been meant as products.

use nmf_core::{Error, Result};
use std::collections::HashSet;

const GREEK_LETTERS: &str = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma \
    tau upsilon phi chi psi omega";

/// Whether `word` is the name of a Greek letter, such as `alpha`, ignoring case.
fn is_greek(word: &str) -> bool {
    GREEK_LETTERS.split_whitespace().any(|letter| letter.eq_ignore_ascii_case(word))
}

/// Splits `name` into two or more parts that are each in `others`, a Greek letter's name or one of u to z, or returns
/// `None` if there is no such split. This is the word-break problem, solved by dynamic programming over prefixes.
fn split_into_known_names<'a>(name: &'a str, others: &HashSet<&str>) -> Option<Vec<&'a str>> {
    let is_known = |part: &str| {
        others.contains(part) || is_greek(part) || part.len() == 1 && ("u"..="z").contains(&part)
    };
    let mut reached = vec![(0, Vec::new())];
    for end in (1..=name.len()).filter(|&end| name.is_char_boundary(end)) {
        let last = reached.iter().find(|(start, _)| end - start < name.len() && is_known(&name[*start..end]));
        let parts = last.map(|(start, parts)| [&parts[..], &[&name[*start..end]]].concat());
        reached.extend(parts.map(|parts| (end, parts)));
    }
    reached.pop().filter(|last| last.0 == name.len()).map(|last| last.1)
}

/// Whether `letters` looks like a word: four or more Latin letters with a vowel, neither in alphabetical order nor
/// close together in the alphabet.
fn is_word(letters: &str) -> bool {
    let lower = letters.to_ascii_lowercase().into_bytes();
    let alphabet_range =
        lower.iter().max().zip(lower.iter().min()).map_or(0, |(last, first)| usize::from(last - first));
    letters.is_ascii()
        && lower.len() >= 4
        && lower.iter().any(|letter| b"aeiou".contains(letter))
        && !lower.is_sorted()
        && alphabet_range > lower.len()
}

/// Returns the factors of the product that `name` may denote, or `None` if it is clearly one variable. `others` holds
/// all the variable names of the ideal.
fn split_into_factors<'a>(name: &'a str, others: &HashSet<&str>) -> Option<Vec<&'a str>> {
    let split_where = |starts_factor: &dyn Fn(usize) -> bool| {
        let starts = name
            .char_indices()
            .filter(|&(offset, letter)| offset > 0 && letter.is_alphabetic() && starts_factor(offset));
        let ends: Vec<_> = [0].into_iter().chain(starts.map(|start| start.0)).chain([name.len()]).collect();
        Some(ends.windows(2).map(|pair| &name[pair[0]..pair[1]]).collect::<Vec<_>>())
            .filter(|parts| parts.len() > 1)
    };
    let head = name.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or(name);
    let after_digits = || split_where(&|offset| name[..offset].ends_with(|last: char| last.is_ascii_digit()));
    if is_greek(name) {
        return None;
    }
    // A trailing `_` marks the name as one variable.
    split_into_known_names(name, others)
        .or_else(after_digits)
        .or_else(|| split_where(&|offset| offset < head.len() && !is_greek(head) && !is_word(head)))
        .filter(|_| !name.ends_with('_'))
}

/// Returns [`Error::Ambiguous`] for the first name that may denote a product.
pub fn reject_ambiguous_names(names: &[String]) -> Result<()> {
    let others = names.iter().map(String::as_str).collect();
    let Some((name, parts)) = names.iter().find_map(|name| Some((name, split_into_factors(name, &others)?)))
    else {
        return Ok(());
    };
    Err(Error::Ambiguous(
        format!(
            "`{name}` may be one variable or a product: write {}, or rename it, as `{name}_`",
            parts.join("*")
        )
        .into(),
    ))
}
