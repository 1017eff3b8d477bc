//! The multiplicative updates, their Markov chains and the poster.

mod chains;
mod claims;
mod command;
mod gillis;
mod updates;
