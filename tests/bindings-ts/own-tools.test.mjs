// The calls for a program that connects to MCP servers itself.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PermissionDeniedError } from "shell-execute";
import { folderWith, openShell, policyFile, ROOT, readLog, runProgram } from "./support.mjs";

process.env.XDG_STATE_HOME = folderWith();

async function openAudited(t, config = {}) {
  const auditLog = join(folderWith(), "audit.jsonl");
  const { shell, cwd } = await openShell(t, {}, { auditLog, ...config });
  const logged = () =>
    readLog(auditLog).map(({ event, command, exitCode, reason }) =>
      [event, command, exitCode ?? reason ?? []].flat().join(" "),
    );
  return { shell, cwd, auditLog, logged };
}

const call = { server: "mail", tool: "send", arguments: { to: "me" } };
const never = () => assert.fail("the call was made");

for (const session of [undefined, "named"]) {
  test(`a tool call passes the rules, and is logged before and after (session: ${session})`, async (t) => {
    const policy = policyFile('rule = [{ effect = "forbid", action = "tool", arguments = { to = "all" } }]');
    const { shell, logged } = await openAudited(t, { policy, session });
    const given = structuredClone(call);
    const made = shell.authorizeToolCall(given, (authorized) => [authorized, logged()]);
    given.arguments.to = "all";
    assert.deepEqual(await made, [{ to: "me" }, ['tool tool("mail.send")']]);
    await assert.rejects(shell.authorizeToolCall(given, never), PermissionDeniedError);
    assert.deepEqual(await shell.authorizeToolCall(call, async () => ({ isError: true })), { isError: true });
    await assert.rejects(
      shell.authorizeToolCall(call, () => shell.run("true")),
      /the shell is busy/,
    );
    assert.deepEqual(
      logged().map((line) => line.replace(' tool("mail.send")', "")),
      ["tool", "end 0", "tool rule", "tool", "end 1", "tool", "end 1"],
    );
  });
}

test("an abort or close ends a tool call, which is logged as failed", async (t) => {
  const { shell, logged } = await openAudited(t);
  await assert.rejects(shell.authorizeToolCall(call, never, { signal: AbortSignal.abort() }), /aborted/);
  const abort = new AbortController();
  const endedBy = (end) => async (_, signal) => {
    end();
    await once(signal, "abort");
    throw new Error("ended");
  };
  await assert.rejects(
    shell.authorizeToolCall(
      call,
      endedBy(() => abort.abort()),
      { signal: abort.signal },
    ),
    /ended/,
  );
  await assert.rejects(
    shell.authorizeToolCall(
      call,
      endedBy(() => shell.close()),
    ),
    /ended/,
  );
  assert.deepEqual(
    logged().map((line) => line.replace(' tool("mail.send")', "")),
    ["tool declined", "tool", "end 1", "tool", "end 1"],
  );
});

test("wrong arguments and a log that cannot be written stop a call and a consent", async (t) => {
  const { shell, auditLog } = await openAudited(t, { approve: () => true });
  for (const wrong of [{ tool: "send" }, { ...call, arguments: [] }, { ...call, args: {} }])
    await assert.rejects(shell.authorizeToolCall(wrong, never), TypeError);
  const huge = { ...call, arguments: { text: "x".repeat(4 << 20) } };
  await assert.rejects(shell.authorizeToolCall(huge, never), /4 MiB at most/);
  const spoilLog = () => {
    fs.rmSync(auditLog);
    fs.mkdirSync(auditLog);
  };
  await assert.rejects(shell.authorizeToolCall(call, spoilLog), /ran, but its end is not in the audit log/);
  await assert.rejects(shell.authorizeToolCall(call, never), /the audit log cannot be written/);
  await assert.rejects(shell.requireConsent("yes"), /the audit log cannot be written/);
});

test("a tool call that is aborted just after it was allowed is not made", async (t) => {
  const { shell, auditLog, logged } = await openAudited(t);
  const controller = new AbortController();
  const calling = shell.authorizeToolCall(call, never, { signal: controller.signal });
  // This keeps the event loop from hearing that the call is allowed.
  const isAllowed = () => fs.existsSync(auditLog) && fs.readFileSync(auditLog, "utf8").includes("mail");
  for (const end = Date.now() + 60_000; !isAllowed() && Date.now() < end; ) await null;
  controller.abort();
  await assert.rejects(calling, PermissionDeniedError);
  assert.match(logged().at(-1), /^end tool.* 1$/);
});

test("stopping a session aborts its tool call", async (t) => {
  const { shell } = await openAudited(t, { session: "stopped" });
  let stopping;
  await shell.authorizeToolCall(call, (_, signal) => {
    stopping = runProgram(join(ROOT, "dist/native/shell-execute"), ["session", "stop", "stopped"]);
    return once(signal, "abort");
  });
  await stopping;
});

test("a consent needs a yes from approve, even where commands need none", async (t) => {
  const asking = await openAudited(t, { approve: ({ command }) => command === 'consent("this")' });
  await asking.shell.requireConsent("this");
  await assert.rejects(asking.shell.requireConsent("that"), PermissionDeniedError);
  assert.deepEqual(asking.logged(), [
    'start consent("this")',
    'end consent("this") 0',
    'refused consent("that") declined',
  ]);
  const { shell } = await openAudited(t, { requiresApproval: false });
  await assert.rejects(shell.requireConsent("this"), PermissionDeniedError);
});

test("a server's entry is resolved and checked as a brokered one is", async (t) => {
  const { shell, cwd } = await openAudited(t);
  const folder = folderWith();
  const mcpServers = {
    program: { command: "./start", args: ["${workspaceFolder}"], env: { A: "1" }, tools: ["a*"] },
    web: { serverUrl: "https://example.com/mcp", headers: { Key: "${UNSET_KEY:-none}" } },
    off: { command: "sh", enabled: false },
    planted: { command: join(cwd, "start") },
  };
  const resolve = (name) =>
    shell.resolveMcpServer(name, JSON.stringify({ mcpServers }), join(folder, "mcp.json"));
  const { env, ...program } = await resolve("program");
  const usual = { warnings: [], hiddenTools: [] };
  assert.deepEqual(program, {
    ...usual,
    command: `${folder}/./start`,
    args: [folder],
    cwd: folder,
    onlyTools: ["a*"],
  });
  assert.deepEqual([env.A, env.XDG_STATE_HOME, env.SHELL_EXECUTE_BROKERED], ["1", undefined, undefined]);
  assert.deepEqual(await resolve("web"), {
    ...usual,
    url: "https://example.com/mcp",
    headers: { Key: "none" },
  });
  assert.deepEqual([await resolve("off"), await resolve("missing")], [null, null]);
  await assert.rejects(resolve("planted"), /commands could change its command/);
});
