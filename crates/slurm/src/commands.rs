//! Runs Slurm's commands, one at a time, and tells the scheduler what they said.

use std::{
    collections::{HashMap, HashSet},
    env, fs, io,
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use archsweep_model::{Digest, JobRequest};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    sync::mpsc::UnboundedReceiver,
    time::{MissedTickBehavior, interval, sleep, timeout},
};

use crate::{
    Slurm, job, nodes,
    pools::{News, Order},
};

const COMMAND_LIMIT: Duration = Duration::from_secs(120);
/// How long stopping waits for cancelled jobs to leave the queue.
const LEAVING: Duration = Duration::from_secs(15);
/// Waits for this process's end, however that comes, by reading from a pipe that it holds.
const WATCHDOG: &str = r#"trap '' HUP INT TERM; read -r _; exec scancel "$0""#;
/// A user's defaults for these would hide jobs from us, or hand a job what is not its own.
const NOT_INHERITED: [&str; 9] = [
    "SQUEUE_",
    "SINFO_",
    "SCANCEL_",
    "SBATCH_WAIT",
    "CUDA_VISIBLE_DEVICES",
    "ARCHSWEEP_TOKEN",
    "ARCHSWEEP_WEBHOOK",
    "ARCHSWEEP_AGENT_CONFIG",
    job::AUTHORITY_VARIABLE,
];

/// What an agent of the pools needs to reach its coordinator.
#[derive(Clone)]
pub struct AgentCredentials {
    pub url: String,
    /// It has the role `agent` only.
    pub token: String,
    /// In PEM. Empty unless the authority lies beside the coordinator's certificate.
    pub authority: String,
}

pub struct Commands {
    slurm: Slurm,
    /// Of all this coordinator's jobs, and of no others. It is the same after a restart.
    name: String,
    pub credentials: AgentCredentials,
    own_binary: PathBuf,
    logs: PathBuf,
    /// The jobs whose end is news.
    watched: HashSet<String>,
}

impl Commands {
    pub fn new(
        slurm: Slurm,
        credentials: AgentCredentials,
        own_binary: PathBuf,
        logs: PathBuf,
    ) -> Self {
        let name = format!("archsweep-{:.12}", Digest::of(credentials.token.as_bytes()));
        Self { slurm, name, credentials, own_binary, logs, watched: HashSet::new() }
    }

    /// Works until the scheduler has ended, and leaves no job behind.
    pub async fn serve(mut self, mut orders: UnboundedReceiver<Order>, tell: impl Fn(News)) {
        let watchdog = self.watchdog().inspect_err(|it| tracing::warn!("cannot start sh: {it}"));
        let mut polls = interval(self.slurm.poll);
        polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut may_have_jobs = true;
        loop {
            let news = tokio::select! {
                order = orders.recv() => {
                    let Some(order) = order.filter(|_| !orders.is_closed()) else { break };
                    may_have_jobs = true;
                    self.carry_out(order).await
                }
                _ = polls.tick(), if may_have_jobs => {
                    let listed = self.queue().await.inspect_err(|it| tracing::warn!("{it}"));
                    may_have_jobs = !listed.as_ref().is_ok_and(HashMap::is_empty);
                    listed.ok().map(|listed| self.compare(listed))
                }
            };
            news.into_iter().for_each(&tell);
        }
        if may_have_jobs {
            self.cancel_all().await;
        }
        if let Ok(mut watchdog) = watchdog {
            let _ = watchdog.kill().await;
        }
    }

    async fn carry_out(&mut self, order: Order) -> Option<News> {
        match order {
            Order::Survey(name) => {
                let pool = self.slurm.pools.get(&name)?;
                let mut sinfo = command("sinfo");
                sinfo.args(["--Node", "--noheader", "--format", nodes::FORMAT]);
                let listing = run(sinfo.arg(format!("--partition={}", pool.partition)), "").await;
                Some(News::Surveyed(name, listing.map(|it| nodes::parse(&it, pool))))
            }
            Order::Submit { ticket, request, gres } => {
                let id = self.submit(&request, gres.as_deref()).await;
                match &id {
                    Ok(id) => tracing::info!(pool = request.pool, job = id, "job submitted"),
                    Err(reason) => tracing::warn!(pool = request.pool, "{reason}"),
                }
                self.watched.extend(id.clone());
                Some(News::Submitted(ticket, id))
            }
            Order::Cancel(id) => {
                // If this fails, the next listing has the job, and it is cancelled again.
                if let Err(reason) = run(command("scancel").arg(&id), "").await {
                    tracing::warn!("{reason}");
                }
                self.watched.remove(&id);
                let _ = fs::remove_file(self.log(&id));
                None
            }
        }
    }

