//! Calls and settings that a coordinator turns down.

use archsweep_coordinator::{Coordinator, CoordinatorError, Listen};
use archsweep_proto::{messages::FromAgent, v1};
use tonic::Code;

use crate::{
    samples::{BAD_FLAG, matrix, offer, suite},
    site::{Agent, Site, hello, settings, submit},
};

#[tokio::test]
async fn a_suite_must_be_valid_and_have_its_files_here() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let lacking = submit(&site.connection, &suite(1, matrix(&[]))).await.unwrap_err();
    assert_eq!(lacking.code(), Code::FailedPrecondition);
    let doubled = suite(1, matrix(&[BAD_FLAG, BAD_FLAG]));
    let invalid = submit(&site.connection, &doubled).await.unwrap_err();
    assert_eq!(invalid.code(), Code::InvalidArgument);
    let list = site.connection.runs().list(v1::ListRequest {}).await.unwrap().into_inner();
    assert_eq!(list, v1::RunList::default());
}

#[tokio::test]
async fn an_agent_must_open_with_a_sound_greeting() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let mut foreign = hello("a", offer(&[], &[]));
    if let FromAgent::Hello(hello) = &mut foreign {
        hello.protocol += 1;
    }
    for (first, code) in [
        (foreign, Code::FailedPrecondition),
        (FromAgent::Heartbeat, Code::InvalidArgument),
        (hello("", offer(&[], &[])), Code::InvalidArgument),
        (hello("a", offer(&[(9, "same"), (9, "same")], &[])), Code::InvalidArgument),
    ] {
        let refusal = Agent::connect(site.connection.clone(), first).await.err();
        assert_eq!(refusal.map(|it| it.code()), Some(code));
    }
}

#[tokio::test]
async fn a_selector_must_name_one_run() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    assert_eq!(site.fetch("latest").await.unwrap_err().code(), Code::NotFound);
    assert_eq!(site.watch("nothing").await.unwrap_err().code(), Code::NotFound);
    let first = site.submit(&suite(1, matrix(&[])), None).await;
    site.submit(&suite(1, matrix(&[])), None).await;
    assert_eq!(site.cancel("").await.unwrap_err().code(), Code::NotFound);
    assert_eq!(site.cancel(&first[..1]).await.unwrap_err().code(), Code::InvalidArgument);
    assert_eq!(site.cancel(&first.to_uppercase()).await.unwrap(), first);
    assert_eq!(site.fetch(&first[..1]).await.unwrap_err().code(), Code::InvalidArgument);
}

#[tokio::test]
async fn a_coordinator_does_not_start_where_it_would_do_harm() {
    let (folder, mut settings) = settings();
    let site = Site::start(&settings).await;
    let second = Coordinator::bind(settings.clone()).await;
    assert!(matches!(second, Err(CoordinatorError::Journal(_))));
    site.stop().await;

    let file = folder.path().join("notes");
    std::fs::write(&file, "precious").unwrap();
    settings.listen = Listen::Unix(file.clone());
    let over_a_file = Coordinator::bind(settings.clone()).await;
    assert!(matches!(over_a_file, Err(CoordinatorError::Listen { .. })));
    assert_eq!(std::fs::read(&file).unwrap(), b"precious");

    settings.token.clear();
    assert!(matches!(
        Coordinator::bind(settings.clone()).await,
        Err(CoordinatorError::Settings(_))
    ));

    settings.listen = Listen::Tcp("0.0.0.0:0".parse().unwrap());
    assert!(matches!(Coordinator::bind(settings).await, Err(CoordinatorError::NotLoopback(_))));
}
