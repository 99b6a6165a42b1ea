//! The `archsweep` command: arguments and wiring only.

#[cfg(target_env = "gnu")]
mod allocator;
mod arguments;
mod command_line;
mod commands;
mod credentials;
mod exit;
mod local_fleet;
mod local_journal;
mod logs;
mod machine;
mod output_files;
mod progress;
mod reference;
mod reports;
mod settings;
mod signals;
mod slurm;
mod soak;

use std::process::ExitCode;

use tokio::runtime::Builder;

/// Each transfer holds one. At tokio's 512, a large fleet's results, and the heartbeats behind
/// them, would wait for its transfers to end.
const BLOCKING_THREADS: usize = 32_768;

fn main() -> ExitCode {
    #[allow(unsafe_code)]
    // SAFETY: no thread has been started yet.
    unsafe {
        archsweep_process::secrets::take();
    }
    // Children of an agent are this same binary, and start before any thread or log exists.
    match std::env::args_os().nth(1).as_ref().and_then(|word| word.to_str()) {
        Some("__worker") => return archsweep_agent::worker::child_main(),
        Some("__reference") => return archsweep_agent::worker::reference_child_main(),
        Some("__keep") => return archsweep_process::keep_main(),
        #[allow(unsafe_code)]
        // SAFETY: no thread has been started yet.
        Some("__observe") => return unsafe { archsweep_toolchain::observe_main() },
        Some("__compile") => return archsweep_toolchain::compile_child_main(),
        Some("__interesting") => return archsweep_repro::interestingness_main(),
        _ => {}
    }
    output_files::discard_earlier(&Vec::from_iter(std::env::args_os()));
    let arguments::Arguments { command, agent_config, log_format } = arguments::Arguments::read();
    log_format.start(command.log_filter());
    #[cfg(target_env = "gnu")]
    if matches!(command, arguments::Command::Coordinator { .. }) {
        allocator::limit_arenas();
    }
    #[cfg(target_env = "gnu")]
    allocator::keep_trimmed();
    let runtime =
        Builder::new_multi_thread().enable_all().max_blocking_threads(BLOCKING_THREADS).build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::dispatch(command, agent_config));
        runtime.shutdown_background();
        outcome
    });
    let exit = outcome.unwrap_or_else(|error| {
        log_format.fatal(&error);
        exit::of_error(&error)
    });
    ExitCode::from(exit as u8)
}
