//! Times every command through `cargo tiers`, `cargo xtask` and MCP, and shows how its cost grows
//! with the suite.

use std::time::Instant;

use serde_json::{Value, json};
use tiers_scenario::{mcp::Client, repository};

use super::timer::{Sample, Timer, median};
use crate::Result;

/// The definition of the tier `one`, which holds only the test `id`. A generated workspace needs it
/// for the cases that run tests.
pub fn tier_of_one(id: &str) -> String {
    format!("\n[markers.one]\ntests = [{id:?}]\n\n[tiers.one]\nselect = 'one'\n")
}

/// One command to time, which is one row of a table.
struct Case {
    /// The start of the command, which is also the label of the row.
    name: &'static str,
    /// A shell script that calls the program as `tiers`.
    script: String,
    /// The name and the arguments of the MCP tool that does the same, if there is one.
    tool: Option<(&'static str, Value)>,
}

impl Case {
    fn new(name: &'static str) -> Self {
        Self::with_arguments(name, "")
    }

    /// A case with arguments that its label leaves out.
    fn with_arguments(name: &'static str, arguments: &str) -> Self {
        Self {
            name,
            script: format!("tiers {name} {arguments}"),
            tool: None,
        }
    }

    fn and_tool(mut self, tool: &'static str, arguments: Value) -> Self {
        self.tool = Some((tool, arguments));
        self
    }
}

fn cases(timer: &Timer) -> Result<Vec<Case>> {
    let mut cases = read_only_cases(timer)?;
    if timer.is_generated {
        cases.extend(cases_for_generated_workspace(timer));
    }
    Ok(cases)
}

fn read_only_cases(timer: &Timer) -> Result<Vec<Case>> {
    // The id goes between single quotes, so it must have none.
    let ids = timer.stdout("cargo tiers list --recorded")?;
    let test = ids
        .lines()
        .find(|id| !id.contains('\''))
        .ok_or("the workspace has no test")?;

    Ok(vec![
        Case::new("ledger-check").and_tool("check", json!({})),
        Case::new("ledger-check --deep").and_tool("check", json!({ "deep": true })),
        Case::new("ledger-update --dry-run").and_tool("update", json!({ "dry_run": true })),
        Case::new("render --check"),
        Case::new("report").and_tool("report", json!({})),
        Case::with_arguments("report --html", &quoted_path(timer, "target/bench.html")),
        Case::new("pick").and_tool("pick", json!({})),
        Case::new("list").and_tool("list", json!({})),
        Case::new("markers"),
        Case::new("doctor").and_tool("doctor", json!({})),
        Case::with_arguments("explain", &format!("'{test}'"))
            .and_tool("explain", json!({ "test": test })),
        Case::new("suggest").and_tool("suggest", json!({})),
    ])
}

/// The cases that write tracked files, or need the tier `one`.
fn cases_for_generated_workspace(timer: &Timer) -> Vec<Case> {
    // `init` needs a workspace without our files, and the cases after it need them back.
    let mut init = Case::new("init");
    init.script = format!(
        "mkdir aside && mv .config ledger Justfile aside && {} && \
         rm -r .config ledger Justfile && mv aside/.config aside/* . && rmdir aside",
        init.script
    );

    let mut cases = vec![
        Case::new("ledger-update").and_tool("update", json!({})),
        Case::new("render"),
        Case::with_arguments("measure full --from", &quoted_path(timer, "junit.xml")),
        Case::with_arguments("measure one", "--label bench --force"),
        Case::new("run one").and_tool("run", json!({ "selection": "one" })),
        init,
    ];
    if cfg!(target_os = "linux") {
        cases.push(Case::new("audit one"));
    }
    cases
}

/// The absolute path of a file in the workspace, quoted for the shell.
fn quoted_path(timer: &Timer, path: &str) -> String {
    format!("'{}'", timer.folder.join(path).display())
}

/// One run of a case through each interface.
struct Round {
    /// The run through `cargo tiers`.
    installed: Sample,
    xtask_seconds: f64,
    /// This is `None` if the case has no tool.
    mcp_seconds: Option<f64>,
}

/// A workspace, with a running MCP server and the table that is being filled in.
struct Session<'a> {
    timer: &'a Timer,
    client: Client,
    /// Every session has the same cases, in the same order, but with paths and ids of its own.
    cases: Vec<Case>,
    rows: Vec<String>,
}

impl<'a> Session<'a> {
    fn start(timer: &'a Timer) -> Result<Self> {
        Ok(Self {
            timer,
            client: Client::connect(&mut timer.shell("exec cargo tiers mcp"))?,
            cases: cases(timer)?,
            rows: Vec::new(),
        })
    }

