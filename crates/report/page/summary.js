// The first screen, and the lists that say more about it.

const UPGRADE_TONES = { safe: "good", blocked: "failing", incomplete: "warning" };

function upgradeLine({ title, verdict, word, caveats, obstacles, remark }, at) {
  const line = [el("a", { href: `#upgrade-${at + 1}` }, title), ": ", el("b", word), prose(caveats)];
  const why = [...obstacles, remark].filter(Boolean).join(" ");
  return el(`p.upgrade.${UPGRADE_TONES[verdict]}`, line, why !== "" && el("small", why));
}

function firstScreen({ first_screen: { scope, answers }, upgrades, origin, extent }) {
  const point = ({ text, more }) => el("li", prose(text), more && [" ", el("a", { href: `#${more}` }, "More")]);
  const answer = ([heading, points]) => el("section.card", el("h2", heading), el("ul", points.map(point)));
  const told = [...origin, ...extent.filter(([label]) => label === "cases")];
  return el(
    "div",
    { id: "summary" },
    el("p.scope", scope),
    upgrades.map(upgradeLine),
    el("div.answers", answers.map(answer)),
    facts(told.map(([label, text]) => [label, label === "command" ? el("code", withFlags(text)) : text]), "dl.origin"),
    glossary(),
  );
}

const bullets = (noun, items, show) => paged(noun, items, 10, (some) => el("ul.card.rows", some.map((it) => el("li", show(it)))));

// A gap that has no case is the whole run's, and no filter hides it.
function gapList(id, title, gaps, isShown) {
  const narrowed = gaps.map((gap) => [gap, gap.cases.filter(isShown)]).filter(([gap, cases]) => cases.length > 0 || gap.cases.length === 0);
  const extent = (gap, cases) => {
    const cells = gap.cells > 0 && cases.length === gap.cases.length && count(gap.cells, "cell");
    return cases.length === 0 ? cells : [count(cases.length, "case"), cells && ` (${cells})`, ": ", names(cases)];
  };
  const list = bullets("Reasons", narrowed, ([gap, cases]) => [prose(gap.reason), el("small", extent(gap, cases))]);
  return gaps.length > 0 && section(id, title, narrowed.length > 0 ? list : el("p.empty", "The filters hide these."));
}

const lineList = (lines, show) => paged("Lines", lines, 8, (some) => some.map((it) => el("p", show(it))));

function upgradeDetail({ title, verdict, word, caveats, extent, lists }, at, isShown) {
  const list = ([heading, all]) => {
    const changes = all.filter(([name]) => isShown(name));
    const hidden = all.length > changes.length && el("p.quiet", `The filters hide ${number(all.length - changes.length)}.`);
    return [heading, [lineList(changes, ([name, rest]) => [el("code", name), prose(rest)]), hidden]];
  };
  const lead = el(`p.lead.${UPGRADE_TONES[verdict]}`, prose(`${word}${caveats}. ${extent}.`));
  return section(`upgrade-${at + 1}`, title, el("div.card.topic", lead, facts(lists.map(list))));
}

function topic({ title, lead, lists, verbatim }, at) {
  const parts = [
    lead && el("p.lead.muted", prose(lead)),
    facts(lists.map(([heading, lines]) => [heading, lineList(lines, prose)])),
    verbatim && scrolling("pre", verbatim),
  ];
  return section(`topic-${at + 1}`, title, el("div.card.topic", parts));
}
