//! Drafts the first tiers.toml, so that it fits the justfile, the nextest config and the folders
//! that the workspace already has.

use camino::Utf8Path;
use tiers_core::render::recipes;
use toml_edit::Value;

use super::{Args, github};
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

/// The text of the first tiers.toml, with the path that it is to have. Nothing is written yet.
pub fn definitions_file(root: &Utf8Path, args: &Args) -> Result<SourceFile> {
    let nextest_file = nextest_config::read_file(root)?;
    let nextest = nextest_config::parse(&nextest_file)?;

    let mut text = HEADER.to_owned();
    text += &settings(root, &args.unlisted)?;
    text += OPTIONAL_SETTINGS;
    text += &build_table(args);
    text += MARKERS;

    let mut not_excused = "not quarantine".to_owned();
    if nextest_config::general_filter(&nextest_file, &nextest)?.is_some() {
        text += FILTERED_OUT_MARKER;
        not_excused += " and not filtered-out";
    }
    text += &tier_tables(&not_excused, &nextest.profile_names(), args);

    let has_xtask = args.xtask || root.join("xtask/Cargo.toml").is_file();
    let path = if has_xtask { IN_XTASK } else { IN_CONFIG };
    Ok(SourceFile::new(path, &text))
}

/// The lines of `[settings]` that keep us out of the way of the user's own files.
fn settings(root: &Utf8Path, unlisted: &[String]) -> Result<String> {
    let mut text = justfile_setting(root)?;
    if is_default_ledger_path_taken(root)? {
        text += "ledger = \"test-ledger\"\n";
    }
    if !unlisted.is_empty() {
        let reason = "nextest cannot list these binaries, so they are in no tier";
        text += &format!("unlisted = {}    # {reason}\n", Value::from_iter(unlisted));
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

fn build_table(args: &Args) -> String {
    let features = if args.all_features {
        "all-features = true".to_owned()
    } else {
        format!("features = {}", Value::from_iter(&args.features))
    };
    format!("\n[build]\n{features}\n")
}

/// One of the two tiers that the file starts with.
struct StarterTier<'a> {
    name: &'a str,
    description: &'a str,
    select: &'a str,
    /// Further lines of its table, each with its line break.
    other_keys: &'a str,
}

/// The tables of `fast` and `full`. `not_excused` is the marker expression that leaves out the
/// excused tests, and `user_profiles` are the names of the profiles in the user's nextest config.
fn tier_tables(not_excused: &str, user_profiles: &[&str], args: &Args) -> String {
    let fast = StarterTier {
        name: "fast",
        description: "The edit loop",
        select: &format!("not slow and not network and {not_excused}"),
        other_keys: "budget = \"30s\"\n",
    };
    let full = StarterTier {
        name: "full",
        description: "Everything",
        select: not_excused,
        other_keys: if args.github { "shards = 2\n" } else { "" },
    };
    tier_table(&fast, user_profiles, args) + &tier_table(&full, user_profiles, args)
}

fn tier_table(tier: &StarterTier<'_>, user_profiles: &[&str], args: &Args) -> String {
    let name = tier.name;
    let mut text = format!("\n[tiers.{name}]\n");
    text += &format!("description = \"{}\"\n", tier.description);
    text += &format!("select = \"{}\"\n", tier.select);
    text += tier.other_keys;
    if user_profiles.contains(&name) {
        let reason = format!("your nextest config has a profile `{name}` of its own");
        text += &format!("profile = \"tier-{name}\"    # {reason}\n");
    }
    if args.github {
        text += &format!("{}\n", github::ci_setting(name));
    }
    text
}
