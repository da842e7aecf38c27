//! What the guard and the audit report.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Span, id::TestId, util::text::did_you_mean};

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        /// A kind of finding, which is also the name of its lint.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub enum Code {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    NewTest "new-test",
    MissingTest "missing-test",
    MovedTest "moved-test",
    StaleRender "stale-render",
    DeadSelector "dead-selector",
    UndeclaredMark "undeclared-mark",
    EmptyTier "empty-tier",
    UntieredTest "untiered-test",
    UnrunIgnored "unrun-ignored",
    TooManyTests "too-many-tests",
    Unmeasured "unmeasured",
    StaleMeasurement "stale-measurement",
    OverBudget "over-budget",
    UnmarkedSlow "unmarked-slow",
    ExpiredEntry "expired-entry",
    UnmarkedEffect "unmarked-effect",
    ForbiddenEffect "forbidden-effect",
    Unobserved "unobserved",
    CiDrift "ci-drift",
    NoHeadroom "no-headroom",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for Code {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let help = || did_you_mean(text, Self::ALL.iter().map(|code| code.as_str()));
        Self::ALL
            .iter()
            .copied()
            .find(|code| code.as_str() == text)
            .ok_or_else(|| format!("no such finding; {}", help()))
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A span of tiers.toml.
    Definitions(Span),
    /// tiers.toml as a whole.
    DefinitionsFile,
    /// A path relative to the workspace root.
    File(String),
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub level: Level,
    pub message: String,
    pub tests: Vec<TestId>,
    /// Lines of evidence. A reader sees these in place of the bare test ids.
    pub details: Vec<String>,
    pub fix: String,
    pub place: Option<Place>,
    /// A forecast or a doubt rather than a fact, so it never fails a build.
    pub advisory: bool,
}

impl Finding {
    pub fn new(code: Code, message: impl Into<String>, fix: impl Into<String>) -> Self {
        let level = if code == Code::UnrunIgnored {
            Level::Warn
        } else {
            Level::Deny
        };
        Self {
            code,
            level,
            message: message.into(),
            tests: Vec::new(),
            details: Vec::new(),
            fix: fix.into(),
            place: None,
            advisory: false,
        }
    }

    pub fn at(self, span: &Span) -> Self {
        Self {
            place: Some(Place::Definitions(span.clone())),
            ..self
        }
    }

    /// Points at the definition of a tier, if it has one in tiers.toml.
    pub fn at_tier(self, span: Option<&Span>) -> Self {
        Self {
            place: span.cloned().map(Place::Definitions),
            ..self
        }
    }

    pub fn in_definitions_file(self) -> Self {
        Self {
            place: Some(Place::DefinitionsFile),
            ..self
        }
    }

    pub fn in_file(self, path: &str) -> Self {
        Self {
            place: Some(Place::File(path.to_owned())),
            ..self
        }
    }

    pub fn with_tests(self, tests: Vec<TestId>) -> Self {
        Self { tests, ..self }
    }

    pub fn with_details(self, details: Vec<String>) -> Self {
        Self { details, ..self }
    }

    /// Names tests, each with a line of evidence.
    pub fn with_evidence(self, evidence: impl IntoIterator<Item = (TestId, String)>) -> Self {
        let (tests, details) = evidence
            .into_iter()
            .map(|(id, line)| (id.clone(), format!("{id}: {line}")))
            .unzip();
        Self {
            tests,
            details,
            ..self
        }
    }

    pub fn advisory(self) -> Self {
        Self {
            advisory: true,
            ..self
        }
    }
}

/// Applies lint levels, drops what is allowed, and orders the rest by code.
pub fn apply_levels(mut findings: Vec<Finding>, levels: &BTreeMap<Code, Level>) -> Vec<Finding> {
    for finding in &mut findings {
        let ceiling = if finding.advisory {
            Level::Warn
        } else {
            Level::Deny
        };
        finding.level = levels
            .get(&finding.code)
            .copied()
            .unwrap_or(finding.level)
            .min(ceiling);
    }
    findings.retain(|finding| finding.level != Level::Allow);
    findings.sort_by_key(|finding| finding.code);
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_is_a_lint_name() {
        assert!(
            Code::ALL
                .iter()
                .all(|code| code.to_string().parse() == Ok(*code))
        );
        assert_eq!(
            "new-tests".parse::<Code>().unwrap_err(),
            "no such finding; did you mean `new-test`?"
        );
    }

    #[test]
    fn levels_apply_but_a_forecast_is_never_denied() {
        let finding = |code| Finding::new(code, "", "");
        let findings = vec![
            finding(Code::OverBudget).advisory(),
            finding(Code::UnrunIgnored),
            finding(Code::MovedTest),
            finding(Code::NewTest),
        ];
        let settled = apply_levels(
            findings,
            &[
                (Code::OverBudget, Level::Deny),
                (Code::UnrunIgnored, Level::Deny),
                (Code::MovedTest, Level::Allow),
            ]
            .into(),
        );
        let levels = Vec::from_iter(settled.iter().map(|finding| (finding.code, finding.level)));
        assert_eq!(
            levels,
            [
                (Code::NewTest, Level::Deny),
                (Code::UnrunIgnored, Level::Deny),
                (Code::OverBudget, Level::Warn)
            ]
        );
    }

    #[test]
    fn a_finding_is_placed_in_the_definitions_or_in_a_file() {
        let finding = || Finding::new(Code::NewTest, "", "");
        assert_eq!(
            [finding().at(&(1..2)).place, finding().in_file("a").place],
            [
                Some(Place::Definitions(1..2)),
                Some(Place::File("a".into()))
            ]
        );
    }
}
