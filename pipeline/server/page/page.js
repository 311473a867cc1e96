const $ = (id) => document.getElementById(id);
const DESCRIBED = "";
const LEAD_SECONDS = 0.05;

const voices = new Map();
const clipNames = new Map();
let model;
let stopTake = () => {};

async function call(path, options = {}) {
  // A header holds bytes, so a key beyond ASCII goes as its UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode($("key").value.trim()));
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(path, { ...options, headers: { ...headers, ...options.headers } });
  if (response.status === 401) {
    askForKey();
    const dash = /[–—]/.test($("key").value) ? " It has a long dash, which an editor may have made of a hyphen." : "";
    throw new Error(`That is not this server's key.${dash}`);
  }
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

const read = async (path, options) => (await call(path, options)).json();

function askForKey() {
  $("unlock").hidden = false;
  $("key").select();
  $("key").focus();
}

function handled(action) {
  return async (event) => {
    event?.preventDefault();
    const card = event?.currentTarget.closest(".card");
    $("error").hidden = true;
    try {
      await action();
    } catch (error) {
      if (error.name === "AbortError") return;
      const lost = "The server broke off or cannot be reached. Its log says why.";
      $("error").textContent = error instanceof TypeError ? lost : error.message;
      $("error").hidden = false;
      // Beside the button that was pressed: on a phone, nothing else is in view.
      ($("unlock").hidden ? card : $("unlock"))?.querySelector(".row").after($("error"));
      $("error").scrollIntoView({ block: "nearest" });
    }
  };
}

async function start() {
  const health = await read("health");
  $("model").textContent = `${health.model} on ${health.device}, mode ${health.mode}`;
  if (health.needs_key && !$("key").value) return askForKey();
  [model] = (await read("v1/models")).data;
  $("notice").textContent = model.notice;
  $("notice").hidden = !model.notice;
  $("languages").replaceChildren(...model.languages.map((name) => new Option(name)));
  await listVoices("default");
  $("instructing").hidden = !model.can_instruct;
  $("upload").hidden = !model.can_clone;
  $("no-cloning").hidden = model.can_clone;
  $("line").hidden = $("keep").hidden = false;
  if (!$("unlock").hidden) $("text").focus();
  $("unlock").hidden = true;
}

async function listVoices(chosen) {
  voices.clear();
  for (const voice of (await read("v1/audio/voices")).data) voices.set(voice.id, voice);
  const label = (voice) => (voice.kind === voice.id ? voice.id : `${voice.id} (${voice.kind})`);
  $("voice").replaceChildren(...[...voices.values()].map((voice) => new Option(label(voice), voice.id)));
  if (model.can_design) $("voice").append(new Option("Describe a voice…", DESCRIBED));
  $("voice").value = chosen;
  showEntry();
}

// A JSON string is a TOML string, but for the DEL character.
const quoted = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f");

function showEntry() {
  const voice = voices.get($("voice").value);
  $("describing").hidden = Boolean(voice);
  $("description").required = !voice;
  const cloned = voice?.kind === "clone";
  const description = voice ? voice.description : $("description").value.trim() || "who is speaking";
  const fields = {
    preset: cloned || description ? null : (voice.preset ?? "default"),
    clip: cloned ? (clipNames.get(voice.id) ?? "path/to/the/clip") : null,
    transcript: voice?.transcript,
    description,
    language: $("language").value.trim() || voice?.language,
    instruct: $("instruct").value.trim() || voice?.instruct,
  };
  const name = voice && voice.source !== "model" ? voice.id : "narrator";
  const lines = Object.entries(fields).filter(([, value]) => value);
  $("entry").textContent = [
    `[voices.${/^[\w-]+$/.test(name) ? name : quoted(name)}]`,
    ...lines.map(([key, value]) => `${key} = ${quoted(value)}`),
  ].join("\n");
  $("copied").textContent = "";
}

function order() {
  const described = $("voice").value === DESCRIBED;
  return {
    input: $("text").value,
    voice: $("voice").value,
    description: described ? $("description").value : null,
    language: $("language").value.trim(),
    instructions: $("instruct").value.trim(),
    seed: $("seed").value ? Number($("seed").value) : null,
    response_format: "pcm",
    chunk_size: 2,
  };
}

// The network may cut a sample in two.
async function* samplesOf(response) {
  const reader = response.body.getReader();
  let rest = new Uint8Array();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const bytes = new Uint8Array(rest.length + part.value.length);
    bytes.set(rest);
    bytes.set(part.value, rest.length);
    rest = bytes.slice(bytes.length & ~1);
    if (bytes.length > 1) yield new Int16Array(bytes.buffer, 0, bytes.length >> 1);
  }
}

