//! Writes a list of tests and modules as a filterset in which each is tied to its binary.
//!
//! A name alone will not do. `test(=gets)` would also take a test `gets` that is later added to
//! another binary. A tier that leaves out the listed tests would then skip the new one in silence.
//!
//! # Outliving a deleted binary
//!
//! The obvious filterset for the test `gets` in `tests/api.rs` is
//!
//! ```text
//! binary_id(=app::api) & test(=gets)
//! ```
//!
//! But nextest refuses its whole config if one `binary_id` term matches no target. Deleting or
//! renaming `tests/api.rs` would stop every nextest command until the profiles are rendered again.
//! So we write this instead:
//!
//! ```text
//! kind(test) & binary_id(/^app::api$|^[^:]+$|::bin\//) & test(=gets)
//! ```
//!
//! The regex also matches *decoys*: every library (`^[^:]+$`) and every bin target (`::bin\/`).
//! They keep the term valid, and `kind(test)` takes them away again. nextest never refuses a `kind`
//! term.
//!
//! | Binary id | The regex matches | `kind(test)` matches | Selected |
//! |---|---|---|---|
//! | `app::api` | yes | yes | yes |
//! | `app::other` | no | yes | no |
//! | `app` | yes | no | no |
//! | `app::bin/cli` | yes | no | no |
//!
//! Once `app::api` is gone, the filterset selects nothing and still loads. It fails only if all the
//! decoys are deleted as well. [`select_binary`] has the forms for other targets and workspaces.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    filterset::{FilterExpr, regex_diverging_from, regex_literal, tests_named},
    id::{BinaryId, Scope},
    util::expr::Expr,
    workspace::{Target, TargetKind, Workspace},
};

// Regexes for the ids of decoys. The id of a library is its package's name, and every other id
// goes on from that with `::`.
const LIBRARIES: &str = "^[^:]+$";
const LIBRARIES_AND_BINS: &str = r"^[^:]+$|::bin\/";
const ALL_BUT_LIBRARIES: &str = "::";

/// Exactly the tests in `scopes`. Those whose binary is not in the workspace are left out.
pub fn scope_filter(workspace: &Workspace, scopes: &BTreeSet<Scope>) -> FilterExpr {
    let mut by_binary: BTreeMap<&BinaryId, Vec<&Scope>> = BTreeMap::new();
    for scope in scopes {
        by_binary.entry(scope.binary()).or_default().push(scope);
    }

    // nextest tries every term on every test, so binaries of one kind share their `kind()` term.
    let mut by_kind: BTreeMap<Option<TargetKind>, Vec<FilterExpr>> = BTreeMap::new();
    for (binary, scopes) in by_binary {
        let Some(target) = workspace.targets.get(binary) else {
            continue;
        };
        let selector = select_binary(workspace, target);
        let tests = Expr::and([selector.id_term, tests_within_binary(&scopes)]);
        by_kind.entry(selector.kind).or_default().push(tests);
    }

    let mut alternatives = Vec::new();
    for (kind, binaries) in by_kind {
        let kind_term = match kind {
            Some(kind) => Expr::Leaf(format!("kind({})", kind.as_str())),
            None => Expr::Const(true),
        };
        alternatives.push(Expr::and([kind_term, Expr::or(binaries)]));
    }
    Expr::or(alternatives)
}

/// The `test()` terms for `scopes`, which are all in one binary.
fn tests_within_binary(scopes: &[&Scope]) -> FilterExpr {
    let mut names = Vec::new();
    let mut modules = Vec::new();
    for scope in scopes {
        match scope {
            Scope::Test(id) => names.push(&*id.name),
            Scope::Module { path, .. } if path.is_empty() => return Expr::Const(true),
            Scope::Module { path, .. } => {
                modules.push(Expr::Leaf(format!("test(/^{}::/)", regex_literal(path))));
            }
        }
    }
    Expr::or([tests_named(names), Expr::or(modules)])
}

