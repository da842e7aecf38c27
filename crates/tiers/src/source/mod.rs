//! Hints from a glance at the source. This is no Rust parser: `cfg` and macros are exactly what a
//! parser could not settle either.

mod doctests;
mod outline;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

pub use doctests::has_doctests;
pub use outline::Outline;
use tiers_core::{
    id::{BinaryId, TestId},
    reconcile::SourceHints,
    workspace::Workspace,
};

use crate::files::{self, WRITTEN_BY_HAND};

pub struct Sources<'a> {
    workspace: &'a Workspace,
    /// The tests that are known to exist.
    tests: Vec<&'a TestId>,
    index: OnceCell<Index<'a>>,
    outlines: RefCell<HashMap<PathBuf, Option<Rc<Outline>>>>,
}

/// The existing tests, for looking up namesakes and neighbours.
#[derive(Default)]
struct Index<'a> {
    by_leaf: HashMap<(&'a BinaryId, &'a str), BTreeSet<&'a TestId>>,
    modules: HashSet<(&'a BinaryId, &'a str)>,
}

/// A file that may hold a test. There can be several, as one for each platform.
struct Home<'t> {
    path: PathBuf,
    outline: Rc<Outline>,
    /// Where the files of its modules are.
    folder: PathBuf,
    /// The modules between the file and the test.
    within: Vec<&'t str>,
    /// Whether any file on the way there is.
    is_conditional: bool,
}

impl<'a> Sources<'a> {
    pub fn new(workspace: &'a Workspace, tests: impl IntoIterator<Item = &'a TestId>) -> Self {
        let tests = tests.into_iter().collect();
        Self { workspace, tests, index: OnceCell::new(), outlines: RefCell::default() }
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for id in &self.tests {
                index.by_leaf.entry((&id.binary, id.leaf())).or_default().insert(id);
                index.modules.insert((&id.binary, id.module()));
            }
            index
        })
    }

    fn open<'t>(&self, path: &Path, folder: &Path, is_conditional: bool) -> Option<Home<'t>> {
        let read = || Some(Rc::new(Outline::of(&files::read(path, WRITTEN_BY_HAND).ok()??)));
        let outline =
            self.outlines.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()?;
        Some(Home {
            path: path.to_owned(),
            folder: folder.to_owned(),
            within: Vec::new(),
            is_conditional: is_conditional || outline.is_conditional,
            outline,
        })
    }

    fn homes<'t>(&self, test: &'t TestId) -> Vec<Home<'t>> {
        let root = self.workspace.targets.get(&test.binary).map(|target| Path::new(&target.source));
        let start = Vec::from_iter(root.and_then(|root| self.open(root, root.parent()?, false)));
        let modules = test
            .module()
            .split("::")
            .filter(|module| !module.is_empty())
            .map(|module| module.trim_start_matches("r#"));
        modules.fold(start, |homes, module| {
            homes.into_iter().flat_map(|home| self.enter(home, module)).collect()
        })
    }

    fn enter<'t>(&self, home: Home<'t>, module: &'t str) -> Vec<Home<'t>> {
        let folder = home.folder.join(module);
        let Some(moved) = home.outline.file_modules.get(module) else {
            return vec![Home { folder, within: [&home.within[..], &[module]].concat(), ..home }];
        };
        let usual = [home.folder.join(format!("{module}.rs")), folder.join("mod.rs")]
            .map(|path| self.open(&path, &folder, home.is_conditional));
        // The modules of a file that `#[path]` names lie beside it.
        let moved = moved.iter().map(|path| {
            if home.within.is_empty() {
                home.path.with_file_name(path)
            } else {
                home.folder.join(path)
            }
        });
        usual
            .into_iter()
            .chain(moved.map(|path| self.open(&path, path.parent()?, home.is_conditional)))
            .flatten()
            .collect()
    }

    fn defines(&self, home: &Home<'_>, test: &TestId) -> bool {
        let (outline, leaf) = (&home.outline, leaf(test));
        let may_have = |module: &&str| {
            outline.inline_modules.contains(*module) || outline.gives_to_a_macro(module)
        };
        let written = outline.tests_named(leaf).count();
        if written > 0 {
            // The function that we see may be a namesake, in another module of the file.
            // Inside a macro's definition, though, one function makes many tests.
            let namesakes =
                self.index().by_leaf.get(&(&test.binary, test.leaf())).into_iter().flatten();
            let is_here =
                |other: &&&TestId| self.homes(other).iter().any(|own| own.path == home.path);
            let is_stamped_out = home.is_conditional
                && home.within.iter().any(|module| outline.gives_to_a_macro(module));
            return is_stamped_out
                || (home.within.iter().all(may_have)
                    && namesakes.filter(is_here).nth(written - 1).is_none());
        }
        // What is left is made by a macro: from a name that it is given, or as a whole module.
        let is_generated = (outline.macro_words.is_some()
            && home.within.first().is_none_or(may_have))
            || home.within.iter().any(|module| outline.functions.contains_key(*module));
        let is_whole_module =
            || is_generated && !self.index().modules.contains(&(&test.binary, test.module()));
        home.is_conditional && (outline.gives_to_a_macro(leaf) || is_whole_module())
    }
}

fn leaf(test: &TestId) -> &str {
    test.leaf().trim_start_matches("r#")
}

impl SourceHints for Sources<'_> {
    fn is_defined(&self, test: &TestId) -> bool {
        self.homes(test).iter().any(|home| self.defines(home, test))
    }

    fn is_ignored_conditionally(&self, test: &TestId) -> bool {
        self.homes(test).iter().any(|home| {
            let names = [leaf(test)].into_iter().chain(home.within.iter().rev().copied());
            match names
                .map(|name| Vec::from_iter(home.outline.tests_named(name)))
                .find(|found| !found.is_empty())
            {
                Some(found) => found.iter().any(|attributes| {
                    outline::ignores_conditionally(attributes) && !attributes.contains("#[ignore")
                }),
                None => home.outline.ignores_conditionally,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use tiers_core::workspace::{Kind, Target};

    use super::*;

    const LIB: &str = r#"
        #[cfg(unix)] #[path = "plain.rs"] mod sys;
        #[cfg(windows)] #[path = "sys/win.rs"] mod sys;
        #[cfg(unix)] mod epoll;
        mod plain;
        // #[test] fn commented_out() {}
        fn helper() { let _ = "https://a".parse(); }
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
        for (path, code) in [
            ("lib.rs", LIB),
            ("sys/win.rs", "mod child;"),
            ("sys/child.rs", test),
            ("epoll.rs", "backend_tests!(Epoll);"),
            ("plain.rs", ""),
            ("orphan.rs", test),
        ] {
            std::fs::write(root.path().join(path), code).unwrap();
        }
        let target = Target {
            source: root.path().join("lib.rs").display().to_string(),
            ..Target::new("app", Kind::Lib, "app")
        };
        let workspace =
            Workspace { targets: [(target.id.clone(), target)].into(), ..Workspace::default() };
        let id = |name: &str| TestId::new(&"app".into(), name);
        let tests = ["a::twin", "always", "shrunk::case_1"].map(id);
        let sources = Sources::new(&workspace, &tests);
        for kept in ["gated", "sys::child::t", "epoll::reads", "cases::case_1", "from_macro"] {
            assert!(sources.is_defined(&id(kept)), "{kept}");
        }
        for gone in [
            "never",
            "parse",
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
}
