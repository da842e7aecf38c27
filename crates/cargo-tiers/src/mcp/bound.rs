//! Keeps results small enough for a model's context.

use serde_json::{Map, Value};

/// The size that a whole result should stay within, as JSON text.
const MAX_BYTES: usize = 40_000;
/// The most items that any list in a result keeps.
const MAX_ITEMS: usize = 200;
/// The most characters that any string in a result keeps.
const MAX_TEXT_CHARS: usize = 8_000;

/// Drops the first `count` of a result's `tests`, so that a client can read past a cut.
pub fn skip_tests(mut result: Value, count: usize) -> Value {
    if let Some(tests) = result.get_mut("tests").and_then(Value::as_array_mut) {
        tests.drain(..count.min(tests.len()));
    }
    result
}

/// Shortens every list until the whole result fits, or no list has an item left.
///
/// All lists have the same limit, which is halved at each try. A list `x` that is cut gets a
/// sibling `x-omitted` with the number of items left out. For example, if 1,000 `tests` fit only
/// at a limit of 25, the result has the first 25 of them and `"tests-omitted": 975`.
pub fn cut_to_fit(result: Value) -> Value {
    let mut max_items = MAX_ITEMS;
    loop {
        let shortened = shorten(&result, max_items);
        if max_items == 0 || shortened.to_string().len() <= MAX_BYTES {
            return shortened;
        }
        max_items /= 2;
    }
}

/// A copy of `value` with its long lists and strings cut, at every depth.
fn shorten(value: &Value, max_items: usize) -> Value {
    match value {
        Value::String(text) if text.chars().count() > MAX_TEXT_CHARS => {
            let start: String = text.chars().take(MAX_TEXT_CHARS).collect();
            Value::String(start + "…")
        }
        Value::Array(items) => items
            .iter()
            .take(max_items)
            .map(|item| shorten(item, max_items))
            .collect(),
        Value::Object(fields) => Value::Object(shorten_fields(fields, max_items)),
        other => other.clone(),
    }
}

fn shorten_fields(fields: &Map<String, Value>, max_items: usize) -> Map<String, Value> {
    let mut shortened = Map::new();
    for (name, field) in fields {
        shortened.insert(name.clone(), shorten(field, max_items));
    }

    for (name, field) in fields {
        if let Value::Array(items) = field
            && items.len() > max_items
        {
            let omitted = items.len() - max_items;
            shortened.insert(format!("{name}-omitted"), omitted.into());
        }
    }
    shortened
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_large_result_is_cut_and_says_by_how_much() {
        let finding = json!({ "tests": vec!["x".repeat(100); 1_000] });
        let result = cut_to_fit(json!({ "findings": vec![finding; 10], "exit": 1 }));

        assert!(result.to_string().len() <= MAX_BYTES);
        assert_eq!(result["findings"].as_array().unwrap().len(), 10);
        assert_eq!(result["findings"][0]["tests-omitted"], 975);
        assert_eq!(result["exit"], 1);
    }
}
