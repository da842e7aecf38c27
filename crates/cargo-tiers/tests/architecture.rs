//! Checks that imports go one way, as `docs/architecture.md` says.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The path of a module or an item, from the root of its crate.
type ItemPath = Vec<String>;

const CRATES: [&str; 2] = ["tiers-core", "tiers"];

#[test]
fn each_layer_imports_only_those_that_the_page_lists_before_it() -> Result {
    for name in CRATES {
        let layers = layers_on_the_page(name);
        let modules = Modules::read(name)?;
        let top_level: BTreeSet<&String> = modules
            .paths_used
            .keys()
            .filter_map(|path| path.first())
            .collect();
        assert_eq!(
            top_level,
            layers.iter().collect(),
            "the modules of `{name}`, and the page"
        );

        let position = |layer: &String| layers.iter().position(|listed| listed == layer);
        for (importer, imported) in modules.imports_between_siblings() {
            if let ([importer], [imported]) = (&importer[..], &imported[..]) {
                assert!(
                    position(imported) < position(importer),
                    "in `{name}`, `{importer}` imports `{imported}`"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn no_modules_import_each_other_in_a_cycle() -> Result {
    for name in CRATES {
        // An import of a module that imports nothing is in no cycle. Remove those until none is
        // left.
        let mut imports = Modules::read(name)?.imports_between_siblings();
        loop {
            let importers: BTreeSet<ItemPath> = imports
                .iter()
                .map(|(importer, _)| importer.clone())
                .collect();
            let count = imports.len();
            imports.retain(|(_, imported)| importers.contains(imported));
            if imports.len() == count {
                break;
            }
        }
        assert!(imports.is_empty(), "`{name}` has a cycle among {imports:?}");
    }
    Ok(())
}

/// The first column of the crate's table of layers.
fn layers_on_the_page(crate_name: &str) -> Vec<String> {
    let page = include_str!("../../../docs/architecture.md");
    let header = format!("| In `{crate_name}`");
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with(&header))
        .skip(2);
    rows.map_while(|row| row.split('`').nth(1))
        .map(str::to_owned)
        .collect()
}

/// The modules of one crate, without its tests.
#[derive(Default)]
struct Modules {
    /// For each module, the paths within the crate that it imports or names.
    paths_used: BTreeMap<ItemPath, Vec<ItemPath>>,
    /// For each name that a module imports, and so may export again, where it comes from.
    origins: BTreeMap<ItemPath, ItemPath>,
}

impl Modules {
    fn read(crate_name: &str) -> Result<Self> {
        let mut modules = Self::default();
        modules.read_module(crate_name, Vec::new())?;
        Ok(modules)
    }

    fn read_module(&mut self, crate_name: &str, module: ItemPath) -> Result {
        let source = tiers_scenario::repository()
            .join("crates")
            .join(crate_name)
            .join("src");
        let stem = source.join(module.join("/"));
        let candidates = [
            stem.join("lib.rs"),
            stem.join("mod.rs"),
            stem.with_extension("rs"),
        ];
        let file = candidates
            .iter()
            .find(|file| file.is_file())
            .ok_or("a module has no file")?;

        let mut paths = Vec::new();
        for item in syn::parse_file(&fs::read_to_string(file)?)?.items {
            match item {
                Item::Mod(child) if child.ident == "tests" || child.ident == "fixture" => {}
                Item::Mod(child) if child.content.is_none() => {
                    self.read_module(crate_name, joined(&module, &child.ident))?;
                }
                Item::Use(import) => {
                    self.add_import(&module, module.clone(), &import.tree, &mut paths)
                }
                other => find_crate_paths(other.to_token_stream(), &mut paths),
            }
        }
        self.paths_used.insert(module, paths);
        Ok(())
    }

    /// A path into another crate comes out as one below `module`, where it matches nothing.
    fn add_import(
        &mut self,
        module: &ItemPath,
        mut path: ItemPath,
        tree: &UseTree,
        paths: &mut Vec<ItemPath>,
    ) {
        match tree {
            UseTree::Path(step) => {
                match step.ident.to_string().as_str() {
                    "crate" => path.clear(),
                    "super" => path.truncate(path.len() - 1),
                    name => path.push(name.to_owned()),
                }
                self.add_import(module, path, &step.tree, paths);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_import(module, path.clone(), tree, paths);
                }
            }
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.origins
                    .insert(joined(module, ident), joined(&path, ident));
                paths.push(joined(&path, ident));
            }
            UseTree::Glob(_) => paths.push(path),
        }
    }

    /// Each import, as one between two modules with the same parent. An import of `b::y` by `a::x`
    /// counts as one of `b` by `a`. Imports between a module and its own parents do not count.
    fn imports_between_siblings(&self) -> BTreeSet<(ItemPath, ItemPath)> {
        let mut imports = BTreeSet::new();
        for (module, paths) in &self.paths_used {
            for path in paths {
                let path = self
                    .origins
                    .get(path)
                    .filter(|origin| self.is_in_child(path, origin))
                    .unwrap_or(path);
                let Some(depth) = module
                    .iter()
                    .zip(path)
                    .position(|(left, right)| left != right)
                else {
                    continue;
                };
                if self.paths_used.contains_key(&path[..=depth]) {
                    imports.insert((module[..=depth].to_vec(), path[..=depth].to_vec()));
                }
            }
        }
        imports
    }

    /// True if `origin` is in a child of the module that has the item `path`, and `path` is no
    /// module.
    fn is_in_child(&self, path: &ItemPath, origin: &ItemPath) -> bool {
        let parent = &path[..path.len() - 1];
        !self.paths_used.contains_key(path) && origin.starts_with(parent)
    }
}

fn joined(path: &ItemPath, name: &syn::Ident) -> ItemPath {
    let mut path = path.clone();
    path.push(name.to_string());
    path
}

/// Adds each path among `tokens` that starts with `crate::`.
fn find_crate_paths(tokens: TokenStream, paths: &mut Vec<ItemPath>) {
    let mut current: Option<ItemPath> = None;
    for token in tokens {
        match (token, &mut current) {
            (TokenTree::Ident(name), None) if name == "crate" => current = Some(Vec::new()),
            (TokenTree::Ident(name), Some(path)) => path.push(name.to_string()),
            (TokenTree::Punct(punct), _) if punct.as_char() == ':' => {}
            (token, _) => {
                paths.extend(current.take());
                if let TokenTree::Group(group) = token {
                    find_crate_paths(group.stream(), paths);
                }
            }
        }
    }
    paths.extend(current);
}
