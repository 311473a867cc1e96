import { clock, count, h, state, view } from "./dom.js";
import { change, get, handled, post } from "./server.js";

const FORMATS = {
  m4b: ["M4B", "One file with chapters"],
  retail: ["Retail MP3", "Within the shops' limits"],
  mp3: ["MP3", "A small file for each chapter"],
  flac: ["FLAC", "Lossless masters"],
  wav: ["WAV", "Uncompressed masters"],
  epub: ["Read-along EPUB", "Highlights the text"],
};
const FOLDERS = ["retail", "mp3", "flac", "wav"];

let format = null;

const check = (passed, text, ...more) =>
  h("div.check", null, h(passed ? "b.good" : "b.warn", { "aria-hidden": true }, passed ? "✓" : "!"), h("span.grow", null, text), more);

function readiness(hasCredits, { heard, seconds }) {
  const missing = state.pending + state.failed;
  const share = Math.floor((100.01 * heard) / (seconds || 1));
  const [opening, closing] = ["opening", "closing"].map((key) =>
    h("input", { key, dir: "auto", placeholder: key === "opening" ? "{title}. Written by {author}. Narrated by a synthetic voice." : "This has been {title}. … The end." }));
  const add = handled(() => change(post("credits", { opening: opening.value, closing: closing.value })));
  return h("section.card.stack", null,
    h("h3", null, "Before you deliver"),
    check(!missing, missing ? `${count(missing, "line")} without audio.` : "Every line has its audio.",
      missing > 0 && h("button", { key: "speak", writes: true, onclick: handled(() => change(post("speak"))) }, "Speak what is missing")),
    check(share >= 100, `You have heard ${share}% of it.`),
    check(!state.flags, state.flags ? `${count(state.flags, "flag")} still open.` : "No flag is open.", state.flags > 0 && h("a.button", { href: "#flags" }, "Show")),
    check(hasCredits, hasCredits ? "It has opening and closing credits." : "Shops require opening and closing credits.",
      !hasCredits && h("button", { key: "credits", writes: true, onclick: add }, "Add credits")),
    !hasCredits && h("details", { key: "wording" }, h("summary", null, "Word the credits yourself"),
      h("div.stack", null, h("label", null, "Opening", opening), h("label", null, "Closing", closing))));
}

function order(built, redraw) {
  const last = built?.options ?? {};
  const field = (label, name, props) => h("label", null, label, h("input", { key: name, name, value: last[name] ?? "", ...props }));
  const box = (label, name, checked) => h("label.row", null, h("input", { key: `${name} ${format}`, name, type: "checkbox", checked }), label);
  const choice = ([name, [title, about]]) => {
    const onchange = handled(({ target }) => (delete target.dataset.typed, (format = name), redraw()));
    return h("label.row", null, h("input", { key: `format ${name}`, type: "radio", name: "format", value: name, checked: name === format, onchange }), h("span", null, title, h("small", null, about)));
  };
  const onsubmit = handled(async ({ target }) => {
    const { format: chosen, ...typed } = Object.fromEntries([...new FormData(target)].filter(([, value]) => value.trim()));
    const options = { ...typed, tempo: Number(typed.tempo ?? 1), sample: "sample" in typed, allow_gaps: "allow_gaps" in typed };
    await change(post("deliver", { format: chosen, options }));
    document.getElementById("download")?.focus();
    document.getElementById("built")?.scrollIntoView({ block: "nearest" });
  });
  return h("form.card.stack", { onsubmit },
    h("h3", { id: "format-title" }, "Format"),
    h("div.formats", { role: "radiogroup", "aria-labelledby": "format-title" }, Object.entries(FORMATS).map(choice)),
    h("div.fields", null,
      field("Tempo", "tempo", { type: "number", min: 0.5, max: 2, step: "any", placeholder: "1" }),
      field("Chapters", "chapters", { placeholder: "All, or 1-3" }),
      field("Title", "title", { dir: "auto", placeholder: state.title }),
      field("Author", "author", { dir: "auto", placeholder: state.author }),
      field("Narrator", "narrator", { dir: "auto", placeholder: "Synthetic voice" })),
    FOLDERS.includes(format) && box("Add a retail sample", "sample", format === "retail"),
    state.pending + state.failed > 0 && box("Leave out the lines without audio", "allow_gaps", false),
    h("div.row", null, h("button.main", { key: "build", type: "submit", writes: true }, "Build the book")));
}

function result(built, download) {
  const figure = (value) => (Math.abs(value) < 0.05 ? 0 : value).toFixed(1).replace("-", "−");
  const row = ({ name, unit, limit, low, high, failed }) =>
    h("tr", null,
      h("td", null, name[0].toUpperCase() + name.slice(1)),
      h("td", null, `${[...new Set([low, high].map(figure))].join(" to ")}\u00a0${unit}`),
      h("td.quiet", null, limit.replaceAll("-", "−")),
      failed.length ? h("td.bad", null, `Fails: ${failed.slice(0, 5).join(", ")}${failed.length > 5 ? ` and ${failed.length - 5} more` : ""}`) : h("td.good", null, "Pass"));
  const facts = [clock(built.seconds), count(built.chapters, "chapter"), `${(built.size / 1e6).toFixed(1)} MB`, new Date(1000 * built.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })];
  return h("section.card.stack", { id: "built" },
    h("div.check", null, h("div.grow", null, h("h2", { dir: "auto" }, built.name), h("p.quiet", null, facts.join(" · "))),
      h("a.button.main", { id: "download", key: "download", href: download, download: built.name }, "Download")),
    built.is_stale && h("p.warn", null, "The book has changed since this was built. Build it again: only the changed chapters are mastered."),
    built.gaps > 0 && h("p.warn", null, `${count(built.gaps, "line")} without audio left out.`),
    built.remarks.map((remark) => h("p.warn", null, remark)),
    h("table", null, h("tr", null, ["Limit", "Measured", "Allowed", "Result"].map((name) => h("th", null, name))), built.limits.map(row)),
    h("small", null, built.place));
}

export async function render(redraw) {
  const [{ has_credits, built, download }, progress] = await Promise.all([get("delivery"), get("chapters")]);
  format ??= built?.format ?? "m4b";
  return view("Deliver", "Each chapter is mastered, encoded, decoded again and measured.",
    readiness(has_credits, progress), order(built, redraw), built && result(built, download));
}