/// Two conditions that together select one binary.
struct BinarySelector {
    /// The kind for a `kind()` term, or `None` if `id_term` is enough.
    kind: Option<TargetKind>,
    id_term: FilterExpr,
}

impl BinarySelector {
    /// `decoys` is a regex for ids, which must match no target of the same kind as `target`.
    fn with_decoys(target: &Target, decoys: &str) -> Self {
        let id = regex_literal(&target.id);
        Self {
            kind: Some(target.kind),
            id_term: Expr::Leaf(format!("binary_id(/^{id}$|{decoys}/)")),
        }
    }

    fn by_kind_alone(target: &Target) -> Self {
        Self {
            kind: Some(target.kind),
            id_term: Expr::Const(true),
        }
    }

    /// Negates a term that matches every id but that of `target`, and so is valid while any other
    /// target exists.
    ///
    /// The regex has no lookahead to do that with. It follows the id, and matches where another id
    /// ends early, differs, or goes on. For the id `a`, it is `^(?:(?:$|[^a])|a.)`.
    fn by_excluding_all_others(target: &Target) -> Self {
        let other_ids =
            regex_diverging_from(&target.id, |literal| format!("(?:$|[^{literal}])"), ".");
        Self {
            kind: None,
            id_term: !Expr::Leaf(format!("binary_id(/^{other_ids}/)")),
        }
    }
}

/// Selects `target` in a way that nextest still accepts once `target` is deleted. The first row
/// that applies is used:
///
/// | `target` is | and the workspace has | Selected by |
/// |---|---|---|
/// | a test, bench or example | a library or bin | its id, with those as decoys |
/// | anything | no other target of its kind | its kind alone |
/// | a library | a non-library in another package | its id, with non-libraries as decoys |
/// | a bin | a library in another package | its id, with libraries as decoys |
/// | anything | | excluding all other ids |
///
/// A library or bin needs a decoy in another package, so that the term outlives its whole package.
///
/// Selecting by kind alone has a limit: it also takes a second target of that kind that is added
/// later, until the profiles are rendered again.
fn select_binary(workspace: &Workspace, target: &Target) -> BinarySelector {
    let others: Vec<&Target> = workspace
        .targets
        .values()
        .filter(|other| other.id != target.id)
        .collect();
    if !is_library_or_bin(target) && others.iter().any(|other| is_library_or_bin(other)) {
        return BinarySelector::with_decoys(target, LIBRARIES_AND_BINS);
    }
    if others.iter().all(|other| other.kind != target.kind) {
        return BinarySelector::by_kind_alone(target);
    }

    let mut in_other_packages = others
        .iter()
        .filter(|other| other.package != target.package);
    if target.kind.is_library() {
        if in_other_packages.any(|other| !other.kind.is_library()) {
            return BinarySelector::with_decoys(target, ALL_BUT_LIBRARIES);
        }
    } else if target.kind == TargetKind::Bin
        && in_other_packages.any(|other| other.kind.is_library())
    {
        return BinarySelector::with_decoys(target, LIBRARIES);
    }
    BinarySelector::by_excluding_all_others(target)
}

fn is_library_or_bin(target: &Target) -> bool {
    target.kind.is_library() || target.kind == TargetKind::Bin
}

#[cfg(test)]
mod tests {
    use proptest::{proptest, sample::subsequence};

    use super::*;
    use crate::{
        filterset::to_text,
        fixture,
        fixture::{ODD_TEST_NAMES, selected},
        id::TestId,
        render::tests::seeded_cases,
    };

