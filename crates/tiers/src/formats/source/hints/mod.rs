//! Looks for a test in the source, along the modules of its name.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use tiers_core::{
    id::TestId,
    inventory::hints::{CfgConditions, DependsOn, InSource, SourceHints},
    workspace::{Target, TargetKind, Workspace},
};

use super::{
    CrateFiles, SourceIndex,
    attributes::Role,
    outline::{Item, ItemKind, MacroText},
    tree::Location,
};

pub struct Sources<'a> {
    workspace: &'a Workspace,
    index: SourceIndex,
    /// By crate root.
    summaries: RefCell<HashMap<&'a str, Rc<CrateSummary>>>,
}

/// What a whole crate says about tests whose names are not written.
#[derive(Default)]
struct CrateSummary {
    /// What the `cfg`s in and around each `macro_rules!` depend on.
    macros: HashMap<String, DependsOn>,
}

impl<'a> Sources<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            index: SourceIndex::default(),
            summaries: RefCell::default(),
        }
    }

    /// True if the source has `test` as a plain `#[test]` function that every build must list.
    pub fn is_always_built(&self, test: &TestId) -> bool {
        self.search(test).is_some_and(|found| found.is_always_built)
    }

    fn search(&self, test: &TestId) -> Option<Found> {
        let target = self.workspace.targets.get(&test.binary)?;
        let path: Vec<&str> = test
            .name
            .split("::")
            .map(|part| part.trim_start_matches("r#"))
            .collect();
        let mut search = Search {
            sources: self,
            target,
            open_files: Vec::new(),
            found: Found::default(),
        };
        let root = Location::of_file(PathBuf::from(&target.source));
        search.in_file(&root, &path, Surroundings::default());
        Some(search.found)
    }

    fn summary(&self, target: &'a Target) -> Rc<CrateSummary> {
        let mut summaries = self.summaries.borrow_mut();
        let summary = summaries.entry(&target.source).or_insert_with(|| {
            let mut summary = CrateSummary::default();
            for file in CrateFiles::of(&self.index, Path::new(&target.source)).source {
                let Some(outline) = self.index.outline(&file) else {
                    continue;
                };
                summary.add(outline.items.as_deref().unwrap_or_default());
            }
            Rc::new(summary)
        });
        summary.clone()
    }
}

impl CrateSummary {
    fn add(&mut self, items: &[Item]) {
        for item in items {
            match &item.kind {
                ItemKind::MacroDefinition(text) => {
                    let known = self.macros.entry(item.name.clone()).or_default();
                    *known = (*known).max(text.depends_on).max(item.conditions.built);
                }
                ItemKind::InlineModule { items, .. } | ItemKind::MacroCall { items, .. } => {
                    self.add(items)
                }
                _ => {}
            }
        }
    }
}

impl SourceHints for Sources<'_> {
    fn find(&self, test: &TestId) -> InSource {
        let Some(found) = self.search(test) else {
            return InSource::Nothing;
        };
        let package = &self.workspace.targets[&test.binary].package;
        let has_platform_features = self
            .workspace
            .packages
            .get(package)
            .is_some_and(|package| package.has_platform_features);
        let widened = |depends_on| match depends_on {
            DependsOn::Build if has_platform_features => DependsOn::Platform,
            other => other,
        };
        let completed = |conditions: CfgConditions| CfgConditions {
            built: widened(conditions.built),
            ignored: widened(conditions.ignored),
            marked: widened(conditions.marked.max(found.file_marks)),
        };
        match found {
            Found {
                test: Some(conditions),
                ..
            } => InSource::Test(completed(conditions)),
            Found {
                is_plain_function: true,
                has_custom_harness: false,
                ..
            } => InSource::PlainFunction,
            Found {
                generated: Some(conditions),
                ..
            } => InSource::MaybeGenerated(completed(conditions)),
            _ => InSource::Nothing,
        }
    }
}

#[derive(Default)]
struct Found {
    test: Option<CfgConditions>,
    generated: Option<CfgConditions>,
    is_plain_function: bool,
    is_always_built: bool,
    /// Such a harness may make a test of any function.
    has_custom_harness: bool,
    /// What the `mark_file!` calls on the way depend on.
    file_marks: DependsOn,
}

/// What lies around the items that are being searched.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    conditions: CfgConditions,
    is_in_macro: bool,
}

impl Surroundings {
    fn behind(self, conditions: CfgConditions) -> Self {
        Self {
            conditions: self.conditions.and(conditions),
            ..self
        }
    }
}

struct Search<'s, 'a> {
    sources: &'s Sources<'a>,
    target: &'a Target,
    /// The files on the way here, so that a cycle of `include!`s ends.
    open_files: Vec<PathBuf>,
    found: Found,
}

