//! Every command through every interface, and how its cost grows with the suite.

use std::time::Instant;

use serde_json::{Value, json};
use tiers_scenario::{mcp::Client, repository};

use super::timer::{Sample, Timer, median};
use crate::Result;

/// What a generated workspace needs for the cases that run tests: a tier of one test.
pub fn tier_of_one(id: &str) -> String {
    format!("\n[markers.one]\ntests = [{id:?}]\n\n[tiers.one]\nselect = 'one'\n")
}

struct Case {
    name: &'static str,
    /// It calls the program as `tiers`.
    script: String,
    tool: Option<(&'static str, Value)>,
}

/// `may_write` is for generated workspaces only.
fn cases(timer: &Timer<'_>, may_write: bool) -> Result<Vec<Case>> {
    let case = |name, words: &str, tool| Case {
        name,
        script: format!("tiers {name} {words}"),
        tool,
    };
    let inside = |path| format!("'{}'", timer.folder.join(path).display());
    let plain = |tool| Some((tool, json!({})));
    let ids = timer.stdout("cargo tiers list --recorded")?;
    let test = ids
        .lines()
        .find(|id| !id.contains('\''))
        .ok_or("the workspace has no test")?;
    let mut cases = vec![
        case("ledger-check", "", plain("check")),
        case(
            "ledger-check --deep",
            "",
            Some(("check", json!({ "deep": true }))),
        ),
        case(
            "ledger-update --dry-run",
            "",
            Some(("update", json!({ "dry_run": true }))),
        ),
        case("render --check", "", None),
        case("report", "", plain("report")),
        case("report --html", &inside("target/bench.html"), None),
        case("pick", "", plain("pick")),
        case("list", "", plain("list")),
        case("markers", "", None),
        case(
            "explain",
            &format!("'{test}'"),
            Some(("explain", json!({ "test": test }))),
        ),
        case("suggest", "", plain("suggest")),
    ];
    if may_write {
        let mut init = case("init", "", None);
        init.script = format!(
            "mkdir aside && mv .config ledger Justfile aside && {} && \
             rm -r .config ledger Justfile && mv aside/.config aside/* . && rmdir aside",
            init.script
        );
        cases.extend([
            case("ledger-update", "", plain("update")),
            case("render", "", None),
            case("measure full --from", &inside("junit.xml"), None),
            case("measure one", "--label bench --force", None),
            case("run one", "", Some(("run", json!({ "selection": "one" })))),
            init,
        ]);
        cases.extend(cfg!(target_os = "linux").then(|| case("audit one", "", None)));
    }
    Ok(cases)
}

/// One run through each interface.
struct Round {
    installed: Sample,
    xtask: f64,
    mcp: Option<f64>,
}

fn round(timer: &Timer<'_>, client: &mut Client, case: &Case) -> Result<Round> {
    let through =
        |program: &str| timer.sample(&format!("tiers() {{ {program}; }}; {}", case.script));
    // Called from the workspace's folder, cargo would build our xtask with that workspace's config.
    let xtask = format!(
        "(cd '{}' && cargo xtask \"$@\" --manifest-path '{}')",
        repository().display(),
        timer.folder.join("Cargo.toml").display()
    );
    let (installed, xtask) = (through("cargo tiers \"$@\"")?, through(&xtask)?.seconds);
    let mcp = case.tool.clone().map(|(tool, arguments)| {
        let started = Instant::now();
        client
            .call(tool, arguments)
            .map(|_| started.elapsed().as_secs_f64())
    });
    Ok(Round {
        installed,
        xtask,
        mcp: mcp.transpose()?,
    })
}

/// One table a workspace. From the second on, each is also set against the one before it.
pub fn tables(workspaces: &[(String, Timer<'_>)], may_write: bool) -> Result {
    let mut sessions = Vec::new();
    for (_, timer) in workspaces {
        let client = Client::connect(&mut timer.shell("exec cargo tiers mcp"))?;
        sessions.push((timer, client, cases(timer, may_write)?));
    }
    let mut lines = vec![Vec::new(); workspaces.len()];
    let Some((pairs, count)) = sessions
        .first()
        .map(|(timer, _, all)| (timer.pairs, all.len()))
    else {
        return Ok(());
    };
    for case in 0..count {
        let mut rounds: Vec<Vec<Round>> = sessions.iter().map(|_| Vec::new()).collect();
        // The first round warms up, and is not counted.
        for number in 0..=pairs {
            for ((timer, client, cases), own) in sessions.iter_mut().zip(&mut rounds) {
                own.extend(Some(round(timer, client, &cases[case])?).filter(|_| number > 0));
            }
        }
        for (at, own) in lines.iter_mut().enumerate() {
            let smaller = rounds[..at].last().map(Vec::as_slice);
            own.push(line(sessions[at].2[case].name, &rounds[at], smaller));
        }
    }
    for ((name, _), lines) in workspaces.iter().zip(lines) {
        println!("\n{name:<25} seconds     MiB  xtask ×    MCP ×   time ×  memory ×");
        lines.iter().for_each(|line| println!("{line}"));
    }
    Ok(())
}

fn line(name: &str, rounds: &[Round], smaller: Option<&[Round]>) -> String {
    let of = |figure: fn(&Round) -> Option<f64>| {
        rounds.iter().map(figure).collect::<Option<_>>().map(median)
    };
    let growth = |figure: fn(Sample) -> f64| {
        let pairs = rounds.iter().zip(smaller?);
        Some(median(
            pairs
                .map(|(a, b)| figure(a.installed) / figure(b.installed))
                .collect(),
        ))
    };
    let cells = [
        (of(|own| Some(own.installed.seconds)), 3),
        (of(|own| Some(own.installed.peak_mib)), 0),
        (of(|own| Some(own.xtask / own.installed.seconds)), 2),
        (of(|own| Some(own.mcp? / own.installed.seconds)), 2),
        (growth(|own| own.seconds), 1),
        (growth(|own| own.peak_mib), 1),
    ];
    let cell = |(figure, digits): (Option<f64>, usize)| {
        figure.map_or(format!("{:>9}", "-"), |figure| {
            format!("{figure:>9.digits$}")
        })
    };
    format!("{name:<24}{}", cells.map(cell).concat())
}
