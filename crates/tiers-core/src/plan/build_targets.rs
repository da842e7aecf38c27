//! Works out which test binaries a tier can touch, and the cargo flags that build no others.
//!
//! Everything here follows from cargo's metadata and the markers. A stored list of binaries would
//! miss a new test file.
//!
//! Nothing has been built or listed yet, so the question is asked of a whole group of tests at
//! once: those of one target, or of every target of one kind. A marker's *verdict* on the group is
//! `Some(true)` if all of the tests have it, `Some(false)` if none do, and `None` if they may
//! differ. The group is left out only if the tier's `select` is false however the `None`s turn out.
//!
//! For example, take a marker `slow` with the filter `binary(soak) | test(huge)`. Its verdict is
//! `Some(true)` on the binary `soak` and `None` on any other. So the tier `not slow` need not build
//! `soak`, while the tier `slow` must build everything.

use std::collections::BTreeSet;

use crate::{
    config::{Marker, Tier},
    filterset::Predicate,
    id::Scope,
    inventory::Inventory,
    plan::programs,
    workspace::{Build, Target, TargetKind, Workspace},
};

/// The target flags for a command that we write down, as in a recipe. Such a command is one call of
/// nextest, so it is narrowed only where that leaves no [program](crate::plan::programs) stale.
pub fn flags_for_recipes(inventory: &Inventory<'_>, tier: &Tier) -> Vec<String> {
    if programs::of_build(inventory.workspace, &tier.build).is_empty() {
        kind_flags(inventory, tier)
    } else {
        Vec::new()
    }
}

/// The target flags that lose none of the tier's tests, whatever files are added later. They are
/// `--lib`, `--bins`, both, or none, which builds everything.
pub fn kind_flags(inventory: &Inventory<'_>, tier: &Tier) -> Vec<String> {
    let mut flags = BTreeSet::new();
    for kind in TargetKind::ALL {
        if !may_select(inventory, tier, |marker| {
            verdict_on_kind(inventory, marker, kind)
        }) {
            continue;
        }
        let Some(flag) = flag_for_kind(inventory.workspace, &tier.build, kind) else {
            return Vec::new();
        };
        flags.insert(flag);
    }
    flags.into_iter().collect()
}

/// The targets in which `tier` may have tests.
pub fn touched_targets<'a>(inventory: &'a Inventory<'_>, tier: &Tier) -> Vec<&'a Target> {
    let mut touched = Vec::new();
    for target in inventory.workspace.targets.values() {
        if target.is_in(&tier.build)
            && may_select(inventory, tier, |marker| {
                verdict_on_target(inventory, marker, target)
            })
        {
            touched.push(target);
        }
    }
    touched
}

/// The flags that build at least the `wanted` targets, just as a build of the whole workspace
/// would. An empty list builds everything.
///
/// `may_build` is asked about a target whose required features `build` does not turn on. It says
/// whether some other member could turn them on. If none could, the target gets no flag.
pub fn target_flags(
    workspace: &Workspace,
    build: &Build,
    wanted: &[&Target],
    may_build: &dyn Fn(&Target) -> bool,
) -> Vec<String> {
    let targets_in_build = workspace
        .targets
        .values()
        .filter(|target| target.is_in(build));
    if wanted.len() == targets_in_build.count() {
        return Vec::new();
    }

    let mut flags = BTreeSet::new();
    for target in wanted {
        if !workspace.is_certainly_built(target, build) && !may_build(target) {
            continue;
        }
        let Some(flag) = flag_for_target(workspace, build, target) else {
            return Vec::new();
        };
        flags.insert(flag);
    }
    flags.into_iter().collect()
}

/// True if `tier` may select some tests of a group, given each marker's verdict on that group.
fn may_select(
    inventory: &Inventory<'_>,
    tier: &Tier,
    verdict_of: impl Fn(&Marker) -> Option<bool>,
) -> bool {
    let select = &tier.select.expr;
    let verdict =
        select.evaluate_partially(&|name| verdict_of(inventory.definitions.marker(name)?));
    verdict != Some(false)
}

/// The verdict of `marker` on the tests of every target of `kind`, present or future.
fn verdict_on_kind(inventory: &Inventory<'_>, marker: &Marker, kind: TargetKind) -> Option<bool> {
    let verdict = verdict_of_filter(marker, |predicate| predicate.on_kind(kind));
    let mut targets = inventory.workspace.targets.values();
    if verdict == Some(false)
        && targets.any(|target| target.kind == kind && names_tests_of(inventory, marker, target))
    {
        return None;
    }
    verdict
}

