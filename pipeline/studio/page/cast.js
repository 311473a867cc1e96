import { clock, count, forgetTyping, h, list, short, view } from "./dom.js";
import { hearButton, hearLine } from "./player.js";
import { change, get, handled, post } from "./server.js";

const ROLES = { default: "The narrator", narrator: "The narrator", dialogue: "Other speech" };

export async function render() {
  const { parts, voices, is_whole } = await get("cast");

  function item({ name, is_character, voice, lines, seconds, sample }) {
    const key = `${is_character} ${name}`;
    const others = voices.filter((each) => each.name.toLowerCase() !== (is_character ? voice : name).toLowerCase());
    const select = h("select", { key: `voice ${key}`, "aria-label": `The voice of ${name}`, writes: true },
      new Option("Another voice…", ""), others.map((each) => new Option(each.label, each.name)));
    const trial = () => post("try", { id: sample.id, voice: select.value || null });
    const save = handled(({ currentTarget: form }) => {
      if (!select.value) throw new Error(`Choose another voice for ${name} first.`);
      return change(post("recast", { name, is_character, voice: select.value }).then((done) => (forgetTyping(form), done)));
    });
    return h("li.item", null,
      hearLine(sample, `part ${key}`, `Hear ${name}`),
      h("div", null, h("b", { dir: "auto" }, (!is_character && ROLES[name]) || name), h("small", null, `${voice} · ${count(lines, "line")} · ${clock(seconds)}`), h("p.excerpt", { dir: "auto" }, short(sample.text, 110))),
      others.length > 0 && h("form.row", { onsubmit: save }, select,
        hearButton(`try ${key}`, `Try the voice for ${name}`, trial, { text: "Try", writes: true }),
        h("button", { key: `save ${key}`, type: "submit", writes: true, "aria-label": `Save the voice of ${name}` }, "Save")));
  }

  return view("Cast", `Who speaks, ${is_whole ? "" : "of the largest parts only, "}by number of lines. Try a voice on one line; saving it remakes all of that part.`,
    list(parts.map(item), "No row is spoken."),
    !voices.length && h("p.quiet", null, "This model has no other voice. Name more in a voices file, and give it to the run with --voices."),
    !parts.some((part) => part.is_character) && h("p.quiet", null, "To give each character a voice, plan or run the book with --characters."));
}
