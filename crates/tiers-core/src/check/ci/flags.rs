//! Reads the flags of a command in a workflow: nextest's, and those of the commands that wrap it.

use crate::plan::nextest_flags::{Flag, FlagSpec, NextestFlags, Role, option};

/// The options of cargo-llvm-cov that take a value, which must not be mistaken for a test's name.
const LLVM_COV_OPTIONS: &[FlagSpec] = &[
    option(&["--exclude-from-report"], Role::Harmless),
    option(&["--exclude-from-test"], Role::Filter),
    option(&["--fail-under-functions"], Role::Harmless),
    option(&["--fail-under-lines"], Role::Harmless),
    option(&["--fail-under-regions"], Role::Harmless),
    option(&["--ignore-filename-regex"], Role::Harmless),
    option(&["--output-dir"], Role::Harmless),
    option(&["--output-path"], Role::Harmless),
];

/// The same for `cargo tiers run`, `measure` and `audit`.
const TIERS_OPTIONS: &[FlagSpec] = &[
    option(&["--allow", "-A"], Role::Harmless),
    option(&["--deny", "-D"], Role::Harmless),
    option(&["--warn", "-W"], Role::Harmless),
    option(&["--durations"], Role::Harmless),
    option(&["--label"], Role::Harmless),
    option(&["--runs"], Role::Harmless),
];

/// The flags of `cargo tiers run` that leave tests out.
const NARROWING_TIERS_FLAGS: [&str; 2] = ["--changed", "--last-failed"];

/// Parses the arguments of `cargo nextest run` or `cargo llvm-cov nextest`.
pub fn parse_nextest(words: &[&str]) -> NextestFlags {
    NextestFlags::parse_with(words, LLVM_COV_OPTIONS)
}

/// Parses the arguments of `cargo tiers run`, `measure` or `audit` that come before `--`.
pub fn parse_tiers(words: &[&str]) -> NextestFlags {
    NextestFlags::parse_with(words, TIERS_OPTIONS)
}

/// True if `flag`, which may be a bare word, leaves tests out.
pub fn narrows(flag: &Flag) -> bool {
    match flag.role {
        Role::Name | Role::NoRun | Role::Package => true,
        // The parts of a partition may add up to the whole, which is checked across the job.
        Role::Filter => flag.name != "--partition",
        Role::Targets => flag.name != "--all-targets" && flag.name != "--tests",
        _ => NARROWING_TIERS_FLAGS.contains(&flag.name.as_str()),
    }
}

/// True if `flag` may change which tests run in a way that we cannot read: through another config
/// file, or through a variable whose value we do not know.
pub fn is_unreadable(flag: &Flag) -> bool {
    if flag.name.contains('$') || flag.name == "--config-file" {
        return true;
    }
    let value_matters = matches!(flag.role, Role::Profile | Role::Build | Role::RunIgnored)
        || flag.name == "--partition";
    value_matters && flag.value.as_ref().is_some_and(|value| value.contains('$'))
}
