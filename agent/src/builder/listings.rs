//! Turns images into text. A disassembler takes one of the builder's slots, as a compiler does.

use std::{io, sync::Arc};

use archsweep_model::KernelArtifact;
use archsweep_proto::transfer::distinct;
use tokio::{
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    task::spawn_blocking,
};

use super::{Builder, deliver_all};
use crate::link::{Answer, Broken, Fetcher, Inbox, ResultReporter, Tasks, Ticket};

/// Starts the tasks that serve one connection's listings.
pub(crate) fn attach(
    builder: &Arc<Builder>,
    reporter: &Arc<ResultReporter>,
    fetcher: Arc<Fetcher>,
    tasks: &mut Tasks,
) -> Inbox<Arc<KernelArtifact>> {
    let (inbox, assigned) = unbounded_channel();
    let (answers, answered) = unbounded_channel();
    tasks.spawn(list_all(builder.clone(), assigned, fetcher, answers));
    tasks.spawn(deliver_all(reporter.clone(), answered));
    inbox
}

async fn list_all(
    builder: Arc<Builder>,
    mut assigned: UnboundedReceiver<Vec<(Ticket, Arc<KernelArtifact>)>>,
    fetcher: Arc<Fetcher>,
    answers: UnboundedSender<Answer>,
) -> Result<(), Broken> {
    while let Some(requests) = assigned.recv().await {
        let parts = requests.iter().flat_map(|(_, artifact)| &artifact.image.parts);
        let lacking = fetcher.fetch(distinct(parts.copied())).await?;
        for (ticket, artifact) in requests {
            let refusal = match builder.toolchain {
                Some(_) => lacking.reason(artifact.image.parts.iter().copied()),
                None => Some("this agent has no toolkit".to_owned()),
            };
            if let Some(reason) = refusal {
                let _ = answers.send(Answer::listing(ticket, Err(reason)));
                continue;
            }
            let slot = builder.slots.clone().acquire_owned();
            if let Some(Ok(slot)) = ticket.cancel.run_until_cancelled(slot).await {
                let (builder, answers) = (builder.clone(), answers.clone());
                spawn_blocking(move || {
                    let text = list(&builder, &ticket, &artifact);
                    drop(slot);
                    let _ = answers.send(Answer::listing(ticket, text));
                });
            }
        }
    }
    Ok(())
}

fn list(builder: &Builder, ticket: &Ticket, artifact: &KernelArtifact) -> Result<String, String> {
    let read = |digest| builder.blobs.read(digest).map_err(io::Error::from);
    let cancelled = || ticket.cancel.is_cancelled();
    let list = || Some(builder.toolchain.as_ref()?.disassemble(&artifact.image, &read, &cancelled));
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(list)) {
        Ok(Some(listed)) => listed.map_err(|failure| failure.message),
        Ok(None) | Err(_) => Err("the builder failed; the agent's log says why".to_owned()),
    }
}
