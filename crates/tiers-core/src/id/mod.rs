//! The names of tests, binaries, markers, tiers, builds and platforms.

mod names;
mod platform;
mod test_id;

pub use names::{BinaryId, BuildName, MarkerName, TierName};
pub use platform::Platform;
pub use test_id::{NotATestId, Scope, TestId, in_module};
