//! The MCP server. Each tool call runs this same program as a child, with JSON output: it shares
//! every operation with the command line, and nothing that cargo or a test prints can reach the
//! protocol's stream.

mod bound;
mod child;
mod http;
mod output_schema;
mod tools;

use std::{
    error::Error, ffi::OsString, net::SocketAddr, path::PathBuf, process::ExitCode, sync::Arc,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{Map, Value, json};

const INSTRUCTIONS: &str = "Test tiers of one Rust workspace. Call `status` first. \
    After adding, renaming or deleting tests, call `update`, and tell the user what moved.";

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t = Transport::Stdio)]
    transport: Transport,
    /// Where HTTP listens. Any address but loopback needs MCP_ALLOWED_HOSTS and MCP_BEARER_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8765")]
    bind: SocketAddr,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Transport {
    Stdio,
    StreamableHttp,
}

#[derive(Clone)]
struct Server {
    exe: Arc<PathBuf>,
    /// The common options that the server was started with. A client cannot change them.
    options: Arc<[OsString]>,
}

pub fn serve(args: Args, common: &clap::ArgMatches) -> ExitCode {
    let manifest = common
        .get_one::<PathBuf>("manifest_path")
        .into_iter()
        .flat_map(|path| ["--manifest-path".into(), path.into()]);
    let flags = ["locked", "offline"]
        .into_iter()
        .filter(|flag| common.get_flag(flag))
        .map(|flag| format!("--{flag}").into());
    let options = manifest.chain(flags).collect();
    let run = || -> Result<(), Box<dyn Error>> {
        let server = Server {
            exe: std::env::current_exe()?.into(),
            options,
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let served = runtime.block_on(async {
            tokio::select! {
                served = listen(server, args) => served,
                stopped = stop_signal() => Ok(stopped?),
            }
        });
        // This drops the calls in progress, which ends their children. A read of stdin may never
        // return.
        runtime.shutdown_timeout(std::time::Duration::from_millis(100));
        served
    };
    run().map_or_else(crate::fail, |()| ExitCode::SUCCESS)
}

async fn listen(server: Server, args: Args) -> Result<(), Box<dyn Error>> {
    match args.transport {
        Transport::Stdio => Ok(server
            .serve(rmcp::transport::stdio())
            .await?
            .waiting()
            .await
            .map(drop)?),
        Transport::StreamableHttp => http::listen(server, args.bind).await,
    }
}

async fn stop_signal() -> std::io::Result<()> {
    #[cfg(unix)]
    {
        let mut terminate =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            interrupted = tokio::signal::ctrl_c() => interrupted,
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}

impl Server {
    /// One object with the fields of each command's result. `Err` if a command could not do its
    /// job.
    async fn call(
        &self,
        plan: tools::Plan,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value, Value> {
        let (mut result, mut progress) = (Map::new(), 0);
        for words in &plan.commands {
            let mut command = tokio::process::Command::new(&*self.exe);
            command
                .args(&*self.options)
                .arg("--message-format=json")
                .args(words);
            let finished = child::run(command, context, &mut progress)
                .await
                .map_err(|error| json!({ "error": error.to_string() }))?;
            result.insert("exit".into(), finished.exit.into());
            let Ok(Value::Object(fields)) = serde_json::from_slice(&finished.stdout) else {
                result.insert("error".into(), finished.log.into());
                return Err(result.into());
            };
            result.extend(fields);
            if plan.keeps_log {
                result.insert("log".into(), finished.log.into());
            }
        }
        Ok(bound::page(result.into(), plan.offset))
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
        Ok(ListToolsResult::with_all_items(
            tools::TOOLS
                .iter()
                .map(|tool| tool.definition.clone())
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::TOOLS
            .iter()
            .find(|tool| tool.definition.name == request.name);
        let tool = tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("no tool is called `{}`", request.name), None)
        })?;
        let result = match (tool.plan)(request.arguments.unwrap_or_default().into()) {
            Ok(plan) => self.call(plan, &context).await,
            Err(fault) => Err(json!({ "error": fault })),
        };
        Ok(result
            .map_or_else(
                |error| CallToolResult::structured_error(bound::bounded(error)),
                |value| CallToolResult::structured(bound::bounded(value)),
            )
            .into())
    }
}
