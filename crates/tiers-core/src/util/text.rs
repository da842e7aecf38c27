//! Small pieces of wording that messages share.

use std::{borrow::Cow, fmt::Display, time::Duration};

use itertools::Itertools;

/// A name with more typos than this is never suggested, however long it is.
const MAX_TYPOS: usize = 6;
/// A name may have one typo for each so many of its bytes.
const BYTES_PER_TYPO: usize = 3;

/// A number with its noun, in the plural where needed: `1 test`, `2 binaries`, `0 days`.
pub fn count(n: usize, noun: &str) -> String {
    if n == 1 {
        return format!("1 {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with('a') => format!("{n} {stem}ies"),
        _ => format!("{n} {noun}s"),
    }
}

/// A comma-separated list, or `empty` in place of nothing.
pub fn list_or<T: Display>(items: impl IntoIterator<Item = T>, empty: &str) -> String {
    let list = items.into_iter().join(", ");
    if list.is_empty() {
        empty.to_owned()
    } else {
        list
    }
}

/// A time with as many digits as a reader can use: `999ms`, `1s`, `1.2s`, and from two minutes on
/// `2m 5s`.
pub fn format_time(duration: Duration) -> String {
    let seconds = duration.as_secs();
    if seconds == 0 {
        format!("{}ms", duration.as_millis())
    } else if seconds >= 120 {
        format!("{}m {}s", seconds / 60, seconds % 60)
    } else if duration.subsec_millis() == 0 {
        format!("{seconds}s")
    } else {
        format!("{:.1}s", duration.as_secs_f64())
    }
}

/// `text` on one line, with every character that a terminal would act on written as `\u{…}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(affects_terminal) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if affects_terminal(c) {
            escaped.extend(c.escape_unicode());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// True for control characters, Unicode's line and paragraph separators, and the characters that
/// embed, override or isolate the direction of text.
fn affects_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The candidate that the user most likely meant by `wanted`, if any is close enough. Of equally
/// close ones, the first wins.
pub fn closest_name<T: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<T> {
    candidates
        .into_iter()
        .filter_map(|candidate| Some((typo_count(wanted, candidate.as_ref())?, candidate)))
        .min_by_key(|(typos, _)| *typos)
        .map(|(_, candidate)| candidate)
}

/// How many edits turn `wanted` into `candidate`, or `None` if that is too many to be typos.
///
/// Leaving out the module or the binary counts as no edit, so `index::rebuilds` is a better guess
/// for `rebuilds` than `builds` is.
fn typo_count(wanted: &str, candidate: &str) -> Option<usize> {
    if let Some(prefix) = candidate.strip_suffix(wanted)
        && prefix.ends_with([':', ' '])
    {
        return Some(0);
    }

    let allowed = (wanted.len() / BYTES_PER_TYPO).clamp(1, MAX_TYPOS);
    // Lengths are much cheaper to compare than the edit distance is to compute.
    if candidate.len().abs_diff(wanted.len()) > allowed {
        return None;
    }
    let typos = strsim::osa_distance(wanted, candidate);
    (typos <= allowed).then_some(typos)
}

/// The help text that offers `name` as a correction.
pub fn suggest_name(name: impl Display) -> String {
    format!("did you mean `{name}`?")
}

/// The help text for an unknown name. It offers the closest of the `known` names, or lists them all
/// if none is close, so there should be only a few.
pub fn did_you_mean<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match closest_name(wanted, &known) {
        Some(closest) => suggest_name(closest),
        None => format!("known names: {}", list_or(known, "none")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_times_read_naturally() {
        assert_eq!(count(1, "test"), "1 test");
        assert_eq!(count(2, "binary"), "2 binaries");
        assert_eq!(count(0, "day"), "0 days");

        for (ms, expected) in [
            (999, "999ms"),
            (1_000, "1s"),
            (1_250, "1.2s"),
            (119_000, "119s"),
            (125_000, "2m 5s"),
        ] {
            assert_eq!(format_time(Duration::from_millis(ms)), expected, "{ms} ms");
        }
    }

    #[test]
    fn escape_sequences_are_disarmed() {
        assert_eq!(printable("é\u{1b}[2J\n"), "é\\u{1b}[2J\\u{a}");
    }

    #[test]
    fn only_close_names_are_offered() {
        assert_eq!(closest_name("slwo", ["heavy", "slow"]), Some("slow"));
        assert_eq!(
            closest_name("rebuilds", ["index::rebuilds", "builds"]),
            Some("index::rebuilds")
        );
        assert_eq!(closest_name("gpu", ["heavy", "slow"]), None);

        // Six bytes allow two typos, and five allow only one.
        assert_eq!(closest_name("abcdef", ["abcdxy"]), Some("abcdxy"));
        assert_eq!(closest_name("abcde", ["abcxy"]), None);
    }
}