    #[test]
    fn any_set_of_ids_is_selected_exactly_and_survives_a_deleted_binary() {
        let workspaces: [&[&str]; 4] = [
            &[
                "a",
                "a-b",
                "a::x",
                "a::xy",
                "a::bin/x",
                "a::bin/y",
                "a-b::bin/x",
            ],
            &["a", "ab", "b"],
            &["a::bin/x", "a::bin/xy", "a::x"],
            &["a::x", "a::xy", "a::y"],
        ];
        for binaries in workspaces {
            let ids = odd_tests_in(binaries);
            proptest!(seeded_cases(4), |(chosen in subsequence(ids.clone(), 0..=ids.len()))| {
                assert_selects_exactly(binaries, &chosen);
            });
        }
    }

    /// The ids of tests with names that are hard to write, the same ones in each of `binaries`.
    fn odd_tests_in(binaries: &[&str]) -> Vec<String> {
        binaries
            .iter()
            .flat_map(|binary| ODD_TEST_NAMES.map(|name| format!("{binary} {name}")))
            .collect()
    }

    /// Checks that the filterset for `chosen` selects just those tests, and that nextest would
    /// still load it after any one of `binaries` is deleted.
    fn assert_selects_exactly(binaries: &[&str], chosen: &[String]) {
        let mut chosen: Vec<TestId> = chosen.iter().map(|id| id.parse().unwrap()).collect();
        chosen.sort();
        let scopes = chosen.iter().cloned().map(Scope::Test).collect();
        let workspace = fixture::workspace(binaries.iter().copied());
        let filter = scope_filter(&workspace, &scopes);

        let definitions = fixture::definitions(&[], &[]);
        let ids = odd_tests_in(binaries);
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        assert_eq!(selected(&inventory, &filter), chosen, "in {binaries:?}");

        // The inventory keeps the tests of the deleted binary, so the selection stays the same.
        for deleted in binaries {
            let remaining = binaries.iter().copied().filter(|binary| binary != deleted);
            let workspace = fixture::workspace(remaining);
            let inventory = fixture::inventory(&definitions, &workspace, &ids);
            assert_eq!(selected(&inventory, &filter), chosen, "without {deleted}");
        }
    }

    #[test]
    fn a_test_of_the_same_name_that_is_added_later_is_not_taken() {
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(["a", "a::x", "a::y"]);
        let scopes = [Scope::module("a m"), Scope::Test("a::x t".parse().unwrap())];
        let filter = scope_filter(&workspace, &scopes.into());
        assert_eq!(
            to_text(&filter),
            "(kind(lib) & test(/^m::/))\n\
             | (kind(test) & binary_id(/^a::x$|^[^:]+$|::bin\\//) & test(=t))"
        );

        let earlier = fixture::inventory(&definitions, &workspace, &["a m::t", "a::x t"]);
        let later_ids = ["a m::t", "a t", "a::x m::t", "a::x t", "a::y t"];
        let later = fixture::inventory(&definitions, &workspace, &later_ids);
        assert_eq!(
            selected(&later, &filter),
            earlier.ids(&earlier.built_tests())
        );
    }

    #[test]
    fn a_term_leans_on_another_package_where_it_can_so_that_it_outlives_its_own() {
        // The first binary of each workspace is the one to select.
        let cases = [
            (["a", "b", "b::x"], "binary_id(/^a$|::/)"),
            (["a", "b", "a::x"], "not binary_id(/^(?:(?:$|[^a])|a.)/)"),
            (
                ["a::bin/x", "a::bin/y", "b"],
                r"binary_id(/^a::bin\x{2f}x$|^[^:]+$/)",
            ),
            (["a::bin/x", "b::bin/y", "a"], "not binary_id("),
        ];
        for (binaries, expected_start) in cases {
            let workspace = fixture::workspace(binaries);
            let selector = select_binary(&workspace, &workspace.targets[binaries[0]]);
            let term = to_text(&selector.id_term);
            assert!(term.starts_with(expected_start), "{binaries:?}: {term}");
            let is_negated = term.starts_with("not ");
            assert_eq!(selector.kind.is_none(), is_negated, "{binaries:?}");
        }
    }
}
