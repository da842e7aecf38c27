//! Follows the modules of a target from its root, and collects each test with the `cfg`s above it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use tiers_core::{
    id::TestId,
    inventory::{
        hints::DependsOn,
        source::{Form, SourceTest, SourceTests},
    },
    ledger::Mark,
    util::expr::Expr,
    workspace::{Cfg, Target, TargetKind},
};

use super::files::WorkspaceFiles;
use crate::formats::source::{
    SourceIndex,
    attributes::Role,
    outline::{Item, ItemKind},
    tokens::MacroTokens,
    tree::ModuleLocation,
};

/// The walk recurses into modules, so it stops at this many nested files.
const MAX_OPEN_FILES: usize = 32;
/// With `#[path]`, a few files can be an enormous number of modules.
const MAX_FILES_PER_TARGET: usize = 20_000;

pub struct Walk<'a> {
    pub index: &'a SourceIndex,
    pub files: &'a WorkspaceFiles,
    pub found: SourceTests,
    /// The canonical path of each file that has been visited, with the packages that have it.
    pub reached: BTreeMap<PathBuf, BTreeSet<&'a str>>,
    /// The canonical folders in which the files that do not parse may have modules.
    pub unknown_folders: Vec<PathBuf>,
    /// The files from the target's root to the current one.
    open_files: Vec<OpenFile>,
    files_of_target: usize,
    /// Each `macro_rules!` of the target so far, with the `cfg`s that it adds if that is all it
    /// does.
    macros: HashMap<String, Option<Vec<Cfg>>>,
}

struct OpenFile {
    canonical: PathBuf,
    relative: Arc<str>,
    tests_so_far: usize,
}

/// What the enclosing files, modules and macro calls mean for an item.
#[derive(Clone)]
struct Scope<'a> {
    target: &'a Target,
    location: ModuleLocation,
    /// The path of the module, with `::` at the end unless it is the root.
    prefix: String,
    cfgs: Vec<Cfg>,
    marks: Vec<Mark>,
    is_in_macro: bool,
}

impl Scope<'_> {
    fn id(&self, name: &str) -> TestId {
        TestId::new(&self.target.id, &format!("{}{name}", self.prefix))
    }

    /// The scope of what is inside `item`.
    fn inside(&self, item: &Item) -> Self {
        let mut scope = self.clone();
        scope.cfgs.extend_from_slice(&item.details.cfgs);
        scope.is_in_macro |= item.details.has_attribute_macro;
        if matches!(
            item.kind,
            ItemKind::InlineModule { .. } | ItemKind::FileModule { .. }
        ) {
            scope.prefix += &format!("{}::", item.name_in_test());
            scope.mark_module(&item.details.markers);
        }
        scope
    }

    fn mark_module(&mut self, markers: &[String]) {
        let module = self.prefix.trim_end_matches("::");
        self.marks
            .extend(markers.iter().map(|marker| Mark::new(marker, Some(module))));
    }
}

impl<'a> Walk<'a> {
    pub fn new(index: &'a SourceIndex, files: &'a WorkspaceFiles) -> Self {
        Self {
            index,
            files,
            found: SourceTests::default(),
            reached: BTreeMap::new(),
            unknown_folders: Vec::new(),
            open_files: Vec::new(),
            files_of_target: 0,
            macros: HashMap::new(),
        }
    }

    pub fn visit_target(&mut self, target: &'a Target) {
        let scope = Scope {
            target,
            location: ModuleLocation::of_file(PathBuf::from(&target.source)),
            prefix: String::new(),
            cfgs: Vec::new(),
            marks: Vec::new(),
            is_in_macro: false,
        };
        let tests_before = self.found.in_targets.len();
        self.files_of_target = 0;
        self.macros.clear();
        self.visit_file(scope);

        let shows_no_test = self.found.in_targets.len() == tests_before;
        let may_be_left_out = target.has_custom_harness || !target.required_features.is_empty();
        if shows_no_test && may_be_left_out && target.kind == TargetKind::Test && target.tested {
            self.add_whole_binary(target);
        }
    }

    fn add_whole_binary(&mut self, target: &Target) {
        let source = Path::new(&target.source);
        let file = source.canonicalize().unwrap_or_else(|_| source.to_owned());
        self.found.in_targets.push(SourceTest {
            id: TestId::new(&target.id, "main"),
            file: self.files.relative(&file).into(),
            position: 0,
            form: Form::WholeBinary,
            built_if: Expr::Const(true),
            ignored_if: Expr::Const(false),
            ignore_reason: None,
            marks: Vec::new(),
        });
    }

