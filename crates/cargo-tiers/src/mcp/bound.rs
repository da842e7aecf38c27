//! Keeps results small enough for a model's context.

use serde_json::Value;

const MAX_BYTES: usize = 40_000;
const MAX_ITEMS: usize = 200;
const MAX_TEXT_CHARS: usize = 8_000;

/// Drops the first `offset` of a result's `tests`.
pub fn page(mut result: Value, offset: usize) -> Value {
    if let Some(tests) = result.get_mut("tests").and_then(Value::as_array_mut) {
        tests.drain(..offset.min(tests.len()));
    }
    result
}

/// Shortens every list until the whole fits. A cut list `x` gets a sibling `x-omitted` with the
/// count.
pub fn bounded(result: Value) -> Value {
    let mut most = MAX_ITEMS;
    loop {
        let cut = shortened(&result, most);
        if most == 0 || cut.to_string().len() <= MAX_BYTES {
            return cut;
        }
        most /= 2;
    }
}

fn shortened(value: &Value, most: usize) -> Value {
    match value {
        Value::String(text) if text.chars().count() > MAX_TEXT_CHARS => text
            .chars()
            .take(MAX_TEXT_CHARS)
            .chain(['…'])
            .collect::<String>()
            .into(),
        Value::Array(items) => items
            .iter()
            .take(most)
            .map(|item| shortened(item, most))
            .collect(),
        Value::Object(fields) => {
            let omitted = fields.iter().filter_map(|(name, field)| {
                Some((
                    format!("{name}-omitted"),
                    field
                        .as_array()?
                        .len()
                        .checked_sub(most)
                        .filter(|&more| more > 0)?
                        .into(),
                ))
            });
            fields
                .iter()
                .map(|(name, field)| (name.clone(), shortened(field, most)))
                .chain(omitted)
                .collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_large_result_is_cut_and_says_by_how_much() {
        let finding = json!({ "tests": vec!["x".repeat(100); 1_000] });
        let result = bounded(json!({ "findings": vec![finding; 10], "exit": 1 }));
        assert!(result.to_string().len() <= MAX_BYTES);
        assert_eq!(
            (
                result["findings"].as_array().unwrap().len(),
                &result["findings"][0]["tests-omitted"],
                &result["exit"]
            ),
            (10, &json!(975), &json!(1))
        );
    }
}
