//! Escapes arbitrary text for LaTeX, so that it is printed and never executed.

use crate::text::{replace_control_characters, split_subscripts};

/// A whitespace-separated table in which each symbol is followed by its math-mode command.
const MATH_SYMBOLS: &str = r"α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ι\iota
    κ\kappa λ\lambda μ\mu ν\nu ξ\xi οo π\pi ρ\rho σ\sigma ς\varsigma τ\tau υ\upsilon φ\varphi ϕ\phi χ\chi
    ψ\psi ω\omega Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega
    ≤\leq ≥\geq ≠\neq ≈\approx ≡\equiv ∼\sim ≍\asymp ∝\propto ≪\ll ≫\gg ±\pm ∓\mp −- ×\times ·\cdot ⋅\cdot
    ∞\infty √\surd ∑\sum ∏\prod ∫\int ∂\partial ∇\nabla ‖\| ∈\in ∉\notin ⊂\subset ⊆\subseteq ∪\cup ∩\cap
    ∅\emptyset ∀\forall ∃\exists →\to ←\leftarrow ↔\leftrightarrow ↦\mapsto ⇒\Rightarrow ⇔\Leftrightarrow
    ⊗\otimes ⊙\odot ⊘\oslash ⊕\oplus ∘\circ ⊤\top ⊥\perp ⟨\langle ⟩\rangle ⌊\lfloor ⌋\rfloor ⌈\lceil ⌉\rceil
    ℓ\ell ′{}^\prime ℝ\mathbb{R} ℕ\mathbb{N} ℚ\mathbb{Q} ℤ\mathbb{Z} ✓\checkmark ★\bigstar ◀\blacktriangleleft
    ⋯\cdots ∧\wedge ∨\vee ⅓\frac13 ⅔\frac23 ⅛\frac18";

/// A table in which each Unicode subscript is followed by its plain character. The next two have the same layout.
const SUBSCRIPTS: &str = "₀0₁1₂2₃3₄4₅5₆6₇7₈8₉9₊+₋−₌=₍(₎)ₐaₑeₕhᵢiⱼjₖkₗlₘmₙnₒoₚpᵣrₛsₜtᵤuᵥvₓx";
const SUPERSCRIPTS: &str = "⁰0¹1²2³3⁴4⁵5⁶6⁷7⁸8⁹9⁺+⁻−⁽(⁾)ⁱiʲjᵏkⁿnᵗtᵀT";
const GREEK_CAPITALS: &str = "ΑAΒBΕEΖZΗHΙIΚKΜMΝNΟOΡPΤTΧX";

/// Line breaks are allowed after this many characters of a word, so that a long fraction fits its column.
const MAX_WORD_LENGTH: usize = 24;

/// Returns the character that follows `character` in the table `pairs`; `None` if it is absent or is `−`, which the
/// tables contain only as a value.
fn look_up_plain(pairs: &str, character: char) -> Option<char> {
    pairs.split_once(character).filter(|_| character != '−')?.1.chars().next()
}

/// Returns the math-mode command for `character`.
fn look_up_math(character: char) -> Option<&'static str> {
    MATH_SYMBOLS.split_once(character)?.1.split_whitespace().next()
}

/// Returns the math-mode accent command for the combining character `mark`.
fn look_up_accent(mark: char) -> Option<&'static str> {
    Some(match mark {
        '\u{300}' => r"\grave",
        '\u{301}' => r"\acute",
        '\u{302}' => r"\hat",
        '\u{303}' => r"\tilde",
        '\u{304}' | '\u{305}' => r"\overline",
        '\u{307}' => r"\dot",
        '\u{308}' => r"\ddot",
        '\u{331}' | '\u{332}' => r"\underline",
        _ => return None,
    })
}

