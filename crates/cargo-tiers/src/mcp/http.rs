//! The streamable HTTP transport. These tools run code, so who may call them is checked strictly.
//!
//! rmcp checks the `Host` and `Origin` headers of each request, which keeps web pages from calling
//! the server through the user's browser. We check the bearer token before that.

use std::{env, error::Error, net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware,
    middleware::Next,
    response::{IntoResponse, Response},
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::{TOKEN_VARIABLE, server::Server};

/// The environment variable that lists the host names that clients use.
const HOSTS_VARIABLE: &str = "MCP_ALLOWED_HOSTS";

/// Serves requests at `address`, under the path `/mcp`.
pub async fn listen(server: Server, address: SocketAddr) -> Result<(), Box<dyn Error>> {
    let host_list = env::var(HOSTS_VARIABLE).ok();
    let token = env::var(TOKEN_VARIABLE).ok();
    let access = Access::new(address, host_list, token)?;

    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| format!("cannot listen on {address}: {error}"))?;
    // If port 0 was asked for, this has the port that the system chose.
    let bound_address = listener.local_addr()?;
    let router = router(server, access, bound_address.port());

    eprintln!("   Listening on http://{bound_address}/mcp");
    axum::serve(listener, router).await?;
    Ok(())
}

fn router(server: Server, access: Access, port: u16) -> Router {
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(access.hosts.clone())
        .with_allowed_origins(access.origins(port))
        .enforce_origin_validation();
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let token_check = middleware::from_fn_with_state(Arc::new(access), check_token);
    Router::new()
        .nest_service("/mcp", service)
        .layer(token_check)
}

/// Passes a request on if it is admitted, and answers with status 401 if not.
async fn check_token(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let authorization = request.headers().get(header::AUTHORIZATION);
    if !access.admits(authorization.map(|value| value.as_bytes())) {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge).into_response();
    }
    next.run(request).await
}

/// Who may call the server.
#[derive(Debug, PartialEq)]
struct Access {
    /// The names that a request's `Host` header may have.
    hosts: Vec<String>,
    /// The token that a request must have. It can be `None` only on loopback.
    token: Option<String>,
}

impl Access {
    /// Fails if `address` is not loopback, unless there are both hosts and a token. `host_list`
    /// has commas between its names. A blank name or token counts as none.
    fn new(
        address: SocketAddr,
        host_list: Option<String>,
        token: Option<String>,
    ) -> Result<Self, String> {
        let mut hosts: Vec<String> = host_list
            .unwrap_or_default()
            .split(',')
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
                 set both {HOSTS_VARIABLE} (names, with commas between) and {TOKEN_VARIABLE}"
            ));
        }
        Ok(Self { hosts, token })
    }

    /// The values that a request's `Origin` header may have: the server's own, and no others.
    ///
    /// We serve no page, so no page of another origin has any business here, not even one on
    /// localhost. A host that names no port gets `port`.
    fn origins(&self, port: u16) -> Vec<String> {
        let mut origins = Vec::new();
        for host in &self.hosts {
            if host.parse::<std::net::Ipv6Addr>().is_ok() {
                origins.push(format!("http://[{host}]:{port}"));
            } else if host.contains(':') {
                origins.push(format!("http://{host}"));
            } else {
                origins.push(format!("http://{host}:{port}"));
            }
        }
        origins
    }

    /// True if a request with this `Authorization` header has the token, or none is needed.
    fn admits(&self, authorization: Option<&[u8]>) -> bool {
        let Some(token) = &self.token else {
            return true;
        };
        let Some(sent_token) = authorization.and_then(bearer_token) else {
            return false;
        };
        // This takes constant time, so a client cannot tell how much of a guess was right.
        sent_token.ct_eq(token.as_bytes()).into()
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

#[cfg(test)]
mod tests {
    use super::*;

    fn access(address: &str, host_list: &str, token: &str) -> Result<Access, String> {
        let address = address.parse().unwrap();
        Access::new(address, Some(host_list.into()), Some(token.into()))
    }

    #[test]
    fn any_address_but_loopback_needs_both_hosts_and_a_token() {
        assert!(access("127.0.0.1:1", "", "").unwrap().admits(None));

        for (host_list, token) in [("", ""), ("a", " "), (" , ", "t")] {
            assert!(
                access("0.0.0.0:1", host_list, token).is_err(),
                "hosts {host_list:?}, token {token:?}"
            );
        }

        let public = access("0.0.0.0:1", "a, b", "t").unwrap();
        assert_eq!(public.hosts, ["a", "b"]);
        assert!(!public.admits(None));
        for (header, is_admitted) in [
            ("Bearer t", true),
            ("bearer t", true),
            ("BEARER  t", true),
            ("Bearer T", false),
            ("Bearer tt", false),
            ("Bearert", false),
            ("t", false),
        ] {
            let authorization = Some(header.as_bytes());
            assert_eq!(public.admits(authorization), is_admitted, "{header}");
        }
    }

    #[test]
    fn the_servers_own_origin_is_allowed_on_ipv6() {
        let origins = access("[::1]:8765", "", "").unwrap().origins(8765);
        assert_eq!(origins, ["http://localhost:8765", "http://[::1]:8765"]);
    }
}
