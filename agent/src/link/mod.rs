//! What the tasks of one connection use to get blobs and to send their answers.

mod backoff;
mod fetcher;
mod reporter;
use archsweep_proto::{messages::FromAgent, v1};
pub(crate) use backoff::Backoff;
pub(crate) use fetcher::Fetcher;
pub(crate) use reporter::{Answer, ResultReporter, Ticket};
use tokio::{sync::mpsc, task::JoinSet};

/// Why a task cannot go on, which ends the connection and so hands all its work back.
pub(crate) struct Broken(pub String);

/// The tasks of one connection. They end with it.
pub(crate) type Tasks = JoinSet<Result<(), Broken>>;

/// Where the link leaves batches of work. The coordinator's window bounds what waits there.
pub(crate) type Inbox<T> = mpsc::UnboundedSender<Vec<(Ticket, T)>>;

pub(crate) async fn send(
    outgoing: &mpsc::Sender<v1::FromAgent>,
    message: FromAgent,
) -> Result<(), Broken> {
    for part in message.into_wire() {
        outgoing.send(part).await.map_err(|_| Broken("the call has ended".to_owned()))?;
    }
    Ok(())
}
