// An application's page, which is shown once the filters leave only one. Until then they are a list.

const MOST_NAMED_LAUNCHES = 4;
const KERNEL_TONES = { same: "good", rounding: "muted", not_compared: "warning", differs: "failing" };

// Two cells, by what sets them apart.
function sides(cells, { cells: all, columns }) {
  const pair = cells.map((id) => columns[all[id][1]]);
  const apart = AXES.filter(([key]) => pair[0][key] !== pair[1][key]);
  const name = (column) => apart.map(([key, title]) => `${title.toLowerCase()} ${column[key] ?? "none"}`).join(", ");
  return apart.length > 0 ? pair.map(name).join(" against ") : `cell ${cells[0]} against cell ${cells[1]}`;
}

function growth({ output, cells, points }, { first_launch, failing_launches }, matrix) {
  const between = el("small", sides(cells, matrix));
  if (output == null) {
    const failing = failing_launches.map(([launch, kernel]) => `launch ${number(launch)}, of \`${kernel}\``);
    const rest = failing.length > MOST_NAMED_LAUNCHES ? `; and ${failing.length - MOST_NAMED_LAUNCHES} more` : "";
    const marks = [
      ["first", [first_launch], `Dashed line: the first difference, in launch ${number(first_launch)}.`],
      ["fault", failing_launches.map(([launch]) => launch), `Solid red line: what fails the run, in ${failing.slice(0, MOST_NAMED_LAUNCHES).join("; ")}${rest}.`],
    ].filter(([, places]) => places.length > 0);
    return plot(["How much of its memory differs after each launch, counted in whole buffers", between], "launch", points, SHARES, marks);
  }
  const caption = ["Largest relative difference in each line of ", el("code", output), between];
  return plot(caption, "line", points, powers(points.map(([, value]) => value)));
}

function kernelRow({ name, signature, launches, compared, verdict, cause, detail, at }) {
  return [
    el("code", { title: inert(signature) }, name),
    el(`span.chip.${KERNEL_TONES[verdict]}`, spaced(verdict)),
    `${number(compared)} of ${number(launches)}`,
    [cause && el("b", spaced(cause)), at && [" at ", el("code", at)], detail && el("small", prose(detail))],
  ];
}

function kernelDetail({ name, source, accuracy }) {
  const header = ["Error against higher precision", "Largest (ULP)", "Root mean square (ULP)"];
  return el("div.kernel", el("h3", "Kernel ", el("code", name)), source.map(sourceExcerpt), accuracy.length > 0 && table(header, accuracy));
}

function applicationPage(application, matrix) {
  const { case: name, lead, kernels, plots } = application;
  const told = kernels.filter((it) => it.source.length > 0 || it.accuracy.length > 0);
  const rows = (some) => table(["Kernel", "Verdict", "Launches compared", "Why"], some.map(kernelRow));
  const body = el(
    "div.card.application",
    el("p.lead", prose(lead)),
    kernels.length > 0 && paged("Kernels", kernels, 15, rows),
    plots.length > 0 && el("div.charts", plots.map((it) => growth(it, application, matrix))),
    paged("Kernels", told, 3, (some) => some.map(kernelDetail)),
  );
  return el("section", { id: "applications" }, el("h2", "Inside ", el("code", name)), body);
}

function applicationSection(applications, matrix) {
  if (applications.length === 0) return false;
  if (applications.length === 1 || isPrinting) return applications.map((it) => applicationPage(it, matrix));
  const entry = (it) => [el("a.case", { href: address("applications", { case: it.case }) }, it.case), el("small", prose(it.lead))];
  return section("applications", "Applications", bullets("Applications", applications, entry));
}
