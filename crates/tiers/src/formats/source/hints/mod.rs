//! Looks a test up in the source, by following its name through modules and macros.
//!
//! The search starts at the crate root of the test's binary. Each part of the name but the last
//! leads into a module, and the last should name a function. An `include!` or a macro call uses up
//! no part, so the search goes on inside it with the same name. The `cfg`s along the way add up to
//! the test's [`CfgConditions`]. Since they are not evaluated, every branch is followed.
//!
//! # Example
//!
//! ```text
//! #[test] fn parses() {}
//! fn helper() {}
//!
//! #[cfg(unix)]
//! mod net {
//!     #[test] fn connects() {}
//!     #[rstest] #[case(1)] fn retries() {}
//! }
//! mod codec {
//!     macro_rules! round_trip { … }    // with no `cfg` in it
//!     round_trip!(json);
//! }
//! mod props {
//!     proptest! { #[test] fn holds(n in 0..9) {} }
//! }
//! ```
//!
//! | Test name | Result | `built` depends on | Why |
//! |---|---|---|---|
//! | `parses` | `Test` | Nothing | It is a test function |
//! | `net::connects` | `Test` | The platform | Its module is behind `cfg(unix)` |
//! | `net::retries::case_1` | `MaybeGenerated` | The platform | `#[rstest]` may turn `retries` into a module |
//! | `codec::json`, `codec::yaml` | `MaybeGenerated` | Nothing | `round_trip!` may make any test in `codec` |
//! | `props::holds` | `Test` | The platform | `proptest!` is given the name, and another crate's macro may hold any `cfg` |
//! | `props::deleted` | `Nothing` | | A macro that is given whole functions makes no other tests |
//! | `helper` | `PlainFunction` | | It has no attribute that makes it a test |
//!
//! The results matter when a listing lacks a recorded test. After `Nothing`, `PlainFunction`, or a
//! `MaybeGenerated` that depends on nothing, the test must be gone from every platform. Otherwise
//! another platform may still have it. See [`InSource::rules_out_other_platforms`].

mod search;
#[cfg(test)]
mod tests;

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    path::Path,
};

use search::{Evidence, Search};
use tiers_core::{
    id::TestId,
    inventory::hints::{CfgConditions, DependsOn, InSource, SourceHints},
    workspace::{Target, Workspace},
};

use super::{
    CrateFiles, SourceIndex,
    outline::{Item, ItemKind},
};

/// The source of a workspace, in which tests can be looked up. A file is read when first needed.
pub struct WorkspaceSource<'a> {
    workspace: &'a Workspace,
    index: SourceIndex,
    /// The key is the path of a crate root.
    macros_by_crate: RefCell<HashMap<&'a str, CrateMacros>>,
}

impl<'a> WorkspaceSource<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            index: SourceIndex::default(),
            macros_by_crate: RefCell::default(),
        }
    }

    /// True if the source has `test` as a plain `#[test]` function that every build must list.
    pub fn is_always_built(&self, test: &TestId) -> bool {
        let Some(target) = self.workspace.targets.get(&test.binary) else {
            return false;
        };
        Search::run(self, target, &test.name).is_always_built
    }

    /// What the `cfg`s in and on the `macro_rules!` called `name` depend on. `None` if the crate
    /// of `target` defines no such macro.
    fn local_macro_depends_on(&self, target: &'a Target, name: &str) -> Option<DependsOn> {
        let mut macros_by_crate = self.macros_by_crate.borrow_mut();
        let macros = macros_by_crate
            .entry(&target.source)
            .or_insert_with(|| CrateMacros::read(&self.index, Path::new(&target.source)));
        macros.depends_on_by_name.get(name).copied()
    }

    /// Adds what applies to a test from outside its own `cfg`s: the `mark_file!` calls above it,
    /// and features that may differ between platforms.
    fn full_conditions(
        &self,
        mut conditions: CfgConditions,
        evidence: &Evidence,
        target: &Target,
    ) -> CfgConditions {
        conditions.marked = conditions.marked.max(evidence.file_marks);

        let package = self.workspace.packages.get(&target.package);
        if package.is_some_and(|package| package.has_platform_features) {
            conditions.built = with_platform_features(conditions.built);
            conditions.ignored = with_platform_features(conditions.ignored);
            conditions.marked = with_platform_features(conditions.marked);
        }
        conditions
    }
}

/// Where the platform may enable features, what depends on a feature depends on the platform.
fn with_platform_features(depends_on: DependsOn) -> DependsOn {
    match depends_on {
        DependsOn::Nothing => DependsOn::Nothing,
        DependsOn::Build | DependsOn::Platform => DependsOn::Platform,
    }
}

impl SourceHints for WorkspaceSource<'_> {
    fn find(&self, test: &TestId) -> InSource {
        let Some(target) = self.workspace.targets.get(&test.binary) else {
            return InSource::Nothing;
        };
        let evidence = Search::run(self, target, &test.name);

        if let Some(conditions) = evidence.test {
            return InSource::Test(self.full_conditions(conditions, &evidence, target));
        }
        // A custom harness may make a test of any function.
        if evidence.is_plain_function && !evidence.has_custom_harness {
            return InSource::PlainFunction;
        }
        if let Some(conditions) = evidence.generator {
            return InSource::MaybeGenerated(self.full_conditions(conditions, &evidence, target));
        }
        InSource::Nothing
    }
}

/// The `macro_rules!` of one crate, in whichever module they are.
#[derive(Default)]
struct CrateMacros {
    /// What the `cfg`s that decide each macro's expansion depend on.
    depends_on_by_name: HashMap<String, DependsOn>,
    /// The identifiers in each macro's body, among which are the macros that it calls.
    identifiers_by_name: HashMap<String, BTreeSet<String>>,
}

impl CrateMacros {
    fn read(index: &SourceIndex, crate_root: &Path) -> Self {
        let mut macros = Self::default();
        for file in CrateFiles::of(index, crate_root).source {
            if let Some(outline) = index.outline(&file) {
                macros.add_definitions(outline.parsed_items());
            }
        }
        while macros.inherit_from_called_macros() {}
        macros
    }

    /// Gives each macro the conditions of those that it calls. Returns true if that changed any.
    fn inherit_from_called_macros(&mut self) -> bool {
        let mut has_changed = false;
        for (name, identifiers) in &self.identifiers_by_name {
            let called = identifiers
                .iter()
                .filter_map(|identifier| self.depends_on_by_name.get(identifier));
            let of_called = called.copied().max().unwrap_or_default();
            if of_called > self.depends_on_by_name[name] {
                self.depends_on_by_name.insert(name.clone(), of_called);
                has_changed = true;
            }
        }
        has_changed
    }

    fn add_definitions(&mut self, items: &[Item]) {
        for item in items {
            match &item.kind {
                ItemKind::MacroDefinition(body) => {
                    // If a name has several definitions, a `cfg` on the modules around them may
                    // choose between them, and we do not know which.
                    let depends_on = if self.depends_on_by_name.contains_key(&item.name) {
                        DependsOn::Platform
                    } else {
                        body.depends_on.max(item.conditions.built)
                    };
                    self.depends_on_by_name
                        .insert(item.name.clone(), depends_on);
                    self.identifiers_by_name
                        .insert(item.name.clone(), body.identifiers.clone());
                }
                ItemKind::InlineModule { items, .. } | ItemKind::MacroCall { items, .. } => {
                    self.add_definitions(items);
                }
                ItemKind::Function(_) | ItemKind::FileModule { .. } | ItemKind::Include => {}
            }
        }
    }
}
