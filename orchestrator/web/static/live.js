// Keeps a page current, and sends its forms without a reload. Every page works without this file.
// All HTML comes from the server; nothing here builds any from text.
"use strict";

const POLL_MS = 8000;
const LONGEST_FEED = 1000;
const $ = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const regions = (page) => [...page.querySelectorAll("[data-live]")];
const served = new Map(regions(document).map((region) => [region.id, region.innerHTML]));
let generation = 0; // So that a slow refresh cannot undo the answer to a later form.

function isInUse(region) {
  const fields = [...region.querySelectorAll("textarea, input:not([type=hidden])")];
  const isTyping = fields.some((field) => field.value !== field.defaultValue);
  const selection = getSelection();
  const isSelecting = !selection.isCollapsed && region.contains(selection.anchorNode);
  return isTyping || isSelecting || region.querySelector("[aria-busy]");
}

function replaceRegion(region, fresh) {
  const focusable = () => [...region.querySelectorAll("a, button, summary, input, textarea")];
  const focused = document.activeElement;
  const place = focusable().indexOf(focused);
  const opened = [...region.querySelectorAll("details[open][id]")].map((details) => details.id);
  served.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  for (const id of opened) $(id)?.setAttribute("open", "");
  if (place < 0) return;
  // The same control if it is still there. Never another button, which a key might then press.
  const twins = focusable().filter((other) => other.outerHTML === focused.outerHTML);
  const next = twins.includes(focusable()[place]) ? focusable()[place] : twins[0];
  if (!next) region.tabIndex = -1;
  (next ?? region).focus({ preventScroll: true });
}

function update(page) {
  for (const fresh of regions(page)) {
    const region = $(fresh.id);
    if (region && served.get(fresh.id) !== fresh.innerHTML && !isInUse(region)) {
      replaceRegion(region, fresh);
    }
  }
}

async function refresh() {
  if (document.hidden || !served.size) return;
  const mine = ++generation;
  try {
    const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
    const page = parse(await response.text());
    if (mine !== generation) return;
    $("offline").hidden = response.ok;
    if (response.ok) update(page);
    else $("offline").textContent = problemIn(page, response);
    if (response.ok && !source) follow();
  } catch {
    $("offline").textContent = "Torpor does not answer, so this page may be out of date.";
    $("offline").hidden = false;
  }
}

let soon = null;
function refreshSoon() {
  soon ??= setTimeout(async () => {
    await refresh();
    soon = null;
    clearTimeout(refreshSoon.again); // A creature's state changes just after its last event.
    refreshSoon.again = setTimeout(refresh, 1200);
  }, 500);
}

let source = null;
let after = document.body.dataset.after;
function follow() {
  source?.close();
  source = null;
  // A browser opens only six connections to a server, so a hidden tab gives its own back.
  if (!document.body.dataset.stream || document.hidden) return;
  source = new EventSource(`${document.body.dataset.stream}?after=${after}`);
  source.onmessage = (message) => {
    after = message.lastEventId;
    append(JSON.parse(message.data));
    refreshSoon();
  };
  source.onerror = () => {
    if (source.readyState === EventSource.CLOSED) source = null; // The next refresh tries again.
  };
}

function append(html) {
  const [feed, scroller] = [$("feed"), $("scroller")];
  if (!feed || !html) return;
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  feed.append(...parse(html).body.children);
  while (isAtEnd && feed.children.length > LONGEST_FEED) feed.firstElementChild.remove();
  if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

function problemIn(page, response) {
  return page.getElementById("problem")?.textContent ?? `That failed (${response.status}).`;
}

function complain(form, text) {
  const problem = Object.assign(document.createElement("p"), { textContent: text, role: "alert" });
  const hasRoom = form.querySelector("textarea");
  problem.className = hasRoom ? "problem" : "notice";
  if (hasRoom) form.append(problem);
  else $("notices").replaceChildren(problem);
}

async function submit(form, action) {
  form.querySelector(".problem")?.remove();
  form.setAttribute("aria-busy", "true");
  try {
    const body = new URLSearchParams(new FormData(form));
    // A form that leads elsewhere leaves its notice for that page to show.
    const headers = form.hasAttribute("data-leaves") ? { "X-Refresh": "1" } : {};
    const response = await fetch(action, { method: "POST", body, headers });
    const page = parse(await response.text());
    if (!response.ok) return complain(form, problemIn(page, response));
    if (form.hasAttribute("data-leaves")) return location.assign(response.url);
    generation++;
    form.reset();
    form.removeAttribute("aria-busy");
    for (const other of form.closest("[data-live]")?.querySelectorAll("form") ?? []) other.reset();
    $("notices").replaceChildren(...page.getElementById("notices").children);
    update(page);
  } catch {
    complain(form, "Torpor does not answer. Check whether that went through, and try again.");
  } finally {
    form.removeAttribute("aria-busy");
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  submit(form, event.submitter?.getAttribute("formaction") ?? form.getAttribute("action"));
});
document.addEventListener("keydown", (event) => {
  const isSend = event.key === "Enter" && (event.ctrlKey || event.metaKey);
  if (isSend && event.target.id === "message") event.target.form.requestSubmit();
  if (event.key === "Escape") $("notices").replaceChildren();
});
$("notices").addEventListener("click", (event) => {
  if (event.target.closest("form")) return;
  event.preventDefault();
  $("notices").replaceChildren();
});
document.addEventListener("visibilitychange", () => {
  follow();
  refresh();
});

$("scroller")?.scrollTo(0, $("scroller").scrollHeight);
follow();
setInterval(refresh, POLL_MS);
