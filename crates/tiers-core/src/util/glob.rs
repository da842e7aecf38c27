//! Globs in the definitions.

use std::{path::Path, str::FromStr};

use globset::GlobSet;

/// globset's parser recurses into braces.
const MAX_BYTES: usize = 1_000;

/// A set of one, since only a set reports a glob that is too complex instead of panicking.
#[derive(Clone, Debug)]
pub struct Glob(GlobSet);

impl FromStr for Glob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a glob may have at most {MAX_BYTES} bytes"));
        }
        let set = globset::Glob::new(text).and_then(|glob| GlobSet::new([glob]));
        set.map(Self).map_err(|error| error.kind().to_string())
    }
}

impl Glob {
    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        self.0.is_match(path)
    }

    /// Whether it matches `path` or a folder that holds it.
    pub fn covers(&self, path: &str) -> bool {
        Path::new(path).ancestors().any(|part| self.matches(part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_that_is_too_long_or_too_deep_is_refused() {
        let nested = |depth| format!("{}{}", "{a,".repeat(depth), "}".repeat(depth));
        let texts = [
            "a".repeat(MAX_BYTES),
            "a".repeat(MAX_BYTES + 1),
            nested(5),
            nested(240),
        ];
        assert_eq!(
            texts.map(|text| text.parse::<Glob>().is_ok()),
            [true, false, true, false]
        );
    }
}
