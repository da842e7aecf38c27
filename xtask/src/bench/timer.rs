//! Times shell commands in one workspace.

use std::{
    fs::File,
    path::PathBuf,
    process::{Command, ExitStatus, Stdio},
    time::Instant,
};

use tiers_scenario::Sandbox;
use wait4::Wait4;

use crate::Result;

/// The exit code of a command that did its job, and has a finding that is denied.
const FINDINGS_DENIED: i32 = 1;

/// A workspace to time commands in.
pub struct Timer {
    /// It gives the commands their environment, and holds a generated workspace.
    pub sandbox: Sandbox,
    /// What the output calls the workspace.
    pub workspace_name: String,
    /// The workspace's root.
    pub folder: PathBuf,
    /// False for a workspace of the user's, whose tracked files we must not write.
    pub is_generated: bool,
    /// How many pairs of runs count for each figure.
    pub pairs: u8,
}

/// What one run of a script cost.
#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    /// The peak memory of the largest process among the script's descendants.
    pub peak_mib: f64,
}

/// The seconds that two scripts took, one straight after the other.
struct Pair {
    subject: f64,
    baseline: f64,
}

impl Timer {
    /// A command that runs `script` with `sh`, in the workspace.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.sandbox.command("sh");
        // The sandbox sets these. Here the workspace's own build settings must apply, as they do
        // for its users.
        command
            .env_remove("CARGO_INCREMENTAL")
            .env_remove("CARGO_PROFILE_DEV_DEBUG");
        command
            .current_dir(&self.folder)
            .args(["-c", script])
            .stdin(Stdio::null());
        command
    }

    /// Runs `script` without timing it, and returns its stdout.
    pub fn stdout(&self, script: &str) -> Result<String> {
        let output = self.shell(script).output()?;
        check_status(script, output.status, &output.stderr)?;
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Runs `script` once, and measures it.
    pub fn sample(&self, script: &str) -> Result<Sample> {
        const BYTES_PER_MIB: f64 = 1024.0 * 1024.0;
        let log = self.sandbox.path().join(".log");
        let mut command = self.shell(script);
        command.stdout(Stdio::null()).stderr(File::create(&log)?);

        let started = Instant::now();
        let ended = command.spawn()?.wait4()?;
        let seconds = started.elapsed().as_secs_f64();

        check_status(script, ended.status, &std::fs::read(log)?)?;
        Ok(Sample {
            seconds,
            peak_mib: ended.rusage.maxrss as f64 / BYTES_PER_MIB,
        })
    }

    /// Prints a line that sets the time of the script `subject` against that of `baseline`.
    pub fn compare(&self, label: &str, subject: &str, baseline: &str) -> Result {
        let pairs = self.time_pairs(subject, baseline)?;
        let subject_seconds = median(pairs.iter().map(|pair| pair.subject));
        let baseline_seconds = median(pairs.iter().map(|pair| pair.baseline));
        let ratio = median(pairs.iter().map(|pair| pair.subject / pair.baseline));
        let difference_ms = median(pairs.iter().map(|pair| pair.subject - pair.baseline)) * 1e3;
        println!(
            "{label:<58} {subject_seconds:>8.3} s against {baseline_seconds:>7.3} s: \
             ratio {ratio:.3}, difference {difference_ms:+.0} ms"
        );
        Ok(())
    }

    /// The two scripts take turns to go first, so that neither gains from its place.
    fn time_pairs(&self, subject: &str, baseline: &str) -> Result<Vec<Pair>> {
        let mut pairs = Vec::new();
        for number in 0..=self.pairs {
            let pair = if number.is_multiple_of(2) {
                let subject = self.sample(subject)?.seconds;
                let baseline = self.sample(baseline)?.seconds;
                Pair { subject, baseline }
            } else {
                let baseline = self.sample(baseline)?.seconds;
                let subject = self.sample(subject)?.seconds;
                Pair { subject, baseline }
            };
            // The first pair warms up, and is not counted.
            if number > 0 {
                pairs.push(pair);
            }
        }
        Ok(pairs)
    }
}

/// The middle value, or the greater of the two in the middle. There must be at least one value.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Fails unless `script` did its job. Denied findings are a result like any other.
fn check_status(script: &str, status: ExitStatus, stderr: &[u8]) -> Result {
    match status.code() {
        Some(0 | FINDINGS_DENIED) => Ok(()),
        _ => Err(format!("`{script}` failed:\n{}", String::from_utf8_lossy(stderr)).into()),
    }
}
