//! The tools, and the command lines that they stand for. None takes a path or a free flag.
//!
//! Each tool is a struct of its arguments, followed by its [`Declaration`]. Clients see the name
//! and the doc comments of that struct, in the tool's input schema.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    declaration::{Declaration, Effect, Tool},
    plan::Word,
};

/// Every tool, in the order in which clients see them. Working out the schemas takes a few
/// milliseconds, so it is done only once.
pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        STATUS.into_tool(),
        LIST.into_tool(),
        EXPLAIN.into_tool(),
        CHECK.into_tool(),
        DOCTOR.into_tool(),
        REPORT.into_tool(),
        PICK.into_tool(),
        SUGGEST.into_tool(),
        RUN.into_tool(),
        UPDATE.into_tool(),
    ]
});

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.definition.name == name)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

const STATUS: Declaration<Nothing> = Declaration {
    name: "status",
    description: "\
        Read this first. Cost: builds the tests if they are stale; runs no tests; writes no \
        tracked files. Returns the markers, the tiers with their budgets, times and ages, \
        and the findings of `check`.",
    effect: Effect::ReadOnly,
    commands: &["markers --recorded", "ledger-check"],
    complete_plan: |_, _| {},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// A tier, or a marker expression such as `slow and not network`. The default is `all`.
    selection: Option<Word>,
    /// How many ids to skip, to read past a result that was cut.
    #[serde(default)]
    offset: usize,
}

