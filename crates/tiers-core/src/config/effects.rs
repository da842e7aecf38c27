//! What a test can be seen to do, and the patterns by which markers speak of it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::util::{glob::Glob, text::did_you_mean};

/// Paths inside the workspace are relative to its root; others are absolute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Network(String),
    Loopback(String),
    Spawn(String),
    Open(String),
    Write(String),
    /// No marker can claim this, but two tests that write the same path race.
    WriteOutside(String),
    /// No marker can claim this either, but the other end may do anything.
    LocalSocket(String),
}

impl Effect {
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Network(address) => ("network", address),
            Self::Loopback(address) => ("loopback", address),
            Self::Spawn(program) => ("spawn", program),
            Self::Open(path) => ("open", path),
            Self::Write(path) => ("write", path),
            Self::WriteOutside(path) => ("write-outside", path),
            Self::LocalSocket(path) => ("local-socket", path),
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, evidence) = self.parts();
        write!(f, "{kind} {evidence}")
    }
}

/// An item of a marker's `effects` or `forbids`.
#[derive(Clone, Debug)]
pub struct EffectPattern {
    kind: &'static str,
    glob: Option<Glob>,
}

impl FromStr for EffectPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const KINDS: [&str; 5] = ["network", "loopback", "spawn", "open", "write"];
        let (name, glob) = text
            .split_once(':')
            .map_or((text, None), |(name, glob)| (name, Some(glob)));
        let kind = KINDS
            .into_iter()
            .find(|kind| *kind == name)
            .ok_or_else(|| format!("unknown effect `{name}`; {}", did_you_mean(name, KINDS)))?;
        match (kind, glob) {
            ("open", None) => Err("`open` needs a glob, as in `open:*.safetensors`".to_owned()),
            (_, None) => Ok(Self { kind, glob: None }),
            ("open" | "spawn", Some(glob)) => Ok(Self {
                kind,
                glob: Some(glob.parse()?),
            }),
            _ => Err(format!("`{kind}` takes no glob")),
        }
    }
}

impl EffectPattern {
    pub fn watches_opens(&self) -> bool {
        self.kind == "open"
    }

    /// A glob may match the whole path, or its last components.
    pub fn matches(&self, effect: &Effect) -> bool {
        let (kind, path) = effect.parts();
        let mut tails =
            std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
        kind == self.kind
            && self
                .glob
                .as_ref()
                .is_none_or(|glob| tails.any(|tail| glob.matches(tail)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_whole_components_from_the_end() {
        let matches = |pattern: &str, path: &str| {
            pattern
                .parse::<EffectPattern>()
                .unwrap()
                .matches(&Effect::Spawn(path.into()))
        };
        assert_eq!(
            ["open:*", "spawn:*"]
                .map(|pattern| pattern.parse::<EffectPattern>().unwrap().watches_opens()),
            [true, false]
        );
        assert!(
            matches("spawn", "/bin/sh")
                && matches("spawn:cargo", "/opt/bin/cargo")
                && matches("spawn:debug/*", "target/debug/app")
        );
        assert!(
            !matches("spawn:cargo", "/opt/bin/not-cargo")
                && !matches("spawn:cargo", "/cargo/bin/rustc")
                && !matches("open:sh", "/bin/sh")
        );
    }

    #[test]
    fn only_open_needs_a_glob_and_only_spawn_may_have_one_too() {
        let is_valid = |text: &str| text.parse::<EffectPattern>().is_ok();
        assert_eq!(
            ["open", "write:a", "write", "spawn:a"].map(is_valid),
            [false, false, true, true]
        );
    }
}
