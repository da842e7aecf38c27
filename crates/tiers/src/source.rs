//! Hints from a glance at the source. This is no Rust parser: `cfg` and macros are exactly what a
//! parser could not settle either.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
    sync::LazyLock,
};

use regex::Regex;
use tiers_core::{
    id::TestId,
    reconcile::{Listing, SourceHints},
    workspace::{Target, Workspace},
};

use crate::files::{self, WRITTEN_BY_HAND};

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
static MOVED_MODULE: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\bpath\s*=\s*"([^"]+)"[^;{]*?\bmod\s+(?:r#)?(\w+)\s*;"#));

struct SourceText {
    code: String,
    /// The attributes of each function, by name.
    functions: HashMap<String, Vec<String>>,
}

impl SourceText {
    fn mentions(&self, word: &str) -> bool {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        self.code.match_indices(word).any(|(at, _)| {
            !self.code[..at].ends_with(is_part)
                && !self.code[at + word.len()..].starts_with(is_part)
        })
    }

    fn tests_named(&self, name: &str) -> impl Iterator<Item = &String> {
        self.functions
            .get(name)
            .into_iter()
            .flatten()
            .filter(|attributes| attributes.contains("test") || attributes.contains("check"))
    }
}

pub struct Sources<'a> {
    workspace: &'a Workspace,
    listings: &'a [Listing],
    texts: RefCell<HashMap<PathBuf, Option<Rc<SourceText>>>>,
}

/// The file that should hold a test, and the rest of the test's path within it.
struct Home<'a> {
    path: PathBuf,
    text: Rc<SourceText>,
    within: Vec<&'a str>,
    /// Whether a file on the way there has a `cfg` other than `cfg(test)`.
    is_conditional: bool,
}

impl<'a> Sources<'a> {
    pub fn new(workspace: &'a Workspace, listings: &'a [Listing]) -> Self {
        Self { workspace, listings, texts: RefCell::default() }
    }

    fn text(&self, path: &Path) -> Option<Rc<SourceText>> {
        let read = || {
            let code =
                COMMENT.replace_all(&files::read(path, WRITTEN_BY_HAND).ok()??, "$1").into_owned();
            let mut functions: HashMap<_, Vec<_>> = HashMap::new();
            FUNCTION.captures_iter(&code).for_each(|found| {
                functions.entry(found[2].to_owned()).or_default().push(found[1].to_owned())
            });
            Some(Rc::new(SourceText { code, functions }))
        };
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    fn home<'t>(&self, test: &'t TestId) -> Option<Home<'t>> {
        let path = PathBuf::from(&self.workspace.targets.get(&test.binary)?.source);
        let has_cfg = |text: &SourceText| text.code.replace("cfg(test)", "").contains("cfg");
        let text = self.text(&path)?;
        let mut folder = path.parent()?.to_owned();
        let mut home = Home { is_conditional: has_cfg(&text), path, text, within: Vec::new() };
        let mut parts = test.name.split("::").map(|part| part.trim_start_matches("r#")).peekable();
        while let Some(part) = parts.next() {
            let moved = MOVED_MODULE
                .captures_iter(&home.text.code)
                .filter(|found| &found[2] == part)
                .map(|found| home.path.with_file_name(&found[1]));
            let mut candidates =
                moved.chain([folder.join(format!("{part}.rs")), folder.join(part).join("mod.rs")]);
            let is_module = parts.peek().is_some()
                && home.text.mentions(part)
                && !home.text.code.contains(&format!("mod {part} {{"));
            let file =
                candidates.find_map(|path| Some((self.text(&path).filter(|_| is_module)?, path)));
            folder.push(part);
            match file {
                Some((text, path)) => {
                    home = Home {
                        is_conditional: home.is_conditional || has_cfg(&text),
                        path,
                        text,
                        within: Vec::new(),
                    }
                }
                None => home.within.push(part),
            }
        }
        Some(home)
    }

    /// The listed tests of `test`'s binary that pass `keep`.
    fn listed(&self, test: &TestId, keep: impl Fn(&TestId) -> bool) -> BTreeSet<&TestId> {
        let of_binary = self.listings.iter().flat_map(|listing| {
            let start = listing.tests.partition_point(|other| other.id.binary < test.binary);
            listing.tests[start..]
                .iter()
                .map(|other| &other.id)
                .take_while(|other| other.binary == test.binary)
        });
        of_binary.filter(|other| keep(other)).collect()
    }
}

