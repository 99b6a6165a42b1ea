//! The machine's processes, as `/proc` lists them.

use std::fs;

pub(crate) struct Listed {
    pub id: i32,
    pub parent: i32,
    pub group: i32,
}

pub(crate) fn processes() -> impl Iterator<Item = Listed> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = String::from_utf8_lossy(&fs::read(entry.path().join("stat")).ok()?).into_owned();
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map(str::parse);
        Some(Listed { id, parent: fields.next()?.ok()?, group: fields.next()?.ok()? })
    })
}

/// Those that `root` has started, however indirectly.
pub(crate) fn descendants(all: &[Listed], root: i32) -> Vec<&Listed> {
    let (mut found, mut parents) = (Vec::new(), vec![root]);
    while let Some(parent) = parents.pop() {
        // The list is not of one instant, so an id that was used again could close a loop.
        for child in all.iter().filter(|it| it.parent == parent && it.id != root) {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}
