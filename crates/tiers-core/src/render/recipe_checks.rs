//! Writes the private just recipes that check the arguments of a tier's recipe.
//!
//! A tier's recipe is one call of nextest with the user's arguments added. Such a call would get
//! some arguments wrong without saying so. The recipe therefore depends on checks, each of which
//! stops just with an error if a regex finds one of its flags among the arguments.

use itertools::Itertools;

use crate::plan::{nextest_flags, nextest_flags::Role};

/// A group of flags that a recipe refuses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ArgumentCheck {
    /// Refuses `-p`. cargo ignores it beside `--workspace`, and without `--workspace` the features
    /// would differ.
    Package,
    /// Refuses flags such as `--test`. cargo would add the user's targets to ours, and would leave
    /// [programs](crate::plan::programs) stale.
    Targets,
    /// Refuses flags such as `--release`. The doctests and the unlisted harnesses are commands of
    /// their own, which do not get the arguments.
    BuildFlags,
}

impl ArgumentCheck {
    /// The name of the check's recipe. The underscore keeps it out of `just --list`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Package => "_tiers-no-package",
            Self::Targets => "_tiers-no-targets",
            Self::BuildFlags => "_tiers-no-build-flags",
        }
    }

    /// The text of the check's recipe. Its body is one `{{ … }}` expression, which just evaluates
    /// by itself.
    pub fn recipe(self) -> String {
        let name = self.name();
        let regex = self.regex();
        let message = self.message();
        let expression = format!(r#"if args =~ '{regex}' {{ error("{message}") }} else {{ "" }}"#);
        format!("\n{name} args:\n    {{{{ {expression} }}}}\n")
    }

    /// A regex that finds a refused flag in the arguments, which just has joined with spaces. For
    /// [`Self::Package`] it is `(^| )(--package|-v*p[^ (]*)([ =]|$)`.
    fn regex(self) -> String {
        // `--all-targets` narrows nothing, so it does no harm.
        let flags = nextest_flags::names_with_roles(self.refused_roles())
            .filter(|flag| *flag != "--all-targets")
            .map(flag_regex)
            .join("|");
        format!("(^| )({flags})([ =]|$)")
    }

    fn refused_roles(self) -> &'static [Role] {
        match self {
            Self::Package => &[Role::Package],
            Self::Targets => &[Role::Targets],
            Self::BuildFlags => &[Role::Build, Role::Compile, Role::NoRun],
        }
    }

    fn message(self) -> &'static str {
        match self {
            Self::Package => "-p has no effect beside --workspace; pass -E 'package(NAME)' instead",
            Self::Targets => {
                "this recipe cannot build only some targets; pass -E 'binary(NAME)' instead"
            }
            Self::BuildFlags => {
                "`cargo test` would not get these flags; use `cargo tiers run` instead"
            }
        }
    }
}

/// A regex for one flag. A long flag stands for itself.
///
/// A short flag may follow `-v` in one word and have its value attached, so the regex for `-p` also
/// matches `-vp` and `-papp`. It does not match a word with a parenthesis, since that is a term of
/// a filterset, as in `-E 'all() -package(app)'`.
fn flag_regex(flag: &str) -> String {
    match flag.strip_prefix('-') {
        Some(letter) if letter.len() == 1 => format!("-v*{letter}[^ (]*"),
        _ => flag.to_owned(),
    }
}
