//! Messages survive the wire, batches fit, and malformed messages are errors.

use std::{sync::Arc, time::Duration};

use archsweep_model::{Outcome, Status};
use archsweep_proto::{
    DialError, WireError, dial,
    limits::BATCH_BYTES,
    messages::{Assign, CellDone, Done, FromAgent, Hello, RunEvent, ToAgent},
    v1,
};
use prost::Message;
use tonic::Code;

use crate::samples::Samples;

fn across<W: Message + Default, T: TryFrom<W, Error = WireError>>(wire: Vec<W>) -> Vec<T> {
    let carry = |message: W| W::decode(&*message.encode_to_vec()).unwrap().try_into().unwrap();
    wire.into_iter().map(carry).collect()
}

#[test]
fn every_message_comes_back_equal() {
    for seed in 0..300 {
        let mut samples = Samples::new(seed);
        let (hello, done) = (samples.hello(), samples.done(3, 3));
        for sent in [FromAgent::Hello(hello), FromAgent::Heartbeat, FromAgent::Done(done)] {
            assert_eq!(across::<_, FromAgent>(sent.clone().into_wire()), [sent], "seed {seed}");
        }
        for sent in [
            ToAgent::Welcome { heartbeat: Duration::from_millis(seed + 1) },
            ToAgent::Heartbeat,
            ToAgent::Assign(samples.assign(4, 4)),
            ToAgent::Revoke(vec![seed, u64::MAX]),
        ] {
            assert_eq!(across::<_, ToAgent>(sent.clone().into_wire()), [sent], "seed {seed}");
        }
        let event = samples.run_event();
        assert_eq!(across::<v1::RunEvent, RunEvent>(vec![event.clone().into()]), [event]);
    }
}

#[test]
fn damaged_messages_are_read_or_refused_without_a_panic() {
    fn refusals<W: Message + Default, T: TryFrom<W>>(samples: &mut Samples, wire: &W) -> usize {
        let bytes = wire.encode_to_vec();
        let decoded = (0..50).filter_map(|_| W::decode(&*samples.damage(&bytes)).ok());
        decoded.map(T::try_from).filter(Result::is_err).count()
    }
    let mut refused = [0; 3];
    for seed in 0..100 {
        let mut samples = Samples::new(seed);
        let hello = FromAgent::Hello(samples.hello()).into_wire();
        let done = FromAgent::Done(samples.done(2, 2)).into_wire();
        let assign = ToAgent::Assign(samples.assign(2, 2)).into_wire();
        refused[0] += refusals::<_, FromAgent>(&mut samples, &hello[0]);
        refused[1] += refusals::<_, FromAgent>(&mut samples, &done[0]);
        refused[2] += refusals::<_, ToAgent>(&mut samples, &assign[0]);
    }
    assert!(
        refused.iter().all(|&count| count > 50),
        "too few reached the conversions: {refused:?}"
    );
}

#[test]
fn large_batches_are_split_and_lose_nothing() {
    let fits = |sizes: Vec<usize>| sizes.len() > 1 && sizes.iter().all(|&it| it < 2 * BATCH_BYTES);
    let mut samples = Samples::new(1);

    let assign = samples.assign(20_000, 40_000);
    let wire = ToAgent::Assign(assign.clone()).into_wire();
    assert!(fits(wire.iter().map(Message::encoded_len).collect()));
    let mut joined = Assign::default();
    for part in across(wire) {
        let ToAgent::Assign(part) = part else { panic!("{part:?}") };
        assert_eq!(part.is_transient, assign.is_transient);
        joined.is_transient = part.is_transient;
        joined.builds.extend(part.builds);
        joined.cells.extend(part.cells);
        joined.listings.extend(part.listings);
    }
    assert!(joined == assign);

    let done = samples.done(5_000, 5_000);
    let wire = FromAgent::Done(done.clone()).into_wire();
    assert!(fits(wire.iter().map(Message::encoded_len).collect()));
    let mut joined = Done::default();
    for part in across(wire) {
        let FromAgent::Done(part) = part else { panic!("{part:?}") };
        joined.builds.extend(part.builds);
        joined.cells.extend(part.cells);
        joined.listings.extend(part.listings);
    }
    assert!(joined == done);

    let wire = ToAgent::Revoke(vec![u64::MAX; 300_000]).into_wire();
    assert!(fits(wire.iter().map(Message::encoded_len).collect()));
    assert_eq!(FromAgent::Done(Done::default()).into_wire(), []);
}

#[test]
fn what_cells_share_is_shared_on_arrival() {
    let wire = ToAgent::Assign(Samples::new(2).assign(0, 100)).into_wire();
    let [ToAgent::Assign(assign)] = &across(wire)[..] else { panic!("not one batch") };
    let mut launches: Vec<_> =
        assign.cells.iter().map(|it| Arc::as_ptr(&it.execution.launch)).collect();
    launches.sort();
    launches.dedup();
    assert_eq!(launches.len(), 2);
}

#[test]
fn a_result_too_large_for_a_message_costs_only_itself() {
    let outcome = Outcome::without_output(Status::Fault, "x".repeat(64 << 20));
    let done = Done { cells: vec![CellDone { lease: 7, outcome }], ..Done::default() };
    let [FromAgent::Done(done)] = &across(FromAgent::Done(done).into_wire())[..] else { panic!() };
    assert_eq!((done.cells[0].lease, done.cells[0].outcome.status), (7, Status::NotRun));
}

#[test]
fn a_failed_build_cannot_claim_to_be_ok() {
    let failure = v1::BuildFailure { status: "ok".to_owned(), ..<_>::default() };
    assert!(archsweep_model::BuildFailure::try_from(failure).is_err());
}

#[test]
fn another_protocol_is_refused_by_name() {
    let hello = Hello { protocol: 9, version: "7.0.0".to_owned(), ..Samples::new(3).hello() };
    let error = FromAgent::try_from(FromAgent::Hello(hello).into_wire().remove(0)).unwrap_err();
    assert!(error.to_string().contains("(archsweep 7.0.0) speaks protocol 9"), "{error}");
    assert_eq!(tonic::Status::from(error).code(), Code::FailedPrecondition);
}

#[tokio::test]
async fn a_bad_address_or_token_is_refused_before_connecting() {
    for address in ["", "unix:", "no-port", "ftp://host.invalid:1", "a b:1", "host.invalid:1/path"]
    {
        assert!(matches!(dial(address, "").await, Err(DialError::Address(_))), "{address}");
    }
    for address in [" HTTP://host.invalid:1/\n", "host.invalid:1", "[::1]:1", "unix:/a/b"] {
        assert!(matches!(dial(address, "two words").await, Err(DialError::Token)), "{address}");
    }
}
