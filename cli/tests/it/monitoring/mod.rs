//! The web page, metrics, health service, JSON logs and retention of a real coordinator.

mod tooled;

use std::{
    fs::{
        File, {self},
    },
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, SystemTime},
};

use archsweep_store::Home;
use archsweep_testkit::{Site, sketch::Sketch, wait_until};
use serde_json::Value;
use tonic::{Code, Request, transport::Endpoint};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::{
    case,
    scripted_fleet::{AGREEING, ScriptedFleet},
    write_suite,
};

const MARKUP: &str = r#"<img src=x onerror="document.title='ran'"> \ }"#;
const PAGES: [&str; 7] =
    ["/", "/page.js", "/state", "/suites", "/runs/latest", "/runs/latest/report.json", "/metrics"];

#[derive(Debug)]
struct Reply {
    status: u16,
    head: String,
    body: String,
}

/// `line` is a method and a path.
fn ask(url: &str, line: &str, header: &str, body: &str) -> Reply {
    let mut socket = TcpStream::connect(url.strip_prefix("http://").unwrap()).unwrap();
    let head = format!("{line} HTTP/1.0\r\nContent-Length: {}\r\n{header}", body.len());
    socket.write_all(format!("{}\r\n\r\n{body}", head.trim_end()).as_bytes()).unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
}

fn get(url: &str, path: &str, token: &str) -> Reply {
    ask(url, &format!("GET {path}"), &format!("Authorization: Bearer {token}"), "")
}

fn new_token(site: &Site, role: &str) -> String {
    site.run(&format!("token create {role} --role {role}")).expect(0, "").stdout.trim().to_owned()
}

/// Stores a run of no cases that ended in 1970.
fn seal(site: &Site, number: u64, suite: &str) {
    let mut run = Sketch::new(suite).conclude();
    run.summary.id = format!("old-{number:02}");
    (run.summary.started_ms, run.summary.finished_ms) = (number * 1000, number * 1000 + 500);
    Home::at(site.path("home")).runs().unwrap().seal(&run).unwrap();
}

/// A finished run, and a live one with one of its two cells done. Gives the live one's id.
fn busy_fleet() -> (ScriptedFleet, String) {
    let fleet = ScriptedFleet::start("8.0 9.0", |it| (it.major == 8).then_some(1));
    let site = &fleet.site;
    seal(site, 30, MARKUP);
    write_suite(site, "toolkits = ['12.4']", &case("fill", "fill.cu"));
    let id = site.run("run suite.toml --detach").expect(0, "").stdout.trim().to_owned();
    wait_until("one cell is done", || site.run("runs").stdout.contains("1 of 2 cells"));
    (fleet, id)
}

#[test]
fn every_page_refuses_a_missing_token_and_a_wrong_role() {
    let site = Site::new(crate::BINARY);
    let (_coordinator, url) = site.coordinator("");
    seal(&site, 1, "secret suite");
    let [read, agent] = ["read", "agent"].map(|role| new_token(&site, role));
    let gets = PAGES.map(|path| (format!("GET {path}"), 200));
    let signed_in = ask(&url, "POST /", "", &format!("token={read}")).head;
    let cookie = signed_in.split_once("set-cookie: ").unwrap().1.split_once('=').unwrap().0;
    for (line, served) in gets.into_iter().chain([("GET /session".to_owned(), 204)]) {
        for (header, status) in [
            (String::new(), 401),
            ("Authorization: Bearer wrong".to_owned(), 401),
            (format!("Cookie: {cookie}={read}"), 401),
            (format!("Authorization: Bearer {agent}"), 403),
            (format!("Authorization: Bearer {read}"), served),
        ] {
            let reply = ask(&url, &line, &header, "");
            assert_eq!(reply.status, status, "{line} with {header}: {reply:?}");
            assert!(status == served || !reply.body.contains("secret suite"));
        }
        assert_eq!(ask(&url, &format!("{line}?token={read}"), "", "").status, 401);
    }
    for (form, status) in [(String::new(), 401), (format!("token={agent}"), 403)] {
        let reply = ask(&url, "POST /", "", &form);
        assert!(reply.status == status && !reply.head.contains("set-cookie"), "{reply:?}");
    }
    assert_eq!(get(&url, "/runs/..%2Ftoken", &read).status, 404);
    assert_eq!(get(&url, "/state?page=-1", &read).status, 400);
}

