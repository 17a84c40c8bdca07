// What the pages cannot do as plain HTML: live regions, search as you type, keys. forms.js makes the edits.

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const POLL_MS = 3000;
const TYPING_MS = 120;
const NO_DAEMON = "The daemon does not answer. Run cortex start.";

if (localStorage.theme) root.dataset.theme = localStorage.theme;
// The daemon shows times, and reads the dates in filters, in the reader's zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `cortex_zone=${zone}; path=/ui; samesite=lax; max-age=31536000`;
// The first page after signing in was made before the zone was known. Nothing of it has been drawn yet.
if (root.dataset.zone && root.dataset.zone !== zone && document.cookie.includes(`cortex_zone=${zone}`)) {
  location.reload();
}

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
    if (error.name !== "AbortError") complain(document, NO_DAEMON);
    return;
  }
  if (document.querySelector(".problem").textContent === NO_DAEMON) complain(document, "");
}

function complain(near, text) {
  const notice = near.querySelector(".problem") ?? document.querySelector(".problem");
  notice.textContent = text;
  if (text) notice.scrollIntoView({ block: "nearest" });
}

function applyFilters(form) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(given)}`);
  refresh();
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".filters")) return;
  event.preventDefault();
  applyFilters(event.target);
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

const STOPS = "a, button, input[type=checkbox]";

function step(by) {
  const rows = all("main .row").filter((row) => row.querySelector(STOPS) && row.checkVisibility());
  const at = rows.indexOf(document.activeElement.closest(".row"));
  rows[Math.max(0, Math.min(rows.length - 1, at + by))]?.querySelector(STOPS).focus();
}

// An element with data-key="g-a" is pressed by g, then a. The focused row's own keys come first.
let prefix = "";
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || key === "Shift" || target.closest("dialog")) return;
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key === "Escape") {
      event.preventDefault(); // or a search field would be emptied, above the hits for what it said
      target.blur();
    }
    if (key === "ArrowDown" && target.type === "search") step(1);
    return;
  }
  const chord = prefix + key;
  prefix = chord === "g" ? "g-" : "";
  if (chord === "j" || chord === "k") return step(chord === "j" ? 1 : -1);
  if (event.repeat) return; // a held key would settle the whole inbox
  const selector = `[data-key~="${CSS.escape(chord)}"]`;
  const outsideRows = all(selector).filter((each) => !each.closest(".row"));
  const element = target.closest(".row")?.querySelector(selector) ?? outsideRows.pop();
  if (!element) return;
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
  // After a row was settled, go on with the one that has taken its place.
  const rows = all("[data-starts] .row");
  const resumed = Math.min(Number(sessionStorage.row ?? 0), rows.length - 1);
  delete sessionStorage.row;
  rows[resumed]?.querySelector(STOPS).focus({ preventScroll: true });
  if (document.querySelector("[data-live=poll]")) setTimeout(poll, POLL_MS);
});
