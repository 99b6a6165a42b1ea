//! Tokens and their roles, on every route that the `.proto` files define, and TLS.

use std::fs;

use archsweep_coordinator::{Coordinator, CoordinatorError, Tls};
use archsweep_proto::{DialError, PROTOCOL, ROUTES, Trust, dial, dial_trusting, v1};
use archsweep_store::Role::{
    Agent as Work, Read, Submit, {self},
};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Request, Status, client::Grpc, transport::Endpoint};
use tonic_prost::ProstCodec;

use crate::{
    samples::{matrix, offer, suite},
    site::{Agent, Site, TOKEN, hello, settings, soon},
};

const LIST: &str = "/archsweep.v1.Runs/List";

/// Every role that each route must let in.
fn admitted(route: &str) -> &'static [Role] {
    match route.trim_start_matches("/archsweep.v1.") {
        "Agents/Connect" => &[Work],
        "Blobs/Missing" | "Blobs/Put" => &[Submit, Work],
        "Blobs/Get" => &[Read, Submit, Work],
        "Runs/Submit" | "Runs/Cancel" => &[Submit],
        "Runs/Watch" | "Runs/Fetch" | "Runs/List" | "Runs/Fleet" => &[Read, Submit],
        _ => panic!("say here, and in services/gate.rs, which roles may call {route}"),
    }
}

/// Sends one empty message, which any route can decode.
async fn call(url: &str, route: &str, headers: &[(&'static str, String)]) -> Status {
    let mut grpc =
        Grpc::new(Endpoint::from_shared(url.to_owned()).unwrap().connect().await.unwrap());
    let mut request = Request::new(tokio_stream::once(()));
    for (name, value) in headers {
        request.metadata_mut().insert(*name, value.parse().unwrap());
    }
    grpc.ready().await.unwrap();
    let call = grpc.streaming(request, route.parse().unwrap(), ProstCodec::<(), ()>::default());
    soon(call).await.err().unwrap_or_else(|| Status::ok(""))
}

fn bearer(token: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {token}"))
}

async fn code(site: &Site, route: &str, token: &str) -> Code {
    call(&site.url, route, &[bearer(token)]).await.code()
}

#[tokio::test]
async fn every_route_refuses_a_missing_token_and_a_wrong_role() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let create = |role: Role| settings.home.tokens().create(&role.to_string(), &[role]).unwrap();
    let tokens = Role::ALL.map(|role| (role, create(role)));
    assert!(ROUTES.contains(&LIST));
    for route in ROUTES {
        assert_eq!(call(&site.url, route, &[]).await.code(), Code::Unauthenticated, "{route}");
        for wrong in ["", "wrong", &TOKEN[1..], &format!("{TOKEN}x")] {
            assert_eq!(code(&site, route, wrong).await, Code::Unauthenticated, "{route}");
        }
        let served = code(&site, route, TOKEN).await;
        let refusals = [Code::Unauthenticated, Code::PermissionDenied, Code::Unimplemented];
        assert!(!refusals.contains(&served), "{route}: {served}");
        for (role, token) in &tokens {
            let right =
                if admitted(route).contains(role) { served } else { Code::PermissionDenied };
            assert_eq!(code(&site, route, token).await, right, "{role} on {route}");
        }
    }
    for (_, token) in &tokens {
        assert_eq!(code(&site, "/archsweep.v1.Runs/New", token).await, Code::PermissionDenied);
    }
}

#[tokio::test]
async fn revoking_a_token_ends_its_open_calls() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let token = settings.home.tokens().create("node", &[Work, Read]).unwrap();
    let connection = dial(&site.url, &token).await.unwrap();
    let mut agent = Agent::connect(connection.clone(), hello("a", offer(&[], &[]))).await.unwrap();
    let id = site.submit(&suite(1, matrix(&[])), None).await;
    let mut events = connection.runs().watch(v1::RunId { id }).await.unwrap().into_inner();
    settings.home.tokens().revoke("node").unwrap();
    assert_eq!(code(&site, LIST, &token).await, Code::Unauthenticated);
    assert_eq!(agent.next().await.unwrap_err().code(), Code::Unauthenticated);
    let ending = loop {
        if let Err(status) = soon(events.message()).await.map(Option::unwrap) {
            break status;
        }
    };
    assert_eq!(ending.code(), Code::Unauthenticated);
}

