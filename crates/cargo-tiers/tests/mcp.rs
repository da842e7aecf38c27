//! The MCP server, spoken to over its real transports.

use std::{
    io::{BufRead, BufReader, Lines, Read, Write},
    net::TcpStream,
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};
use tiers_scenario::Sandbox;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const TESTS: &str = r#"
#[test] fn passes() {}
#[test] fn shouts() { println!("not protocol"); panic!() }
#[test] fn waits() {
    std::fs::write("pid", std::process::id().to_string()).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(60));
}
"#;

struct Server(Child);

impl Server {
    fn start(sandbox: &Sandbox, arguments: &[&str], token: &str) -> Result<Self> {
        let mut command = sandbox.command(env!("CARGO_BIN_EXE_cargo-tiers"));
        command.arg("mcp").args(arguments).env("MCP_BEARER_TOKEN", token);
        Ok(Self(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?,
        ))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn initialize() -> Value {
    let parameters = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "0" } });
    json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": parameters })
}

struct Client {
    server: Server,
    lines: Lines<BufReader<ChildStdout>>,
    requests: u32,
    progress: u32,
}

impl Client {
    fn connect(sandbox: &Sandbox) -> Result<Self> {
        sandbox.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n")?;
        sandbox.write("src/lib.rs", TESTS)?;
        sandbox.write(".config/tiers.toml", "[tiers.full]\nselect = 'all'\n")?;
        let mut server = Server::start(sandbox, &[], "")?;
        let lines = BufReader::new(server.0.stdout.take().ok_or("no stdout")?).lines();
        let mut client = Self { server, lines, requests: 0, progress: 0 };
        client.send(initialize())?;
        client.answer()?;
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(client)
    }

    fn send(&mut self, message: Value) -> Result {
        Ok(writeln!(self.server.0.stdin.as_mut().ok_or("no stdin")?, "{message}")?)
    }

    fn ask(&mut self, tool: &str, arguments: Value) -> Result {
        self.requests += 1;
        let parameters = json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": self.requests } });
        self.send(json!({ "jsonrpc": "2.0", "id": self.requests, "method": "tools/call", "params": parameters }))
    }

    /// Fails on any line that is not JSON.
    fn answer(&mut self) -> Result<Value> {
        loop {
            let mut message: Value =
                serde_json::from_str(&self.lines.next().ok_or("the server hung up")??)?;
            self.progress += u32::from(message["method"] == "notifications/progress");
            if message["id"] == self.requests {
                return Ok(message["result"].take());
            }
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.ask(tool, arguments)?;
        Ok(self.answer()?["structuredContent"].take())
    }
}

fn sandbox() -> Result<Sandbox> {
    Ok(Sandbox::new(env!("CARGO_BIN_EXE_cargo-tiers").as_ref())?)
}

#[test]
fn every_tool_answers_on_stdio_and_nothing_else_gets_there() -> Result {
    let sandbox = sandbox()?;
    let mut client = Client::connect(&sandbox)?;
    let status = client.call("status", json!({}))?;
    assert_eq!(
        (&status["tiers"][0]["name"], &status["findings"][0]["code"]),
        (&json!("full"), &json!("new-test"))
    );
    assert_eq!(client.call("update", json!({}))?["added"][0]["test"], "app passes");
    assert_eq!(client.call("check", json!({ "deep": true }))?["findings"][0]["code"], "unmeasured");
    assert_eq!(
        client.call("list", json!({ "selection": "full", "offset": 2 }))?["tests"],
        json!(["app waits"])
    );
    assert_eq!(client.call("explain", json!({ "test": "shouts" }))?["tiers"], json!(["full"]));
    assert_eq!(
        client.call("report", json!({ "select": ["not all"] }))?["selections"][1]["tests"],
        0
    );
    assert_eq!(client.call("pick", json!({}))?["tiers"], json!(["full"]));
    let run = client.call("run", json!({ "selection": "full", "names": ["shouts"] }))?;
    assert_eq!((&run["exit"], &run["failed"]), (&json!(100), &json!(["app shouts"])));
    assert!(run["log"].to_string().contains("not protocol") && client.progress > 0);
    client.ask("suggest", json!({}))?;
    let refused = client.answer()?;
    assert!(refused["isError"] == true && refused.to_string().contains("no evidence"), "{refused}");
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_cancelled_run_and_a_closed_connection_leave_no_child() -> Result {
    let sandbox = sandbox()?;
    let mut client = Client::connect(&sandbox)?;
    let eventually = |condition: &str| {
        sandbox.ok(&format!(
            "for tenth in $(seq 400); do {condition} && exit; sleep 0.1; done; exit 1"
        ))
    };
    for cancels in [true, false] {
        sandbox.write("pid", "")?;
        client.ask("run", json!({ "selection": "full", "names": ["waits"] }))?;
        eventually("test -s pid")?;
        if cancels {
            client.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": client.requests } }))?;
        } else {
            client.server.0.stdin = None;
        }
        eventually("! kill -0 $(cat pid)")?;
    }
    Ok(())
}

#[test]
fn http_checks_the_host_the_origin_and_the_token() -> Result {
    let sandbox = sandbox()?;
    let mut server =
        Server::start(&sandbox, &["--transport=streamable-http", "--bind=127.0.0.1:0"], "secret")?;
    let greeting = BufReader::new(server.0.stderr.as_mut().ok_or("no stderr")?)
        .lines()
        .next()
        .ok_or("no greeting")??;
    let address = greeting.split('/').nth(2).ok_or("no address")?;
    let status = |host: &str, origin: &str, token: &str| -> Result<String> {
        let (mut stream, body, mut start) =
            (TcpStream::connect(address)?, initialize().to_string(), [0; 12]);
        let fixed = format!(
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\nContent-Length: {}",
            body.len()
        );
        stream.write_all(format!("POST /mcp HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{origin}\r\nAuthorization: Bearer {token}\r\n{fixed}\r\n\r\n{body}").as_bytes())?;
        stream.read_exact(&mut start)?;
        Ok(String::from_utf8_lossy(&start[9..]).into_owned())
    };
    assert_eq!(status(address, address, "secret")?, "200");
    assert_eq!(status(address, address, "guess")?, "401");
    assert_eq!(status("other.invalid", address, "secret")?, "403");
    assert_eq!(status(address, "other.invalid", "secret")?, "403");
    assert_eq!(status(address, "localhost:1", "secret")?, "403");
    Ok(())
}
