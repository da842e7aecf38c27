//! The walk through a crate that follows the name of one test. The parent module has an example.
//!
//! Throughout, `name_parts` is what is left of the test's name, split at each `::`.

use std::path::PathBuf;

use tiers_core::{
    inventory::hints::{CfgConditions, DependsOn},
    workspace::Target,
};

use super::WorkspaceSource;
use crate::formats::source::{
    attributes::Role,
    outline::{Item, ItemKind},
    tokens::MacroTokens,
    tree::ModuleLocation,
};

/// All that a search has come across. Several fields can be set, as every `cfg` branch is followed.
#[derive(Default)]
pub struct Evidence {
    /// The conditions of the test, if the source has it by name.
    pub test: Option<CfgConditions>,
    /// The conditions of whatever may generate the test: a macro, a custom harness, or a file that
    /// we cannot see into.
    pub generator: Option<CfgConditions>,
    /// True if a function has the name, but nothing makes it a test.
    pub is_plain_function: bool,
    /// True if a `#[test]` function has the name, and is neither in a macro nor behind a `cfg`.
    pub is_always_built: bool,
    pub has_custom_harness: bool,
    /// What the `cfg`s of the `mark_file!` calls on the way to the test depend on.
    pub file_marks: DependsOn,
}

impl Evidence {
    fn add_test(&mut self, conditions: CfgConditions) {
        self.test = Some(merge_alternatives(self.test, conditions));
    }

    fn add_generator(&mut self, conditions: CfgConditions) {
        self.generator = Some(merge_alternatives(self.generator, conditions));
    }
}

/// The conditions of a test that may come from an `earlier` definition as well as from a `new` one.
///
/// Whatever chooses between two definitions also chooses between their attributes. With
/// `#[cfg(unix)] #[test] fn t()` and `#[cfg(windows)] #[test] #[ignore] fn t()`, it depends on the
/// platform whether `t` is ignored, though neither has a `cfg_attr`.
fn merge_alternatives(earlier: Option<CfgConditions>, new: CfgConditions) -> CfgConditions {
    let Some(earlier) = earlier else {
        return new;
    };
    let both = earlier.and(new);
    both.and(CfgConditions::all(both.built))
}

/// What the enclosing files, modules and macro calls mean for an item.
#[derive(Clone, Copy, Default)]
struct Scope {
    conditions: CfgConditions,
    is_in_macro: bool,
}

impl Scope {
    /// This scope, with the `cfg`s of `conditions` added.
    fn behind(self, conditions: CfgConditions) -> Self {
        Self {
            conditions: self.conditions.and(conditions),
            ..self
        }
    }
}

pub struct Search<'s, 'a> {
    sources: &'s WorkspaceSource<'a>,
    target: &'a Target,
    /// The files from the crate root to the current one, so that a cycle of `include!`s ends.
    open_files: Vec<PathBuf>,
    evidence: Evidence,
}

impl<'s, 'a> Search<'s, 'a> {
    /// Searches the crate of `target` for the test called `test_name`.
    pub fn run(sources: &'s WorkspaceSource<'a>, target: &'a Target, test_name: &str) -> Evidence {
        let name_parts: Vec<&str> = test_name
            .split("::")
            .map(|part| part.trim_start_matches("r#"))
            .collect();
        let mut search = Self {
            sources,
            target,
            open_files: Vec::new(),
            evidence: Evidence::default(),
        };
        let root = ModuleLocation::of_file(PathBuf::from(&target.source));
        search.visit_file(&root, &name_parts, Scope::default());
        search.evidence
    }

    fn visit_file(&mut self, location: &ModuleLocation, name_parts: &[&str], scope: Scope) {
        let Ok(file) = location.file.canonicalize() else {
            return;
        };
        let Some(outline) = self.sources.index.outline(&file) else {
            return;
        };
        // A file that does not parse, or that includes itself, may hold anything.
        if outline.items.is_none() || self.open_files.contains(&file) {
            self.evidence.add_generator(CfgConditions::UNKNOWN);
            return;
        }
        let items = outline.parsed_items();

        let is_crate_root = self.open_files.is_empty();
        if is_crate_root && self.target.has_custom_harness {
            self.evidence.has_custom_harness = true;
            // Its `main` decides at run time which tests there are.
            self.evidence.add_generator(CfgConditions::UNKNOWN);
        }

        self.open_files.push(file);
        self.visit_items(
            location,
            items,
            name_parts,
            scope.behind(outline.conditions),
        );
        self.open_files.pop();
    }

