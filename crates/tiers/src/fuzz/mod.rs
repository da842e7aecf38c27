//! What must hold for any input. Seeded tests and libFuzzer both feed these.

mod files;
#[cfg(test)]
mod tests;
mod texts;

pub use files::{Harness, SEEDS};
pub use texts::check_text;
