//! A starter workflow, filled in from the definitions.

use serde_json::json;
use tiers_core::{
    config::{Definitions, Tier, ci_variant_of},
    plan::doctests,
    util::text::join,
};

use super::Args;
use crate::{
    error::{Error, ErrorKind, Result},
    formats::config::Config,
    output::Document,
    sys::{edit::Edit, files::relative, paths::Paths},
};

const PATH: &str = ".github/workflows/tests.yml";
const TEMPLATE: &str = include_str!("workflow.yml");
const CHECKOUT: &str = "      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2";
const INSTALL: &str = r#"      - run: cargo install --locked --git "$TIERS_GIT" cargo-tiers
        env:
          TIERS_GIT: "#;
const MATRIX: &str = "    strategy:\n      fail-fast: false\n      matrix:\n        shard: ";
const NEXTEST: &str =
    "      - uses: taiki-e/install-action@v2\n        with:\n          tool: nextest";
const OWN_JOBS: [&str; 6] = ["changes", "lint", "docs", "guard", "required", "nightly"];

/// The line of tiers.toml by which a tier names its job.
pub fn claim(tier: &str) -> String {
    format!("ci = {{ workflow = \"{PATH}\", job = \"{tier}\" }}")
}

/// A name in the template, between `@` signs, and its text.
type Blank = (&'static str, String);

pub fn edit(
    paths: &Paths,
    config: &Config,
    args: &Args,
    document: &mut Document,
) -> Result<Option<Edit>> {
    let mut folders = paths.root.ancestors();
    let repository = folders
        .find(|own| own.join(".git").exists())
        .unwrap_or(&paths.root);
    if repository.join(PATH).exists() {
        document.line(format!("Kept {PATH}, which exists already."));
        return Ok(None);
    }
    let tiers = fast_and_full(&config.definitions)?;
    for Tier { name, .. } in tiers.into_iter().filter(|tier| tier.ci.is_none()) {
        let claim = claim(name);
        document.line(format!(
            "For the guard to check the job, add `{claim}` to `[tiers.{name}]`."
        ));
    }
    let folder = relative(&paths.root, repository);
    let blanks = [
        setup_blanks(config, args, document),
        workspace_blanks(config, &folder),
        tier_blanks(&config.definitions, tiers),
    ];
    let up = "../".repeat(folder.split_terminator('/').count());
    Ok(Some(Edit::create(
        &format!("{up}{PATH}"),
        filled(&blanks.concat()),
    )))
}

fn fast_and_full(definitions: &Definitions) -> Result<[&Tier; 2]> {
    let fast = definitions.edit_loop_tier();
    let full = definitions
        .tier("full")
        .or(definitions.tiers.last())
        .unwrap_or(fast);
    if full.name == fast.name
        || [fast, full]
            .iter()
            .any(|tier| OWN_JOBS.contains(&&*tier.name))
    {
        return Err(Error::new(
            ErrorKind::Usage,
            "the starter workflow needs a fast and a full tier",
        )
        .help("call them `fast` and `full`"));
    }
    Ok([fast, full])
}

/// How a job gets the sources, nextest and this tool.
fn setup_blanks(config: &Config, args: &Args, document: &mut Document) -> Vec<Blank> {
    let xtask = config.workspace.packages.get("xtask");
    let embeds = args.xtask || xtask.is_some_and(|own| own.direct_dependencies.contains("tiers"));
    let install = match &args.tiers_git {
        _ if embeds => String::new(),
        Some(url) => format!("{INSTALL}{}", json!(url)),
        None => {
            document.line(
                "The workflow installs this tool from the git URL in the repository variable \
                 `TIERS_GIT`; set it on GitHub.",
            );
            format!("{INSTALL}${{{{ vars.TIERS_GIT }}}}")
        }
    };
    vec![
        ("CHECKOUT", CHECKOUT.to_owned()),
        ("NEXTEST", NEXTEST.to_owned()),
        ("INSTALL", install),
        (
            "TIERS",
            if embeds { "cargo xtask" } else { "cargo tiers" }.to_owned(),
        ),
    ]
}

/// `folder` leads from the repository's root to the workspace's.
fn workspace_blanks(config: &Config, folder: &str) -> Vec<Blank> {
    let Definitions {
        settings, build, ..
    } = &config.definitions;
    let (defaults, prefix) = match folder {
        "" => (" ".to_owned(), String::new()),
        _ => (
            format!(
                "\ndefaults:\n  run:\n    working-directory: {}\n",
                json!(folder)
            ),
            format!("{folder}/"),
        ),
    };
    let doctests = doctests::arguments(&config.workspace, build);
    let doctests = doctests.map(|arguments| format!("      - run: cargo {}", arguments.join(" ")));
    vec![
        ("DEFAULTS", defaults),
        ("FOLDER", prefix),
        ("LEDGER", settings.ledger.clone()),
        (
            "FEATURES",
            build
                .feature_flags()
                .iter()
                .map(|flag| format!(" {flag}"))
                .collect(),
        ),
        ("DOCTESTS", doctests.unwrap_or_default()),
    ]
}

fn tier_blanks(definitions: &Definitions, [fast, full]: [&Tier; 2]) -> Vec<Blank> {
    let command = |tier: &Tier, profile: &str| match definitions.settings.ci_profile {
        Some(_) => tier.command(&ci_variant_of(profile), &[]),
        None => tier.command(profile, &[]),
    };
    let (mut run_full, mut matrix) = (command(full, &full.matrix_profile()), String::new());
    if let Some(sharding) = full.shards {
        run_full += " --no-tests=pass";
        matrix = format!("{MATRIX}[{}]", join(1..=sharding.shards, ", "));
    }
    let others = definitions
        .tiers
        .iter()
        .filter(|own| own.name != fast.name && own.name != full.name);
    let step = |tier: &Tier| {
        format!(
            "      - if: ${{{{ !cancelled() }}}}\n        run: {}",
            command(tier, &tier.profile)
        )
    };
    vec![
        ("RUN_FAST", command(fast, &fast.profile)),
        ("RUN_FULL", run_full),
        ("MATRIX", matrix),
        ("OTHER_TIERS", join(others.map(step), "\n")),
        ("FAST_OUTPUT", fast.github_output_name()),
        ("FULL_OUTPUT", full.github_output_name()),
        ("FAST", fast.name.to_string()),
        ("FULL", full.name.to_string()),
    ]
}

fn filled(blanks: &[Blank]) -> String {
    let fill = |line: &str| {
        let replace =
            |line: String, (blank, text): &Blank| line.replace(&format!("@{blank}@"), text);
        let filled = blanks.iter().fold(line.to_owned(), replace);
        // A blank that stands alone on its line takes the line with it.
        (line.is_empty() || !filled.is_empty())
            .then(|| filled.trim_end_matches(' ').to_owned() + "\n")
    };
    TEMPLATE.lines().filter_map(fill).collect()
}
