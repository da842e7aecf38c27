//! The streamable HTTP transport. These tools run code, so who may call them is checked strictly.

use std::{error::Error, net::SocketAddr, sync::Arc};

use axum::{
    extract::Request,
    http::{StatusCode, header},
    middleware,
    middleware::Next,
    response::IntoResponse,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use subtle::ConstantTimeEq;

use super::Server;

const HOSTS: &str = "MCP_ALLOWED_HOSTS";
pub const TOKEN: &str = "MCP_BEARER_TOKEN";

#[derive(Debug, PartialEq)]
struct Access {
    hosts: Vec<String>,
    token: Option<String>,
}

impl Access {
    fn new(
        address: SocketAddr,
        hosts: Option<String>,
        token: Option<String>,
    ) -> Result<Self, String> {
        let mut hosts: Vec<String> = hosts
            .iter()
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .filter(|host| !host.is_empty())
            .map(str::to_owned)
            .collect();
        let token = token.filter(|token| !token.trim().is_empty());
        if address.ip().is_loopback() {
            hosts.extend(["localhost".to_owned(), address.ip().to_string()]);
        } else if hosts.is_empty() || token.is_none() {
            return Err(format!(
                "{address} is not loopback, and these tools run code: \
                 set both {HOSTS} (names, with commas between) and {TOKEN}"
            ));
        }
        Ok(Self { hosts, token })
    }

    fn admits(&self, authorization: Option<&[u8]>) -> bool {
        let Some(token) = &self.token else {
            return true;
        };
        authorization
            .and_then(bearer_token)
            .is_some_and(|given| given.ct_eq(token.as_bytes()).into())
    }
}

/// The token of an `Authorization` header. RFC 9110 lets the scheme come in any case, and be
/// followed by several spaces.
fn bearer_token(header: &[u8]) -> Option<&[u8]> {
    const SCHEME: &[u8] = b"Bearer ";
    let (scheme, token) = header.split_at_checked(SCHEME.len())?;
    scheme
        .eq_ignore_ascii_case(SCHEME)
        .then(|| token.trim_ascii_start())
}

pub async fn listen(server: Server, address: SocketAddr) -> Result<(), Box<dyn Error>> {
    let access = Arc::new(Access::new(
        address,
        std::env::var(HOSTS).ok(),
        std::env::var(TOKEN).ok(),
    )?);
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let address = listener.local_addr()?;
    // We serve no page, so no page of another origin has any business here, not even one on
    // localhost.
    let origins = access.hosts.iter().map(|host| {
        if host.contains(':') {
            format!("http://{host}")
        } else {
            format!("http://{host}:{}", address.port())
        }
    });
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(access.hosts.clone())
        .with_allowed_origins(origins)
        .enforce_origin_validation();
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let gate = middleware::from_fn(move |request: Request, next: Next| {
        let is_admitted = access.admits(
            request
                .headers()
                .get(header::AUTHORIZATION)
                .map(|value| value.as_bytes()),
        );
        async move {
            if is_admitted {
                next.run(request).await
            } else {
                (
                    StatusCode::UNAUTHORIZED,
                    [(header::WWW_AUTHENTICATE, "Bearer")],
                )
                    .into_response()
            }
        }
    });
    eprintln!("   Listening on http://{address}/mcp");
    Ok(axum::serve(
        listener,
        axum::Router::new()
            .nest_service("/mcp", service)
            .layer(gate),
    )
    .await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_but_loopback_needs_both_hosts_and_a_token() {
        let access = |address: &str, hosts: &str, token: &str| {
            Access::new(
                address.parse().unwrap(),
                Some(hosts.into()),
                Some(token.into()),
            )
        };
        assert!(access("127.0.0.1:1", "", "").unwrap().admits(None));
        assert!(
            [("", ""), ("a", " "), (" , ", "t")]
                .iter()
                .all(|(hosts, token)| access("0.0.0.0:1", hosts, token).is_err())
        );
        let open = access("0.0.0.0:1", "a, b", "t").unwrap();
        assert_eq!(open.hosts, ["a", "b"]);
        assert!(!open.admits(None));
        for (header, is_admitted) in [
            ("Bearer t", true),
            ("bearer t", true),
            ("BEARER  t", true),
            ("Bearer T", false),
            ("Bearer tt", false),
            ("Bearert", false),
            ("t", false),
        ] {
            assert_eq!(
                open.admits(Some(header.as_bytes())),
                is_admitted,
                "{header}"
            );
        }
    }
}
