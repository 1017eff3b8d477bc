//! Writes to standard error, and formats library messages with flags in place of parameter names.

use crate::{Error, Mention, Message};
use std::fmt::Display;
use std::io::{self, Write};

/// Writes a line to standard error. Write errors are ignored, so that a closed or full stream does not abort
/// the job.
pub fn print_to_stderr(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Formats the flag that sets a library parameter, followed by its value if there is one.
fn format_flag(Mention { name, value }: Mention) -> String {
    let flag = match name {
        "shape" => "--phi".into(),
        "shape_u" | "shape_v" => format!("--phi or --phi-{}", &name[6..]),
        "rate_u" | "rate_v" => format!("--theta or --theta-{}", &name[5..]),
        "folder" => "--out".into(),
        _ => format!("--{}", name.replace('_', "-")),
    };
    value.into_iter().fold(flag, |flag, value| format!("{flag} {value}"))
}

/// Formats a message, writing its parameters as flags.
pub fn format_message(message: &Message) -> String {
    message.spelled(format_flag)
}

/// Formats an error, writing its parameters as flags.
pub fn format_error(error: &Error) -> String {
    error.message().map_or_else(|| error.to_string(), format_message)
}
