//! The MCP server, spoken to over its real transports.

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

const TESTS: &str = r#"
#[test] fn passes() {}
#[test] fn shouts() { println!("not protocol"); panic!() }
#[test] fn waits() {
    std::fs::write("pid", std::process::id().to_string()).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(60));
}
"#;

fn server(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_cargo-tiers"));
    command.arg("mcp");
    command
}

fn connect(sandbox: &Sandbox) -> Result<Client> {
    sandbox.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n")?;
    sandbox.write("src/lib.rs", TESTS)?;
    sandbox.write(".config/tiers.toml", "[tiers.full]\nselect = 'all'\n")?;
    Ok(Client::connect(&mut server(sandbox))?)
}

fn sandbox() -> Result<Sandbox> {
    Ok(Sandbox::new(env!("CARGO_BIN_EXE_cargo-tiers").as_ref())?)
}

#[test]
fn every_tool_answers_on_stdio_and_nothing_else_gets_there() -> Result {
    let sandbox = sandbox()?;
    let mut client = connect(&sandbox)?;
    let status = client.call("status", json!({}))?;
    assert_eq!(
        (&status["tiers"][0]["name"], &status["findings"][0]["code"]),
        (&json!("full"), &json!("new-test"))
    );
    assert_eq!(
        client.call("update", json!({}))?["added"][0]["test"],
        "app passes"
    );
    assert_eq!(
        client.call("check", json!({ "deep": true }))?["findings"][0]["code"],
        "unmeasured"
    );
    assert_eq!(
        client.call("list", json!({ "selection": "full", "offset": 2 }))?["tests"],
        json!(["app waits"])
    );
    assert_eq!(
        client.call("explain", json!({ "test": "shouts" }))?["tiers"],
        json!(["full"])
    );
    assert_eq!(
        client.call("report", json!({ "select": ["not all"] }))?["selections"][1]["tests"],
        0
    );
    assert_eq!(client.call("pick", json!({}))?["tiers"], json!(["full"]));
    let run = client.call("run", json!({ "selection": "full", "names": ["shouts"] }))?;
    assert_eq!(
        (&run["exit"], &run["failed"]),
        (&json!(100), &json!(["app shouts"]))
    );
    assert!(run["log"].to_string().contains("not protocol") && client.progress > 0);
    assert!(
        client
            .call("suggest", json!({}))
            .unwrap_err()
            .to_string()
            .contains("no evidence")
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
    assert_eq!(tools.len(), 9);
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
            client.cancel()?;
        } else {
            client.hang_up();
        }
        eventually("! kill -0 $(cat pid)")?;
    }
    Ok(())
}

#[test]
fn http_checks_the_host_the_origin_and_the_token() -> Result {
    let sandbox = sandbox()?;
    let mut server = Server::start(
        server(&sandbox)
            .args(["--transport=streamable-http", "--bind=127.0.0.1:0"])
            .env("MCP_BEARER_TOKEN", "secret"),
    )?;
    let greeting = BufReader::new(server.0.stderr.as_mut().ok_or("no stderr")?)
        .lines()
        .next()
        .ok_or("no greeting")??;
    let address = greeting.split('/').nth(2).ok_or("no address")?;
    let status = |host: &str, origin: &str, token: &str| -> Result<String> {
        let (mut stream, body, mut start) = (
            TcpStream::connect(address)?,
            initialize().to_string(),
            [0; 12],
        );
        let request = format!(
            "POST /mcp HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{origin}\r\n\
             Authorization: Bearer {token}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes())?;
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
