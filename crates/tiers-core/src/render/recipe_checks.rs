//! A recipe is one call of nextest with the user's arguments added. These private recipes refuse the
//! arguments that such a call would get wrong.

use crate::{
    plan::{nextest_flags, nextest_flags::Role},
    util::text::join,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ArgumentCheck {
    /// cargo passes over `-p` beside `--workspace`, and without that the features would differ.
    Package,
    /// cargo would add the user's targets to ours, and would leave programs stale.
    Targets,
    /// The doctests are a command of their own, which does not get the arguments.
    BuildFlags,
}

impl ArgumentCheck {
    pub fn name(self) -> &'static str {
        match self {
            Self::Package => "_tiers-no-package",
            Self::Targets => "_tiers-no-targets",
            Self::BuildFlags => "_tiers-no-build-flags",
        }
    }

    pub fn recipe(self) -> String {
        let (roles, message): (&[Role], _) = match self {
            Self::Package => (
                &[Role::Package],
                "-p has no effect beside --workspace; pass -E 'package(NAME)' instead",
            ),
            Self::Targets => (
                &[Role::Targets],
                "this recipe cannot build only some targets; pass -E 'binary(NAME)' instead",
            ),
            Self::BuildFlags => (
                &[Role::Build, Role::Compile, Role::NoRun],
                "the doctests would not get these flags; use `cargo tiers run` instead",
            ),
        };
        let flags = nextest_flags::spellings(roles).filter(|flag| *flag != "--all-targets");
        let pattern = format!(
            "(^| )({})([ =]|$)",
            join(flags.map(with_attached_value), "|")
        );
        let body = format!(r#"if args =~ '{pattern}' {{ error("{message}") }} else {{ "" }}"#);
        format!("\n{} args:\n    {{{{ {body} }}}}\n", self.name())
    }
}

/// A short flag may have its value attached. With a parenthesis, it is a term of a filterset.
fn with_attached_value(flag: &str) -> String {
    match flag.strip_prefix('-') {
        Some(letter) if letter.len() == 1 => format!("-v*{letter}[^ (]*"),
        _ => flag.to_owned(),
    }
}