const LIST: Declaration<List> = Declaration {
    name: "list",
    description: "\
        The tests of a tier or a marker expression. Cost: builds the tests if they are \
        stale; runs no tests; writes no tracked files. Returns up to 200 test ids, and how \
        many more there are.",
    effect: Effect::ReadOnly,
    commands: &["list"],
    complete_plan: |plan, list| {
        plan.add_values(list.selection);
        plan.tests_to_skip = list.offset;
    },
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Explain {
    /// A test id, a test name, or a part of one.
    test: Word,
}

const EXPLAIN: Declaration<Explain> = Declaration {
    name: "explain",
    description: "\
        Why a test has its markers and tiers. Cost: builds the tests if they are stale; runs no \
        tests; writes no tracked files. Returns its markers with the selectors that gave \
        them, its tiers and shards, its cost and its observed effects.",
    effect: Effect::ReadOnly,
    commands: &["explain"],
    complete_plan: |plan, explain| plan.add_value(explain.test),
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Check {
    /// Also ask nextest what each profile selects, at one more listing a profile.
    #[serde(default)]
    deep: bool,
}

const CHECK: Declaration<Check> = Declaration {
    name: "check",
    description: "\
        Checks that the workspace matches the ledger. Cost: builds the tests if they are stale; \
        runs no tests; writes no \
        tracked files. Returns findings, each with its tests and its fix; `exit` is 1 if any \
        is denied.",
    effect: Effect::ReadOnly,
    commands: &["ledger-check"],
    complete_plan: |plan, check| plan.add_switch("deep", check.deep),
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Doctor {
    /// Build the tests with all features. Only for a workspace that has no tiers.toml.
    #[serde(default)]
    all_features: bool,
}

const DOCTOR: Declaration<Doctor> = Declaration {
    name: "doctor",
    description: "\
        Finds the tests that run nowhere and the nextest filters that match nothing. Works \
        without tiers.toml. Cost: builds the tests if they are stale; runs no tests, except a \
        harness that ignores `--list`; writes no tracked files. Returns findings, each with its \
        tests and its fix, and the next step.",
    effect: Effect::ReadOnly,
    commands: &["doctor"],
    complete_plan: |plan, doctor| plan.add_switch("all-features", doctor.all_features),
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Report {
    /// Marker expressions to report on, beside the tiers.
    #[serde(default)]
    select: Vec<Word>,
    /// A git revision: also say which tests changed tier since.
    base: Option<Word>,
}

const REPORT: Declaration<Report> = Declaration {
    name: "report",
    description: "\
        Where the test time goes. Cost: builds nothing; runs no tests; writes no files. \
        Returns tests, seconds and share for each tier, marker and selection, and the \
        slowest tests, modules and binaries.",
    effect: Effect::ReadOnly,
    commands: &["report"],
    complete_plan: |plan, report| {
        plan.add_option("select", report.select);
        plan.add_option("base", report.base);
    },
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pick {
    /// A git revision. The default is the main branch.
    base: Option<Word>,
}

const PICK: Declaration<Pick> = Declaration {
    name: "pick",
    description: "\
        Which tiers need to run after the current changes. Cost: builds nothing; runs no tests; \
        writes no tracked files. Returns the tiers to run, and the reason for each.",
    effect: Effect::ReadOnly,
    commands: &["pick"],
    complete_plan: |plan, pick| plan.add_option("base", pick.base),
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Suggest {
    /// Make the change.
    #[serde(default)]
    apply: bool,
}

const SUGGEST: Declaration<Suggest> = Declaration {
    name: "suggest",
    description: "\
        The smallest marker change that meets the budgets. Cost: builds the tests if they \
        are stale; runs no tests; with `apply`, writes tiers.toml, the ledger and the \
        generated files. Returns the additions with evidence, and projected times.",
    effect: Effect::Destructive,
    commands: &["suggest"],
    complete_plan: |plan, suggest| plan.add_switch("apply", suggest.apply),
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Run {
    /// A tier or a marker expression.
    selection: Word,
    /// Only tests whose names contain one of these.
    #[serde(default)]
    names: Vec<Word>,
    /// Only the tests of these packages.
    #[serde(default)]
    packages: Vec<Word>,
    /// Only the tests that failed when they last ran.
    #[serde(default)]
    last_failed: bool,
    /// A git revision: only the packages that changes since then can affect.
    changed: Option<Word>,
}

const RUN: Declaration<Run> = Declaration {
    name: "run",
    description: "\
        Run a tier or a marker expression. Cost: builds what the selection needs; runs \
        tests, for as long as `status` says the tier takes; writes no tracked files, though \
        tests may. Returns nextest's exit code, the failed tests and the end of the log.",
    effect: Effect::Destructive,
    commands: &["run"],
    complete_plan: |plan, run| {
        plan.add_value(run.selection);
        plan.add_values(run.names);
        plan.add_option("package", run.packages);
        plan.add_switch("last-failed", run.last_failed);
        plan.add_option("changed", run.changed);
        plan.returns_log = true;
    },
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Update {
    /// Show what would change, and write nothing.
    #[serde(default)]
    dry_run: bool,
}

const UPDATE: Declaration<Update> = Declaration {
    name: "update",
    description: "\
        Records the current tests in the ledger. Cost: builds the tests if they are stale; runs \
        no tests; \
        writes the ledger and the generated files. Returns the tests that were added, \
        removed and moved, and the findings that remain.",
    effect: Effect::Destructive,
    commands: &["ledger-update"],
    complete_plan: |plan, update| plan.add_switch("dry-run", update.dry_run),
};

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The part of a description between `Cost: ` and `. Returns `.
    fn stated_cost(description: &str) -> Option<&str> {
        let (_, after_label) = description.split_once("Cost: ")?;
        let (cost, _) = after_label.split_once(". Returns ")?;
        Some(cost)
    }

    #[test]
    fn every_description_states_its_cost_and_its_result() {
        for tool in TOOLS.iter() {
            let name = &tool.definition.name;
            let description = tool.definition.description.as_deref().unwrap_or_default();
            let Some(cost) = stated_cost(description) else {
                panic!("`{name}` does not state its cost and then its result");
            };
            for verb in ["builds", "runs", "writes"] {
                assert!(cost.contains(verb), "`{name}` does not say what it {verb}");
            }
        }
    }

    #[test]
    fn no_argument_can_become_a_flag() {
        for (name, arguments) in [
            (
                "run",
                json!({ "selection": "--manifest-path=/x/Cargo.toml" }),
            ),
            (
                "run",
                json!({ "selection": "fast", "names": ["--", "--config=x"] }),
            ),
            ("run", json!({ "selection": "fast", "passed": ["x"] })),
            ("pick", json!({ "base": "--output=x" })),
            ("report", json!({ "html": "/tmp/x" })),
        ] {
            let plan = find(name).unwrap().plan(arguments.clone());
            assert!(plan.is_err(), "{arguments}");
        }

        let with_spaces = json!({ "selection": "a or b", "changed": "x --y" });
        let plan = find("run").unwrap().plan(with_spaces).unwrap();
        assert_eq!(plan.command_lines, [["run", "a or b", "--changed=x --y"]]);
    }

    #[test]
    fn tools_that_can_rewrite_files_are_called_destructive() {
        let mut destructive = Vec::new();
        for tool in TOOLS.iter() {
            let annotations = tool.definition.annotations.as_ref().unwrap();
            if annotations.destructive_hint == Some(true) {
                destructive.push(tool.definition.name.clone());
            }
        }
        assert_eq!(destructive, ["suggest", "run", "update"]);
    }
}
