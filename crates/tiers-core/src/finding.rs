//! What the guard and the audit report.
//!
//! A [`Finding`] is one problem, with a message and a fix. Its [`Code`] says what kind of problem
//! it is, and its [`Level`] whether it fails the command. The `codes!` table below lists every code
//! with its default level. Users change a level in `[guard]`, or with `-A`, `-W` and `-D`.
//!
//! # Adding a code
//!
//! 1. Add a row to the `codes!` table. Findings are reported in the order of the rows. The name
//!    then works in `[guard]` and on the command line.
//! 2. Write the rule under [`crate::check`], and have it return a [`Finding::new`] with that code.
//!    For the guard, [`crate::check::guard`] says where.
//! 3. Add it to the table of findings in `docs/commands.md`, with its level.
//! 4. Regenerate the schema, which lists the codes:
//!    `cargo run -p cargo-tiers -- schema > docs/tiers.schema.json`.
//! 5. Provoke it in `crates/cargo-tiers/tests/snapshots/broken.scenario` (for `audit`, in
//!    `effects.scenario`), and accept the new snapshots as `docs/testing.md` describes. The test
//!    `every_finding_is_in_a_snapshot` fails until then.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Span, id::TestId, util::text::did_you_mean};

/// Defines [`Code`] from a table, so that everything about one code stands in one row.
macro_rules! codes {
    ($($variant:ident $name:literal $default_level:ident,)*) => {
        /// A kind of finding, which is also the name of its lint.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub enum Code {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that users see and write, such as `new-test`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The level of this code's findings, unless the user sets another.
            pub fn default_level(self) -> Level {
                match self {
                    $(Self::$variant => Level::$default_level,)*
                }
            }
        }
    };
}

codes! {
    // Variant        Name                 Default level
    NewTest           "new-test"           Deny,
    MissingTest       "missing-test"       Deny,
    MovedTest         "moved-test"         Deny,
    StaleRender       "stale-render"       Deny,
    DeadSelector      "dead-selector"      Deny,
    UndeclaredMark    "undeclared-mark"    Deny,
    EmptyTier         "empty-tier"         Deny,
    UntieredTest      "untiered-test"      Deny,
    UnrunIgnored      "unrun-ignored"      Warn,
    UnbuiltTest       "unbuilt-test"       Warn,
    UnrunHarness      "unrun-harness"      Warn,
    DeadFilter        "dead-filter"        Warn,
    TooManyTests      "too-many-tests"     Deny,
    Unmeasured        "unmeasured"         Deny,
    StaleMeasurement  "stale-measurement"  Deny,
    OverBudget        "over-budget"        Deny,
    UnmarkedSlow      "unmarked-slow"      Deny,
    ExpiredEntry      "expired-entry"      Deny,
    UnmarkedEffect    "unmarked-effect"    Deny,
    ForbiddenEffect   "forbidden-effect"   Deny,
    Unobserved        "unobserved"         Deny,
    CiDrift           "ci-drift"           Deny,
    NoHeadroom        "no-headroom"        Deny,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for Code {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(code) = Self::ALL.iter().find(|code| code.as_str() == text) {
            return Ok(*code);
        }
        let help = did_you_mean(text, Self::ALL.iter().map(|code| code.as_str()));
        Err(format!("unknown finding code; {help}"))
    }
}

/// What a finding does to the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Allow,
    Warn,
    Deny,
}

/// What a finding points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A span of tiers.toml.
    Definitions(Span),
    /// tiers.toml as a whole.
    DefinitionsFile,
    /// A span of the user's part of the nextest config.
    NextestConfig(Span),
    /// A path relative to the workspace root.
    File(String),
}

/// One problem that a check has found.
#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    /// The code's default level, until [`apply_levels`] has applied the user's.
    pub level: Level,
    pub message: String,
    /// The tests that the finding is about.
    pub tests: Vec<TestId>,
    /// Lines of evidence. If there are any, a reader sees them in place of the ids in `tests`.
    pub details: Vec<String>,
    /// What the user should do about it.
    pub fix: String,
    pub place: Option<Place>,
    /// True for a forecast or a doubt rather than a fact. Such a finding is at most a warning,
    /// whatever level its code has, so it never fails a build.
    pub advisory: bool,
}

