//! nextest's JSON listing. Only the fields that we use are read, and reasons as plain text, so
//! that nothing a newer nextest adds can stop us.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::Deserialize;
use tiers_core::{
    config::Settings,
    filterset,
    id::{BinaryId, BuildName, TestId},
    inventory::reconcile::{ListedTest, Listing},
    ledger::Mark,
    util::expr::Expr,
    workspace::Build,
};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    formats::config::Config,
};

const FILTER_REASONS: [&str; 4] = ["string", "expression", "partition", "default-filter"];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RawListing {
    rust_build_meta: BuildMeta,
    rust_suites: BTreeMap<BinaryId, Suite>,
    /// Not nextest's: see [`with_marks`].
    tiers_marks: Option<BTreeMap<TestId, Vec<Mark>>>,
}

#[derive(Deserialize)]
struct BuildMeta {
    platforms: Platforms,
}

#[derive(Deserialize)]
struct Platforms {
    host: PlatformEntry,
    targets: Vec<PlatformEntry>,
}

#[derive(Deserialize)]
struct PlatformEntry {
    platform: Triple,
}

#[derive(Deserialize)]
struct Triple {
    triple: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Suite {
    binary_path: PathBuf,
    status: String,
    testcases: IndexMap<String, Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Case {
    ignored: bool,
    filter_match: Verdict,
}

#[derive(Deserialize)]
struct Verdict {
    /// Given only for a test that does not match.
    reason: Option<String>,
}

/// nextest's `json` with the marks of `listing` added, since another machine cannot read them from
/// the binaries.
pub fn with_marks(json: &str, listing: &Listing) -> String {
    let mut marks = BTreeMap::new();
    for test in &listing.tests {
        if let Some(read) = test.marks.as_ref().filter(|read| !read.is_empty()) {
            marks.insert(&test.id, read);
        }
    }
    json.replacen(
        '{',
        &format!("{{\"tiers-marks\":{},", serde_json::json!(marks)),
        1,
    )
}

/// The flags that keep nextest from listing the binaries in `unlisted`, at which it would fail.
pub fn skip_unlisted_flags(settings: &Settings) -> Vec<String> {
    if settings.unlisted.is_empty() {
        return Vec::new();
    }
    let unlisted = Expr::or(settings.unlisted.iter().map(|id| filterset::binary(id)));
    vec!["-E".to_owned(), filterset::to_line(&!unlisted)]
}

impl RawListing {
    pub fn parse(json: &str, origin: &str) -> Result<Self> {
        serde_json::from_str(json).context(format_args!(
            "{origin} is not the output of `cargo nextest list --message-format json`"
        ))
    }

    pub fn of_nextest(json: &str) -> Result<Self> {
        Self::parse(json, "what nextest printed")
    }

    pub fn binaries(&self) -> impl Iterator<Item = (&BinaryId, &Path)> {
        self.rust_suites
            .iter()
            .filter(|(_, suite)| !suite.testcases.is_empty())
            .map(|(id, suite)| (id, suite.binary_path.as_path()))
    }

    fn cases(&self) -> impl Iterator<Item = (TestId, &Case)> {
        self.rust_suites.iter().flat_map(|(binary, suite)| {
            suite
                .testcases
                .iter()
                .map(move |(name, case)| (TestId::new(binary, name), case))
        })
    }

    /// The tests that nextest would run.
    pub fn matching(&self) -> impl Iterator<Item = TestId> {
        self.cases()
            .filter(|(_, case)| case.filter_match.reason.is_none())
            .map(|(id, _)| id)
    }

    pub fn to_listing(&self, build: &BuildName) -> Listing {
        let Platforms { host, targets } = &self.rust_build_meta.platforms;
        let test = |(id, case): (TestId, &Case)| {
            let marks = self
                .tiers_marks
                .as_ref()
                .map(|marks| marks.get(&id).cloned().unwrap_or_default());
            ListedTest {
                id,
                ignored: case.ignored,
                marks,
            }
        };
        let mut tests: Vec<ListedTest> = self.cases().map(test).collect();
        tests.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        let platform = targets
            .first()
            .unwrap_or(host)
            .platform
            .triple
            .as_str()
            .into();
        Listing {
            platform,
            build: build.clone(),
            is_of_this_checkout: false,
            tests,
        }
    }

    /// Refuses a listing that is not all of `build`: what it left out would read as deleted.
    pub fn check_whole(&self, origin: &str, config: &Config, build: &Build) -> Result<()> {
        let (workspace, unlisted) = (&config.workspace, &config.definitions.settings.unlisted);
        let refuse = |fault: &str, names: Vec<String>| {
            let flags = [
                build.nextest_flags(&[]),
                skip_unlisted_flags(&config.definitions.settings),
            ]
            .concat();
            let quoted = flags.iter().filter_map(|flag| shlex::try_quote(flag).ok());
            let flags: String = quoted.map(|flag| format!(" {flag}")).collect();
            let help = format!(
                "save it, on this commit, with `cargo nextest list --workspace{flags} \
                 --ignore-default-filter --run-ignored all --message-format json`"
            );
            if names.is_empty() {
                Ok(())
            } else {
                Err(
                    Error::new(ErrorKind::InvalidData, format!("{origin} {fault}"))
                        .details(names)
                        .help(help),
                )
            }
        };
        let skipped = self
            .rust_suites
            .iter()
            .filter(|(id, suite)| suite.status != "listed" && !unlisted.contains(id));
        refuse(
            "has skipped binaries",
            skipped.map(|(id, _)| id.to_string()).collect(),
        )?;
        let filtered = self.cases().filter(|(_, case)| {
            case.filter_match
                .reason
                .as_deref()
                .is_some_and(|reason| FILTER_REASONS.contains(&reason))
        });
        refuse(
            "was filtered",
            filtered.map(|(id, _)| id.to_string()).collect(),
        )?;
        let lacking = workspace.targets.values().filter(|target| {
            !self.rust_suites.contains_key(&target.id)
                && workspace.is_certainly_built(target, build)
        });
        refuse(
            "lacks targets that the workspace has",
            lacking.map(|target| target.id.to_string()).collect(),
        )?;
        let foreign = self.binaries().filter(|(id, _)| {
            !workspace
                .targets
                .get(*id)
                .is_some_and(|target| target.is_in(build))
        });
        refuse(
            "has binaries that this build does not",
            foreign.map(|(id, _)| id.to_string()).collect(),
        )
    }
}
