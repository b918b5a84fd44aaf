//! A connection to a relay's web server: direct or through a proxy, and with TLS where its address says so.

use anyhow::{Result, anyhow, bail};
use hyper::Uri;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use rustls::crypto::ring;
use tokio::io::{AsyncRead, AsyncWrite};
use tower::{BoxError, Service, ServiceExt};

use super::RelayAddress;

/// Where curl looks for a proxy whose address has no port.
const PROXY_PORT: u16 = 1080;
const TLS_PROXY_PORT: u16 = 443;

pub type Stream = Box<dyn ReadWrite>;

pub trait ReadWrite: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> ReadWrite for T {}

/// As a browser does, it asks an HTTP proxy for a tunnel even to a `ws://` relay.
pub async fn open(relay: &RelayAddress) -> Result<Stream> {
    let target = &relay.http;
    let Some(proxy) = &relay.proxy else {
        return connect(tcp(), target).await;
    };
    let proxy = &proxy.intercept;
    let scheme = proxy.uri().scheme_str().unwrap_or_default();
    let host = proxy.uri().host().unwrap_or_default();
    let usual_port = if scheme == "https" {
        TLS_PROXY_PORT
    } else {
        PROXY_PORT
    };
    let port = proxy.uri().port_u16().unwrap_or(usual_port);
    let address: Uri = format!("{scheme}://{host}:{port}").parse()?;
    match scheme {
        "http" => connect(tunnel(proxy, address, tcp()), target).await,
        "https" => connect(tunnel(proxy, address, with_tls(tcp())?), target).await,
        "socks4" | "socks4a" => {
            let socks = SocksV4::new(address, tcp()).local_dns(scheme == "socks4");
            connect(socks, target).await
        }
        "socks5" | "socks5h" => {
            let mut socks = SocksV5::new(address, tcp()).local_dns(scheme == "socks5");
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            connect(socks, target).await
        }
        other => bail!("a proxy cannot be reached with {other}"),
    }
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange. The provider that has one is a large C build"
)]
fn with_tls<C>(connector: C) -> Result<HttpsConnector<C>> {
    let builder =
        HttpsConnectorBuilder::new().with_provider_and_native_roots(ring::default_provider())?;
    Ok(builder
        .https_only()
        .enable_http1()
        .wrap_connector(connector))
}

fn tunnel<C>(proxy: &Intercept, address: Uri, connector: C) -> Tunnel<C> {
    let tunnel = Tunnel::new(address, connector);
    match proxy.basic_auth() {
        Some(credentials) => tunnel.with_auth(credentials.clone()),
        None => tunnel,
    }
}

async fn connect<C>(connector: C, target: &Uri) -> Result<Stream>
where
    C: Service<Uri>,
    C::Error: Into<BoxError>,
    C::Future: Send + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
{
    let target = target.clone();
    if target.scheme_str() == Some("https") {
        let stream = with_tls(connector)?.oneshot(target).await;
        return Ok(Box::new(TokioIo::new(
            stream.map_err(|error| anyhow!(error))?,
        )));
    }
    let stream = connector.oneshot(target).await;
    Ok(Box::new(TokioIo::new(
        stream.map_err(|error| anyhow!(error.into()))?,
    )))
}
