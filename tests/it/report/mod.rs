//! Reports as the command line writes them.

mod browser;
mod directory;
mod pipe;
