//! Process ids and addresses, which the system hands out anew in each run.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use regex::{Match, Regex};

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)0x[0-9a-fA-F]+|\d+").expect("a valid pattern"));
/// Where Linux puts a process's code, heap, stack and mappings, those of a GPU too.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^0x[5-7af][0-9a-f]{11}$").expect("a valid pattern"));
/// The end of a name such as `queue4711`, or a label such as `pid:`. `x4711` may be a value.
static BEFORE_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:[a-z]{3}[_.-]?|(?:pid|process|process id)\W{1,3})$")
        .expect("a valid pattern")
});

pub const ID_MARK: &str = "<pid>";
pub const ADDRESS_MARK: &str = "<address>";

/// One run's text, with the ids of its processes.
pub type Run<'a> = (&'a str, &'a [u32]);

/// A line's words, and how many lines with those came before it. Threads that take turns do not change it.
type LineId = (u64, usize);

/// The mark for each place, which is a line and one of its numbers.
#[derive(Default)]
pub struct Transients(HashMap<(LineId, usize), &'static str>);

/// Each with its end.
fn lines(text: &str) -> impl Iterator<Item = (LineId, &str)> {
    let mut counts = HashMap::<u64, usize>::new();
    text.split_inclusive('\n').map(move |line| {
        let mut words = DefaultHasher::new();
        NUMBER.split(line.trim_end()).for_each(|it| it.hash(&mut words));
        let count = counts.entry(words.finish()).or_default();
        *count += 1;
        ((words.finish(), *count), line)
    })
}

impl Transients {
    /// The numbers that differ between these runs, and are an address or a process's id in each.
    pub fn of(runs: &[Run]) -> Self {
        let Some((first, others @ [_, ..])) = runs.split_first() else { return Self::default() };
        let may_have_one = |it: &(LineId, &str)| {
            NUMBER.find_iter(it.1).any(|number| mark(it.1, number, first.1).is_some())
        };
        let mut places = HashMap::<_, _>::from_iter(
            lines(first.0).filter(may_have_one).map(|(id, line)| (id, vec![line])),
        );
        for (id, line) in others.iter().flat_map(|it| lines(it.0)) {
            places.entry(id).and_modify(|it| it.push(line));
        }
        let mut found = HashMap::new();
        for (line, texts) in places.into_iter().filter(|it| it.1.len() == runs.len()) {
            let mut numbers = Vec::from_iter(texts.iter().map(|it| NUMBER.find_iter(it)));
            let next = || Option::<Vec<_>>::from_iter(numbers.iter_mut().map(Iterator::next));
            for (at, each) in std::iter::from_fn(next).enumerate() {
                let mut marks = (0..runs.len()).map(|it| mark(texts[it], each[it], runs[it].1));
                let moves = each.iter().any(|it| it.as_str() != each[0].as_str());
                let first = marks.next().flatten();
                let agreed = first.filter(|_| moves && marks.all(|it| it == first));
                found.extend(agreed.map(|it| ((line, at), it)));
            }
        }
        Self(found)
    }

    pub fn apply(&self, text: String) -> String {
        if self.0.is_empty() {
            return text;
        }
        let lines = lines(&text).map(|(line, text)| {
            let mut marks = (0..).map(|at| self.0.get(&(line, at)));
            NUMBER.replace_all(text, |it: &regex::Captures| {
                marks.next().flatten().map_or(&it[0], |it| it).to_owned()
            })
        });
        lines.collect()
    }
}

fn mark(line: &str, number: Match, processes: &[u32]) -> Option<&'static str> {
    let is_id = number.as_str().parse().is_ok_and(|it| processes.contains(&it))
        && BEFORE_ID.is_match(&line[..number.start()]);
    let label = NUMBER.split(&line[..number.start()]).last().unwrap_or_default();
    let is_address = ADDRESS.is_match(number.as_str()) && !crate::timing::names_result(label);
    is_id.then_some(ID_MARK).or(is_address.then_some(ADDRESS_MARK))
}

#[test]
fn only_what_is_an_id_or_an_address_in_every_run_is_marked() {
    let left = |texts: [&str; 2]| {
        Transients::of(&[(texts[0], &[7, 41]), (texts[1], &[7, 58])]).apply(texts[0].to_owned())
    };
    for (texts, marked) in [
        (["shm41 holds 3\n", "shm58 holds 3\n"], "shm<pid> holds 3\n"),
        (["a\nPID: 41, step7", "a\nPID: 58, step7"], "a\nPID: <pid>, step7"),
        (["at 0x7f3a12c00000 sum 1", "at 0x7e0b44a00000 sum 2"], "at <address> sum 1"),
        (["in 0x7f3a12c00000\nend\n", "end\nin 0x7e0b44a00000\n"], "in <address>\nend\n"),
    ] {
        assert_eq!(left(texts), marked);
    }
    for texts in [
        ["sum 41", "sum 58"],
        ["41", "58"],
        ["x41", "x58"],
        ["pid 41", "pid 59"],
        ["hash 0x7f3a12c00000", "hash 0x1e0b44a00000"],
        ["checksum 0x60e4bc0123a1", "checksum 0x60e4bc00f7b2"],
        ["hash 0x7f3a12c0", "hash 0x7e0b44a0"],
    ] {
        assert_eq!(left(texts), texts[0]);
    }
}
