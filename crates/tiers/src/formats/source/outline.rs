//! What one file of Rust source declares, as `syn` parses it.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use syn::ext::IdentExt;
use tiers_core::{
    inventory::hints::{CfgConditions, DependsOn},
    plan::pick::FileReferences,
};

use super::{
    attributes::{Attributes, Role},
    tokens,
    tokens::{MacroTokens, Mentions},
};

/// Macros that stand where an item can, and are known to make no test.
const MAKE_NO_TESTS: [&str; 5] = [
    "bitflags",
    "compile_error",
    "lazy_static",
    "pin_project",
    "thread_local",
];

#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    /// `None` if the file does not parse.
    pub items: Option<Vec<Item>>,
    /// Those of the file's inner attributes.
    pub conditions: CfgConditions,
    /// The files that `include!` and its relatives name, relative to this one.
    pub included: BTreeSet<String>,
    /// Every `#[path]`, including those that are not on one of `items`.
    pub moved_modules: BTreeSet<String>,
    pub references: FileReferences,
}

#[derive(Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    pub conditions: CfgConditions,
    pub kind: ItemKind,
}

#[derive(Serialize, Deserialize)]
pub enum ItemKind {
    Function(Role),
    /// `mod NAME { … }`. A `#[path]` on it names the folder of its modules.
    InlineModule {
        folder: Option<String>,
        items: Vec<Item>,
    },
    /// `mod NAME;`, with its `#[path]`s.
    FileModule {
        paths: Vec<String>,
        is_always_moved: bool,
    },
    /// `include!("NAME")`.
    Include,
    /// `macro_rules! NAME`.
    MacroDefinition(MacroText),
    /// `NAME! { … }`, with whatever in its input parses as items.
    MacroCall {
        input: MacroText,
        items: Vec<Item>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct MacroText {
    pub identifiers: BTreeSet<String>,
    pub depends_on: DependsOn,
}

impl Outline {
    /// The outline of a file that is there, but could not be read.
    pub fn unknown() -> Self {
        Self {
            references: FileReferences::unknown(),
            ..Self::default()
        }
    }

    pub fn of(source: &str) -> Self {
        // What does not even split into tokens does not compile, and so reads nothing.
        let Ok(tokens) = source.parse::<TokenStream>() else {
            return Self::default();
        };
        if tokens::is_nested_too_deeply(&tokens) {
            return Self::unknown();
        }
        let mut mentions = Mentions::default();
        mentions.add(tokens.clone());
        let Mentions {
            references,
            included,
            moved_modules,
        } = mentions;
        let mut outline = Self {
            references,
            included,
            moved_modules,
            ..Self::default()
        };
        if let Ok(file) = syn::parse2::<syn::File>(tokens) {
            outline.conditions = Attributes::of(&file.attrs).conditions;
            outline.items = Some(convert_items(&file.items));
        }
        outline
    }
}

fn convert_items(items: &[syn::Item]) -> Vec<Item> {
    items.iter().filter_map(convert_item).collect()
}

fn convert_item(item: &syn::Item) -> Option<Item> {
    match item {
        syn::Item::Fn(function) => {
            let Attributes {
                conditions, role, ..
            } = Attributes::of(&function.attrs);
            let name = function.sig.ident.unraw().to_string();
            Some(Item {
                name,
                conditions,
                kind: ItemKind::Function(role),
            })
        }
        syn::Item::Mod(module) => {
            let Attributes {
                conditions,
                mut paths,
                is_always_moved,
                ..
            } = Attributes::of(&module.attrs);
            let kind = match &module.content {
                Some((_, items)) => ItemKind::InlineModule {
                    folder: paths.pop(),
                    items: convert_items(items),
                },
                None => ItemKind::FileModule {
                    paths,
                    is_always_moved,
                },
            };
            Some(Item {
                name: module.ident.unraw().to_string(),
                conditions,
                kind,
            })
        }
        syn::Item::Macro(item) => convert_macro(item),
        _ => None,
    }
}

fn convert_macro(item: &syn::ItemMacro) -> Option<Item> {
    let conditions = Attributes::of(&item.attrs).conditions;
    let tokens = item.mac.tokens.clone();
    let MacroTokens {
        identifiers,
        depends_on,
    } = MacroTokens::of(tokens.clone());
    let text = MacroText {
        identifiers,
        depends_on,
    };
    if let Some(defined) = &item.ident {
        return Some(Item {
            name: defined.unraw().to_string(),
            conditions,
            kind: ItemKind::MacroDefinition(text),
        });
    }
    let name = item.mac.path.segments.last()?.ident.unraw().to_string();
    if name == "include"
        && let Some(path) = tokens::first_string(tokens.clone())
    {
        return Some(Item {
            name: path,
            conditions,
            kind: ItemKind::Include,
        });
    }
    if MAKE_NO_TESTS.contains(&name.as_str()) {
        return None;
    }
    Some(Item {
        name,
        conditions,
        kind: ItemKind::MacroCall {
            input: text,
            items: items_among(tokens),
        },
    })
}

/// The items in a macro's input: all of it, as with `cfg_unix! { … }`, or else those between its
/// braces, as with `cfg_if!`.
fn items_among(tokens: TokenStream) -> Vec<Item> {
    if let Ok(file) = syn::parse2::<syn::File>(tokens.clone()) {
        return convert_items(&file.items);
    }
    let mut items = Vec::new();
    for token in tokens {
        if let TokenTree::Group(group) = token
            && group.delimiter() == Delimiter::Brace
        {
            items.extend(items_among(group.stream()));
        }
    }
    items
}
