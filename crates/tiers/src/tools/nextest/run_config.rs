//! The temporary nextest config for one run of ours.
//!
//! It is the user's own config, with the profile to run freshly rendered into it. So a run works
//! even while the committed block is out of date or broken.

use camino::Utf8PathBuf;
use tempfile::TempPath;
use tiers_core::config::nextest::{DEFAULT_PROFILE, NextestConfig, Profile, toml::config_text};

use crate::{
    error::Result,
    sys::{paths::Paths, temp},
};

#[derive(Clone)]
pub struct RunConfig {
    pub config: NextestConfig,
    profile_name: String,
    /// The folder in which nextest writes the profile's report.
    profile_folder: Utf8PathBuf,
}

impl RunConfig {
    pub fn new(
        paths: &Paths,
        users_config: &NextestConfig,
        profile_name: &str,
        profile: Profile,
    ) -> Self {
        let mut config = users_config.clone();
        // The user's other profiles play no part, and may inherit from ours, which are not here.
        config.profiles.retain(|name, _| name == DEFAULT_PROFILE);
        config.profiles.insert(profile_name.to_owned(), profile);

        // In a read-only checkout, nextest would fail to create the folder for the report.
        let mut store = paths.root.join(config.store_folder());
        if temp::file_with_text(&store.join(profile_name), "probe", "").is_err() {
            store = paths.state_folder().join("nextest");
            config.store_dir = Some(store.to_string());
        }
        Self {
            config,
            profile_name: profile_name.to_owned(),
            profile_folder: store.join(profile_name),
        }
    }

    /// The `test-threads` of the profile, or else that of the `default` profile.
    pub fn test_threads(&self) -> Option<String> {
        let profiles = &self.config.profiles;
        if let Some(threads) = profiles.get(&self.profile_name)?.settings.test_threads() {
            return Some(threads);
        }
        profiles.get(DEFAULT_PROFILE)?.settings.test_threads()
    }

    /// Where the run writes its JUnit report. Every profile that we render has one.
    pub fn report_path(&self) -> Utf8PathBuf {
        let settings = &self.config.profiles[&self.profile_name].settings;
        self.profile_folder
            .join(settings.junit_path().unwrap_or_default())
    }

    /// Makes the run go on after a failure, and write its report to `path`, without test output.
    pub fn report_every_test_to(&mut self, path: &str) {
        let settings = &mut self
            .config
            .profiles
            .entry(self.profile_name.clone())
            .or_default()
            .settings;
        settings.set("fail-fast", false);
        settings.set_junit("path", path);
        settings.set_junit("store-success-output", false);
        settings.set_junit("store-failure-output", false);
    }

    /// Writes the config to a temporary file, for nextest's `--config-file`.
    pub fn write(&self, paths: &Paths) -> Result<TempPath> {
        let text = config_text(&self.config);
        temp::file_with_text(&paths.temp_folder(), "nextest.toml", &text)
    }
}
