//! The first tiers.toml, fitted around what the workspace has.

use std::path::Path;

use toml_edit::Value;

use super::{Args, github};
use crate::{definitions::DEFAULT_LEDGER, error::Result, files, nextest::config::UserConfig};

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

pub fn definitions(root: &Path, nextest: &UserConfig, args: &Args) -> Result<String> {
    let mut text = "# Markers and tiers. After a change here, or to the tests, run `ledger-update` and commit the result.\n\n[settings]\n".to_owned();
    let names = files::names_in(root)?;
    let justfile =
        names.iter().find(|name| name.trim_start_matches('.').eq_ignore_ascii_case("justfile"));
    text += &format!("justfile = \"{}\"\n", justfile.map_or("Justfile", String::as_str));
    let is_anothers = |name: &String| {
        !["tiers.json", "tests", "timings", "shards"]
            .contains(&name.trim_start_matches('.').trim_end_matches(".tiers-draft"))
    };
    let ledger = root.join(DEFAULT_LEDGER);
    if ledger.is_file() || files::names_in(&ledger)?.iter().any(is_anothers) {
        text += "ledger = \"test-ledger\"\n";
    }
    text += "# docs = \"docs/testing.md\"    # gets a table of the tiers and their times\n";
    text += "# ci-profile = \"ci\"           # gives each tier a twin that carries this nextest profile\n\n[build]\n";
    text += &match args.all_features {
        true => "all-features = true\n".to_owned(),
        false => format!("features = {}\n", Value::from_iter(&args.features)),
    };
    text += MARKERS;

    let mut excused = "not quarantine".to_owned();
    let default_filter = nextest
        .profile("default")
        .settings
        .get("default-filter")
        .and_then(|filter| Some(filter.as_str()?.trim().to_owned()));
    if let Some(filter) = default_filter.filter(|filter| filter != "all()") {
        let filter = Value::from(format!("not ({filter})"));
        text += &format!(
            "\n[markers.filtered-out]\ndescription = \"Left out by the default filter of the nextest config\"\nfilter = {filter}\nexcuses = true\n"
        );
        excused += " and not filtered-out";
    }

    let tiers = [
        (
            "fast",
            "The edit loop",
            format!("not slow and not network and {excused}"),
            "budget = \"30s\"\n",
        ),
        ("full", "Everything", excused.clone(), if args.github { "shards = 2\n" } else { "" }),
    ];
    for (name, description, select, more) in tiers {
        text += &format!(
            "\n[tiers.{name}]\ndescription = \"{description}\"\nselect = \"{select}\"\n{more}"
        );
        if nextest.profile_names().contains(&name) {
            text += &format!(
                "profile = \"tier-{name}\"    # your nextest config has a profile `{name}` of its own\n"
            );
        }
        if args.github {
            text += &format!("{}\n", github::claim(name));
        }
    }
    Ok(text)
}
