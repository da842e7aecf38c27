//! Reads the user's part of `.config/nextest.toml`.
//!
//! Of its contents, only the default filters are validated here, because tiers depend on them.
//! The rest is for nextest to accept or reject.

use camino::Utf8Path;
use tiers_core::{
    config::{
        DefaultFilters, Definitions, Marker, PlatformFilter,
        nextest::{DEFAULT_PROFILE, NEXTEST_CONFIG_PATH, NextestConfig},
    },
    filterset::Filter,
    render::fence::Fence,
};

use super::{fence::FencedFile, toml_error::toml_error};
use crate::error::Result;

pub fn read_file(root: &Utf8Path) -> Result<FencedFile> {
    FencedFile::read(root, NEXTEST_CONFIG_PATH, Fence::HASH)
}

/// The config that `file` holds outside our block.
pub fn parse(file: &FencedFile) -> Result<NextestConfig> {
    check_text_below_block(file)?;
    let source = file.users_source();
    NextestConfig::parse(&source.text)
        .map_err(|error| toml_error(&source, error.span(), error.message()))
}

/// TOML would add a key that follows our block to the last table in the block.
fn check_text_below_block(file: &FencedFile) -> Result<()> {
    let mut lines = file.below().lines().map(str::trim);
    let Some(line) = lines.find(|line| !line.is_empty() && !line.starts_with('#')) else {
        return Ok(());
    };
    if line.starts_with('[') {
        return Ok(());
    }
    let source = file.users_source();
    let span = source
        .text
        .rfind(line)
        .map(|start| start..start + line.len());
    Err(source
        .error(
            span,
            "this line would become part of the generated block above it",
        )
        .help("move it above the block, or give it a table header"))
}

/// The default filters in `config` that `definitions` depend on.
pub fn default_filters(
    file: &FencedFile,
    config: &NextestConfig,
    definitions: &Definitions,
) -> Result<DefaultFilters> {
    let mut filters = DefaultFilters {
        by_platform: platform_filters(file, config, DEFAULT_PROFILE)?,
        ..DefaultFilters::default()
    };
    if definitions.markers.iter().any(Marker::uses_default) {
        filters.general = general_filter(file, config)?;
    }
    if let Some(ci_profile) = &definitions.settings.ci_profile {
        filters.of_ci_profile = platform_filters(file, config, &ci_profile.name)?;
    }
    Ok(filters)
}

/// The default filter of the `default` profile, unless it selects every test.
pub fn general_filter(file: &FencedFile, config: &NextestConfig) -> Result<Option<Filter>> {
    match config.resolved_profile(DEFAULT_PROFILE).default_filter {
        Some(text) if text.trim() != "all()" => Ok(Some(parse_default_filter(file, &text)?)),
        _ => Ok(None),
    }
}

fn platform_filters(
    file: &FencedFile,
    config: &NextestConfig,
    profile: &str,
) -> Result<Vec<PlatformFilter>> {
    let mut filters = Vec::new();
    for rule in config.resolved_profile(profile).overrides {
        if let Some(text) = rule.default_filter
            && let Some(platform) = rule.platform
        {
            let filter = parse_default_filter(file, &text)?;
            filters.push(PlatformFilter { platform, filter });
        }
    }
    Ok(filters)
}

fn parse_default_filter(file: &FencedFile, text: &str) -> Result<Filter> {
    let error_at_filter = |message: &str| {
        let source = file.users_source();
        // The text is not found if the file writes it with escapes.
        let span = source
            .text
            .find(text)
            .map(|start| start..start + text.len());
        source.error(span, message)
    };
    match Filter::parse(text) {
        Ok(filter) if filter.uses_default() => {
            Err(error_at_filter("a default filter cannot use `default()`"))
        }
        Ok(filter) => Ok(filter),
        Err(error) => Err(error_at_filter(&error.message).maybe_help(error.help)),
    }
}