impl Search<'_, '_> {
    /// `path` is the rest of the test's name, split at each `::`.
    fn in_file(&mut self, location: &Location, path: &[&str], around: Surroundings) {
        let Ok(file) = location.file.canonicalize() else {
            return;
        };
        let Some(outline) = self.sources.index.outline(&file) else {
            return;
        };
        let Some(items) = outline
            .items
            .as_ref()
            .filter(|_| !self.open_files.contains(&file))
        else {
            note(&mut self.found.generated, CfgConditions::UNKNOWN);
            return;
        };
        let is_root = self.open_files.is_empty();
        if is_root && self.has_custom_harness(items) {
            self.found.has_custom_harness = true;
            // Its `main` decides at run time which tests there are.
            note(&mut self.found.generated, CfgConditions::UNKNOWN);
        }
        self.open_files.push(file);
        self.in_items(location, items, path, around.behind(outline.conditions));
        self.open_files.pop();
    }

    fn has_custom_harness(&self, root_items: &[Item]) -> bool {
        matches!(self.target.kind, TargetKind::Test | TargetKind::Bench)
            && root_items.iter().any(|item| item.name == "main")
    }

    fn in_items(
        &mut self,
        location: &Location,
        items: &[Item],
        path: &[&str],
        around: Surroundings,
    ) {
        let Some((name, rest)) = path.split_first() else {
            return;
        };
        for item in items {
            let around = around.behind(item.conditions);
            let is_named = item.name == *name;
            match &item.kind {
                ItemKind::Function(role) if is_named => {
                    self.at_function(*role, rest.is_empty(), around)
                }
                ItemKind::InlineModule { folder, items } if is_named => {
                    self.in_items(
                        &location.inline_module(name, folder.as_deref()),
                        items,
                        rest,
                        around,
                    );
                }
                ItemKind::FileModule { .. } if is_named => {
                    for file in location.files_of(item) {
                        self.in_file(&file, rest, around);
                    }
                }
                ItemKind::Include => {
                    for file in location.files_of(item) {
                        self.in_file(&file, path, around);
                    }
                }
                ItemKind::MacroCall { .. } if item.name == "mark_file" => {
                    self.found.file_marks = self.found.file_marks.max(item.conditions.built);
                }
                ItemKind::MacroCall { input, items } => {
                    let around = self.inside_macro(&item.name, input, around);
                    self.in_items(location, items, path, around);
                    self.at_macro_call(input, items, path, around.conditions);
                }
                _ => {}
            }
        }
    }

    fn at_function(&mut self, role: Role, is_whole_name: bool, around: Surroundings) {
        let found = &mut self.found;
        match (role, is_whole_name) {
            (Role::Function, true) if around.is_in_macro => {
                note(&mut found.test, around.conditions)
            }
            (Role::Function, true) => found.is_plain_function = true,
            (Role::Function, false) => {}
            (_, true) => {
                note(&mut found.test, around.conditions);
                found.is_always_built |= role == Role::Test
                    && !around.is_in_macro
                    && around.conditions.built == DependsOn::Nothing;
            }
            // rstest and test-case turn one function into a module of that name.
            (_, false) => note(&mut found.generated, around.conditions),
        }
    }

    fn inside_macro(&self, name: &str, input: &MacroText, around: Surroundings) -> Surroundings {
        let defined_here = self.sources.summary(self.target).macros.get(name).copied();
        // Another crate's macro may hold any `cfg`.
        let depends_on = defined_here
            .unwrap_or(DependsOn::Platform)
            .max(input.depends_on);
        Surroundings {
            is_in_macro: true,
            ..around.behind(CfgConditions::all(depends_on))
        }
    }

    fn at_macro_call(
        &mut self,
        input: &MacroText,
        items: &[Item],
        path: &[&str],
        conditions: CfgConditions,
    ) {
        let is_given_the_name = path
            .last()
            .is_some_and(|name| input.identifiers.contains(*name));
        // A macro that is given whole items, like `proptest!`, makes no tests but those.
        let only_wraps_items = !items.is_empty() || input.identifiers.contains("fn");
        if is_given_the_name && conditions.built != DependsOn::Nothing {
            note(&mut self.found.test, conditions);
        } else if is_given_the_name || !only_wraps_items {
            note(&mut self.found.generated, conditions);
        }
    }
}

/// Adds one more place that may hold the test.
fn note(known: &mut Option<CfgConditions>, conditions: CfgConditions) {
    *known = Some(match *known {
        None => conditions,
        // A `cfg` chooses between the two definitions, and so between their attributes.
        Some(other) => other
            .and(conditions)
            .and(CfgConditions::all(other.built.max(conditions.built))),
    });
}

#[cfg(test)]
mod tests;
