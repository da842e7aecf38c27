//! Parses one file of Rust source with `syn`, and keeps only the little that we need of it.
//!
//! Outlines are cached as JSON, so the names of their fields and variants are a file format.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use syn::ext::IdentExt;
use tiers_core::{
    inventory::hints::CfgConditions, plan::pick::FileReferences, util::serialization::is_default,
    workspace::Cfg,
};

use super::{
    attributes::{Attributes, Details, Role, marker_names},
    cfg_macro, tokens,
    tokens::{MacroTokens, Mentions},
};

/// Common macros that are called where an item can be, and are known to make no test.
const MACROS_WITHOUT_TESTS: [&str; 5] = [
    "bitflags",
    "compile_error",
    "lazy_static",
    "pin_project",
    "thread_local",
];

/// What one file declares, and which other files it mentions.
#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    /// `None` if the file does not parse.
    pub items: Option<Vec<Item>>,
    /// The conditions in the file's inner attributes, such as `#![cfg(unix)]`.
    pub conditions: CfgConditions,
    /// The `cfg`s in its inner attributes.
    pub cfgs: Vec<Cfg>,
    pub has_doctests: bool,
    /// The files that `include!`, `include_str!` and `include_bytes!` name, relative to this one.
    pub included: BTreeSet<String>,
    /// The value of every `#[path]`, even of one that is not on any of `items`.
    pub moved_modules: BTreeSet<String>,
    /// What the code may read or start at run time.
    pub references: FileReferences,
}

/// A function, a module or a macro. No other kind of item leads to a test or to another file.
#[derive(Serialize, Deserialize)]
pub struct Item {
    /// The `NAME` in the description of its kind, without any `r#`.
    pub name: String,
    /// The conditions in its own attributes, without those of what encloses it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: CfgConditions,
    #[serde(default, skip_serializing_if = "is_default")]
    pub details: Details,
    pub kind: ItemKind,
}

#[derive(Serialize, Deserialize)]
pub enum ItemKind {
    /// `fn NAME`.
    Function(Role),
    /// `mod NAME { … }`.
    InlineModule {
        /// The value of its `#[path]`, which names the folder of its child modules.
        folder: Option<String>,
        items: Vec<Item>,
    },
    /// `mod NAME;`.
    FileModule {
        /// The values of its `#[path]` attributes. With `cfg_attr` there can be several.
        paths: Vec<String>,
        /// True if some `#[path]` always applies, so that the module is never in its default file.
        is_always_moved: bool,
    },
    /// `include!("NAME")`.
    Include,
    /// `macro_rules! NAME`.
    MacroDefinition(MacroTokens),
    /// `NAME! { … }`.
    MacroCall {
        input: MacroTokens,
        /// The parts of the input that parse as items.
        items: Vec<Item>,
    },
}

impl Outline {
    /// The outline of a file that exists but that we cannot see into, and that may read any other.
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

        let mentions = Mentions::of(tokens.clone());
        let mut outline = Self {
            has_doctests: mentions.doctests.has_found_one,
            references: mentions.references,
            included: mentions.included,
            moved_modules: mentions.path_attributes,
            ..Self::default()
        };
        if let Ok(file) = syn::parse2::<syn::File>(tokens) {
            let attributes = Attributes::of(&file.attrs);
            outline.conditions = attributes.conditions;
            outline.cfgs = attributes.details.cfgs;
            outline.items = Some(convert_items(&file.items));
        }
        outline
    }

    /// The file's items, or none if it does not parse.
    pub fn parsed_items(&self) -> &[Item] {
        self.items.as_deref().unwrap_or_default()
    }
}

impl Item {
    /// Its name as a part of the name of a test.
    pub fn name_in_test(&self) -> String {
        let prefix = if self.details.is_keyword { "r#" } else { "" };
        format!("{prefix}{}", self.name)
    }
}

