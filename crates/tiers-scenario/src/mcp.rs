//! A client for `cargo tiers mcp`, over stdio.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::Error;

/// A child with piped streams, which is ended when this is dropped.
pub struct Server(pub Child);

impl Server {
    pub fn start(command: &mut Command) -> Result<Self, Error> {
        Ok(Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?,
        ))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The first request of a session.
pub fn initialize() -> Value {
    let client = json!({ "name": "test", "version": "0" });
    let parameters =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": parameters })
}

pub struct Client {
    server: Server,
    lines: Lines<BufReader<ChildStdout>>,
    requests: u32,
    /// How many progress notifications have come.
    pub progress: u32,
}

fn hung_up() -> Error {
    Error::Failed("the connection is closed".to_owned())
}

impl Client {
    pub fn connect(server: &mut Command) -> Result<Self, Error> {
        let mut server = Server::start(server)?;
        let lines = BufReader::new(server.0.stdout.take().ok_or_else(hung_up)?).lines();
        let mut client = Self {
            server,
            lines,
            requests: 0,
            progress: 0,
        };
        client.send(initialize())?;
        client.answer()?;
        client.notify("initialized", json!({}))?;
        Ok(client)
    }

    fn send(&mut self, mut message: Value) -> Result<(), Error> {
        message["jsonrpc"] = "2.0".into();
        Ok(writeln!(
            self.server.0.stdin.as_mut().ok_or_else(hung_up)?,
            "{message}"
        )?)
    }

    fn notify(&mut self, what: &str, parameters: Value) -> Result<(), Error> {
        self.send(json!({ "method": format!("notifications/{what}"), "params": parameters }))
    }

    /// Calls a tool without waiting for it.
    pub fn ask(&mut self, tool: &str, arguments: Value) -> Result<(), Error> {
        self.requests += 1;
        let meta = json!({ "progressToken": self.requests });
        let parameters = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        self.send(json!({ "id": self.requests, "method": "tools/call", "params": parameters }))
    }

    /// The definition of each tool that the server offers.
    pub fn tools(&mut self) -> Result<Vec<Value>, Error> {
        self.requests += 1;
        self.send(json!({ "id": self.requests, "method": "tools/list" }))?;
        Ok(self.answer()?["tools"]
            .as_array()
            .cloned()
            .unwrap_or_default())
    }

    pub fn cancel(&mut self) -> Result<(), Error> {
        self.notify("cancelled", json!({ "requestId": self.requests }))
    }

    pub fn hang_up(&mut self) {
        self.server.0.stdin = None;
    }

    /// The result of the last request. It fails on any line that is not JSON.
    fn answer(&mut self) -> Result<Value, Error> {
        loop {
            let line = self.lines.next().ok_or_else(hung_up)??;
            let mut message: Value = serde_json::from_str(&line).map_err(std::io::Error::from)?;
            self.progress += u32::from(message["method"] == "notifications/progress");
            if message["id"] == self.requests {
                return Ok(message["result"].take());
            }
        }
    }

    /// The tool's structured result. A result that is marked as an error is one.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Error> {
        self.ask(tool, arguments)?;
        let mut result = self.answer()?;
        match result["isError"].as_bool() {
            Some(false) => Ok(result["structuredContent"].take()),
            _ => Err(Error::Failed(format!("`{tool}` failed: {result}"))),
        }
    }
}
