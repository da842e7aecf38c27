//! A cargo target, such as a library or an integration test, and whether a build includes it.

use nextest_metadata::{RustBinaryId, RustTestBinaryKind};

use super::Build;
use crate::id::BinaryId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetKind {
    Lib,
    ProcMacro,
    Bin,
    Test,
    Bench,
    Example,
}

impl TargetKind {
    pub const ALL: [Self; 6] = [
        Self::Lib,
        Self::ProcMacro,
        Self::Bin,
        Self::Test,
        Self::Bench,
        Self::Example,
    ];

    /// The kind's name, as in nextest's `kind()`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::ProcMacro => "proc-macro",
            Self::Bin => "bin",
            Self::Test => "test",
            Self::Bench => "bench",
            Self::Example => "example",
        }
    }

    pub fn is_library(self) -> bool {
        matches!(self, Self::Lib | Self::ProcMacro)
    }
}

/// A cargo target that can be built as a test binary.
#[derive(Clone, Debug)]
pub struct Target {
    pub id: BinaryId,
    pub package: String,
    pub name: String,
    pub kind: TargetKind,
    /// True if `cargo test` builds it as a test without being asked. This is the manifest's `test`
    /// key.
    pub tested: bool,
    /// True if `cargo test` runs its doctests. This is the manifest's `doctest` key.
    pub doctested: bool,
    /// The manifest's `bench` key. It matters to us only under `--all-targets`.
    pub benched: bool,
    /// True if the manifest says `harness = false`, so that the target brings its own `main`.
    pub has_custom_harness: bool,
    /// True for a `cdylib`, `dylib` or `staticlib`, which a test may load or link by its path.
    pub is_native_library: bool,
    pub required_features: Vec<String>,
    /// The path of the crate root, as cargo gives it.
    pub source: String,
}

impl Target {
    /// A target with the id that nextest gives it, which is tested and benched as is usual for its
    /// kind.
    pub fn new(package: &str, kind: TargetKind, name: &str) -> Self {
        let nextest_kind = RustTestBinaryKind::new_const(kind.as_str());
        let id = RustBinaryId::from_parts(package, &nextest_kind, name);
        Self {
            id: id.as_str().into(),
            package: package.to_owned(),
            name: name.to_owned(),
            kind,
            tested: !matches!(kind, TargetKind::Bench | TargetKind::Example),
            doctested: false,
            benched: kind == TargetKind::Bench,
            has_custom_harness: false,
            is_native_library: false,
            required_features: Vec::new(),
            source: String::new(),
        }
    }

    /// Reconstructs a target from its id, for a binary that the workspace no longer has.
    ///
    /// `app` is the library of the package `app`, `app::api` is its integration test `api`, and
    /// `app::bin/cli` is its binary `cli`. A kind that we do not know is taken for a test.
    pub fn from_id(id: &BinaryId) -> Self {
        let Some((package, target)) = id.split_once("::") else {
            return Self::new(id, TargetKind::Lib, &id.replace('-', "_"));
        };
        let (kind_name, name) = target.split_once('/').unwrap_or(("test", target));
        let kind = TargetKind::ALL
            .into_iter()
            .find(|kind| kind.as_str() == kind_name)
            .unwrap_or(TargetKind::Test);
        Self {
            id: id.clone(),
            ..Self::new(package, kind, name)
        }
    }

    /// cargo's flag for this target, such as `--test=api`. It selects the target of that name in
    /// every package, and `--lib` selects every library.
    pub fn flag(&self) -> String {
        if self.kind.is_library() {
            "--lib".to_owned()
        } else {
            format!("--{}={}", self.kind.as_str(), self.name)
        }
    }

    /// True if `build` makes a test binary of this target, provided that its required features are
    /// enabled.
    pub fn is_in(&self, build: &Build) -> bool {
        if build.excludes(&self.package) {
            return false;
        }
        self.tested || (build.all_targets && self.is_added_by_all_targets())
    }

    /// `--all-targets` takes every library, binary and example. It takes a test or a bench that has
    /// `test = false` only if that has `bench = true`.
    fn is_added_by_all_targets(&self) -> bool {
        match self.kind {
            TargetKind::Test | TargetKind::Bench => self.benched,
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_keeps_an_id_of_a_kind_that_we_do_not_know() {
        let target = Target::from_id(&"app::fuzz/x".into());
        assert_eq!(&*target.id, "app::fuzz/x");
        assert_eq!(target.kind, TargetKind::Test);
        assert_eq!(target.name, "x");
    }

    #[test]
    fn all_targets_leaves_out_tests_and_benches_that_are_switched_off() {
        let build = Build {
            all_targets: true,
            ..Build::default()
        };
        for (kind, benched, expected) in [
            (TargetKind::Lib, false, true),
            (TargetKind::Example, false, true),
            (TargetKind::Test, false, false),
            (TargetKind::Test, true, true),
            (TargetKind::Bench, false, false),
            (TargetKind::Bench, true, true),
        ] {
            let target = Target {
                tested: false,
                benched,
                ..Target::new("a", kind, "x")
            };
            assert_eq!(
                target.is_in(&build),
                expected,
                "{kind:?}, bench = {benched}"
            );
        }
    }
}
