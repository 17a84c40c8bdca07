// Forms that write. A form with data-call="route" is one POST to the API, and data-then is where to go next.
// With data-draft, what is typed in it outlives a reload. page.js is loaded first.

// data-type says how a field is sent.
const READERS = {
  text: String,
  json: JSON.parse,
  lines: (text) => text.split("\n").filter((line) => line.trim()),
  deadline: (day) => (day ? new Date(`${day}T23:59:59`).toISOString() : null),
};
const typedFields = (form) => all("textarea, input:not([type=hidden], [type=checkbox])", form);
const isChanged = (field) => field.value !== field.defaultValue;

function bodyOf(form) {
  const body = {};
  for (const field of all("[name]", form)) {
    const { name, value, dataset } = field;
    if (field.type === "checkbox") {
      if (field.checked) (body[name] ??= []).push(value);
    } else if (field.type === "hidden" || isChanged(field) || !("sendsChanges" in form.dataset)) {
      const holder = dataset.within ? (body[dataset.within] ??= {}) : body;
      holder[name] = READERS[dataset.type ?? "text"](value);
    }
  }
  return body;
}

// Completes the paths that were typed. One that the history lacks is queried once, and then believed.
// A new memory is also anchored to the version of each file that the page knows.
async function doubtsAboutPaths(form) {
  const field = form.querySelector("[data-checked-by]");
  const { anchors } = form.elements;
  if (!field || field.value === field.dataset.queried) return "";
  delete field.dataset.queried;
  if (anchors) anchors.value = "[]";
  const typed = anchors || isChanged(field) ? READERS.lines(field.value) : [];
  if (!typed.length) return "";
  const reply = await fetch(`${field.dataset.checkedBy}?${new URLSearchParams(typed.map((path) => ["path", path]))}`);
  if (!reply.ok) return ""; // the write itself will say what is wrong
  const { paths, doubts, anchors: versions } = await reply.json();
  if (anchors) anchors.value = JSON.stringify(versions);
  field.value = field.dataset.queried = paths.join("\n");
  return doubts.length ? `${doubts.join(" ")} Correct it, or save again to keep it.` : "";
}

async function call(form) {
  if (form.querySelector("[data-needs-a-tick]") && !form.querySelector(":checked")) {
    return complain(form, "Tick at least one first.");
  }
  const doubts = await doubtsAboutPaths(form);
  if (doubts) return complain(form, doubts);

  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(form.dataset.call, { method: "POST", headers, body: JSON.stringify(bodyOf(form)) });
  if (reply.status === 401) return complain(form, "You are signed out. Run cortex ui, then try again here.");
  const answer = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}. Try again.` }));
  if (reply.status === 409) {
    // This page is out of date. Show how things stand now, with the reason and the draft.
    sessionStorage.refusal = answer.detail;
    return location.reload();
  }
  if (!reply.ok) return complain(form, answer.detail);
  sessionStorage.removeItem(draftKey(form));
  sessionStorage.row = Math.max(0, all("[data-starts] .row").indexOf(form.closest(".row")));
  if (form.dataset.then) location.assign(form.dataset.then.replace("{id}", answer.id));
  else location.reload();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.call) return;
  event.preventDefault();
  if (form.ariaBusy) return; // a second press would write twice
  form.ariaBusy = "true";
  await call(form).catch(() => complain(form, `${NO_DAEMON} Then try again.`));
  form.ariaBusy = null;
});

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.querySelector(".primary")?.click();
});

// A draft holds each changed field: what it said when the typing began, and what it says now.
const draftKey = (form) => `draft ${location.pathname} ${form.dataset.draft}`;
const readDraft = (form) => JSON.parse(sessionStorage.getItem(draftKey(form)) ?? "{}");

document.addEventListener("input", ({ target }) => {
  if (!target.form?.dataset.draft) return;
  const draft = readDraft(target.form);
  draft[target.name] = { before: draft[target.name]?.before ?? target.defaultValue, mine: target.value };
  if (!isChanged(target)) delete draft[target.name];
  sessionStorage.setItem(draftKey(target.form), JSON.stringify(draft));
});

document.addEventListener("reset", ({ target: form }) => {
  sessionStorage.removeItem(draftKey(form));
  for (const theirs of all(".theirs", form)) theirs.remove();
  form.querySelector(".problem")?.replaceChildren();
});

// Cancel and Escape both close a dialog. That event does not bubble.
document.addEventListener("close", ({ target }) => target.querySelector("form[data-draft]")?.reset(), true);

function restoreDraft(form, refusal) {
  const draft = readDraft(form);
  const fields = typedFields(form).filter((field) => field.name in draft);
  if (!fields.length) return false;
  for (const field of fields) {
    field.value = draft[field.name].mine;
    if (draft[field.name].before === field.defaultValue) continue;
    const textContent = `Saved meanwhile:\n${field.defaultValue || "(nothing)"}`;
    field.closest("label").after(Object.assign(document.createElement("p"), { className: "notice prose theirs", textContent }));
  }
  form.closest("dialog")?.showModal();
  if (!form.querySelector(".primary")) {
    complain(form, "This was replaced or forgotten while you were writing, so nothing was saved. Your text is below.");
  } else if (form.querySelector(".theirs")) {
    complain(form, "A newer revision was saved while you were writing. Its words are under yours. Save to replace them.");
  } else if (refusal && "sendsChanges" in form.dataset) {
    complain(form, "A newer revision changed other parts, which are shown now. Save again to add yours.");
  } else {
    complain(form, refusal);
  }
  return true;
}

document.addEventListener("DOMContentLoaded", () => {
  const refusal = sessionStorage.refusal ?? "";
  delete sessionStorage.refusal;
  const hasDraft = all("form[data-draft]").some((form) => restoreDraft(form, refusal));
  if (refusal && !hasDraft) complain(document, refusal);
});