    fn visit_file(&mut self, mut scope: Scope<'a>) {
        let Ok(canonical) = scope.location.file.canonicalize() else {
            return;
        };
        let is_cycle = self
            .open_files
            .iter()
            .any(|file| file.canonical == canonical);
        if is_cycle
            || self.open_files.len() == MAX_OPEN_FILES
            || self.files_of_target == MAX_FILES_PER_TARGET
        {
            return;
        }
        let Some(outline) = self.index.outline(&canonical) else {
            return;
        };
        self.files_of_target += 1;
        self.reached
            .entry(canonical.clone())
            .or_default()
            .insert(&scope.target.package);

        let relative = self.files.relative(&canonical);
        if outline.has_doctests && scope.target.kind.is_library() {
            self.found.with_doctests.insert(scope.target.id.clone());
        }
        let Some(items) = &outline.items else {
            self.found.unparsed_files.insert(relative);
            self.unknown_folders
                .extend(scope.location.module_folder.canonicalize());
            return;
        };
        scope.cfgs.extend_from_slice(&outline.cfgs);
        self.open_files.push(OpenFile {
            canonical,
            relative: relative.into(),
            tests_so_far: 0,
        });
        self.visit_items(items, scope);
        self.open_files.pop();
    }

    fn visit_items(&mut self, items: &[Item], mut scope: Scope<'a>) {
        for item in items.iter().filter(|item| item.name == "mark_file") {
            scope.mark_module(&item.details.markers);
        }
        for item in items {
            match &item.kind {
                ItemKind::Function(role) => self.visit_function(item, *role, &scope),
                ItemKind::InlineModule { folder, items } => {
                    let location = scope.location.inline_module(&item.name, folder.as_deref());
                    self.visit_items(
                        items,
                        Scope {
                            location,
                            ..scope.inside(item)
                        },
                    );
                }
                ItemKind::FileModule { .. } | ItemKind::Include => {
                    self.visit_files_of(item, &scope)
                }
                ItemKind::MacroCall { input, items } => {
                    let mut inside = scope.inside(item);
                    if let Some(Some(cfgs)) = self.macros.get(&item.name) {
                        inside.cfgs.extend_from_slice(cfgs);
                    } else {
                        inside.is_in_macro = true;
                        self.add_possible_tests(input, &inside);
                    }
                    self.visit_items(items, inside);
                }
                ItemKind::MacroDefinition(body) => self.visit_macro_definition(item, body, &scope),
            }
        }
    }

    fn visit_macro_definition(&mut self, item: &Item, body: &MacroTokens, scope: &Scope<'a>) {
        // Of several definitions, we do not know which one a call gets.
        let entry = self.macros.entry(item.name.clone());
        entry
            .and_modify(|cfgs| *cfgs = None)
            .or_insert(item.details.adds_cfgs.clone());
        if body.identifiers.contains("test") {
            self.add_possible_tests(body, scope);
        }
    }

    /// The files of a module come in the order of its `#[path]`s, and then its default files.
    fn visit_files_of(&mut self, item: &Item, scope: &Scope<'a>) {
        let moved_if = &item.details.moved_if;
        for (index, location) in scope.location.files_of(item).into_iter().enumerate() {
            let mut inside = Scope {
                location,
                ..scope.inside(item)
            };
            inside.cfgs.push(match moved_if.get(index) {
                Some(condition) => condition.clone(),
                None => !Expr::or(moved_if.iter().cloned()),
            });
            self.visit_file(inside);
        }
    }

    fn visit_function(&mut self, item: &Item, role: Role, scope: &Scope<'a>) {
        let details = &item.details;
        if details.test_if.is_empty() {
            if role == Role::MacroInput {
                self.found
                    .possible_tests
                    .push(scope.id(&item.name_in_test()));
            }
            return;
        }
        let Some(file) = self.open_files.last_mut() else {
            return;
        };

        let form = if scope.is_in_macro {
            Form::InMacro
        } else if details.has_attribute_macro {
            Form::WithAttributeMacro
        } else {
            Form::Plain
        };
        let cfgs = scope.cfgs.iter().chain(&details.cfgs).cloned();
        let is_test = Expr::or(details.test_if.iter().cloned());
        let mut marks = scope.marks.clone();
        marks.extend(details.markers.iter().map(|marker| Mark::new(marker, None)));
        self.found.in_targets.push(SourceTest {
            id: scope.id(&item.name_in_test()),
            file: file.relative.clone(),
            position: file.tests_so_far,
            form,
            built_if: Expr::and(cfgs.chain([is_test])),
            ignored_if: Expr::or(details.ignored_if.iter().cloned()),
            ignore_reason: details.ignore_reason.clone(),
            marks,
        });
        file.tests_so_far += 1;
    }

    /// A macro may make a test from any name in its tokens. If nothing makes that conditional, the
    /// listing already has such tests.
    fn add_possible_tests(&mut self, tokens: &MacroTokens, scope: &Scope<'a>) {
        let is_conditional = scope.cfgs.iter().any(|cfg| *cfg != Expr::Const(true))
            || tokens.depends_on != DependsOn::Nothing
            || !scope.target.required_features.is_empty();
        if is_conditional {
            let names = tokens.identifiers.iter();
            self.found
                .possible_tests
                .extend(names.map(|name| scope.id(name)));
        }
    }
}
