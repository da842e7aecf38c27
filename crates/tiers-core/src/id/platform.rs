//! A platform, and what its target triple tells us about it.

use super::names::name_type;

name_type! {
    /// A target triple, such as `x86_64-unknown-linux-gnu`.
    Platform
}

/// Operating systems as triples name them. `android` must come before `linux`, because a triple
/// such as `aarch64-linux-android` has both.
const KNOWN_SYSTEMS: [&str; 5] = ["android", "linux", "darwin", "windows", "freebsd"];

impl Platform {
    /// True if `condition`, which is a triple or a `cfg(…)`, holds on this platform. As in nextest,
    /// a condition whose value is unknown counts as true. A malformed one counts as false.
    pub fn may_satisfy(&self, condition: &str) -> bool {
        target_spec::eval(condition, self).is_ok_and(|holds| holds != Some(false))
    }

    /// True if a triple is all that is needed to evaluate `condition`.
    ///
    /// That is so for `cfg(all(unix, target_arch = "x86_64"))`. It is not for `cfg(tokio_unstable)`
    /// or `cfg(target_feature = "avx2")`, which depend on the compiler's flags.
    pub fn triple_decides(condition: &str) -> bool {
        let Some(predicate) = condition.strip_prefix("cfg") else {
            // The condition is itself a triple.
            return true;
        };
        let outside_quotes = predicate.split('"').step_by(2);
        outside_quotes
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'))
            .filter(|word| !word.is_empty())
            .all(needs_only_the_triple)
    }

    /// The `cfg(…)` that holds on every platform with this one's operating system, or `None` if we
    /// do not know that system.
    pub fn os_condition(&self) -> Option<String> {
        let os = self.os();
        let is_unknown = os == &**self;
        if is_unknown {
            return None;
        }
        let target_os = if os == "darwin" { "macos" } else { os };
        Some(format!("cfg(target_os = \"{target_os}\")"))
    }

    /// The operating system, or the whole triple if we do not know its system. Platforms are
    /// compared by this, because it predicts their tests better than the processor does.
    pub fn os(&self) -> &str {
        KNOWN_SYSTEMS
            .into_iter()
            .find(|os| self.contains(os))
            .unwrap_or(self)
    }
}

/// True if `word`, from a `cfg(…)`, is an operator or a name whose value follows from the triple.
fn needs_only_the_triple(word: &str) -> bool {
    match word {
        "all" | "any" | "not" | "unix" | "windows" => true,
        "target_feature" => false,
        _ => word.starts_with("target_"),
    }
}
