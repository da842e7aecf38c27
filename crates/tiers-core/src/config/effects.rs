//! What the audit can see a test do, and the patterns for that in a marker's `effects` and
//! `forbids`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::util::{glob::Glob, text::did_you_mean};

/// The kinds of effect that a pattern can name.
const PATTERN_KINDS: [&str; 5] = ["network", "loopback", "spawn", "open", "write"];

/// Something that a test did, with the address, program or path that it did it to. Paths inside the
/// workspace are relative to its root, and others are absolute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Network(String),
    Loopback(String),
    Spawn(String),
    Open(String),
    Write(String),
    /// A write outside the workspace. No pattern can name this, but it is shown because two tests
    /// that write the same path race.
    WriteOutside(String),
    /// The use of a Unix socket. No pattern can name this, but it is shown because the process at
    /// the other end may do anything.
    LocalSocket(String),
}

impl Effect {
    /// The name of the kind of effect, and the address, program or path.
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
        let (kind, subject) = self.parts();
        write!(f, "{kind} {subject}")
    }
}

/// An item of a marker's `effects` or `forbids`, written as `KIND` or `KIND:GLOB`. `open` must have
/// a glob, `spawn` may have one, and the other kinds take none.
#[derive(Clone, Debug)]
pub struct EffectPattern {
    kind: &'static str,
    glob: Option<Glob>,
}

impl FromStr for EffectPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, glob) = match text.split_once(':') {
            Some((name, glob)) => (name, Some(glob)),
            None => (text, None),
        };
        let Some(kind) = PATTERN_KINDS.into_iter().find(|kind| *kind == name) else {
            let help = did_you_mean(name, PATTERN_KINDS);
            return Err(format!("unknown effect `{name}`; {help}"));
        };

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
    /// True for an `open:GLOB` pattern. Watching reads is costly, so the audit does it only if
    /// there is such a pattern.
    pub fn watches_opens(&self) -> bool {
        self.kind == "open"
    }

    /// True if `effect` is of this pattern's kind and the glob, if there is one, matches its path.
    ///
    /// The glob may match the whole path or its last components. `spawn:cargo` matches
    /// `/opt/bin/cargo`, but neither `/opt/bin/not-cargo` nor `/cargo/bin/rustc`.
    pub fn matches(&self, effect: &Effect) -> bool {
        let (kind, path) = effect.parts();
        if kind != self.kind {
            return false;
        }
        let Some(glob) = &self.glob else {
            return true;
        };
        let mut tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        glob.matches(path) || tails.any(|tail| glob.matches(tail))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> EffectPattern {
        text.parse().unwrap()
    }

    #[test]
    fn a_glob_matches_whole_components_from_the_end() {
        assert!(pattern("open:*").watches_opens());
        assert!(!pattern("spawn:*").watches_opens());

        for (text, program, expected) in [
            ("spawn", "/bin/sh", true),
            ("spawn:cargo", "/opt/bin/cargo", true),
            ("spawn:debug/*", "target/debug/app", true),
            ("spawn:cargo", "/opt/bin/not-cargo", false),
            ("spawn:cargo", "/cargo/bin/rustc", false),
            ("open:sh", "/bin/sh", false),
        ] {
            let effect = Effect::Spawn(program.into());
            assert_eq!(
                pattern(text).matches(&effect),
                expected,
                "`{text}` on {effect}"
            );
        }
    }

    #[test]
    fn only_open_needs_a_glob_and_only_spawn_may_have_one_too() {
        for (text, is_valid) in [
            ("open", false),
            ("write:a", false),
            ("write", true),
            ("spawn:a", true),
        ] {
            assert_eq!(text.parse::<EffectPattern>().is_ok(), is_valid, "{text}");
        }
    }
}
