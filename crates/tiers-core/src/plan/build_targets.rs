//! Which test binaries a selection can touch, and the cargo flags that build no others.
//!
//! Everything here follows from cargo's metadata and the filter. A stored list of binaries would
//! miss a new test file.

use std::collections::BTreeSet;

use crate::{
    config::{Marker, Tier},
    filterset::Predicate,
    id::Scope,
    inventory::Inventory,
    plan::programs,
    workspace::{Build, Target, TargetKind, Workspace},
};

/// The flags for a command that we write down, as in a recipe. It is one call of nextest, so it is
/// narrowed only where that leaves no [program](crate::plan::programs) stale.
pub fn flags_for_recipes(inventory: &Inventory<'_>, tier: &Tier) -> Vec<String> {
    if programs::of_build(inventory.workspace, &tier.build).is_empty() {
        kind_flags(inventory, tier)
    } else {
        Vec::new()
    }
}

/// The flags that lose none of the tier's tests, whatever files are added: `--lib`, `--bins`, both
/// or none.
pub fn kind_flags(inventory: &Inventory<'_>, tier: &Tier) -> Vec<String> {
    let workspace = inventory.workspace;
    let may_match = |&kind: &TargetKind| {
        may_select(inventory, tier, |marker| {
            let mut targets = workspace
                .targets
                .values()
                .filter(|target| target.kind == kind);
            by_filter(marker, |predicate| predicate.on_kind(kind))
                .filter(|&all| all || !targets.any(|own| names_tests_of(inventory, marker, own)))
        })
    };
    let kinds = TargetKind::ALL.into_iter().filter(may_match);
    let flags: Option<BTreeSet<_>> = kinds
        .map(|kind| kind_flag(workspace, &tier.build, kind))
        .collect();
    flags
        .unwrap_or_default()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// Whether `tier` may select some of a group of tests. `carried` says whether all of them have a
/// marker, or none; `None` if they may differ.
fn may_select(
    inventory: &Inventory<'_>,
    tier: &Tier,
    carried: impl Fn(&Marker) -> Option<bool>,
) -> bool {
    tier.select
        .expr
        .evaluate_partially(&|name| carried(inventory.definitions.marker(name)?))
        != Some(false)
}

fn by_filter(marker: &Marker, verdict: impl Fn(&Predicate) -> Option<bool>) -> Option<bool> {
    let Some(placed) = &marker.filter else {
        return Some(false);
    };
    placed
        .filter
        .expr
        .evaluate_partially(&|term| verdict(&term.predicate))
}

/// The flag for all targets of a kind, if it builds nothing that a plain run would not.
fn kind_flag(workspace: &Workspace, build: &Build, kind: TargetKind) -> Option<&'static str> {
    let (flag, is_covered): (_, fn(TargetKind) -> bool) = match kind {
        TargetKind::Lib | TargetKind::ProcMacro => ("--lib", TargetKind::is_library),
        TargetKind::Bin => ("--bins", |kind| kind == TargetKind::Bin),
        _ => return None,
    };
    let covered: Vec<_> = workspace
        .targets
        .values()
        .filter(|target| is_covered(target.kind) && !build.excludes(&target.package))
        .collect();
    // These flags override `test = false`, and cargo refuses `--lib` where there is no library.
    (!covered.is_empty() && covered.iter().all(|target| target.is_in(build))).then_some(flag)
}

/// Whether the marker lists tests of `target`, or the source has marked some.
fn names_tests_of(inventory: &Inventory<'_>, marker: &Marker, target: &Target) -> bool {
    let tests = inventory.range_of(&Scope::module(&target.id));
    marker
        .entries
        .iter()
        .any(|entry| *entry.scope.binary() == target.id)
        || inventory.ledger.tests[tests]
            .iter()
            .any(|(_, row)| row.marks.iter().any(|mark| mark.marker == marker.name))
}

/// The targets in which `tier` may have tests.
pub fn touched_targets<'a>(inventory: &'a Inventory<'_>, tier: &Tier) -> Vec<&'a Target> {
    let workspace = inventory.workspace;
    let may_match = |target: &&Target| {
        let whole = Scope::module(&target.id);
        may_select(inventory, tier, |marker| {
            if marker.entries.iter().any(|entry| entry.scope == whole) {
                return Some(true);
            }
            by_filter(marker, |predicate| {
                predicate.on_target(target, workspace, None)
            })
            .filter(|&all| all || !names_tests_of(inventory, marker, target))
        })
    };
    workspace
        .targets
        .values()
        .filter(|target| target.is_in(&tier.build))
        .filter(may_match)
        .collect()
}

