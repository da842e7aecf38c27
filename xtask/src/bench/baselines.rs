//! This tool against today's best way, on one adopted workspace.

use serde_json::Value;

use super::timer::Timer;
use crate::Result;

/// Each tier's name and plain nextest command.
fn tiers(timer: &Timer<'_>) -> Result<Vec<(String, String)>> {
    let markers: Value = serde_json::from_str(
        &timer.stdout("cargo tiers markers --recorded --message-format json")?,
    )?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Ok(markers["tiers"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|tier| (text(&tier["name"]), text(&tier["command"])))
        .collect())
}

fn plain_command(timer: &Timer<'_>, tier: &str) -> Result<String> {
    Ok(tiers(timer)?
        .into_iter()
        .find(|(name, _)| name == tier)
        .ok_or("--selection must name a tier")?
        .1)
}

pub fn guard_and_recipes(timer: &Timer<'_>) -> Result {
    let tiers = tiers(timer)?;
    let (first, plain) = tiers.first().ok_or("the workspace has no tier")?;
    let listing =
        |command: &str| command.replace("nextest run", "nextest list") + " --message-format json";
    let empty = timer.sandbox.path().join("empty.toml");
    std::fs::write(&empty, "")?;
    let words: Vec<&str> = plain.split(' ').collect();
    let unprofiled = [&words[..4], &words[6..]].concat().join(" ");
    let bare = format!(
        "{} --config-file '{}'",
        listing(&unprofiled),
        empty.display()
    );
    let each: Vec<String> = tiers.iter().map(|(_, command)| listing(command)).collect();

    timer.compare(
        "guard / one bare listing",
        "cargo tiers ledger-check",
        &bare,
    )?;
    timer.compare(
        &format!("guard / one listing a tier ({})", tiers.len()),
        "cargo tiers ledger-check",
        &each.join(" && "),
    )?;
    timer.compare(
        "nextest with the generated block / with no config",
        &listing(&unprofiled),
        &bare,
    )?;
    // A name that no test has leaves only the overheads.
    let nothing = "--no-tests=pass no-such-test";
    timer.compare(
        "just recipe / the same command, running no test",
        &format!("just test-{first} {nothing}"),
        &format!("{plain} {nothing}"),
    )?;
    timer.compare(
        "run / plain nextest, running no test",
        &format!("cargo tiers run {first} -- {nothing}"),
        &format!("{plain} {nothing}"),
    )
}

pub fn edit_loop(timer: &Timer<'_>, file: &str, tier: &str) -> Result {
    let touched = |command: String| format!("touch '{file}' && {command}");
    timer.compare(
        &format!("edit to result, `{tier}`: run / a filter"),
        &touched(format!("cargo tiers run {tier}")),
        &touched(plain_command(timer, tier)?),
    )
}

pub fn observer(timer: &Timer<'_>, tier: &str) -> Result {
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
