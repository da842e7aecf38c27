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

    /// The path of the module that holds the test: `io::read` for `io::read::eof`. It is empty for
    /// a test at the root of its binary.
    pub fn module(&self) -> &str {
        match self.name.rsplit_once("::") {
            Some((module, _)) => module,
            None => "",
        }
    }

    /// Every module that contains the test, outermost first. For `io::read::eof` these are the
    /// whole binary, `io` and `io::read`.
    pub fn modules(&self) -> impl Iterator<Item = Scope> {
        let whole_binary = std::iter::once("");
        let paths = self
            .name
            .match_indices("::")
            .map(|(end, _)| &self.name[..end]);
        whole_binary.chain(paths).map(|path| Scope::Module {
            binary: self.binary.clone(),
            path: path.into(),
        })
    }

    /// The name without its modules: `eof` for `io::read::eof`.
    pub fn function_name(&self) -> &str {
        match self.name.rsplit_once("::") {
            Some((_, leaf)) => leaf,
            None => &self.name,
        }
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

/// One test, one module or one binary. This is how a marker's `tests` and `modules`, and a
/// `#[mark]`, name tests without a filterset.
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
    /// Parses `BINARY MODULE`, or `BINARY` alone for a whole binary.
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

/// True if the test called `name` is in the module `path` or in a module below it. The empty path
/// is the whole binary.
pub fn in_module(name: &str, path: &str) -> bool {
    if path.is_empty() {
        return true;
    }
    name.strip_prefix(path)
        .is_some_and(|rest| rest.starts_with("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_space_divides_an_id() {
        let id: TestId = "app::data [kind] a b".parse().unwrap();
        assert_eq!(&*id.binary, "app::data");
        assert_eq!(&*id.name, "[kind] a b");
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
