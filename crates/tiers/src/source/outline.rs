//! What one source file seems to declare.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?s)("(?:\\.|[^"\\])*"|'\\?"')|//[^\n]*|/\*.*?\*/"#));
/// A function with the attributes before it.
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"((?:#\[(?:[^\[\]]|\[[^\[\]]*\])*\]\s*)*)(?:(?:pub(?:\([^)]*\))?|async|unsafe|const)\s+)*fn\s+(?:r#)?(\w+)",
    )
});
/// A module with the attributes before it, and `;` if it has a file of its own.
static MODULE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"((?:#\[[^\]]*\]\s*)*)(?:pub(?:\([^)]*\))?\s+)?mod\s+(?:r#)?(\w+)\s*(;?)")
});
static PATH: LazyLock<Regex> = LazyLock::new(|| regex(r#"\bpath\s*=\s*"([^"]+)""#));
/// A macro that is called where a statement or an item can start, with the first of its arguments.
static MACRO_CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)(?:^|\])\s*(?:\w+::)*(\w+)!\s*[(\[{]([^()\[\]{}]*)"));
const MAKE_NO_TESTS: [&str; 12] = [
    "assert",
    "debug_assert",
    "print",
    "eprint",
    "write",
    "format",
    "panic",
    "vec",
    "matches",
    "todo",
    "unreachable",
    "pin",
];

#[derive(Default)]
pub struct Outline {
    /// The attributes of each function, by name.
    pub functions: HashMap<String, Vec<String>>,
    pub inline_modules: HashSet<String>,
    /// Modules with files of their own, and the `#[path]`s that they are given.
    pub file_modules: HashMap<String, Vec<String>>,
    /// The words given to macros that might make tests; `None` if the file calls no such macro.
    pub macro_words: Option<HashSet<String>>,
    /// Whether it has a `cfg` other than `cfg(test)`.
    pub is_conditional: bool,
    pub ignores_conditionally: bool,
}

impl Outline {
    pub fn of(source: &str) -> Self {
        let code = COMMENT.replace_all(source, "$1").replace("cfg(test)", "");
        let is_conditional = code.contains("cfg(") || code.contains("cfg_attr(");
        let mut outline = Self {
            is_conditional,
            ignores_conditionally: ignores_conditionally(&code),
            ..Self::default()
        };
        for found in FUNCTION.captures_iter(&code) {
            outline.functions.entry(found[2].to_owned()).or_default().push(found[1].to_owned());
        }
        for found in MODULE.captures_iter(&code) {
            match &found[3] {
                "" => _ = outline.inline_modules.insert(found[2].to_owned()),
                _ => outline
                    .file_modules
                    .entry(found[2].to_owned())
                    .or_default()
                    .extend(PATH.captures_iter(&found[1]).map(|path| path[1].to_owned())),
            }
        }
        for found in MACRO_CALL
            .captures_iter(&code)
            .filter(|found| !MAKE_NO_TESTS.iter().any(|known| found[1].starts_with(known)))
        {
            outline.is_conditional |= found[1].starts_with("cfg_");
            outline.macro_words.get_or_insert_default().extend(
                found[2].split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned),
            );
        }
        outline
    }

    /// The attributes of each test function called `name`.
    pub fn tests_named(&self, name: &str) -> impl Iterator<Item = &String> {
        self.functions
            .get(name)
            .into_iter()
            .flatten()
            .filter(|attributes| attributes.contains("test") || attributes.contains("check"))
    }

    pub fn gives_to_a_macro(&self, word: &str) -> bool {
        self.macro_words.as_ref().is_some_and(|words| words.contains(word))
    }
}

/// Miri is no platform of the ledger's.
pub fn ignores_conditionally(code: &str) -> bool {
    let mut attributes = code.split("#[").map(|rest| rest.split(']').next().unwrap_or(rest));
    attributes.any(|own| {
        own.starts_with("cfg_attr") && own.contains("ignore") && !own.starts_with("cfg_attr(miri,")
    })
}
