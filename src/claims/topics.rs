//! Groups the claims by the theorem or result that they concern.

/// A group of claims about one theorem or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Topic {
    /// The heading in reports.
    pub title: &'static str,
    /// The id of its main claim.
    pub main_claim_id: &'static str,
    /// The prefixes of the ids of its other claims. An id belongs to the topic with the longest matching
    /// prefix.
    id_prefixes: &'static [&'static str],
}

const fn define_topic(
    title: &'static str,
    main_claim_id: &'static str,
    id_prefixes: &'static [&'static str],
) -> Topic {
    Topic { title, main_claim_id, id_prefixes }
}

/// The topics in report order. The empty prefix makes the first one the default.
const TOPICS: &[Topic] = &[
    define_topic("The exact λ (ours, unrefereed)", "sharp.exact-lambda-measured", &[""]),
    define_topic(
        "The exact variational error (ours, unrefereed)",
        "sharp.gap-measured",
        &["sharp.gap", "sharp.variational", "sharp.phase-line"],
    ),
    define_topic(
        "Truths that are not generic (ours, unrefereed)",
        "sharp.truth-repeated-rows",
        &["sharp.truth"],
    ),
    define_topic(
        "Hayashi's Theorem 2.1: the variational free energy",
        "hayashi.theorem-2.1",
        &["hayashi.gamma-density", "hayashi.prior-of-v", "hayashi.section-2"],
    ),
    define_topic("Hayashi's Theorem 3.1: a bound on λ", "hayashi.theorem-3.1", &["hayashi."]),
    define_topic(
        "Hayashi's Theorem 3.2: free energy and generalization",
        "hayashi.theorem-3.2-free-energy",
        &["hayashi.theorem-3.2", "hayashi.equations-1-2"],
    ),
    define_topic(
        "Hayashi's Theorem 3.3: the approximation error",
        "hayashi.theorem-3.3",
        &["hayashi.appendix-c"],
    ),
    define_topic(
        "Hayashi's section 4: uses and experiment",
        "hayashi.table-1",
        &["hayashi.section-4", "hayashi.equation-"],
    ),
    define_topic("The poster of Redko et al.", "redko.theorem-1", &["redko."]),
];

/// Returns the index in `TOPICS` and the topic whose prefix or main claim id is the longest prefix of `id`. If none
/// matches, returns the last topic.
pub(super) fn find_topic(id: &str) -> (usize, &'static Topic) {
    let match_length = |topic: &Topic| {
        topic
            .id_prefixes
            .iter()
            .chain([&topic.main_claim_id])
            .filter(|prefix| id.starts_with(**prefix))
            .map(|prefix| prefix.len())
            .max()
    };
    TOPICS.iter().enumerate().max_by_key(|(_, topic)| match_length(topic)).expect("there are topics")
}
