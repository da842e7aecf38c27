//! Tests the MCP server, by speaking to it over its real transports.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Command,
};

use serde_json::json;
use tiers_scenario::{
    Sandbox,
    mcp::{Client, Server, initialize},
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The tests of the workspace that the server serves.
const TESTS: &str = r#"
#[test] fn passes() {}
#[test] fn shouts() { println!("not protocol"); panic!() }
#[test] fn waits() {
    std::fs::write("pid", std::process::id().to_string()).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(60));
}
"#;

/// nextest's exit code for a run in which a test failed.
const TEST_RUN_FAILED: i32 = 100;

fn sandbox() -> Result<Sandbox> {
    Ok(Sandbox::new(env!("CARGO_BIN_EXE_cargo-tiers").as_ref())?)
}

fn server_command(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_cargo-tiers"));
    command.arg("mcp");
    command
}

/// Writes a workspace with [`TESTS`] and the one tier `full`, and connects to a server in it.
fn connect(sandbox: &Sandbox) -> Result<Client> {
    sandbox.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n")?;
    sandbox.write("src/lib.rs", TESTS)?;
    sandbox.write(".config/tiers.toml", "[tiers.full]\nselect = 'all'\n")?;
    Ok(Client::connect(&mut server_command(sandbox))?)
}

/// The client fails on any line that is not JSON, so every call also checks the stream.
#[test]
fn every_tool_answers_on_stdio_and_nothing_else_gets_there() -> Result {
    let sandbox = sandbox()?;
    let mut client = connect(&sandbox)?;

    let status = client.call("status", json!({}))?;
    assert_eq!(status["tiers"][0]["name"], "full");
    assert_eq!(status["findings"][0]["code"], "new-test");

    let update = client.call("update", json!({}))?;
    assert_eq!(update["added"][0]["test"], "app passes");

    let check = client.call("check", json!({ "deep": true }))?;
    assert_eq!(check["findings"][0]["code"], "unmeasured");

    let list = client.call("list", json!({ "selection": "full", "offset": 2 }))?;
    assert_eq!(list["tests"], json!(["app waits"]));

    let explain = client.call("explain", json!({ "test": "shouts" }))?;
    assert_eq!(explain["tiers"], json!(["full"]));

    let report = client.call("report", json!({ "select": ["not all"] }))?;
    assert_eq!(report["selections"][1]["tests"], 0);

    let pick = client.call("pick", json!({}))?;
    assert_eq!(pick["tiers"], json!(["full"]));

    let run = client.call("run", json!({ "selection": "full", "names": ["shouts"] }))?;
    assert_eq!(run["exit"], TEST_RUN_FAILED);
    assert_eq!(run["failed"], json!(["app shouts"]));
    assert!(run["log"].to_string().contains("not protocol"));
    assert!(client.progress > 0);

    let suggest_error = client.call("suggest", json!({})).unwrap_err();
    assert!(
        suggest_error
            .to_string()
            .contains("nothing has been measured")
    );
    Ok(())
}

#[test]
fn every_field_of_a_result_is_in_the_output_schema_of_its_tool() -> Result {
    let sandbox = sandbox()?;
    let mut client = connect(&sandbox)?;
    sandbox.write("src/lib.rs", "#[test] fn passes() {}")?;
    sandbox.ok("cargo tiers ledger-update && cargo tiers measure")?;

    let tools = client.tools()?;
    assert_eq!(tools.len(), 10);
    for tool in tools {
        let name = tool["name"].as_str().ok_or("a tool has no name")?;
        let arguments = match name {
            "explain" => json!({ "test": "passes" }),
            "run" => json!({ "selection": "full" }),
            _ => json!({}),
        };
        let result = client.call(name, arguments)?;
        for field in result.as_object().ok_or("a result is no object")?.keys() {
            let schema = &tool["outputSchema"]["properties"][field];
            assert!(schema.is_object(), "the schema of `{name}` lacks `{field}`");
        }
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_cancelled_run_and_a_closed_connection_leave_no_child() -> Result {
    let sandbox = sandbox()?;
    let mut client = connect(&sandbox)?;

    start_the_test_that_waits(&sandbox, &mut client)?;
    client.cancel()?;
    wait_until(&sandbox, "! kill -0 $(cat pid)")?;

    start_the_test_that_waits(&sandbox, &mut client)?;
    client.hang_up();
    wait_until(&sandbox, "! kill -0 $(cat pid)")
}

/// Returns once the test is running, and the file `pid` has its process id.
#[cfg(unix)]
fn start_the_test_that_waits(sandbox: &Sandbox, client: &mut Client) -> Result {
    sandbox.write("pid", "")?;
    client.ask("run", json!({ "selection": "full", "names": ["waits"] }))?;
    wait_until(sandbox, "test -s pid")
}

/// Fails unless the shell command `condition` succeeds within 40 seconds.
#[cfg(unix)]
fn wait_until(sandbox: &Sandbox, condition: &str) -> Result {
    sandbox.ok(&format!(
        "for tenth in $(seq 400); do {condition} && exit; sleep 0.1; done; exit 1"
    ))?;
    Ok(())
}

#[test]
fn http_checks_the_host_the_origin_and_the_token() -> Result {
    let sandbox = sandbox()?;
    let mut server = Server::start(
        server_command(&sandbox)
            .args(["--transport=streamable-http", "--bind=127.0.0.1:0"])
            .env("MCP_BEARER_TOKEN", "secret"),
    )?;
    let address = read_address(&mut server)?;
    let address = address.as_str();

    for (host, origin, token, expected_status) in [
        (address, address, "secret", "200"),
        (address, address, "guess", "401"),
        ("other.invalid", address, "secret", "403"),
        (address, "other.invalid", "secret", "403"),
        (address, "localhost:1", "secret", "403"),
    ] {
        let request = initialize_request(host, origin, token);
        assert_eq!(
            response_status(address, &request)?,
            expected_status,
            "host {host}, origin {origin}, token {token}"
        );
    }
    Ok(())
}

/// The address in the server's first line, which is `Listening on http://ADDRESS/mcp`.
fn read_address(server: &mut Server) -> Result<String> {
    let stderr = server.0.stderr.as_mut().ok_or("no stderr")?;
    let greeting = BufReader::new(stderr)
        .lines()
        .next()
        .ok_or("no greeting")??;
    let address = greeting.split('/').nth(2).ok_or("no address")?;
    Ok(address.to_owned())
}

/// The HTTP request that opens a session.
fn initialize_request(host: &str, origin: &str, token: &str) -> String {
    let body = initialize().to_string();
    format!(
        "POST /mcp HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{origin}\r\n\
         Authorization: Bearer {token}\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// Sends `request` to `address`, and returns the three digits of the response's status.
fn response_status(address: &str, request: &str) -> Result<String> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(request.as_bytes())?;

    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start)?;
    let status = &start["HTTP/1.1 ".len()..];
    Ok(String::from_utf8_lossy(status).into_owned())
}
