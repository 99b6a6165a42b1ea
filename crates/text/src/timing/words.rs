//! What a unit or a label says about the number beside it.

use std::sync::LazyLock;

use regex::Regex;

/// How surely a figure reads as a time or a rate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reads {
    /// A simulation prints the like: `time 0.25`, `3 s`.
    AsTime,
    /// `kernel time 0.25`, `3 GB/s`.
    AsMeasured,
}

const SHORT_UNITS: &str = r"[muµμ]s(?:ec(?:ond)?s?)?|(?:milli|micro)-?sec(?:ond)?s?";
const OTHER_UNITS: &str =
    r"n?s(?:ec(?:ond)?s?)?|nanosec(?:ond)?s?|minutes?|mins|hours?|hrs?|ticks|clocks|clock cycles";
const PER: &str = r" ?(?:/|per ) ?(?:[mnuµμ]?s|m?secs?|seconds?|min|minute|hour|day)";
const RATES: &str = r"[kmgtp]?flops|[kmgt](?:flop|i?ops|bps|ups|lups|teps|cups)|iops|fps";
/// A velocity or a flow is a result, though it is per second.
const PHYSICAL: &str = "m cm mm km ft kg g mol rad deg j l meters metres";

const MEASURED: &str = "elapsed elapse walltime wallclock runtime took takes timing timings timer \
    timers latency speedup throughput bandwidth bw fom uptime timestamp cputime clocks ticks faster slower";
const TIMES: &str = "time duration clock overhead";
/// They make a time a measured one, and so they do a `rate` or a `speed` right behind them.
const OF_MACHINES: &str = "kernel kernels execution exec cpu gpu device host offload offloading \
    transfer copy compute computation processing run running launch flop data frame memory wall";
/// Before `time`, they make it a quantity of the problem.
const MODELLED: &str = "simulated sim physical virtual model final over travel passage arrival \
    flight transit residence relaxation decay hitting correlation collision crossing escape mixing \
    survival ignition";
const ENDS: &str = "done completed finished started ended";
const RESULTS: &str = "result results answer checksum hash crc digest error errors err residual \
    norm sum energy loss accuracy value diff difference mismatch mismatches converged found count \
    mass temperature pressure density velocity estimate solution output seed";
/// A number beside them says how wrong something is.
const FAULTS: &str = "fail failed fails failure failures wrong incorrect invalid bad corrupt \
    corrupted differ differs differing differences mismatched unequal";
/// After `time`, they start the name of what was timed.
const JOINING: &str = "for of to per in on with over at using by after";
const STATISTICS: &str =
    "min minimum max maximum avg average mean median best worst fastest slowest p50 p90 p95 p99";
const SPREADS: &str = "stddev stdev std sd dev sigma deviation";
const MEANS: &str = "avg average mean";
const COUNTED: &str = "iteration step b kb mb gb kib mib gib bit byte";

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("a valid pattern")
}

static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    let many = r"(?:(?:million|billion|thousand|avg|[kmg]) (?:[a-z-]+ )?)?";
    let rate = format!(r"{many}(?:(?<what>[a-z_-]+)(?:/[a-z]+)?{PER}|{RATES}|{SHORT_UNITS})");
    let end = r"(?:/[a-z-]+)?(?-u:\b)";
    pattern(&format!(r"^ *(?<open>[(\[])?(?:(?<measured>{rate})|{OTHER_UNITS}){end}"))
});
static RATE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"([a-z]+){PER}(?-u:\b)")));
static ANY_UNIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("^(?:(?<measured>{SHORT_UNITS}|{RATES})|{OTHER_UNITS})$")));
static SIMULATED: LazyLock<Regex> = LazyLock::new(|| {
    let before = format!("(?:{}) times?", MODELLED.replace(' ', "|"));
    let after = "time (?:steps?|averaged?|series|dependent|of flight|constant)";
    let others = "timesteps?|simtime|dt|matrix bandwidth";
    pattern(&format!(r"(?-u:\b)(?:{before}|{after}|{others})(?-u:\b)"))
});

