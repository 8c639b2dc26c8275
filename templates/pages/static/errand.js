// Keeps a live job's page up to date. Everything else works without this script.
"use strict";

const job = document.querySelector("[data-live]");
const log = document.getElementById("log");

function typing() {
  return [...document.querySelectorAll("main textarea, main input:not([type=hidden])")]
    .some((field) => field === document.activeElement || field.value !== field.defaultValue);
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
    // A reader of the log is not thrown back to its end by each step.
    const moved = news.state !== job.dataset.state || (!log && news.stage !== job.dataset.stage);
    if (moved && !typing()) return location.reload();
  } catch {
    delay = 5000; // the server may be restarting
  }
  setTimeout(follow, document.hidden ? 10000 : delay);
}

if (log) log.scrollTop = log.scrollHeight;
if (job) follow();
