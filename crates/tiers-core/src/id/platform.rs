//! A platform, and what its target triple tells us about it.

use super::names::name_type;

name_type! {
    /// A target triple.
    Platform
}

impl Platform {
    /// Whether `condition`, a triple or a `cfg(…)`, holds here. As in nextest, what the triple does
    /// not settle is taken to hold.
    pub fn may_satisfy(&self, condition: &str) -> bool {
        target_spec::eval(condition, self).is_ok_and(|verdict| verdict != Some(false))
    }

    /// Whether a triple is enough to tell if `condition` holds.
    pub fn settles(condition: &str) -> bool {
        let Some(predicate) = condition.strip_prefix("cfg") else {
            return true;
        };
        let outside_strings = predicate.split('"').step_by(2);
        let mut names =
            outside_strings.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        names.all(|name| {
            ["", "all", "any", "not", "unix", "windows"].contains(&name)
                || (name.starts_with("target_") && name != "target_feature")
        })
    }

    /// The condition that holds on every platform with this one's OS, if we know it.
    pub fn os_condition(&self) -> Option<String> {
        let name = match self.os() {
            unknown if unknown == &**self => return None,
            "darwin" => "macos",
            name => name,
        };
        Some(format!("cfg(target_os = \"{name}\")"))
    }

    /// The operating system, which predicts a platform's tests better than its processor does.
    pub fn os(&self) -> &str {
        let known = ["android", "linux", "darwin", "windows", "freebsd"];
        known
            .into_iter()
            .find(|os| self.contains(os))
            .unwrap_or(self)
    }
}
