//! The tools, and the command line that each stands for. None takes a path or a free flag.

use std::sync::LazyLock;

use rmcp::{model, model::ToolAnnotations};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::output_schema::output_schema;

pub struct Tool {
    pub definition: model::Tool,
    pub plan: Box<dyn Fn(Value) -> Result<Plan, String> + Send + Sync>,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub commands: Vec<Vec<String>>,
    /// How many of the result's `tests` to skip.
    pub offset: usize,
    pub keeps_log: bool,
}

/// Text from the client. It cannot start with a dash, so no program can take it for a flag.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct Word(String);

impl TryFrom<String> for Word {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with('-') {
            Err("a value cannot start with `-`")
        } else {
            Ok(Self(text))
        }
    }
}

macro_rules! arguments {
    ($($item:item)*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        $item
    )*};
}

arguments! {
    struct Nothing {}

    struct List {
        /// A tier, or a marker expression such as `slow and not network`. The default is `all`.
        selection: Option<Word>,
        /// How many ids to skip, to read past a result that was cut.
        #[serde(default)]
        offset: usize,
    }

    struct Explain {
        /// A test id, a test name, or a part of one.
        test: Word,
    }

    struct Check {
        /// Also ask nextest what each profile selects, at one more listing a profile.
        #[serde(default)]
        deep: bool,
    }

    struct Report {
        /// Marker expressions to weigh beside the tiers.
        #[serde(default)]
        select: Vec<Word>,
        /// A git revision: also say which tests changed tier since.
        base: Option<Word>,
    }

    struct Pick {
        /// A git revision. The default is the main branch.
        base: Option<Word>,
    }

    struct Suggest {
        /// Make the change.
        #[serde(default)]
        apply: bool,
    }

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

    struct Update {
        /// Say what would change, and write nothing.
        #[serde(default)]
        dry_run: bool,
    }
}

fn command(verb: &str, words: impl IntoIterator<Item = Option<String>>) -> Plan {
    Plan {
        commands: vec![
            std::iter::once(verb.to_owned())
                .chain(words.into_iter().flatten())
                .collect(),
        ],
        ..Plan::default()
    }
}

fn switch(name: &str, on: bool) -> Option<String> {
    on.then(|| format!("--{name}"))
}

fn option(name: &str, value: Option<Word>) -> Option<String> {
    value.map(|value| format!("--{name}={}", value.0))
}

fn tool<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    commands: &[&str],
    read_only: bool,
    description: &'static str,
    plan: fn(A) -> Plan,
) -> Tool {
    let schema = schemars::schema_for!(A)
        .as_object()
        .cloned()
        .unwrap_or_default();
    // MCP calls a tool destructive unless it only adds. Ours rewrite files, or run tests that may.
    let annotations = ToolAnnotations::new()
        .read_only(read_only)
        .destructive(!read_only);
    Tool {
        definition: model::Tool::new(name, description, schema)
            .with_raw_output_schema(output_schema(commands).into())
            .with_annotations(annotations),
        plan: Box::new(move |arguments| {
            serde_json::from_value(arguments)
                .map(plan)
                .map_err(|error| format!("invalid arguments: {error}"))
        }),
    }
}

/// Working out the schemas takes a few milliseconds, so it is done only once.
pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(all);

