//! Lets a gRPC call through only if its token has a role for that route.

use std::time::Duration;

use archsweep_proto::{bearer_token, check_protocol};
use archsweep_store::Role;
use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use tonic::{Status, metadata::MetadataMap};

use crate::{Access, Denial, access::Standing};

/// How soon a call that stays open ends once its token is revoked.
const RECHECK_EVERY: Duration = Duration::from_secs(2);

/// Any one of these roles opens the route.
fn roles_for(route: &str) -> Option<&'static [Role]> {
    if route.starts_with("/grpc.health.v1.Health/") {
        return Some(&Role::ALL);
    }
    Some(match route.strip_prefix("/archsweep.v1.")? {
        "Agents/Connect" => &[Role::Agent],
        "Blobs/Missing" | "Blobs/Put" => &[Role::Submit, Role::Agent],
        "Blobs/Get" => &[Role::Read, Role::Agent],
        "Runs/Submit" | "Runs/Cancel" => &[Role::Submit],
        "Runs/Watch" | "Runs/Fetch" | "Runs/List" | "Runs/Fleet" => &[Role::Read],
        _ => return None,
    })
}

/// What let a call in. Each call that passed the gate has one among its extensions.
#[derive(Clone)]
pub struct Pass {
    access: Access,
    token: Option<String>,
    route: String,
    standing: Standing,
}

impl Pass {
    pub fn of<T>(request: &tonic::Request<T>) -> Result<Self, Status> {
        request.extensions().get().cloned().ok_or_else(|| Denial::NoToken.into())
    }

    /// Resolves once the token no longer opens the route.
    pub async fn withdrawn(mut self) -> Status {
        loop {
            tokio::time::sleep(RECHECK_EVERY).await;
            if let Err(denial) = self.renew().await {
                return denial.into();
            }
        }
    }

    async fn issue(access: Access, token: Option<String>, route: String) -> Result<Self, Denial> {
        let standing = access.look_up(token.as_deref()).await?;
        let pass = Self { access, token, route, standing };
        pass.check().map(|()| pass)
    }

    async fn renew(&mut self) -> Result<(), Denial> {
        self.standing = self.access.look_up(self.token.as_deref()).await?.since(&self.standing);
        self.check()
    }

    /// A route that `roles_for` does not list is open only to a token with every role.
    fn check(&self) -> Result<(), Denial> {
        if let Some(roles) = roles_for(&self.route) {
            return self.standing.check(roles);
        }
        self.standing.check(&[Role::Submit])?;
        self.standing.check(&[Role::Agent])
    }
}

pub async fn admit(State(access): State<Access>, mut request: Request, next: Next) -> Response {
    let metadata = MetadataMap::from_headers(request.headers().clone());
    let token = bearer_token(&metadata).map(str::to_owned);
    let pass = Pass::issue(access, token, request.uri().path().to_owned()).await;
    match pass.map_err(Status::from).and_then(|pass| check_protocol(&metadata).map(|()| pass)) {
        Ok(pass) => {
            request.extensions_mut().insert(pass);
            next.run(request).await
        }
        Err(status) => {
            tracing::debug!(route = request.uri().path(), "refused a call: {}", status.message());
            status.into_http()
        }
    }
}

impl From<Denial> for Status {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::NoToken | Denial::Unknown => Self::unauthenticated(denial.to_string()),
            Denial::Lacks(_) => Self::permission_denied(denial.to_string()),
            Denial::Unreadable => Self::unavailable(denial.to_string()),
        }
    }
}