pub(super) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

pub(super) fn is_statistic(word: &str) -> bool {
    is_in(STATISTICS, word)
}

/// What a line sums up about several readings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Summary {
    Mean,
    /// With no word on what it is the spread of.
    Spread,
    Extreme,
}

pub(super) fn summary(line: &str) -> Option<Summary> {
    let words = split(&line.replace(|it: char| it.is_ascii_digit(), " "));
    let has = |list| words.iter().any(|it| is_in(list, it));
    let is_plain =
        |it: &String| [SPREADS, MEANS, "standard relative error"].iter().any(|of| is_in(of, it));
    match () {
        () if has(SPREADS) && words.iter().all(is_plain) => Some(Summary::Spread),
        () if has(MEANS) => Some(Summary::Mean),
        () => has("min minimum max maximum").then_some(Summary::Extreme),
    }
}

/// The unit of time or rate with which `rest` starts, and its length.
pub(super) fn unit(rest: &str) -> Option<(Reads, usize)> {
    rest.trim_start_matches([' ', '(', '[']).chars().next().filter(|it| it.is_alphabetic())?;
    let unit = UNIT.captures(rest)?;
    let mut end = unit.get_match().end();
    if unit.name("open").is_some() {
        end += rest[end..].starts_with([')', ']']).then_some(1)?;
    }
    // In `N=8 GB/s=3` it is the label of the next number.
    let next = rest[end..].trim_start().strip_prefix([':', '=']).map(str::trim_start);
    let is_label =
        next.is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit() || it == '<'));
    let is_physical = unit.name("what").is_some_and(|it| is_in(PHYSICAL, it.as_str()));
    let reads = if unit.name("measured").is_some() { Reads::AsMeasured } else { Reads::AsTime };
    (!is_label && !is_physical).then_some((reads, end))
}

/// In lower case. `elapsedMs` and `wall_time` are two each.
pub(super) fn split(text: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for letter in text.chars() {
        let is_new = !last.is_alphanumeric() || last.is_lowercase() && letter.is_uppercase();
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word) if !is_new => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        last = letter;
    }
    words
}

/// The words before a number, or over its column.
#[derive(Default)]
pub(super) struct Label {
    pub words: Vec<String>,
    pub reads: Option<Reads>,
    /// Whether a part of it may read as a time, if the whole does not.
    pub mentions_time: bool,
    /// It names the time of a simulation, whatever the unit.
    pub is_simulated: bool,
    /// It goes on to name what was timed, as `time for` does, so a number may be part of it.
    pub is_open: bool,
}

impl Label {
    pub fn new(text: &str) -> Self {
        if !text.contains(char::is_alphabetic) {
            return Self::default();
        }
        // `time (average)` is no average over time.
        let words = split(&text.replace("(average", "(avg").replace("(Average", "(avg"));
        let joined = words.join(" ");
        let left = SIMULATED.replace_all(&joined, "#");
        let left = Vec::from_iter(left.split(' '));
        let named = Vec::from_iter((0..left.len()).map(|at| names_time(text, &left, at)));
        let units = Vec::from_iter(left.iter().map(|word| as_unit(text, word)));
        let rate = RATE.captures(text).filter(|it| !is_in(PHYSICAL, &it[1]));
        let subject = named.iter().rposition(Option::is_some);
        let mut ending = left.iter().zip(&units).filter(|it| it.1.is_none() && *it.0 != "is");
        let is_simulated = ending.next_back().is_some_and(|it| *it.0 == "#")
            && subject.is_none()
            && !left.contains(&"per");

        let last = subject.max(units.iter().rposition(Option::is_some)).unwrap_or(0);
        let reads = named.into_iter().chain(units).chain([rate.map(|_| Reads::AsMeasured)]);
        let reads = reads.max().flatten();
        let mentions_time = reads.is_some() || words.iter().any(|it| is_in("rate wall", it));
        let reads = reads.filter(|_| !is_simulated && !is_of_result(&left, last));
        let is_open = reads.is_some()
            && left[subject.unwrap_or(last)..].iter().any(|it| is_in(JOINING, it))
            && !text.trim_end().ends_with(':');
        Self { words, reads, mentions_time, is_simulated, is_open }
    }

