import { h, icon, list, short, view } from "./dom.js";
import { jump } from "./listen.js";
import { get, handled, redo, undo } from "./server.js";

export async function render() {
  const { changes } = await get("history");
  const item = ({ number, label, time, undone, line }) =>
    h("li.check", null,
      h("div.grow", null,
        h(undone ? "s.quiet" : "b", { dir: "auto" }, label),
        h("p.quiet", null, new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })),
        line && h("p.excerpt", { dir: "auto" }, short(line.text, 110))),
      h("div.row", null,
        line && h("button", { key: `go ${number}`, onclick: handled(() => jump({ id: line.id })) }, "Go there"),
        undone
          ? h("button", { key: `undo ${number}`, "aria-label": `Redo: ${label}`, onclick: handled(() => redo(number)) }, "Redo")
          : h("button", { key: `undo ${number}`, "aria-label": `Undo: ${label}`, onclick: handled(() => undo(number)) }, icon("undo"), "Undo")));
  return view("History", "Every change that was made here, the newest first. Undoing one brings its old takes back.",
    list(changes.map(item), "Nothing has been changed yet."));
}
