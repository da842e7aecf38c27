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
    /// Whether `cargo test` builds it as a test without being asked.
    pub tested: bool,
    pub doctested: bool,
    /// The manifest's `bench` key, which only `--all-targets` heeds here.
    pub benched: bool,
    /// True for a library that is also built as a file to load or link by its path.
    pub is_native_library: bool,
    pub required_features: Vec<String>,
    /// The crate root, as cargo gives it.
    pub source: String,
}

impl Target {
    pub fn new(package: &str, kind: TargetKind, name: &str) -> Self {
        let id =
            RustBinaryId::from_parts(package, &RustTestBinaryKind::new_const(kind.as_str()), name);
        Self {
            id: id.as_str().into(),
            package: package.to_owned(),
            name: name.to_owned(),
            kind,
            tested: !matches!(kind, TargetKind::Bench | TargetKind::Example),
            doctested: false,
            benched: kind == TargetKind::Bench,
            is_native_library: false,
            required_features: Vec::new(),
            source: String::new(),
        }
    }

    /// What an id alone tells of a binary that the workspace no longer has.
    pub fn from_id(id: &BinaryId) -> Self {
        let Some((package, rest)) = id.split_once("::") else {
            return Self::new(id, TargetKind::Lib, &id.replace('-', "_"));
        };
        let (kind, name) = rest.split_once('/').unwrap_or(("test", rest));
        let kind = TargetKind::ALL
            .into_iter()
            .find(|known| known.as_str() == kind)
            .unwrap_or(TargetKind::Test);
        Self {
            id: id.clone(),
            ..Self::new(package, kind, name)
        }
    }

    /// Whether `build` makes a test binary of this target, provided that its required features are
    /// on.
    pub fn is_in(&self, build: &Build) -> bool {
        // `--all-targets` takes every library, binary and example, but not every test and bench.
        let is_among_all =
            self.benched || !matches!(self.kind, TargetKind::Test | TargetKind::Bench);
        (self.tested || (build.all_targets && is_among_all)) && !build.excludes(&self.package)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_keeps_an_id_of_a_kind_that_we_do_not_know() {
        let target = Target::from_id(&"app::fuzz/x".into());
        assert_eq!(
            (&*target.id, target.kind, &*target.name),
            ("app::fuzz/x", TargetKind::Test, "x")
        );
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
