//! Turns the raw tables of tiers.toml into checked definitions, with one function for each table.
//!
//! This is where defaults are filled in, and where values are checked against each other and
//! against the workspace. `source` is always tiers.toml, for errors to point into.

use std::{str::FromStr, time::Duration};

use indexmap::IndexMap;
use serde_spanned::Spanned;
use tiers_core::{
    Span,
    config::{
        CiJob, CiProfile, Definitions, Entry, LocatedFilter, Marker, Select, Settings, Sharding,
        Tier, UnbuiltExcuse,
    },
    filterset::Filter,
    id::{BinaryId, BuildName, Scope},
    plan::pick,
    util::text::{closest_name, suggest_name},
    workspace::{Build, Workspace},
};

use super::{DEFAULT_LEDGER, raw, raw::Located, values};
use crate::error::{Result, SourceFile};

const DEFAULT_MAX_AGE: Duration = Duration::from_hours(30 * 24);
const DEFAULT_SHARD_WORKERS: usize = 4;
const MAX_MARKERS: usize = 500;
const MAX_TIERS: usize = 100;
const MAX_SHARDS: usize = 256;
const MAX_WORKERS: usize = 4_096;

/// Reads the whole file. The default filters are left empty, as they come from the nextest config.
pub fn definitions(
    source: &SourceFile,
    workspace: &Workspace,
    raw: raw::Definitions,
) -> Result<Definitions> {
    check_table_size(source, &raw.markers, MAX_MARKERS, "markers")?;
    check_table_size(source, &raw.tiers, MAX_TIERS, "tiers")?;
    if raw.tiers.is_empty() {
        return Err(source
            .error(None, "no tier is defined")
            .help("add `[tiers.full]` with `select = \"all\"`"));
    }

    let mut definitions = Definitions {
        settings: settings(source, workspace, raw.settings.unwrap_or_default())?,
        build: build(source, workspace, raw.build, &Build::default())?,
        levels: raw.guard,
        ..Definitions::default()
    };
    for (key, raw_marker) in raw.markers {
        definitions.markers.push(marker(source, &key, raw_marker)?);
    }
    for (key, raw_tier) in raw.tiers {
        let tier = tier(source, workspace, &key, raw_tier, &definitions)?;
        definitions.tiers.push(tier);
    }
    for (key, reason) in raw.unbuilt {
        definitions
            .unbuilt
            .push(unbuilt_excuse(source, &key, reason)?);
    }
    Ok(definitions)
}

/// Fails at the first key that takes `table` past `max` keys.
fn check_table_size<T>(
    source: &SourceFile,
    table: &IndexMap<Spanned<String>, T>,
    max: usize,
    table_name: &str,
) -> Result<()> {
    if let Some(key) = table.keys().nth(max) {
        let message = format!("there may be at most {max} {table_name}");
        return Err(source.error(key.span(), message));
    }
    Ok(())
}

fn settings(source: &SourceFile, workspace: &Workspace, raw: raw::Settings) -> Result<Settings> {
    let max_age = values::optional_duration(source, raw.max_age)?;
    let ledger = values::optional_path(source, raw.ledger)?;
    Ok(Settings {
        max_age: max_age.unwrap_or(DEFAULT_MAX_AGE),
        ledger: ledger.unwrap_or_else(|| DEFAULT_LEDGER.to_owned()),
        justfile: values::optional_path(source, raw.justfile)?,
        docs: values::optional_path(source, raw.docs)?,
        ci_profile: raw.ci_profile.map(|name| CiProfile {
            name: name.to_string(),
            span: name.span(),
        }),
        live_counts: raw.live_counts,
        docs_only: values::list(source, raw.docs_only, pick::path_glob)?,
        unlisted: raw
            .unlisted
            .iter()
            .flatten()
            .map(|id| existing_binary(source, workspace, id))
            .collect::<Result<_>>()?,
    })
}

fn existing_binary(
    source: &SourceFile,
    workspace: &Workspace,
    id: &Located<String>,
) -> Result<BinaryId> {
    if let Some(target) = workspace.targets.get(id.as_str()) {
        return Ok(target.id.clone());
    }
    let message = format!("the workspace has no binary `{}`", id.as_str());
    let binaries = workspace.targets.keys().map(|binary| &**binary);
    let help = closest_name(id, binaries).map(suggest_name);
    Err(source.error(id.span(), message).maybe_help(help))
}

