//! Seeded properties, with nextest's own listing as the oracle.

use std::collections::BTreeSet;

use serde_json::Value;
use tiers_scenario::{
    Sandbox,
    suite::{Suite, Test},
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Ids = BTreeSet<String>;

const ODD_PIECES: [&str; 24] = [
    "a",
    "b",
    "ab",
    "m::",
    "n::",
    " ",
    ",",
    "(",
    ")",
    "[x]",
    "/",
    "\\",
    "'''",
    "\"",
    "é",
    "e\u{301}",
    "日本",
    "🦀",
    "\t",
    "\u{1b}[2J",
    "<&>",
    "#",
    "$|.*",
    "{{",
];
const TERMS: [&str; 12] = [
    "test(a)",
    "test(=a)",
    "test(/^m::/)",
    "test(#*b)",
    "test(\\,)",
    "package(p0)",
    "binary(b1)",
    "binary_id(p1::*)",
    "kind(test)",
    "platform(host)",
    "binary(gone)",
    "all()",
];

fn sandbox() -> Result<Sandbox> {
    Ok(Sandbox::new(env!("CARGO_BIN_EXE_cargo-tiers").as_ref())?)
}

fn odd_suite(rng: &mut fastrand::Rng) -> Suite {
    let name = |rng: &mut fastrand::Rng| {
        (0..rng.usize(1..4))
            .map(|_| ODD_PIECES[rng.usize(..ODD_PIECES.len())])
            .collect::<String>()
    };
    // Few names for many tests, so that binaries share them.
    let names: BTreeSet<String> = (0..30).map(|_| name(rng)).chain(["a".to_owned()]).collect();
    let mut tests = Vec::new();
    for (package, binary) in [("p0", "b0"), ("p0", "b1"), ("p1", "b1")] {
        for name in &names {
            let test = Test {
                package: package.into(),
                binary: binary.into(),
                name: name.clone(),
                ignored: rng.u8(..8) == 0,
                milliseconds: 0,
            };
            tests.extend(rng.bool().then_some(test));
        }
    }
    Suite(tests)
}

fn expression(rng: &mut fastrand::Rng, leaves: &[&str], operators: &[&str], depth: u8) -> String {
    let mut operand = || expression(&mut rng.fork(), leaves, operators, depth.saturating_sub(1));
    if depth == 0 {
        return leaves[rng.usize(..leaves.len())].to_owned();
    }
    let (left, right) = (operand(), operand());
    match (rng.u8(..5), operators[rng.usize(..operators.len())]) {
        (0, _) => left,
        (1, _) => format!("not {left}"),
        (2, operator) => format!("({left} {operator} {right})"),
        (_, operator) => format!("{left} {operator} {right}"),
    }
}

fn definitions(rng: &mut fastrand::Rng, suite: &Suite) -> String {
    let mut text = String::new();
    for marker in ["x", "y", "z"] {
        // A JSON list of strings is also a TOML one.
        let listed: Value = suite
            .0
            .iter()
            .filter(|_| rng.u8(..5) == 0)
            .map(Test::id)
            .collect();
        let modules = ["[]", "['p0::b1 m']", "['p1::b1']"][rng.usize(..3)];
        let filter = expression(rng, &TERMS, &["&", "|", "-", "and", "+"], 2);
        text += &format!(
            "[markers.{marker}]\ntests = {listed}\nmodules = {modules}\n{}filter = '{filter}'\n",
            if rng.bool() { "" } else { "# " }
        );
    }
    for tier in 0..3 {
        let (select, ignored) = (
            expression(rng, &["x", "y", "z", "all"], &["and", "or"], 2),
            ["default", "only", "all"][tier],
        );
        text += &format!("[tiers.t{tier}]\nselect = '{select}'\nrun-ignored = '{ignored}'\n");
    }
    text
}

fn listed_by_nextest(sandbox: &Sandbox, arguments: &str) -> Result<Ids> {
    let listing: Value = serde_json::from_str(&sandbox.ok(&format!(
        "cargo nextest list --workspace --message-format json {arguments}"
    ))?)?;
    let suites = listing["rust-suites"].as_object().into_iter().flatten();
    let cases = suites.flat_map(|(binary, suite)| {
        suite["testcases"]
            .as_object()
            .into_iter()
            .flatten()
            .map(move |(name, case)| (binary, name, case))
    });
    Ok(cases
        .filter(|(_, _, case)| case["filter-match"]["status"] == "matches")
        .map(|(binary, name, _)| format!("{binary} {name}"))
        .collect())
}

fn listed_by_us(sandbox: &Sandbox, tier: &str) -> Result<Ids> {
    Ok(sandbox
        .ok(&format!(
            "cargo tiers list {tier} --recorded || test $? = 1"
        ))?
        .lines()
        .map(str::to_owned)
        .collect())
}

fn assert_shards_divide(sandbox: &Sandbox, shards: usize, whole: &Ids) -> Result {
    let each = (1..=shards)
        .map(|shard| listed_by_nextest(sandbox, &format!("--profile full-{shard}-of-{shards}")));
    let mut all: Vec<String> = each
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    all.sort();
    assert!(
        all.iter().eq(whole),
        "{} tests in shards, {} in the tier",
        all.len(),
        whole.len()
    );
    Ok(())
}

#[test]
fn our_membership_is_nextests() -> Result {
    let (sandbox, mut rng, mut selected) = (sandbox()?, fastrand::Rng::with_seed(1), 0);
    for _ in 0..12 {
        let suite = odd_suite(&mut rng);
        let definitions = definitions(&mut rng, &suite);
        suite.write(&sandbox)?;
        sandbox.write(".config/tiers.toml", &definitions)?;
        sandbox.ok("cargo tiers ledger-update")?;
        for (tier, ignored) in [("t0", "default"), ("t1", "only"), ("t2", "all")] {
            let ours = listed_by_us(&sandbox, tier)?;
            assert_eq!(
                ours,
                listed_by_nextest(
                    &sandbox,
                    &format!("--profile {tier} --run-ignored {ignored}")
                )?,
                "{tier} of\n{definitions}"
            );
            selected += ours.len();
        }
    }
    assert!(
        selected > 200,
        "the cases are too empty to show anything: {selected}"
    );
    Ok(())
}

#[test]
fn shards_hold_every_test_once_recorded_or_not() -> Result {
    let (sandbox, mut rng) = (sandbox()?, fastrand::Rng::with_seed(2));
    for shards in 2..6 {
        let mut suite = odd_suite(&mut rng);
        // A report cannot tell names apart that differ only in what it drops.
        suite
            .0
            .retain(|test| !test.ignored && !test.name.contains(char::is_control));
        suite
            .0
            .iter_mut()
            .for_each(|test| test.milliseconds = [1, 30, 900, 7_000][rng.usize(..4)]);
        suite.write(&sandbox)?;
        sandbox.write(
            ".config/tiers.toml",
            &format!("[tiers.full]\nselect = 'all'\nshards = {shards}\nshard-workers = 2\n"),
        )?;
        sandbox.write("junit.xml", &suite.junit())?;
        sandbox.ok("cargo tiers ledger-update && \
         cargo tiers measure --from junit.xml && \
         grep -q '\"shard\"' ledger/shards/full.json")?;
        for suite in [suite, odd_suite(&mut rng)] {
            suite.write(&sandbox)?;
            assert_shards_divide(
                &sandbox,
                shards,
                &suite
                    .0
                    .iter()
                    .filter(|test| !test.ignored)
                    .map(Test::id)
                    .collect(),
            )?;
        }
    }
    Ok(())
}

#[test]
fn twenty_thousand_tests_keep_their_tiers_and_shards() -> Result {
    let (sandbox, suite) = (sandbox()?, Suite::of_size(20_000));
    suite.write(&sandbox)?;
    sandbox.write(".config/tiers.toml", &suite.large_definitions())?;
    sandbox.write("junit.xml", &suite.junit())?;
    sandbox.ok("cargo tiers ledger-update && \
         cargo tiers measure --from junit.xml && \
         cargo tiers ledger-check && \
         cargo tiers report --html page.html")?;
    assert_shards_divide(&sandbox, 8, &suite.0.iter().map(Test::id).collect())?;
    assert_eq!(
        listed_by_us(&sandbox, "fast")?,
        listed_by_nextest(&sandbox, "--profile fast")?
    );
    assert!(sandbox.path().join("page.html").metadata()?.len() < 200_000);
    Ok(())
}

const DEFINITIONS: &str = "settings.justfile = 'Justfile'
[markers.m]
filter = 'test(a) - binary(b1)'
[tiers.full]
select = 'm or not m'
shards = 2
ci = { workflow = 'ci.yml', job = 'j' }
";
const WORKFLOW: &str = r#"jobs:
  j:
    strategy: { matrix: { s: [1, 2] } }
    steps:
      - run: A="b" cargo nextest run -P full-${{ matrix.s }}-of-2 $A
"#;

/// Each file is damaged at random. Whatever we make of it, we never crash, and never write after a
/// refusal.
#[test]
fn damaged_files_are_read_or_refused() -> Result {
    let (sandbox, suite, mut rng) = (sandbox()?, Suite::of_size(40), fastrand::Rng::with_seed(3));
    suite.write(&sandbox)?;
    sandbox.write(".config/tiers.toml", DEFINITIONS)?;
    sandbox.write("ci.yml", WORKFLOW)?;
    sandbox.write("junit.xml", &suite.junit())?;
    sandbox.write(".gitignore", "target\n")?;
    sandbox.ok("cargo tiers ledger-update && \
         cargo tiers measure --from junit.xml && \
         cargo nextest list --workspace -T json > list.json && \
         git init -q && \
         git add -A")?;
    let paths = [
        ".config/tiers.toml",
        ".config/nextest.toml",
        "Justfile",
        "ci.yml",
        "junit.xml",
        "list.json",
        "ledger/tiers.json",
        "ledger/tests/p0.b0.json",
        "ledger/timings/default.json",
        "ledger/shards/full.json",
    ];
    let mut refusals = 0;
    for path in paths.iter().cycle().take(60) {
        let mut chars: Vec<char> = std::fs::read_to_string(sandbox.path().join(path))?
            .chars()
            .collect();
        let at = rng.usize(..chars.len());
        let insert = [
            "",
            "9999999999999999999",
            "0",
            "-",
            "\n<<<<<<<\n",
            "é",
            "\"",
            "${{",
            "\r",
        ][rng.usize(..9)];
        chars.splice(
            at..chars.len().min(at + [0, 1, 9, 9_999][rng.usize(..4)]),
            insert.chars(),
        );
        sandbox.write(path, &String::from_iter(chars))?;
        for command in ["ledger-update --from list.json", "measure --from junit.xml"] {
            let before = sandbox.ok("git diff; git status --porcelain")?;
            let ran = sandbox.shell(&format!("cargo-tiers {command}"))?;
            assert!(
                matches!(ran.exit, Some(0 | 2)),
                "{command} after\n{before}\n{}",
                ran.stderr
            );
            if ran.exit == Some(2) {
                refusals += 1;
                assert_eq!(sandbox.ok("git diff; git status --porcelain")?, before);
            }
        }
        sandbox.ok("git checkout -q . && git clean -qfd")?;
    }
    assert!(refusals > 25, "{refusals}");
    Ok(())
}