/// True for `r#match`, and false for `r#plain`, whose prefix rustc drops.
fn is_keyword(name: &syn::Ident) -> bool {
    let name = name.to_string();
    name.strip_prefix("r#")
        .is_some_and(|bare| bare == "gen" || syn::parse_str::<syn::Ident>(bare).is_err())
}

fn convert_items(items: &[syn::Item]) -> Vec<Item> {
    items.iter().filter_map(convert_item).collect()
}

fn convert_item(item: &syn::Item) -> Option<Item> {
    match item {
        syn::Item::Fn(function) => Some(convert_function(function)),
        syn::Item::Mod(module) => Some(convert_module(module)),
        syn::Item::Macro(item) => match &item.ident {
            Some(name) => Some(convert_macro_definition(name, item)),
            None => convert_macro_call(item),
        },
        _ => None,
    }
}

fn convert_function(function: &syn::ItemFn) -> Item {
    let mut attributes = Attributes::of(&function.attrs);
    attributes.details.is_keyword = is_keyword(&function.sig.ident);
    Item {
        name: function.sig.ident.unraw().to_string(),
        conditions: attributes.conditions,
        details: attributes.details,
        kind: ItemKind::Function(attributes.role),
    }
}

fn convert_module(module: &syn::ItemMod) -> Item {
    let mut attributes = Attributes::of(&module.attrs);
    attributes.details.is_keyword = is_keyword(&module.ident);
    let kind = match &module.content {
        Some((_braces, items)) => ItemKind::InlineModule {
            folder: attributes.paths.pop(),
            items: convert_items(items),
        },
        None => ItemKind::FileModule {
            paths: attributes.paths,
            is_always_moved: attributes.has_unconditional_path,
        },
    };
    Item {
        name: module.ident.unraw().to_string(),
        conditions: attributes.conditions,
        details: attributes.details,
        kind,
    }
}

fn convert_macro_definition(name: &syn::Ident, definition: &syn::ItemMacro) -> Item {
    Item {
        name: name.unraw().to_string(),
        conditions: Attributes::of(&definition.attrs).conditions,
        details: Details {
            adds_cfgs: cfg_macro::added_cfgs(definition.mac.tokens.clone()),
            ..Details::default()
        },
        kind: ItemKind::MacroDefinition(MacroTokens::of(definition.mac.tokens.clone())),
    }
}

/// `None` for a macro that is known to make no test.
fn convert_macro_call(call: &syn::ItemMacro) -> Option<Item> {
    let name = call.mac.path.segments.last()?.ident.unraw().to_string();
    if MACROS_WITHOUT_TESTS.contains(&name.as_str()) {
        return None;
    }
    let Attributes {
        conditions,
        mut details,
        ..
    } = Attributes::of(&call.attrs);
    let input = &call.mac.tokens;
    if name == "mark_file" && details.cfgs.is_empty() {
        details.markers = marker_names(input);
    }

    if name == "include"
        && let Some(path) = tokens::leading_string(input.clone())
    {
        return Some(Item {
            name: path,
            conditions,
            details,
            kind: ItemKind::Include,
        });
    }
    Some(Item {
        name,
        conditions,
        details,
        kind: ItemKind::MacroCall {
            input: MacroTokens::of(input.clone()),
            items: items_in_macro_input(input.clone()),
        },
    })
}

/// Either the whole input parses as items, as with `cfg_unix! { … }`, or we look for items between
/// each pair of braces in it, as with `cfg_if!`.
fn items_in_macro_input(input: TokenStream) -> Vec<Item> {
    if let Ok(file) = syn::parse2::<syn::File>(input.clone()) {
        return convert_items(&file.items);
    }
    let mut items = Vec::new();
    for token in input {
        if let TokenTree::Group(group) = token
            && group.delimiter() == Delimiter::Brace
        {
            items.extend(items_in_macro_input(group.stream()));
        }
    }
    items
}
