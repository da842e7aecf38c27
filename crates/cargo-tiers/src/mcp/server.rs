//! Answers a client's requests, on either transport.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::{bound, child, plan::Plan, tools};

const INSTRUCTIONS: &str = "Test tiers of one Rust workspace. Call `status` first. \
    After adding, renaming or deleting tests, call `update`, and tell the user what moved.";

/// The handler of requests. Over HTTP, each session has a clone of it.
#[derive(Clone)]
pub struct Server {
    /// The path of this program.
    program: Arc<PathBuf>,
    /// The options that the server was started with, such as `--locked`. A client cannot change
    /// them.
    common_options: Arc<[OsString]>,
}

impl Server {
    pub fn new(program: PathBuf, common_options: Vec<OsString>) -> Self {
        Self {
            program: program.into(),
            common_options: common_options.into(),
        }
    }

    /// Runs the commands of `plan` in turn, and returns one object with the fields of all their
    /// results. Its `exit` is that of the last command that ran.
    ///
    /// If a command could not do its job, this stops, and the `Err` is an object with an `error`.
    async fn run_plan(
        &self,
        plan: Plan,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value, Value> {
        let mut result = Map::new();
        let mut progress_count = 0;
        for command_line in &plan.command_lines {
            let finished = child::run(self.command(command_line), context, &mut progress_count)
                .await
                .map_err(|error| json!({ "error": error.to_string() }))?;
            result.insert("exit".into(), finished.exit.into());

            let Ok(Value::Object(fields)) = serde_json::from_slice(&finished.stdout) else {
                result.insert("error".into(), finished.log.into());
                return Err(result.into());
            };
            result.extend(fields);
            if plan.returns_log {
                result.insert("log".into(), finished.log.into());
            }
        }
        Ok(bound::skip_tests(result.into(), plan.tests_to_skip))
    }

    fn command(&self, command_line: &[String]) -> Command {
        let mut command = Command::new(&*self.program);
        command
            .args(&*self.common_options)
            .arg("--message-format=json")
            .args(command_line);
        command
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let identity = Implementation::new("cargo-tiers", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(identity)
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definitions = tools::TOOLS.iter().map(|tool| tool.definition.clone());
        Ok(ListToolsResult::with_all_items(definitions.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::find(&request.name) else {
            let message = format!("no tool is called `{}`", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };

        let arguments = request.arguments.unwrap_or_default();
        let outcome = match tool.plan(arguments.into()) {
            Ok(plan) => self.run_plan(plan, &context).await,
            Err(message) => Err(json!({ "error": message })),
        };
        let result = match outcome {
            Ok(value) => CallToolResult::structured(bound::cut_to_fit(value)),
            Err(error) => CallToolResult::structured_error(bound::cut_to_fit(error)),
        };
        Ok(result.into())
    }
}
