//! Gives tests a `cargo tiers` marker in the source, without renaming them.
//!
//! ```
//! use tiers_mark::mark;
//!
//! #[mark(slow, http)]
//! #[test]
//! fn downloads_the_index() {}
//!
//! #[mark(slow)]
//! mod proofs {}
//!
//! // The whole file, and the modules below it:
//! tiers_mark::mark_file!(heavy);
//! ```
//!
//! Each marker must be declared in tiers.toml. A mark changes nothing about how a test runs: it
//! leaves a note in the test binary, which `ledger-update` reads and renders into the profiles.

// The example has to show a test.
#![allow(clippy::test_attr_in_doctest)]

use proc_macro::{Delimiter, TokenStream, TokenTree};

/// Marks a test function, the tests that a macro makes from it, or an inline module.
#[proc_macro_attribute]
pub fn mark(markers: TokenStream, mut item: TokenStream) -> TokenStream {
    let subject =
        subject(item.clone()).ok_or("`#[mark]` goes on a test function or an inline module");
    item.extend(note(subject, markers));
    item
}

/// Marks every test of the module that it stands in, and of the modules below.
#[proc_macro]
pub fn mark_file(markers: TokenStream) -> TokenStream {
    note(Ok("file ".to_owned()), markers)
}

/// `fn NAME` or `mod NAME`.
fn subject(item: TokenStream) -> Option<String> {
    let words = words(item);
    words
        .windows(2)
        .find(|pair| pair[0] == "fn" || pair[0] == "mod")
        .map(|pair| pair.join(" "))
}

/// The top-level tokens as text. What `macro_rules!` substitutes arrives in invisible groups.
fn words(tokens: TokenStream) -> Vec<String> {
    let word = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => words(group.stream()),
        TokenTree::Group(_) => vec!["(…)".to_owned()],
        other => vec![other.to_string()],
    };
    tokens.into_iter().flat_map(word).collect()
}

fn marker_list(markers: TokenStream) -> Result<String, &'static str> {
    let words = words(markers);
    let is_word = |word: &String| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '#')
    };
    let is_valid = words
        .iter()
        .all(|word| is_word(word) || word == "," || word == "-")
        && !words.windows(2).any(|pair| pair.iter().all(is_word));
    let list = words
        .concat()
        .replace("r#", "")
        .trim_end_matches(',')
        .to_owned();
    if is_valid && !list.split(',').any(str::is_empty) {
        Ok(list)
    } else {
        Err("expected marker names, as in `mark(slow, needs-db)`")
    }
}

/// A static that survives stripping and link-time optimization. `tiers` looks for its text:
/// the module path, the subject and the markers, between NUL bytes.
fn note(subject: Result<String, &str>, markers: TokenStream) -> TokenStream {
    let code = match subject
        .and_then(|subject| Ok(format!("\0{subject}\0{}\0", marker_list(markers)?)))
    {
        Ok(rest) => format!(
            "#[cfg(test)] const _: () = {{ #[used] static MARK: &str = ::core::concat!(\"\\0tiers-mark:1\\0\", ::core::module_path!(), {rest:?}); }};"
        ),
        Err(message) => format!("::core::compile_error!({message:?});"),
    };
    code.parse().unwrap_or_default()
}