    pub fn has(&self, list: &str) -> bool {
        self.words.iter().any(|it| is_in(list, it))
    }

    pub fn names_result(&self) -> bool {
        self.has(RESULTS)
    }

    pub fn names_fault(&self) -> bool {
        self.has(FAULTS)
    }

    pub fn has_statistic(&self) -> bool {
        self.has(STATISTICS)
    }

    pub fn is_statistic(&self) -> bool {
        !self.words.is_empty() && self.words.iter().all(|it| is_in(STATISTICS, it))
    }

    pub fn is_spread(&self) -> bool {
        !self.words.is_empty() && self.words.iter().all(|it| is_in(SPREADS, it))
    }
}

/// How the word at `at` reads, among the other words of `text`.
fn names_time(text: &str, words: &[&str], at: usize) -> Option<Reads> {
    let (word, is_last) = (words[at], at + 1 == words.len());
    let has = |list| words.iter().any(|it| is_in(list, it));
    let is_measured = match word {
        "time" | "clock" => has(OF_MACHINES),
        "times" | "rate" | "speed" | "cycles" => at > 0 && is_in(OF_MACHINES, words[at - 1]),
        "performance" | "perf" => has(OF_MACHINES),
        "wall" => is_last,
        "eta" => text.contains("ETA"),
        _ => is_in(MEASURED, word),
    };
    let is_time = match word {
        "rate" | "performance" | "perf" => words.len() == 1,
        "in" | "after" | "at" => is_last && has(ENDS),
        _ => is_in(TIMES, word),
    };
    is_measured.then_some(Reads::AsMeasured).or(is_time.then_some(Reads::AsTime))
}

fn as_unit(text: &str, word: &str) -> Option<Reads> {
    // Alone, these are as often the names of variables.
    let is_bare = matches!(word, "s" | "ns")
        && !['(', '[', '_'].iter().any(|it| text.contains(&format!("{it}{word}")));
    // As in `MS-SSIM`.
    let is_in_name = text.contains(&format!("{}-", word.to_uppercase()));
    match ANY_UNIT.captures(word).filter(|_| !is_bare && !is_in_name)?.name("measured") {
        Some(_) => Some(Reads::AsMeasured),
        None => Some(Reads::AsTime),
    }
}

/// `runtime error` and `sum after the timing loop` name results. `time to sum` and `sum time` do not.
fn is_of_result(words: &[&str], time: usize) -> bool {
    let (is_result, joins) = (|it: &&str| is_in(RESULTS, it), |it: &&str| is_in(JOINING, it));
    let mut before = words[..time].iter().skip_while(|it| !is_result(it));
    words[time..].iter().take_while(|it| !joins(it)).any(is_result) || before.any(joins)
}

/// Whether the text after a number makes it a count or a size, as in `took 17 iterations`.
pub(super) fn is_counted(after: &str) -> bool {
    let after = after.trim_start_matches(' ');
    let word = after.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
    let next = after[word.len()..].trim_start();
    // In `time 3 errors 0` it is the label of the next number.
    let is_label = next.starts_with([':', '=']) || next.is_empty() && after.ends_with(' ');
    let is_plural = word.len() > 3 && word.ends_with('s');
    let phrase = split(after.split([',', ';', '(', ':', '=']).next().unwrap_or_default());
    let mut phrase = phrase.iter().take(3).take_while(|it| !is_in(JOINING, it));
    let counts_steps = phrase.any(|it| is_in("iterations steps sweeps", it));
    (is_plural || is_in(COUNTED, &word.to_lowercase()) || counts_steps) && !is_label
}