function play(context, samples, notBefore) {
  const buffer = context.createBuffer(1, samples.length, context.sampleRate);
  buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(context.destination);
  const at = notBefore > context.currentTime ? notBefore : context.currentTime + LEAD_SECONDS;
  source.start(at);
  return at + buffer.duration;
}

function wav(pieces, rate) {
  const size = pieces.reduce((sum, piece) => sum + piece.byteLength, 0);
  const words = (...values) => new Uint32Array(values);
  const monoPcm = 0x0001_0001;
  const sixteenBits = 0x0010_0002;
  const header = ["RIFF", words(36 + size), "WAVEfmt ", words(16, monoPcm, rate, 2 * rate, sixteenBits)];
  return new Blob([...header, "data", words(size), ...pieces], { type: "audio/wav" });
}

async function speak() {
  stopTake();
  $("player").pause();
  const request = new AbortController();
  // At the stream's own rate, so that its pieces join without clicks.
  const context = new AudioContext({ sampleRate: 24000 });
  let timer;
  const stop = (stopTake = () => {
    stopTake = () => {};
    clearTimeout(timer);
    request.abort();
    context.close();
    if (document.activeElement === $("stop")) $("speak").focus();
    $("stop").disabled = true;
  });
  $("stop").disabled = false;
  $("take").hidden = true;
  for (const id of ["first-audio", "length", "used-seed"]) $(id).textContent = "–";

  const started = performance.now();
  const pieces = [];
  let [seconds, playsUntil] = [0, 0];
  try {
    const response = await call("v1/audio/speech", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(order()),
      signal: request.signal,
    });
    $("used-seed").textContent = response.headers.get("X-Seed");
    for await (const samples of samplesOf(response)) {
      if (!pieces.length) $("first-audio").textContent = `${Math.round(performance.now() - started)} ms`;
      pieces.push(samples);
      playsUntil = play(context, samples, playsUntil);
      seconds += samples.length / context.sampleRate;
      $("length").textContent = `${seconds.toFixed(1)} s`;
    }
  } catch (error) {
    if (stopTake === stop) stop();
    throw error;
  }
  timer = setTimeout(stop, 1000 * (playsUntil - context.currentTime + 0.5));
  URL.revokeObjectURL($("player").src);
  $("player").src = $("download").href = URL.createObjectURL(wav(pieces, context.sampleRate));
  $("take").hidden = false;
}

async function upload() {
  const form = new FormData($("upload"));
  const name = form.get("name").trim().toLowerCase();
  $("uploaded").textContent = "";
  const { data } = await read("v1/audio/voices");
  const twin = data.find((voice) => voice.source === "upload" && voice.id.toLowerCase() === name);
  if (twin && !confirm(`Replace the voice “${twin.id}” that was uploaded before?`)) return;
  const voice = await read("v1/audio/voices", { method: "POST", body: form });
  clipNames.set(voice.id, form.get("audio_sample").name);
  $("upload").reset();
  await listVoices(voice.id);
  $("uploaded").textContent = `${twin ? "Replaced" : "Uploaded"} “${voice.id}”. It is now the chosen voice.`;
}

async function copy() {
  getSelection().selectAllChildren($("entry"));
  // The clipboard is open only to pages from loopback or over HTTPS.
  await navigator.clipboard?.writeText($("entry").textContent);
  $("copied").textContent = navigator.clipboard ? "Copied" : "Selected: press Ctrl+C";
}

$("unlock").onsubmit = handled(start);
$("line").onsubmit = handled(speak);
$("line").oninput = showEntry;
$("upload").onsubmit = handled(upload);
$("copy").onclick = handled(copy);
$("stop").onclick = $("player").onplay = () => stopTake();
handled(start)();
