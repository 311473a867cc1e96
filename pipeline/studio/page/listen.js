// The chapters, the text and the transport.

import { $, clock, count, fill, h, state } from "./dom.js";
import { events, go, now, play, pause, position, remember, setSpeed, toggle } from "./player.js";
import { get, handled, post, change, toast } from "./server.js";

const PARAGRAPH_PAUSE = 0.6;
const UNSPACED = /[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]$/;

let chapters = [];
let scrolledAt = 0;
let doubtRank = 0;

export const isGuessed = (line) => !line.character && line.voice === "dialogue" && state.has_characters;

/** Why a line deserves a listen, if it does. */
export function trouble(line) {
  if (line.skip) return `Skipped: ${line.skip}.`;
  if (line.status === "failed") return `No take passed the checks. ${line.error ?? ""}`;
  if (line.status === "pending") return "Not spoken yet.";
  if (line.doubtful) return `The checks doubt this take: it is close to being ${FINDINGS[line.check_finding] ?? "wrong"}.`;
  if (isGuessed(line)) return `The speaker is not certain${line.character_guess ? `: perhaps ${line.character_guess}` : ""}.`;
  return null;
}
const FINDINGS = { too_short: "too short", too_long: "too long", cut_off: "cut off", long_gap: "broken by a gap", noise: "noisy", clipping: "clipped", loop: "a loop", other_voice: "another voice", low_quality: "of poor sound" };

function lineElement(line, previous) {
  const who = line.character !== previous?.character ? line.character : null;
  const onclick = handled(() => getSelection().isCollapsed && choose(line));
  const title = line.flag?.note || trouble(line);
  const element = h("span.line", { "data-at": line.at, "data-who": who, title, onclick }, line.text || "(no text)");
  element.classList.add(line.status);
  element.classList.toggle("heard", line.heard);
  element.classList.toggle("flagged", Boolean(line.flag));
  element.classList.toggle("doubtful", line.doubtful || isGuessed(line));
  return element;
}

async function choose(line) {
  const isFixing = !$("fix").hidden;
  await go({ at: line.at }, { play: !isFixing || now.playing });
  if (isFixing || !line.take) events.dispatchEvent(new Event("fix"));
}

function pager() {
  const { first, end, size, lines } = now.page;
  const [number, pages] = [(lines[0].at - first) / size + 1, Math.ceil((end - first) / size)];
  const turn = (to) => go({ at: first + (Math.min(Math.max(to, 1), pages) - 1) * size });
  const onchange = handled(({ target }) => (delete target.dataset.typed, turn(Math.round(target.value))));
  return pages > 1 && h("div.row", null,
    h("button", { key: "earlier", disabled: number === 1, onclick: handled(() => turn(number - 1)) }, "Earlier"),
    h("label.row", null, "Page", h("input", { key: "page", type: "number", min: 1, max: pages, value: number, onchange }), `of\u00a0${pages.toLocaleString("en")}`),
    h("button", { key: "later", disabled: number === pages, onclick: handled(() => turn(number + 1)) }, "Later"));
}

export function show() {
  if (!now.page?.lines.length) return fill($("main"), h("p.empty", null, "This run has no rows."));
  const { lines, title, chapter } = now.page;
  const blocks = [];
  let [previous, speaker] = [null, null];
  for (const line of lines.filter((each) => each.kind !== "mark")) {
    if (line.skip) {
      if (previous?.skip !== line.skip) {
        blocks.push(h("details", { key: `skipped ${line.at}` }, h("summary", null, `Not spoken: ${line.skip}`)));
      }
      blocks.at(-1).append(h("p", { dir: "auto" }, lineElement(line)));
      previous = line;
      continue;
    }
    const continues = previous?.kind === "text" && line.kind === "text" && !previous.skip && previous.pause_after < PARAGRAPH_PAUSE;
    if (!continues) blocks.push(h(line.kind === "heading" ? "h2" : "p", { dir: "auto" }));
    speaker = continues ? speaker : null;
    blocks.at(-1).append(lineElement(line, speaker), UNSPACED.test(line.text) ? "" : " ");
    [previous, speaker] = [line, line.character ? line : speaker];
  }
  const own = chapters.find((each) => each.chapter === chapter);
  const missing = own ? own.lines - own.spoken : 0;
  const speak = handled(() => change(post("speak", { chapter })));
  fill($("main"), h("article", { id: "text", lang: state.language },
    blocks.find((block) => block.tagName !== "DETAILS")?.tagName !== "H2" && h("h2", { dir: "auto" }, title),
    missing > 0 && h("div.row.quiet", null, `${count(missing, "line")} without audio.`, h("button", { key: "speak", writes: true, onclick: speak }, missing > 1 ? "Speak them" : "Speak it")),
    blocks, pager()));
  highlight(false);
}

function highlight(follow) {
  $("main").querySelector(".line[aria-current]")?.removeAttribute("aria-current");
  const find = (line) => line && $("main").querySelector(`.line[data-at="${line.at}"]`);
  if (now.before?.heard) find(now.before)?.classList.add("heard");
  find(now.line)?.setAttribute("aria-current", "true");
  find(now.line)?.closest("details")?.setAttribute("open", "");
  // Someone who has scrolled away to read is not pulled back at once.
  if (follow && !(now.before && Date.now() - scrolledAt < 5000)) reveal();
}

export const reveal = () => $("main").querySelector(".line[aria-current]")?.scrollIntoView({ block: "nearest" });

