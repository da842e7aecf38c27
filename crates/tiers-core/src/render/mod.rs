//! Writes the text of the generated files.

mod filterset_writer;

pub use filterset_writer::{FilterByPlatform, FiltersetWriter};
