//! Reads the user's part of `.config/nextest.toml`.
//!
//! Of its contents, only the default filters are validated here, because tiers depend on them.
//! The rest is for nextest to accept or reject.

use camino::Utf8Path;
use tiers_core::{
    config::{
        DefaultFilters, Definitions, FilterOwner, LocatedFilter, Marker, PlatformFilter,
        StringLocation, UsersFilter,
        nextest::{DEFAULT_PROFILE, NEXTEST_CONFIG_PATH, NextestConfig},
    },
    filterset::Filter,
    render::fence::Fence,
};
use toml_edit::Item;

use super::{fence::FencedFile, toml_error::toml_error};
use crate::{
    error::{Result, SourceFile},
    formats::toml_tables,
};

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

/// Every filterset in the user's part of `file`. One that does not parse is for nextest to report.
pub fn users_filters(file: &FencedFile) -> Vec<UsersFilter> {
    let source = file.users_source();
    let Ok(document) = toml_edit::Document::parse(&*source.text) else {
        return Vec::new();
    };
    let Some(profiles) = document.get("profile").and_then(Item::as_table_like) else {
        return Vec::new();
    };

    let mut filters = Vec::new();
    for (name, profile) in profiles.iter() {
        let mut values = vec![(FilterOwner::Profile, profile.get("default-filter"))];
        for rule in toml_tables::in_array(profile.get("overrides")) {
            values.push((FilterOwner::Profile, rule.get("default-filter")));
            values.push((FilterOwner::Override, rule.get("filter")));
        }
        for rule in toml_tables::in_array(profile.get("scripts")) {
            values.push((FilterOwner::ScriptRule, rule.get("filter")));
        }
        for (owner, value) in values {
            if let Some(located) = value.and_then(|value| located_filter(&source, value)) {
                filters.push(UsersFilter {
                    profile: name.to_owned(),
                    owner,
                    located,
                });
            }
        }
    }
    filters
}

fn located_filter(source: &SourceFile, value: &Item) -> Option<LocatedFilter> {
    let text = value.as_str()?;
    Some(LocatedFilter {
        filter: Filter::parse(text).ok()?,
        place: StringLocation::find(&source.text, value.span()?, text),
    })
}

/// The marker that stands for the user's `profile`: it has the tests that nextest selects there.
pub fn marker_of_profile(
    file: &FencedFile,
    config: &NextestConfig,
    profile: &str,
) -> Result<Marker> {
    let mut general = config.resolved_profile(profile).default_filter;
    let mut by_platform = platform_filters(file, config, profile)?;
    if profile != DEFAULT_PROFILE {
        general = general.or(config.resolved_profile(DEFAULT_PROFILE).default_filter);
        by_platform.extend(platform_filters(file, config, DEFAULT_PROFILE)?);
    }
    let general = parse_default_filter(file, general.as_deref().unwrap_or("all()"))?;
    Ok(Marker::of_profile(profile, general, by_platform))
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
