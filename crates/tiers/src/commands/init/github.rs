//! For `init --github`: a starter workflow, made by filling in the blanks of `workflow.yml`.
//!
//! A blank is a name between `@` signs. One that stands alone on its line is replaced by whole
//! lines, with their indentation. If it is empty, its line is removed.
//!
//! | Blank | Filled with |
//! |---|---|
//! | `@CHECKOUT@` | The steps that check out the repository and restore the cache |
//! | `@NEXTEST@` | The step that installs nextest |
//! | `@INSTALL@` | The step that installs this tool. Empty if an xtask embeds it |
//! | `@TIERS@` | `cargo tiers` or `cargo xtask` |
//! | `@DEFAULTS@` | The jobs' working directory. Empty if the workspace is the repository's root |
//! | `@FOLDER@` | That directory as a prefix for paths, such as `rust/`. Empty in the same case |
//! | `@LEDGER@` | The ledger's folder |
//! | `@FEATURES@` | The build's feature flags, each after a space |
//! | `@DOCTESTS@` | The step that runs the doctests. Empty if no library can have any |
//! | `@RUN_FAST@`, `@RUN_FULL@` | The nextest commands of the fast and the full tier |
//! | `@MATRIX@` | The matrix of the full tier's shards. Empty if it has none |
//! | `@OTHER_TIERS@` | A nightly step for each other tier |
//! | `@FAST_OUTPUT@`, `@FULL_OUTPUT@` | The names of `pick`'s outputs for the two tiers |
//! | `@FAST@`, `@FULL@` | The names of the two tiers, which are also those of their jobs |

use camino::Utf8Path;
use itertools::Itertools;
use serde_json::json;
use tiers_core::{
    config::{Definitions, Tier, ci_variant_of},
    plan::{doctests, harnesses},
    workspace::Workspace,
};

use super::Args;
use crate::{
    commands::starter::{WORKFLOW_PATH, workflow_ci_setting},
    error::{Error, ErrorKind, Result},
    formats::config::Config,
    output::Document,
    sys::{edit::Edit, files},
};

const TEMPLATE: &str = include_str!("workflow.yml");

/// The template's jobs that are not named after a tier. A tier's job cannot take one of these
/// names.
const FIXED_JOBS: [&str; 6] = ["changes", "lint", "docs", "guard", "required", "nightly"];

const CHECKOUT_STEPS: &[&str] = &[
    "      - uses: actions/checkout@v5",
    "        with:",
    "          persist-credentials: false",
    "      - uses: Swatinem/rust-cache@v2",
];

const INSTALL_NEXTEST_STEP: &[&str] = &[
    "      - uses: taiki-e/install-action@v2",
    "        with:",
    "          tool: nextest",
];

/// The edit that creates the workflow, or `None` if the repository already has one at that path.
/// `root` is the workspace's root. Advice for the user goes into `document`.
pub fn edit(
    root: &Utf8Path,
    config: &Config,
    args: &Args,
    document: &mut Document,
) -> Result<Option<Edit>> {
    let repository = repository_root(root);
    if repository.join(WORKFLOW_PATH).exists() {
        document.line(format!("Kept {WORKFLOW_PATH}, which exists already."));
        return Ok(None);
    }
    let (fast, full) = fast_and_full_tiers(&config.definitions)?;
    suggest_ci_setting(fast, document);
    suggest_ci_setting(full, document);

    let workspace_folder = files::relative(root, repository);
    let mut blanks = Blanks::default();
    set_tool_blanks(&mut blanks, &config.workspace, args, document);
    set_folder_blanks(&mut blanks, &workspace_folder);
    set_build_blanks(&mut blanks, config);
    set_tier_blanks(&mut blanks, &config.definitions, fast, full);

    // The path of an edit starts at the workspace's root.
    let up_to_repository = "../".repeat(workspace_folder.split_terminator('/').count());
    let path = format!("{up_to_repository}{WORKFLOW_PATH}");
    Ok(Some(Edit::create(&path, blanks.fill_in(TEMPLATE))))
}

