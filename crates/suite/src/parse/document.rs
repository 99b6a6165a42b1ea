//! A suite's text, in which each `[[kernel]]` or the like is parsed only while it is read.

use std::{borrow::Cow, cell::RefCell, ops::Range};

use archsweep_formats::toml_parts::{self, Allowance, Part, Problem, Section};
use archsweep_model::typed;
use toml::{Spanned, de::DeValue};

use super::node::{Mistake, Node, Parsed};

/// The keys whose `[[KEY]]` tables are kept apart.
const LISTS: [&str; 3] = ["kernel", "program", "waiver"];

pub(super) struct Document<'a> {
    text: &'a str,
    /// All else, with the first header of each list, so that the parser sees a clash of keys.
    head: Part<'a>,
    /// By item, and then in the order of the text.
    stretches: Vec<Stretch>,
    allowance: RefCell<Allowance>,
}

/// Sections in a row that belong to one item.
pub(super) struct Stretch {
    /// Where its item starts.
    item: u32,
    list: u8,
    range: Range<u32>,
}

/// One of a list.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Parsed(&'a Node<'a>),
    Apart(&'a [Stretch]),
}

impl<'a> Item<'a> {
    pub fn at(self) -> usize {
        match self {
            Self::Parsed(node) => node.at(),
            Self::Apart(stretches) => stretches[0].item as usize,
        }
    }

    pub fn key(self) -> &'a str {
        match self {
            Self::Parsed(node) => node.key,
            Self::Apart(stretches) => LISTS[usize::from(stretches[0].list)],
        }
    }

    /// Its size in the text, unless the head has paid for that.
    pub fn text_bytes(self) -> usize {
        match self {
            Self::Parsed(_) => 0,
            Self::Apart(stretches) => stretches.iter().map(|it| it.range.len()).sum(),
        }
    }

    pub fn mistake(self, problem: String) -> Mistake {
        Mistake { at: self.at(), problem }
    }
}

impl<'a> Document<'a> {
    /// `spent` is what the caller holds besides the text.
    pub fn new(text: &'a str, spent: usize) -> Parsed<Self> {
        let (mut allowance, fail) = (Allowance::new(text), |it| mistake(text, it));
        allowance.spend(spent as u64, 0).map_err(fail)?;
        let (mut head, mut stretches) = (Vec::new(), Vec::<Stretch>::new());
        // For each spelling of a list's key, where its latest item starts.
        let mut latest = Vec::<(Cow<str>, u32)>::new();
        for Section { header, end, keys, starts_item } in toml_parts::sections(text) {
            let key = keys.into_iter().next().unwrap_or_default();
            let list = LISTS.iter().position(|it| it.eq_ignore_ascii_case(&key));
            let (start, mut known) =
                (header.start as u32, latest.iter().position(|it| it.0 == key));
            match known {
                Some(known) if starts_item => latest[known].1 = start,
                None if starts_item && list.is_some() => {
                    head.push(header.clone());
                    known = Some(latest.len());
                    latest.push((key, start));
                }
                _ => {}
            }
            match (known.map(|it| latest[it].1).zip(list), stretches.last_mut()) {
                (Some((item, _)), Some(last)) if (last.item, last.range.end) == (item, start) => {
                    last.range.end = end as u32;
                    continue;
                }
                (Some((item, list)), _) => {
                    stretches.push(Stretch { item, list: list as u8, range: start..end as u32 });
                }
                (None, _) => head.push(header.start..end),
            }
            // Lists take more than their size while they grow, and the reader keeps one of items.
            allowance.spend(5 * size_of::<Stretch>() as u64, header.start).map_err(fail)?;
        }
        stretches.sort_unstable_by_key(|it| (it.item, it.range.start));
        Ok(Self { text, head: Part::of(text, head), stretches, allowance: allowance.into() })
    }

    /// Checks the syntax of all of it, and gives `read` the root.
    pub fn read<T>(&self, read: impl FnOnce(Node) -> Parsed<T>) -> Parsed<T> {
        let in_item = self.all_apart().find_map(|it| self.open(Item::Apart(it), |_| ()).err());
        let head = self.head.table(&self.allowance.borrow()).map_err(|it| mistake(self.text, it));
        let head = match (head, in_item) {
            (Err(first), Some(second)) if first.at <= second.at => return Err(first),
            (_, Some(mistake)) => return Err(mistake),
            (head, None) => head?,
        };
        self.spend(self.head.cost(), 0)?;
        let value = Spanned::new(0..0, DeValue::Table(head.into_inner()));
        read(Node { key: "", value: &value, part: &self.head })
    }