/// The verdict of `marker` on the tests of `target`.
fn verdict_on_target(inventory: &Inventory<'_>, marker: &Marker, target: &Target) -> Option<bool> {
    let whole_binary = Scope::module(&target.id);
    if marker
        .entries
        .iter()
        .any(|entry| entry.scope == whole_binary)
    {
        return Some(true);
    }
    let verdict = verdict_of_filter(marker, |predicate| {
        predicate.on_target(target, inventory.workspace, None)
    });
    if verdict == Some(false) && names_tests_of(inventory, marker, target) {
        return None;
    }
    verdict
}

/// The verdict of the marker's `filter` alone, given the verdict of each of its terms.
fn verdict_of_filter(
    marker: &Marker,
    verdict_of: impl Fn(&Predicate) -> Option<bool>,
) -> Option<bool> {
    let Some(marker_filter) = &marker.filter else {
        return Some(false);
    };
    if !marker.platform_filters().is_empty() {
        return None;
    }
    let expr = &marker_filter.filter.expr;
    expr.evaluate_partially(&|term| verdict_of(&term.predicate))
}

/// True if `marker` takes tests of `target` other than by its filter: it lists some, or the source
/// gives some a `#[mark]`.
fn names_tests_of(inventory: &Inventory<'_>, marker: &Marker, target: &Target) -> bool {
    if marker
        .entries
        .iter()
        .any(|entry| *entry.scope.binary() == target.id)
    {
        return true;
    }
    let tests = &inventory.ledger.tests[inventory.range_of(&Scope::module(&target.id))];
    let mut marks = tests.iter().flat_map(|(_, row)| &row.marks);
    marks.any(|mark| mark.marker == marker.name)
}

/// The narrowest flag that builds `target`, or `None` if no flag is safe.
fn flag_for_target(workspace: &Workspace, build: &Build, target: &Target) -> Option<String> {
    // `--test=NAME` and the like select the target of that name in every package, and cargo fails
    // if it cannot build one of them. Libraries have no such flag.
    let is_safe_to_name = !target.kind.is_library()
        && workspace
            .targets_named_like(target, build)
            .all(|selected| workspace.is_certainly_built(selected, build));
    if is_safe_to_name {
        Some(target.flag())
    } else {
        flag_for_kind(workspace, build, target.kind)
    }
}

