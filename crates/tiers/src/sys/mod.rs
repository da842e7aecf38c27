//! The operating system: files, child processes and their environment.

pub mod edit;
pub mod environment;
pub mod files;
pub mod process;
pub mod temp;
