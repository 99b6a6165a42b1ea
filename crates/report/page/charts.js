// How far apart the elements of two arrays are, and where the differences lie.

const MOST_BARS = 8;

function sized(selector, side, part) {
  const bar = el(selector);
  bar.style[side] = `${100 * part}%`;
  return bar;
}

// The distances from 2^low up to, but without, 2^end.
function distances(low, end) {
  if (end === 1) return "1";
  if (end <= 13) return `${number(2 ** low)}–${number(2 ** end - 1)}`;
  const power = (it) => (it ? ["2", el("sup", it)] : "1");
  return [power(low), "–", power(end)];
}

function histogram(difference) {
  const { ulp } = difference.spread;
  const first = Math.max(0, ulp.findIndex((it) => it > 0));
  const step = Math.ceil((ulp.length - first) / MOST_BARS);
  const bars = [];
  for (let low = first; low < ulp.length; low += step) {
    const powers = ulp.slice(low, low + step);
    bars.push([distances(low, low + powers.length), powers.reduce((a, b) => a + b)]);
  }
  const special = [["sign of zero", difference.signed_zero], ["infinite", difference.infinity], ["NaN", difference.nan]];
  bars.push(...special.filter(([, elements]) => elements > 0));
  const most = Math.max(...bars.map(([, elements]) => elements));
  const row = ([label, elements]) => [
    el("span", label),
    el("div", elements > 0 && sized("i", "width", elements / most)),
    el("b", number(elements)),
  ];
  const unit = /^b?f/.test(difference.element) ? "distance in ULP" : "distance";
  return el("figure", el("figcaption", `Elements by ${unit}`), el("div.histogram", bars.map(row)));
}

function places({ output, elements, spread }) {
  const stretches = spread.places.map((differing, at) => {
    const [first, end] = [at * spread.stretch, Math.min(elements, (at + 1) * spread.stretch)];
    const title = `${number(first)} to ${number(end - 1)}: ${number(differing)} differ`;
    return el("div", { title }, differing > 0 && sized("i", "height", differing / (end - first)));
  });
  const [first, last] = spread.span.map(number);
  return el(
    "figure",
    el("figcaption", "Share that differs, along ", el("code", output)),
    el("div.places", stretches),
    el("div.axis", el("span", "0"), el("span", first === last ? `only at ${first}` : `first at ${first}, last at ${last}`), el("span", number(elements - 1))),
  );
}

const charts = (difference) => difference.spread && difference.elements > 1 && el("div.charts", histogram(difference), places(difference));
