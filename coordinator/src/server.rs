//! Starts and stops the whole: the socket, the services and the scheduler's thread.

use std::time::Duration;

use archsweep_slurm::{AgentCredentials, Commands};
use axum::middleware::from_fn;
use tokio::{task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;

use crate::{
    CoordinatorError, Settings,
    engine::{Command, Engine, Handle},
    housekeeping,
    listener::Listener,
    services, web,
};

/// Open calls are ended at once on stopping; this bounds the wait for a peer that does not answer.
const GOODBYE: Duration = Duration::from_millis(500);

/// A coordinator that has its socket and its journal, and is ready to serve.
pub struct Coordinator {
    settings: Settings,
    engine: Engine,
    listener: Listener,
    server: Server,
    url: String,
    slurm: Option<Commands>,
}

/// Ends the scheduler's thread, also when `serve` is dropped half way.
struct StopEngine(Handle);

impl Drop for StopEngine {
    fn drop(&mut self) {
        self.0.send(Command::Stop(Ok(())));
    }
}

impl Coordinator {
    /// Runs that the journal holds are resumed.
    pub async fn bind(mut settings: Settings) -> Result<Self, CoordinatorError> {
        settings.check()?;
        let (server, scheme) = match &settings.tls {
            Some(tls) => (tls.secure(archsweep_proto::server())?, "https"),
            None => (archsweep_proto::server(), "http"),
        };
        let (listener, url) = Listener::bind(&settings.listen, scheme).await?;
        let slurm = crate::job_access::prepare(&mut settings, &url)?;
        let open = move || {
            Ok(Self { engine: Engine::open(&settings)?, settings, listener, server, url, slurm })
        };
        spawn_blocking(open).await.map_err(CoordinatorError::failed)?
    }

    /// What clients and agents dial.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// With Slurm pools, how their agents get in.
    pub fn credentials(&self) -> Option<AgentCredentials> {
        self.slurm.as_ref().map(|slurm| slurm.credentials.clone())
    }

    /// Serves until `stop` or a failure of the journal. Live runs stay in the journal, which is
    /// closed when this returns.
    pub async fn serve(self, stop: CancellationToken) -> Result<(), CoordinatorError> {
        let Self { settings, mut engine, listener, server, slurm, .. } = self;
        let stop = stop.child_token();
        let _ends_calls = stop.clone().drop_guard();
        let calls = services::routes(&settings, engine.handle.clone(), stop.clone());
        let chores = housekeeping::start(&settings, engine.handle.run_states.clone(), stop.clone());
        let pages = web::routes(&settings, engine.handle.clone(), chores);
        let routes = calls.into_axum_router().layer(from_fn(web::catch_strays)).merge(pages);
        let router = server.accept_http1(true).add_routes(routes.into());

        let slurm = slurm.map(|it| {
            let handle = engine.handle.clone();
            tokio::spawn(it.serve(engine.slurm_orders(), move |news| {
                handle.tell(archsweep_scheduler::Event::Slurm(news))
            }))
        });
        let stop_engine = StopEngine(engine.handle.clone());
        let stop_serving = stop.clone().drop_guard();
        let scheduling = spawn_blocking(move || {
            let _stop_serving = stop_serving;
            engine.run()
        });
        let served = tokio::select! {
            served = listener.serve(router, stop.cancelled()) => served,
            () = async { stop.cancelled().await; sleep(GOODBYE).await } => Ok(()),
        };
        drop(stop_engine);
        let scheduled = scheduling.await;
        if let Some(slurm) = slurm {
            slurm.await.map_err(CoordinatorError::failed)?;
        }
        scheduled.map_err(CoordinatorError::failed)??;
        served.map_err(CoordinatorError::failed)
    }
}
