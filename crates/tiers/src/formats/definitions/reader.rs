//! From tiers.toml as it is written to definitions that hold together.

use std::{str::FromStr, time::Duration};

use serde_spanned::Spanned;
use tiers_core::{
    config::{
        CiJob, CiProfile, Definitions, Entry, Marker, MarkerFilter, Select, Settings, Sharding,
        Tier,
    },
    filterset::Filter,
    id::{BinaryId, BuildName, Scope},
    plan::pick,
    util::text::{closest_name, suggest_name},
    workspace::{Build, Workspace},
};

use super::{DEFAULT_LEDGER, raw, raw::At};
use crate::error::{Error, Result, SourceFile};

const DEFAULT_MAX_AGE: Duration = Duration::from_secs(30 * 86_400);
const DEFAULT_SHARD_WORKERS: usize = 4;
const MAX_MARKERS: usize = 500;
const MAX_TIERS: usize = 100;
const MAX_SHARDS: usize = 256;
const MAX_WORKERS: usize = 4_096;

pub struct Reader<'a> {
    pub source: &'a SourceFile,
    pub workspace: &'a Workspace,
}

impl Reader<'_> {
    pub fn definitions(&self, raw: raw::Definitions) -> Result<Definitions> {
        for (key, what, most) in [
            (raw.markers.keys().nth(MAX_MARKERS), "markers", MAX_MARKERS),
            (raw.tiers.keys().nth(MAX_TIERS), "tiers", MAX_TIERS),
        ] {
            key.map_or(Ok(()), |key| {
                Err(self
                    .source
                    .error(key.span(), format!("there may be at most {most} {what}")))
            })?;
        }
        if raw.tiers.is_empty() {
            return Err(self
                .source
                .error(None, "no tier is defined")
                .help("add `[tiers.full]` with `select = \"all\"`"));
        }
        let mut definitions = Definitions {
            settings: self.settings(raw.settings.unwrap_or_default())?,
            build: self.build(raw.build.as_ref(), &Build::default())?,
            levels: raw.guard,
            markers: raw
                .markers
                .into_iter()
                .map(|(name, marker)| self.marker(&name, marker))
                .collect::<Result<_>>()?,
            ..Definitions::default()
        };
        for (name, tier) in raw.tiers {
            definitions
                .tiers
                .push(self.tier(&name, tier, &definitions)?);
        }
        Ok(definitions)
    }

    fn settings(&self, raw: raw::Settings) -> Result<Settings> {
        let path = |raw: Option<At<String>>| raw.map(|path| self.path(&path)).transpose();
        Ok(Settings {
            max_age: self.duration(raw.max_age)?.unwrap_or(DEFAULT_MAX_AGE),
            ledger: path(raw.ledger)?.unwrap_or_else(|| DEFAULT_LEDGER.to_owned()),
            justfile: path(raw.justfile)?,
            docs: path(raw.docs)?,
            ci_profile: raw.ci_profile.map(|name| CiProfile {
                name: name.to_string(),
                span: name.span(),
            }),
            live_counts: raw.live_counts,
            docs_only: self.each(raw.docs_only, pick::path_glob)?,
            unlisted: raw
                .unlisted
                .iter()
                .flatten()
                .map(|id| self.binary(id))
                .collect::<Result<_>>()?,
        })
    }

    fn binary(&self, raw: &At<String>) -> Result<BinaryId> {
        let targets = &self.workspace.targets;
        targets
            .get(raw.as_str())
            .map(|target| target.id.clone())
            .ok_or_else(|| {
                let near = closest_name(raw, targets.keys().map(|id| &**id)).map(suggest_name);
                self.source
                    .error(
                        raw.span(),
                        format!("the workspace has no binary `{}`", **raw),
                    )
                    .maybe_help(near)
            })
    }

    fn build(&self, raw: Option<&raw::Build>, base: &Build) -> Result<Build> {
        let Some(raw) = raw else {
            return Ok(base.clone());
        };
        let words = |raw: &Option<Vec<At<String>>>, base: &[String]| -> Result<Vec<String>> {
            let mut words = raw.as_ref().map_or(Ok(base.to_vec()), |list| {
                list.iter().map(|word| self.word(word)).collect()
            })?;
            words.sort();
            words.dedup();
            Ok(words)
        };
        if let Some(unknown) = raw
            .exclude
            .iter()
            .flatten()
            .find(|name| !self.workspace.packages.contains_key(name.as_str()))
        {
            let near = closest_name(unknown, self.workspace.packages.keys()).map(suggest_name);
            return Err(self
                .source
                .error(
                    unknown.span(),
                    format!("`{}` is not a member of the workspace", **unknown),
                )
                .maybe_help(near));
        }
        Ok(Build {
            features: words(&raw.features, &base.features)?,
            all_features: raw.all_features.unwrap_or(base.all_features),
            no_default_features: raw.no_default_features.unwrap_or(base.no_default_features),
            exclude: words(&raw.exclude, &base.exclude)?,
            all_targets: raw.all_targets.unwrap_or(base.all_targets),
            cargo_profile: raw
                .cargo_profile
                .as_ref()
                .map(|name| self.word(name))
                .transpose()?
                .or(base.cargo_profile.clone()),
        })
    }

    fn marker(&self, name: &Spanned<String>, raw: raw::Marker) -> Result<Marker> {
        let filter = raw.filter.map(|text| {
            Ok::<_, Error>(MarkerFilter {
                filter: self.expression(&text, Filter::parse)?,
                place: self.place(&text),
            })
        });
        let tests = raw.tests.iter().flatten().map(|entry| {
            self.entry(entry, |id| {
                id.parse()
                    .map(Scope::Test)
                    .map_err(|error| error.to_string())
            })
        });
        let modules = raw
            .modules
            .iter()
            .flatten()
            .map(|entry| self.entry(entry, |id| Ok(Scope::module(id))));
        let marker = Marker {
            name: self.name(name.get_ref(), name.span())?.into(),
            span: name.span(),
            description: raw.description,
            filter: filter.transpose()?,
            entries: tests.chain(modules).collect::<Result<_>>()?,
            over: self.duration(raw.over)?,
            excuses: raw.excuses,
            effects: self.each(raw.effects, FromStr::from_str)?,
            forbids: self.each(raw.forbids, FromStr::from_str)?,
            observe: raw.observe.unwrap_or(true),
            nextest: raw.nextest.into(),
        };
        // One override cannot follow a filter that differs from platform to platform.
        if marker.uses_default() && !marker.nextest.is_empty() {
            let message = "a marker whose filter uses `default()` cannot have nextest settings";
            let help = "give them in an override of your own nextest config";
            return Err(self.source.error(name.span(), message).help(help));
        }
        Ok(marker)
    }

    fn entry(
        &self,
        raw: &At<raw::Entry>,
        scope: impl Fn(&str) -> Result<Scope, String>,
    ) -> Result<Entry> {
        let (id, reason, until) = match &**raw {
            raw::Entry::Bare(id) => (id, None, None),
            raw::Entry::Detailed(entry) => (
                &entry.id,
                entry.reason.clone(),
                entry.until.as_ref().map(|date| date.0),
            ),
        };
        Ok(Entry {
            scope: scope(id).map_err(|message| self.source.error(raw.span(), message))?,
            reason,
            until,
            span: raw.span(),
        })
    }

    fn tier(&self, key: &Spanned<String>, raw: raw::Tier, earlier: &Definitions) -> Result<Tier> {
        let name = self.name(key.get_ref(), key.span())?;
        let (profile, profile_span) = raw
            .profile
            .as_ref()
            .map_or((name, key.span()), |profile| (profile, profile.span()));
        if [name, profile]
            .iter()
            .any(|name| *name == "default" || name.starts_with("default-"))
        {
            return Err(self.source.error(
                profile_span,
                "nextest keeps `default` and `default-…` for itself",
            ));
        }
        let build = self.build(raw.build.as_ref(), &earlier.build)?;
        let same_build = earlier
            .builds()
            .into_iter()
            .find(|(_, other)| **other == build);
        let workers = raw
            .shard_workers
            .map(|workers| self.within(&workers, MAX_WORKERS))
            .transpose()?
            .unwrap_or(DEFAULT_SHARD_WORKERS);
        let ci = raw.ci.map(|ci| {
            Ok::<_, Error>(CiJob {
                workflow: self.path(&ci.workflow)?,
                job: ci.job.clone(),
                span: ci.span(),
            })
        });
        Ok(Tier {
            name: name.into(),
            span: Some(key.span()),
            description: raw.description,
            select: self.expression(&raw.select, |text| {
                Select::parse(text, &earlier.marker_names())
            })?,
            profile: self.name(profile, profile_span)?.to_owned(),
            build_name: same_build.map_or_else(|| BuildName::from(name), |(name, _)| name),
            build,
            run_ignored: raw.run_ignored,
            budget: self.duration(raw.budget)?,
            max_tests: raw.max_tests,
            shards: raw
                .shards
                .map(|shards| self.within(&shards, MAX_SHARDS))
                .transpose()?
                .map(|shards| Sharding { shards, workers }),
            doctests: raw.doctests,
            paths: raw
                .paths
                .map(|paths| self.each(Some(paths), pick::path_glob))
                .transpose()?,
            ci: ci.transpose()?,
            nextest: raw.nextest.into(),
        })
    }
}
