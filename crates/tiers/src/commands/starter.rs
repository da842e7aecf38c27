//! Drafts the first tiers.toml, so that it fits the justfile, the nextest config and the folders
//! that the workspace already has.

use camino::Utf8Path;
use tiers_core::{config::nextest::NextestConfig, id::BinaryId, render::recipes};
use toml_edit::Value;

use super::{options::BuildArgs, users_profiles};
use crate::{
    error::{Result, SourceFile},
    formats::{
        definitions::{DEFAULT_LEDGER, IN_CONFIG, IN_XTASK},
        justfile,
        ledger::{INDEX_FILE, SUBFOLDERS},
        nextest_config,
    },
    sys::{edit, files},
    tools::just,
};

/// Where `init --github` puts the workflow, from the repository's root.
pub const WORKFLOW_PATH: &str = ".github/workflows/tests.yml";

const HEADER: &str = "\
# Markers and tiers. After a change here, or to the tests, run `ledger-update` and commit the \
result.

[settings]
";

const OPTIONAL_SETTINGS: &str = r#"# docs = "docs/testing.md"    # gets a table of the tiers and their times
# ci-profile = "ci"           # gives each tier a second profile, with the settings of this one
"#;

/// The marker for a workspace whose nextest config has a default filter.
const FILTERED_OUT_MARKER: &str = r#"
[markers.filtered-out]
description = "Left out by the default filter of the nextest config"
filter = "not default()"
excuses = true
"#;

const MARKERS: &str = r#"
# A marker labels tests: by `filter` (a nextest filterset), by `tests` (exact ids),
# by `modules`, or by `#[mark(…)]` in the source. A test can have several markers.

[markers.slow]
description = "Too slow for the edit loop"
# over = "5s"    # a test measured above this must have the marker

[markers.network]
description = "Reaches beyond this machine"
effects = ["network"]    # `audit` requires this marker of any test that does

[markers.quarantine]
description = "Broken or flaky, and in no tier for now"
excuses = true
# Entries look like { id = "my-crate module::test", reason = "why", until = 2030-01-31 }
tests = []
"#;

/// What the first tiers.toml depends on, beside the files of the workspace.
pub struct Draft<'a> {
    pub build: &'a BuildArgs,
    pub gets_xtask: bool,
    pub gets_workflow: bool,
    /// The binaries that nextest has turned out not to list.
    pub unlistable: Vec<BinaryId>,
    /// The user's profiles that have turned out to run no test.
    pub empty_profiles: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn new(build: &'a BuildArgs) -> Self {
        Self {
            build,
            gets_xtask: false,
            gets_workflow: false,
            unlistable: Vec::new(),
            empty_profiles: Vec::new(),
        }
    }

    /// The text of tiers.toml, with the path that it is to have. Nothing is written yet.
    pub fn to_file(&self, root: &Utf8Path) -> Result<SourceFile> {
        let nextest_file = nextest_config::read_file(root)?;
        let nextest = nextest_config::parse(&nextest_file)?;

        let mut text = HEADER.to_owned();
        text += &settings(root, &self.unlisted())?;
        text += OPTIONAL_SETTINGS;
        text += &build_table(self.build);
        text += MARKERS;

        let mut not_excused = "not quarantine".to_owned();
        if nextest_config::general_filter(&nextest_file, &nextest)?.is_some() {
            text += FILTERED_OUT_MARKER;
            not_excused += " and not filtered-out";
        }
        text += &self.tier_tables(&not_excused, &nextest);

        let has_xtask = self.gets_xtask || root.join("xtask/Cargo.toml").is_file();
        let path = if has_xtask { IN_XTASK } else { IN_CONFIG };
        Ok(SourceFile::new(path, &text))
    }

    fn unlisted(&self) -> Vec<String> {
        let found = self.unlistable.iter().map(ToString::to_string);
        self.build.unlisted.iter().cloned().chain(found).collect()
    }

    /// The tables of `fast`, of `full`, and of the tiers that stand for the user's profiles. Such a
    /// profile takes the place of our tier of the same name. `not_excused` is the marker expression
    /// that leaves out the excused tests.
    fn tier_tables(&self, not_excused: &str, nextest: &NextestConfig) -> String {
        let mut imported = users_profiles::with_default_filter(nextest);
        imported.retain(|name| !self.empty_profiles.iter().any(|empty| empty == name));

        let fast = StarterTier {
            name: "fast",
            description: "The edit loop",
            select: format!("not slow and not network and {not_excused}"),
            other_keys: "budget = \"30s\"\n".to_owned(),
        };
        let mut full = StarterTier {
            name: "full",
            description: "Everything",
            select: not_excused.to_owned(),
            other_keys: "doctests = true\n".to_owned(),
        };
        if !self.unlisted().is_empty() {
            full.other_keys +=
                "unlisted = true    # `cargo test` runs the binaries that nextest cannot list\n";
        }
        if self.gets_workflow && !imported.contains(&"full") {
            full.other_keys += "shards = 2\n";
        }

        let mut text = String::new();
        for tier in [fast, full] {
            if imported.contains(&tier.name) {
                imported.retain(|name| *name != tier.name);
                text += &format!("\n{}{}", table_for_profile(tier.name), tier.other_keys);
            } else {
                text += &tier_table(&tier, &nextest.profile_names());
            }
            if self.gets_workflow {
                text += &format!("{}\n", workflow_ci_setting(tier.name));
            }
        }
        for name in imported {
            text += &format!("\n{}", table_for_profile(name));
        }
        for name in &self.empty_profiles {
            text += &format!(
                "\n# Your profile `{name}` runs no test in this build, so it has no tier.\n"
            );
        }
        text
    }
}

