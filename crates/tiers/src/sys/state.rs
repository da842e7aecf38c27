//! JSON files in the target folder, by which one command leaves something for later ones.
//!
//! They hold caches and the results of recent runs. The guard's verdict depends on none of them.

use serde::{Serialize, de::DeserializeOwned};

use super::{files, files::MAX_GENERATED_BYTES, paths::Paths, temp};
use crate::error::{Context, Result};

/// `None` if the file is missing, or if another version of this tool wrote it in another form.
pub fn load<T: DeserializeOwned>(paths: &Paths, name: &str) -> Option<T> {
    let json = files::read(paths.state_folder().join(name), MAX_GENERATED_BYTES).ok()??;
    serde_json::from_str(&json).ok()
}

pub fn save(paths: &Paths, name: &str, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).context(format_args!("cannot write {name}"))?;
    temp::write_atomically(paths.state_folder().join(name), &json)
}