/// Flags that build at least `wanted`, as the whole workspace would. Empty means build everything.
/// `may_build` says whether some other member could turn a target's required features on.
pub fn target_flags(
    workspace: &Workspace,
    build: &Build,
    wanted: &[&Target],
    may_build: &dyn Fn(&Target) -> bool,
) -> Vec<String> {
    let built = workspace
        .targets
        .values()
        .filter(|target| target.is_in(build));
    if wanted.len() == built.count() {
        return Vec::new();
    }
    let mut flags = BTreeSet::new();
    for target in wanted
        .iter()
        .filter(|target| workspace.is_certainly_built(target, build) || may_build(target))
    {
        // cargo fails on a namesake that it cannot build.
        let mut namesakes = workspace.targets_named_like(target, build);
        let by_name = (!target.kind.is_library()
            && namesakes.all(|other| workspace.is_certainly_built(other, build)))
        .then(|| format!("--{}={}", target.kind.as_str(), target.name));
        match by_name.or_else(|| kind_flag(workspace, build, target.kind).map(str::to_owned)) {
            Some(flag) => flags.insert(flag),
            None => return Vec::new(),
        };
    }
    flags.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn flags(workspace: &Workspace, filter: &str, select: &str) -> (String, String) {
        let definitions = fixture::definitions(&[("m", filter)], &[("t", select)]);
        let inventory = fixture::inventory(&definitions, workspace, &["a x"]);
        let tier = &definitions.tiers[0];
        let for_run = target_flags(
            workspace,
            &tier.build,
            &touched_targets(&inventory, tier),
            &|_| false,
        );
        (kind_flags(&inventory, tier).join(" "), for_run.join(" "))
    }

    #[test]
    fn a_recipe_narrows_by_kind_and_a_run_by_target() {
        let workspace = fixture::workspace(["a", "a::sync", "a::io", "a::bin/cli"]);
        assert_eq!(
            flags(&workspace, "kind(lib) & test(x)", "m"),
            ("--lib".into(), "--lib".into())
        );
        assert_eq!(
            flags(&workspace, "kind(lib) | binary(sy*)", "m"),
            ("".into(), "--lib --test=sync".into())
        );
        assert_eq!(
            flags(&workspace, "kind(test)", "not m"),
            ("".into(), "--bin=cli --lib".into())
        );
        assert_eq!(
            flags(&workspace, "binary(io) & test(x)", "not m"),
            ("".into(), "".into())
        );
    }

    #[test]
    fn nothing_is_named_that_cargo_would_refuse_or_add() {
        let mut workspace = fixture::workspace(["a", "a::it", "a::gated", "b", "b::it"]);
        for gated in ["a::gated", "b::it"] {
            workspace.targets.get_mut(gated).unwrap().required_features = vec!["off".into()];
        }
        assert_eq!(
            flags(&workspace, "kind(lib) | binary(gated)", "m").1,
            "--lib"
        );
        assert_eq!(flags(&workspace, "binary_id(a::it)", "m").1, "");
        workspace.targets.get_mut("b").unwrap().tested = false;
        assert_eq!(flags(&workspace, "kind(lib)", "m"), ("".into(), "".into()));
    }

    #[test]
    fn whole_kinds_are_named_only_where_the_workspace_has_them() {
        let both = "kind(lib) | kind(bin)";
        assert_eq!(
            flags(&fixture::workspace(["a", "a::it", "a::bin/cli"]), both, "m").0,
            "--bins --lib"
        );
        assert_eq!(
            flags(&fixture::workspace(["a::it", "a::bin/cli"]), both, "m"),
            ("".into(), "--bin=cli".into())
        );
    }

    #[test]
    fn listed_tests_and_marks_keep_their_binaries_in_the_build() {
        use crate::{config::Entry, ledger::Mark};
        let mut definitions = fixture::definitions(
            &[("m", "kind(lib)")],
            &[("with", "m"), ("without", "not m")],
        );
        let entries = [
            Scope::module("a::whole"),
            Scope::Test("a::listed t".parse().unwrap()),
        ];
        definitions.markers[0].entries = entries
            .map(|scope| Entry {
                scope,
                reason: None,
                until: None,
                span: crate::fixture::SPAN,
            })
            .into();
        let workspace = fixture::workspace(["a", "a::listed", "a::marked", "a::other", "a::whole"]);
        let mut inventory =
            fixture::inventory(&definitions, &workspace, &["a::marked t", "a::other t"]);
        for ((_, row), marker) in inventory.ledger.tests.iter_mut().zip(["m", "another"]) {
            row.marks.push(Mark::new(marker, None));
        }
        let touched = |tier| {
            crate::util::text::join(
                touched_targets(&inventory, &definitions.tiers[tier])
                    .iter()
                    .map(|target| &target.id),
                " ",
            )
        };
        assert_eq!(
            [touched(0), touched(1)],
            [
                "a a::listed a::marked a::whole",
                "a::listed a::marked a::other"
            ]
        );
        assert!(flags_for_recipes(&inventory, &definitions.tiers[0]).is_empty());
    }

    #[test]
    fn only_a_target_of_the_same_kind_and_name_is_a_namesake() {
        let mut workspace = fixture::workspace(["a", "a::it", "a::gated", "a::bin/cli", "b::it"]);
        for gated in ["a::gated", "b::it"] {
            workspace.targets.get_mut(gated).unwrap().required_features = vec!["off".into()];
        }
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
        assert_eq!(flags(&workspace, "kind(bin)", "m").0, "--bins");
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
