//! A client for `cargo tiers mcp`, over stdio. Each message is one line of JSON-RPC.

use std::{
    io,
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::Error;

/// A server's process, with piped streams. It is killed when this is dropped.
pub struct Server(pub Child);

impl Server {
    pub fn start(command: &mut Command) -> Result<Self, Error> {
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        Ok(Self(child))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            let _ = self.0.wait();
        }
    }
}

/// The first request of a session. Its id is 0.
pub fn initialize() -> Value {
    json!({
        "jsonrpc": "2.0",
        "id": 0,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": { "name": "test", "version": "0" },
        },
    })
}

/// A session with a server of its own.
pub struct Client {
    server: Server,
    stdout_lines: Lines<BufReader<ChildStdout>>,
    last_request_id: u32,
    /// How many progress notifications have come.
    pub progress: u32,
}

impl Client {
    /// Starts a server with `command`, and opens a session with it.
    pub fn connect(command: &mut Command) -> Result<Self, Error> {
        let mut server = Server::start(command)?;
        let stdout = server.0.stdout.take().ok_or_else(connection_closed)?;
        let mut client = Self {
            server,
            stdout_lines: BufReader::new(stdout).lines(),
            last_request_id: 0,
            progress: 0,
        };

        client.send(initialize())?;
        client.wait_for_result()?;
        client.notify("initialized", json!({}))?;
        Ok(client)
    }

    /// The definition of each tool that the server offers.
    pub fn tools(&mut self) -> Result<Vec<Value>, Error> {
        let id = self.new_request_id();
        self.send(json!({ "id": id, "method": "tools/list" }))?;
        let result = self.wait_for_result()?;
        Ok(result["tools"].as_array().cloned().unwrap_or_default())
    }

    /// Calls a tool, and returns its structured result. A result that is marked as an error
    /// becomes an `Err`.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Error> {
        self.ask(tool, arguments)?;
        let mut result = self.wait_for_result()?;
        match result["isError"].as_bool() {
            Some(false) => Ok(result["structuredContent"].take()),
            _ => Err(Error::Failed(format!("`{tool}` failed: {result}"))),
        }
    }

    /// Calls a tool without waiting for its result.
    pub fn ask(&mut self, tool: &str, arguments: Value) -> Result<(), Error> {
        let id = self.new_request_id();
        self.send(json!({
            "id": id,
            "method": "tools/call",
            "params": { "name": tool, "arguments": arguments, "_meta": { "progressToken": id } },
        }))
    }

    /// Cancels the last request.
    pub fn cancel(&mut self) -> Result<(), Error> {
        self.notify("cancelled", json!({ "requestId": self.last_request_id }))
    }

    /// Closes the server's stdin, as a client that quits does.
    pub fn hang_up(&mut self) {
        self.server.0.stdin = None;
    }

    fn new_request_id(&mut self) -> u32 {
        self.last_request_id += 1;
        self.last_request_id
    }

    fn notify(&mut self, name: &str, parameters: Value) -> Result<(), Error> {
        self.send(json!({ "method": format!("notifications/{name}"), "params": parameters }))
    }

    fn send(&mut self, mut message: Value) -> Result<(), Error> {
        message["jsonrpc"] = "2.0".into();
        let stdin = self.server.0.stdin.as_mut().ok_or_else(connection_closed)?;
        writeln!(stdin, "{message}")?;
        Ok(())
    }

    /// Reads messages up to the result of the last request. It fails on any line that is not JSON.
    fn wait_for_result(&mut self) -> Result<Value, Error> {
        loop {
            let line = self.stdout_lines.next().ok_or_else(connection_closed)??;
            let mut message: Value = serde_json::from_str(&line).map_err(io::Error::from)?;
            if message["method"] == "notifications/progress" {
                self.progress += 1;
            }
            if message["id"] == self.last_request_id {
                return Ok(message["result"].take());
            }
        }
    }
}

fn connection_closed() -> Error {
    Error::Failed("the connection is closed".to_owned())
}
