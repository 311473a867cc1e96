import { count, forgetTyping, h, list, marked, view } from "./dom.js";
import { jump } from "./listen.js";
import { audition, hearButton, hearLine } from "./player.js";
import { change, get, handled, post } from "./server.js";

let [query, offset, open] = ["", 0, null];
let timer;

async function example(word) {
  const lines = await get("word", { word });
  if (!lines.length) throw new Error(`No line has “${word}”.`);
  return lines.toSorted((a, b) => !a.take - !b.take || a.text.length - b.text.length)[0];
}

export async function render(redraw) {
  const [{ words, total, lexicon, counted_rows }, lines] = await Promise.all([get("names", { query, offset }), open && get("word", { word: open })]);

  function item({ word, count: times, say }) {
    const input = h("input", { key: `say ${word}`, dir: "auto", value: say ?? "", placeholder: "Say it as…", autocomplete: "off", spellcheck: false, autocapitalize: "none", "aria-label": `Say ${word} as`, writes: true });
    const hear = async () => get("line.wav", { id: (await example(word)).id });
    const trial = async () => {
      if (!input.value.trim()) throw new Error(`Type how to say “${word}” first.`);
      return post("try", { id: (await example(word)).id, entry: { [word]: input.value } });
    };
    const save = handled(async ({ currentTarget: form }) => {
      const answer = await change(post("respell", { word, say: input.value }).then((done) => (forgetTyping(form), done)));
      if (answer.change && times && (await example(word)).take) await audition(`word ${word}`, hear);
    });
    const unfold = handled(() => ((open = open === word ? null : word), redraw()));
    const lineItem = (line) =>
      h("li", null, hearLine(line), h("button.link.excerpt", { dir: "auto", title: "Go there", onclick: handled(() => jump({ id: line.id })) }, marked(line.text, word)));
    return h("li.item", null,
      hearButton(`word ${word}`, `Hear ${word}`, hear, { disabled: !times }),
      h("button.link", { key: `lines ${word}`, "aria-expanded": open === word, title: "Show its lines", onclick: unfold },
        h("b", { dir: "auto" }, word), h(times ? "small" : "small.warn", null, times ? `${count(times, "time")} ${open === word ? "▴" : "▾"}` : "Matches nothing in the book")),
      h("form.row", { onsubmit: save }, input,
        hearButton(`try ${word}`, `Try the respelling of ${word}`, trial, { text: "Try", writes: true }),
        h("button", { key: `save ${word}`, type: "submit", writes: true, "aria-label": `Save the respelling of ${word}` }, "Save")),
      open === word && h("ul.more", null, lines.map(lineItem)));
  }

  const oninput = ({ target }) => {
    [query, offset] = [target.value, 0];
    clearTimeout(timer);
    timer = setTimeout(handled(redraw), 200);
  };
  const turn = (by) => handled(async () => ((offset += by * 50), await redraw(), document.getElementById("main").scrollTo(0, 0)));
  return view("Names",
    `The unusual words${counted_rows ? ` of the first ${count(counted_rows, "row")}` : ""}, the most frequent first. A respelling goes into ${lexicon ?? "a lexicon"}, and remakes only the lines that have the word.`,
    h("input", { key: "filter", type: "search", dir: "auto", value: query, placeholder: "Find any word of the book", "aria-label": "Find any word of the book", oninput }),
    list(words.map(item), query ? "The book has no such word." : "No unusual words were found. Type any word above to respell it."),
    total > 50 && h("div.row", null,
      h("button", { key: "before", disabled: !offset, onclick: turn(-1) }, "More frequent"),
      h("span.quiet", null, `${offset + 1} to ${offset + words.length} of ${total.toLocaleString("en")}`),
      h("button", { key: "after", disabled: offset + 50 >= total, onclick: turn(1) }, "Rarer")));
}