#[test]
fn a_session_ends_on_signing_out_and_with_its_token() {
    let site = Site::new(crate::BINARY);
    let (_coordinator, url) = site.coordinator("");
    let token = new_token(&site, "read");
    let sign_in = || {
        let reply = ask(&url, "POST /runs/latest", "", &format!("token=+{token}%0D%0A"));
        assert!(reply.head.contains("location: /runs/latest") && !reply.head.contains(&token));
        let cookie = reply.head.split_once("set-cookie: ").unwrap().1.split_once(';').unwrap().0;
        format!("Cookie: other=1; {cookie}")
    };
    let (first, second) = (sign_in(), sign_in());
    let statuses = || [&first, &second].map(|cookie| ask(&url, "GET /state", cookie, "").status);
    assert_eq!(statuses(), [200, 200]);
    assert!(!ask(&url, "POST /sign-out", "", "").head.contains("set-cookie"));
    ask(&url, "GET /sign-out", &first, "");
    assert_eq!(statuses(), [200, 200]);
    ask(&url, "POST /sign-out", &first, "");
    assert_eq!(statuses(), [401, 200]);
    site.run("token revoke read").expect(0, "");
    assert_eq!(statuses(), [401, 401]);
}

#[test]
fn the_page_is_told_who_was_set_aside_and_who_went() {
    let site = crate::machines::site("gpu = [{}, { fails_at = 1, error = 719, dies = true }]");
    crate::machines::write_suite(&site, 1..=12);
    let (coordinator, url) = site.coordinator("");
    let agent = site.agent("node", &url, "--pool east", "");
    let members = |url: &str| {
        let state: Value = serde_json::from_str(&get(url, "/state", &site.token()).body).unwrap();
        state["fleet"]["members"].as_array().unwrap().clone()
    };
    wait_until("both GPUs are there", || members(&url).len() == 2);
    site.run(&format!("run suite.toml --coordinator {url}")).expect(0, "is set aside");
    let [sick, sound] = &members(&url)[..] else { panic!("{:?}", members(&url)) };
    assert_eq!(
        [&sick["state"], &sound["state"], &sound["pool"]],
        ["set_aside", "connected", "east"]
    );
    assert!(sick["back_ms"].as_u64() > sick["set_aside_ms"].as_u64(), "{sick}");

    drop(agent);
    let has_gone = |it: &Value| it["seen_ms"].as_u64() > it["tested_ms"].as_u64();
    wait_until("both are missing", || members(&url).iter().all(has_gone));
    coordinator.interrupt();
    let (_coordinator, url) = site.coordinator("");
    let members = members(&url);
    assert!(
        members.len() == 2 && members.iter().all(|it| it["state"] == "missing" && has_gone(it))
    );
    assert_eq!(members.iter().filter(|it| it["set_aside_ms"] == sick["set_aside_ms"]).count(), 1);
}

#[tokio::test]
async fn the_health_service_answers_every_role_and_no_stranger() {
    let site = Site::new(crate::BINARY);
    let (_coordinator, url) = site.coordinator("");
    let mut client = HealthClient::new(Endpoint::new(url).unwrap().connect().await.unwrap());
    let request = |token: Option<&str>| {
        let mut request = Request::new(HealthCheckRequest::default());
        if let Some(token) = token {
            let header = format!("Bearer {token}").parse().unwrap();
            request.metadata_mut().insert("authorization", header);
        }
        request
    };
    for token in [None, Some("wrong")] {
        assert_eq!(client.check(request(token)).await.unwrap_err().code(), Code::Unauthenticated);
        assert_eq!(client.watch(request(token)).await.unwrap_err().code(), Code::Unauthenticated);
    }
    for role in ["read", "submit", "agent"] {
        let answer = client.check(request(Some(&new_token(&site, role)))).await.unwrap();
        assert_eq!(answer.get_ref().status(), ServingStatus::Serving);
    }
}

