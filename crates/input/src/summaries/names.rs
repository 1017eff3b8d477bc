//! Classifies a row or column label by the kind of summary that it suggests.

/// The counters that HTSeq and STAR write among the genes, and HUMAnN among its families.
const COUNTERS: &str = "__no_feature,__ambiguous,__too_low_aQual,__not_aligned,__alignment_not_unique,\
    no_feature,too_low_aQual,not_aligned,alignment_not_unique,N_unmapped,N_multimapping,N_noFeature,N_ambiguous,\
    UNMAPPED,UNINTEGRATED,UNGROUPED";
/// Words for a total, as spreadsheets write them in various languages.
const TOTALS: &str = "total,totals,totale,totales,totaal,totalt,totaux,subtotal,subtotals,grandtotal,gesamt,insgesamt,\
    gesamtergebnis,gesamtsumme,summe,zwischensumme,toplam,итог,итого,всего,rowsum,rowsums,colsum,colsums";
/// Words for a total in scripts without spaces, which are matched as substrings.
const STEMS: [&str; 7] = ["合計", "合计", "总计", "総計", "小計", "小计", "합계"];
/// Words for a total that are as often the names of data.
const SUMS: &str = "sum,sums,all,overall,suma,summa,soma,somme,razem";
/// Words that may accompany a word for a total without changing its meaning.
const QUALIFIERS: &str = "grand,sub,sous,general,général,row,column,count,counts";
const STATISTICS: &str =
    "mean,average,avg,median,sd,stdev,std,variance,min,max,minimum,maximum,percent,percentage";

/// The kind of summary that a label suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SummaryKind {
    /// A count of reads that belong to no feature.
    Counter,
    /// `Total`, `Grand total`.
    Total,
    /// `North total`, `Total Recall`.
    ContainsTotal,
    /// `Sum`, `All`.
    Sum,
    /// `All sites`, or an empty label: a total only if its values confirm it.
    WeakHint,
    /// `Mean`, `SD`.
    Statistic,
    /// Any other label, on a last row or column that may be the sum of the others.
    Unknown,
}

/// Whether the comma-separated `list` contains `word`.
pub fn list_contains(list: &str, word: &str) -> bool {
    list.split(',').any(|known| known == word)
}

/// Whether `label` is ASCII and has none of the trigrams that occur in the names of totals, sums and counters. It is a
/// fast filter, as there may be millions of labels.
fn lacks_summary_trigram(label: &str) -> bool {
    let is_summary_trigram = |trigram: &[u8; 3]| {
        let trigram = trigram.map(|byte| byte | 0x20);
        matches!(
            &trigram,
            b"tot" | b"sum" | b"som" | b"all" | b"ges" | b"top" | b"raz" | b"fea" | b"amb" | b"qua"
        ) || matches!(&trigram, b"lig" | b"map" | b"nin" | b"ung")
    };
    label.is_ascii() && !label.as_bytes().array_windows().any(is_summary_trigram)
}

impl SummaryKind {
    /// The kind of summary that `label` suggests, if any. Statistics and empty labels are recognised only with
    /// `is_at_edge`: for the first or the last few rows or columns, where spreadsheets put them.
    pub fn from_label(label: &str, is_at_edge: bool) -> Option<Self> {
        if !is_at_edge && lacks_summary_trigram(label) {
            return None;
        }
        if label.contains(['_', 'U']) && list_contains(COUNTERS, label) {
            return Some(Self::Counter);
        }
        let lower = label.to_lowercase();
        let words = lower.split(|character: char| !character.is_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let has_word_from = |list| words.iter().any(|word| list_contains(list, word));
        let has_only_words_from = |list| {
            words.iter().all(|word| [list, SUMS, QUALIFIERS].iter().any(|list| list_contains(list, word)))
        };
        if has_word_from(TOTALS) || !label.is_ascii() && STEMS.iter().any(|stem| label.contains(stem)) {
            Some(if has_only_words_from(TOTALS) || STEMS.contains(&label) {
                Self::Total
            } else {
                Self::ContainsTotal
            })
        } else if has_word_from(SUMS) {
            Some(if has_only_words_from(SUMS) { Self::Sum } else { Self::WeakHint })
        } else if !is_at_edge {
            None
        } else if has_word_from(STATISTICS) && has_only_words_from(STATISTICS) || label == "%" {
            Some(Self::Statistic)
        } else {
            (label.is_empty() || lower.contains("total") || lower.contains("summ")).then_some(Self::WeakHint)
        }
    }

    /// Whether a row or column with such a label is seldom data.
    pub fn is_strong_hint(self) -> bool {
        !matches!(self, Self::WeakHint | Self::Unknown)
    }
}
