//! The first tiers.toml, fitted around what the workspace has.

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

const HEAD: &str = "\
# Markers and tiers. After a change here, or to the tests, run `ledger-update` and commit the result.

[settings]
";

const OPTIONAL: &str = r#"# docs = "docs/testing.md"    # gets a table of the tiers and their times
# ci-profile = "ci"           # gives each tier a twin that carries this nextest profile
"#;

const FILTERED_OUT: &str = r#"
[markers.filtered-out]
description = "Left out by the default filter of the nextest config"
filter = "not default()"
excuses = true
"#;

const MARKERS: &str = r#"
# A marker classifies tests: by `filter` (a nextest filterset), by `tests` (exact ids),
# by `modules`, or by `#[mark(…)]` in the source. A test carries any number.

[markers.slow]
description = "Too slow for the edit loop"
# over = "5s"    # a test measured above this must carry the marker

[markers.network]
description = "Reaches beyond this machine"
effects = ["network"]    # `audit` requires this marker of any test that does

[markers.quarantine]
description = "Broken or flaky, and in no tier for now"
excuses = true
# Entries look like { id = "my-crate module::test", reason = "why", until = 2030-01-31 }
tests = []
"#;

pub fn source(root: &Utf8Path, args: &Args) -> Result<SourceFile> {
    let in_xtask = args.xtask || root.join("xtask/Cargo.toml").is_file();
    let nextest_file = nextest_config::read_file(root)?;
    let nextest = nextest_config::parse(&nextest_file)?;
    let build = match args.all_features {
        true => "all-features = true".to_owned(),
        false => format!("features = {}", Value::from_iter(&args.features)),
    };
    let mut text = format!(
        "{HEAD}{}{OPTIONAL}\n[build]\n{build}\n{MARKERS}",
        settings(root, &args.unlisted)?
    );
    let mut excused = "not quarantine".to_owned();
    if nextest_config::general_filter(&nextest_file, &nextest)?.is_some() {
        text += FILTERED_OUT;
        excused += " and not filtered-out";
    }
    text += &tiers(&excused, &nextest.profile_names(), args.github);
    Ok(SourceFile::new(
        if in_xtask { IN_XTASK } else { IN_CONFIG },
        &text,
    ))
}

/// The settings that keep us out of the way of the user's own files.
fn settings(root: &Utf8Path, unlisted: &[String]) -> Result<String> {
    let mut text = match justfile_in(root) {
        _ if just::refusal(root, "Justfile", recipes::SAMPLE)?.is_some() => {
            "# justfile = \"Justfile\"    # gets recipes, which need just 1.29 or newer\n"
                .to_owned()
        }
        Some(name) => format!("justfile = \"{name}\"\n"),
        None if has_justfile_above(root) => {
            "# justfile = \"Justfile\"    # gets recipes, but would hide the justfile further up\n"
                .to_owned()
        }
        None => "justfile = \"Justfile\"\n".to_owned(),
    };
    let is_anothers = |name: &String| {
        name != INDEX_FILE && !SUBFOLDERS.contains(&name.as_str()) && !edit::is_draft(name)
    };
    let ledger = root.join(DEFAULT_LEDGER);
    if ledger.is_file() || files::names_in(&ledger)?.iter().any(is_anothers) {
        text += "ledger = \"test-ledger\"\n";
    }
    if !unlisted.is_empty() {
        let why = "nextest cannot list these binaries, so they are in no tier";
        text += &format!("unlisted = {}    # {why}\n", Value::from_iter(unlisted));
    }
    Ok(text)
}

fn justfile_in(folder: &Utf8Path) -> Option<String> {
    let names = files::names_in(folder).unwrap_or_default();
    names
        .into_iter()
        .find(|name| justfile::is_default_name(name))
}

/// Whether just, started in the workspace, finds a justfile further up in the same repository.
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

fn tiers(excused: &str, taken_profiles: &[&str], github: bool) -> String {
    let fast = format!("not slow and not network and {excused}");
    let mut text = String::new();
    for (name, description, select, more) in [
        ("fast", "The edit loop", fast.as_str(), "budget = \"30s\"\n"),
        (
            "full",
            "Everything",
            excused,
            if github { "shards = 2\n" } else { "" },
        ),
    ] {
        text += &format!(
            "\n[tiers.{name}]\ndescription = \"{description}\"\nselect = \"{select}\"\n{more}"
        );
        if taken_profiles.contains(&name) {
            let why = format!("your nextest config has a profile `{name}` of its own");
            text += &format!("profile = \"tier-{name}\"    # {why}\n");
        }
        if github {
            text += &format!("{}\n", github::claim(name));
        }
    }
    text
}