/// The root of the git repository, or the workspace's own root if it is in none.
fn repository_root(workspace_root: &Utf8Path) -> &Utf8Path {
    workspace_root
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .unwrap_or(workspace_root)
}

/// The two tiers that get jobs of their own: `fast` or else the first, and `full` or else the last.
fn fast_and_full_tiers(definitions: &Definitions) -> Result<(&Tier, &Tier)> {
    let fast = definitions.edit_loop_tier();
    let full = definitions
        .tier("full")
        .or(definitions.tiers.last())
        .unwrap_or(fast);
    let job_names_clash = full.name == fast.name
        || FIXED_JOBS.contains(&&*fast.name)
        || FIXED_JOBS.contains(&&*full.name);
    if job_names_clash {
        let message = "the starter workflow needs a fast and a full tier";
        return Err(Error::new(ErrorKind::Usage, message).help("call them `fast` and `full`"));
    }
    Ok((fast, full))
}

fn suggest_ci_setting(tier: &Tier, document: &mut Document) {
    if tier.ci.is_none() {
        let name = &tier.name;
        let setting = workflow_ci_setting(name);
        document.line(format!(
            "For `ledger-check` to check the job, add `{setting}` to `[tiers.{name}]`."
        ));
    }
}

/// The text for each blank of the template.
#[derive(Default)]
struct Blanks {
    texts: Vec<(&'static str, String)>,
}

impl Blanks {
    fn set(&mut self, blank: &'static str, text: impl Into<String>) {
        self.texts.push((blank, text.into()));
    }