#[tokio::test]
async fn a_deleted_file_cuts_off_its_agents_and_shelters_no_other() {
    let (folder, mut settings) = settings();
    let (file, listed) = (folder.path().join("nodes"), "node".repeat(4));
    fs::write(&file, &listed).unwrap();
    settings.token_files = vec![(Work, file.clone())];
    let site = Site::start(&settings).await;
    let made = settings.home.tokens().create("node", &[Work]).unwrap();
    let connect = async |name, token| {
        let connection = dial(&site.url, token).await.unwrap();
        Agent::connect(connection, hello(name, offer(&[], &[]))).await.unwrap()
    };
    let (mut of_file, mut of_home) = (connect("a", &listed).await, connect("b", &made).await);
    fs::remove_file(file).unwrap();
    settings.home.tokens().revoke("node").unwrap();
    assert_eq!(of_home.next().await.unwrap_err().code(), Code::Unauthenticated);
    assert_eq!(of_file.next().await.unwrap_err().code(), Code::Unavailable);
}

#[tokio::test]
async fn the_homes_token_and_a_sites_files_are_replaced_without_a_restart() {
    let (folder, mut settings) = settings();
    let (file, [old, new]) = (folder.path().join("readers"), ["old", "new"].map(|it| it.repeat(6)));
    let own = settings.home.ensure_token().unwrap();
    settings.follows_home_token = true;
    settings.token_files = vec![(Read, file.clone())];
    fs::write(&file, "\nshort\n").unwrap();
    let refusal = Coordinator::bind(settings.clone()).await.err().unwrap().to_string();
    assert!(refusal.contains("readers: line 2"), "{refusal}");

    fs::write(&file, format!("\u{feff}# dashboards\r\n{old} \r\n\r\n")).unwrap();
    let site = Site::start(&settings).await;
    assert_eq!([code(&site, LIST, &own).await, code(&site, LIST, &old).await], [Code::Ok; 2]);
    assert_eq!(code(&site, "/archsweep.v1.Runs/Cancel", &old).await, Code::PermissionDenied);
    settings.home.renew_token().unwrap();
    fs::write(&file, &new).unwrap();
    let renewed = settings.home.ensure_token().unwrap();
    for (token, right) in [(&own, false), (&old, false), (&renewed, true), (&new, true)] {
        let right = if right { Code::Ok } else { Code::Unauthenticated };
        assert_eq!(code(&site, LIST, token).await, right);
    }

    // An agent that is told its token is wrong exits, and a lost mount must not do that to a fleet.
    fs::remove_file(&file).unwrap();
    assert_eq!(code(&site, LIST, &new).await, Code::Unavailable);
    assert_eq!(code(&site, LIST, &renewed).await, Code::Ok);
}

#[tokio::test]
async fn a_client_of_another_protocol_is_told_both_versions() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let headers = [bearer(TOKEN), ("archsweep-protocol", "99".to_owned())];
    let refusal = call(&site.url, LIST, &headers).await;
    assert_eq!(refusal.code(), Code::FailedPrecondition);
    let said = refusal.message();
    assert!(said.contains("protocol 99") && said.contains(&format!("speaks {PROTOCOL}")), "{said}");
}

#[tokio::test]
async fn tls_needs_the_right_authority_and_the_right_name() {
    let (folder, mut settings) = settings();
    let issue = |name: &str, host: &str| Tls::issue(&folder.path().join(name), &[host.to_owned()]);
    let trust = |name: &str| {
        Trust::Authority(fs::read_to_string(Tls::authority_in(&folder.path().join(name))).unwrap())
    };
    assert!(matches!(issue("site", "host:7411"), Err(CoordinatorError::NotAHost(_))));
    let stranger = issue("stranger", "127.0.0.1").unwrap();
    issue("site", "old.invalid").unwrap();
    let before_renewal = trust("site");
    let own = issue("site", "127.0.0.1").unwrap();

    settings.tls = Some(Tls { key: stranger.key, ..own.clone() });
    assert!(matches!(
        Coordinator::bind(settings.clone()).await,
        Err(CoordinatorError::File { .. })
    ));
    settings.tls = Some(own);
    let coordinator = Coordinator::bind(settings).await.unwrap();
    let url = coordinator.url();
    tokio::spawn(coordinator.serve(CancellationToken::new()));

    let connection = dial_trusting(&url, TOKEN, &before_renewal).await.unwrap();
    connection.runs().list(v1::ListRequest {}).await.unwrap();
    let misnamed = url.replace("127.0.0.1", "localhost");
    for (url, trust) in
        [(&url, trust("stranger")), (&url, Trust::System), (&misnamed, trust("site"))]
    {
        let refusal = dial_trusting(url, TOKEN, &trust).await.unwrap_err();
        assert!(matches!(refusal, DialError::Certificate { .. }), "{refusal}");
    }
}
