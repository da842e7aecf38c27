//! Reads tiers.toml into checked definitions. Every error points at its line.

pub mod edit;
mod nextest_keys;
mod raw;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, path::Component, str::FromStr, time::Duration};

use raw::At;
use serde::Deserialize;
use serde_spanned::Spanned;
use tiers_core::{
    Span,
    definitions::{
        Build, CiJob, Definitions, Entry, Marker, PlacedFilter, Settings, Sharding, StringPlace,
        Tier,
    },
    filter::Filter,
    id::{BuildName, Scope},
    pick,
    select::{KEYWORDS, Select, SyntaxError},
    text::{did_you_mean, nearest},
    workspace::Workspace,
};

use crate::error::{Error, Result, SourceFile};

pub const IN_XTASK: &str = "xtask/tiers.toml";
pub const IN_CONFIG: &str = ".config/tiers.toml";
pub const DEFAULT_LEDGER: &str = "ledger";

const DEFAULT_MAX_AGE: Duration = Duration::from_secs(30 * 86_400);
const DEFAULT_SHARD_WORKERS: usize = 4;
const MAX_MARKERS: usize = 500;
const MAX_TIERS: usize = 100;
const MAX_SHARDS: usize = 256;
const MAX_WORKERS: usize = 4_096;
const MAX_NAME_LENGTH: usize = 64;

/// The JSON Schema of tiers.toml.
#[cfg(feature = "schema")]
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<raw::Definitions>().to_value())
}

/// `test_groups` are those that the user's nextest config declares.
pub fn parse(
    source: &SourceFile,
    workspace: &Workspace,
    test_groups: &[&str],
) -> Result<Definitions> {
    let document = toml_edit::Document::parse(source.text.to_string())
        .map_err(|error| toml_error(source, error.span(), error.message()))?;
    nextest_keys::check(document.as_table(), source, test_groups)?;
    let raw = raw::Definitions::deserialize(toml_edit::de::Deserializer::from(document));
    Reader { source, workspace }
        .definitions(raw.map_err(|error| toml_error(source, error.span(), error.message()))?)
}

pub fn toml_error(source: &SourceFile, span: Option<Span>, message: &str) -> Error {
    if let Some(at) = source.text.find("\n<<<<<<<") {
        return source
            .error(at + 1..at + 8, format!("{} holds a merge conflict", source.path))
            .help("resolve it by hand; then `ledger-update` repairs the rest".to_owned());
    }
    // serde quotes the unknown name first, and then the known ones.
    let mut quoted = message.split('`').skip(1).step_by(2);
    let error = |message: &str| source.error(span.clone().unwrap_or_default(), message);
    match quoted.next() {
        Some(name) if message.starts_with("unknown field") => {
            error(&format!("unknown key `{name}`")).help(did_you_mean(name, quoted))
        }
        Some(name) if message.starts_with("unknown variant") => {
            error(&format!("unknown name `{name}`")).help(did_you_mean(name, quoted))
        }
        _ => error(message),
    }
}

/// Whether `name` is safe as a file name on any disk, as a recipe, and as a shell word.
pub fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_plain)
}

pub const PLAIN_NAME_HELP: &str =
    "use up to 64 lower-case letters, digits, `-` and `_`, and start with a letter or digit";

struct Reader<'a> {
    source: &'a SourceFile,
    workspace: &'a Workspace,
}