    fn run_round(&mut self, case_index: usize) -> Result<Round> {
        let case = &self.cases[case_index];
        // From the workspace's folder, cargo would build our xtask with that workspace's config.
        let xtask = format!(
            "(cd '{}' && cargo xtask \"$@\" --manifest-path {})",
            repository().display(),
            quoted_path(self.timer, "Cargo.toml")
        );
        let installed = sample_through(self.timer, "cargo tiers \"$@\"", case)?;
        let xtask_seconds = sample_through(self.timer, &xtask, case)?.seconds;

        let mut mcp_seconds = None;
        if let Some((tool, arguments)) = case.tool.clone() {
            let started = Instant::now();
            let _result = self.client.call(tool, arguments)?;
            mcp_seconds = Some(started.elapsed().as_secs_f64());
        }
        Ok(Round {
            installed,
            xtask_seconds,
            mcp_seconds,
        })
    }
}

/// Runs the script of `case`, with `tiers` as a shell function whose body is `interface`.
fn sample_through(timer: &Timer, interface: &str, case: &Case) -> Result<Sample> {
    timer.sample(&format!("tiers() {{ {interface}; }}; {}", case.script))
}

/// Prints a table for each workspace. From the second on, each is also set against the one before.
pub fn print_tables(timers: &[Timer]) -> Result {
    let mut sessions = Vec::new();
    for timer in timers {
        sessions.push(Session::start(timer)?);
    }
    let Some(first_session) = sessions.first() else {
        return Ok(());
    };
    let round_count = first_session.timer.pairs;
    let case_count = first_session.cases.len();

    for case_index in 0..case_count {
        let rounds_by_session = run_rounds(&mut sessions, case_index, round_count)?;
        let mut previous_rounds = None;
        for (session, rounds) in sessions.iter_mut().zip(&rounds_by_session) {
            let name = session.cases[case_index].name;
            session.rows.push(row(name, rounds, previous_rounds));
            previous_rounds = Some(rounds.as_slice());
        }
    }

    for session in &sessions {
        let name = &session.timer.workspace_name;
        println!("\n{name:<25} seconds     MiB  xtask ×    MCP ×   time ×  memory ×");
        for row in &session.rows {
            println!("{row}");
        }
    }
    Ok(())
}

/// The rounds of one case in each session. The sessions take turns, so that their rounds pair up.
fn run_rounds(
    sessions: &mut [Session<'_>],
    case_index: usize,
    round_count: u8,
) -> Result<Vec<Vec<Round>>> {
    // The first round warms up, and is not counted.
    let mut rounds_by_session = Vec::new();
    for session in sessions.iter_mut() {
        session.run_round(case_index)?;
        rounds_by_session.push(Vec::new());
    }

    for _ in 0..round_count {
        for (session, rounds) in sessions.iter_mut().zip(&mut rounds_by_session) {
            rounds.push(session.run_round(case_index)?);
        }
    }
    Ok(rounds_by_session)
}

/// The row of one case. `previous_rounds` are those of the same case in the workspace before.
fn row(name: &str, rounds: &[Round], previous_rounds: Option<&[Round]>) -> String {
    let seconds = median_of(rounds, |round| Some(round.installed.seconds));
    let peak_mib = median_of(rounds, |round| Some(round.installed.peak_mib));
    let xtask_ratio = median_of(rounds, |round| {
        Some(round.xtask_seconds / round.installed.seconds)
    });
    let mcp_ratio = median_of(rounds, |round| {
        Some(round.mcp_seconds? / round.installed.seconds)
    });
    let time_growth = growth(rounds, previous_rounds, |sample| sample.seconds);
    let memory_growth = growth(rounds, previous_rounds, |sample| sample.peak_mib);

    let cells = [
        cell(seconds, 3),
        cell(peak_mib, 0),
        cell(xtask_ratio, 2),
        cell(mcp_ratio, 2),
        cell(time_growth, 1),
        cell(memory_growth, 1),
    ];
    format!("{name:<24}{}", cells.concat())
}

/// The median of `figure` over `rounds`, or `None` if a round does not have it.
fn median_of(rounds: &[Round], figure: fn(&Round) -> Option<f64>) -> Option<f64> {
    let figures: Option<Vec<f64>> = rounds.iter().map(figure).collect();
    figures.map(median)
}

/// The median ratio of `figure` through `cargo tiers` to the same in the workspace before.
fn growth(
    rounds: &[Round],
    previous_rounds: Option<&[Round]>,
    figure: fn(Sample) -> f64,
) -> Option<f64> {
    let ratios = rounds
        .iter()
        .zip(previous_rounds?)
        .map(|(round, previous)| figure(round.installed) / figure(previous.installed));
    Some(median(ratios))
}

fn cell(figure: Option<f64>, decimals: usize) -> String {
    match figure {
        Some(figure) => format!("{figure:>9.decimals$}"),
        None => format!("{:>9}", "-"),
    }
}
