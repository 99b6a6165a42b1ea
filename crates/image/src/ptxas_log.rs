//! What `ptxas -v` prints.

/// The kernel's spill stores, the one figure that a cubin does not record.
pub fn spill_bytes(log: &str, kernel: &str) -> Option<u32> {
    let heading = format!("Function properties for {kernel}");
    let figures = log.lines().skip_while(|line| !line.trim_end().ends_with(&heading)).nth(1)?;
    figures.split_once(" bytes spill stores")?.0.rsplit(' ').next()?.parse().ok()
}

/// The log without its figures, which leaves the warnings and errors.
pub fn without_figures(log: &str) -> String {
    let is_figure = |line: &str| {
        let line = line.trim_start_matches("ptxas ").trim_start_matches("nvlink ");
        line.starts_with("info    :")
            || line.starts_with("INFO: ")
            || line.contains(" bytes stack frame, ")
    };
    Vec::from_iter(log.lines().filter(|line| !is_figure(line))).join("\n").trim().to_owned()
}
