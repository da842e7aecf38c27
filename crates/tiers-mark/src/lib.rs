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
    let added_code = match subject_of(item.clone()) {
        Some(subject) => note(&subject, markers),
        None => compile_error("`#[mark]` goes on a test function or an inline module"),
    };
    item.extend(added_code);
    item
}

/// Marks every test of the module that it stands in, and of the modules below.
#[proc_macro]
pub fn mark_file(markers: TokenStream) -> TokenStream {
    // A subject is a kind, a space and a name. This one needs no name besides the module's path.
    note("file ", markers)
}

/// What a mark on `item` applies to: `fn NAME` or `mod NAME`. It is `None` for any other item.
fn subject_of(item: TokenStream) -> Option<String> {
    token_texts(item)
        .windows(2)
        .find(|pair| pair[0] == "fn" || pair[0] == "mod")
        .map(|keyword_and_name| keyword_and_name.join(" "))
}

/// The text of each top-level token. Anything in brackets, of whatever kind, is one `(…)`.
fn token_texts(tokens: TokenStream) -> Vec<String> {
    let mut texts = Vec::new();
    for token in tokens {
        match token {
            // What `macro_rules!` substitutes arrives in a group with no brackets.
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                texts.extend(token_texts(group.stream()));
            }
            TokenTree::Group(_) => texts.push("(…)".to_owned()),
            other => texts.push(other.to_string()),
        }
    }
    texts
}

/// The names of the markers with commas between, or `None` if `markers` is no list of names.
///
/// Rust splits a name at its dashes, so the tokens are joined again: `slow, needs-db` arrives as
/// `slow` `,` `needs` `-` `db`, and gives `slow,needs-db`. Two words in a row, as in `slow http`,
/// are refused, because they would join into one name.
fn marker_list(markers: TokenStream) -> Option<String> {
    let tokens = token_texts(markers);
    let has_only_names_and_commas = tokens
        .iter()
        .all(|token| is_word(token) || token == "," || token == "-");
    let has_two_words_in_a_row = tokens
        .windows(2)
        .any(|pair| is_word(&pair[0]) && is_word(&pair[1]));
    if !has_only_names_and_commas || has_two_words_in_a_row {
        return None;
    }

    let joined = tokens.concat().replace("r#", "");
    let list = joined.trim_end_matches(',');
    if list.split(',').any(str::is_empty) {
        return None;
    }
    Some(list.to_owned())
}

/// True for an identifier or a number. The `#` is that of a raw identifier, such as `r#async`.
fn is_word(token: &str) -> bool {
    token
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '#')
}

/// The code that leaves a note in the test binary, where `tiers` looks for its text.
///
/// The text is a signature, the module's path, the subject and the markers, between NUL bytes. For
/// `#[mark(slow, http)] fn gets()` in the module `app::api`, it is
/// `\0tiers-mark:1\0app::api\0fn gets\0slow,http\0`. It is in a `#[used]` static, so that it
/// survives stripping and link-time optimization.
fn note(subject: &str, markers: TokenStream) -> TokenStream {
    let Some(markers) = marker_list(markers) else {
        return compile_error("expected marker names, as in `mark(slow, needs-db)`");
    };
    let signature = "\0tiers-mark:1\0";
    let after_module = format!("\0{subject}\0{markers}\0");
    let code = format!(
        "#[cfg(test)]
        const _: () = {{
            #[used]
            static MARK: &str =
                ::core::concat!({signature:?}, ::core::module_path!(), {after_module:?});
        }};"
    );
    code.parse().unwrap_or_default()
}

fn compile_error(message: &str) -> TokenStream {
    let code = format!("::core::compile_error!({message:?});");
    code.parse().unwrap_or_default()
}
