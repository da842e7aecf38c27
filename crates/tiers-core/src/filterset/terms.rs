//! Terms for test names, whatever characters they hold.

use std::{collections::BTreeSet, fmt::Write};

use super::FilterExpr;
use crate::util::expr::Expr;

/// nextest tries every `test(=…)` on every test, so longer lists become one regex.
const MAX_EQUALITIES: usize = 4;
/// Well inside the regex crate's size limit, which about 200 kB of names reach.
const MAX_REGEX_BYTES: usize = 30_000;
/// The regex crate refuses about 80 nested alternations.
const MAX_REGEX_NESTING: usize = 60;

/// One rule for every odd character, which is also safe inside a TOML literal string.
fn escape(name: &str, escape_letter: char, also_plain: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    for c in name.chars() {
        if c.is_ascii_alphanumeric() || c == '_' || c == ':' || also_plain.contains(c) {
            escaped.push(c);
        } else {
            let _ = write!(escaped, "\\{escape_letter}{{{:x}}}", u32::from(c));
        }
    }
    escaped
}

pub fn regex_literal(text: &str) -> String {
    escape(text, 'x', "-")
}

/// The term for the tests called `name`, in any binary.
pub fn test_named(name: &str) -> String {
    // The equality matcher refuses an empty string.
    if name.is_empty() {
        "test(/^$/)".to_owned()
    } else {
        format!("test(={})", escape(name, 'u', "-./"))
    }
}

/// The term for the binary `id`, which must exist.
pub fn binary(id: &str) -> FilterExpr {
    Expr::Leaf(format!("binary_id(={})", escape(id, 'u', "-./")))
}

/// The tests of `packages`, which must exist.
pub fn packages<'a>(packages: impl IntoIterator<Item = &'a str>) -> FilterExpr {
    Expr::or(
        packages
            .into_iter()
            .map(|name| Expr::Leaf(format!("package(={})", escape(name, 'u', "-")))),
    )
}

/// The tests that have one of `names`, in any binary.
pub fn tests_named<'a>(names: impl IntoIterator<Item = &'a str>) -> FilterExpr {
    let names: BTreeSet<&str> = names.into_iter().collect();
    if names.len() <= MAX_EQUALITIES {
        return Expr::or(names.into_iter().map(|name| Expr::Leaf(test_named(name))));
    }
    let mut regexes = vec![String::new()];
    for name in names {
        if regexes
            .last()
            .is_some_and(|regex| regex.len() > MAX_REGEX_BYTES)
        {
            regexes.push(String::new());
        }
        if let Some(regex) = regexes.last_mut() {
            // One name a line reads well, and merges well.
            let _ = write!(
                regex,
                "\n  {} {}",
                if regex.is_empty() { ' ' } else { '|' },
                regex_literal(name)
            );
        }
    }
    Expr::or(
        regexes
            .into_iter()
            .map(|lines| Expr::Leaf(format!("test(/(?x)^(?:{lines}\n)$/)"))),
    )
}

/// The tests whose names sort at or after `bound`.
pub fn tests_sorting_from(bound: &str) -> FilterExpr {
    if bound.is_empty() {
        return Expr::Const(true);
    }
    Expr::Leaf(format!(
        "test(/^{}/)",
        ladder(bound, |literal| format!("[^\\x00-{literal}]"), "")
    ))
}

/// A regex that follows `text` and may leave it at any character, through what `exit` makes of
/// that character. After the whole text comes `end`.
pub fn ladder(text: &str, exit: impl Fn(&str) -> String, end: &str) -> String {
    let literals: Vec<String> = text
        .chars()
        .map(|c| escape(&c.to_string(), 'x', ""))
        .collect();
    literals
        .chunks(literals.len().div_ceil(MAX_REGEX_NESTING).max(1))
        .rev()
        .fold(end.to_owned(), |rest, step| {
            let exits: String = (0..step.len())
                .map(|at| format!("{}{}|", step[..at].concat(), exit(&step[at])))
                .collect();
            format!("(?:{exits}{}{rest})", step.concat())
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        filterset::{Filter, to_text},
        fixture,
        fixture::{ODD, selected},
    };

    #[test]
    fn a_range_follows_byte_order() {
        let (definitions, workspace) = (fixture::definitions(&[], &[]), fixture::workspace(["a"]));
        let long = ["j", "k", "kk", "l"].map(|end| "a".repeat(499) + end);
        let names = || ODD.into_iter().chain(long.iter().map(String::as_str));
        let inventory = fixture::inventory(
            &definitions,
            &workspace,
            &Vec::from_iter(names().map(|name| format!("a {name}"))),
        );
        for bound in names().chain(["a,", "b", "a-"]) {
            let expected = inventory
                .set_of((0..inventory.len()).filter(|&test| *inventory.id(test).name >= *bound));
            assert_eq!(
                selected(&inventory, &tests_sorting_from(bound)),
                inventory.ids(&expected),
                "{bound:?}"
            );
        }
    }

    #[test]
    fn more_names_than_one_regex_holds_still_load() {
        let all: Vec<String> = (0..3_000)
            .map(|n| format!("a_name_of_about_twenty_{n}"))
            .collect();
        assert_eq!(
            Filter::parse(&to_text(&tests_named(all.iter().map(String::as_str))))
                .unwrap()
                .expr
                .leaves()
                .len(),
            4
        );
    }
}
