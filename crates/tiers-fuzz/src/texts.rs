//! The fuzz target that gives one text to one parser or filterset writer. `tiers::fuzz` says what
//! must hold.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &str| tiers::fuzz::check_text(input));

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("this runs under cargo-fuzz; see docs/testing.md")
}
