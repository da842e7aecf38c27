//! Loads YAML, and looks things up in it.

use saphyr::{Scalar, ScanError, Yaml, YamlLoader};
use saphyr_parser::Parser;
use tiers_core::check::ci::Variables;

/// The most that aliases may copy, were each node as long as the whole text.
const MAX_ALIASED_BYTES: usize = 1 << 30;
const MAX_ALIASED_NODES: usize = 100_000;

/// The first document.
pub fn load(text: &str) -> Result<Yaml<'_>, ScanError> {
    let mut loader = YamlLoader::default();
    loader.alias_limit((MAX_ALIASED_BYTES / text.len().max(1)).min(MAX_ALIASED_NODES));
    Parser::new_from_str(text).load(&mut loader, true)?;
    match loader.error() {
        Some(error) => Err(error.clone()),
        None => Ok(loader
            .into_documents()
            .into_iter()
            .next()
            .unwrap_or(Yaml::BadValue)),
    }
}

fn text(node: &Yaml<'_>) -> Option<String> {
    match node {
        Yaml::Value(Scalar::String(text)) => Some(text.to_string()),
        Yaml::Value(Scalar::Integer(number)) => Some(number.to_string()),
        Yaml::Value(Scalar::FloatingPoint(number)) => Some(number.to_string()),
        Yaml::Value(Scalar::Boolean(flag)) => Some(flag.to_string()),
        _ => None,
    }
}

pub fn field(node: &Yaml<'_>, key: &str) -> Option<String> {
    text(node.as_mapping_get(key)?)
}

pub fn items<'a, 'y>(node: Option<&'a Yaml<'y>>) -> impl Iterator<Item = &'a Yaml<'y>> {
    node.and_then(Yaml::as_sequence).into_iter().flatten()
}

pub fn entries<'a, 'y>(
    node: Option<&'a Yaml<'y>>,
) -> impl Iterator<Item = (&'a str, &'a Yaml<'y>)> {
    node.and_then(Yaml::as_mapping)
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// The scalars at and below `node`, under dotted names.
pub fn variables(name: &str, node: Option<&Yaml<'_>>) -> Variables {
    let nested = entries(node).flat_map(|(key, value)| {
        variables(format!("{name}.{key}").trim_start_matches('.'), Some(value))
    });
    node.and_then(text)
        .map(|value| (name.to_owned(), value))
        .into_iter()
        .chain(nested)
        .collect()
}
