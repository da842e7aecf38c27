//! Times shell commands in one workspace.

use std::{
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use tiers_scenario::Sandbox;

use crate::Result;

pub struct Timer<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: PathBuf,
    pub pairs: u8,
}

impl Timer<'_> {
    fn shell(&self, script: &str) -> Command {
        let mut command = self.sandbox.command("sh");
        // The workspace's own build settings stand, as they do for its users.
        command.env_remove("CARGO_INCREMENTAL").env_remove("CARGO_PROFILE_DEV_DEBUG");
        command.current_dir(&self.folder).args(["-c", script]).stdin(Stdio::null());
        command
    }

    pub fn stdout(&self, script: &str) -> Result<String> {
        let output = self.shell(script).output()?;
        // Denied findings are a result like any other.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(
                format!("`{script}` failed:\n{}", String::from_utf8_lossy(&output.stderr)).into()
            );
        }
        Ok(String::from_utf8(output.stdout)?)
    }

    fn seconds(&self, script: &str) -> Result<f64> {
        let started = Instant::now();
        self.stdout(&format!("{{ {script}; }} >/dev/null")).map(|_| started.elapsed().as_secs_f64())
    }

    pub fn alone(&self, what: &str, script: &str) -> Result {
        self.seconds(script)?;
        let times = (0..self.pairs).map(|_| self.seconds(script)).collect::<Result<_>>()?;
        println!("{what:<58} {:>8.3} s", median(times));
        Ok(())
    }

    /// Prints `ours` over `theirs`. One more pair runs first, to warm up, and is not counted.
    pub fn compare(&self, what: &str, ours: &str, theirs: &str) -> Result {
        let pair = |n: u8| {
            let ours_first = n.is_multiple_of(2).then(|| self.seconds(ours)).transpose()?;
            let theirs = self.seconds(theirs)?;
            Ok((ours_first.map_or_else(|| self.seconds(ours), Ok)?, theirs))
        };
        let mut pairs: Vec<(f64, f64)> = (0..=self.pairs).map(pair).collect::<Result<_>>()?;
        pairs.remove(0);
        let of = |figure: fn(f64, f64) -> f64| {
            median(pairs.iter().map(|&(ours, theirs)| figure(ours, theirs)).collect())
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

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
