//! A kernel's `limits`.

use archsweep_model::{Figure, Limit, Limits, typed};

use super::node::{Node, Parsed};

pub(super) fn limits(node: Node) -> Parsed<Limits> {
    let table = node.table(&Vec::from_iter(Figure::ALL.iter().map(|it| it.as_str())))?;
    let given = Figure::ALL.iter().filter_map(|&it| Some((it, table.get(it.as_str())?)));
    given.map(|(figure, node)| Ok((figure, limit(node, figure)?))).collect()
}

fn limit(node: Node, figure: Figure) -> Parsed<Limit> {
    let text = node.spelling().unwrap_or_default();
    let percent = text.strip_suffix('%').map(str::trim);
    let (sign, most) = if figure == Figure::Occupancy { ('-', 100.0) } else { ('+', 1e6) };
    let limit = if let Some(part) = percent.and_then(|it| it.strip_prefix(sign)) {
        let part = part.trim().parse::<f64>().ok().filter(|it| (0.0..=most).contains(it));
        part.map(|it| Limit::Relative((it * 100.0).round() as u32))
    } else if text.starts_with('+') {
        // Whoever writes "+8" does not mean eight in all.
        None
    } else {
        let bound = match figure {
            Figure::Registers => node.integer(0..=u64::MAX).ok(),
            Figure::Occupancy => percent.unwrap_or(text).parse().ok().filter(|&it| it <= 100),
            Figure::Time => typed::duration(text).ok().and_then(|it| it.as_nanos().try_into().ok()),
            _ => node.on_chip_size().ok(),
        };
        bound.map(Limit::Absolute)
    };
    limit.ok_or_else(|| {
        node.must_be(match figure {
            Figure::Registers => "a whole number, or an increase such as \"+25%\"",
            Figure::Occupancy => {
                "the least percentage, such as \"50%\", or a drop such as \"-25%\""
            }
            Figure::Time => "a time with its unit, or an increase such as \"+20%\"",
            _ => "a size in bytes, or an increase such as \"+25%\"",
        })
    })
}
