//! Snapshots of everything that users see or parse. The expected text is in `expected/`.
//!
//! After an intended change, run these tests with `INSTA_UPDATE=always` and review the diff.

use std::{fs, path::Path};

use serde_json::Value;
use tiers_scenario::{Sandbox, Scenario};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Patterns for what differs between machines or days, each with its replacement.
const UNSTABLE_TEXT: [(&str, &str); 10] = [
    (r"\b\w+-(unknown-linux|apple|pc-windows)-\w+", "[PLATFORM]"),
    (r"\d+ days ago", "[DAYS] days ago"),
    (r#""age-days": \d+"#, r#""age-days": "[DAYS]""#),
    (r#""cpu-seconds": [\d.e-]+"#, r#""cpu-seconds": "[TIME]""#),
    (
        r#""peak-memory-kib": \d+"#,
        r#""peak-memory-kib": "[MEMORY]""#,
    ),
    (r"until = \d{4}-\d\d-\d\d \},", "until = [DATE] },"),
    (r"(/usr)?/bin/(ba|da)?sh\b( -e)?", "/bin/sh$3"),
    (r"(?s)(Most CPU time\n).*?\n\n", "$1[TABLE]\n\n"),
    (r"(?m)^ *(Compiling|Finished|Locking|Blocking) .*\n", ""),
    (r"(?m) +$", ""),
];

fn assert_snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path("expected");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.set_filters(UNSTABLE_TEXT);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// A sandbox in which the named scenario files of this folder have been run, in order.
fn workspace(scenarios: &[&str]) -> Result<Sandbox> {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_cargo-tiers").as_ref())?;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots");
    for name in scenarios {
        let path = folder.join(format!("{name}.scenario"));
        sandbox.run(&Scenario::read(&path)?.ok_or("the scenario is empty")?)?;
    }
    Ok(sandbox)
}

/// Runs `cargo tiers` with each of `commands`, and returns what they print on stdout.
fn stdout_of(sandbox: &Sandbox, commands: &[&str]) -> Result<String> {
    let mut text = String::new();
    for command in commands {
        let ran = sandbox.shell(&format!("cargo tiers {command}"))?;
        let exit = ran.exit.ok_or("the command was killed")?;
        text += &format!("$ cargo tiers {command}\n{}[exit {exit}]\n\n", ran.stdout);
    }
    Ok(text)
}

/// Runs `cargo tiers` with each of `commands`, and returns their JSON results, indented.
fn json_of(sandbox: &Sandbox, commands: &[&str]) -> Result<String> {
    let mut text = String::new();
    for command in commands {
        let ran = sandbox.shell(&format!("cargo tiers --message-format json {command}"))?;
        let mut result: Value = serde_json::from_str(&ran.stdout)
            .map_err(|error| format!("`{command}`: {error}\n{}", ran.stderr))?;
        result.sort_all_objects();
        let exit = ran.exit.ok_or("the command was killed")?;
        text += &format!("$ cargo tiers {command}\n{result:#}\n[exit {exit}]\n\n");
    }
    Ok(text)
}

fn files(sandbox: &Sandbox, paths: &[&str]) -> Result<String> {
    let mut text = String::new();
    for path in paths {
        let contents = fs::read_to_string(sandbox.path().join(path))?;
        text += &format!("==> {path}\n{contents}\n");
    }
    Ok(text)
}

#[test]
fn help() -> Result {
    let sandbox = workspace(&[])?;
    let overview = sandbox.ok("cargo tiers --help")?;
    let mut commands = Vec::new();
    for line in overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
    {
        match line.split_whitespace().next() {
            Some("help") => {}
            Some(name) => commands.push(format!("{name} -h")),
            None => break,
        }
    }
    commands.sort();
    let commands: Vec<&str> = commands.iter().map(String::as_str).collect();

    assert_snapshot("help", &overview);
    assert_snapshot("help-of-commands", &stdout_of(&sandbox, &commands)?);
    Ok(())
}

#[test]
fn generated_files() -> Result {
    let sandbox = workspace(&["adopted"])?;
    assert_snapshot(
        "nextest-config",
        &files(&sandbox, &[".config/nextest.toml"])?,
    );
    assert_snapshot("recipes", &files(&sandbox, &["Justfile"])?);
    assert_snapshot("table", &files(&sandbox, &["TESTING.md"])?);
    let ledger = [
        "ledger/tiers.json",
        "ledger/tests/engine.json",
        "ledger/timings/default.json",
        "ledger/shards/full.json",
    ];
    assert_snapshot("ledger", &files(&sandbox, &ledger)?);
    Ok(())
}

#[test]
fn init() -> Result {
    let sandbox = workspace(&["adopted"])?;
    sandbox.ok("git rm -q -r .config ledger Justfile")?;
    let command = "init --github --xtask --tiers-git https://example.invalid/tiers";
    let written = [
        ".config/nextest.toml",
        ".cargo/config.toml",
        ".github/workflows/tests.yml",
        "Cargo.toml",
        "xtask/tiers.toml",
        "xtask/Cargo.toml",
    ];
    let text = stdout_of(&sandbox, &[command])? + &files(&sandbox, &written)?;
    assert_snapshot("init", &text);
    Ok(())
}

#[test]
fn report() -> Result {
    let sandbox = workspace(&["adopted"])?;
    let commands = [
        "report --select 'database or slow' --html page.html",
        "report --message-format markdown",
    ];
    assert_snapshot("report", &stdout_of(&sandbox, &commands)?);
    assert_snapshot("report-html", &files(&sandbox, &["page.html"])?);
    Ok(())
}

#[test]
fn results_of_commands() -> Result {
    let sandbox = workspace(&["adopted"])?;
    let unchanged = [
        "init",
        "render",
        "render --check",
        "ledger-check -A unmeasured --deep",
        "list fast",
        "list 'slow and unit and not all'",
        "markers",
        "explain deletes",
        "explain needs_a_gpu",
        "measure --from junit.xml",
        "suggest",
        "run unit parses",
    ];
    let mut human = stdout_of(&sandbox, &unchanged)?;
    let mut json = json_of(&sandbox, &unchanged)?;

    sandbox.ok("cargo tiers suggest --apply")?;
    sandbox.ok(
        "sed -i.old 's/fn parses/fn parses_flags/; /races/d' cli/src/lib.rs && rm cli/src/*.old",
    )?;
    sandbox.ok("sed -i.old 's/^.*\"cli races\".*$//' .config/tiers.toml && rm .config/*.old")?;
    let before_update = ["ledger-update --dry-run", "pick --base main"];
    human += &stdout_of(&sandbox, &before_update)?;
    json += &json_of(&sandbox, &before_update)?;

    sandbox.ok("cargo tiers ledger-update")?;
    human += &stdout_of(
        &sandbox,
        &["report --base main", "pick --message-format github"],
    )?;
    json += &json_of(&sandbox, &["report --base main"])?;

    assert_snapshot("results", &human);
    assert_snapshot("results-json", &json);
    Ok(())
}

#[test]
fn findings_of_the_guard() -> Result {
    let sandbox = workspace(&["adopted", "broken"])?;
    let formats = [
        "ledger-check",
        "ledger-check --message-format github",
        "ledger-check --message-format markdown",
    ];
    assert_snapshot("findings", &stdout_of(&sandbox, &formats)?);
    assert_snapshot("findings-json", &json_of(&sandbox, &["ledger-check"])?);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn findings_of_the_audit() -> Result {
    let sandbox = workspace(&["adopted", "effects"])?;
    // The run stops at the failure, so the tests after it are never observed.
    let stopped_early = "audit 'unit and not tidy' -- --test-threads 1 --max-fail 1";
    let whole = "audit 'unit and not quarantine' -- -E 'not test(a_failure)'";
    let text = stdout_of(&sandbox, &[stopped_early, whole])? + &json_of(&sandbox, &[whole])?;
    assert_snapshot("audit", &text);
    Ok(())
}

#[test]
fn every_finding_is_in_a_snapshot() {
    let snapshots = [
        include_str!("expected/findings.snap"),
        include_str!("expected/audit.snap"),
    ];
    for code in tiers_core::finding::Code::ALL {
        let title = format!("[{code}]: ");
        assert!(
            snapshots.iter().any(|text| text.contains(&title)),
            "no snapshot shows `{code}`"
        );
    }
}

#[test]
fn errors() -> Result {
    let sandbox = workspace(&["adopted"])?;
    let scripts = [
        "cargo tiers run fsat",
        "cargo tiers list 'slow and'",
        "cargo tiers run fast -- --profile ci",
        "cargo tiers explain --recorded rows",
        "cargo tiers report --label nightly",
        "cargo tiers measure fast --from junit.xml",
        "cargo tiers measure --from TESTING.md",
        "cargo tiers ledger-check --from junit.xml",
        "echo 'budgte = \"1s\"' >> .config/tiers.toml; cargo tiers render",
        "echo 'nextest.retires = 1' >> .config/tiers.toml; cargo tiers render",
        "echo '[markers.slow]' > .config/tiers.toml; cargo tiers render",
        "echo '# END tiers' >> Justfile; cargo tiers render",
        "echo '[profile.x' >> .config/nextest.toml; cargo tiers render",
        "echo '{' > ledger/tests/cli.json; cargo tiers render",
        "rm .config/tiers.toml; cargo tiers render",
    ];
    let mut text = String::new();
    for script in scripts {
        let ran = sandbox.shell(script)?;
        assert_eq!(ran.exit, Some(2), "{script}");
        text += &format!("$ {script}\n{}\n", ran.stderr);
        sandbox.ok("git checkout -q .")?;
    }
    assert_snapshot("errors", &text);
    Ok(())
}