/// The flag for all targets of `kind`, if there is one that builds nothing that a plain run would
/// not.
fn flag_for_kind(workspace: &Workspace, build: &Build, kind: TargetKind) -> Option<String> {
    let (flag, selected_kinds): (&str, &[TargetKind]) = match kind {
        TargetKind::Lib | TargetKind::ProcMacro => {
            ("--lib", &[TargetKind::Lib, TargetKind::ProcMacro])
        }
        TargetKind::Bin => ("--bins", &[TargetKind::Bin]),
        _ => return None,
    };
    let selected: Vec<&Target> = workspace
        .targets
        .values()
        .filter(|target| selected_kinds.contains(&target.kind) && !build.excludes(&target.package))
        .collect();
    // cargo refuses `--lib` where there is no library, and both flags override `test = false`.
    if selected.is_empty() || selected.iter().any(|target| !target.is_in(build)) {
        return None;
    }
    Some(flag.to_owned())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::{config::Entry, fixture, ledger::Mark};

    struct Flags {
        by_kind: String,
        by_target: String,
    }

    /// The flags for a tier with `select`, where the marker `m` has `filter`.
    fn flags(workspace: &Workspace, filter: &str, select: &str) -> Flags {
        let definitions = fixture::definitions(&[("m", filter)], &[("t", select)]);
        let inventory = fixture::inventory(&definitions, workspace, &["a x"]);
        let tier = &definitions.tiers[0];
        let touched = touched_targets(&inventory, tier);
        Flags {
            by_kind: kind_flags(&inventory, tier).join(" "),
            by_target: target_flags(workspace, &tier.build, &touched, &|_| false).join(" "),
        }
    }

    fn require_a_feature_that_is_off(workspace: &mut Workspace, targets: &[&str]) {
        for &id in targets {
            workspace.targets.get_mut(id).unwrap().required_features = vec!["off".into()];
        }
    }

    #[test]
    fn a_recipe_narrows_by_kind_and_a_run_by_target() {
        let workspace = fixture::workspace(["a", "a::sync", "a::io", "a::bin/cli"]);
        let cases = [
            ("kind(lib) & test(x)", "m", "--lib", "--lib"),
            ("kind(lib) | binary(sy*)", "m", "", "--lib --test=sync"),
            ("kind(test)", "not m", "", "--bin=cli --lib"),
            ("binary(io) & test(x)", "not m", "", ""),
        ];
        for (filter, select, by_kind, by_target) in cases {
            let flags = flags(&workspace, filter, select);
            assert_eq!(flags.by_kind, by_kind, "{filter}");
            assert_eq!(flags.by_target, by_target, "{filter}");
        }
    }

    #[test]
    fn nothing_is_named_that_cargo_would_refuse_or_add() {
        let mut workspace = fixture::workspace(["a", "a::it", "a::gated", "b", "b::it"]);
        require_a_feature_that_is_off(&mut workspace, &["a::gated", "b::it"]);
        let with_gated = flags(&workspace, "kind(lib) | binary(gated)", "m");
        assert_eq!(with_gated.by_target, "--lib");

        // `--test=it` would also select `b::it`.
        assert_eq!(flags(&workspace, "binary_id(a::it)", "m").by_target, "");

        // `--lib` would also test `b`.
        workspace.targets.get_mut("b").unwrap().tested = false;
        let libraries = flags(&workspace, "kind(lib)", "m");
        assert_eq!(libraries.by_kind, "");
        assert_eq!(libraries.by_target, "");
    }

    #[test]
    fn whole_kinds_are_named_only_where_the_workspace_has_them() {
        let filter = "kind(lib) | kind(bin)";
        let with_library = flags(
            &fixture::workspace(["a", "a::it", "a::bin/cli"]),
            filter,
            "m",
        );
        assert_eq!(with_library.by_kind, "--bins --lib");

        let without_library = flags(&fixture::workspace(["a::it", "a::bin/cli"]), filter, "m");
        assert_eq!(without_library.by_kind, "");
        assert_eq!(without_library.by_target, "--bin=cli");
    }

    #[test]
    fn listed_tests_and_marks_keep_their_binaries_in_the_build() {
        let tiers = [("with", "m"), ("without", "not m")];
        let mut definitions = fixture::definitions(&[("m", "kind(lib)")], &tiers);
        let whole_binary = Entry {
            scope: Scope::module("a::whole"),
            reason: None,
            until: None,
            span: fixture::SPAN,
        };
        definitions.markers[0].entries = vec![whole_binary, fixture::entry("a::listed t")];
        let workspace = fixture::workspace(["a", "a::listed", "a::marked", "a::other", "a::whole"]);
        let mut inventory =
            fixture::inventory(&definitions, &workspace, &["a::marked t", "a::other t"]);
        for ((_, row), marker) in inventory.ledger.tests.iter_mut().zip(["m", "another"]) {
            row.marks.push(Mark::new(marker, None));
        }

        let cases = [
            (&definitions.tiers[0], "a a::listed a::marked a::whole"),
            (&definitions.tiers[1], "a::listed a::marked a::other"),
        ];
        for (tier, expected) in cases {
            let touched = touched_targets(&inventory, tier);
            let ids = touched.iter().map(|target| &target.id).join(" ");
            assert_eq!(ids, expected, "{}", tier.name);
        }
        assert!(flags_for_recipes(&inventory, &definitions.tiers[0]).is_empty());
    }

    #[test]
    fn only_a_target_of_the_same_kind_and_name_keeps_another_from_being_named() {
        let mut workspace = fixture::workspace(["a", "a::it", "a::gated", "a::bin/cli", "b::it"]);
        require_a_feature_that_is_off(&mut workspace, &["a::gated", "b::it"]);
        let build = Build {
            exclude: vec!["b".into()],
            ..Build::default()
        };
        let wanted = [&workspace.targets["a::it"]];
        assert_eq!(
            target_flags(&workspace, &build, &wanted, &|_| false),
            ["--test=it"]
        );

        workspace.targets.get_mut("a::it").unwrap().tested = false;
        assert_eq!(flags(&workspace, "kind(bin)", "m").by_kind, "--bins");
    }

    #[test]
    fn a_listed_unit_test_keeps_a_recipe_to_the_libraries() {
        let mut definitions = fixture::definitions(&[("m", "")], &[("t", "m")]);
        definitions.markers[0].entries.push(fixture::entry("a t"));
        let workspace = fixture::workspace(["a", "a::it"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        assert_eq!(
            flags_for_recipes(&inventory, &definitions.tiers[0]),
            ["--lib"]
        );

        let with_program = fixture::workspace(["a", "a::example/demo"]);
        let inventory = fixture::inventory(&definitions, &with_program, &["a t"]);
        assert!(flags_for_recipes(&inventory, &definitions.tiers[0]).is_empty());
    }
}
