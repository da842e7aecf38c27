//! Reads the output of `cargo nextest list --message-format json`.
//!
//! Only the fields that we use are read, and statuses and reasons are read as plain strings, so
//! that nothing that a newer nextest adds can stop us.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::{Deserialize, de::IgnoredAny};
use tiers_core::{
    config::Settings,
    filterset,
    id::{BinaryId, BuildName, TestId},
    inventory::reconcile::{ListedTest, Listing},
    ledger::Mark,
    util::expr::Expr,
    workspace::{Build, Workspace},
};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    formats::config::Config,
};

/// The reasons for a mismatch which show that the listing was made with a filter. Being ignored is
/// not one of them.
const FILTER_REASONS: [&str; 4] = ["string", "expression", "partition", "default-filter"];

/// A listing in the shape of nextest's JSON.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RawListing {
    rust_build_meta: BuildMeta,
    rust_suites: BTreeMap<BinaryId, Suite>,
    /// nextest does not write this key. [`with_marks`] adds it to the listings that we save.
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

/// One test binary.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Suite {
    binary_path: PathBuf,
    /// This is `listed`, unless nextest has skipped the binary.
    status: String,
    testcases: IndexMap<String, Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Case {
    ignored: bool,
    filter_match: FilterMatch,
}

#[derive(Deserialize)]
struct FilterMatch {
    /// Why nextest would not run the test, or `None` if it would.
    reason: Option<String>,
}

/// The ids in what nextest prints with `--list-type binaries-only`.
pub fn binary_ids(json: &str) -> Result<BTreeSet<BinaryId>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Binaries {
        rust_binaries: BTreeMap<BinaryId, IgnoredAny>,
    }
    let binaries: Binaries =
        serde_json::from_str(json).context("cannot read nextest's list of binaries")?;
    Ok(binaries.rust_binaries.into_keys().collect())
}

/// nextest's `json` with the marks of `listing` added, since another machine cannot read them from
/// the binaries.
pub fn with_marks(json: &str, listing: &Listing) -> String {
    let mut marks = BTreeMap::new();
    for test in &listing.tests {
        if let Some(test_marks) = &test.marks
            && !test_marks.is_empty()
        {
            marks.insert(&test.id, test_marks);
        }
    }
    // The key is inserted as text after the opening brace, so that the rest stays as it is.
    let opening = format!("{{\"tiers-marks\":{},", serde_json::json!(marks));
    json.replacen('{', &opening, 1)
}

/// The flags that keep nextest from listing the binaries in the `unlisted` setting, at which it
/// would fail.
pub fn skip_unlisted_flags(settings: &Settings) -> Vec<String> {
    if settings.unlisted.is_empty() {
        return Vec::new();
    }
    let unlisted = Expr::or(settings.unlisted.iter().map(|id| filterset::binary(id)));
    vec!["-E".to_owned(), filterset::to_line(&!unlisted)]
}

impl RawListing {
    /// `origin` says where `json` comes from, for the error message.
    pub fn parse(json: &str, origin: &str) -> Result<Self> {
        serde_json::from_str(json).context(format_args!(
            "{origin} is not the output of `cargo nextest list --message-format json`"
        ))
    }

    /// Parses what nextest has just printed.
    pub fn parse_nextest_output(json: &str) -> Result<Self> {
        Self::parse(json, "what nextest printed")
    }

    /// The id and the path of each binary that has tests.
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

    /// Every test, matching or not, sorted by id. A caller that has made the listing in this
    /// checkout must set `is_of_this_checkout` itself.
    pub fn to_listing(&self, build: &BuildName) -> Listing {
        let mut tests = Vec::new();
        for (id, case) in self.cases() {
            tests.push(ListedTest {
                marks: self.saved_marks(&id),
                ignored: case.ignored,
                id,
            });
        }
        tests.sort_unstable_by(|left, right| left.id.cmp(&right.id));

        Listing {
            platform: self.target_triple().into(),
            build: build.clone(),
            is_of_this_checkout: false,
            tests,
        }
    }

    /// `None` if the listing is straight from nextest, and so says nothing about marks.
    fn saved_marks(&self, id: &TestId) -> Option<Vec<Mark>> {
        let marks_by_test = self.tiers_marks.as_ref()?;
        Some(marks_by_test.get(id).cloned().unwrap_or_default())
    }

    /// The platform that the tests were built for. Without `--target`, that is the host.
    fn target_triple(&self) -> &str {
        let Platforms { host, targets } = &self.rust_build_meta.platforms;
        &targets.first().unwrap_or(host).platform.triple
    }

    /// Fails unless this listing has exactly the tests of `build`. Any test that it left out would
    /// be taken for a deleted one.
    pub fn check_complete(&self, origin: &str, config: &Config, build: &Build) -> Result<()> {
        let workspace = &config.workspace;
        let settings = &config.definitions.settings;
        let faults = [
            ("has skipped binaries", self.skipped_binaries(settings)),
            ("was filtered", self.filtered_tests()),
            (
                "lacks targets that the workspace has",
                self.missing_targets(workspace, build),
            ),
            (
                "has binaries that are not part of this build",
                self.foreign_binaries(workspace, build),
            ),
        ];
        for (fault, ids) in faults {
            if !ids.is_empty() {
                let error = Error::new(ErrorKind::InvalidData, format!("{origin} {fault}"));
                return Err(error
                    .details(ids)
                    .help(how_to_save_listing(settings, build)));
            }
        }
        Ok(())
    }

    /// The binaries that nextest did not list, apart from those in the `unlisted` setting.
    fn skipped_binaries(&self, settings: &Settings) -> Vec<String> {
        self.rust_suites
            .iter()
            .filter(|(id, suite)| suite.status != "listed" && !settings.unlisted.contains(id))
            .map(|(id, _)| id.to_string())
            .collect()
    }

    fn filtered_tests(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for (id, case) in self.cases() {
            if let Some(reason) = &case.filter_match.reason
                && FILTER_REASONS.contains(&reason.as_str())
            {
                ids.push(id.to_string());
            }
        }
        ids
    }

    /// The targets that `build` is certain to build, but that this listing lacks.
    fn missing_targets(&self, workspace: &Workspace, build: &Build) -> Vec<String> {
        workspace
            .targets
            .values()
            .filter(|target| !self.rust_suites.contains_key(&target.id))
            .filter(|target| workspace.is_certainly_built(target, build))
            .map(|target| target.id.to_string())
            .collect()
    }

    /// The binaries with tests that are not in the workspace, or not in `build`.
    fn foreign_binaries(&self, workspace: &Workspace, build: &Build) -> Vec<String> {
        let mut ids = Vec::new();
        for (id, _) in self.binaries() {
            let target = workspace.targets.get(id);
            if !target.is_some_and(|target| target.is_in(build)) {
                ids.push(id.to_string());
            }
        }
        ids
    }
}

fn how_to_save_listing(settings: &Settings, build: &Build) -> String {
    let mut flags = build.nextest_flags(&[]);
    flags.extend(skip_unlisted_flags(settings));

    let mut quoted_flags = String::new();
    for flag in &flags {
        if let Ok(quoted) = shlex::try_quote(flag) {
            quoted_flags += &format!(" {quoted}");
        }
    }
    format!(
        "save it, on this commit, with `cargo nextest list --workspace{quoted_flags} \
         --ignore-default-filter --run-ignored all --message-format json`"
    )
}
