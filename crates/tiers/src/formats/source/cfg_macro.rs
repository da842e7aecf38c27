//! Recognises a `macro_rules!` that only puts `cfg`s on the items that it is given.
//!
//! ```text
//! macro_rules! cfg_loom {
//!     ($($item:item)*) => { $( #[cfg(loom)] $item )* }
//! }
//! ```
//!
//! Many crates have these, and what they expand to is certain. No other macro is looked into.

use proc_macro2::{TokenStream, TokenTree};
use syn::{Attribute, parse::Parser};
use tiers_core::workspace::Cfg;

use super::attributes::Attributes;

/// The `cfg`s that the macro with these `rules` adds, or `None` if it does anything else.
pub fn added_cfgs(rules: TokenStream) -> Option<Vec<Cfg>> {
    let mut rule: Vec<TokenTree> = rules.into_iter().collect();
    rule.pop_if(|last| last.to_string() == ";");
    let [TokenTree::Group(matcher), _, _, TokenTree::Group(expansion)] = &rule[..] else {
        return None;
    };
    let [_, variable, _, fragment] = &repeated(matcher.stream())?[..] else {
        return None;
    };
    let [attributes @ .., _, expanded] = &repeated(expansion.stream())?[..] else {
        return None;
    };
    if fragment.to_string() != "item" || expanded.to_string() != variable.to_string() {
        return None;
    }

    let attributes = Attribute::parse_outer
        .parse2(attributes.iter().cloned().collect())
        .ok()?;
    let details = Attributes::of(&attributes).details;
    let changes_tests = details.has_attribute_macro
        || !details.test_if.is_empty()
        || !details.ignored_if.is_empty();
    (!changes_tests).then_some(details.cfgs)
}

/// The tokens inside, if `tokens` are one repetition such as `$( … )*`.
fn repeated(tokens: TokenStream) -> Option<Vec<TokenTree>> {
    match &Vec::from_iter(tokens)[..] {
        [
            TokenTree::Punct(_),
            TokenTree::Group(inside),
            TokenTree::Punct(_),
        ] => Some(inside.stream().into_iter().collect()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cfgs_of(rules: &str) -> Option<Vec<String>> {
        let cfgs = added_cfgs(rules.parse().unwrap())?;
        Some(cfgs.iter().map(Cfg::to_attribute).collect())
    }

    #[test]
    fn only_a_macro_that_keeps_its_items_is_recognised() {
        let wrapper =
            "($($i:item)*) => { $( #[cfg(loom)] #[cfg_attr(docsrs, doc(cfg(loom)))] $i )* };";
        assert_eq!(cfgs_of(wrapper).unwrap(), ["cfg(loom)"]);
        for other in [
            "($($i:item)*) => { mod inner { $( #[cfg(loom)] $i )* } }",
            "($($i:item)*) => { $( #[rename] $i )* }",
            "($($i:item)*) => { $( #[ignore] $i )* }",
            "($($i:tt)*) => { $( #[cfg(loom)] $i )* }",
            "($($i:item)*) => { $( #[cfg(loom)] $i )* }; () => {}",
        ] {
            assert_eq!(cfgs_of(other), None, "{other}");
        }
    }
}
