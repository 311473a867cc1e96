import { $, h, icon, state } from "./dom.js";

export const LOST = "The studio cannot be reached. Is `pipeline studio` still running?";

let unlocking;
let toastTimer;

function unlock() {
  return (unlocking ??= new Promise((resolve) => {
    $("wrong-key").hidden = !sessionStorage.key_;
    $("unlock").showModal();
    $("key").select();
    $("unlock-form").onsubmit = (event) => {
      event.preventDefault();
      // A header holds bytes, so a key beyond ASCII goes as its UTF-8.
      sessionStorage.key_ = String.fromCharCode(...new TextEncoder().encode($("key").value.trim()));
      unlocking = null;
      $("unlock").close();
      resolve();
    };
  }));
}

async function call(name, query, options) {
  for (;;) {
    const headers = sessionStorage.key_ ? { Authorization: `Bearer ${sessionStorage.key_}` } : {};
    const response = await fetch(`api/${name}?${new URLSearchParams(query)}`, { ...options, headers }).catch(() => {
      throw new Error(LOST);
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const answer = await response.json().catch(() => null);
      throw new Error(answer?.error.message ?? "The studio failed at that. Its log says why.");
    }
    await unlock();
  }
}

async function read(response) {
  if (!response.headers.has("X-Take")) return response.json();
  const [start, end] = response.headers.get("X-Take").split(" ").map(Number);
  return { blob: await response.blob(), start, end };
}

export const get = async (name, query = {}) => read(await call(name, query));
export const post = async (name, body = {}) =>
  read(await call(name, {}, { method: "POST", body: JSON.stringify(body), keepalive: name === "place" }));
export const send = async (name, query, file) => read(await call(name, query, { method: "POST", body: file }));

/** `actions` are pairs of a label and a function. An error stays until it is closed. */
export function toast(message, { actions = [], bad = false } = {}) {
  const close = () => $("toast").replaceChildren();
  const button = ([label, action]) => h("button.bare", { onclick: handled(() => (close(), action())) }, label);
  const closer = bad && h("button.bare", { onclick: close, "aria-label": "Close" }, icon("close"));
  $("toast").className = bad ? "bad" : "";
  $("toast").replaceChildren(h("span", null, message), ...actions.map(button), ...(closer ? [closer] : []));
  $("toast").firstChild.onclick = bad ? null : close;
  clearTimeout(toastTimer);
  const expire = () => ($("toast").matches(":hover, :focus-within") ? (toastTimer = setTimeout(expire, 1000)) : close());
  if (!bad) toastTimer = setTimeout(expire, 8000);
}

/** An event handler that shows its errors. Its button takes no second press meanwhile, but keeps the focus. */
export function handled(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    const button = event?.submitter ?? (event?.currentTarget?.tagName === "BUTTON" ? event.currentTarget : null);
    if (button?.ariaDisabled === "true") return;
    const dim = setTimeout(() => button && (button.ariaDisabled = "true"), 80);
    try {
      await action(event);
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message, { bad: true });
    } finally {
      clearTimeout(dim);
      if (button) button.ariaDisabled = null;
    }
  };
}

const watchers = [];
let polling = Promise.resolve();

/** The function is called with what `state` was before, whenever the server has been asked. */
export const watch = (watcher) => watchers.push(watcher);

export function poll() {
  const ask = async () => {
    const before = { ...state };
    Object.assign(state, await get("state").then((now) => ({ ...now, lost: null }), (error) => ({ lost: error.message })));
    for (const watcher of watchers) await watcher(before);
  };
  return (polling = polling.then(ask, ask));
}

/** Asks for a change, and says what came of it once the page shows it. */
export async function change(asked, actions = []) {
  setTimeout(poll, 150);
  try {
    const answer = await asked;
    const undoing = answer.change ? [["Undo", () => undo(answer.change)]] : answer.undone ? [["Redo", () => redo(answer.undone)]] : [];
    await poll();
    toast(answer.message, { actions: [...actions, ...undoing] });
    return answer;
  } catch (error) {
    await poll();
    throw error;
  }
}

export const redo = (number) => change(post("redo", { number }));
export const undo = (number = null) => change(post("undo", { number }));
