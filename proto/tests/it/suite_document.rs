//! The suite document is compact, versioned and read the same for ever.

use std::sync::Arc;

use archsweep_formats::suite_document::{decode, encode};
use archsweep_model::{Case, Compiler, Digest, Init, Request, Suite};
use archsweep_proto::submission;

use crate::samples::Samples;

const FORMAT_1: &str = include_str!("../fixtures/suite-1.json");

/// Equal cases that share nothing in memory.
fn copies(count: usize) -> Suite {
    let case = || -> Case { decode(FORMAT_1.as_bytes()).unwrap().cases.remove(0) };
    let cases = (0..count).map(|_| case()).collect();
    Suite { name: "copies".to_owned(), cases, rejected: Vec::new(), request: Default::default() }
}

#[test]
fn suites_come_back_equal_and_damage_causes_no_panic() {
    for seed in 0..200 {
        let mut samples = Samples::new(seed);
        let suite = samples.suite();
        let document = encode(&suite);
        assert_eq!(decode(&document), Ok(suite), "seed {seed}");
        assert!(decode(&document[..document.len() - 1]).is_err());
        for _ in 0..10 {
            let _ = decode(&samples.damage(&document));
        }
    }
}

#[test]
fn format_1_is_still_read() {
    let suite = decode(FORMAT_1.as_bytes()).unwrap();
    let [first, second] = &suite.cases[..] else { panic!("{suite:?}") };
    assert_eq!((&*first.name, first.kernel().unwrap().compiler), ("saxpy", None));
    assert_eq!(second.kernel().unwrap().compiler, Some(Compiler::Nvcc));
    assert_eq!(second.requires.memory_bytes, Some(1024));
    assert_eq!(first.matrix.flags[1].flags, ["-G"]);
    let buffers = &first.kernel().unwrap().launch.regions;
    assert_eq!(
        (&*buffers[0].name, buffers[0].buffer.init),
        ("p.x", Init::Blob(Digest([0x22; 32])))
    );
    assert_eq!(suite.rejected[0].name, "typo");
}

#[test]
fn a_later_format_or_a_stray_index_is_named() {
    let error = |from, to| decode(FORMAT_1.replace(from, to).as_bytes()).unwrap_err().to_string();
    assert!(error("\"format\": 1", "\"format\": 2").contains("it has format 2"));
    assert!(error("\"launch\": 0", "\"launch\": 1").contains("outside a table"));
}

#[test]
fn equal_parts_are_written_once_and_shared_again() {
    let document = encode(&copies(100));
    assert!(document.len() < encode(&copies(1)).len() + 100 * 100);
    let suite = decode(&document).unwrap();
    let (first, last) = (&suite.cases[0], &suite.cases[99]);
    assert!(Arc::ptr_eq(&first.matrix, &last.matrix));
    assert!(Arc::ptr_eq(&first.kernel().unwrap().sources, &last.kernel().unwrap().sources));
    assert!(Arc::ptr_eq(&first.kernel().unwrap().launch, &last.kernel().unwrap().launch));
}

#[tokio::test]
async fn a_submission_of_several_parts_arrives_whole() {
    let suite = Suite { name: "x".repeat(3 << 20), ..copies(1) };
    for (timeout_ms, explain_budget_ms) in [(Some(90_000), Some(0)), (None, None), (None, Some(9))]
    {
        let request = Request { timeout_ms, explain_budget_ms, ..Request::default() };
        let suite = Suite { request, ..suite.clone() };
        let parts = submission::parts(&suite).unwrap();
        assert_eq!(parts.len(), 4);
        let received = submission::receive(tokio_stream::iter(parts.into_iter().map(Ok))).await;
        assert!(received.unwrap() == suite);
    }
}
