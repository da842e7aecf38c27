//! Finds what a dead selector was probably meant to say, for the "did you mean" in its finding.
//!
//! Only tests without the marker are offered, since a test that still has it cannot be the one
//! that the selector lost.

use std::collections::BTreeSet;

use nextest_filtering::NameMatcher;

use crate::{
    config::Marker,
    filterset,
    filterset::{Predicate, Term},
    id::{Scope, TestId},
    inventory::Inventory,
    util::{expr::Expr, text::closest_name},
};

/// The correction for a dead item of a marker's `tests` or `modules`.
///
/// It is the unmarked test or module whose last name is closest to that of the dead one, with ties
/// going to the same binary and then to the same parent module.
///
/// For `engine index::rebuild`, the last name is `rebuild`. That finds `engine index::rebuilds`
/// after a rename, and `engine::soak store::rebuild` after a move. If both exist, the second is
/// offered, since its name is closer. A name that differs by more than a typo is never offered.
pub fn for_entry(inventory: &Inventory<'_>, marker: &Marker, dead: &Scope) -> Option<Scope> {
    let tests = unmarked_tests(inventory, marker).into_iter();
    let mut candidates: Vec<Scope> = match dead {
        Scope::Test(_) => tests.cloned().map(Scope::Test).collect(),
        Scope::Module { .. } => {
            let modules: BTreeSet<Scope> = tests.flat_map(TestId::modules).collect();
            modules.into_iter().collect()
        }
    };

    // Of equally close names, `closest_name` takes the first, so this order breaks the ties.
    candidates.sort_by_key(|candidate| {
        let is_in_other_binary = candidate.binary() != dead.binary();
        let is_in_other_module = parent_path(candidate) != parent_path(dead);
        (is_in_other_binary, is_in_other_module)
    });

    let closest = closest_name(last_name(dead), candidates.iter().map(last_name))?;
    candidates
        .iter()
        .find(|candidate| last_name(candidate) == closest)
        .cloned()
}

/// The correction for a dead part of a filter: the same predicate with the closest name that
/// exists, such as `package(engine)` for `package(engin)`. A test's name comes from `candidates`.
///
/// There is none for a regex, or for a part that is more than a single term.
pub fn for_filter_part(
    inventory: &Inventory<'_>,
    candidates: &[&TestId],
    dead: &Expr<Term>,
) -> Option<String> {
    let Expr::Leaf(term) = dead else {
        return None;
    };
    let targets = inventory.binaries.iter().map(|(target, _)| target);
    match &term.predicate {
        Predicate::Test(matcher) => {
            let name = closest_to(matcher, candidates.iter().map(|id| &*id.name));
            if let Some(name) = name {
                return Some(filterset::test_named(name));
            }
            // A term that matches by substring often leaves out the modules.
            let function = closest_to(matcher, candidates.iter().map(|id| id.function_name()))?;
            let id = candidates
                .iter()
                .find(|id| id.function_name() == function)?;
            Some(filterset::test_named(&id.name))
        }
        Predicate::Binary(matcher) => {
            let name = closest_to(matcher, targets.map(|target| &*target.name))?;
            Some(format!("binary({name})"))
        }
        Predicate::BinaryId(matcher) => {
            let id = closest_to(matcher, targets.map(|target| &*target.id))?;
            Some(format!("binary_id({id})"))
        }
        Predicate::Package(matcher) => {
            let name = closest_to(matcher, targets.map(|target| &*target.package))?;
            Some(format!("package({name})"))
        }
        _ => None,
    }
}

pub fn unmarked_tests<'a>(inventory: &'a Inventory<'_>, marker: &Marker) -> Vec<&'a TestId> {
    let marked = inventory.tests_with_marker(&marker.name);
    marked.zeroes().map(|test| inventory.id(test)).collect()
}

/// The one of `names` that is closest to the text in `matcher`.
fn closest_to<'a>(matcher: &NameMatcher, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let text = match matcher {
        NameMatcher::Equal { value, .. } | NameMatcher::Contains { value, .. } => value.as_str(),
        NameMatcher::Glob { glob, .. } => glob.as_str(),
        NameMatcher::Regex(_) => return None,
    };
    closest_name(text, names)
}

/// The path of a test or module within its binary. A whole binary goes by its id, so that a
/// module `soak` is still found after it has become the integration test `engine::soak`.
fn path(scope: &Scope) -> &str {
    match scope {
        Scope::Test(id) => &id.name,
        Scope::Module { binary, path } if path.is_empty() => binary,
        Scope::Module { path, .. } => path,
    }
}

fn last_name(scope: &Scope) -> &str {
    let path = path(scope);
    path.rsplit_once("::").map_or(path, |(_, name)| name)
}

fn parent_path(scope: &Scope) -> Option<&str> {
    path(scope).rsplit_once("::").map(|(parent, _)| parent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    /// The correction for `dead` among `tests`, of which those with `beta` in their name have the
    /// marker.
    fn correction(dead: &Scope, tests: &[&str]) -> Option<String> {
        let definitions = fixture::definitions(&[("slow", "test(beta)")], &[]);
        let workspace = fixture::workspace(["a", "b", "b::soak", "engine", "engine::db"]);
        let inventory = fixture::inventory(&definitions, &workspace, tests);
        for_entry(&inventory, &definitions.markers[0], dead).map(|scope| scope.to_string())
    }

    fn test(id: &str) -> Scope {
        Scope::Test(id.parse().unwrap())
    }

    #[test]
    fn a_test_that_has_the_marker_is_not_offered_and_a_module_is_followed() {
        let tests = [
            "a m::alpha_slower",
            "a m::beta_slow",
            "a m::quick",
            "b::soak proofs::t",
        ];
        let cases = [
            (test("a m::zeta_slow"), None),
            (test("a n::alpha_slow"), Some("a m::alpha_slower")),
            (Scope::module("engine::soak"), Some("b::soak")),
            (Scope::module("a soak"), Some("b::soak")),
            (Scope::module("a proofs"), Some("b::soak proofs")),
            (Scope::module("b::saok"), Some("b::soak")),
            (Scope::module("a gone"), None),
        ];
        for (dead, expected) in cases {
            assert_eq!(correction(&dead, &tests).as_deref(), expected, "{dead}");
        }
    }

    #[test]
    fn a_typo_or_a_move_is_corrected() {
        let tests = [
            "engine index::reads",
            "engine index::rebuilds",
            "engine::db rows::inserts",
        ];
        let cases = [
            (test("engine index::rebuild"), "engine index::rebuilds"),
            (test("engine index::raeds"), "engine index::reads"),
            (test("engine store::reads"), "engine index::reads"),
            (test("engine rows::inserts"), "engine::db rows::inserts"),
            (Scope::module("engine::db row"), "engine::db rows"),
        ];
        for (dead, expected) in cases {
            assert_eq!(correction(&dead, &tests).unwrap(), expected, "{dead}");
        }
    }

    #[test]
    fn the_closest_name_wins_then_the_same_binary_then_the_same_module() {
        let dead = test("b n::putz");
        let cases = [
            ("closer name", ["a m::putz", "b n::puts"], "a m::putz"),
            ("same binary", ["a n::put", "b m::puts"], "b m::puts"),
            ("same module", ["b m::puts", "b n::puts"], "b n::puts"),
        ];
        for (case, tests, expected) in cases {
            assert_eq!(correction(&dead, &tests).unwrap(), expected, "{case}");
        }
    }
}
