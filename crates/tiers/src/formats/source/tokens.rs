//! Gathers facts from Rust's raw tokens. Unlike a syntax tree, these also cover what is inside
//! macros, and files that do not parse.

use std::collections::BTreeSet;

use itertools::Itertools;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use syn::Lit;
use tiers_core::{inventory::hints::DependsOn, plan::pick::FileReferences};

use super::{
    doctests::DoctestFinder,
    predicate::{depends_on, take_predicate},
};

/// syn's parser recurses, and so does the code here. Deeper nesting could overflow the stack.
const MAX_NESTING: usize = 256;

const INCLUDE_MACROS: [&str; 3] = ["include", "include_str", "include_bytes"];

/// A method whose name contains one of these is taken to work on text, and not on a path.
const STRING_METHOD_STEMS: [&str; 9] = [
    "contains",
    "find",
    "push_str",
    "replace",
    "split",
    "strip_",
    "trim_",
    "_with",
    "write_str",
];

/// True if it is not safe to recurse into `tokens`. This check itself does not recurse.
pub fn is_nested_too_deeply(tokens: &TokenStream) -> bool {
    let mut pending = vec![(tokens.clone(), 0)];
    while let Some((tokens, depth)) = pending.pop() {
        if depth > MAX_NESTING {
            return true;
        }
        for token in tokens {
            if let TokenTree::Group(group) = token {
                pending.push((group.stream(), depth + 1));
            }
        }
    }
    false
}

/// The other files that some tokens mention, for the compiler to read or for use at run time.
#[derive(Default)]
pub struct Mentions {
    pub references: FileReferences,
    /// The arguments of `include!`, `include_str!` and `include_bytes!`.
    pub included: BTreeSet<String>,
    /// The value of every `#[path]`, even of one in the body of a function.
    pub path_attributes: BTreeSet<String>,
    pub doctests: DoctestFinder,
}

impl Mentions {
    pub fn of(tokens: TokenStream) -> Self {
        let mut mentions = Self::default();
        mentions.add(tokens);
        mentions
    }

    fn add(&mut self, tokens: TokenStream) {
        // The name of the function or macro whose arguments the next group would be.
        let mut callee = String::new();
        for token in tokens {
            match token {
                TokenTree::Ident(name) => {
                    callee = name.to_string();
                    self.references.add_identifier(&callee);
                }
                TokenTree::Literal(literal) => {
                    if let Some(text) = string_value(literal) {
                        self.references.add_string(&text);
                    }
                }
                TokenTree::Group(group) => {
                    self.add_group(&callee, &group);
                    callee.clear();
                }
                TokenTree::Punct(punct) if punct.as_char() == '!' => {}
                TokenTree::Punct(_) => callee.clear(),
            }
        }
    }

    /// `callee` is the name right before `group`. It is empty if there is none.
    fn add_group(&mut self, callee: &str, group: &Group) {
        let first_argument = leading_string(group.stream());
        if INCLUDE_MACROS.contains(&callee)
            && let Some(path) = &first_argument
        {
            self.included.insert(path.clone());
        }
        if let Some(path) = attribute_value(group, "path").and_then(leading_string) {
            self.path_attributes.insert(path);
        }

        if let Some(value) = attribute_value(group, "doc") {
            self.add_doc_attribute(value);
        } else if first_argument.is_some_and(|argument| is_punctuation(callee, &argument)) {
            self.add(group.stream().into_iter().skip(1).collect());
        } else {
            self.add(group.stream());
        }
    }

    /// Adds the `value` of a `#[doc = …]`.
    fn add_doc_attribute(&mut self, value: TokenStream) {
        if let Some(text) = leading_string(value.clone()) {
            self.doctests.add_text(&text);
            self.add_doc_text(&text);
            return;
        }
        // `include_str!("../README.md")` reads one known file. Its string must not also count as a
        // reference, which could match every other file of that name.
        let included = Self::of(value.clone()).included;
        if included.is_empty() {
            self.add(value);
        } else {
            self.doctests.add_included_page();
            self.included.extend(included);
        }
    }

    /// Prose reads no file, but an example in it is a doctest, whose strings may. So the string in
    /// `open("data.csv")` counts, and the quotation in `see the "guide" folder` does not.
    fn add_doc_text(&mut self, text: &str) {
        for (before, quoted) in text.split('"').tuples() {
            let follows_prose =
                before.ends_with(' ') && before.trim_end().ends_with(char::is_alphabetic);
            if !follows_prose && quoted.contains(char::is_alphanumeric) {
                self.references.add_string(quoted);
            }
        }
    }
}

/// True if `argument` is dots that name no folder, as in `parts.join(".")` and `text.split("..")`.
/// In `path.join("..")` they do name one.
fn is_punctuation(callee: &str, argument: &str) -> bool {
    match argument {
        "." => callee == "join" || is_string_method(callee),
        ".." => is_string_method(callee),
        _ => false,
    }
}

fn is_string_method(name: &str) -> bool {
    STRING_METHOD_STEMS.iter().any(|stem| name.contains(stem))
}

/// What follows the `=`, if `group` is `[name = …]`. A doc comment is lexed as `[doc = "…"]`.
fn attribute_value(group: &Group, name: &str) -> Option<TokenStream> {
    if group.delimiter() != Delimiter::Bracket {
        return None;
    }
    let mut tokens = group.stream().into_iter();
    let is_named = matches!(tokens.next()?, TokenTree::Ident(ident) if ident == name);
    let is_assigned = matches!(tokens.next()?, TokenTree::Punct(punct) if punct.as_char() == '=');
    (is_named && is_assigned).then(|| tokens.collect())
}

/// The value of the first token, if that is a string literal.
pub fn leading_string(tokens: TokenStream) -> Option<String> {
    match tokens.into_iter().next()? {
        TokenTree::Literal(literal) => string_value(literal),
        _ => None,
    }
}

/// The text of a string, byte string or C string. `None` for other literals, or if it is not UTF-8.
fn string_value(literal: proc_macro2::Literal) -> Option<String> {
    match Lit::new(literal) {
        Lit::Str(text) => Some(text.value()),
        Lit::ByteStr(bytes) => String::from_utf8(bytes.value()).ok(),
        Lit::CStr(text) => text.value().into_string().ok(),
        _ => None,
    }
}

/// What we keep of the input of a macro call, or of the body of a `macro_rules!`.
#[derive(Default, Serialize, Deserialize)]
pub struct MacroTokens {
    /// Every identifier and keyword, without any `r#`.
    pub identifiers: BTreeSet<String>,
    /// The most that any `cfg` or `cfg_attr` among the tokens depends on.
    pub depends_on: DependsOn,
}

impl MacroTokens {
    pub fn of(tokens: TokenStream) -> Self {
        let mut summary = Self::default();
        summary.add(tokens);
        summary
    }

    fn add(&mut self, tokens: TokenStream) {
        let mut last_name = String::new();
        for token in tokens {
            match token {
                TokenTree::Ident(name) => {
                    last_name = name.to_string().trim_start_matches("r#").to_owned();
                    self.identifiers.insert(last_name.clone());
                }
                TokenTree::Group(group) => {
                    if last_name == "cfg" || last_name == "cfg_attr" {
                        let predicate = take_predicate(&mut group.stream().into_iter());
                        self.depends_on = self.depends_on.max(depends_on(&predicate));
                    }
                    last_name.clear();
                    self.add(group.stream());
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }
}