impl Reader<'_> {
    fn definitions(&self, raw: raw::Definitions) -> Result<Definitions> {
        for (key, what, most) in [
            (raw.markers.keys().nth(MAX_MARKERS), "markers", MAX_MARKERS),
            (raw.tiers.keys().nth(MAX_TIERS), "tiers", MAX_TIERS),
        ] {
            key.map_or(Ok(()), |key| {
                Err(self.source.error(key.span(), format!("there may be at most {most} {what}")))
            })?;
        }
        if raw.tiers.is_empty() {
            return Err(self
                .source
                .error(0..0, "no tier is defined")
                .help("add `[tiers.full]` with `select = \"all\"`".to_owned()));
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
            tiers: Vec::new(),
        };
        for (name, tier) in raw.tiers {
            definitions.tiers.push(self.tier(&name, tier, &definitions)?);
        }
        self.check_profiles_differ(&definitions)?;
        Ok(definitions)
    }

    fn settings(&self, raw: raw::Settings) -> Result<Settings> {
        let path = |raw: Option<At<String>>| raw.map(|path| self.path(&path)).transpose();
        Ok(Settings {
            max_age: self.duration(raw.max_age)?.unwrap_or(DEFAULT_MAX_AGE),
            ledger: path(raw.ledger)?.unwrap_or_else(|| DEFAULT_LEDGER.to_owned()),
            justfile: path(raw.justfile)?,
            docs: path(raw.docs)?,
            ci_profile: raw.ci_profile.map(|name| (name.to_string(), name.span())),
            live_counts: raw.live_counts,
        })
    }

    fn build(&self, raw: Option<&raw::Build>, base: &Build) -> Result<Build> {
        let Some(raw) = raw else { return Ok(base.clone()) };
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
            let near = nearest(unknown, self.workspace.packages.keys())
                .map(|near| format!("did you mean `{near}`?"));
            return Err(self
                .source
                .error(unknown.span(), format!("`{}` is not a member of the workspace", **unknown))
                .help(near));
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
            Ok(PlacedFilter {
                filter: self.expression(&text, Filter::parse)?,
                place: self.place(&text),
            })
        });
        let tests = raw.tests.iter().flatten().map(|entry| {
            self.entry(entry, |id| id.parse().map(Scope::Test).map_err(|error| error.to_string()))
        });
        let modules =
            raw.modules.iter().flatten().map(|entry| self.entry(entry, |id| Ok(Scope::module(id))));
        Ok(Marker {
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
            nextest: raw.nextest,
        })
    }

    fn entry(
        &self,
        raw: &At<raw::Entry>,
        scope: impl Fn(&str) -> std::result::Result<Scope, String>,
    ) -> Result<Entry> {
        let (id, reason, until) = match &**raw {
            raw::Entry::Bare(id) => (id, None, None),
            raw::Entry::Detailed(entry) => {
                (&entry.id, entry.reason.clone(), entry.until.as_ref().map(|date| date.0))
            }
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
        let (profile, profile_span) =
            raw.profile.as_ref().map_or((name, key.span()), |profile| (profile, profile.span()));
        if [name, profile].iter().any(|name| *name == "default" || name.starts_with("default-")) {
            return Err(self
                .source
                .error(profile_span, "nextest keeps `default` and `default-…` for itself"));
        }
        let build = self.build(raw.build.as_ref(), &earlier.build)?;
        let same_build = earlier.builds().into_iter().find(|(_, other)| **other == build);
        let workers = raw
            .shard_workers
            .map(|workers| self.within(&workers, MAX_WORKERS))
            .transpose()?
            .unwrap_or(DEFAULT_SHARD_WORKERS);
        let ci = raw.ci.map(|ci| {
            Ok(CiJob { workflow: self.path(&ci.workflow)?, job: ci.job.clone(), span: ci.span() })
        });
        Ok(Tier {
            name: name.into(),
            span: key.span(),
            description: raw.description,
            select: self
                .expression(&raw.select, |text| Select::parse(text, &earlier.marker_names()))?,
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
            paths: raw.paths.map(|paths| self.each(Some(paths), pick::path_glob)).transpose()?,
            ci: ci.transpose()?,
            nextest: raw.nextest,
        })
    }

    fn check_profiles_differ(&self, definitions: &Definitions) -> Result<()> {
        let mut owners = HashMap::new();
        for tier in &definitions.tiers {
            for profile in tier.profiles(definitions.settings.ci_profile.is_some()) {
                if let Some(other) = owners.insert(profile.clone(), &tier.name) {
                    let error = self.source.error(
                        tier.span.clone(),
                        format!(
                            "tiers `{other}` and `{}` both render the profile `{profile}`",
                            tier.name
                        ),
                    );
                    return Err(
                        error.help("give one of them `profile = \"other-name\"`".to_owned())
                    );
                }
            }
        }
        Ok(())
    }

    fn name<'n>(&self, name: &'n str, span: Span) -> Result<&'n str> {
        match name {
            _ if KEYWORDS.contains(&name) => Err(self
                .source
                .error(span, format!("`{name}` is a word of `select`, and cannot be a name"))),
            _ if !is_plain_name(name) => Err(self
                .source
                .error(span, format!("`{name}` cannot be a name"))
                .help(PLAIN_NAME_HELP.to_owned())),
            _ => Ok(name),
        }
    }

    /// A feature, package or cargo profile. These go into recipes unquoted.
    fn word(&self, raw: &At<String>) -> Result<String> {
        let is_plain = |c: char| c.is_alphanumeric() || "_-+./".contains(c);
        if raw.starts_with(|c: char| c.is_alphanumeric() || c == '_') && raw.chars().all(is_plain) {
            return Ok(raw.to_string());
        }
        Err(self
            .source
            .error(raw.span(), "cargo has no name like this")
            .help("write one name a string, without spaces, commas or globs".to_owned()))
    }

    /// A path that may lead up to the repository's root, but is the same on every machine.
    fn path(&self, raw: &At<String>) -> Result<String> {
        let path = raw.replace('\\', "/").trim_start_matches("./").trim_end_matches('/').to_owned();
        match std::path::Path::new(&path).components().next() {
            Some(Component::Normal(_) | Component::ParentDir) => Ok(path),
            _ => {
                Err(self.source.error(raw.span(), "expected a path relative to the workspace root"))
            }
        }
    }

    fn duration(&self, raw: Option<At<String>>) -> Result<Option<Duration>> {
        let parse = |text: At<String>| {
            let help = "write a time such as \"500ms\", \"30s\", \"5m\" or \"30d\"".to_owned();
            humantime::parse_duration(&text).map_err(|error| {
                self.source.error(text.span(), format!("not a time: {error}")).help(help)
            })
        };
        raw.map(parse).transpose()
    }

    fn within(&self, raw: &At<usize>, most: usize) -> Result<usize> {
        if (1..=most).contains(&**raw) {
            Ok(**raw)
        } else {
            Err(self.source.error(raw.span(), format!("expected a number from 1 to {most}")))
        }
    }

    fn each<T>(
        &self,
        raw: Option<Vec<At<String>>>,
        parse: impl Fn(&str) -> std::result::Result<T, String>,
    ) -> Result<Vec<T>> {
        raw.iter()
            .flatten()
            .map(|text| parse(text).map_err(|message| self.source.error(text.span(), message)))
            .collect()
    }

    fn expression<T>(
        &self,
        text: &At<String>,
        parse: impl Fn(&str) -> std::result::Result<T, SyntaxError>,
    ) -> Result<T> {
        parse(text).map_err(|error| {
            self.source.error(self.place(text).of(&error.span), error.message).help(error.help)
        })
    }

    fn place(&self, text: &At<String>) -> StringPlace {
        let whole = text.span();
        let text_at =
            self.source.text[whole.clone()].find(text.as_str()).map(|at| whole.start + at);
        StringPlace { whole, text_at }
    }
}
