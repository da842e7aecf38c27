//! The JSON Schemas of the results that the MCP server passes on.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;
use tiers_core::report::suggest::Suggestion;

use super::{
    doctor::Diagnosis, explain::Explanation, ledger_check::CheckResult, ledger_update::Update,
    list::ListResult, markers::MarkersResult, pick::PickResult, report::Figures, run::RunResult,
};
use crate::output::FindingJson;

/// The result of a command that may also report findings.
#[derive(serde::Serialize, JsonSchema)]
struct WithFindings<T> {
    #[serde(flatten)]
    result: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<FindingJson<'static>>>,
}

/// The JSON Schema of what `command` prints with `--message-format json`. It is `None` for a
/// command that the MCP server does not offer.
pub fn result_schema(command: &str) -> Option<Value> {
    match command {
        "doctor" => Some(schema_of::<WithFindings<Diagnosis>>()),
        "explain" => Some(schema_of::<Explanation>()),
        "ledger-check" => Some(schema_of::<WithFindings<CheckResult>>()),
        "ledger-update" => Some(schema_of::<WithFindings<Update>>()),
        "list" => Some(schema_of::<WithFindings<ListResult>>()),
        "markers" => Some(schema_of::<MarkersResult>()),
        "pick" => Some(schema_of::<PickResult>()),
        "report" => Some(schema_of::<Figures>()),
        "run" => Some(schema_of::<RunResult>()),
        "suggest" => Some(schema_of::<Suggestion>()),
        _ => None,
    }
}

fn schema_of<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator();
    generator.into_root_schema_for::<T>().to_value()
}
