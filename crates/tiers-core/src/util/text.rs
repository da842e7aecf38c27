//! Small pieces of wording that messages share.

use std::{borrow::Cow, fmt::Display, time::Duration};

/// `1 test`, `2 tests`, `2 binaries`.
pub fn count(n: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if n == 1 => format!("1 {noun}"),
        Some(stem) if !stem.ends_with('a') => format!("{n} {stem}ies"),
        _ => format!("{n} {noun}s"),
    }
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// A comma-separated list, or `empty` in place of nothing.
pub fn list_or<T: Display>(items: impl IntoIterator<Item = T>, empty: &str) -> String {
    let list = join(items, ", ");
    if list.is_empty() {
        empty.to_owned()
    } else {
        list
    }
}

/// A time with as many digits as a reader can use.
pub fn format_time(duration: Duration) -> String {
    match duration.as_millis() {
        ms @ ..1_000 => format!("{ms}ms"),
        ms @ ..120_000 if ms % 1_000 == 0 => format!("{}s", ms / 1_000),
        ..120_000 => format!("{:.1}s", duration.as_secs_f64()),
        ms => format!("{}m {}s", ms / 60_000, ms / 1_000 % 60),
    }
}

/// `text` on one line, with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if acts(c) {
                c.escape_unicode().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}

/// The candidate that `wanted` is most likely a slip for.
pub fn closest_name<T: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<T> {
    let allowed = (wanted.len() / 3).clamp(1, 6);
    let distance = |candidate: &str| {
        if candidate
            .strip_suffix(wanted)
            .is_some_and(|rest| rest.ends_with([':', ' ']))
        {
            return Some(0);
        }
        (candidate.len().abs_diff(wanted.len()) <= allowed)
            .then(|| strsim::osa_distance(wanted, candidate))
            .filter(|&distance| distance <= allowed)
    };
    let scored = candidates
        .into_iter()
        .filter_map(|c| Some((distance(c.as_ref())?, c)));
    scored
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

pub fn suggest_name(near: impl Display) -> String {
    format!("did you mean `{near}`?")
}

/// Help for a name that is not one of a few known ones.
pub fn did_you_mean<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match closest_name(wanted, &known) {
        Some(near) => suggest_name(near),
        None => format!("known names: {}", list_or(known, "none")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_times_read_naturally() {
        assert_eq!(
            [count(1, "test"), count(2, "binary"), count(0, "day")],
            ["1 test", "2 binaries", "0 days"]
        );
        let times =
            [999, 1_000, 1_250, 119_000, 125_000].map(|ms| format_time(Duration::from_millis(ms)));
        assert_eq!(times, ["999ms", "1s", "1.2s", "119s", "2m 5s"]);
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
        assert_eq!(
            [
                closest_name("abcdef", ["abcdxy"]),
                closest_name("abcde", ["abcxy"])
            ],
            [Some("abcdxy"), None]
        );
        assert_eq!(closest_name("gpu", ["heavy", "slow"]), None);
    }
}
