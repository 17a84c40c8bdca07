// What the pages cannot do as plain HTML: edits through the API, live regions, search as you type, keys.

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const POLL_MS = 3000;
const TYPING_MS = 120;

if (localStorage.theme) root.dataset.theme = localStorage.theme;
// The daemon shows times, and reads the dates in filters, in the reader's zone.
document.cookie = `cortex_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/ui; samesite=lax`;

// Fetch the page again and swap in its [data-live] regions. A newer call cancels an older one.
let loading;
async function refresh() {
  loading?.abort();
  loading = new AbortController();
  try {
    const reply = await fetch(location.href, { signal: loading.signal });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const region of all("[data-live]")) {
      const fresh = page.getElementById(region.id) ?? page.querySelector("[role=alert]");
      if (!fresh || fresh.innerHTML === region.innerHTML) continue;
      const focused = region.contains(document.activeElement) && document.activeElement.getAttribute("href");
      region.replaceChildren(...fresh.childNodes);
      all("a", region).find((link) => link.getAttribute("href") === focused)?.focus();
    }
  } catch (error) {
    if (error.name !== "AbortError") complain(document, "The daemon does not answer. Run cortex start.");
    return;
  }
  complain(document, "");
}

function complain(near, text) {
  (near.querySelector(".problem") ?? document.querySelector(".problem")).textContent = text;
}

function applyFilters(form) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(given)}`);
  refresh();
}

// A form with data-call="route" is one POST to the API. data-type says how a field is sent.
const READERS = { lines: (text) => text.split("\n").filter((line) => line.trim()), json: JSON.parse, text: String };

async function call(form) {
  const sent = {};
  for (const { name, value, dataset } of all("[name]", form)) {
    const holder = dataset.within ? (sent[dataset.within] ??= {}) : sent;
    holder[name] = READERS[dataset.type ?? "text"](value);
  }
  const options = { method: "POST", body: JSON.stringify(sent), headers: { "Content-Type": "application/json" } };
  const reply = await fetch(form.dataset.call, options).catch(() => null);
  if (!reply) return complain(form, "The daemon does not answer. Run cortex start, then try again.");
  const answer = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}. Try again.` }));
  if (!reply.ok) return complain(form, answer.detail);
  if (form.dataset.then) location.assign(form.dataset.then + answer.id);
  else location.reload();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.matches(".filters")) {
    event.preventDefault();
    applyFilters(form);
  } else if (form.dataset.call) {
    event.preventDefault();
    if (form.ariaBusy) return; // a second press would write twice
    form.ariaBusy = "true";
    await call(form).finally(() => (form.ariaBusy = null));
  }
});

let typing;
document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches(".filters")) return;
  clearTimeout(typing);
  typing = setTimeout(applyFilters, TYPING_MS, target.form);
});

document.addEventListener("click", ({ target }) => {
  const { opens, closes, switchesTheme } = target.closest("button")?.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) target.closest("dialog").close();
  if (switchesTheme !== undefined) {
    const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    localStorage.theme = root.dataset.theme = now === "dark" ? "light" : "dark";
  }
});

function step(by) {
  const rows = all("main .row").filter((row) => row.querySelector("a"));
  const at = rows.indexOf(document.activeElement.closest(".row"));
  rows[Math.max(0, Math.min(rows.length - 1, at + by))]?.querySelector("a").focus();
}

// An element with data-key="g-a" is pressed by g, then a. The focused row's own keys come first.
let prefix = "";
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || key === "Shift" || target.closest("dialog")) return;
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    if (key === "ArrowDown" && target.type === "search") step(1);
    return;
  }
  const chord = prefix + key;
  prefix = chord === "g" ? "g-" : "";
  if (chord === "j" || chord === "k") return step(chord === "j" ? 1 : -1);
  if (event.repeat) return; // a held key would settle the whole inbox
  const selector = `[data-key~="${CSS.escape(chord)}"]`;
  const element = target.closest(".row")?.querySelector(selector) ?? all(selector).pop();
  const owner = element?.closest(".row");
  if (!element || (owner && !owner.contains(target))) return;
  event.preventDefault();
  if (element.matches("input")) element.focus();
  else element.click();
});

// The next look waits for this one, which it would otherwise cancel whenever the daemon is slow.
async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelector("[data-starts] a")?.focus();
  if (document.querySelector("[data-live=poll]")) setTimeout(poll, POLL_MS);
});
