// Users' text reaches the page only as text nodes and fields' values, never as markup.
const PAGE = 50;
const POLL_MILLISECONDS = 1000;
const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((e) => [e.id, e]));
const filters = ui.filters.elements;

let overview = {};
let rows = []; // the list's order, which stays as it is while clips are decided
let position = 0;
const clips = new Map(); // by row
let shown; // the clip on the right
let isTouched = false;
let usesPointer = false;
let queue = Promise.resolve();
let unsaved = 0;
let searches = 0; // that are on their way
const undoable = JSON.parse(sessionStorage[location.pathname] ?? "[]");

async function request(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("ttsdata review has stopped. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const json = async (path, body) => (await request(path, body)).json();
const count = (number) => (number ?? 0).toLocaleString("en");
const spaced = (kind) => kind.replaceAll("_", " ");
const tag = (words, tone) => element("span", { className: `tag ${tone}` }, words);

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Requests that change or fetch clips take turns, so that none overtakes a decision.
function inTurn(work) {
  queue = queue.then(work).catch((error) => (ui.offline.textContent = error.message));
  return queue;
}

// ---- Loading

async function loadOverview() {
  const before = overview;
  overview = await json("overview");
  ui.offline.textContent = "";
  if (overview.version === before.version) return;
  drawOverview();
  const isChecked = before.checking && !overview.checking && !overview.failure;
  if (!before.version || (isChecked && !isTouched)) return loadRows();
  if (isChecked) ui.stale.hidden = false;
  await loadClips();
}

async function loadRows() {
  rows = await json(`rows?${new URLSearchParams(new FormData(ui.filters))}`);
  if (isEditing() && !rows.includes(shown.row)) rows.unshift(shown.row);
  position = isEditing() ? rows.indexOf(shown.row) : 0;
  ui.stale.hidden = true;
  await loadClips();
}

// The pages on both sides come along, so that a key never waits at the end of one.
async function loadClips() {
  const start = position - (position % PAGE);
  const near = rows.slice(Math.max(start - PAGE, 0), start + 2 * PAGE);
  const loaded = await json(`clips?${new URLSearchParams(near.map((row) => ["row", row]))}`);
  clips.clear();
  for (const clip of loaded) clips.set(clip.row, clip);
  draw();
}

async function loadSound(clip) {
  ui.soundNote.textContent = "";
  ui.picture.hidden = true;
  URL.revokeObjectURL(ui.sound.src);
  ui.sound.removeAttribute("src");
  ui.sound.load();
  try {
    const response = await request(`clips/${clip.row}/sound.wav`);
    const sound = await response.blob();
    if (shown?.row !== clip.row) return;
    ui.soundNote.textContent = JSON.parse(response.headers.get("X-Notes")).join("; ");
    ui.sound.src = URL.createObjectURL(sound);
    ui.picture.src = `clips/${clip.row}/spectrogram.png`;
    if (isTouched && ui.autoplay.checked && document.activeElement !== filters.search) play();
  } catch (error) {
    if (shown?.row === clip.row) ui.soundNote.textContent = `It cannot be played. ${error.message}`;
  }
}

// ---- Drawing

function drawOverview() {
  const { states, failure } = overview;
  document.title = `${overview.title}: ttsdata review`;
  ui.title.textContent = overview.title;
  ui.counts.replaceChildren(
    `${count(overview.clips)} clips `,
    tag(`${overview.checking ? "…" : count(overview.waiting)} to review`, "warning"),
    ...["kept", "corrected", "dropped"].map((name) => tag(`${count(states[name])} ${name}`, name)),
  );
  ui.checking.textContent = "";
  if (overview.checking) ui.checking.textContent = "Checking every clip for faults. You can start now.";
  if (failure) ui.checking.textContent = `The clips could not be checked. ${failure}`;
  const notes = [...overview.notes, `Decisions are saved in ${overview.file}`];
  const isUnheard = !overview.checking && !overview.orders.includes("Lowest quality first");
  if (isUnheard) notes.push("Start with --listen to find noise, wrong voices and wrong transcripts too.");
  ui.notes.replaceChildren(...notes.map((note) => element("li", { className: "aside" }, note)));
  ui.remarks.hidden = false;
  const counted = (pairs, worded) => pairs.map(([name, n]) => [`${worded(name)} (${count(n)})`, name]);
  fill(filters.kind, [["Any finding, or none", ""], ...counted(overview.kinds, spaced)]);
  fill(filters.speaker, [["All speakers", ""], ...counted(overview.speakers, String)]);
  fill(filters.order, overview.orders.map((name) => [name, name]));
  ui.speakers.replaceChildren(...overview.speakers.map(([name]) => new Option("", name)));
}

function fill(menu, options) {
  const chosen = menu.value;
  if (chosen && !options.some(([, value]) => value === chosen)) options.push([chosen, chosen]);
  menu.replaceChildren(...options.map(([words, value]) => new Option(words, value, false, value === chosen)));
}

function draw() {
  const start = position - (position % PAGE);
  const page = rows.slice(start, start + PAGE).map((row) => clips.get(row));
  const items = page.every(Boolean) ? page.map((clip, n) => listItem(clip, start + n)) : [];
  ui.list.replaceChildren(...items);
  ui.list.setAttribute("aria-activedescendant", `place-${position}`);
  ui.position.textContent = rows.length
    ? `Clip ${count(position + 1)} of ${count(rows.length)}`
    : "No clip matches. Change the search or the filters.";
  const before = shown;
  shown = clips.get(rows[position]);
  ui.clip.hidden = !shown;
  if (!shown) return ui.sound.pause();
  const isAnother = shown.row !== before?.row;
  if (isAnother) {
    items[position - start]?.scrollIntoView({ block: "nearest" });
    loadSound(shown);
  }
  drawClip(shown, isAnother);
}

function listItem(clip, place) {
  const tags = (clip.findings ?? []).map((finding) => tag(spaced(finding.kind), finding.severity));
  if (clip.state !== "undecided") tags.push(tag(clip.state, clip.state));
  return element(
    "li",
    { id: `place-${place}`, role: "option", ariaSelected: place === position, onclick: () => moveTo(place) },
    element("div", {}, element("small", {}, clip.id), ...tags),
    element("p", { dir: "auto" }, clip.text.slice(0, 300)),
  );
}

function drawClip(clip, isAnother) {
  ui.id.textContent = clip.id;
  const by = clip.by && clip.by !== "review" ? ` by ${clip.by}` : "";
  ui.state.replaceChildren(tag(clip.state + by + (clip.reason ? `: ${spaced(clip.reason)}` : ""), clip.state));
  const scores = ["quality", "speaker_similarity", "confidence"].filter((name) => clip[name] !== null);
  ui.facts.textContent = [
    ...(clip.seconds === null ? [] : [`${clip.seconds.toFixed(1)} s`]),
    ...scores.map((name) => `${spaced(name)} ${clip[name].toFixed(2)}`),
    clip.where,
  ].join(" · ");
  for (const name of ["text", "speaker"]) {
    const original = clip[`original_${name}`];
    ui[`${name}Was`].textContent = original === clip[name] ? "" : `In the corpus: ${original ?? "none"}`;
    if (!isAnother && document.activeElement === ui[name]) continue; // it is being typed in
    ui[name].value = clip[name] ?? "";
    ui[name].dataset.before = ui[name].value;
  }
  ui.heard.textContent = clip.heard?.toLowerCase() || "(no words)";
  for (const part of document.querySelectorAll(".heard")) part.hidden = clip.heard === null;
  const findings = (clip.findings ?? []).map(({ kind, severity, message, advice }) =>
    element("li", {}, tag(spaced(kind), severity), " ", message, element("p", { className: "aside" }, advice.replaceAll("`", ""))),
  );
  const isFine = !findings.length && !overview.checking && !overview.failure;
  if (isFine) findings.push(element("li", { className: "aside" }, "The check found nothing wrong with it."));
  ui.findings.replaceChildren(...findings);
}

function drawCursor() {
  ui.cursor.style.left = `${(100 * ui.sound.currentTime) / ui.sound.duration || 0}%`;
  if (!ui.sound.paused) requestAnimationFrame(drawCursor);
}

// ---- Acting

function moveTo(place) {
  const page = Math.floor(position / PAGE);
  position = Math.max(Math.min(place, rows.length - 1), 0);
  draw();
  if (Math.floor(position / PAGE) !== page || !shown) inTurn(loadClips);
}

// The page calls a change saved only once the server has it on disk.
function save(failed, work) {
  unsaved += 1;
  ui.saved.textContent = "Saving…";
  inTurn(async () => {
    try {
      const done = await work();
      if (unsaved === 1) ui.saved.textContent = done;
    } catch (error) {
      ui.problem.append(`${failed} ${error.message} `);
      ui.saved.textContent = "Not saved.";
    }
    unsaved -= 1;
    sessionStorage[location.pathname] = JSON.stringify(undoable);
    overview.version = "changed";
    if (!unsaved) await loadOverview();
  });
}

function decide(verb, decision) {
  if (!shown) return;
  const { row, id } = shown;
  const typed = decision.text ?? decision.speaker;
  save(`Not saved for ${id}: ${typed === undefined ? decision.action : `“${typed}”`}.`, async () => {
    undoable.push({ number: await json(`clips/${row}`, decision), row, id });
    return `${verb} ${id}. Saved.`;
  });
  if (typed === undefined) moveTo(position + 1);
}

function undo() {
  save("Not undone.", async () => {
    const last = undoable.pop();
    if (!last) return "This tab has nothing to undo.";
    await json(`undo/${last.number}`, {});
    if (rows.includes(last.row) && !isEditing()) moveTo(rows.indexOf(last.row));
    return `Undid the last decision on ${last.id}.`;
  });
}

function edit(field) {
  field.focus();
  field.setSelectionRange(field === ui.text ? field.value.length : 0, field.value.length);
}

const isEditing = () => [ui.text, ui.speaker].includes(document.activeElement);
const play = () => ui.sound.play().catch(() => {}); // refused if the next clip is there already

const KEYS = {
  k: () => decide("Kept", { action: "keep" }),
  d: () => decide("Dropped", { action: "drop" }),
  e: () => edit(ui.text),
  s: () => edit(ui.speaker),
  u: undo,
  r: () => inTurn(loadRows),
  " ": () => (ui.sound.paused ? play() : ui.sound.pause()),
  "/": () => filters.search.select(),
  Escape: () => (ui.problem.textContent = ""),
  ArrowDown: () => moveTo(position + 1),
  ArrowUp: () => moveTo(position - 1),
  PageDown: () => moveTo(position + PAGE),
  PageUp: () => moveTo(position - PAGE),
  Home: () => moveTo(0),
  End: () => moveTo(rows.length),
};

function press(key) {
  ui.list.focus();
  if (searches && "kd".includes(key)) return; // it is meant for a list that is not here yet
  KEYS[key]();
}

addEventListener("keydown", (event) => {
  isTouched = true;
  usesPointer = false;
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key !== "Enter" && key !== "Escape") return;
    if (key === "Escape" && isEditing()) target.value = target.dataset.before;
    event.preventDefault();
    ui.list.focus();
  } else if (Object.hasOwn(KEYS, key) && !(key === " " && target.matches("button, summary, input, audio"))) {
    event.preventDefault();
    if (!event.repeat || key.length > 1) press(key); // a held key moves, and does not decide
  }
});
addEventListener("pointerdown", () => (isTouched = usesPointer = true));
addEventListener("beforeunload", (event) => {
  const isTyped = isEditing() && document.activeElement.value !== document.activeElement.dataset.before;
  if (unsaved || isTyped) event.preventDefault();
});
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
for (const field of [ui.text, ui.speaker]) {
  field.onblur = () => {
    const isLeft = document.activeElement !== field; // and not just the window
    if (!isLeft || field.value === field.dataset.before) return;
    decide("Corrected", { action: "correct", [field.id]: field.value });
    field.dataset.before = field.value;
  };
}
ui.filters.oninput = async (event) => {
  if (usesPointer && event.target !== filters.search) ui.list.focus();
  searches += 1;
  ui.list.ariaBusy = true;
  await inTurn(() => searches === 1 && loadRows());
  searches -= 1;
  ui.list.ariaBusy = searches > 0;
};
ui.problem.onclick = KEYS.Escape;
ui.picture.onload = () => (ui.picture.hidden = false);
ui.picture.onclick = (event) => {
  ui.sound.currentTime = (ui.sound.duration * event.offsetX) / ui.picture.width;
  play();
};
ui.sound.onplay = ui.sound.onseeked = ui.sound.onemptied = drawCursor;

ui.list.focus();
while (true) {
  await inTurn(loadOverview);
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
