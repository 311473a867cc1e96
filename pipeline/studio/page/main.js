// The views, the keys, and keeping up with the server.

import * as cast from "./cast.js";
import * as deliver from "./deliver.js";
import { $, fill, h, state } from "./dom.js";
import { closeFix, openFix, refreshFix, retake } from "./fix.js";
import * as flags from "./flags.js";
import * as history from "./history.js";
import * as listen from "./listen.js";
import * as names from "./names.js";
import { go, now, reload, setSpeed, stopAside, toggle } from "./player.js";
import { openSearch } from "./search.js";
import { change, handled, poll, post, undo, watch } from "./server.js";

const VIEWS = { listen, flags, names, cast, deliver, history };
let drawing = 0;

async function redraw() {
  const [name, own] = [document.body.dataset.view, ++drawing];
  if (name === "listen") return listen.show();
  const content = await VIEWS[name].render(redraw).catch((error) => h("p.card.empty.bad", { role: "alert" }, error.message));
  if (own === drawing) fill($("main"), content);
}

async function route() {
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "listen";
  if (name === document.body.dataset.view) return;
  document.body.dataset.view = name;
  for (const link of $("views").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  if (name !== "listen") closeFix(), stopAside();
  $("chapters").classList.remove("open");
  fill($("main"), h("progress", { "aria-label": "Loading" }));
  if (!$("fix").contains(document.activeElement)) $("main").focus();
  await redraw();
  if (name === "listen") listen.reveal(), listen.showChapter();
}

function showState(before) {
  const { job, title } = state;
  if (title) document.title = `${($("title").textContent = title)} · Quire studio`;
  $("author").textContent = state.author ?? "";
  Object.assign($("flag-count"), { textContent: state.flags, hidden: !state.flags });
  $("job").hidden = !job || Boolean(state.lost);
  if (job) {
    const label = job.stopping ? "Stopping…" : `${job.label}…`;
    if ($("job-label").textContent !== label) $("job-label").textContent = label;
    if (job.share == null) $("job-share").removeAttribute("value");
    else $("job-share").value = job.share;
    $("stop").hidden = job.share == null;
  }
  const said = (each) => JSON.stringify([each.lost, each.read_only, each.changed, each.unplanned, each.is_noise]);
  if (said(before) === said(state)) return;
  const takeUp = h("button", { key: "take up", writes: true, onclick: handled(() => change(post("refresh"))) }, "Take it up");
  const banners = state.lost ? [state.lost] : [
    state.read_only && `${state.read_only} You can listen and flag.`,
    state.is_noise && "This run used random weights. Its audio is noise, not speech.",
    state.changed.length > 0 && !state.read_only && [state.changed.join(" "), takeUp],
    ...state.unplanned,
  ];
  fill($("banners"), banners.filter(Boolean).map((banner) => h("div", null, banner)));
}

async function keepUp(before) {
  if (state.lost || (before.version === state.version && before.read_only === state.read_only)) return;
  if (now.line) {
    await listen.loadChapters();
    await Promise.all([reload(), refreshFix(), document.body.dataset.view !== "listen" && redraw()]);
    return;
  }
  const { id = "", at = 0, seconds = 0, speed = 1 } = state.place;
  setSpeed(($("speed").value = speed));
  await listen.loadChapters();
  const options = { play: false, seconds };
  if (id || !(await go({ at, audible: true }, options))) await go({ id, at }, options);
  addEventListener("hashchange", handled(route));
  await route();
}

const KEYS = {
  " ": toggle,
  ArrowLeft: ({ shiftKey }) => (shiftKey ? listen.stepChapter : listen.step)(-1),
  ArrowRight: ({ shiftKey }) => (shiftKey ? listen.stepChapter : listen.step)(1),
  "[": () => listen.stepSpeed(-1),
  "]": () => listen.stepSpeed(1),
  f: () => flags.flag(),
  n: () => flags.addNote(),
  d: listen.nextDoubt,
  e: openFix,
  r: retake,
  z: () => undo(),
  "/": openSearch,
  "?": () => $("keys").showModal(),
  ...Object.fromEntries(Object.keys(VIEWS).map((name, index) => [index + 1, () => (location.hash = name)])),
};

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!now.line || document.querySelector("dialog[open]")) return;
  if (key === "Escape") return $("chapters").classList.remove("open"), closeFix();
  const isModified = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  const isTyping = target.matches("input, textarea, select") && !(target.closest("#transport") && /^[a-z ]$/i.test(key));
  const action = KEYS[key] ?? KEYS[key.toLowerCase()];
  if (!action || isModified || isTyping || (key === " " && target.matches("button, summary"))) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) handled(() => action(event))();
});

// After a click, Space is to play and pause, not to press that button again.
addEventListener("click", ({ target, detail }) => {
  if (detail && target.closest("#transport button, #tools button, #chapter-list button") === document.activeElement) $("main").focus({ preventScroll: true });
});
for (const button of document.querySelectorAll("[data-closes]")) button.onclick = () => button.closest("dialog").close();
$("flag").onclick = handled(flags.flag);
$("open-fix").onclick = handled(() => ($("fix").hidden || now.playing ? openFix() : closeFix()));
$("undo").onclick = handled(() => undo());
$("open-keys").onclick = () => $("keys").showModal();
$("stop").onclick = handled(() => post("stop").then(poll));

watch(showState);
watch((before) => handled(() => keepUp(before))());
for (;;) {
  await poll();
  await new Promise((resolve) => setTimeout(resolve, state.job ? 400 : document.hidden ? 5000 : 1200));
}