#[test]
fn metrics_follow_the_fleet_and_its_runs() {
    let (fleet, id) = busy_fleet();
    let expect = |lines: &[&str]| {
        let text = get(&fleet.url, "/metrics", &fleet.site.token()).body;
        for line in lines {
            assert!(text.contains(&format!("\narchsweep_{line}\n")), "no {line} in\n{text}");
        }
    };
    expect(&[
        "agents 2",
        r#"devices{compute_capability="9.0",driver="580.1",kind="gpu",model="Scripted 9.0"} 1"#,
        "live_runs 1",
        r#"pending_work{kind="cell"} 1"#,
        r#"runs_total{verdict="incomplete"} 0"#,
        r#"last_run_duration_seconds{suite="<img src=x onerror=\"document.title='ran'\"> \\ }"} 0.5"#,
    ]);
    fleet.site.run(&format!("cancel {id}")).expect(0, "");
    fleet.site.write("home/runs/cut.run.zst", "");
    expect(&[
        "live_runs 0",
        "stored_runs 2",
        "unreadable_runs 1",
        r#"runs_total{verdict="incomplete"} 1"#,
        r#"last_run_verdict{suite="test",verdict="incomplete"} 1"#,
        r#"last_run_verdict{suite="test",verdict="consistent"} 0"#,
        r#"last_run_cells_ok{suite="test"} 1"#,
    ]);
}

#[test]
fn every_line_of_a_json_log_is_an_object() {
    let site = Site::new(crate::BINARY).set("RUST_LOG", "info").set("ARCHSWEEP_LOG_FORMAT", "JSON");
    seal(&site, 1, "old");
    seal(&site, 2, "old");
    site.write("coordinator.toml", "keep_for = '1d'");
    let coordinator = site.start("coordinator --listen 127.0.0.1:0 --config coordinator.toml");
    wait_until("the old run is gone", || !site.path("home/runs/old-01.run.zst").exists());
    let log = [site.run("report nothing").stderr, coordinator.interrupt().stderr].concat();
    let lines = Vec::from_iter(log.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    assert!(lines.iter().all(|line| line["timestamp"].is_string()), "{log}");
    assert_eq!(lines[0]["level"], "ERROR");
    assert!(
        lines.iter().any(|it| it["message"] == "run removed" && it["run"] == "old-01"),
        "{log}"
    );
}

#[test]
fn retention_keeps_what_a_real_run_and_a_local_one_need() {
    let fleet = ScriptedFleet::start("8.0 9.0", AGREEING);
    fleet.sweep("toolkits = ['12.4']", &case("fill", "fill.cu")).expect(0, "");
    let site = Site::new(crate::BINARY);
    let (source, home) = (Home::at(fleet.site.path("home")), || Home::at(site.path("home")));
    let run = source.runs().unwrap().list().unwrap().remove(0);
    let run = source.runs().unwrap().load(&run.id).unwrap();
    let arrays = run.results.cells.iter().flat_map(|cell| cell.outcome.arrays());
    let artifacts = run.results.builds.iter().flatten().flat_map(|build| &build.result);
    let images = artifacts.flat_map(|artifact| artifact.blobs());
    let needed = Vec::from_iter(run.results.suite.blobs().chain(arrays).chain(images));
    let stray = {
        let (from, to) = (source.blobs().unwrap(), home().blobs().unwrap());
        for &digest in &needed {
            to.put(&from.read(digest).unwrap()).unwrap();
        }
        to.put(&[1; 200_000]).unwrap()
    };
    home().runs().unwrap().seal(&run).unwrap();
    seal(&site, 1, "old");

    let age = |path, hours: u64| {
        let then = SystemTime::now() - Duration::from_secs(hours * 3600);
        File::open(path).unwrap().set_modified(then).unwrap();
    };
    for pack in fs::read_dir(site.path("home/blobs/closed")).unwrap() {
        age(pack.unwrap().path(), 5);
    }
    let retain = || {
        let (_coordinator, url) = site.coordinator("keep_for = '30d'\nkeep_size = '1 GiB'");
        wait_until("retention has run", || {
            let metrics = get(&url, "/metrics", &site.token()).body;
            !metrics.contains("archsweep_retention_freed_bytes_total 0")
        });
        assert_eq!(home().runs().unwrap().ids().unwrap(), std::slice::from_ref(&run.summary.id));
        home().blobs().unwrap()
    };
    let local = site.path("home/journals/local-node+a");
    fs::create_dir_all(&local).unwrap();
    age(local.clone(), 6);
    assert!(retain().read(stray).is_ok());
    fs::remove_dir(local).unwrap();
    let blobs = retain();
    assert!(!blobs.contains(stray));
    assert!(needed.iter().all(|&digest| blobs.read(digest).is_ok()));
}
