//! Reads the attributes of an item: whether they make it a test, which `cfg`s it is behind, and
//! where `#[path]` puts it.
//!
//! A `cfg` is never evaluated. We only ask what it depends on:
//!
//! | Attribute | Effect on the conditions |
//! |---|---|
//! | `#[cfg(test)]` | None |
//! | `#[cfg(feature = "db")]` | `built` depends on the build |
//! | `#[cfg(unix)]` | `built` depends on the platform |
//! | `#[cfg_attr(windows, ignore)]` | `ignored` depends on the platform |
//! | `#[cfg_attr(feature = "db", mark(slow))]` | `marked` depends on the build |

use proc_macro2::{TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use syn::{Attribute, Expr, Lit, Meta, Token, parse::Parser, punctuated::Punctuated};
use tiers_core::inventory::hints::{CfgConditions, DependsOn};

/// Built-in attributes and tools that neither make a function a test nor hide one.
const INERT_ATTRIBUTES: &[&str] = &[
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

/// What all the attributes of one item say together.
#[derive(Default)]
pub struct Attributes {
    pub conditions: CfgConditions,
    pub role: Role,
    /// The values of `#[path]`.
    pub paths: Vec<String>,
    /// True if some `#[path]` applies whatever the `cfg`s are.
    pub has_unconditional_path: bool,
}

/// What a function's attributes make of it. If several variants apply, the last of them counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    /// It has no attribute that could make it a test.
    #[default]
    Function,
    /// It has `#[test]`, or one such as `#[tokio::test]`.
    Test,
    /// It has some other attribute macro, which may turn it into any number of tests.
    MacroInput,
}

impl Attributes {
    pub fn of(attributes: &[Attribute]) -> Self {
        let mut summary = Self::default();
        for attribute in attributes {
            summary.add(&attribute.meta, DependsOn::Nothing);
        }
        summary
    }

    /// Adds one attribute. Here and below, `condition` is what the `cfg_attr`s around it depend on.
    fn add(&mut self, attribute: &Meta, condition: DependsOn) {
        let segments: Vec<String> = attribute
            .path()
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        let name = segments.last().map_or("", String::as_str);

        let conditions = &mut self.conditions;
        match (name, attribute) {
            ("cfg", Meta::List(list)) => {
                let predicate = predicate_depends_on(list.tokens.clone());
                conditions.built = conditions.built.max(condition).max(predicate);
            }
            ("cfg_attr", Meta::List(list)) => self.add_cfg_attr(list.tokens.clone(), condition),
            ("ignore", _) => conditions.ignored = conditions.ignored.max(condition),
            ("mark", _) => conditions.marked = conditions.marked.max(condition),
            ("path", Meta::NameValue(assignment)) => self.add_path(&assignment.value, condition),
            // The first segment is the tool in an attribute such as `#[rustfmt::skip]`.
            _ if INERT_ATTRIBUTES.contains(&segments[0].as_str()) => {}
            _ => self.add_attribute_macro(name, condition),
        }
    }

    /// Adds the attributes in `cfg_attr(PREDICATE, ATTRIBUTES…)`.
    fn add_cfg_attr(&mut self, arguments: TokenStream, outer_condition: DependsOn) {
        let mut tokens = arguments.into_iter();
        let predicate = take_predicate(&mut tokens);
        let condition = outer_condition.max(predicate_depends_on(predicate));

        let parser = Punctuated::<Meta, Token![,]>::parse_terminated;
        let Ok(attributes) = parser.parse2(tokens.collect()) else {
            // Attributes that we cannot read may affect anything.
            self.conditions = self.conditions.and(CfgConditions::all(condition));
            return;
        };
        for attribute in &attributes {
            self.add(attribute, condition);
        }
    }

    fn add_path(&mut self, value: &Expr, condition: DependsOn) {
        if let Expr::Lit(literal) = value
            && let Lit::Str(path) = &literal.lit
        {
            self.paths.push(path.value());
        }
        if condition == DependsOn::Nothing {
            self.has_unconditional_path = true;
        }
        // The condition chooses the module's file, and with it the tests that are built.
        self.conditions.built = self.conditions.built.max(condition);
    }

    /// Adds `#[test]`, or an attribute that we do not know.
    fn add_attribute_macro(&mut self, name: &str, condition: DependsOn) {
        let role = if name == "test" {
            Role::Test
        } else {
            Role::MacroInput
        };
        self.role = self.role.max(role);

        // It may be `mark` under another name.
        self.conditions.marked = self.conditions.marked.max(condition);

        // Attributes such as `rstest`, `test_case` and `case` decide which tests there are.
        if name.contains("test") || name.contains("case") {
            self.conditions.built = self.conditions.built.max(condition);
        }
    }
}

/// Takes the predicate, and the comma after it, from the arguments of a `cfg` or a `cfg_attr`.
pub fn take_predicate(arguments: &mut impl Iterator<Item = TokenTree>) -> TokenStream {
    arguments.take_while(|token| !is_comma(token)).collect()
}

fn is_comma(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',')
}

/// What a `cfg` predicate depends on, which is the most that any name in it does.
pub fn predicate_depends_on(predicate: TokenStream) -> DependsOn {
    let mut most = DependsOn::Nothing;
    for token in predicate {
        let depends_on = match token {
            TokenTree::Group(group) => predicate_depends_on(group.stream()),
            TokenTree::Ident(name) => name_depends_on(&name.to_string()),
            TokenTree::Punct(_) | TokenTree::Literal(_) => DependsOn::Nothing,
        };
        most = most.max(depends_on);
    }
    most
}

fn name_depends_on(name: &str) -> DependsOn {
    match name {
        "test" | "all" => DependsOn::Nothing,
        // `any()` and `not(test)` are false in every test build, so they must count as conditions.
        "any" | "not" => DependsOn::Build,
        "feature" | "debug_assertions" | "doc" | "docsrs" | "miri" => DependsOn::Build,
        _ => DependsOn::Platform,
    }
}
