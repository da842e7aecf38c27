//! The globs that users write in tiers.toml. One that is too long or too complex is an error.

use std::{path::Path, str::FromStr};

use globset::GlobSet;

/// globset's parser recurses into braces, so a long glob could overflow the stack.
const MAX_BYTES: usize = 1_000;

/// One glob. It is kept in a `GlobSet` because building a set returns an error for a glob that is
/// too complex, whereas compiling a single matcher panics.
#[derive(Clone, Debug)]
pub struct Glob(GlobSet);

impl FromStr for Glob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a glob may have at most {MAX_BYTES} bytes"));
        }
        globset::Glob::new(text)
            .and_then(|glob| GlobSet::new([glob]))
            .map(Self)
            .map_err(|error| error.kind().to_string())
    }
}

impl Glob {
    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        self.0.is_match(path)
    }

    /// True if the glob matches `path` or one of the folders above it.
    pub fn covers(&self, path: &str) -> bool {
        Path::new(path)
            .ancestors()
            .any(|ancestor| self.matches(ancestor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested_braces(depth: usize) -> String {
        format!("{}{}", "{a,".repeat(depth), "}".repeat(depth))
    }

    #[test]
    fn a_glob_that_is_too_long_or_too_deep_is_refused() {
        assert!("a".repeat(MAX_BYTES).parse::<Glob>().is_ok());
        assert!("a".repeat(MAX_BYTES + 1).parse::<Glob>().is_err());
        assert!(nested_braces(5).parse::<Glob>().is_ok());
        assert!(nested_braces(240).parse::<Glob>().is_err());
    }
}
