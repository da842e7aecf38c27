//! The predicate of a `#[cfg]`, and what a platform alone says about it.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{id::Platform, util::expr::Expr};

/// A predicate such as `all(unix, not(feature = "db"))`.
pub type Cfg = Expr<CfgOption>;

/// A name such as `unix`, or a name with a value such as `feature = "db"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CfgOption {
    pub name: String,
    pub value: Option<String>,
}

impl CfgOption {
    pub fn feature(name: &str) -> Self {
        Self {
            name: "feature".to_owned(),
            value: Some(name.to_owned()),
        }
    }

    /// The feature that this option asks for, if it asks for one.
    pub fn as_feature(&self) -> Option<&str> {
        self.value.as_deref().filter(|_| self.name == "feature")
    }

    /// True if a target triple decides this option.
    pub fn is_about_platform(&self) -> bool {
        let is_target_key = self.name.starts_with("target_") && self.name != "target_feature";
        is_target_key || self.name == "unix" || self.name == "windows"
    }

    /// Whether this option is set on `platform`. `None` if the triple does not say.
    pub fn value_on(&self, platform: &Platform) -> Option<bool> {
        if !self.is_about_platform() {
            return None;
        }
        target_spec::eval(&format!("cfg({self})"), platform).ok()?
    }
}

impl fmt::Display for CfgOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{} = {value:?}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl Cfg {
    /// The parts that must all hold: `unix` and `not(loom)` for `all(unix, not(loom))`.
    pub fn requirements(&self) -> &[Self] {
        match self {
            Self::Const(true) => &[],
            Self::And(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    /// The predicate as it is written in an attribute, such as `cfg(unix)`.
    pub fn to_attribute(&self) -> String {
        format!("cfg({})", self.to_predicate())
    }

    fn to_predicate(&self) -> String {
        let parts = self.children().iter().map(Self::to_predicate).join(", ");
        match self {
            Self::Leaf(option) => option.to_string(),
            Self::Not(_) => format!("not({parts})"),
            Self::And(_) | Self::Const(true) => format!("all({parts})"),
            Self::Or(_) | Self::Const(false) => format!("any({parts})"),
        }
    }
}
