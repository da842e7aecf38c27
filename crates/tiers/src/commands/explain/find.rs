//! The test that somebody means.

use tiers_core::{
    inventory::Inventory,
    util::text::{closest_name, suggest_name},
};

use crate::error::{Error, ErrorKind, Result};

pub fn find(inventory: &Inventory<'_>, wanted: &str) -> Result<usize> {
    let ids: Vec<String> = inventory
        .ledger
        .tests
        .iter()
        .map(|(id, _)| id.to_string())
        .collect();
    let ways: [&dyn Fn(usize) -> bool; 4] = [
        &|test| ids[test] == wanted,
        &|test| *inventory.id(test).name == *wanted,
        &|test| inventory.id(test).function_name() == wanted,
        &|test| ids[test].contains(wanted),
    ];
    let found = ways
        .iter()
        .map(|matches| {
            (0..ids.len())
                .filter(|&test| matches(test))
                .collect::<Vec<_>>()
        })
        .find(|found| !found.is_empty());
    match found.as_deref() {
        Some([test]) => Ok(*test),
        Some(several) => Err(Error::new(
            ErrorKind::Usage,
            format!("`{wanted}` could be {} tests", several.len()),
        )
        .details(several.iter().map(|&test| &ids[test]))),
        None => {
            let leaves = inventory
                .ledger
                .tests
                .iter()
                .flat_map(|(id, _)| [id.function_name(), &id.name]);
            let near = closest_name(wanted, ids.iter().map(String::as_str).chain(leaves));
            Err(
                Error::new(ErrorKind::Usage, format!("no test is called `{wanted}`"))
                    .maybe_help(near.map(suggest_name)),
            )
        }
    }
}
