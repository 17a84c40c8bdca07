// Shows the agent's events, and sends the user's lines and answers. Every text is set as text, never as HTML.

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 1500;
const SETTLE_MS = 400; // a new question takes no answer at once, so a double click cannot approve it unread
const byId = (id) => document.getElementById(id);
const root = document.documentElement;

let state = { next: 0 }; // the last reply of /api/live
let conversations = [];
let reading = null; // a stored conversation that is shown in place of the agent's own
let wake = () => {};

class SignedOut extends Error {}

async function call(path, body) {
  const options = { headers: { Authorization: `Bearer ${localStorage.token}` } };
  if (body) {
    options.method = "POST";
    options.headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(body);
  }
  let reply;
  try {
    reply = await fetch(path, options);
  } catch {
    throw new Error("The agent does not answer. Run cortex agent --web again.");
  }
  const said = await reply.json();
  if (reply.status === 401) throw new SignedOut(said.detail);
  if (!reply.ok) throw new Error(said.detail);
  return said;
}

// Runs what the user asked for, and shows why if it fails.
async function act(action) {
  try {
    await action();
    byId("problem").textContent = "";
  } catch (error) {
    byId("problem").textContent = error.message;
  }
  wake();
}

// Events

function element(tag, classes, text = "") {
  const made = document.createElement(tag);
  made.className = classes;
  made.textContent = text;
  return made;
}

function diff(text) {
  const tones = { "+": "added", "-": "removed", "@": "hunk" };
  const [, name, ...lines] = text.split("\n");
  const box = element("pre", "diff box");
  box.append(element("span", "file", name.replace("+++ b/", "")));
  for (const line of lines) box.append(element("span", tones[line[0]] ?? "", line));
  return box;
}

function show(log, { kind, text, history }) {
  if (kind === "opened") {
    log.replaceChildren();
    for (const event of history) show(log, event);
  } else if (kind === "task") {
    log.append(element("div", "task prose box padded", text));
  } else if (kind === "text" && text) {
    if (!log.lastChild?.matches(".said")) log.append(element("div", "said prose"));
    log.lastChild.append(text);
  } else if (kind === "call") {
    log.lastCall = element("details", "");
    log.lastCall.append(element("summary", "", text));
    log.append(log.lastCall);
  } else if (kind === "result" || kind === "failure") {
    log.lastCall?.append(element("pre", "prose box padded", text));
    if (kind === "failure") {
      log.lastCall?.classList.add("failed");
      log.lastCall?.firstChild.append(" (failed)");
    }
  } else if (kind === "diff") {
    log.append(diff(text));
  } else if (kind === "notice") {
    log.append(element("p", "quiet prose", text));
  } else if (kind === "warning") {
    log.append(element("p", "notice prose", text));
  } else if (kind === "reply") {
    log.append(element("pre", "prose box padded", text));
  }
}

// The frame

function showFrame() {
  const shown = reading ?? state.session;
  const title = conversations.find(({ id }) => id === shown)?.title ?? "New conversation";
  const status = state.question ? "Waiting for you" : state.is_busy ? "Working…" : "";
  document.title = [status, title, "Cortex agent"].filter(Boolean).join(" · ");
  byId("project").textContent = state.project;
  byId("title").textContent = title;
  byId("about").textContent = [shown, state.model, state.only_plans && "read-only"].filter(Boolean).join(" · ");
  if (byId("status").textContent !== status) byId("status").textContent = status;
  byId("live").hidden = reading !== null;
  byId("stored").hidden = reading === null;
  if (document.activeElement === byId("stop") && !state.is_busy) byId("task").focus();
  byId("stop").disabled = !state.is_busy;
  for (const id of ["send", "undo", "new"]) byId(id).disabled = state.is_busy;
  byId("undo").hidden = state.only_plans;
  for (const link of byId("conversations").children) link.ariaCurrent = link.hash === `#${shown}` ? "page" : null;
}

async function listConversations() {
  const fresh = await call("/api/conversations");
  const labels = (list) => JSON.stringify(list.map(({ id, title }) => [id, title]));
  if (labels(fresh) === labels(conversations)) return; // new links would take the keyboard's focus away
  conversations = fresh;
  byId("conversations").replaceChildren();
  for (const { id, title, updated_at } of conversations) {
    const link = element("a", "", title || id);
    link.href = `#${id}`;
    link.title = `${title}\n${new Date(updated_at).toLocaleString()}`;
    byId("conversations").append(link);
  }
}

