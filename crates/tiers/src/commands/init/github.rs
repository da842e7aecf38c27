//! A starter workflow, filled in from the definitions.

use tiers_core::{
    definitions::{Tier, twin_of},
    text::join,
};
use toml_edit::Value;

use super::{Args, create};
use crate::{
    cargo::relative,
    error::{Error, Result},
    files::Edit,
    output::Document,
    project::Project,
};

const PATH: &str = ".github/workflows/tests.yml";
const TEMPLATE: &str = include_str!("workflow.yml");
const CHECKOUT: &str = "      - uses: actions/checkout@v5\n        with:\n          persist-credentials: false\n      - uses: Swatinem/rust-cache@v2";
const NEXTEST: &str =
    "      - uses: taiki-e/install-action@v2\n        with:\n          tool: nextest";
const OWN_JOBS: [&str; 6] = ["changes", "lint", "docs", "guard", "required", "nightly"];

/// The line of tiers.toml by which a tier names its job.
pub fn claim(tier: &str) -> String {
    format!("ci = {{ workflow = \"{PATH}\", job = \"{tier}\" }}")
}

pub fn edit(project: &Project, args: &Args, document: &mut Document) -> Result<Option<Edit>> {
    let repository = project
        .root
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .unwrap_or(&project.root);
    if repository.join(PATH).exists() {
        document.line(format!("Kept {PATH}, which exists already."));
        return Ok(None);
    }
    let definitions = &project.definitions;
    let fast = definitions.tier("fast").unwrap_or(&definitions.tiers[0]);
    let full =
        definitions.tier("full").or(definitions.tiers.last()).filter(|full| full.name != fast.name);
    let full = full
        .filter(|full| ![&fast.name, &full.name].iter().any(|name| OWN_JOBS.contains(&&***name)));
    let full = full.ok_or_else(|| {
        Error::new("the starter workflow needs a fast and a full tier")
            .help("call them `fast` and `full`".to_owned())
    })?;
    for tier in [fast, full].into_iter().filter(|tier| tier.ci.is_none()) {
        document.line(format!(
            "For the guard to check the job, add `{}` to `[tiers.{}]`.",
            claim(&tier.name),
            tier.name
        ));
    }

    let embeds = args.xtask
        || project
            .workspace
            .packages
            .get("xtask")
            .is_some_and(|xtask| xtask.direct_dependencies.contains("tiers"));
    if !embeds && args.tiers_git.is_none() {
        document.line("The workflow installs this tool from the git URL in the repository variable `TIERS_GIT`; set it on GitHub.");
    }
    let url = args
        .tiers_git
        .as_ref()
        .map_or("${{ vars.TIERS_GIT }}".to_owned(), |url| Value::from(url).to_string());
    let install = format!(
        "      - run: cargo install --locked --git \"$TIERS_GIT\" cargo-tiers\n        env:\n          TIERS_GIT: {url}"
    );
    let folder = relative(&project.root, repository);
    let profile = |name: String| {
        if definitions.settings.ci_profile.is_some() { twin_of(&name) } else { name }
    };
    let command = |tier: &Tier| tier.command(&profile(tier.profile.clone()), &[]);
    let shards = full.shards.map(|sharding| sharding.shards);
    let sharded = |shards| {
        full.command(&profile(format!("{}-${{{{ matrix.shard }}}}-of-{shards}", full.profile)), &[])
            + " --no-tests=pass"
    };
    let others =
        definitions.tiers.iter().filter(|tier| ![&fast.name, &full.name].contains(&&tier.name));
    let has_doctests = project.workspace.targets.values().any(|target| target.doctested);
    let blanks = [
        ("CHECKOUT", CHECKOUT.to_owned()),
        ("NEXTEST", NEXTEST.to_owned()),
        ("INSTALL", if embeds { String::new() } else { install }),
        ("TIERS", if embeds { "cargo xtask" } else { "cargo tiers" }.to_owned()),
        (
            "DEFAULTS",
            if folder.is_empty() {
                " ".to_owned()
            } else {
                format!(
                    "\ndefaults:\n  run:\n    working-directory: {}\n",
                    serde_json::json!(folder)
                )
            },
        ),
        ("FOLDER", if folder.is_empty() { String::new() } else { format!("{folder}/") }),
        ("LEDGER", definitions.settings.ledger.clone()),
        (
            "FEATURES",
            definitions.build.feature_flags().iter().map(|flag| format!(" {flag}")).collect(),
        ),
        (
            "DOCTESTS",
            if has_doctests {
                format!("      - run: cargo {}", definitions.build.doctest_arguments().join(" "))
            } else {
                String::new()
            },
        ),
        ("RUN_FAST", command(fast)),
        ("RUN_FULL", shards.map_or_else(|| command(full), sharded)),
        (
            "MATRIX",
            shards
                .map(|shards| {
                    format!(
                        "    strategy:\n      fail-fast: false\n      matrix:\n        shard: [{}]",
                        join(1..=shards, ", ")
                    )
                })
                .unwrap_or_default(),
        ),
        (
            "OTHER_TIERS",
            join(
                others.map(|tier| {
                    format!("      - if: ${{{{ !cancelled() }}}}\n        run: {}", command(tier))
                }),
                "\n",
            ),
        ),
        ("FAST", fast.name.to_string()),
        ("FULL", full.name.to_string()),
    ];
    let fill = |line: &str| {
        let filled = blanks
            .iter()
            .fold(line.to_owned(), |line, (blank, text)| line.replace(&format!("@{blank}@"), text));
        // A blank that stands alone on its line takes the line with it.
        (line.is_empty() || !filled.is_empty())
            .then(|| filled.trim_end_matches(' ').to_owned() + "\n")
    };
    let up = "../".repeat(folder.split_terminator('/').count());
    Ok(Some(create(&format!("{up}{PATH}"), TEMPLATE.lines().filter_map(fill).collect())))
}