impl SourceHints for Sources<'_> {
    fn is_defined(&self, test: &TestId) -> bool {
        let Some(home) = self.home(test) else { return false };
        let Some((leaf, modules)) = home.within.split_last() else { return false };
        let has_modules = modules.iter().all(|module| home.text.mentions(module));
        let written = home.text.tests_named(leaf).count();
        if written > 0 {
            // The function that we see may be a namesake in another module of the file.
            let is_namesake = |other: &TestId| {
                other.leaf() == test.leaf()
                    && self.home(other).is_some_and(|own| own.path == home.path)
            };
            return has_modules && written > self.listed(test, is_namesake).len();
        }
        if !home.is_conditional {
            return false;
        }
        // What is left is made by a macro: from a name that it is given, or in a module of its own.
        let is_argument = !home.text.functions.contains_key(*leaf)
            && home.text.mentions(leaf)
            && !home.text.code.contains(&format!("::{leaf}"));
        let is_generator = modules.iter().any(|module| home.text.functions.contains_key(*module))
            || ["paste!", "include!", "macro_rules!"]
                .iter()
                .any(|sign| home.text.code.contains(sign));
        has_modules && is_argument
            || is_generator
                && modules.first().is_none_or(|module| home.text.mentions(module))
                && self.listed(test, |other| other.module() == test.module()).is_empty()
    }

    fn is_ignored_conditionally(&self, test: &TestId) -> bool {
        let Some(home) = self.home(test) else { return false };
        let is_conditional = |attributes: &str| {
            attributes.split("#[").any(|own| {
                own.starts_with("cfg_attr")
                    && own.contains("ignore")
                    && !own.starts_with("cfg_attr(miri,")
            })
        };
        match home
            .within
            .iter()
            .rev()
            .map(|name| home.text.tests_named(name).collect::<Vec<_>>())
            .find(|found| !found.is_empty())
        {
            Some(found) => found
                .iter()
                .any(|attributes| is_conditional(attributes) && !attributes.contains("#[ignore")),
            None => is_conditional(&home.text.code),
        }
    }
}

/// Whether the docs of a library hold a code block that rustdoc would test.
pub fn has_doctests(library: &Target) -> bool {
    let root = Path::new(&library.source);
    let mut pending = Vec::from_iter(root.parent().map(Path::to_owned));
    while let Some(folder) = pending.pop() {
        for path in files::names_in(&folder)
            .unwrap_or_default()
            .iter()
            .filter(|name| !name.starts_with('.') && *name != "target")
            .map(|name| folder.join(name))
        {
            if path.is_dir() && !path.is_symlink() {
                pending.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs")
                && files::read(&path, WRITTEN_BY_HAND)
                    .ok()
                    .flatten()
                    .is_some_and(|code| holds_doctest(&code))
            {
                return true;
            }
        }
    }
    false
}

fn holds_doctest(code: &str) -> bool {
    let docs = code.lines().filter_map(|line| {
        line.trim_start().strip_prefix("///").or(line.trim_start().strip_prefix("//!"))
    });
    let mut openings = docs.filter_map(|line| line.trim().strip_prefix("```")).step_by(2);
    let is_tested = |tag: &str| {
        ["", "rust", "no_run", "should_panic", "compile_fail"].contains(&tag.trim())
            || tag.contains("edition")
    };
    openings.any(|tags| tags.split(',').all(is_tested)) || code.contains("doc = include_str!")
}

#[cfg(test)]
mod tests {
    use tiers_core::{reconcile::ListedTest, workspace::Kind};

    use super::*;

    const LIB: &str = r#"
        #[cfg(windows)] #[path = "sys/win.rs"] mod sys;
        mod plain;
        // #[test] fn commented_out() {}
        fn helper() { let _ = "https://a"; }
        mod a { #[test] fn twin() {} }
        mod b { }
        #[cfg(unix)] #[tokio::test(flavor = "multi_thread")] pub async fn gated() {}
        #[cfg(unix)] #[rstest] #[case([1])] fn cases() {}
        #[rstest] #[case(1)] fn shrunk() {}
        #[cfg(unix)] make_test!(from_macro);
        #[test] #[cfg_attr(windows, ignore)] fn sometimes() {}
        #[test] #[ignore = "slow"] fn always() {}
    "#;

    #[test]
    fn hints_tell_a_gated_test_from_a_deleted_one() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("sys")).unwrap();
        let test = "#[test]\nfn t() {}";
        for (path, code) in
            [("lib.rs", LIB), ("sys/win.rs", test), ("plain.rs", ""), ("orphan.rs", test)]
        {
            std::fs::write(root.path().join(path), code).unwrap();
        }
        let target = Target {
            source: root.path().join("lib.rs").display().to_string(),
            ..Target::new("app", Kind::Lib, "app")
        };
        let workspace =
            Workspace { targets: [(target.id.clone(), target)].into(), ..Workspace::default() };
        let id = |name: &str| TestId::new(&"app".into(), name);
        let tests = ["a::twin", "always", "shrunk::case_1"]
            .map(|name| ListedTest { id: id(name), ignored: false, marks: None })
            .into();
        let listings = [Listing { platform: "mac".into(), build: "default".into(), tests }];
        let sources = Sources::new(&workspace, &listings);
        for kept in ["gated", "sys::t", "cases::case_1", "from_macro"] {
            assert!(sources.is_defined(&id(kept)), "{kept}");
        }
        for gone in [
            "never",
            "commented_out",
            "helper",
            "b::twin",
            "plain::t",
            "orphan::t",
            "shrunk::case_2",
        ] {
            assert!(!sources.is_defined(&id(gone)), "{gone}");
        }
        assert_eq!(
            ["sometimes", "always", "gated"]
                .map(|name| sources.is_ignored_conditionally(&id(name))),
            [true, false, false]
        );
    }

    #[test]
    fn only_code_blocks_that_rustdoc_runs_count() {
        assert!(holds_doctest("/// ```text\n/// a\n/// ```\n//! ```no_run\n//! ```"));
        assert!(!holds_doctest("/// ```text\n/// a\n/// ```\n/// ```rust,ignore\n/// ```\n// ```"));
    }
}
