// Text enters the page only as text nodes, so a book can never become markup.

export const $ = (id) => document.getElementById(id);

/** What the server last said of the run. */
export const state = { version: null, read_only: null, flags: 0, place: {} };

/** `key` names a control across redrawing, and `writes` disables it while a run holds the folder. */
export function h(spec, props, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat(3).filter((child) => child || child === 0));
  const { key, writes, ...rest } = props ?? {};
  if (tag === "button") element.type = "button";
  if (key) element.dataset.key = key;
  for (const [name, value] of Object.entries(rest)) {
    if (value == null) continue;
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  if (writes && state.read_only) Object.assign(element, { disabled: true, title: state.read_only });
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  svg.ariaHidden = "true";
  return svg;
}

addEventListener("input", ({ target }) => (target.dataset.typed = "yes"));

/** Redraws a part of the page, and keeps the focus, whatever was typed, and what is open. */
export function fill(box, ...children) {
  const keyed = () => [...box.querySelectorAll("[data-key]")];
  const before = new Map(keyed().map((element) => [element.dataset.key, element]));
  const focused = box.contains(document.activeElement) && document.activeElement !== box && document.activeElement;
  const [start, end] = [focused?.selectionStart, focused?.selectionEnd];
  box.replaceChildren(...children.flat(3).filter(Boolean));
  for (const element of keyed()) {
    const old = before.get(element.dataset.key);
    if (old?.dataset.typed) {
      Object.assign(element, { value: old.value, checked: old.checked });
      element.dataset.typed = "yes";
    }
    if (old?.open) element.open = true;
    if (old && old === focused) {
      element.focus({ preventScroll: true });
      if (start != null) element.setSelectionRange(start, end);
    }
  }
  if (focused && !box.contains(document.activeElement)) box.focus({ preventScroll: true });
}

/** After saving, a form shows what the server has. */
export function forgetTyping(box) {
  for (const element of box.querySelectorAll("[data-typed]")) delete element.dataset.typed;
}

export function marked(text, words) {
  const plain = (string) => string.replace(/[‘’]/g, "'").replace(/[“”]/g, '"').toLowerCase();
  const at = words ? plain(text).indexOf(plain(words)) : -1;
  if (at < 0) return [short(text)];
  const start = at > 80 ? text.indexOf(" ", at - 60) + 1 : 0;
  const before = (start ? "… " : "") + text.slice(start > at ? at : start, at);
  return [before, h("mark", null, text.slice(at, at + words.length)), short(text.slice(at + words.length), 100)];
}

export const short = (text, most = 200) => ((text ?? "").length > most ? `${text.slice(0, most).trimEnd()}…` : text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

export const view = (title, about, ...children) =>
  h("div.view.stack", null, h("header", null, h("h2", null, title), h("p.quiet", null, about)), children);

export const list = (items, empty) => (items.length ? h("ul.card", null, items) : h("p.card.empty", null, empty));
