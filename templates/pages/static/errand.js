// Keeps a live job's page up to date, loads and marks the files of a diff, and sends no form twice. Every page works
// without this script.
"use strict";

const job = document.querySelector("[data-live]");
const log = document.getElementById("log");
const turns = document.getElementById("turns");

async function fetchPage(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function typing() {
  return [...document.querySelectorAll("textarea, input:not([type=hidden])")]
    .some((field) => field === document.activeElement || field.value !== field.defaultValue);
}

// The last two messages are fetched again, since the results of their calls may have come in.
async function catchUp(said) {
  const page = await fetchPage(location.pathname + "?from=" + Math.max(turns.children.length - 2, 0));
  const fresh = page.getElementById("turns");
  const from = Number(fresh.dataset.from);
  const root = document.documentElement;
  const following = scrollY > 0 && root.scrollHeight - scrollY - innerHeight < 40;
  const old = [...turns.children].slice(from);
  [...fresh.children].forEach((turn, i) => {
    if (old[i]?.textContent === turn.textContent) return;
    const folds = turn.querySelectorAll("details");
    old[i]?.querySelectorAll("details").forEach((fold, j) => folds[j]?.toggleAttribute("open", fold.open));
    if (old[i]) old[i].replaceWith(turn.cloneNode(true));
    else turns.append(turn.cloneNode(true));
  });
  for (const gone of old.slice(fresh.children.length)) gone.remove();
  if (following) scrollTo(0, root.scrollHeight);
  turns.dataset.said = said;
}

async function follow() {
  let delay = 1000;
  try {
    const response = await fetch(job.dataset.live + (log ? "?from=" + log.dataset.next : ""));
    if (response.status >= 400 && response.status < 500) return; // signed out, or no longer allowed
    const news = await response.json();
    if (log) {
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      log.append(news.log);
      log.dataset.next = news.next;
      if (atEnd) log.scrollTop = log.scrollHeight;
    }
    if (turns && news.said !== turns.dataset.said) await catchUp(news.said);
    // A reader of the log or the conversation does not lose their place at each step.
    const moved = news.state !== job.dataset.state || (!log && !turns && news.stage !== job.dataset.stage);
    if (moved && !typing()) return location.reload();
  } catch {
    delay = 5000; // the server may be restarting
  }
  setTimeout(follow, document.hidden ? 10000 : delay);
}

// Where lines are replaced one for one, this marks the part of each that differs, which is hard to find in a long one.
function markChanges(table) {
  if (!CSS.highlights) return;
  if (!CSS.highlights.has("changed")) CSS.highlights.set("changed", new Highlight());
  const rows = [...table.rows];
  const runOf = (kind, start) => {
    let end = start;
    while (rows[end]?.className === kind) end++;
    return rows.slice(start, end).map((row) => row.lastElementChild);
  };
  for (let i = 0; i < rows.length;) {
    const removed = runOf("removed", i);
    const added = runOf("added", i + removed.length);
    if (removed.length === added.length) removed.forEach((cell, j) => markDifference(cell, added[j]));
    i += removed.length + added.length || 1;
  }
}

function markDifference(...cells) {
  if (cells.some((cell) => cell.childNodes.length !== 1)) return; // it has marks of its own
  const [before, after] = cells.map((cell) => cell.textContent);
  const shorter = Math.min(before.length, after.length);
  let start = 1, tail = 0; // the first character is the sign
  while (start < shorter && before[start] === after[start]) start++;
  while (start + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  if (start + tail < shorter / 3) return; // the lines have little in common
  for (const {firstChild: text} of cells) {
    CSS.highlights.get("changed").add(new StaticRange({startContainer: text, startOffset: start, endContainer: text, endOffset: text.length - tail}));
  }
}

async function loadMore(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  try {
    const page = await fetchPage(link.href);
    const parts = [...page.querySelectorAll(".file > :not(summary)")];
    link.closest(".more").replaceWith(...parts);
    parts.filter((part) => part.matches(".diff")).forEach(markChanges);
  } catch {
    location.assign(link.href); // that page says what went wrong
  }
}

function unfold(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target?.matches("details")) target.open = true;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.matches(".index a")) unfold(link.hash);
  if (link.matches(".more a")) {
    event.preventDefault();
    loadMore(link);
  }
});

for (const file of document.querySelectorAll(".file:not([open])")) {
  file.addEventListener("toggle", () => file.querySelector("summary + .more a")?.click(), {once: true});
}

// A form can be sent again after a while, in case the person stopped the browser from loading its result.
const sent = new Set();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (sent.has(form)) return event.preventDefault();
  sent.add(form);
  setTimeout(() => sent.delete(form), 10000);
});
addEventListener("pageshow", () => sent.clear());

document.querySelectorAll(".diff").forEach(markChanges);
unfold(location.hash);
if (log) log.scrollTop = log.scrollHeight;
if (job) follow();
