//! Finds the test that the user means by an id, a name, or a part of one.

use tiers_core::{
    id::TestId,
    util::text::{closest_name, suggest_name},
};

use crate::error::{Error, ErrorKind, Result};

/// A way to match a test. The examples are for the test `engine index::rebuilds`.
#[derive(Clone, Copy)]
enum MatchBy {
    /// `engine index::rebuilds`
    WholeId,
    /// `index::rebuilds`
    TestName,
    /// `rebuilds`
    FunctionName,
    /// `rebuil`
    PartOfId,
}

impl MatchBy {
    const STRICTEST_FIRST: [Self; 4] = [
        Self::WholeId,
        Self::TestName,
        Self::FunctionName,
        Self::PartOfId,
    ];

    /// `id_text` is `id` as it is printed.
    fn matches(self, wanted: &str, id: &TestId, id_text: &str) -> bool {
        match self {
            Self::WholeId => id_text == wanted,
            Self::TestName => *id.name == *wanted,
            Self::FunctionName => id.function_name() == wanted,
            Self::PartOfId => id_text.contains(wanted),
        }
    }
}

/// The index in `ids` of the one test that `wanted` names.
///
/// The strictest way that matches any test decides. So `rebuilds` finds `index::rebuilds` even if
/// there is an `index::rebuilds_twice`, but is ambiguous if there is a `cache::rebuilds`.
///
/// The first `listed` of `ids` are those that nextest lists. They are preferred to the others.
pub fn find_test(ids: &[&TestId], listed: usize, wanted: &str) -> Result<usize> {
    let id_texts: Vec<String> = ids.iter().map(ToString::to_string).collect();
    for match_by in MatchBy::STRICTEST_FIRST {
        for group in [0..listed, listed..ids.len()] {
            let matching: Vec<usize> = group
                .filter(|&test| match_by.matches(wanted, ids[test], &id_texts[test]))
                .collect();
            match matching[..] {
                [] => {}
                [test] => return Ok(test),
                _ => {
                    let message = format!("`{wanted}` matches {} tests", matching.len());
                    let candidates = matching.iter().map(|&test| &id_texts[test]);
                    return Err(Error::new(ErrorKind::Usage, message).details(candidates));
                }
            }
        }
    }
    Err(no_such_test(ids, wanted, &id_texts))
}

/// The error offers the closest id or name, in case `wanted` has a typo.
fn no_such_test(ids: &[&TestId], wanted: &str, id_texts: &[String]) -> Error {
    let names = ids.iter().flat_map(|id| [id.function_name(), &id.name]);
    let candidates = id_texts.iter().map(String::as_str).chain(names);
    let closest = closest_name(wanted, candidates);
    Error::new(ErrorKind::Usage, format!("no test is called `{wanted}`"))
        .maybe_help(closest.map(suggest_name))
}
