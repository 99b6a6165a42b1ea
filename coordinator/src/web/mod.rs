//! The read-only web page and the metrics, on the same port as gRPC. Each route needs `read`.

mod fleet;
mod frame;
mod history;
mod metrics;
mod overview;
mod runs;
mod sessions;
mod suites;

use std::sync::Arc;

use archsweep_model::Offer;
use archsweep_store::Home;
use axum::{
    Router,
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header},
    middleware::{Next, from_fn_with_state, map_response},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use tokio::sync::{Semaphore, oneshot};

use crate::{
    Access, Settings,
    engine::{Command, Handle},
    housekeeping::Housekeeping,
};

/// A large run takes much memory to render, so others wait their turn.
const RENDERED_AT_ONCE: usize = 2;
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; \
                      style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'";

const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];

/// A failure is told in plain text.
type Answer<T> = Result<T, (StatusCode, String)>;

struct Web {
    engine: Handle,
    home: Home,
    access: Access,
    sessions: sessions::Sessions,
    history: history::History,
    suites: suites::Suites,
    housekeeping: Arc<Housekeeping>,
    rendering: Arc<Semaphore>,
}

pub fn routes(settings: &Settings, engine: Handle, housekeeping: Arc<Housekeeping>) -> Router {
    let web = Arc::new(Web {
        history: history::History::new(engine.runs.clone()),
        suites: suites::Suites::default(),
        engine,
        home: settings.home.clone(),
        access: Access::new(settings),
        sessions: sessions::Sessions::new(settings.tls.is_some()),
        housekeeping,
        rendering: Arc::new(Semaphore::new(RENDERED_AT_ONCE)),
    });
    let to_history = get(async || Redirect::to("/#history"));
    let guarded = Router::new()
        .route("/", get(overview::page))
        .route("/page.js", get(overview::script))
        .route("/state", get(overview::state))
        .route("/suites", get(suites::changes))
        .route("/session", get(sessions::confirm))
        .route("/runs", to_history.clone())
        .route("/runs/", to_history)
        .route("/runs/{run}", get(runs::page))
        .route("/runs/{run}/report.json", get(runs::json))
        .route("/metrics", get(metrics::metrics))
        .route_layer(from_fn_with_state(web.clone(), sessions::admit));
    // It tells nothing, and must work for a session that has ended already.
    let sign_out = get(async || Redirect::to("/")).post(sessions::sign_out);
    guarded.route("/sign-out", sign_out).layer(map_response(protect)).with_state(web)
}

/// For the routes of gRPC, which also take every unknown path. A browser would save their empty
/// answer as a file.
pub async fn catch_strays(request: Request, next: Next) -> Response {
    match request.method() == Method::GET {
        true => protect(frame::no_such_page().into_response()).await,
        false => next.run(request).await,
    }
}

async fn protect(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

impl Web {
    async fn offers(&self) -> Answer<Vec<Offer>> {
        let (answer, offers) = oneshot::channel();
        self.engine.send(Command::Offers(answer));
        let stopping = |_| (StatusCode::SERVICE_UNAVAILABLE, "the coordinator is stopping".into());
        offers.await.map_err(stopping)
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Answer<T> + Send + 'static,
) -> Answer<T> {
    tokio::task::spawn_blocking(work).await.map_err(internal)?
}

fn internal(error: impl ToString) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
