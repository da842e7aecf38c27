//! Times this tool against the best way to do without it, on one workspace that has adopted it.

use serde_json::Value;

use super::timer::Timer;
use crate::Result;

struct Tier {
    name: String,
    /// The plain nextest command that runs the tier.
    command: String,
}

fn read_tiers(timer: &Timer) -> Result<Vec<Tier>> {
    let json = timer.stdout("cargo tiers markers --recorded --message-format json")?;
    let result: Value = serde_json::from_str(&json)?;

    let mut tiers = Vec::new();
    for tier in result["tiers"].as_array().into_iter().flatten() {
        tiers.push(Tier {
            name: tier["name"].as_str().unwrap_or_default().to_owned(),
            command: tier["command"].as_str().unwrap_or_default().to_owned(),
        });
    }
    Ok(tiers)
}

/// The plain nextest command that runs the tier called `name`.
fn plain_command(timer: &Timer, name: &str) -> Result<String> {
    let tier = read_tiers(timer)?
        .into_iter()
        .find(|tier| tier.name == name)
        .ok_or("--selection must name a tier")?;
    Ok(tier.command)
}

/// Times the guard, the generated config, a recipe and `run`, each against plain nextest.
pub fn guard_and_recipes(timer: &Timer) -> Result {
    let tiers = read_tiers(timer)?;
    let first_tier = tiers.first().ok_or("the workspace has no tier")?;
    compare_listings(timer, &tiers, first_tier)?;
    compare_empty_runs(timer, first_tier)
}

/// The single listings are of the build that `first_tier` has.
fn compare_listings(timer: &Timer, tiers: &[Tier], first_tier: &Tier) -> Result {
    let empty_config = timer.sandbox.path().join("empty.toml");
    std::fs::write(&empty_config, "")?;
    let listing = as_listing(&without_profile(&first_tier.command));
    let bare_listing = format!("{listing} --config-file '{}'", empty_config.display());
    let tier_listings: Vec<String> = tiers.iter().map(|tier| as_listing(&tier.command)).collect();

    timer.compare(
        "guard / one bare listing",
        "cargo tiers ledger-check",
        &bare_listing,
    )?;
    timer.compare(
        "first doctor / one bare listing",
        "rm -f target/tiers/outlines.json && cargo tiers doctor",
        &bare_listing,
    )?;
    timer.compare(
        &format!("guard / one listing a tier ({})", tiers.len()),
        "cargo tiers ledger-check",
        &tier_listings.join(" && "),
    )?;
    timer.compare(
        "nextest with the generated block / with no config",
        &listing,
        &bare_listing,
    )
}

/// The command that lists the tests that `run_command` runs.
fn as_listing(run_command: &str) -> String {
    run_command.replace("nextest run", "nextest list") + " --message-format json"
}

/// `command` without its `--profile NAME`.
fn without_profile(command: &str) -> String {
    let mut words: Vec<&str> = command.split(' ').collect();
    if let Some(flag) = words.iter().position(|word| *word == "--profile") {
        words.drain(flag..flag + 2);
    }
    words.join(" ")
}

fn compare_empty_runs(timer: &Timer, tier: &Tier) -> Result {
    // A name that no test has leaves only the overheads.
    const NO_TEST: &str = "--no-tests=pass no-such-test";
    let plain = format!("{} {NO_TEST}", tier.command);
    timer.compare(
        "just recipe / the same command, running no test",
        &format!("just test-{} {NO_TEST}", tier.name),
        &plain,
    )?;
    timer.compare(
        "run / plain nextest, running no test",
        &format!("cargo tiers run {} -- {NO_TEST}", tier.name),
        &plain,
    )
}

/// Times `run` against plain nextest, from an edit of `file` to the result of `tier`.
pub fn edit_loop(timer: &Timer, file: &str, tier: &str) -> Result {
    let plain = plain_command(timer, tier)?;
    timer.compare(
        &format!("edit to result, `{tier}`: run / a filter"),
        &format!("touch '{file}' && cargo tiers run {tier}"),
        &format!("touch '{file}' && {plain}"),
    )
}

/// Times `tier` under the audit and under strace, each against a plain run.
pub fn observer(timer: &Timer, tier: &str) -> Result {
    let plain = plain_command(timer, tier)?;
    let strace = "strace -f --seccomp-bpf -o /dev/null \
        -e trace=connect,bind,sendto,sendmsg,sendmmsg,execve,execveat";
    let traced = format!("{plain} --config 'target.\"cfg(all())\".runner=\"{strace}\"'");
    timer.compare(
        &format!("`{tier}`: audit / no observer"),
        &format!("cargo tiers audit {tier}"),
        &plain,
    )?;
    timer.compare(&format!("`{tier}`: strace / no observer"), &traced, &plain)
}
