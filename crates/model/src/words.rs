//! Small pieces of wording that findings, reports and messages share.

use std::fmt::Display;

/// `1 cell`, `2 cells`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    let ending = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{number} {noun}{}", if number == "1" { "" } else { ending })
}

/// `a, b and c`, or past `most` items, `a, b and 5 more`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    words.extend(Some(items.count()).filter(|&rest| rest > 0).map(|rest| format!("{rest} more")));
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// A name from the JSON report, such as `out_of_bounds`, as prose.
pub fn spaced(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

/// A kernel's name for a sentence or a table. A long one loses its parameter lists, and then its
/// innermost template arguments, since the name of a lambda's function tells most.
pub fn short_name(name: &str) -> String {
    const LONGEST: usize = 72;
    let down_to = |deepest: usize| {
        let (mut short, mut lists, mut depth) = (String::new(), 0_usize, 0_usize);
        for letter in name.replace("(anonymous namespace)::", "").chars() {
            let was_deep = depth > deepest;
            match letter {
                '(' => lists += 1,
                ')' => lists = lists.saturating_sub(1),
                _ if lists > 0 => {}
                '<' => depth += 1,
                '>' => depth = depth.saturating_sub(1),
                _ => {}
            }
            match (was_deep, depth > deepest) {
                _ if lists > 0 || letter == ')' => {}
                (false, true) => short += "<...",
                (_, false) => short.push(letter),
                (true, true) => {}
            }
        }
        short
    };
    let mut forms = [name.to_owned()].into_iter().chain([3, 2, 1, 0].map(down_to));
    forms.find(|it| it.len() <= LONGEST).unwrap_or_else(|| {
        let short = down_to(0);
        format!("{}...", &short[..short.floor_char_boundary(LONGEST - 3)])
    })
}

/// Whether a user's name or glob stands for a kernel, by its whole name or by its short one.
pub fn names_kernel(glob: &str, name: &str) -> bool {
    let matches =
        |name: &str| glob == name || glob::Pattern::new(glob).is_ok_and(|it| it.matches(name));
    matches(name) || matches(&short_name(name))
}

#[test]
fn a_long_name_keeps_what_tells_it_from_its_siblings() {
    let lambda =
        "par::each<advect(state&, buffer<double>&, buffer<double>&, int)::{lambda(int, int)#3}>";
    assert_eq!(short_name(lambda), "par::each<advect::{lambda#3}>");
    let nested = format!("reduce<128, sum<{}>>", "float, ".repeat(20));
    assert_eq!(
        [short_name(&nested), short_name("k<(char)1>")],
        ["reduce<128, sum<...>>", "k<(char)1>"]
    );
    assert_eq!(short_name(&"é".repeat(99)), "é".repeat(34) + "...");
}

/// Compiler output in one line: its first error.
pub fn gist(message: &str) -> &str {
    let mut lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.clone().find(|line| is_error(line)).or(lines.next()).unwrap_or("")
}

pub fn is_error(line: &str) -> bool {
    ["error:", "error #", "error   :", "fatal"].iter().any(|mark| line.contains(mark))
}

#[test]
fn the_gist_is_an_error_and_not_a_name_with_that_word() {
    let log = "k.cu(2): warning #177-D: variable \"error\" was declared\n  int error;\n\n\
               k.cu(3): error: expected a \";\"";
    assert_eq!(gist(log), "k.cu(3): error: expected a \";\"");
    assert_eq!(gist("\nit exited with status 3\n> mean error 0.5"), "it exited with status 3");
}
