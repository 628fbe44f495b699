// Keeps a page current, and sends its forms without a reload. Every page works without this file.
// All HTML comes from the server; nothing here builds any from text.
"use strict";

const POLL_MS = 8000;
const SETTLE_MS = 700;
const NOTICE_MS = 12000;
const MOST_BYTES = 20 * 2 ** 20;
const LONGEST_FEED = 1000;
const $ = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const all = (root, selector) => [...root.querySelectorAll(selector)];
const served = new WeakMap(); // Each element's HTML, before the reader opened or typed in it.
let generation = 0; // So that a slow refresh cannot undo the answer to a later form.

function remember(page) {
  for (const element of all(page, "[data-live], [data-live] *")) {
    served.set(element, element.outerHTML);
  }
}

// Leaves alone what has not changed, and with it focus, selection, typing, folds and scrolling.
function merge(old, fresh) {
  if (served.get(old) === served.get(fresh)) return;
  served.set(old, served.get(fresh));
  const [spare, kept] = [new Set(old.children), new Map()];
  const whole = (element) => served.get(element);
  // A form stays whole or not at all, so that a button never comes to mean another thing.
  const tag = (element) => (element.matches("form") ? whole(element) : whole(element).split(">", 1)[0]);
  for (const key of [whole, tag]) {
    for (const child of fresh.children) {
      const twin = !kept.has(child) && [...spare].find((other) => key(other) === key(child));
      if (spare.delete(twin)) kept.set(child, twin);
    }
  }
  for (const [child, twin] of kept) merge(twin, child);
  for (const node of [...old.childNodes]) if (spare.has(node) || !served.has(node)) node.remove();
  let next = old.firstChild;
  for (const node of [...fresh.childNodes].map((child) => kept.get(child) ?? child)) {
    if (node === next) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

function wouldLoseWork(region, fresh) {
  const isTyped = (field) => field.value !== field.defaultValue;
  const inUse = (form) => form.ariaBusy || all(form, "textarea, input").some(isTyped);
  const stays = (form) => served.get(fresh).includes(served.get(form));
  return all(region, "form").some((form) => inUse(form) && !stays(form));
}

function place(button) {
  const { x, y } = button.getBoundingClientRect();
  const about = all(button.form, "[type=hidden]").map((field) => field.value);
  return [button.form.getAttribute("action"), about, button.textContent, x | 0, y | 0].join();
}

// With `sent`, the page is the answer to that form.
function update(page, sent) {
  const settled = new Set(all(document, "button:not([aria-disabled])").map(place));
  const isSentByKey = sent?.querySelector(":focus-visible");
  const focused = [];
  for (let at = document.activeElement; at; at = at.parentElement) {
    focused.push(at);
    if (at.matches("li")) focused.push(at.nextElementSibling, at.previousElementSibling);
  }
  const thread = $("thread")?.parentElement;
  const isAtEnd = thread && thread.scrollHeight - thread.scrollTop - thread.clientHeight < 60;
  remember(page);
  for (const fresh of all(page, "[data-live]")) {
    const region = $(fresh.id);
    if (region && (region.contains(sent) || !wouldLoseWork(region, fresh))) merge(region, fresh);
  }
  if (thread && (isAtEnd || sent)) thread.scrollTop = thread.scrollHeight;
  if (sent) notify(...page.getElementById("notices").children);
  // To what held a control that has gone, or the row beside it. Never to another button, which a
  // key might then press.
  const heir = focused.find((element) => element?.isConnected);
  if (heir !== document.activeElement) {
    if (heir !== focused[0] && heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }
  if (isSentByKey) heir.scrollIntoView({ block: "nearest" }); // A row that is pinned moves up.
  // A click on a button that has only just come there was meant for something else.
  for (const button of all(document, "button:not([aria-disabled])")) {
    if (settled.has(place(button))) continue;
    button.ariaDisabled = "true";
    setTimeout(() => (button.ariaDisabled = null), SETTLE_MS);
  }
}

function notify(notice) {
  $("notices").replaceChildren(notice ?? "");
  if (notice && !notice.querySelector("form")) setTimeout(() => notice.remove(), NOTICE_MS);
}

async function refresh() {
  if (document.hidden || !document.querySelector("[data-live]")) return;
  if (document.querySelector("[data-still]")) return; // Making such a page starts a sandbox.
  const [mine, heard] = [++generation, Number(after?.slice(1))];
  try {
    const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
    const page = parse(await response.text());
    if (mine !== generation) return;
    $("offline").hidden = response.ok;
    if (!response.ok) return void ($("offline").textContent = problemIn(page, response));
    // A shorter journal is that of another creature with the same name.
    if (Number(page.body.dataset.after?.slice(1)) < heard) return location.reload();
    update(page);
    if (!source) follow();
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

function inBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onerror: reject });
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.readAsDataURL(file);
  });
}

// A message keeps its key until it has gone through, so that trying again cannot send it twice.
const keys = new Map();
async function messageIn(form, picker) {
  const text = form.elements.text.value;
  const files = {};
  for (const file of picker.files) files[file.name] = await inBase64(file);
  const draft = JSON.stringify([text, Object.keys(files)]);
  if (!keys.has(draft)) keys.set(draft, `browser:${crypto.randomUUID()}`);
  return JSON.stringify({ text, files, key: keys.get(draft) });
}

async function submit(form, action, button) {
  form.querySelector(".problem")?.remove();
  form.setAttribute("aria-busy", "true");
  const box = form.querySelector("textarea");
  const typed = box?.value;
  try {
    const picker = form.querySelector("[type=file]");
    if ([...(picker?.files ?? [])].reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) {
      return complain(form, "The files are over the limit of 20 MB, so nothing was sent.");
    }
    const fields = new URLSearchParams(new FormData(form, button));
    const body = picker ? await messageIn(form, picker) : fields;
    // A form that leads elsewhere leaves its notice for that page to show.
    const headers = form.hasAttribute("data-leaves") ? { "X-Refresh": "1" } : {};
    const response = await fetch(action, { method: "POST", body, headers });
    const page = parse(await response.text());
    if (!response.ok) return complain(form, problemIn(page, response));
    if (form.hasAttribute("data-leaves")) return location.assign(response.url);
    generation++;
    keys.clear();
    if (picker) picker.value = "";
    // What was typed while the answer was on its way is the start of the next message.
    if (box?.value.startsWith(typed)) box.value = box.value.slice(typed.length);
    update(page, form);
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
  submit(form, event.submitter?.getAttribute("formaction") ?? form.getAttribute("action"), event.submitter);
});
document.addEventListener("click", (event) => {
  const isByPointer = event.detail > 0;
  // The second half of a double click may land on what the first has put there.
  const isAstray = event.detail > 1 || event.target.ariaDisabled;
  if (isByPointer && isAstray && event.target.matches("button")) event.preventDefault();
});
document.addEventListener("keydown", (event) => {
  const chord = event.ctrlKey || event.metaKey ? event.key : null;
  if (chord === "Enter" && event.target.id === "message") event.target.form.requestSubmit();
  const isUndo = chord === "z" && !event.repeat && !event.target.matches("input, textarea");
  if (isUndo) $("notices").querySelector("form")?.requestSubmit();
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

remember(document);
$("scroller")?.scrollTo(0, $("scroller").scrollHeight);
follow();
setInterval(refresh, POLL_MS);
