// Plays the book line after line, and single takes aside from it. Only one of the two sounds at a time.

import { $, h, icon } from "./dom.js";
import { get, handled, post, toast } from "./server.js";

const [voice, aside] = [$("voice"), $("aside")];
const sounds = new Map();

/** `page` is the server's; `line` is one of its lines; `before` is the line that has just ended. */
export const now = { page: null, line: null, before: null, playing: false, sounding: null };
export const events = new EventTarget();
const tell = (name) => events.dispatchEvent(new Event(name));

let turn = 0;
let loaded = null;
let resumeAt = 0;

const soundKey = (line) => `${line.id} ${line.take} ${line.pause}`;

function soundOf(line) {
  const key = soundKey(line);
  if (!sounds.has(key)) {
    sounds.set(key, get("line.wav", { id: line.id }));
    sounds.get(key).catch(() => sounds.delete(key));
    if (sounds.size > 12) sounds.delete(sounds.keys().next().value);
  }
  return sounds.get(key);
}

function load(audio, blob) {
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(blob);
}

export const position = () => (now.line && loaded === soundKey(now.line) ? voice.currentTime : resumeAt);

export function remember() {
  const { line } = now;
  if (line) post("place", { id: line.id, at: line.at, seconds: position(), speed: voice.defaultPlaybackRate }).catch(() => {});
}

export function setSpeed(speed) {
  voice.defaultPlaybackRate = voice.playbackRate = speed;
}

/** Goes to a line, given by `id`, by `at`, or as the first with audio from `at` on. False if there is none. */
export async function go(target, { play = now.playing, seconds = 0, before = null } = {}) {
  const own = ++turn;
  const matches = (line) =>
    target.id ? line.id === target.id : target.audible ? line.at >= target.at && line.take : line.at === target.at;
  const isHere = !target.audible || target.at >= now.page?.lines[0]?.at;
  let line = isHere && now.page?.lines.find(matches);
  if (!line) {
    const page = await get("page", target);
    if (own !== turn) return true;
    if (!page.lines.length) return false;
    line = page.lines.find((each) => each.at === page.at);
    now.page = page;
    now.line = line;
    tell("page");
  }
  voice.pause();
  [loaded, resumeAt] = [null, seconds];
  Object.assign(now, { line, before, playing: play && Boolean(line.take) });
  tell("line");
  remember();
  if (now.playing) await sound(own);
  return true;
}

async function sound(own) {
  const { line } = now;
  stopAside();
  try {
    if (loaded !== soundKey(line)) {
      const { blob } = await soundOf(line);
      if (own !== turn || !now.playing) return;
      load(voice, blob);
      loaded = soundKey(line);
      voice.currentTime = resumeAt;
    }
    await voice.play();
  } catch (error) {
    if (own === turn && error.name !== "AbortError") pause();
    throw error;
  }
  for (const next of now.page.lines.filter((each) => each.at > line.at && each.take).slice(0, 2)) soundOf(next);
}

export async function play() {
  if (!now.line) return;
  if (!now.line.take) {
    if (!(await go({ at: now.line.at, audible: true }, { play: true }))) toast("Nothing from here on has audio yet.");
    return;
  }
  now.playing = true;
  tell("line");
  await sound(turn);
}

export function pause() {
  now.playing = false;
  voice.pause();
  tell("state");
  remember();
}

export const toggle = () => (now.playing ? pause() : now.sounding ? stopAside() : play());

/** Fetches the page again, as the run is now. A line that is playing plays on. */
export async function reload() {
  const asked = now.line;
  const page = await get("page", { id: asked.id, at: asked.at });
  // The listener may have gone to another line meanwhile.
  if (now.line !== asked) return reload();
  const line = page.lines.find((each) => each.at === page.at);
  if (soundKey(line) !== soundKey(now.line) && !now.playing) resumeAt = 0;
  Object.assign(now, { page, line });
  tell("page");
}

voice.onended = handled(async () => {
  const { line } = now;
  if (loaded === soundKey(line)) {
    line.heard = true;
    post("heard", { id: line.id, take: line.take }).then(() => tell("heard"), () => {});
  }
  if (!(await go({ at: line.at + 1, audible: true }, { play: true, before: line }))) {
    await go({ at: line.at }, { play: false });
    toast(line.at + 1 < now.page.rows ? "That was the last line that has audio." : "That was the end of the book.");
  }
});
voice.ontimeupdate = () => tell("time");
// The system pauses it too, as when headphones are unplugged.
voice.onpause = () => now.playing && voice.paused && loaded && !voice.ended && pause();
addEventListener("pagehide", remember);

let asideTurn = 0;

function showSounding(name) {
  now.sounding = name;
  for (const button of document.querySelectorAll("[data-sound]")) dress(button);
}

function dress(button) {
  const isOn = button.dataset.sound === now.sounding;
  button.classList.toggle("sounding", isOn);
  button.querySelector("use").setAttribute("href", isOn ? "#i-pause" : "#i-play");
}

export function stopAside() {
  asideTurn++;
  aside.pause();
  showSounding(null);
}

/** `onHeard` is called once the take itself has been played to its end. */
export async function audition(name, fetchSound, onHeard) {
  if (now.playing) pause();
  stopAside();
  const own = asideTurn;
  showSounding(name);
  try {
    const { blob, end } = await fetchSound();
    if (own !== asideTurn) return;
    load(aside, blob);
    aside.playbackRate = voice.defaultPlaybackRate;
    aside.ontimeupdate = handled(() => {
      if (aside.currentTime < end - 0.02) return;
      aside.ontimeupdate = null;
      return onHeard?.();
    });
    aside.onended = () => showSounding(null);
    await aside.play();
  } catch (error) {
    if (own === asideTurn) showSounding(null);
    throw error;
  }
}

/** A button that plays a sound, or stops it. */
export function hearButton(name, label, fetchSound, { onHeard, text, ...props } = {}) {
  const onclick = () => void handled(() => (now.sounding === name ? stopAside() : audition(name, fetchSound, onHeard)))();
  const button = h("button", { key: name, "data-sound": name, "aria-label": label, title: label, onclick, ...props }, icon("play"), text);
  dress(button);
  return button;
}

export const hearLine = (line, name = `line ${line.id}`, label = "Hear the line") =>
  hearButton(name, label, () => get("line.wav", { id: line.id }), { disabled: !line.take });
