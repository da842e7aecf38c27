//! Writes the terms that select tests, binaries and packages by name, whatever characters the names
//! hold.

use std::{collections::BTreeSet, fmt::Write};

use super::FilterExpr;
use crate::util::expr::Expr;

/// nextest tries every `test(=…)` on every test, so a list of more names becomes a regex.
const MAX_EQUALITIES: usize = 4;
/// A regex takes no more names once it is this long. That is well inside the regex crate's size
/// limit, which about 200 kB of names reach.
const MAX_REGEX_BYTES: usize = 30_000;
/// The regex crate refuses about 80 nested alternations.
const MAX_REGEX_NESTING: usize = 60;

/// The two ways to write a character by its code.
#[derive(Clone, Copy)]
enum Syntax {
    /// In a matcher such as `test(=…)`, a comma is `\u{2c}`.
    Matcher,
    /// In a regex, a comma is `\x{2c}`.
    Regex,
}

/// Writes each character of `name` by its code, except for ASCII letters and digits, `_`, `:` and
/// the characters in `also_plain`.
///
/// This one rule covers every character that is special to nextest or in a regex. The result has no
/// quotes or control characters, so it is also safe inside a TOML literal string.
fn escape(name: &str, syntax: Syntax, also_plain: &str) -> String {
    let prefix = match syntax {
        Syntax::Matcher => "\\u",
        Syntax::Regex => "\\x",
    };
    let mut escaped = String::with_capacity(name.len());
    for c in name.chars() {
        if c.is_ascii_alphanumeric() || c == '_' || c == ':' || also_plain.contains(c) {
            escaped.push(c);
        } else {
            // Writing to a `String` cannot fail.
            let _ = write!(escaped, "{prefix}{{{:x}}}", u32::from(c));
        }
    }
    escaped
}

/// A regex that matches `text` literally. It leaves `-` as it is, so it is not for use inside
/// `[…]`.
pub fn regex_literal(text: &str) -> String {
    escape(text, Syntax::Regex, "-")
}

/// The term for the tests called `name`, in any binary.
pub fn test_named(name: &str) -> String {
    // The equality matcher refuses an empty string.
    if name.is_empty() {
        "test(/^$/)".to_owned()
    } else {
        format!("test(={})", escape(name, Syntax::Matcher, "-./"))
    }
}

/// The term for the binary `id`. The binary must exist, or nextest refuses the filterset.
pub fn binary(id: &str) -> FilterExpr {
    Expr::Leaf(format!(
        "binary_id(={})",
        escape(id, Syntax::Matcher, "-./")
    ))
}

/// Selects the tests of `packages`. Each of them must exist, or nextest refuses the filterset.
pub fn packages<'a>(packages: impl IntoIterator<Item = &'a str>) -> FilterExpr {
    Expr::or(packages.into_iter().map(package))
}

fn package(name: &str) -> FilterExpr {
    Expr::Leaf(format!("package(={})", escape(name, Syntax::Matcher, "-")))
}

/// Selects the tests that have one of `names`, in any binary.
///
/// A few names become `test(=a) | test(=b)`. More become a regex, or several if one would be too
/// long. It has one name on each line, which is easy to read and to merge:
///
/// ```text
/// test(/(?x)^(?:
///     a
///   | b
/// )$/)
/// ```
pub fn tests_named<'a>(names: impl IntoIterator<Item = &'a str>) -> FilterExpr {
    let names: BTreeSet<&str> = names.into_iter().collect();
    if names.len() <= MAX_EQUALITIES {
        return Expr::or(names.into_iter().map(|name| Expr::Leaf(test_named(name))));
    }

    let mut terms = Vec::new();
    let mut lines = String::new();
    for name in names {
        if lines.len() > MAX_REGEX_BYTES {
            terms.push(multiline_regex_term(&lines));
            lines.clear();
        }
        lines += if lines.is_empty() { "\n    " } else { "\n  | " };
        lines += &regex_literal(name);
    }
    terms.push(multiline_regex_term(&lines));
    Expr::or(terms)
}

/// `(?x)` makes the regex ignore the line breaks and the indentation of `lines`.
fn multiline_regex_term(lines: &str) -> FilterExpr {
    Expr::Leaf(format!("test(/(?x)^(?:{lines}\n)$/)"))
}

/// Selects the tests whose names sort at or after `bound`.
///
/// Such a name either starts with `bound`, or has a greater character where the two first differ.
pub fn tests_sorting_from(bound: &str) -> FilterExpr {
    if bound.is_empty() {
        return Expr::Const(true);
    }
    let regex = regex_diverging_from(bound, any_character_above, "");
    Expr::Leaf(format!("test(/^{regex}/)"))
}

fn any_character_above(literal: &str) -> String {
    format!("[^\\x00-{literal}]")
}

/// A regex for the strings that agree with `text` up to some character and then differ from it.
///
/// `exit` is given each character of `text`, escaped for use in or outside `[…]`. It returns the
/// regex for how a string may differ at that character. `end` is the regex for what must follow if
/// a string agrees with all of `text`. With `X(c)` for the exit at `c`, the text `abc` gives:
///
/// ```text
/// (?:X(a)|a(?:X(b)|b(?:X(c)|cEND)))
/// ```
///
/// That nests one group for each character, which is too deep for a long text. There each group
/// takes several characters, and repeats those that come before an exit. With two in each group,
/// `abcd` gives:
///
/// ```text
/// (?:X(a)|aX(b)|ab(?:X(c)|cX(d)|cdEND))
/// ```
pub fn regex_diverging_from(text: &str, exit: impl Fn(&str) -> String, end: &str) -> String {
    let literals: Vec<String> = text
        .chars()
        .map(|c| escape(&c.to_string(), Syntax::Regex, ""))
        .collect();
    let characters_per_group = literals.len().div_ceil(MAX_REGEX_NESTING).max(1);

    // Each group holds the next one, so the last is built first.
    let mut regex = end.to_owned();
    for group in literals.chunks(characters_per_group).rev() {
        let mut exits = String::new();
        let mut prefix = String::new();
        for literal in group {
            exits += &format!("{prefix}{}|", exit(literal));
            prefix += literal;
        }
        regex = format!("(?:{exits}{prefix}{regex})");
    }
    regex
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        filterset::{Filter, to_text},
        fixture,
        fixture::{ODD_TEST_NAMES, selected},
    };

    #[test]
    fn a_range_follows_byte_order() {
        // These are too long for a regex with one group for each character.
        let long_names = ["j", "k", "kk", "l"].map(|end| "a".repeat(499) + end);
        let mut names = ODD_TEST_NAMES.to_vec();
        names.extend(long_names.iter().map(String::as_str));

        let ids: Vec<String> = names.iter().map(|name| format!("a {name}")).collect();
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &ids);

        for bound in names.into_iter().chain(["a,", "b", "a-"]) {
            let from_bound =
                (0..inventory.len()).filter(|&test| *inventory.id(test).name >= *bound);
            let expected = inventory.ids(&inventory.set_of(from_bound));
            assert_eq!(
                selected(&inventory, &tests_sorting_from(bound)),
                expected,
                "{bound:?}"
            );
        }
    }

    #[test]
    fn more_names_than_one_regex_holds_still_load() {
        let names: Vec<String> = (0..3_000)
            .map(|n| format!("a_name_of_about_twenty_{n}"))
            .collect();
        let text = to_text(&tests_named(names.iter().map(String::as_str)));

        let filter = Filter::parse(&text).unwrap();
        assert_eq!(filter.expr.leaves().len(), 4);
    }
}
