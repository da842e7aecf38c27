//! The flags of a command in a workflow: nextest's own, and those of the commands that wrap it.

use crate::plan::nextest_flags::{Flag, FlagSpec, NextestFlags, Role, option};

const LLVM_COV: &[FlagSpec] = &[
    option(&["--exclude-from-report"], Role::Harmless),
    option(&["--exclude-from-test"], Role::Filter),
    option(&["--fail-under-functions"], Role::Harmless),
    option(&["--fail-under-lines"], Role::Harmless),
    option(&["--fail-under-regions"], Role::Harmless),
    option(&["--ignore-filename-regex"], Role::Harmless),
    option(&["--output-dir"], Role::Harmless),
    option(&["--output-path"], Role::Harmless),
];

const OURS: &[FlagSpec] = &[
    option(&["--allow", "-A"], Role::Harmless),
    option(&["--deny", "-D"], Role::Harmless),
    option(&["--warn", "-W"], Role::Harmless),
    option(&["--durations"], Role::Harmless),
    option(&["--label"], Role::Harmless),
    option(&["--runs"], Role::Harmless),
];

/// Flags of `run` that leave tests out.
const OUR_NARROWING: [&str; 2] = ["--changed", "--last-failed"];

pub fn of_nextest(words: &[impl AsRef<str>]) -> NextestFlags {
    NextestFlags::parse_with(words, LLVM_COV)
}

/// `words` are those of one of our own commands, up to its `--`.
pub fn of_ours(words: &[&str]) -> NextestFlags {
    NextestFlags::parse_with(words, OURS)
}

/// Whether a flag, or a bare word, leaves tests out.
pub fn narrows(flag: &Flag) -> bool {
    match flag.role {
        Role::Name | Role::NoRun | Role::Package => true,
        // Whether the parts of a partition add up is judged apart.
        Role::Filter => flag.name != "--partition",
        Role::Targets => !["--all-targets", "--tests"].contains(&flag.name.as_str()),
        _ => OUR_NARROWING.contains(&flag.name.as_str()),
    }
}

/// Whether something that we cannot read may change which tests run.
pub fn hide_something(flags: &NextestFlags) -> bool {
    flags.iter().any(|flag| {
        let value_decides = matches!(flag.role, Role::Profile | Role::Build | Role::RunIgnored)
            || flag.name == "--partition";
        let hides_value = flag.value.as_ref().is_some_and(|value| value.contains('$'));
        flag.name.contains('$') || flag.name == "--config-file" || (value_decides && hides_value)
    })
}