/// Appends `character` to `out`, escaped if it is special in LaTeX.
fn push_escaped(character: char, out: &mut String) {
    match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => out.extend(['\\', character]),
        '\\' => out.push_str(r"\textbackslash{}"),
        '^' => out.push_str(r"\textasciicircum{}"),
        '~' => out.push_str(r"\textasciitilde{}"),
        '`' => out.push_str(r"\textasciigrave{}"),
        '\'' => out.push_str(r"\textquotesingle{}"),
        // At the start of a row, these would be arguments of the command before them.
        '[' | '*' => out.extend(['{', character, '}']),
        _ if character.is_ascii() => out.push(character),
        _ => push_unicode(character, out),
    }
}

/// Appends a non-ASCII `character` as a math symbol, a subscript or a superscript, or else through `\unichar`.
fn push_unicode(character: char, out: &mut String) {
    let script = |command: &str, pairs: &str| {
        look_up_plain(pairs, character)
            .map(|plain| format!("\\{command}{{{}}}", escape_literal(&plain.to_string())))
    };
    let spelling = look_up_math(character)
        .map(|sign| format!("${sign}$"))
        .or_else(|| (character == '–').then(|| "{--}".into()))
        .or_else(|| script("textsubscript", SUBSCRIPTS))
        .or_else(|| script("textsuperscript", SUPERSCRIPTS))
        .or_else(|| look_up_plain(GREEK_CAPITALS, character).map(String::from))
        .unwrap_or_else(|| format!("\\unichar{{{:04X}}}{{{character}}}", u32::from(character)));
    out.push_str(&spelling);
}

/// Returns the math-mode form of an ASCII letter, a digit or one of `MATH_SYMBOLS`; `None` for any other `character`.
fn format_accent_base(character: char) -> Option<String> {
    if character.is_ascii() {
        character.is_ascii_alphanumeric().then(|| character.into())
    } else {
        look_up_math(character).map(Into::into)
    }
}

/// Estimates the typeset width of `text`, in units of one digit's width.
pub(super) fn estimate_width(text: &str) -> usize {
    let tenths = |character: char| match character {
        'A'..='Z' | 'm' | 'w' | '%' | '&' | '+' | '<'..='@' => 16,
        ' ' | '.' | ',' | 'i' | 'l' => 7,
        '\0'..='\u{17F}' | '–' => 10,
        _ if look_up_accent(character).is_some() => 0,
        _ if [MATH_SYMBOLS, SUBSCRIPTS, SUPERSCRIPTS, GREEK_CAPITALS]
            .iter()
            .any(|known| known.contains(character)) =>
        {
            16
        }
        _ => 80, // Its code point is shown.
    };
    text.chars().map(tenths).sum::<usize>().div_ceil(10)
}

/// Escapes `text`, and typesets the subscripts of symbols such as `λ_vb`.
pub(super) fn escape_with_subscripts(text: &str) -> String {
    let piece = |(text, subscript): (&str, &str)| match subscript {
        "" => escape_literal(text),
        _ => format!("{}\\textsubscript{{{subscript}}}", escape_literal(text)),
    };
    split_subscripts(text).into_iter().map(piece).collect()
}

/// Escapes `text` character by character. A combining mark becomes a math accent.
pub(super) fn escape_literal(text: &str) -> String {
    let text = replace_control_characters(text);
    let mut out = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    let mut word_length = 0;
    while let Some(character) = characters.next() {
        word_length = if character == ' ' { 0 } else { word_length + 1 };
        if word_length > MAX_WORD_LENGTH {
            out.push_str("\\allowbreak%\n");
        }
        let next = characters.peek().copied();
        if let Some((accent, base)) =
            next.and_then(look_up_accent).and_then(|accent| Some((accent, format_accent_base(character)?)))
        {
            out.push_str(&format!("${accent}{{{base}}}$"));
            characters.next();
        } else {
            push_escaped(character, &mut out);
        }
        if next == Some(character) && "-<>,".contains(character) {
            out.push_str("{}"); // Keeps the pair from becoming a ligature.
        }
    }
    out
}
