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

pub struct Timer<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: PathBuf,
    pub pairs: u8,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    /// Of the largest process among the script's descendants.
    pub peak_mib: f64,
}

impl Timer<'_> {
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.sandbox.command("sh");
        // The workspace's own build settings stand, as they do for its users.
        command
            .env_remove("CARGO_INCREMENTAL")
            .env_remove("CARGO_PROFILE_DEV_DEBUG");
        command
            .current_dir(&self.folder)
            .args(["-c", script])
            .stdin(Stdio::null());
        command
    }

    pub fn stdout(&self, script: &str) -> Result<String> {
        let output = self.shell(script).output()?;
        check(script, output.status, &output.stderr)?;
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn sample(&self, script: &str) -> Result<Sample> {
        let log = self.sandbox.path().join(".log");
        let mut command = self.shell(script);
        command.stdout(Stdio::null()).stderr(File::create(&log)?);
        let started = Instant::now();
        let ended = command.spawn()?.wait4()?;
        let seconds = started.elapsed().as_secs_f64();
        check(script, ended.status, &std::fs::read(log)?)?;
        Ok(Sample {
            seconds,
            peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20),
        })
    }

    fn seconds(&self, script: &str) -> Result<f64> {
        Ok(self.sample(script)?.seconds)
    }

    /// Prints `ours` over `theirs`. One more pair runs first, to warm up, and is not counted.
    pub fn compare(&self, what: &str, ours: &str, theirs: &str) -> Result {
        let pair = |n: u8| {
            let ours_first = n
                .is_multiple_of(2)
                .then(|| self.seconds(ours))
                .transpose()?;
            let theirs = self.seconds(theirs)?;
            Ok((ours_first.map_or_else(|| self.seconds(ours), Ok)?, theirs))
        };
        let mut pairs: Vec<(f64, f64)> = (0..=self.pairs).map(pair).collect::<Result<_>>()?;
        pairs.remove(0);
        let of = |figure: fn(f64, f64) -> f64| {
            median(
                pairs
                    .iter()
                    .map(|&(ours, theirs)| figure(ours, theirs))
                    .collect(),
            )
        };
        println!(
            "{what:<58} {:>8.3} s against {:>7.3} s: ratio {:.3}, difference {:+.0} ms",
            of(|a, _| a),
            of(|_, b| b),
            of(|a, b| a / b),
            of(|a, b| a - b) * 1e3
        );
        Ok(())
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn check(script: &str, status: ExitStatus, stderr: &[u8]) -> Result {
    match status.code() {
        // Denied findings are a result like any other.
        Some(0 | 1) => Ok(()),
        _ => Err(format!("`{script}` failed:\n{}", String::from_utf8_lossy(stderr)).into()),
    }
}
