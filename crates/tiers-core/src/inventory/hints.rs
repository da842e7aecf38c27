//! What the source says about a test. A parser cannot expand macros or evaluate `cfg`s, so these
//! are hints: the listing decides which tests there are.

use serde::{Deserialize, Serialize};

use crate::id::TestId;

pub trait SourceHints {
    fn find(&self, test: &TestId) -> InSource;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InSource {
    /// A test function has the name, or a macro is given it.
    Test(CfgConditions),
    /// The name is not written, but a macro or a custom harness may make it.
    MaybeGenerated(CfgConditions),
    /// The function is there, without an attribute that makes it a test.
    PlainFunction,
    Nothing,
}

/// What the `cfg`s around a test depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CfgConditions {
    pub built: DependsOn,
    pub ignored: DependsOn,
    pub marked: DependsOn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DependsOn {
    #[default]
    Nothing,
    /// Features or the cargo profile, which are the same on every platform.
    Build,
    /// The platform, or something that we cannot see.
    Platform,
}

impl CfgConditions {
    pub const UNKNOWN: Self = Self::all(DependsOn::Platform);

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

/// The view that decides the guard's verdict: a test that is not listed is gone.
pub struct NoHints;

impl SourceHints for NoHints {
    fn find(&self, _: &TestId) -> InSource {
        InSource::Nothing
    }
}