/// `base` with each key that `raw` sets replaced. A list replaces the whole list in `base`.
fn build(
    source: &SourceFile,
    workspace: &Workspace,
    raw: Option<raw::Build>,
    base: &Build,
) -> Result<Build> {
    let Some(raw) = raw else {
        return Ok(base.clone());
    };
    for package in raw.exclude.iter().flatten() {
        check_is_member(source, workspace, package)?;
    }

    Ok(Build {
        features: match &raw.features {
            Some(features) => sorted_cargo_names(source, features)?,
            None => base.features.clone(),
        },
        all_features: raw.all_features.unwrap_or(base.all_features),
        no_default_features: raw.no_default_features.unwrap_or(base.no_default_features),
        exclude: match &raw.exclude {
            Some(packages) => sorted_cargo_names(source, packages)?,
            None => base.exclude.clone(),
        },
        all_targets: raw.all_targets.unwrap_or(base.all_targets),
        cargo_profile: match &raw.cargo_profile {
            Some(profile) => Some(values::cargo_name(source, profile)?),
            None => base.cargo_profile.clone(),
        },
        env: match &raw.env {
            Some(variables) => values::environment(source, variables)?,
            None => base.env.clone(),
        },
    })
}

fn check_is_member(
    source: &SourceFile,
    workspace: &Workspace,
    package: &Located<String>,
) -> Result<()> {
    if workspace.packages.contains_key(package.as_str()) {
        return Ok(());
    }
    let message = format!("`{}` is not a member of the workspace", package.as_str());
    let help = closest_name(package, workspace.packages.keys()).map(suggest_name);
    Err(source.error(package.span(), message).maybe_help(help))
}

/// The names are sorted and unique, so that builds which differ only in their order are equal.
fn sorted_cargo_names(source: &SourceFile, raw: &[Located<String>]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in raw {
        names.push(values::cargo_name(source, name)?);
    }
    names.sort();
    names.dedup();
    Ok(names)
}

fn marker(source: &SourceFile, key: &Spanned<String>, raw: raw::Marker) -> Result<Marker> {
    let name = key.get_ref().as_str();
    values::check_name(source, name, key.span())?;

    let marker = Marker {
        name: name.into(),
        span: key.span(),
        filter: marker_filter(source, raw.filter.as_ref())?,
        entries: marker_entries(source, &raw)?,
        description: raw.description,
        over: values::optional_duration(source, raw.over)?,
        excuses: raw.excuses,
        effects: values::list(source, raw.effects, FromStr::from_str)?,
        forbids: values::list(source, raw.forbids, FromStr::from_str)?,
        observe: raw.observe.unwrap_or(true),
        nextest: raw.nextest.into(),
        profile: None,
    };

    // A marker's settings become one override, and that cannot follow a default filter which
    // differs from platform to platform.
    if marker.uses_default() && !marker.nextest.is_empty() {
        let message = "a marker whose filter uses `default()` cannot have nextest settings";
        let help = "set them in an override of your own nextest config";
        return Err(source.error(key.span(), message).help(help));
    }
    Ok(marker)
}

fn marker_filter(
    source: &SourceFile,
    text: Option<&Located<String>>,
) -> Result<Option<LocatedFilter>> {
    let Some(text) = text else {
        return Ok(None);
    };
    Ok(Some(LocatedFilter {
        filter: values::expression(source, text, Filter::parse)?,
        place: values::string_location(source, text),
    }))
}

/// The entries of the marker's `tests`, and then those of its `modules`.
fn marker_entries(source: &SourceFile, raw: &raw::Marker) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for test in raw.tests.iter().flatten() {
        let id = test
            .id()
            .parse()
            .map_err(|error| source.error(test.span(), error))?;
        entries.push(entry(test, Scope::Test(id)));
    }
    for module in raw.modules.iter().flatten() {
        entries.push(entry(module, Scope::module(module.id())));
    }
    Ok(entries)
}

fn entry(raw: &Located<raw::Entry>, scope: Scope) -> Entry {
    let mut entry = Entry {
        scope,
        reason: None,
        until: None,
        span: raw.span(),
    };
    if let raw::Entry::Detailed(details) = &**raw {
        entry.reason = details.reason.clone();
        entry.until = details.until.as_ref().map(|date| date.0);
    }
    entry
}

