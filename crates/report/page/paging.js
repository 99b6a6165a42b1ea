// Long lists. Only one page of each is in the document, which keeps a large run quick, but paper has all.

let isPrinting = false;

// The buttons stay as the pages turn, so the focus does too. `show` is called for the first page at once.
function pager(noun, total, size, show, page = 0) {
  const label = el("span", { ariaLive: "polite" });
  const turn = (to) => {
    if (to < 0 || (to > 0 && to * size >= total)) return;
    page = to;
    const [first, end] = [page * size, Math.min(total, (page + 1) * size)];
    fill(label, `${noun} ${number(first + 1)}–${number(end)} of ${number(total)}`);
    [previous.ariaDisabled, next.ariaDisabled] = [page === 0, end === total];
    show(first, end);
  };
  const previous = el("button", { onclick: () => turn(page - 1) }, "Previous");
  const next = el("button", { onclick: () => turn(page + 1) }, "Next");
  turn(page);
  return total > size && el("div.pager", label, previous, next);
}

function paged(noun, items, size, show, firstPage = 0) {
  if (isPrinting) return el("div", show(items, 0));
  const box = el("div");
  return el("div", box, pager(noun, items.length, size, (first, end) => fill(box, show(items.slice(first, end), first)), firstPage));
}

// Names in a line, with a button for those past the first few.
function names(all, most = 8) {
  if (isPrinting || all.length <= most) return all.join(", ");
  const [text, button] = [el("span"), el("button.more")];
  const show = (isOpen) => {
    fill(text, (isOpen ? all : all.slice(0, most)).join(", "), " ");
    fill(button, isOpen ? "show fewer" : `and ${number(all.length - most)} more`);
    Object.assign(button, { ariaExpanded: isOpen, onclick: () => show(!isOpen) });
  };
  show(false);
  return [text, button];
}