    fn fill_in(&self, template: &str) -> String {
        let mut filled = String::new();
        for template_line in template.lines() {
            let mut line = template_line.to_owned();
            for (blank, text) in &self.texts {
                line = line.replace(blank, text);
            }
            let held_only_an_empty_blank = line.is_empty() && !template_line.is_empty();
            if !held_only_an_empty_blank {
                filled += line.trim_end_matches(' ');
                filled += "\n";
            }
        }
        filled
    }
}

/// Sets how a job gets the sources, nextest and this tool.
fn set_tool_blanks(
    blanks: &mut Blanks,
    workspace: &Workspace,
    args: &Args,
    document: &mut Document,
) {
    blanks.set("@CHECKOUT@", CHECKOUT_STEPS.join("\n"));
    blanks.set("@NEXTEST@", INSTALL_NEXTEST_STEP.join("\n"));

    let xtask = workspace.packages.get("xtask");
    let xtask_embeds_tiers =
        args.xtask || xtask.is_some_and(|xtask| xtask.direct_dependencies.contains("tiers"));
    if xtask_embeds_tiers {
        blanks.set("@INSTALL@", "");
        blanks.set("@TIERS@", "cargo xtask");
    } else {
        let tiers_git = args.tiers_git.as_deref();
        blanks.set("@INSTALL@", install_tiers_step(tiers_git, document));
        blanks.set("@TIERS@", "cargo tiers");
    }
}

/// The step that installs this tool from `tiers_git`. Without that, the URL comes from a repository
/// variable, and `document` tells the user to set it.
fn install_tiers_step(tiers_git: Option<&str>, document: &mut Document) -> String {
    let url = match tiers_git {
        Some(url) => yaml_string(url),
        None => {
            document.line(
                "The workflow installs this tool from the git URL in the repository variable \
                 `TIERS_GIT`; set it on GitHub.",
            );
            "${{ vars.TIERS_GIT }}".to_owned()
        }
    };
    [
        r#"      - run: cargo install --locked --git "$TIERS_GIT" cargo-tiers"#,
        "        env:",
        &format!("          TIERS_GIT: {url}"),
    ]
    .join("\n")
}

/// Sets where the workspace is. `workspace_folder` leads there from the repository's root, and is
/// empty if the two are the same.
fn set_folder_blanks(blanks: &mut Blanks, workspace_folder: &str) {
    if workspace_folder.is_empty() {
        blanks.set("@DEFAULTS@", "");
        blanks.set("@FOLDER@", "");
    } else {
        let quoted = yaml_string(workspace_folder);
        let defaults = format!("defaults:\n  run:\n    working-directory: {quoted}\n");
        blanks.set("@DEFAULTS@", defaults);
        blanks.set("@FOLDER@", format!("{workspace_folder}/"));
    }
}

/// Sets what follows from `[settings]` and `[build]` in tiers.toml.
fn set_build_blanks(blanks: &mut Blanks, config: &Config) {
    blanks.set("@LEDGER@", &config.definitions.settings.ledger);

    let build = &config.definitions.build;
    let features = build
        .feature_flags()
        .iter()
        .map(|flag| format!(" {flag}"))
        .join("");
    blanks.set("@FEATURES@", features);

    let mut commands = Vec::from_iter(
        doctests::arguments(&config.workspace, build)
            .map(|arguments| build.shell_command(&arguments)),
    );
    for tier in &config.definitions.tiers {
        let settings = &config.definitions.settings;
        let unlisted = harnesses::of_tier(&config.workspace, settings, tier);
        for arguments in harnesses::commands(&config.workspace, settings, &tier.build, &unlisted) {
            commands.push(tier.build.shell_command(&arguments));
        }
    }
    let steps = commands
        .iter()
        .unique()
        .map(|command| format!("      - run: {command}"))
        .join("\n");
    blanks.set("@DOCTESTS@", steps);
}

/// Sets the tiers' names, and how each is run.
fn set_tier_blanks(blanks: &mut Blanks, definitions: &Definitions, fast: &Tier, full: &Tier) {
    blanks.set(
        "@RUN_FAST@",
        nextest_command(definitions, fast, &fast.profile),
    );

    let run_full = nextest_command(definitions, full, &full.matrix_profile());
    if let Some(sharding) = full.shards {
        // An empty shard must not fail its job.
        blanks.set("@RUN_FULL@", run_full + " --no-tests=pass");
        blanks.set("@MATRIX@", shard_matrix(sharding.shards));
    } else {
        blanks.set("@RUN_FULL@", run_full);
        blanks.set("@MATRIX@", "");
    }

    let nightly_steps = definitions
        .tiers
        .iter()
        .filter(|tier| tier.name != fast.name && tier.name != full.name)
        .map(|tier| nightly_step(definitions, tier))
        .join("\n");
    blanks.set("@OTHER_TIERS@", nightly_steps);

    blanks.set("@FAST_OUTPUT@", fast.github_output_name());
    blanks.set("@FULL_OUTPUT@", full.github_output_name());
    blanks.set("@FAST@", fast.name.to_string());
    blanks.set("@FULL@", full.name.to_string());
}

/// The command that runs `tier` with `profile`, or with its CI variant if `ci-profile` is set.
fn nextest_command(definitions: &Definitions, tier: &Tier, profile: &str) -> String {
    if definitions.has_ci_variants(tier) {
        tier.command(&ci_variant_of(profile), &[])
    } else {
        tier.command(profile, &[])
    }
}

fn shard_matrix(shards: usize) -> String {
    [
        "    strategy:",
        "      fail-fast: false",
        "      matrix:",
        &format!("        shard: [{}]", (1..=shards).join(", ")),
    ]
    .join("\n")
}

/// The step that runs `tier` even if an earlier step has failed.
fn nightly_step(definitions: &Definitions, tier: &Tier) -> String {
    let command = nextest_command(definitions, tier, &tier.profile);
    [
        "      - if: ${{ !cancelled() }}",
        &format!("        run: {command}"),
    ]
    .join("\n")
}

/// `text` in quotes. A JSON string is also a YAML string.
fn yaml_string(text: &str) -> String {
    json!(text).to_string()
}
