//! Lists every flag of `cargo nextest run` that we know, with what it does.

/// What a word on nextest's command line does, as far as it concerns a tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `--workspace`.
    Workspace,
    /// `--package`.
    Package,
    /// It sets something that `[build]` has a key for: features, exclusions or the cargo profile.
    Build,
    /// It changes what is compiled in a way that `[build]` has no key for, such as `--target`.
    Compile,
    /// It changes how cargo works but not what it builds, such as `--offline`.
    Cargo,
    /// It chooses cargo targets, such as `--lib`.
    Targets,
    /// It says whether ignored tests are run.
    RunIgnored,
    /// It is no flag, but a part of a test's name to filter by.
    Name,
    /// It leaves some of the listed tests out.
    Filter,
    /// It keeps nextest from running any test, as `--no-run` does.
    NoRun,
    /// `--profile`, which chooses the nextest profile.
    Profile,
    /// It puts another config, or no filter, in place of the profile's selection.
    ReplacesSelection,
    /// It runs binaries that were built earlier, or those of another workspace.
    OtherBuild,
    /// It changes only how tests are scheduled or reported.
    Harmless,
    /// We do not know it. It may be newer than we are, or a typo that nextest will refuse.
    Unknown,
}

/// What we know about one flag.
pub struct FlagSpec {
    /// The usual long name, and then any short name and aliases.
    pub names: &'static [&'static str],
    pub takes_value: bool,
    pub role: Role,
}

/// A flag that takes no value.
const fn switch(names: &'static [&'static str], role: Role) -> FlagSpec {
    FlagSpec {
        names,
        takes_value: false,
        role,
    }
}

/// A flag that takes a value.
pub const fn option(names: &'static [&'static str], role: Role) -> FlagSpec {
    FlagSpec {
        names,
        takes_value: true,
        role,
    }
}

pub const NEXTEST: &[FlagSpec] = &[
    switch(&["--workspace", "--all"], Role::Workspace),
    option(&["--package", "-p"], Role::Package),
    option(&["--exclude"], Role::Build),
    option(&["--features", "-F"], Role::Build),
    switch(&["--all-features"], Role::Build),
    switch(&["--no-default-features"], Role::Build),
    switch(&["--release", "-r"], Role::Build),
    option(&["--cargo-profile"], Role::Build),
    option(&["--target"], Role::Compile),
    option(&["--config"], Role::Compile),
    option(&["-Z"], Role::Compile),
    option(&["--target-dir"], Role::Cargo),
    switch(&["--frozen"], Role::Cargo),
    switch(&["--locked"], Role::Cargo),
    switch(&["--offline"], Role::Cargo),
    switch(&["--ignore-rust-version"], Role::Cargo),
    switch(&["--lib"], Role::Targets),
    option(&["--bin"], Role::Targets),
    switch(&["--bins"], Role::Targets),
    option(&["--test"], Role::Targets),
    switch(&["--tests"], Role::Targets),
    option(&["--example"], Role::Targets),
    switch(&["--examples"], Role::Targets),
    option(&["--bench"], Role::Targets),
    switch(&["--benches"], Role::Targets),
    switch(&["--all-targets"], Role::Targets),
    option(&["--run-ignored"], Role::RunIgnored),
    switch(&["--ignored"], Role::RunIgnored),
    switch(&["--include-ignored"], Role::RunIgnored),
    option(&["--filterset", "-E", "--filter-expr"], Role::Filter),
    option(&["--skip"], Role::Filter),
    option(&["--partition"], Role::Filter),
    option(&["--platform-filter"], Role::Filter),
    option(&["--rerun", "-R", "--run-id"], Role::Filter),
    switch(&["--no-run"], Role::NoRun),
    switch(&["--unit-graph"], Role::NoRun),
    switch(&["--help", "-h"], Role::NoRun),
    option(&["--profile", "-P"], Role::Profile),
    option(&["--config-file"], Role::ReplacesSelection),
    switch(&["--ignore-default-filter"], Role::ReplacesSelection),
    option(&["--manifest-path"], Role::OtherBuild),
    option(&["--archive-file"], Role::OtherBuild),
    option(&["--binaries-metadata"], Role::OtherBuild),
    option(&["--cargo-metadata"], Role::OtherBuild),
    option(&["--workspace-remap"], Role::OtherBuild),
    option(&["--target-dir-remap"], Role::OtherBuild),
    option(&["--build-dir-remap"], Role::OtherBuild),
    option(&["--archive-format"], Role::Harmless),
    option(&["--build-jobs"], Role::Harmless),
    option(&["--cargo-message-format"], Role::Harmless),
    switch(&["--cargo-quiet"], Role::Harmless),
    switch(&["--cargo-verbose"], Role::Harmless),
    option(&["--color"], Role::Harmless),
    option(&["--debugger"], Role::Harmless),
    switch(&["--exact"], Role::Harmless),
    switch(&["--extract-overwrite"], Role::Harmless),
    option(&["--extract-to"], Role::Harmless),
    switch(&["--fail-fast", "--ff"], Role::Harmless),
    option(&["--failure-output"], Role::Harmless),
    option(&["--final-status-level"], Role::Harmless),
    option(&["--flaky-result"], Role::Harmless),
    switch(&["--future-incompat-report"], Role::Harmless),
    switch(&["--hide-progress-bar"], Role::Harmless),
    option(&["--max-fail"], Role::Harmless),
    option(&["--max-progress-running"], Role::Harmless),
    option(&["--message-format"], Role::Harmless),
    option(&["--message-format-version"], Role::Harmless),
    switch(&["--no-capture", "--nocapture"], Role::Harmless),
    switch(&["--no-fail-fast", "--nff"], Role::Harmless),
    switch(&["--no-input-handler"], Role::Harmless),
    switch(&["--no-output-indent"], Role::Harmless),
    switch(&["--no-pager"], Role::Harmless),
    option(&["--no-tests"], Role::Harmless),
    switch(&["--override-version-check"], Role::Harmless),
    switch(&["--persist-extract-tempdir"], Role::Harmless),
    option(&["--retries"], Role::Harmless),
    option(&["--show-progress"], Role::Harmless),
    option(&["--status-level"], Role::Harmless),
    option(&["--stress-count"], Role::Harmless),
    option(&["--stress-duration"], Role::Harmless),
    option(&["--success-output"], Role::Harmless),
    option(&["--test-threads", "-j", "--jobs"], Role::Harmless),
    switch(&["--timings"], Role::Harmless),
    option(&["--tool-config-file"], Role::Harmless),
    option(&["--tracer"], Role::Harmless),
    option(&["--user-config-file"], Role::Harmless),
    switch(&["--verbose", "-v"], Role::Harmless),
];
