//! Works out how the user calls this program, which may be `cargo tiers` or somebody's xtask.
//!
//! Our advice repeats that call, as in "run `cargo xtask ledger-update`". `audit` needs it too,
//! because it starts this program again for each test.
//!
//! | The user types | Executable | [`leading_words`] | [`name`] |
//! |---|---|---|---|
//! | `cargo tiers audit` | `cargo-tiers` | `tiers` | `cargo tiers` |
//! | `cargo xtask audit` | `xtask` | none | `cargo xtask` |
//! | `cargo xtask tiers audit` | `xtask` | `tiers` | `cargo xtask tiers` |
//! | `cargo xtask --quiet audit` | `xtask` | `--quiet` | `cargo xtask` |

use std::ffi::OsString;

/// The words among the process's arguments that come before ours.
///
/// `our_arguments` are those that the host passed to [`super::main`], if it called that. Otherwise
/// ours start at the first word that is `subcommand`. There are no leading words if the host made
/// up our arguments itself, so that they are not among the process's.
pub(super) fn leading_words(
    process_arguments: &[OsString],
    our_arguments: Option<&[OsString]>,
    subcommand: &str,
) -> Vec<String> {
    let leading = match our_arguments {
        Some(our_arguments) => process_arguments.strip_suffix(our_arguments),
        None => process_arguments
            .iter()
            .position(|word| word == subcommand)
            .map(|end| &process_arguments[..end]),
    };
    leading
        .unwrap_or_default()
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

/// What the user types before one of our subcommands. It ends before the first flag among
/// `leading_words`.
pub(super) fn name(leading_words: &[String]) -> String {
    let executable = std::env::current_exe().unwrap_or_default();
    let host = match executable.file_stem().and_then(|stem| stem.to_str()) {
        Some("cargo-tiers") | None => return "cargo tiers".to_owned(),
        Some(host) => host,
    };

    let mut words = vec!["cargo", host];
    for word in leading_words {
        if word.starts_with('-') {
            break;
        }
        words.push(word);
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn only_words_before_our_own_arguments_lead_to_us() {
        for (process_arguments, our_arguments, expected) in [
            ("audit fast", Some("audit fast"), ""),
            ("tiers audit fast", Some("audit fast"), "tiers"),
            ("verify --all", Some("audit fast"), ""),
            ("tiers audit fast", None, "tiers"),
            ("verify --all", None, ""),
        ] {
            let leading = leading_words(
                &words(process_arguments),
                our_arguments.map(words).as_deref(),
                "audit",
            );
            assert_eq!(
                leading.join(" "),
                expected,
                "`{process_arguments}`, of which ours are {our_arguments:?}"
            );
        }
    }
}
