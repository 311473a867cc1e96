import { $, count, h, marked } from "./dom.js";
import { jump } from "./listen.js";
import { now } from "./player.js";
import { get, handled } from "./server.js";

let timer;

export function openSearch() {
  $("search").showModal();
  $("query").select();
}

async function search() {
  clearTimeout(timer);
  const query = $("query").value.trim();
  const { lines, total, note } = await get("search", { query, near: now.line.at });
  if (query !== $("query").value.trim()) return;
  const found = total > lines.length ? `The first ${lines.length} of ${count(total, "line")}.` : `${count(total, "line")}.`;
  $("search-note").textContent = !query ? "" : total ? (note ?? found) : note ? "The book is not that long." : "No line has those words.";
  $("hits").replaceChildren(...lines.map((line) => {
    const onclick = handled(() => ($("search").close(), $("main").focus(), jump({ id: line.id }, { play: true })));
    const where = line.where ? `${query} ${line.where} · ${line.chapter_title}` : line.chapter_title;
    return h("button.link", { onclick }, h("small", { dir: "auto" }, where), h("span.excerpt", { dir: "auto" }, marked(line.text ?? "", query)));
  }));
}

$("open-search").onclick = openSearch;
$("query").oninput = () => (clearTimeout(timer), (timer = setTimeout(handled(search), 200)));
$("search-form").onsubmit = handled(async () => (await search(), $("hits").firstChild?.click()));
$("search").onkeydown = (event) => {
  const stops = [$("query"), ...$("hits").children];
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (by) event.preventDefault(), stops[stops.indexOf(document.activeElement) + by]?.focus();
  if (event.key === "Escape") $("search").close();
};
