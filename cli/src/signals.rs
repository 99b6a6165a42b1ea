//! Turns Ctrl-C, SIGTERM and SIGHUP into an orderly stop.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;

/// The first signal cancels the token. A second ends the process, and its children with it.
pub fn stop_token() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // `nohup` has it ignored, which a handler would undo.
    let hangup = SignalKind::hangup();
    let mut hangup = (!is_ignored(hangup)).then(|| signal(hangup)).transpose()?;
    let stop = CancellationToken::new();
    let token = stop.clone();
    tokio::spawn(async move {
        loop {
            // Only an impatient user gets the abrupt end: schedulers send SIGTERM more than once.
            tokio::select! {
                _ = interrupt.recv() => if stop.is_cancelled() {
                    std::process::exit(Exit::Incomplete as i32);
                },
                _ = terminate.recv() => {}
                Some(()) = async { hangup.as_mut()?.recv().await } => {}
            }
            stop.cancel();
        }
    });
    Ok(token)
}

fn is_ignored(kind: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|it| it.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|it| u64::from_str_radix(it.trim(), 16).ok());
    mask.is_some_and(|it| it >> (kind.as_raw_value() - 1) & 1 == 1)
}
