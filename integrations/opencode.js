// Kept current by `cortex init`. Delete this line to keep your own edits.
// Passes opencode's events to `cortex hook opencode`, and gives the model what that answers.
import { execFile } from "node:child_process";

const PROGRAM = "cortex";
const TOOLS = ["read", "edit", "write", "multiedit", "apply_patch", "bash"];

export const Cortex = async ({ directory }) => {
  const parents = new Map(); // of subagents' sessions
  const briefed = new Set();
  const compacted = new Set();

  // opencode sets a plugin no time limit, and an error would fail the turn.
  const send = (name, session, fields = {}) =>
    new Promise((resolve) => {
      const who = parents.has(session) ? { session_id: parents.get(session), agent_id: session } : { session_id: session };
      const child = execFile(PROGRAM, ["hook", "opencode"], { timeout: 10_000 }, (_, stdout) => resolve(stdout));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ hook_event_name: name, cwd: directory, ...who, ...fields }));
    })
      .then((stdout) => JSON.parse(stdout).hookSpecificOutput.additionalContext)
      .catch(() => "");

  const briefing = async (session) => {
    if (compacted.delete(session)) return send("SessionStart", session, { source: "compact" });
    if (briefed.has(session)) return "";
    briefed.add(session);
    return send(parents.has(session) ? "SubagentStart" : "SessionStart", session);
  };

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const prompt = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text).join("\n");
      const text = [await briefing(sessionID), await send("UserPromptSubmit", sessionID, { prompt })].join("\n").trim();
      // Parts are shown in the order of their ids.
      const id = `${parts.at(-1)?.id ?? "prt_" + message.id}cortex`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool.startsWith("cortex_")) await send("PreToolUse", sessionID, { tool_name: tool, tool_input: args });
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool) || !result) return;
      const call = { tool_name: tool, tool_input: args };
      const text = [await briefing(sessionID), await send("PostToolUse", sessionID, call)].join("\n").trim();
      if (text) result.output += `\n\n${text}`;
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      if (!parents.has(sessionID)) await send("PreCompact", sessionID);
    },
    event: async ({ event: { type, properties } }) => {
      const session = properties?.sessionID;
      if (type === "session.created" && properties.info?.parentID) parents.set(properties.info.id, properties.info.parentID);
      if (type === "session.compacted") compacted.add(session);
      if (type === "session.idle" && !parents.has(session)) await send("Stop", session);
    },
    dispose: async () => {
      await Promise.all([...briefed].filter((id) => !parents.has(id)).map((id) => send("SessionEnd", id)));
    },
  };
};
