//! The MCP server. Each tool call runs this same program as a child, with JSON output: it shares
//! every operation with the command line, and nothing that cargo or a test prints can reach the
//! protocol's stream.
//!
//! This module starts and stops the server. A call arrives in [`server`], where its tool, one of
//! those in [`tools`], turns it into a [`plan`]. [`child`] runs the plan's commands, and [`bound`]
//! cuts the result to size.

mod bound;
mod child;
mod declaration;
mod http;
mod output_schema;
mod plan;
mod server;
mod tools;

use std::{
    error::Error, ffi::OsString, net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration,
};

use clap::ArgMatches;
use rmcp::ServiceExt;
use server::Server;

/// The environment variable with the token that clients must send over HTTP.
const TOKEN_VARIABLE: &str = "MCP_BEARER_TOKEN";

/// How long the runtime gets to shut down. There must be a limit, because a read of stdin may
/// never return.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(100);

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

/// Runs the `mcp` command. `matches` is the whole command line, with the options that all commands
/// have in common.
pub fn serve(args: Args, matches: &ArgMatches) -> ExitCode {
    match serve_until_stopped(args, common_options(matches)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => crate::fail(error),
    }
}

/// The options of our own command line that every child gets as well.
fn common_options(matches: &ArgMatches) -> Vec<OsString> {
    let mut options = Vec::new();
    if let Some(path) = matches.get_one::<PathBuf>("manifest_path") {
        options.push("--manifest-path".into());
        options.push(path.into());
    }
    for flag in ["locked", "offline"] {
        if matches.get_flag(flag) {
            options.push(format!("--{flag}").into());
        }
    }
    options
}

fn serve_until_stopped(args: Args, common_options: Vec<OsString>) -> Result<(), Box<dyn Error>> {
    let server = Server::new(std::env::current_exe()?, common_options);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;

    let result = runtime.block_on(async {
        tokio::select! {
            result = listen(server, args) => result,
            result = wait_for_stop_signal() => result.map_err(Into::into),
        }
    });

    // This drops the calls in progress, which ends their children.
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    result
}

async fn listen(server: Server, args: Args) -> Result<(), Box<dyn Error>> {
    match args.transport {
        Transport::Stdio => {
            let session = server.serve(rmcp::transport::stdio()).await?;
            session.waiting().await?;
            Ok(())
        }
        Transport::StreamableHttp => http::listen(server, args.bind).await,
    }
}

#[cfg(unix)]
async fn wait_for_stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}

#[cfg(not(unix))]
async fn wait_for_stop_signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
