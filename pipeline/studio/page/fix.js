// The panel for one line. It stays with that line while the book plays on.

import { $, fill, forgetTyping, h, icon, state } from "./dom.js";
import { addNote, clearFlag } from "./flags.js";
import { isGuessed, reveal, trouble } from "./listen.js";
import { audition, events, hearButton, now, pause, stopAside } from "./player.js";
import { change, get, handled, post, send } from "./server.js";

const panel = $("fix");
let [line, takes, choices] = [null, [], { voices: [], characters: [] }];

export async function openFix() {
  if (now.playing) pause();
  location.hash = "listen";
  await follow();
  panel.focus();
}

async function follow() {
  panel.hidden = false;
  if (line?.id !== now.line.id) [line, takes, panel.scrollTop] = [now.line, [], 0];
  draw();
  reveal();
  await refreshFix();
}

export function closeFix() {
  if (panel.hidden) return;
  if (panel.contains(document.activeElement)) $("main").focus({ preventScroll: true });
  stopAside();
  [panel.hidden, line] = [true, null];
  panel.replaceChildren();
}

export async function refreshFix() {
  if (!line) return;
  const { id, at } = line;
  const page = await get("page", { id, at });
  const found = page.lines.find((each) => each.at === page.at);
  // Without its voices file, a line's takes can still be heard and chosen.
  const answers = await Promise.all([get("takes", { id: found.id }), get("choices").catch(() => choices)]);
  if (line?.id !== id) return;
  [line, takes, choices] = [found, ...answers];
  draw();
}

function hearing({ id }, take) {
  const onHeard = () => post("heard", { id, take: take.name }).then(refreshFix);
  return [`take ${id} ${take.number}`, () => get("take.wav", { id, number: take.number }), onHeard];
}

export async function retake() {
  if (panel.hidden || !panel.contains(document.activeElement)) await openFix();
  const { id } = line;
  await change(post("retake", { id }));
  if (line?.id === id) panel.querySelector("#takes li:nth-last-child(3) button")?.focus();
}

async function upload({ target }) {
  const [own, [file]] = [line, target.files];
  target.value = "";
  if (!file) return;
  const { take: number } = await change(send("upload", { id: own.id, name: file.name }, file));
  if (line?.id === own.id) await audition(...hearing(own, takes.find((take) => take.number === number)));
}

function takeItem(take) {
  const [name, fetchSound, onHeard] = hearing(line, take);
  const facts = [`${take.seconds.toFixed(1)} s`, take.origin.startsWith("recording") && take.origin];
  const use = handled(() => change(post("choose", { id: line.id, number: take.number })));
  const verb = take.in_use ? "Keep" : "Use";
  const title = take.heard ? null : "Hear it first";
  return h("li", null,
    hearButton(name, `Hear take ${take.number} between its neighbours`, fetchSound, { onHeard }),
    h("div.grow", null, `Take ${take.number}`, h("small", null, facts.filter(Boolean).join(" · ")), take.error && h("small.bad", null, take.error)),
    take.in_use && h("b.good", null, "In use"),
    // To keep a doubtful take is to vouch for it, which ends the doubt.
    (!take.in_use || line.doubtful) &&
      h("button", { key: `use ${name}`, writes: true, disabled: !take.heard, title, onclick: use, "aria-label": `${verb} take ${take.number}` }, take.heard ? verb : "Not heard"));
}

/** Saves cells of the line, and plays what has become of it. */
async function save(cells) {
  const own = line;
  const shown = Object.fromEntries(["text", ...Object.keys(cells)].map((name) => [name, own[name]]));
  await change(post("edit", { id: own.id, cells, shown }).then((answer) => (forgetTyping(panel), answer)));
  const take = line?.id === own.id && takes.find((each) => each.in_use);
  if (take) await audition(...hearing(line, take));
}

const asCharacter = (name) => ({ character: name, voice: "dialogue" });

