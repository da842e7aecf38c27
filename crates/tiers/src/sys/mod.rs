//! The operating system: files, child processes and their environment.

pub mod edit;
pub mod environment;
pub mod files;
pub mod lock;
pub mod paths;
pub mod process;
pub mod progress;
pub mod state;
pub mod temp;
