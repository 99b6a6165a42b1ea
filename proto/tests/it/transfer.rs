//! Blobs of every size arrive whole and verified, or not at all.

use std::{
    collections::HashMap,
    io::{
        Cursor, Read, {self},
    },
    sync::mpsc,
};

use archsweep_model::Digest;
use archsweep_proto::{
    limits::BATCH_BYTES,
    transfer::{Arrival, Open, Opened, Received, receive, send},
    v1::{Chunks, Piece},
};
use tokio_stream::StreamExt;
use tonic::{Code, Status};

fn blob(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes
}

async fn chunks(digests: Vec<Digest>, open: impl Open) -> Vec<Chunks> {
    send(digests, open).map(Result::unwrap).collect().await
}

async fn chunks_of(blobs: &[Vec<u8>]) -> Vec<Chunks> {
    let digests: Vec<_> = blobs.iter().map(|bytes| Digest::of(bytes)).collect();
    let by_digest: HashMap<_, _> = digests.iter().copied().zip(blobs.to_vec()).collect();
    let open = move |digest| -> io::Result<Opened> {
        let bytes = by_digest[&digest].clone();
        Ok((bytes.len() as u64, Box::new(Cursor::new(bytes))))
    };
    chunks(digests, open).await
}

/// The outcome, and the blobs of each write.
async fn take(chunks: Vec<Chunks>) -> (Result<Received, Status>, Vec<Vec<Vec<u8>>>) {
    let (writes, written) = mpsc::channel();
    let keep = move |arrival: Arrival<'_>| {
        let blobs = match arrival {
            Arrival::Small(all) => all.iter().map(|bytes| bytes.to_vec()).collect(),
            Arrival::Large(_, reader) => {
                let mut bytes = Vec::new();
                reader.read_to_end(&mut bytes)?;
                vec![bytes]
            }
        };
        writes.send(blobs).map_err(io::Error::other)
    };
    let received = receive(tokio_stream::iter(chunks.into_iter().map(Ok)), keep).await;
    (received.map_err(Status::from), written.into_iter().collect())
}

#[tokio::test]
async fn sizes_around_every_boundary_arrive() {
    let sizes = [0, 1, BATCH_BYTES - 1, BATCH_BYTES, BATCH_BYTES + 1, 3 * BATCH_BYTES];
    let blobs = sizes.map(blob);
    let (received, writes) = take(chunks_of(&blobs).await).await;
    assert_eq!(received.unwrap().kept, blobs.each_ref().map(|bytes| Digest::of(bytes)));
    let mut stored = writes.concat();
    stored.sort_by_key(Vec::len);
    assert!(stored == blobs);
}

#[tokio::test]
async fn small_blobs_share_messages_and_one_write() {
    let blobs: Vec<_> = (0..2_000).map(blob).collect();
    let chunks = chunks_of(&blobs).await;
    assert_eq!(chunks.len(), 3);
    assert!(take(chunks).await.1 == [blobs]);
}

#[tokio::test]
async fn a_blob_past_the_limit_is_refused_with_its_size() {
    let mut sent = chunks_of(&[blob(10)]).await;
    sent[0].pieces[0].size = (256 << 30) + 1;
    let refusal = take(sent).await.0.unwrap_err();
    let words = "has 274877906945 bytes, and the limit is 256 GiB; divide";
    assert!(refusal.message().contains(words), "{refusal}");
}

#[tokio::test]
async fn a_damaged_blob_is_never_kept() {
    type Damage = fn(&mut Vec<Piece>);
    let damages: [(Damage, Code); 5] = [
        (|pieces| pieces[0].data[0] ^= 1, Code::DataLoss),
        (|pieces| pieces[0].data.truncate(1), Code::InvalidArgument),
        (|pieces| pieces[0].data.push(0), Code::InvalidArgument),
        (|pieces| pieces[0].size = u64::MAX, Code::InvalidArgument),
        (|pieces| pieces[0].digest.truncate(31), Code::InvalidArgument),
    ];
    for size in [10, 2 * BATCH_BYTES + 10] {
        for (damage, code) in damages {
            let sent = chunks_of(&[blob(size)]).await;
            let mut pieces = sent.into_iter().flat_map(|it| it.pieces).collect();
            damage(&mut pieces);
            let (received, writes) = take(vec![Chunks { pieces }]).await;
            assert_eq!((received.unwrap_err().code(), writes.len()), (code, 0));
        }
    }
}

#[tokio::test]
async fn a_blob_that_cannot_be_read_costs_only_itself() {
    let [absent, cut, good] = [&b"absent"[..], b"cut", b"good"].map(Digest::of);
    let open = move |digest| -> io::Result<Opened> {
        match digest {
            _ if digest == absent => Err(io::Error::other("no such blob")),
            _ if digest == cut => Ok((9 << 20, Box::new(io::repeat(0).take(2 << 20)))),
            _ => Ok((4, Box::new(&b"good"[..]))),
        }
    };
    let (received, writes) = take(chunks(vec![absent, cut, good], open).await).await;
    let Received { kept, unavailable } = received.unwrap();
    assert_eq!((kept, writes.concat()), (vec![good], vec![b"good".to_vec()]));
    assert_eq!(unavailable.iter().map(|it| it.digest).collect::<Vec<_>>(), [absent, cut]);
    assert_eq!(unavailable[0].reason, "no such blob");
}
