//! Checks of what must hold for any input. They panic when it does not.
//!
//! `texts` gives one text to one parser or writer. `files` puts one damaged file into a sound
//! workspace. libFuzzer feeds both from `tiers-fuzz`, and `tests` feeds them with seeded damage.

mod files;
#[cfg(test)]
mod tests;
mod texts;

pub use files::{Harness, SEEDS};
pub use texts::check_text;
use tiers_core::filterset::Filter;

/// Panics if `filterset`, which we wrote, does not parse.
///
/// Our parser also limits the size and the depth of a filterset. Those limits are for what people
/// write, and nextest does not have them, so going over them is no fault.
fn assert_valid_filterset(filterset: &str) {
    if let Err(error) = Filter::parse(filterset) {
        let is_over_our_limits = error.message.contains("at most");
        assert!(is_over_our_limits, "we wrote `{filterset}`: {error:?}");
    }
}
