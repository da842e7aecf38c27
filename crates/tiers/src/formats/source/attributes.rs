//! What the attributes of an item say.

use proc_macro2::{TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use syn::{Attribute, Expr, ExprLit, Lit, Meta, Token, punctuated::Punctuated};
use tiers_core::inventory::hints::{CfgConditions, DependsOn};

/// Built-in attributes and tools that neither make a function a test nor hide one.
const INERT: &[&str] = &[
    "allow",
    "clippy",
    "cold",
    "coverage",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "feature",
    "forbid",
    "inline",
    "macro_use",
    "must_use",
    "no_main",
    "no_std",
    "recursion_limit",
    "rustfmt",
    "should_panic",
    "track_caller",
    "warn",
    "windows_subsystem",
];

#[derive(Default)]
pub struct Attributes {
    pub conditions: CfgConditions,
    pub role: Role,
    /// The values of `#[path]`.
    pub paths: Vec<String>,
    /// True if some `#[path]` applies whatever the `cfg`s are.
    pub is_always_moved: bool,
}

/// What a function's attributes make of it. Later variants override earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Function,
    /// It has `#[test]`, or one such as `#[tokio::test]`.
    Test,
    /// It has some other attribute macro, which may turn it into any number of tests.
    MacroInput,
}

impl Attributes {
    pub fn of(attributes: &[Attribute]) -> Self {
        let mut found = Self::default();
        for attribute in attributes {
            found.add(&attribute.meta, DependsOn::Nothing);
        }
        found
    }

    /// `condition` is that of the `cfg_attr`s around `meta`.
    fn add(&mut self, meta: &Meta, condition: DependsOn) {
        let segments: Vec<String> = meta
            .path()
            .segments
            .iter()
            .map(|part| part.ident.to_string())
            .collect();
        let name = segments.last().map_or("", String::as_str);
        let CfgConditions {
            built,
            ignored,
            marked,
        } = &mut self.conditions;
        match (name, meta) {
            ("cfg", Meta::List(list)) => {
                *built = (*built).max(condition).max(depends_on(list.tokens.clone()))
            }
            ("cfg_attr", Meta::List(list)) => self.add_conditional(list.tokens.clone(), condition),
            ("ignore", _) => *ignored = (*ignored).max(condition),
            ("mark", _) => *marked = (*marked).max(condition),
            ("path", Meta::NameValue(pair)) => {
                if let Expr::Lit(ExprLit {
                    lit: Lit::Str(path),
                    ..
                }) = &pair.value
                {
                    self.paths.push(path.value());
                }
                self.is_always_moved |= condition == DependsOn::Nothing;
                *built = (*built).max(condition);
            }
            _ if INERT.contains(&segments[0].as_str()) => {}
            _ => {
                self.role = self.role.max(if name == "test" {
                    Role::Test
                } else {
                    Role::MacroInput
                });
                // It may be `mark` under another name.
                *marked = (*marked).max(condition);
                if name.contains("test") || name.contains("case") {
                    *built = (*built).max(condition);
                }
            }
        }
    }

    /// Takes in the arguments of a `cfg_attr`: a predicate, and the attributes that it gives.
    fn add_conditional(&mut self, arguments: TokenStream, outer: DependsOn) {
        let mut tokens = arguments.into_iter();
        let is_comma =
            |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
        let predicate = tokens
            .by_ref()
            .take_while(|token| !is_comma(token))
            .collect();
        let condition = outer.max(depends_on(predicate));
        let parser = Punctuated::<Meta, Token![,]>::parse_terminated;
        match syn::parse::Parser::parse2(parser, tokens.collect()) {
            Ok(given) => {
                for meta in &given {
                    self.add(meta, condition);
                }
            }
            Err(_) => self.conditions = self.conditions.and(CfgConditions::all(condition)),
        }
    }
}

/// What a `cfg` predicate depends on.
pub fn depends_on(predicate: TokenStream) -> DependsOn {
    let mut found = DependsOn::Nothing;
    for token in predicate {
        found = found.max(match token {
            TokenTree::Group(group) => depends_on(group.stream()),
            TokenTree::Ident(name) => match name.to_string().as_str() {
                "test" | "all" => DependsOn::Nothing,
                // `any()` and `not(test)` are false in every test build.
                "any" | "not" | "feature" | "debug_assertions" | "doc" | "docsrs" | "miri" => {
                    DependsOn::Build
                }
                _ => DependsOn::Platform,
            },
            TokenTree::Punct(_) | TokenTree::Literal(_) => DependsOn::Nothing,
        });
    }
    found
}
