//! Runs scenarios: small workspaces, real commands and expected results, one readable file each.
//!
//! | Line | Meaning |
//! |---|---|
//! | `--- PATH`, `+++ PATH` | Write, or append to, a file. Its text runs up to the next `---`, `+++`, `$` or `@` line. |
//! | `$ COMMAND` | Run it with `sh`. It must exit with 0. |
//! | `? CODE` | It must exit with this code instead. |
//! | `> TEXT`, `! TEXT` | Its output must, or must not, contain this. |
//! | `= LINE` | These lines together are its whole stdout. |
//! | `@ use NAME` | Insert `NAME.part`, from the scenario folder. |
//! | `@ linux` | Leave the scenario out on other systems. |
//! | `# TEXT` | A comment. |
//!
//! `{{repository}}` in a file stands for this repository's root.

mod markdown;
pub mod mcp;
mod parse;
mod sandbox;
pub mod suite;

use std::{
    fs,
    path::{Path, PathBuf},
};

pub use parse::Scenario;
pub use sandbox::{Sandbox, ShellOutput};

/// Why a scenario could not be read, or did not pass.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something was not as expected. The text is the whole message.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// The root folder of this repository.
pub fn repository() -> &'static Path {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    this_crate.ancestors().nth(2).unwrap_or(this_crate)
}

fn scenario_folder() -> PathBuf {
    repository().join("crates/cargo-tiers/tests/scenarios")
}

/// Every scenario file, and every page of the manual that has examples to run. Those that cannot
/// run on this system are left out.
pub fn all() -> Result<Vec<Scenario>, Error> {
    let mut paths = vec![repository().join("README.md")];
    for folder in [scenario_folder(), repository().join("docs")] {
        for entry in fs::read_dir(folder)? {
            paths.push(entry?.path());
        }
    }
    paths.sort();

    let mut scenarios = Vec::new();
    for path in paths {
        if let Some(scenario) = Scenario::read(&path)?
            && (cfg!(target_os = "linux") || !scenario.linux_only)
        {
            scenarios.push(scenario);
        }
    }
    Ok(scenarios)
}
