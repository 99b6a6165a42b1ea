//! The read-only web page and the metrics, on the same port as gRPC. Each route needs `read`.

mod history;
mod metrics;
mod pages;
mod sessions;

use std::sync::Arc;

use archsweep_model::Offer;
use archsweep_store::Home;
use axum::{
    Router,
    http::{HeaderValue, StatusCode, header},
    middleware::{from_fn_with_state, map_response},
    response::Response,
    routing::{get, post},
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

/// A failure is told in plain text.
type Answer<T> = Result<T, (StatusCode, String)>;

struct Web {
    engine: Handle,
    home: Home,
    access: Access,
    sessions: sessions::Sessions,
    history: history::History,
    housekeeping: Arc<Housekeeping>,
    rendering: Arc<Semaphore>,
}

pub fn routes(settings: &Settings, engine: Handle, housekeeping: Arc<Housekeeping>) -> Router {
    let web = Arc::new(Web {
        history: history::History::new(engine.runs.clone()),
        engine,
        home: settings.home.clone(),
        access: Access::new(settings),
        sessions: sessions::Sessions::new(settings.tls.is_some()),
        housekeeping,
        rendering: Arc::new(Semaphore::new(RENDERED_AT_ONCE)),
    });
    let guarded = Router::new()
        .route("/", get(pages::overview))
        .route("/page.js", get(pages::script))
        .route("/state", get(pages::state))
        .route("/runs/{run}", get(pages::report))
        .route("/runs/{run}/report.json", get(pages::json_report))
        .route("/metrics", get(metrics::metrics))
        .route("/sign-out", post(sessions::sign_out))
        .route_layer(from_fn_with_state(web.clone(), sessions::admit));
    guarded.layer(map_response(protect)).with_state(web)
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