fn all() -> Vec<Tool> {
    vec![
        tool(
            "status",
            &["markers", "ledger-check"],
            true,
            "Read this first. Cost: builds the tests if they are stale; runs no tests; writes no \
             tracked files. Returns the markers, the tiers with their budgets, times and ages, \
             and the guard's findings (drift).",
            |Nothing {}| Plan {
                commands: vec![
                    vec!["markers".into(), "--recorded".into()],
                    vec!["ledger-check".into()],
                ],
                ..Plan::default()
            },
        ),
        tool(
            "list",
            &["list"],
            true,
            "The tests of a tier or a marker expression. Cost: builds the tests if they are \
             stale; runs no tests; writes no tracked files. Returns up to 200 test ids, and how \
             many more there are.",
            |List { selection, offset }| Plan {
                offset,
                ..command("list", [selection.map(|word| word.0)])
            },
        ),
        tool(
            "explain",
            &["explain"],
            true,
            "Why one test is where it is. Cost: builds the tests if they are stale; runs no \
             tests; writes no tracked files. Returns its markers with the selectors that gave \
             them, its tiers and shards, its cost and its observed effects.",
            |Explain { test }| command("explain", [Some(test.0)]),
        ),
        tool(
            "check",
            &["ledger-check"],
            true,
            "The guard. Cost: builds the tests if they are stale; runs no tests; writes no \
             tracked files. Returns findings, each with its tests and its fix; `exit` is 1 if any \
             is denied.",
            |Check { deep }| command("ledger-check", [switch("deep", deep)]),
        ),
        tool(
            "report",
            &["report"],
            true,
            "Where the test time goes. Cost: builds nothing; runs no tests; writes no files. \
             Returns tests, seconds and share for each tier, marker and selection, and the \
             slowest tests, modules and binaries.",
            |Report { select, base }| {
                command(
                    "report",
                    select
                        .into_iter()
                        .map(|word| option("select", Some(word)))
                        .chain([option("base", base)]),
                )
            },
        ),
        tool(
            "pick",
            &["pick"],
            true,
            "Which tiers the present change calls for. Cost: builds nothing; runs no tests; \
             writes no tracked files. Returns the tiers to run, and the reason for each.",
            |Pick { base }| command("pick", [option("base", base)]),
        ),
        tool(
            "suggest",
            &["suggest"],
            false,
            "The smallest marker change that meets the budgets. Cost: builds the tests if they \
             are stale; runs no tests; with `apply`, writes tiers.toml, the ledger and the \
             generated files. Returns the additions with evidence, and projected times.",
            |Suggest { apply }| command("suggest", [switch("apply", apply)]),
        ),
        tool(
            "run",
            &["run"],
            false,
            "Run a tier or a marker expression. Cost: builds what the selection needs; runs \
             tests, for as long as `status` says the tier takes; writes no tracked files, though \
             tests may. Returns nextest's exit code, the failed tests and the end of the log.",
            |Run {
                 selection,
                 names,
                 packages,
                 last_failed,
                 changed,
             }| {
                let packages = packages
                    .into_iter()
                    .map(|name| option("package", Some(name)));
                let words = [selection]
                    .into_iter()
                    .chain(names)
                    .map(|word| Some(word.0));
                Plan {
                    keeps_log: true,
                    ..command(
                        "run",
                        words.chain(packages).chain([
                            switch("last-failed", last_failed),
                            option("changed", changed),
                        ]),
                    )
                }
            },
        ),
        tool(
            "update",
            &["ledger-update"],
            false,
            "Record today's tests. Cost: builds the tests if they are stale; runs no tests; \
             writes the ledger and the generated files. Returns the tests that were added, \
             removed and moved, and the findings that remain.",
            |Update { dry_run }| command("ledger-update", [switch("dry-run", dry_run)]),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_description_states_its_cost_and_its_result() {
        for tool in all() {
            let description = tool.definition.description.unwrap_or_default();
            let cost = description
                .split_once("Cost: ")
                .and_then(|(_, rest)| rest.split_once(". Returns "))
                .map(|(cost, _)| cost);
            assert!(
                cost.is_some_and(|cost| ["builds", "runs", "writes"]
                    .iter()
                    .all(|verb| cost.contains(verb))),
                "{}",
                tool.definition.name
            );
        }
    }

    #[test]
    fn no_argument_can_become_a_flag() {
        let plan = |name: &str, arguments| {
            (all()
                .into_iter()
                .find(|tool| tool.definition.name == name)
                .unwrap()
                .plan)(arguments)
        };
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
            assert!(plan(name, arguments.clone()).is_err(), "{arguments}");
        }
        assert_eq!(
            plan("run", json!({ "selection": "a or b", "changed": "x --y" }))
                .unwrap()
                .commands,
            [["run", "a or b", "--changed=x --y"]]
        );
    }

    #[test]
    fn tools_that_can_rewrite_files_are_called_destructive() {
        let mut destructive = Vec::new();
        for tool in all() {
            if tool.definition.annotations.unwrap().destructive_hint == Some(true) {
                destructive.push(tool.definition.name);
            }
        }
        assert_eq!(destructive, ["suggest", "run", "update"]);
    }
}
