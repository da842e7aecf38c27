//! Reads the attributes of an item: whether they make it a test, which `cfg`s it is behind, and
//! where `#[path]` puts it.
//!
//! A `cfg` is not evaluated here. [`Details`] keep it, and `conditions` say what it depends on:
//!
//! | Attribute | Effect on the conditions |
//! |---|---|
//! | `#[cfg(test)]` | None |
//! | `#[cfg(feature = "db")]` | `built` depends on the build |
//! | `#[cfg(unix)]` | `built` depends on the platform |
//! | `#[cfg_attr(windows, ignore)]` | `ignored` depends on the platform |
//! | `#[cfg_attr(feature = "db", mark(slow))]` | `marked` depends on the build |

use proc_macro2::TokenStream;
use serde::{Deserialize, Serialize};
use syn::{Attribute, Lit, Meta, Token, parse::Parser, punctuated::Punctuated};
use tiers_core::{
    inventory::hints::CfgConditions,
    util::{expr::Expr, serialization::is_default},
    workspace::Cfg,
};

use super::predicate::{depends_on, take_predicate};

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
    pub details: Details,
    /// The values of `#[path]`.
    pub paths: Vec<String>,
    /// True if some `#[path]` applies whatever the `cfg`s are.
    pub has_unconditional_path: bool,
}

/// The attributes that decide whether an item is a test in a given build, and what kind of test.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// The item is compiled if all of these hold.
    #[serde(skip_serializing_if = "is_default")]
    pub cfgs: Vec<Cfg>,
    /// It has `#[test]`, or one such as `#[tokio::test]`, if any of these holds.
    #[serde(skip_serializing_if = "is_default")]
    pub test_if: Vec<Cfg>,
    /// It has `#[ignore]` if any of these holds.
    #[serde(skip_serializing_if = "is_default")]
    pub ignored_if: Vec<Cfg>,
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_reason: Option<String>,
    /// When each `#[path]` applies, in their order.
    #[serde(skip_serializing_if = "is_default")]
    pub moved_if: Vec<Cfg>,
    /// The markers in each `#[mark]` that is not under `cfg_attr`.
    #[serde(skip_serializing_if = "is_default")]
    pub markers: Vec<String>,
    /// Set for a `macro_rules!` that only puts these `cfg`s on its input. See [`super::cfg_macro`].
    #[serde(skip_serializing_if = "is_default")]
    pub adds_cfgs: Option<Vec<Cfg>>,
    /// True if its name is a keyword, which keeps its `r#` in the name of a test.
    #[serde(skip_serializing_if = "is_default")]
    pub is_keyword: bool,
    /// True if it has an attribute macro other than the built-in `#[test]` and our `#[mark]`.
    #[serde(skip_serializing_if = "is_default")]
    pub has_attribute_macro: bool,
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
            summary.add(&attribute.meta, &Expr::Const(true));
        }
        summary
    }

    /// Adds one attribute. Here and below, `condition` is that of the `cfg_attr`s around it.
    fn add(&mut self, attribute: &Meta, condition: &Cfg) {
        let segments: Vec<String> = attribute
            .path()
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        let name = segments.last().map_or("", String::as_str);
        match (name, attribute) {
            ("cfg", Meta::List(list)) => {
                let predicate = take_predicate(&mut list.tokens.clone().into_iter());
                self.add_cfg(Expr::or([!condition.clone(), predicate]));
            }
            ("cfg_attr", Meta::List(list)) => self.add_cfg_attr(list.tokens.clone(), condition),
            ("ignore", _) => self.add_ignore(attribute, condition),
            ("mark", _) => self.add_mark(attribute, condition),
            ("path", _) => self.add_path(attribute, condition),
            // The first segment is the tool in an attribute such as `#[rustfmt::skip]`.
            _ if INERT_ATTRIBUTES.contains(&segments[0].as_str()) => {}
            _ => {
                self.details.has_attribute_macro |= segments != ["test"];
                self.add_attribute_macro(name, condition);
            }
        }
    }

    fn add_cfg(&mut self, predicate: Cfg) {
        self.conditions.built = self.conditions.built.max(depends_on(&predicate));
        if predicate != Expr::Const(true) {
            self.details.cfgs.push(predicate);
        }
    }

    /// Adds the attributes in `cfg_attr(PREDICATE, ATTRIBUTES…)`.
    fn add_cfg_attr(&mut self, arguments: TokenStream, outer_condition: &Cfg) {
        let mut tokens = arguments.into_iter();
        let condition = Expr::and([outer_condition.clone(), take_predicate(&mut tokens)]);

        let parser = Punctuated::<Meta, Token![,]>::parse_terminated;
        let Ok(attributes) = parser.parse2(tokens.collect()) else {
            // Attributes that we cannot read may affect anything.
            self.conditions = self
                .conditions
                .and(CfgConditions::all(depends_on(&condition)));
            self.details.has_attribute_macro = true;
            return;
        };
        for attribute in &attributes {
            self.add(attribute, &condition);
        }
    }

    fn add_ignore(&mut self, attribute: &Meta, condition: &Cfg) {
        self.conditions.ignored = self.conditions.ignored.max(depends_on(condition));
        self.details.ignored_if.push(condition.clone());
        if let Some(reason) = assigned_string(attribute) {
            self.details.ignore_reason = Some(reason);
        }
    }

    fn add_mark(&mut self, attribute: &Meta, condition: &Cfg) {
        self.conditions.marked = self.conditions.marked.max(depends_on(condition));
        if let Meta::List(list) = attribute
            && *condition == Expr::Const(true)
        {
            self.details.markers.extend(marker_names(&list.tokens));
        }
    }

    fn add_path(&mut self, attribute: &Meta, condition: &Cfg) {
        if let Some(path) = assigned_string(attribute) {
            self.paths.push(path);
            self.details.moved_if.push(condition.clone());
        }
        if *condition == Expr::Const(true) {
            self.has_unconditional_path = true;
        }
        // The condition chooses the module's file, and with it the tests that are built.
        self.conditions.built = self.conditions.built.max(depends_on(condition));
    }

    /// Adds `#[test]`, or an attribute that we do not know.
    fn add_attribute_macro(&mut self, name: &str, condition: &Cfg) {
        if name == "test" {
            self.role = self.role.max(Role::Test);
            self.details.test_if.push(condition.clone());
        } else {
            self.role = Role::MacroInput;
        }

        // It may be `mark` under another name.
        self.conditions.marked = self.conditions.marked.max(depends_on(condition));

        // Attributes such as `rstest`, `test_case` and `case` decide which tests there are.
        if name.contains("test") || name.contains("case") {
            self.conditions.built = self.conditions.built.max(depends_on(condition));
        }
    }
}

/// The names in the arguments of `#[mark]` or `mark_file!`, such as `slow, needs-db`.
pub fn marker_names(arguments: &TokenStream) -> Vec<String> {
    let text = arguments.to_string().replace(' ', "").replace("r#", "");
    text.split_terminator(',').map(str::to_owned).collect()
}

/// The `TEXT` in `#[name = "TEXT"]`.
fn assigned_string(attribute: &Meta) -> Option<String> {
    if let Meta::NameValue(assignment) = attribute
        && let syn::Expr::Lit(literal) = &assignment.value
        && let Lit::Str(text) = &literal.lit
    {
        return Some(text.value());
    }
    None
}
