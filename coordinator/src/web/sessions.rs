//! Lets a request through if it has a token that may read, in a header or behind a cookie.
//!
//! Browsers send a cookie to every port of a host, so it holds a random name and never the token.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use archsweep_model::Digest;
use archsweep_proto::bearer_token;
use archsweep_store::Role;
use axum::{
    body::to_bytes,
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use parking_lot::Mutex;
use tokio::time::timeout;
use tonic::metadata::MetadataMap;

use super::{Web, frame, internal};
use crate::Denial;

const LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
/// One more ends the oldest.
const MOST_SESSIONS: usize = 1024;
const FORM_BYTES: usize = 4096;
const FORM_PATIENCE: Duration = Duration::from_secs(10);

pub struct Sessions {
    /// Oldest first.
    open: Mutex<VecDeque<Session>>,
    /// Its own, so that it does not replace that of another coordinator on the same host.
    cookie_name: String,
    is_encrypted: bool,
}

struct Session {
    /// Of the cookie, so that the time a search takes says nothing about it.
    digest: Digest,
    token: String,
    began: Instant,
}

impl Sessions {
    pub fn new(is_encrypted: bool) -> Self {
        let cookie_name = format!("archsweep_session_{:08x}", fastrand::u32(..));
        Self { open: Mutex::default(), cookie_name, is_encrypted }
    }

    /// Gives the header that sets its cookie.
    fn begin(&self, token: String) -> Result<String, getrandom::Error> {
        let mut random = [0; 32];
        getrandom::fill(&mut random)?;
        let name = Digest(random).to_string();
        let mut open = self.open.lock();
        if open.len() == MOST_SESSIONS {
            open.pop_front();
        }
        let digest = Digest::of(name.as_bytes());
        open.push_back(Session { digest, token, began: Instant::now() });
        Ok(self.cookie(&name, LIFE))
    }

    fn token(&self, headers: &HeaderMap) -> Option<String> {
        let (named, open) = (self.named_in(headers)?, self.open.lock());
        let session = open.iter().find(|it| it.digest == named && it.began.elapsed() < LIFE)?;
        Some(session.token.clone())
    }

    fn cookie(&self, name: &str, life: Duration) -> String {
        let (secure, life) = (if self.is_encrypted { "; Secure" } else { "" }, life.as_secs());
        let cookie = &self.cookie_name;
        format!("{cookie}={name}; Path=/; Max-Age={life}; HttpOnly; SameSite=Lax{secure}")
    }

    fn named_in(&self, headers: &HeaderMap) -> Option<Digest> {
        let (lines, own) = (headers.get_all(header::COOKIE).iter(), self.cookie_name.as_bytes());
        let mut cookies = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        let name = cookies.find_map(|it| it.trim_ascii().strip_prefix(own)?.strip_prefix(b"="))?;
        Some(Digest::of(name))
    }
}

/// The token is checked for each request, so revoking it ends its sessions.
pub async fn admit(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    if request.method() == Method::POST {
        return sign_in(&web, request).await;
    }
    let metadata = MetadataMap::from_headers(request.headers().clone());
    let given = bearer_token(&metadata).map(str::to_owned);
    let token = given.or_else(|| web.sessions.token(request.headers()));
    match web.access.check(token.as_deref(), &[Role::Read]).await {
        Ok(()) => next.run(request).await,
        Err(denial) => refuse(&denial),
    }
}

/// The form is sent to the page that was refused, which is then shown.
async fn sign_in(web: &Web, request: Request) -> Response {
    let page = request.uri().path_and_query().map_or("/", |it| it.as_str()).to_owned();
    let Ok(Ok(form)) = timeout(FORM_PATIENCE, to_bytes(request.into_body(), FORM_BYTES)).await
    else {
        return (StatusCode::BAD_REQUEST, "the form is too large, or came too slowly")
            .into_response();
    };
    let token = form_urlencoded::parse(&form).find(|(name, _)| name == "token");
    let token = token.map(|(_, token)| token.trim().to_owned());
    if let Err(denial) = web.access.check(token.as_deref(), &[Role::Read]).await {
        return refuse(&denial);
    }
    match web.sessions.begin(token.unwrap_or_default()) {
        Ok(cookie) => ([(header::SET_COOKIE, cookie)], Redirect::to(&page)).into_response(),
        Err(error) => internal(error).into_response(),
    }
}

/// For a page that asks whether it may still be shown. The answer holds nothing to keep secret.
pub async fn confirm() -> impl IntoResponse {
    (StatusCode::NO_CONTENT, [(header::CACHE_CONTROL, "no-cache")])
}

/// Another site's form brings no cookie, and so signs nobody out.
pub async fn sign_out(State(web): State<Arc<Web>>, headers: HeaderMap) -> impl IntoResponse {
    let named = web.sessions.named_in(&headers);
    web.sessions.open.lock().retain(|session| Some(session.digest) != named);
    let cleared = named.map(|_| [(header::SET_COOKIE, web.sessions.cookie("", Duration::ZERO))]);
    (cleared, Redirect::to("/"))
}

fn refuse(denial: &Denial) -> Response {
    let (status, why) = match denial {
        Denial::NoToken => (StatusCode::UNAUTHORIZED, ""),
        Denial::Unknown => (StatusCode::UNAUTHORIZED, "That token is unknown, or was revoked."),
        Denial::Lacks(_) => (StatusCode::FORBIDDEN, "That token lacks the role read."),
        Denial::Unreadable => {
            (StatusCode::SERVICE_UNAVAILABLE, "The coordinator cannot read its tokens.")
        }
    };
    (status, [(header::WWW_AUTHENTICATE, "Bearer")], frame::sign_in(why)).into_response()
}