function showQuestion(question) {
  const box = byId("question");
  const hadFocus = box.contains(document.activeElement);
  box.hidden = !question;
  if (!question) {
    if (hadFocus) byId("task").focus();
    return;
  }
  byId("question-title").textContent = question.title;
  const detail = question.is_diff ? diff(question.detail) : element("pre", "prose box padded", question.detail);
  byId("question-detail").replaceChildren(detail);
  for (const button of box.querySelectorAll("button")) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), SETTLE_MS);
  }
  // The focus goes to the box and not to a button, so that a key meant for the message approves nothing.
  if (!byId("task").value) box.focus();
}

async function poll() {
  const earlier = state;
  state = await call(`/api/live?since=${state.next}`);
  const scroller = byId("scroller");
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  for (const event of state.events) show(byId("live"), event);
  if (state.question?.id !== earlier.question?.id) showQuestion(state.question);
  showFrame();
  if (wasAtEnd && reading === null) scroller.scrollTop = scroller.scrollHeight;
  // A conversation joins the list with its first message, and moves to the top with each turn.
  const isListed = conversations.some(({ id }) => id === state.session);
  const hasNews = state.events.length > 0 || earlier.is_busy;
  if (hasNews && !(isListed && state.is_busy)) {
    await listConversations();
    showFrame();
  }
}

// The address names the conversation to read: #ID.
async function followAddress() {
  const id = location.hash.slice(1);
  if (id.startsWith("code=")) return location.reload();
  if (id && id !== state.session) {
    const history = await call(`/api/conversations/${encodeURIComponent(id)}`);
    show(byId("stored"), { kind: "opened", history });
    reading = id;
  } else {
    reading = null;
  }
  showFrame();
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
}

async function say(text) {
  await call("/api/say", { text, session: reading ?? state.session });
  history.replaceState(null, "", "/");
  await followAddress();
  byId("task").focus();
}

// Keys and buttons

byId("say").onsubmit = (event) => {
  event.preventDefault();
  const text = byId("task").value;
  if (!text.trim()) return;
  byId("task").value = "";
  act(async () => {
    try {
      await say(text);
    } catch (error) {
      byId("task").value = text + byId("task").value;
      throw error;
    }
  });
};
byId("task").onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("say").requestSubmit();
  }
};
byId("new").onclick = () => act(() => say("/clear"));
byId("undo").onclick = () => act(() => say("/undo"));
byId("stop").onclick = () => act(() => call("/api/stop", {}));
for (const button of byId("question").querySelectorAll("button")) {
  button.onclick = () => act(() => call("/api/answer", { question: state.question.id, choice: button.value }));
}
byId("skip").onclick = (event) => {
  event.preventDefault();
  byId("task").focus();
};
byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = localStorage.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
};
addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && byId("stop").click());
addEventListener("hashchange", () => act(followAddress));

// Starting

async function signIn() {
  const code = location.hash.match(/^#code=(.*)/)?.[1];
  if (code) history.replaceState(null, "", "/");
  if (localStorage.token && !code) return;
  try {
    localStorage.token = (await call("/sign-in", { code: code ?? "" })).token;
  } catch (error) {
    if (!localStorage.token) throw error; // otherwise the link was opened twice in one browser
  }
}

async function run() {
  await signIn();
  await poll();
  byId("signed-in").hidden = false;
  byId(state.question ? "question" : "task").focus();
  await act(followAddress);
  for (;;) {
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, state.is_busy ? BUSY_POLL_MS : IDLE_POLL_MS);
    });
    try {
      await poll();
    } catch (error) {
      if (error instanceof SignedOut) throw error;
      byId("problem").textContent = error.message;
    }
  }
}

if (localStorage.theme) root.dataset.theme = localStorage.theme;
run().catch((error) => {
  if (error instanceof SignedOut) localStorage.removeItem("token");
  byId("signed-in").hidden = true;
  byId("signed-out").hidden = false;
  byId("why-signed-out").textContent = error.message;
});