impl Finding {
    pub fn new(code: Code, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            code,
            level: code.default_level(),
            message: message.into(),
            tests: Vec::new(),
            details: Vec::new(),
            fix: fix.into(),
            place: None,
            advisory: false,
        }
    }

    /// Points at a span of tiers.toml.
    pub fn at(self, span: &Span) -> Self {
        Self {
            place: Some(Place::Definitions(span.clone())),
            ..self
        }
    }

    /// Like [`Self::at`], for something that may not be in tiers.toml, such as an ad hoc tier.
    pub fn at_if_known(self, span: Option<&Span>) -> Self {
        Self {
            place: span.cloned().map(Place::Definitions),
            ..self
        }
    }

    /// Points at a span of the user's part of the nextest config.
    pub fn in_nextest_config(self, span: Span) -> Self {
        Self {
            place: Some(Place::NextestConfig(span)),
            ..self
        }
    }

    /// Points at tiers.toml as a whole.
    pub fn in_definitions_file(self) -> Self {
        Self {
            place: Some(Place::DefinitionsFile),
            ..self
        }
    }

    /// Points at a file, whose `path` is relative to the workspace root.
    pub fn in_file(self, path: &str) -> Self {
        Self {
            place: Some(Place::File(path.to_owned())),
            ..self
        }
    }

    pub fn with_tests(self, tests: Vec<TestId>) -> Self {
        Self { tests, ..self }
    }

    /// Sets the lines that are shown in place of the bare test ids.
    pub fn with_details(self, details: Vec<String>) -> Self {
        Self { details, ..self }
    }

    /// Sets both `tests` and `details`, from tests that each come with a line of evidence.
    pub fn with_evidence(self, evidence: impl IntoIterator<Item = (TestId, String)>) -> Self {
        let mut tests = Vec::new();
        let mut details = Vec::new();
        for (id, line) in evidence {
            details.push(format!("{id}: {line}"));
            tests.push(id);
        }
        Self {
            tests,
            details,
            ..self
        }
    }

    /// Makes this a finding that is at most a warning.
    pub fn advisory(self) -> Self {
        Self {
            advisory: true,
            ..self
        }
    }
}

/// Gives each finding the level that the user has set for its code, drops those that are allowed,
/// and sorts the rest by code.
pub fn apply_levels(mut findings: Vec<Finding>, levels: &BTreeMap<Code, Level>) -> Vec<Finding> {
    for finding in &mut findings {
        if let Some(level) = levels.get(&finding.code) {
            finding.level = *level;
        }
        if finding.advisory && finding.level == Level::Deny {
            finding.level = Level::Warn;
        }
    }
    findings.retain(|finding| finding.level != Level::Allow);
    findings.sort_by_key(|finding| finding.code);
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(code: Code) -> Finding {
        Finding::new(code, "", "")
    }

    #[test]
    fn every_code_is_a_lint_name() {
        for code in Code::ALL {
            assert_eq!(code.to_string().parse(), Ok(*code));
        }
        assert_eq!(
            "new-tests".parse::<Code>().unwrap_err(),
            "unknown finding code; did you mean `new-test`?"
        );
    }

    #[test]
    fn levels_apply_but_a_forecast_is_never_denied() {
        let findings = vec![
            finding(Code::OverBudget).advisory(),
            finding(Code::UnrunIgnored),
            finding(Code::MovedTest),
            finding(Code::NewTest),
        ];
        let levels = BTreeMap::from([
            (Code::OverBudget, Level::Deny),
            (Code::UnrunIgnored, Level::Deny),
            (Code::MovedTest, Level::Allow),
        ]);

        let reported: Vec<_> = apply_levels(findings, &levels)
            .iter()
            .map(|finding| (finding.code, finding.level))
            .collect();
        assert_eq!(
            reported,
            [
                (Code::NewTest, Level::Deny),
                (Code::UnrunIgnored, Level::Deny),
                (Code::OverBudget, Level::Warn)
            ]
        );
    }

    #[test]
    fn a_finding_is_placed_in_the_definitions_or_in_a_file() {
        let in_definitions = finding(Code::NewTest).at(&(1..2));
        assert_eq!(in_definitions.place, Some(Place::Definitions(1..2)));

        let in_file = finding(Code::NewTest).in_file("a");
        assert_eq!(in_file.place, Some(Place::File("a".into())));
    }
}