    async fn submit(&self, request: &JobRequest, gres: Option<&str>) -> Result<String, String> {
        let pool = self.slurm.pools.get(&request.pool).ok_or("there is no such pool")?;
        let mut sbatch = command("sbatch");
        sbatch.args(job::arguments(pool, request.node.as_deref(), gres)).current_dir(&self.logs);
        sbatch.args([format!("--job-name={}", self.name), "--output=%j.log".to_owned()]);
        let AgentCredentials { url, token, authority } = &self.credentials;
        sbatch.env("ARCHSWEEP_TOKEN", token).env(job::AUTHORITY_VARIABLE, authority);
        // Slurm creates the job's log with this umask.
        sbatch.env("SLURM_UMASK", "0077");
        let said =
            run(&mut sbatch, &job::script(&request.pool, pool, &self.own_binary, url)).await?;
        // A site's wrapper may speak first, and a federation adds `;CLUSTER`.
        let mut ids = said.lines().filter_map(|line| line.trim().split(';').next());
        let id = ids.rfind(|id| id.parse::<u64>().is_ok());
        id.map(str::to_owned).ok_or_else(|| format!("sbatch named no job: {}", said.trim()))
    }

    /// Each job's state, with Slurm's reason if it gives one.
    async fn queue(&self) -> Result<HashMap<String, String>, String> {
        let mut squeue = command("squeue");
        squeue.args(["--all", "--noheader", "--format=%i|%T|%r", &self.filter()]);
        let job = |line: &str| {
            let [id, state, reason] = Vec::from_iter(line.trim().splitn(3, '|'))[..] else {
                return None;
            };
            let reason = if reason == "None" { String::new() } else { format!(" ({reason})") };
            Some((id.to_owned(), state.to_lowercase() + &reason))
        };
        Ok(run(&mut squeue, "").await?.lines().filter_map(job).collect())
    }

    fn compare(&mut self, mut listed: HashMap<String, String>) -> News {
        listed.retain(|_, state| !state.starts_with("completing"));
        let gone = Vec::from_iter(self.watched.extract_if(|id| !listed.contains_key(id)));
        let last_words = |id: String| {
            let log = fs::read_to_string(self.log(&id)).ok()?;
            let line = log.lines().rfind(|line| !line.trim().is_empty())?;
            Some((id, line.chars().take(400).collect()))
        };
        News::Queue { ended: gone.into_iter().filter_map(last_words).collect(), listed }
    }

    async fn cancel_all(&self) {
        if let Err(reason) = run(command("scancel").arg(self.filter()), "").await {
            return tracing::warn!("jobs named {} may be left: {reason}", self.name);
        }
        let leaving = async {
            while self.queue().await.is_ok_and(|jobs| !jobs.is_empty()) {
                sleep(self.slurm.poll.min(Duration::from_secs(1))).await;
            }
        };
        let _ = timeout(LEAVING, leaving).await;
        self.watched.iter().for_each(|id| drop(fs::remove_file(self.log(id))));
    }

    fn watchdog(&self) -> io::Result<Child> {
        let mut sh = command("sh");
        sh.args(["-c", WATCHDOG, &self.filter()]).process_group(0).stdin(Stdio::piped());
        sh.stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    }

    fn filter(&self) -> String {
        format!("--name={}", self.name)
    }

    fn log(&self, id: &str) -> PathBuf {
        self.logs.join(format!("{id}.log"))
    }
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if NOT_INHERITED.iter().any(|it| name.to_string_lossy().starts_with(it)) {
            command.env_remove(name);
        }
    }
    command
}

/// Its output, or its complaint on one line.
async fn run(command: &mut Command, input: &str) -> Result<String, String> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let running = async {
        // In a group of its own, Ctrl-C cannot cut it off before it has named its job.
        let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // One that refuses its arguments does not read, and says why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait_with_output().await
    };
    let output = timeout(COMMAND_LIMIT, running).await;
    let output = output.map_err(|_| format!("{program} did not answer in {COMMAND_LIMIT:?}"))?;
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr).replace(&format!("{program}: error: "), "");
    Err(format!("{program} failed: {}", Vec::from_iter(said.trim().lines()).join("; ")))
}