export async function loadChapters() {
  const answer = await get("chapters", { near: now.line?.at ?? 0 });
  chapters = answer.chapters;
  $("progress").textContent = `${Math.floor((100.01 * answer.heard) / (answer.seconds || 1))}% heard of about ${clock(answer.seconds)}`;
  fill($("chapter-list"), chapters.filter((chapter) => chapter.lines).map((chapter) => {
    const onclick = handled(() => ($("chapters").classList.remove("open"), jump({ at: chapter.at })));
    const length = chapter.spoken < chapter.lines ? [chapter.spoken, chapter.lines].map((n) => n.toLocaleString("en")).join(" of ") : clock(chapter.seconds);
    return h("li", null, h("button.link", { key: `chapter ${chapter.chapter}`, title: chapter.title, onclick },
      h("span", { dir: "auto" }, chapter.title),
      chapter.flags > 0 && h("span.count", { title: count(chapter.flags, "flag") }, chapter.flags),
      h("small", { title: chapter.spoken < chapter.lines ? "Lines that are spoken" : "Length" }, length),
      h("progress", { max: chapter.seconds || 1, value: chapter.heard, "aria-label": "Heard" })));
  }));
  markChapter();
}

function markChapter() {
  for (const button of $("chapter-list").querySelectorAll("button")) {
    const isOpen = button.dataset.key === `chapter ${now.page?.chapter}`;
    button.ariaCurrent = isOpen ? "true" : null;
    button.tabIndex = isOpen ? 0 : -1; // One stop for Tab, however many chapters; the arrows go on from it.
  }
}

export const showChapter = () => $("chapter-list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });

/** Goes to a line from anywhere, and shows it. */
export async function jump(target, options) {
  location.hash = "listen";
  await go(target, options);
  reveal();
}

export async function step(by) {
  const beside = now.page.lines.filter((line) => !line.skip && Math.sign(line.at - now.line.at) === by).at(by > 0 ? 0 : -1);
  const at = beside?.at ?? now.page.lines.at(by > 0 ? -1 : 0).at + by;
  if (at >= 0 && at < now.page.rows) await go({ at });
}

export async function stepChapter(by) {
  const beside = chapters.filter((each) => each.lines && Math.sign(each.chapter - now.page.chapter) === by).at(by > 0 ? 0 : -1);
  if (beside) await go({ at: beside.at });
}

export function stepSpeed(by) {
  $("speed").selectedIndex = Math.min(Math.max($("speed").selectedIndex + by, 0), $("speed").length - 1);
  $("speed").onchange();
}

export async function nextDoubt() {
  const { line, rank, doubts } = await get("doubt", { after: now.line.at, rank: doubtRank });
  if (!line) return toast("The checks and the casting have no doubts.");
  doubtRank = rank;
  const passed = `${doubts ? "No more doubts" : "No doubts"}. This take passed, but came nearest to a limit.`;
  toast(rank <= doubts ? `Doubt ${rank} of ${doubts}. ${trouble(line)}` : passed);
  await jump({ id: line.id }, { play: true });
  if (!line.take || !$("fix").hidden) events.dispatchEvent(new Event("fix"));
}

function showTransport() {
  const { page, line, playing } = now;
  if (!line) return;
  $("play").ariaLabel = playing ? "Pause" : "Play";
  $("play").querySelector("use").setAttribute("href", playing ? "#i-pause" : "#i-play");
  $("now").textContent = page.title;
  $("flag").classList.toggle("on", Boolean(line.flag));
  if (!$("scrub").matches(":active")) Object.assign($("scrub"), { min: page.first, max: page.end - 1, value: line.at });
  $("scrub").ariaValueText = `Line ${line.at - page.first + 1} of ${page.end - page.first}`;
  paintScrub();
  showClock();
}

function paintScrub() {
  const { min, max, value } = $("scrub");
  $("scrub").style.setProperty("--done", `${(100 * (value - min)) / (max - min || 1)}%`);
}

function showClock() {
  const { line, page } = now;
  $("clock").textContent = line.start == null ? "" : `${page.is_built ? "" : "≈ "}${clock(line.start + position())}`;
  $("clock").title = page.is_built ? "The time in the last build" : "The time in the book, roughly";
}

let shownChapter;
events.addEventListener("page", handled(async () => {
  if (document.body.dataset.view === "listen") show();
  showTransport();
  if (!chapters.some((each) => each.chapter === now.page.chapter) && chapters.length) await loadChapters();
  markChapter();
  if (shownChapter !== now.page.chapter) showChapter();
  shownChapter = now.page.chapter;
}));
events.addEventListener("line", () => (highlight(true), showTransport()));
events.addEventListener("state", showTransport);
events.addEventListener("time", showClock);
events.addEventListener("heard", handled(loadChapters));
for (const name of ["wheel", "touchmove"]) $("main").addEventListener(name, () => (scrolledAt = Date.now()), { passive: true });

$("play").onclick = () => handled(toggle)();
$("back").onclick = () => handled(() => step(-1))();
$("on").onclick = () => handled(() => step(1))();
$("doubt").onclick = handled(nextDoubt);
$("speed").onchange = () => (setSpeed(Number($("speed").value)), remember());
$("scrub").oninput = paintScrub;
$("scrub").onchange = handled(() => go({ at: Number($("scrub").value) }));
$("open-chapters").onclick = () => {
  if ($("chapters").classList.toggle("open")) $("chapter-list").querySelector("[aria-current]")?.focus();
};
$("close-chapters").onclick = () => ($("chapters").classList.remove("open"), $("open-chapters").focus());
$("chapter-list").onkeydown = (event) => {
  const sibling = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (sibling) event.preventDefault(), event.target.closest("li")[sibling]?.firstChild.focus();
};
const mediaKeys = { play, pause, previoustrack: () => step(-1), nexttrack: () => step(1) };
for (const [name, action] of Object.entries(mediaKeys)) navigator.mediaSession?.setActionHandler(name, () => handled(action)());
