//! The fuzz target that puts one damaged file in a workspace of sound ones. An input is the file's
//! path, a line break, and its text. `tiers::fuzz` says what must hold.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &str| {
    let folder = std::env::temp_dir().join(format!("tiers-fuzz-{}", std::process::id()));
    tiers::fuzz::Harness::new(&folder).accepts(input);
});

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("this runs under cargo-fuzz; see docs/testing.md")
}