function editor() {
  const key = (name) => `${name} ${line.id}`;
  const said = line.spoken ?? line.text;
  const who = line.character ? `${line.character} (${line.voice})` : line.voice;
  const group = (label, options) => options.length > 0 && h("optgroup", { label }, options);
  const option = (cells, label) => new Option(label, JSON.stringify(cells));
  const spoken = h("textarea", { key: key("spoken"), dir: "auto", value: said, writes: true });
  const speaker = h("select", { key: key("speaker"), writes: true },
    option({}, `As now: ${who}`),
    option({ ...(choices.characters.length > 0 && { character: null }), voice: null }, "The narrator"),
    group("Characters", choices.characters.map((name) => option(asCharacter(name), name))),
    group("Voices", choices.voices.map(({ name, label }) => option({ voice: name }, label))));
  const seconds = line.pause_after ?? 0.5;
  const pauseAfter = h("input", { key: key("pause"), type: "number", min: 0, max: 600, step: "any", value: seconds, required: true, writes: true });
  const cells = () => ({
    ...(spoken.value.trim() !== said.trim() && { spoken: spoken.value.trim() || null }),
    ...JSON.parse(speaker.value),
    ...(Number(pauseAfter.value) !== seconds && { pause_after: Number(pauseAfter.value) }),
  });
  const trial = () => post("try", { id: line.id, spoken: spoken.value, ...JSON.parse(speaker.value), ...(speaker.selectedIndex === 1 && { voice: "default" }) });
  const form = h("form.stack", { onsubmit: handled(() => save(cells())) },
    h("h3", null, "Change"),
    h("label", null, "Spoken text", spoken),
    h("div.pair", null, h("label", null, "Speaker", speaker), h("label", null, "Pause after, s", pauseAfter)),
    h("div.row", null, hearButton(key("try"), "Try it without saving", trial, { text: "Try", writes: true }), h("button.main", { key: key("save"), type: "submit", writes: true }, "Save")));
  spoken.onkeydown = (event) => event.key === "Enter" && !event.isComposing && (event.preventDefault(), form.requestSubmit());
  return form;
}

function draw() {
  const file = h("input", { type: "file", accept: "audio/*", hidden: true, onchange: handled(upload) });
  const earlier = takes.filter((take) => take.is_earlier && !take.in_use);
  const guess = isGuessed(line) && line.character_guess;
  fill(panel,
    h("header", null, h("h2", null, "Fix this line"), h("button.bare", { key: "close", onclick: closeFix, "aria-label": "Close", title: "Close (Esc)" }, icon("close"))),
    h("div.stack", null,
      h("blockquote", { dir: "auto", lang: state.language }, line.text),
      trouble(line) && h("p.warn", null, trouble(line)),
      line.transcript != null && line.doubtful && h("p.quiet", { dir: "auto" }, `Heard as: ${line.transcript}`),
      guess && h("div.row", null, h("button", { key: "guess", writes: true, onclick: handled(() => save(asCharacter(guess))) }, `It is ${guess}`)),
      line.flag && h("div.row", null,
        h("span.warn.grow", { dir: "auto" }, `⚑ ${line.flag.note || "Flagged"}`),
        h("button", { key: "note", onclick: () => addNote(line) }, "Note"),
        h("button", { key: "clear", onclick: handled(() => clearFlag(line)) }, "Clear flag"))),
    !line.skip && [
      h("section.stack", null,
        h("h3", null, "Takes"),
        earlier.length > 0 && h("details", { key: `earlier ${line.id}` },
          h("summary", { key: "earlier" }, `${earlier.length} from before the line changed`), h("ul", null, earlier.map(takeItem))),
        h("ul", { id: "takes" }, takes.filter((take) => !earlier.includes(take)).map(takeItem)),
        h("div.row", null,
          h("button", { key: "retake", writes: true, title: "Three other takes (R)", onclick: handled(retake) }, "Three other takes"),
          h("button", { key: "upload", writes: true, onclick: () => file.click() }, "Upload a recording"), file)),
      editor(),
    ]);
}

events.addEventListener("fix", handled(follow));