/// The lines of `[settings]` that keep us out of the way of the user's own files.
fn settings(root: &Utf8Path, unlisted: &[String]) -> Result<String> {
    let mut text = justfile_setting(root)?;
    if is_default_ledger_path_taken(root)? {
        text += "ledger = \"test-ledger\"\n";
    }
    if !unlisted.is_empty() {
        text += &format!(
            "unlisted = {}    # nextest cannot list these binaries\n",
            Value::from_iter(unlisted)
        );
    }
    Ok(text)
}

/// The `justfile` line. It is commented out, with the reason, if our recipes would do harm.
fn justfile_setting(root: &Utf8Path) -> Result<String> {
    let just_refuses_our_recipes = just::parse_error(root, "Justfile", recipes::SAMPLE)?.is_some();
    let line = if just_refuses_our_recipes {
        "# justfile = \"Justfile\"    # would get a recipe for each tier, with just 1.29 or newer\n"
    } else if let Some(name) = justfile_in(root) {
        &format!("justfile = \"{name}\"\n")
    } else if has_justfile_above(root) {
        "# justfile = \"Justfile\"    # would get recipes, but would hide the justfile further up\n"
    } else {
        "justfile = \"Justfile\"\n"
    };
    Ok(line.to_owned())
}

/// The name of the justfile that just would find in `folder`.
fn justfile_in(folder: &Utf8Path) -> Option<String> {
    let names = files::names_in(folder).unwrap_or_default();
    names
        .into_iter()
        .find(|name| justfile::is_default_name(name))
}

/// True if just, started in the workspace, finds a justfile further up in the same repository.
fn has_justfile_above(root: &Utf8Path) -> bool {
    for folder in root.ancestors() {
        if justfile_in(folder).is_some() {
            return true;
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    false
}

/// True if the user has something of their own where the ledger would go. What an interrupted
/// `init` left there does not count.
fn is_default_ledger_path_taken(root: &Utf8Path) -> Result<bool> {
    let path = root.join(DEFAULT_LEDGER);
    if path.is_file() {
        return Ok(true);
    }
    let names = files::names_in(&path)?;
    Ok(!names.iter().all(|name| belongs_to_a_ledger(name)))
}

fn belongs_to_a_ledger(name: &str) -> bool {
    name == INDEX_FILE || SUBFOLDERS.contains(&name) || edit::is_draft(name)
}

fn build_table(args: &BuildArgs) -> String {
    let mut text = "\n[build]\n".to_owned();
    if args.all_features {
        text += "all-features = true\n";
    } else {
        text += &format!("features = {}\n", Value::from_iter(&args.features));
    }
    if !args.exclude.is_empty() {
        text += &format!("exclude = {}\n", Value::from_iter(&args.exclude));
    }
    text
}

/// One of the two tiers that the file starts with.
struct StarterTier {
    name: &'static str,
    description: &'static str,
    select: String,
    /// Further lines of its table, each with its line break.
    other_keys: String,
}

/// `users_profiles` are the names of the profiles in the user's nextest config.
fn tier_table(tier: &StarterTier, users_profiles: &[&str]) -> String {
    let name = tier.name;
    let mut text = format!("\n[tiers.{name}]\n");
    text += &format!("description = \"{}\"\n", tier.description);
    text += &format!("select = \"{}\"\n", tier.select);
    text += &tier.other_keys;
    if users_profiles.contains(&name) {
        let reason = format!("your nextest config has a profile `{name}` of its own");
        text += &format!("profile = \"tier-{name}\"    # {reason}\n");
    }
    text
}

fn table_for_profile(name: &str) -> String {
    format!("[tiers.{name}]\nfrom-profile = \"{name}\"\n")
}

/// The line of tiers.toml that ties a tier to its job, so that the guard checks the job.
pub fn workflow_ci_setting(tier: &str) -> String {
    format!("ci = {{ workflow = \"{WORKFLOW_PATH}\", job = \"{tier}\" }}")
}
