//! What the Rust source says about a test.
//!
//! A parser cannot expand macros or evaluate `cfg`s, so these are only hints, and the listing
//! decides which tests there are. The hints explain why a test is missing, and show whether a
//! change that one platform lists must hold on the others too.

use serde::{Deserialize, Serialize};

use crate::id::TestId;

/// Looks tests up in the source. That can mean parsing files, so ask only when the answer matters.
pub trait SourceHints {
    fn find(&self, test: &TestId) -> InSource;
}

/// What the source has under the name of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InSource {
    /// A test function has the name, or a macro is given it.
    Test(CfgConditions),
    /// The name is not written, but a macro or a custom harness may make it.
    MaybeGenerated(CfgConditions),
    /// The function is there, without an attribute that makes it a test.
    PlainFunction,
    /// Nothing in the source has the name or could generate it.
    Nothing,
}

/// What the `cfg`s around a test depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CfgConditions {
    /// What decides whether the test is compiled.
    pub built: DependsOn,
    /// What decides whether it has `#[ignore]`, as in `#[cfg_attr(windows, ignore)]`.
    pub ignored: DependsOn,
    /// What decides whether it has its `#[mark]` attributes.
    pub marked: DependsOn,
}

/// What a `cfg` depends on. The variants are in order, from the least variable to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DependsOn {
    /// There is no condition.
    #[default]
    Nothing,
    /// Features or the cargo profile, which are the same on every platform.
    Build,
    /// The platform, or something that we cannot see.
    Platform,
}

impl CfgConditions {
    /// The cautious assumption that everything may differ between platforms.
    pub const UNKNOWN: Self = Self::all(DependsOn::Platform);

    /// Conditions whose three parts all depend on the same thing.
    pub const fn all(depends_on: DependsOn) -> Self {
        Self {
            built: depends_on,
            ignored: depends_on,
            marked: depends_on,
        }
    }

    /// The conditions of something that is behind both `self` and `other`.
    pub fn and(self, other: Self) -> Self {
        Self {
            built: self.built.max(other.built),
            ignored: self.ignored.max(other.ignored),
            marked: self.marked.max(other.marked),
        }
    }
}

impl InSource {
    /// The conditions of the test, which are unknown if the source shows no test.
    pub fn conditions(self) -> CfgConditions {
        match self {
            Self::Test(conditions) | Self::MaybeGenerated(conditions) => conditions,
            Self::PlainFunction | Self::Nothing => CfgConditions::UNKNOWN,
        }
    }

    /// True if a test that one platform has stopped listing must be gone from all of them.
    pub fn rules_out_other_platforms(self) -> bool {
        match self {
            Self::Test(_) => false,
            Self::MaybeGenerated(conditions) => conditions.built == DependsOn::Nothing,
            Self::PlainFunction | Self::Nothing => true,
        }
    }
}

/// Finds nothing in the source, so that a test that is not listed counts as gone. The guard
/// reaches its verdict with these hints.
pub struct NoHints;

impl SourceHints for NoHints {
    fn find(&self, _: &TestId) -> InSource {
        InSource::Nothing
    }
}