/// `so_far` has the default build, every marker, and the tiers that stand before this one.
fn tier(
    source: &SourceFile,
    workspace: &Workspace,
    key: &Spanned<String>,
    raw: raw::Tier,
    so_far: &Definitions,
) -> Result<Tier> {
    let name = key.get_ref().as_str();
    values::check_name(source, name, key.span())?;
    check_not_reserved(source, name, key.span())?;
    let (profile, select) = match (&raw.select, &raw.from_profile) {
        (Some(select), None) => generated_profile(source, key, &raw, select, so_far)?,
        (None, Some(profile)) => users_profile(source, &raw, profile)?,
        _ => {
            let message = format!("tier `{name}` needs either `select` or `from-profile`");
            return Err(source.error(key.span(), message));
        }
    };

    let build = build(source, workspace, raw.build, &so_far.build)?;
    let workers = values::optional_count(source, raw.shard_workers, MAX_WORKERS)?
        .unwrap_or(DEFAULT_SHARD_WORKERS);
    Ok(Tier {
        name: name.into(),
        span: Some(key.span()),
        description: raw.description,
        select,
        profile,
        is_from_profile: raw.from_profile.is_some(),
        build_name: build_name(&build, name, so_far),
        build,
        run_ignored: raw.run_ignored,
        budget: values::optional_duration(source, raw.budget)?,
        max_tests: raw.max_tests,
        shards: values::optional_count(source, raw.shards, MAX_SHARDS)?
            .map(|shards| Sharding { shards, workers }),
        doctests: raw.doctests,
        unlisted: raw.unlisted,
        // Without `paths`, any change may pick the tier. That is not the same as an empty list.
        paths: match raw.paths {
            Some(_) => Some(values::list(source, raw.paths, pick::path_glob)?),
            None => None,
        },
        ci: raw.ci.map(|job| ci_job(source, &job)).transpose()?,
        nextest: raw.nextest.into(),
    })
}

/// The name of the profile that we render for a tier, and the tier's selection.
fn generated_profile(
    source: &SourceFile,
    key: &Spanned<String>,
    raw: &raw::Tier,
    select: &Located<String>,
    so_far: &Definitions,
) -> Result<(String, Select)> {
    let (profile, span) = match &raw.profile {
        Some(profile) => (profile.as_str(), profile.span()),
        None => (key.get_ref().as_str(), key.span()),
    };
    check_not_reserved(source, profile, span.clone())?;
    let markers = so_far.marker_names();
    let select = values::expression(source, select, |text| Select::parse(text, &markers))?;
    values::check_name(source, profile, span)?;
    Ok((profile.to_owned(), select))
}

/// The same for a tier with `from-profile`, which can have no key that we would have to render.
fn users_profile(
    source: &SourceFile,
    raw: &raw::Tier,
    profile: &Located<String>,
) -> Result<(String, Select)> {
    if raw.profile.is_some() || raw.shards.is_some() || !raw.nextest.is_empty() {
        let message = "a tier with `from-profile` cannot have `profile`, `shards` or `nextest`";
        let help = "no profile is generated for it, so its settings belong in your nextest config";
        return Err(source.error(profile.span(), message).help(help));
    }
    if !values::is_plain_name(profile) {
        let message = format!("`{}` cannot be used as a tier's profile", profile.as_str());
        return Err(source
            .error(profile.span(), message)
            .help(values::PLAIN_NAME_HELP));
    }
    let marker = Marker::name_for_profile(profile);
    let select = values::expression(source, profile, |_| Select::parse(&marker, &[&marker]))?;
    Ok((profile.to_string(), select))
}

/// Fails if nextest keeps the profile name `name` for itself.
fn check_not_reserved(source: &SourceFile, name: &str, span: Span) -> Result<()> {
    if values::is_reserved_by_nextest(name) {
        return Err(source.error(
            span,
            "nextest reserves the profile names `default` and `default-…`",
        ));
    }
    Ok(())
}

/// Equal builds share a name, so that they are listed only once. It is `default` for the top-level
/// build, and otherwise the name of the first tier that uses the build.
fn build_name(build: &Build, tier_name: &str, so_far: &Definitions) -> BuildName {
    for (name, earlier_build) in so_far.builds() {
        if earlier_build == build {
            return name;
        }
    }
    BuildName::from(tier_name)
}

fn unbuilt_excuse(
    source: &SourceFile,
    key: &Spanned<String>,
    reason: String,
) -> Result<UnbuiltExcuse> {
    if reason.trim().is_empty() {
        let help = "say why these tests need not run, or where they do";
        return Err(source
            .error(key.span(), "an excuse needs a reason")
            .help(help));
    }
    let text = key.get_ref();
    let paths = if text.starts_with("cfg(") {
        None
    } else {
        Some(pick::path_glob(text).map_err(|error| source.error(key.span(), error))?)
    };
    Ok(UnbuiltExcuse {
        key: text.clone(),
        paths,
        reason,
        span: key.span(),
    })
}

fn ci_job(source: &SourceFile, raw: &Located<raw::CiJob>) -> Result<CiJob> {
    Ok(CiJob {
        workflow: values::path(source, &raw.workflow)?,
        job: raw.job.clone(),
        span: raw.span(),
    })
}