    /// `nodes` are the items of some of the root's lists. Those that stand for `[[KEY]]` tables
    /// give way to these. All are in the order of the text.
    pub fn items<'n>(&'n self, nodes: &'n [Node<'n>]) -> Vec<Item<'n>> {
        let mut items = Vec::from_iter(self.all_apart().map(Item::Apart));
        let are_apart = LISTS.map(|key| items.iter().any(|it| it.key() == key).then_some(key));
        let are_wanted = LISTS.map(|key| nodes.iter().any(|it| it.key == key).then_some(key));
        items.retain(|it| are_wanted.contains(&Some(it.key())));
        items
            .extend(nodes.iter().filter(|it| !are_apart.contains(&Some(it.key))).map(Item::Parsed));
        items.sort_by_key(|it| it.at());
        items
    }

    /// It fails only for a mistake of the whole document.
    pub fn open<T>(&self, item: Item, read: impl FnOnce(Node) -> T) -> Parsed<T> {
        let stretches = match item {
            Item::Parsed(node) => return Ok(read(*node)),
            Item::Apart(stretches) => stretches.iter(),
        };
        let part =
            Part::of(self.text, stretches.map(|it| it.range.start as usize..it.range.end as usize));
        let table = part.table(&self.allowance.borrow()).map_err(|it| mistake(self.text, it))?;
        let value = table.get_ref().values().find_map(|it| it.get_ref().as_array()?.first());
        let value = value.ok_or_else(|| item.mistake("this is not a valid header".to_owned()))?;
        Ok(read(Node { key: item.key(), value, part: &part }))
    }

    /// TOML would give a `[kernel.matrix]` below a program to the last kernel, however far up.
    pub fn check_tables_follow_their_case(&self) -> Parsed<()> {
        let mut case_above = None;
        for Section { header, keys, .. } in toml_parts::sections(self.text) {
            let is_first_key =
                |it: &&str| keys.first().is_some_and(|key| key.eq_ignore_ascii_case(it));
            if let Some(kind) = ["kernel", "program"].into_iter().find(is_first_key)
                && let Some(above) = case_above.replace(kind)
                && above != kind
                && keys.len() > 1
            {
                let problem = format!(
                    "this table is a {kind}'s, but the case above it is a {above}: start its name \
                     with `{above}.`, or move it below its {kind}"
                );
                return Err(Mistake { at: header.start, problem });
            }
        }
        Ok(())
    }

    /// Counts memory that the suite keeps.
    pub fn spend(&self, bytes: u64, at: usize) -> Parsed<()> {
        self.allowance.borrow_mut().spend(bytes, at).map_err(|it| mistake(self.text, it))
    }

    fn all_apart(&self) -> impl Iterator<Item = &[Stretch]> {
        self.stretches.chunk_by(|a, b| a.item == b.item)
    }
}

fn mistake(text: &str, problem: Problem) -> Mistake {
    let at = problem.at();
    let problem = match problem {
        Problem::Syntax { message, .. } => {
            format!("this is not valid TOML: {message}{}", typed::syntax_advice(text, at))
        }
        Problem::TooLarge { message, .. } => format!(
            "{message}; move long lists of values to .npy files, give each case a [[kernel]] or \
             [[program]] table, or divide the suite"
        ),
    };
    Mistake { at, problem }
}

#[cfg(test)]
mod tests {
    use toml::de::DeTable;

    use super::*;

    const LINES: [&str; 22] = [
        "[[kernel]]",
        "[[kernel]]",
        " [[ 'kernel' ]] # [[program]]",
        "[[program]]\r",
        "[[\"\\u0070rogram\"]]",
        "[[kernel.args]]",
        "[kernel.matrix]",
        "[program.env]",
        "[kernel]",
        "[matrix]",
        "[matrix.flags]",
        "kernel = [{ a = 1 }, { b = 2 }]",
        "program.x = 1",
        "a = 1",
        "b = 'é'",
        "c.d = 1.5",
        "e = [\n[1],\n[[\"kernel\"]]\n]",
        "f = '''\n[[kernel]]\n'''",
        "g = [",
        "]",
        "[[kernel",
        "",
    ];

    /// Each value within, with its place in the text.
    fn values(node: Node) -> Vec<(usize, Option<String>)> {
        let within = match node.entries() {
            Ok(entries) => entries.collect(),
            Err(_) if node.value.get_ref().is_array() => node.items(),
            Err(_) => Vec::new(),
        };
        let own = (node.at(), node.spelling().map(str::to_owned));
        [own].into_iter().chain(within.into_iter().flat_map(values)).collect()
    }

    fn cases(root: Node) -> Vec<Node> {
        let lists = ["kernel", "program"].into_iter().filter_map(|it| root.peek(it));
        let mut all = Vec::from_iter(lists.flat_map(Node::items));
        all.sort_by_key(|it| it.at());
        all
    }

    #[test]
    fn in_parts_it_reads_as_it_does_whole() {
        let (mut random, mut sound) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..3000 {
            let lines = (0..random.usize(..7)).map(|_| LINES[random.usize(..LINES.len())]);
            let text = Vec::from_iter(lines).join("\n");
            let whole = DeTable::parse(&text).ok().map(|table| {
                let value = Spanned::new(0..0, DeValue::Table(table.into_inner()));
                let root = Node { key: "", value: &value, part: &Part::default() };
                (
                    Vec::from_iter(cases(root).into_iter().map(values)),
                    root.peek("matrix").map(values),
                )
            });
            let document = Document::new(&text, 0).unwrap();
            let in_parts = document.read(|root| {
                let nodes = cases(root);
                let items = document.items(&nodes).into_iter().map(|it| document.open(it, values));
                Ok((items.collect::<Parsed<Vec<_>>>()?, root.peek("matrix").map(values)))
            });
            sound += u32::from(whole.is_some());
            assert_eq!(in_parts.ok(), whole, "{text}");
        }
        assert!(sound > 1000, "{sound}");
    }
}
