//! Inputs in, results out.

use std::collections::HashSet;

use archsweep_launcher::Array;
use archsweep_model::{Digest, Init, Outcome, Status};
use archsweep_proto::messages::ToAgent;

use crate::rig::{Rig, assign, execution};

fn not_run(outcome: &Outcome, cause: &str) -> bool {
    outcome.status == Status::NotRun && outcome.reason.as_ref().unwrap().contains(cause)
}

#[tokio::test]
async fn inputs_are_fetched_once_and_only_new_arrays_are_sent() {
    let mut rig = Rig::start().await;
    let mut call = rig.peer.welcome().await;
    let (image, input) = (rig.peer.holding(b"image"), rig.peer.holding(&vec![1; 3 << 20]));
    let execution = execution(image, Init::Blob(input));
    for (lease, output) in [(1, &b"new"[..]), (2, b"new"), (3, b"image")] {
        call.send(assign([lease], &execution)).await;
        let job = rig.device.job().await;
        assert_eq!((&job.execution, rig.blobs.missing(&[image, input])), (&execution, vec![]));
        rig.device.finish(&job, output).await;
        assert_eq!(call.answers(1).await.cells[0].lease, lease);
    }
    let ledger = rig.peer.ledger.lock().unwrap();
    assert_eq!((&ledger.got, &ledger.put), (&vec![image, input], &vec![Digest::of(b"new")]));
}

#[tokio::test]
async fn a_large_array_is_sent_from_its_file_which_is_then_removed() {
    let mut rig = Rig::start().await;
    let mut call = rig.peer.welcome().await;
    call.send(assign([1], &rig.execution)).await;
    let bytes: Vec<u8> = (0..1_000_000u32).flat_map(u32::to_le_bytes).collect();
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let path = file.to_path_buf();
    std::fs::write(&path, &bytes).unwrap();
    let job = rig.device.job().await;
    rig.device.finish_with(&job, Digest::of(&bytes), Array::File(file)).await;
    assert_eq!(call.answers(1).await.cells[0].outcome.status, Status::Ok);
    assert!(rig.peer.ledger.lock().unwrap().blobs[&Digest::of(&bytes)] == bytes);
    assert!(!path.exists());
}

#[tokio::test]
async fn a_cell_that_cannot_run_or_report_costs_only_itself() {
    let mut rig = Rig::start().await;
    let mut call = rig.peer.welcome().await;

    call.send(assign([1], &execution(Digest::of(b"absent"), Init::Poison))).await;
    assert!(not_run(&call.answers(1).await.cells[0].outcome, "no such blob"));

    let ToAgent::Assign(mut elsewhere) = assign([2], &rig.execution) else { unreachable!() };
    elsewhere.cells[0].device = "other".to_owned();
    call.send(ToAgent::Assign(elsewhere)).await;
    assert!(not_run(&call.answers(1).await.cells[0].outcome, "no device other"));

    rig.peer.ledger.lock().unwrap().disk_full = true;
    call.send(assign([3, 4], &rig.execution)).await;
    for output in [&b"new"[..], b"image"] {
        let job = rig.device.job().await;
        rig.device.finish(&job, output).await;
    }
    let cells = call.answers(2).await.cells;
    assert!(not_run(&cells[0].outcome, "the disk is full"), "{cells:?}");
    assert_eq!(cells[1].outcome.status, Status::Ok);
}

#[tokio::test]
async fn a_corrupt_input_never_reaches_the_device() {
    let mut rig = Rig::start().await;
    let call = rig.peer.welcome().await;
    rig.peer.ledger.lock().unwrap().blobs.insert(Digest::of(b"image"), b"imago".to_vec());
    call.send(assign([1], &rig.execution)).await;
    rig.peer.welcome().await;
    assert!(rig.device.jobs.is_empty() && !rig.blobs.contains(Digest::of(b"image")));
}

#[tokio::test]
async fn many_cells_share_few_calls() {
    const CELLS: u64 = 10_000;
    let Rig { peer, device, execution, .. } = &mut Rig::start().await;
    let mut call = peer.welcome().await;
    call.send(assign(0..CELLS, execution)).await;
    let run = async {
        for number in 0..CELLS {
            let job = device.job().await;
            device.finish(&job, &number.to_le_bytes()).await;
        }
    };
    let ((), done) = tokio::join!(run, call.answers(CELLS as usize));
    let is_own =
        |lease: u64, outcome: &Outcome| outcome.arrays().eq([Digest::of(&lease.to_le_bytes())]);
    assert!(done.cells.iter().all(|cell| is_own(cell.lease, &cell.outcome)));
    assert_eq!(done.cells.iter().map(|it| it.lease).collect::<HashSet<_>>().len() as u64, CELLS);
    let calls = peer.ledger.lock().unwrap().blob_calls;
    assert!(calls < CELLS as usize / 20, "{calls} calls");
}

#[tokio::test]
async fn an_answer_does_not_wait_for_cells_that_never_end() {
    let Rig { peer, device, execution, .. } = &mut Rig::start().await;
    let mut call = peer.welcome().await;
    call.send(assign(0..10, execution)).await;
    for lease in 0..2u64 {
        let job = device.job().await;
        device.finish(&job, &lease.to_le_bytes()).await;
        assert_eq!(call.answers(1).await.cells[0].lease, lease);
    }
}
