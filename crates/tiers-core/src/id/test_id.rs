//! The id of one test, and the scopes that name a test, a module or a whole binary.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use super::BinaryId;

/// One test, written as nextest prints it: binary id, one space, test name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(into = "String", try_from = "String")]
pub struct TestId {
    pub binary: BinaryId,
    pub name: Arc<str>,
}

impl TestId {
    pub fn new(binary: &BinaryId, name: &str) -> Self {
        Self {
            binary: binary.clone(),
            name: name.into(),
        }
    }

    /// The module that holds the test; empty at the top of a binary.
    pub fn module(&self) -> &str {
        self.name.rsplit_once("::").map_or("", |(module, _)| module)
    }

    /// The modules around the test, from the whole binary inwards.
    pub fn modules(&self) -> impl Iterator<Item = Scope> {
        let paths = std::iter::once("").chain(
            self.name
                .match_indices("::")
                .map(|(at, _)| &self.name[..at]),
        );
        paths.map(|path| Scope::Module {
            binary: self.binary.clone(),
            path: path.into(),
        })
    }

    /// The name without its modules.
    pub fn leaf(&self) -> &str {
        self.name
            .rsplit_once("::")
            .map_or(&self.name, |(_, leaf)| leaf)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a test id: write the binary id, one space, and the test name")]
pub struct NotATestId(String);

impl FromStr for TestId {
    type Err = NotATestId;

    fn from_str(text: &str) -> Result<Self, NotATestId> {
        match text.split_once(' ') {
            Some((binary, name)) if !binary.is_empty() => Ok(Self::new(&binary.into(), name)),
            _ => Err(NotATestId(text.to_owned())),
        }
    }
}

impl TryFrom<String> for TestId {
    type Error = NotATestId;

    fn try_from(text: String) -> Result<Self, NotATestId> {
        text.parse()
    }
}

impl From<TestId> for String {
    fn from(id: TestId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.binary, self.name)
    }
}

/// Tests named without a filterset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Test(TestId),
    /// Every test in a module and the modules below it. The empty path is the whole binary.
    Module {
        binary: BinaryId,
        path: Arc<str>,
    },
}

impl Scope {
    /// Reads `BINARY` or `BINARY MODULE`.
    pub fn module(text: &str) -> Self {
        let (binary, path) = text.split_once(' ').unwrap_or((text, ""));
        Self::Module {
            binary: binary.into(),
            path: path.into(),
        }
    }

    pub fn binary(&self) -> &BinaryId {
        match self {
            Self::Test(id) => &id.binary,
            Self::Module { binary, .. } => binary,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Test(id) => id.fmt(f),
            Self::Module { binary, path } if path.is_empty() => binary.fmt(f),
            Self::Module { binary, path } => write!(f, "{binary} {path}"),
        }
    }
}

/// Whether the test `name` lies in or below the module `path`.
pub fn in_module(name: &str, path: &str) -> bool {
    path.is_empty()
        || name
            .strip_prefix(path)
            .is_some_and(|rest| rest.starts_with("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_space_divides_an_id() {
        let id: TestId = "app::data [kind] a b".parse().unwrap();
        assert_eq!((&*id.binary, &*id.name), ("app::data", "[kind] a b"));
        assert_eq!(serde_json::json!(id), "app::data [kind] a b");
        assert!("lonely".parse::<TestId>().is_err());
        assert!(" nameless".parse::<TestId>().is_err());
    }

    #[test]
    fn a_module_ends_at_a_separator() {
        assert!(in_module("io::read::a", "io"));
        assert!(in_module("a", ""));
        assert!(!in_module("iota::a", "io"));
        assert!(!in_module("io", "io"));
    }
}