    fn visit_items(
        &mut self,
        location: &ModuleLocation,
        items: &[Item],
        name_parts: &[&str],
        scope: Scope,
    ) {
        let Some((next_part, later_parts)) = name_parts.split_first() else {
            return;
        };
        for item in items {
            let scope = scope.behind(item.conditions);
            let has_the_name = item.name == *next_part;
            match &item.kind {
                ItemKind::Function(role) if has_the_name => {
                    self.visit_function(*role, later_parts, scope);
                }
                ItemKind::InlineModule { folder, items } if has_the_name => {
                    let module = location.inline_module(next_part, folder.as_deref());
                    self.visit_items(&module, items, later_parts, scope);
                }
                ItemKind::FileModule { .. } if has_the_name => {
                    for file in location.files_of(item) {
                        self.visit_file(&file, later_parts, scope);
                    }
                }
                ItemKind::Include => {
                    for file in location.files_of(item) {
                        self.visit_file(&file, name_parts, scope);
                    }
                }
                ItemKind::MacroCall { .. } if item.name == "mark_file" => {
                    self.evidence.file_marks = self.evidence.file_marks.max(item.conditions.built);
                }
                ItemKind::MacroCall { input, items } => {
                    let scope = self.scope_in_macro(&item.name, input, scope);
                    self.visit_items(location, items, name_parts, scope);
                    self.visit_macro_input(input, items, name_parts, scope.conditions);
                }
                _ => {}
            }
        }
    }

    /// Visits a function whose name matches one part of the test's name. `later_parts` are the
    /// parts after that one.
    fn visit_function(&mut self, role: Role, later_parts: &[&str], scope: Scope) {
        let has_attribute_macro = role != Role::Function;
        if !later_parts.is_empty() {
            // rstest and test-case turn one function into a module of that name.
            if has_attribute_macro {
                self.evidence.add_generator(scope.conditions);
            }
            return;
        }

        // A macro may add `#[test]` to a function that it is given.
        if has_attribute_macro || scope.is_in_macro {
            self.evidence.add_test(scope.conditions);
        } else {
            self.evidence.is_plain_function = true;
        }

        let is_unconditional = scope.conditions.built == DependsOn::Nothing;
        if role == Role::Test && is_unconditional && !scope.is_in_macro {
            self.evidence.is_always_built = true;
        }
    }

    /// The scope of what a macro call expands to. Any `cfg` in the macro's definition or in its
    /// input may end up on the test.
    fn scope_in_macro(&self, macro_name: &str, input: &MacroTokens, outer: Scope) -> Scope {
        // Another crate's macro may hold any `cfg`.
        let definition = self
            .sources
            .local_macro_depends_on(self.target, macro_name)
            .unwrap_or(DependsOn::Platform);
        let conditions = CfgConditions::all(definition.max(input.depends_on));
        Scope {
            is_in_macro: true,
            ..outer.behind(conditions)
        }
    }

    /// Decides from the tokens of a macro call whether it may make the test. `items` are the parts
    /// of `input` that parse as items.
    fn visit_macro_input(
        &mut self,
        input: &MacroTokens,
        items: &[Item],
        name_parts: &[&str],
        conditions: CfgConditions,
    ) {
        let is_given_the_name = name_parts
            .last()
            .is_some_and(|name| input.identifiers.contains(*name));
        // A macro that is given whole items, like `proptest!`, makes no tests but those.
        let only_wraps_items = !items.is_empty() || input.identifiers.contains("fn");

        // With no `cfg`, the macro makes the same tests everywhere. If a listing lacks this one,
        // then the name in the input stands for something else, and must not keep the test in the
        // ledger.
        let is_behind_cfg = conditions.built != DependsOn::Nothing;
        if is_given_the_name && is_behind_cfg {
            self.evidence.add_test(conditions);
        } else if is_given_the_name || !only_wraps_items {
            self.evidence.add_generator(conditions);
        }
    }
}
