//! Parses the predicate of a `cfg` or a `cfg_attr`.

use proc_macro2::{TokenStream, TokenTree};
use syn::Lit;
use tiers_core::{
    inventory::hints::DependsOn,
    util::expr::Expr,
    workspace::{Cfg, CfgOption},
};

/// Outlines are cached as JSON, whose parser has a limit on nesting.
const MAX_NESTING: usize = 12;

/// Takes the predicate, and the comma after it, from the arguments of a `cfg` or a `cfg_attr`.
pub fn take_predicate(arguments: &mut impl Iterator<Item = TokenTree>) -> Cfg {
    let tokens: Vec<TokenTree> = arguments.take_while(|token| !is_comma(token)).collect();
    parse(&tokens, 0)
}

/// `test` is true, as we are only interested in test builds.
fn parse(tokens: &[TokenTree], depth: usize) -> Cfg {
    match tokens {
        [TokenTree::Ident(name)] if name == "test" || name == "true" => Expr::Const(true),
        [TokenTree::Ident(name)] if name == "false" => Expr::Const(false),
        [
            TokenTree::Ident(name),
            TokenTree::Punct(_),
            TokenTree::Literal(value),
        ] => match Lit::new(value.clone()) {
            Lit::Str(value) => Expr::Leaf(CfgOption {
                name: name.to_string(),
                value: Some(value.value()),
            }),
            _ => option_named(tokens),
        },
        [TokenTree::Ident(operator), TokenTree::Group(group)] if depth < MAX_NESTING => {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            let parts = inner.split(is_comma).filter(|part| !part.is_empty());
            let operands = parts.map(|part| parse(part, depth + 1));
            match operator.to_string().as_str() {
                "all" => Expr::and(operands),
                "any" => Expr::or(operands),
                "not" => !Expr::and(operands),
                _ => option_named(tokens),
            }
        }
        _ => option_named(tokens),
    }
}

/// An option such as `unix`. Whatever we cannot parse also becomes one, whose value is unknown.
fn option_named(tokens: &[TokenTree]) -> Cfg {
    Expr::Leaf(CfgOption {
        name: TokenStream::from_iter(tokens.iter().cloned()).to_string(),
        value: None,
    })
}

fn is_comma(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',')
}

/// What a predicate depends on, which is the most that any option in it does.
pub fn depends_on(predicate: &Cfg) -> DependsOn {
    if *predicate == Expr::Const(true) {
        return DependsOn::Nothing;
    }
    let is_same_on_every_platform = predicate.leaves().iter().all(|option| {
        ["feature", "debug_assertions", "doc", "docsrs", "miri"].contains(&option.name.as_str())
    });
    if is_same_on_every_platform {
        DependsOn::Build
    } else {
        DependsOn::Platform
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reprinted(predicate: &str) -> String {
        let tokens: TokenStream = predicate.parse().unwrap();
        take_predicate(&mut tokens.into_iter()).to_attribute()
    }

    #[test]
    fn predicates_are_simplified_for_a_test_build() {
        for (written, expected) in [
            ("test", "cfg(all())"),
            ("not(test)", "cfg(any())"),
            ("all(test, unix,)", "cfg(unix)"),
            (
                r#"any(loom, not(feature="a b"))"#,
                r#"cfg(any(loom, not(feature = "a b")))"#,
            ),
            ("all(unix, all(a, b)), ignore", "cfg(all(unix, a, b))"),
            (r#"version("1.0")"#, r#"cfg(version ("1.0"))"#),
        ] {
            assert_eq!(reprinted(written), expected);
        }
    }
}
