//! Loads YAML, and looks things up in it.
//!
//! The lookups are lenient. A node that is missing, or is of another type than the one asked for,
//! counts as empty.

use saphyr::{Scalar, ScanError, Yaml, YamlLoader};
use saphyr_parser::Parser;
use tiers_core::check::ci::Variables;

/// The most nodes that aliases may copy. This stops a short text from growing exponentially, by
/// lists of aliases of lists of aliases.
const MAX_ALIASED_NODES: usize = 100_000;
/// The most bytes that aliases may copy. This stops one long string from being copied many times,
/// which takes only one node for each copy.
const MAX_ALIASED_BYTES: usize = 1 << 30;

/// The first document in `text`, or `BadValue` if there is none.
pub fn load(text: &str) -> Result<Yaml<'_>, ScanError> {
    let mut loader = YamlLoader::default();
    loader.alias_limit(alias_limit(text));
    let read_all_documents = true;
    Parser::new_from_str(text).load(&mut loader, read_all_documents)?;
    if let Some(error) = loader.error() {
        return Err(error.clone());
    }

    let first_document = loader.into_documents().into_iter().next();
    Ok(first_document.unwrap_or(Yaml::BadValue))
}

/// The loader counts only nodes, so for the limit on bytes we assume that each node is as long as
/// the whole text. That leaves 1,024 nodes for a text of 1 MiB.
fn alias_limit(text: &str) -> usize {
    let nodes_within_byte_limit = MAX_ALIASED_BYTES / text.len().max(1);
    nodes_within_byte_limit.min(MAX_ALIASED_NODES)
}

/// The value of `key` in the mapping `node` as text, if it is a string, a number or a boolean.
pub fn field(node: &Yaml<'_>, key: &str) -> Option<String> {
    scalar_text(node.as_mapping_get(key)?)
}

fn scalar_text(node: &Yaml<'_>) -> Option<String> {
    match node {
        Yaml::Value(Scalar::String(text)) => Some(text.to_string()),
        Yaml::Value(Scalar::Integer(number)) => Some(number.to_string()),
        Yaml::Value(Scalar::FloatingPoint(number)) => Some(number.to_string()),
        Yaml::Value(Scalar::Boolean(flag)) => Some(flag.to_string()),
        _ => None,
    }
}

/// The items of the sequence under `key` in the mapping `node`.
pub fn items<'a, 'y>(node: &'a Yaml<'y>, key: &str) -> &'a [Yaml<'y>] {
    match node.as_mapping_get(key).and_then(Yaml::as_sequence) {
        Some(items) => items,
        None => &[],
    }
}

/// The entries of the mapping `node` whose keys are strings.
pub fn entries<'a, 'y>(node: &'a Yaml<'y>) -> impl Iterator<Item = (&'a str, &'a Yaml<'y>)> {
    node.as_mapping()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// The [`variables`] of the mapping under `key` in `node`, such as a step's `env`.
pub fn variables_under(node: &Yaml<'_>, key: &str) -> Variables {
    node.as_mapping_get(key).map(variables).unwrap_or_default()
}

/// The scalars in the mapping `node` and in the mappings below it, under dotted names. For
/// `{ shard: 1, os: { name: linux } }` they are `shard` and `os.name`.
pub fn variables(node: &Yaml<'_>) -> Variables {
    let mut variables = Variables::new();
    insert_variables(&mut variables, "", node);
    variables
}

/// Adds `node` as `name` if it is a scalar. If it is a mapping, adds each entry as `name.KEY`.
pub fn insert_variables(variables: &mut Variables, name: &str, node: &Yaml<'_>) {
    if let Some(value) = scalar_text(node) {
        variables.insert(name.to_owned(), value);
    }
    for (key, value) in entries(node) {
        let dotted_name = format!("{name}.{key}");
        insert_variables(variables, dotted_name.trim_start_matches('.'), value);
    }
}
