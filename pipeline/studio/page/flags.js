import { $, clock, h, list, short, view } from "./dom.js";
import { openFix } from "./fix.js";
import { jump } from "./listen.js";
import { hearLine, now, position } from "./player.js";
import { change, get, handled, post } from "./server.js";

const REACTION_SECONDS = 0.5;
const RECENT_MS = 8000;

let lastFlag = { line: null, time: 0 };

/** A key that is pressed as a line begins was meant for the one that has just ended. */
const meant = () => (now.playing && now.before && position() < REACTION_SECONDS ? now.before : now.line);

export async function flag() {
  const line = meant();
  if (line.flag) return addNote(line);
  line.flag = { note: "" };
  lastFlag = { line, time: Date.now() };
  const asked = post("flag", { id: line.id, note: "" }).then((answer) => ({ ...answer, message: `Flagged: ${short(line.text, 28)}` }));
  await change(asked, [["Add a note", () => addNote(line)]]);
}

/** Soon after a flag, the note is for that line, though the book has played on. */
export function addNote(line = now.playing && Date.now() - lastFlag.time < RECENT_MS ? lastFlag.line : meant()) {
  $("note-line").textContent = short(line.text);
  $("note-text").value = line.flag?.note ?? "";
  $("note-form").onsubmit = handled(() => {
    $("note").close();
    line.flag = { note: $("note-text").value };
    return change(post("flag", { id: line.id, note: $("note-text").value }));
  });
  $("note").showModal();
}

export const clearFlag = (line) => change(post("flag", { id: line.id, note: null }));

export async function render() {
  const { lines } = await get("flags");
  const item = (line) => {
    const where = line.is_gone ? "No longer in the book" : [line.chapter_title, line.start != null && clock(line.start)].filter(Boolean).join(" · ");
    const fix = handled(async () => (await jump({ id: line.id }, { play: false }), openFix()));
    return h("li.item", null,
      hearLine(line),
      h("div", null, h("small", { dir: "auto" }, where), h("p.excerpt", { dir: "auto" }, short(line.text)), line.flag?.note && h("p.warn", { dir: "auto" }, line.flag.note)),
      h("div.row", null,
        !line.is_gone && h("button", { key: `fix ${line.id}`, onclick: fix }, "Fix"),
        h("button", { key: `note ${line.id}`, onclick: () => addNote(line) }, "Note"),
        h("button", { key: `clear ${line.id}`, onclick: handled(() => clearFlag(line)) }, "Clear")));
  };
  return view("Flags", "The lines that you marked while listening, in the book's order.",
    list(lines.map(item), "Nothing is flagged. Press F, or Flag, while you listen: the book plays on."));
}
