import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { shellExecuteHandler } from "shell-execute";
import { folderWith, open, readLog, until } from "./support.mjs";

test("the handler runs ordinary shell in a workspace that it keeps", async (t) => {
  const handler = shellExecuteHandler();
  t.after(handler.close);
  await handler({ command: "printf 'b\\na\\n' > f" });
  const { durationMs, id, ...rest } = await handler({
    command: "for x in $(sort f); do echo $x; done; echo e >&2; exit 3",
  });
  assert.deepEqual(rest, {
    executed: true,
    exitCode: 3,
    output: "a\nb\n",
    stderr: "e\n",
    truncated: false,
    stderrTruncated: false,
    timedOut: false,
    isolation: "jail",
    changes: { added: [], changed: [], deleted: [] },
  });
  assert.ok(durationMs > 0);
  assert.match(id, /^[0-9a-f]{16}$/);
});

test("a command sees its workspace and no other folder of the host", async (t) => {
  const other = folderWith({ "a.txt": "other" });
  assert.equal((await open(t, { cwd: other }).executor.run(`cat ${other}/a.txt`)).output, "other");
  assert.match((await open(t).executor.run(`cat ${other}/a.txt`)).stderr, /No such file/);
});

test("a refusal names its fix, and check agrees without running or auditing", async (t) => {
  const { executor, entries, has } = open(t);
  const result = await executor.run("touch f; node -v");
  assert.deepEqual(Object.keys(result), ["executed", "error", "refusal"]);
  assert.equal(result.refusal.fix, 'add "node" to additionalCommands');
  assert.deepEqual(executor.check("touch f; node -v"), {
    allowed: false,
    programs: ["touch", "node"],
    refusal: result.refusal,
  });
  assert.deepEqual(executor.check("touch f"), { allowed: true, programs: ["touch"] });
  assert.equal(has("f"), false);
  assert.equal(entries.length, 1);
});

test("what is not a command is refused and audited", async (t) => {
  const auditLog = join(folderWith(), "audit.jsonl");
  const { executor, entries, has } = open(t, { auditLog });
  const cases = [
    [undefined, "empty"],
    [42, "empty"],
    [Symbol("s"), "empty"],
    [{ toString: () => "touch f" }, "empty"],
    [" \n", "empty"],
    ["touch f\0; rm x", "syntax"],
    ["touch f \ud800", "syntax"],
    [`touch f ${"x".repeat(3_000_000)}`, "too-long"],
  ];
  for (const [command, code] of cases) {
    assert.equal((await executor.run(command)).refusal.code, code);
    assert.equal(executor.check(command).refusal.code, code);
  }
  assert.deepEqual(
    entries.map(({ reason }) => reason),
    cases.map(([, code]) => code),
  );
  assert.deepEqual(
    readLog(auditLog).map(({ prev, ...entry }) => entry),
    entries,
  );
  assert.equal(has("f"), false);
  assert.equal((await executor.run("echo 😀")).output, "😀\n");
});

test("onAudit comes once, before the promise settles, and its faults break nothing", async (t) => {
  for (const fail of [() => assert.fail("thrown"), () => Promise.reject(new Error("rejected"))]) {
    const entries = [];
    const { executor } = open(t, { onAudit: (entry) => entries.push(entry) && fail() });
    assert.equal((await executor.run("false")).exitCode, 1);
    assert.deepEqual(
      entries.map(({ event, exitCode }) => [event, exitCode]),
      [["end", 1]],
    );
  }
});

test("nothing runs if the audit log cannot be written", async (t) => {
  const { executor, entries, has } = open(t, { auditLog: folderWith() });
  assert.equal((await executor.run("touch f")).refusal.code, "unavailable");
  assert.equal(has("f"), false);
  assert.equal(entries.length, 1);
});

test("stdin takes text and bytes, and is otherwise empty", async (t) => {
  const { executor } = open(t);
  assert.equal((await executor.run("cat")).output, "");
  assert.equal((await executor.run("cat", { stdin: "é\0!" })).output, "é\0!");
  const stdin = new Uint8Array([1, 255, 0, 2]).subarray(1, 3);
  assert.equal((await executor.run("od -An -tx1", { stdin })).output, " ff 00\n");
  assert.equal((await executor.run("wc -c", { stdin: Buffer.alloc(5_000_000) })).output, "5000000\n");
});

test("output is cut at code points, and fullOutput is bounded", async (t) => {
  const { executor } = open(t, { maxOutputChars: 3 });
  const cut = await executor.run("printf 😀😀😀😀");
  assert.deepEqual([cut.output, cut.truncated, cut.fullOutput], ["😀😀😀", true, "😀😀😀😀"]);
  const flood = await executor.run("yes | head -c 20000000");
  assert.deepEqual([flood.fullOutput.length, flood.stderr], [2 ** 20, ""]);
});

test("a timeout keeps the output so far", async (t) => {
  const { executor } = open(t, { timeoutMs: 100 });
  assert.equal((await executor.run("sleep 600")).timedOut, true);
  let result;
  for (let timeoutMs = 750.5; !result?.output && timeoutMs < 30_000; timeoutMs *= 2)
    result = await executor.run("sleep 0.2; echo early; sleep 600", { timeoutMs });
  assert.deepEqual([result.timedOut, result.exitCode, result.output], [true, 124, "early\n"]);
});

test("an abort kills a running command, and keeps a later one from starting", async (t) => {
  const { executor, entries, has } = open(t);
  const controller = new AbortController();
  const options = { signal: controller.signal, onOutput: () => controller.abort() };
  const killed = await executor.run("echo up; sleep 600", options);
  assert.deepEqual([killed.output, killed.signal, killed.exitCode], ["up\n", "SIGTERM", 143]);
  assert.equal((await executor.run("touch f", options)).refusal.code, "declined");
  assert.equal(has("f"), false);
  assert.deepEqual(
    entries.map(({ event }) => event),
    ["end", "refused"],
  );
});

test("onOutput gets whole characters of both streams, past the limit", async (t) => {
  const { executor } = open(t, { maxOutputChars: 1 });
  const seen = { stdout: "", stderr: "" };
  const onOutput = (text, stream) => {
    seen[stream] += text;
    throw new Error("ignored");
  };
  await executor.run("printf 'a\\xf0\\x9f'; printf e >&2; sleep 0.1; printf '\\x98\\x80b\\xf0'", {
    onOutput,
  });
  assert.deepEqual(seen, { stdout: "a😀b\ufffd", stderr: "e" });
});

test("a slow onOutput holds the command back, and loses nothing", async (t) => {
  const { executor, has } = open(t);
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  let bytes = 0;
  const running = executor.run("head -c 30000000 /dev/zero; touch done", {
    onOutput: (text) => {
      bytes += text.length;
      return released;
    },
  });
  await until(() => bytes > 0);
  await sleep(300);
  assert.ok(bytes <= 2 ** 20 && !has("done"));
  release();
  await running;
  assert.deepEqual([bytes, has("done")], [30_000_000, true]);
});

test("an onOutput that never settles does not outlast the timeout", async (t) => {
  const result = await open(t).executor.run("yes", { timeoutMs: 200, onOutput: () => new Promise(() => {}) });
  assert.equal(result.timedOut, true);
});

test("output that is taken late does not answer a question", async (t) => {
  const answers = [];
  let limit = 250;
  const approve = async ({ rule }) => {
    if (!rule) return true;
    answers.push(answers.length === 0);
    // The first answer outlasts the time limit, whose clock stands still.
    await sleep(answers.length === 1 ? limit + 100 : 100);
    return answers.at(-1);
  };
  const { executor, has } = open(t, { policy: "dev", approve });
  const onOutput = () => {};
  // On a busy machine, the command may not get as far as the second question.
  while (answers.length < 2 && limit < 30_000) {
    answers.length = 0;
    limit *= 2;
    await executor.run(`echo early; echo ${limit} > .envrc; echo late; sleep 0.05; echo b > .mcp.json`, {
      timeoutMs: limit,
      onOutput,
    });
  }
  assert.deepEqual([answers, has(".envrc"), has(".mcp.json")], [[true, false], true, false]);
});

test("callbacks keep the caller's async context", async (t) => {
  const storage = new AsyncLocalStorage();
  const seen = [];
  const note = () => seen.push(storage.getStore()) > 0;
  const { executor } = open(t, { approve: note, onAudit: note });
  await storage.run("mine", () => executor.run("echo hi", { onOutput: note }));
  assert.deepEqual(seen, ["mine", "mine", "mine"]);
});

test("64 commands run at once, and leave libuv's pool free", async (t) => {
  const { executor } = open(t);
  const command = (n) => `touch up${n}; until test -e go; do sleep 0.3; done; echo ${n}`;
  const all = Array.from({ length: 64 }, (_, n) => executor.run(command(n)));
  await until(() => fs.readdirSync(executor.cwd).length === 64);
  await fs.promises.writeFile(join(executor.cwd, "go"), "");
  for (const [n, result] of (await Promise.all(all)).entries()) assert.equal(result.output, `${n}\n`);
});

test("commands past the limit queue in order, and an aborted one leaves at once", async (t) => {
  t.mock.method(process, "emitWarning");
  const auditLog = join(folderWith(), "audit.jsonl");
  const { executor, has } = open(t, { concurrency: 1, auditLog });
  const first = executor.run("until test -e go; do sleep 0.05; done; echo 0 > order");
  const controller = new AbortController();
  const aborted = Array.from({ length: 200 }, () =>
    executor.run("touch never", { signal: controller.signal }),
  );
  const stdin = Buffer.from("1\n");
  const queued = [executor.run("cat >> order", { stdin }), executor.run("echo 2 >> order; cat order")];
  stdin.fill(0);
  controller.abort();
  for (const result of await Promise.all(aborted)) assert.match(result.error, /aborted/);
  assert.equal(readLog(auditLog).filter(({ reason }) => reason === "declined").length, 200);

  fs.writeFileSync(join(executor.cwd, "go"), "");
  assert.equal((await Promise.all([first, ...queued])).at(-1).output, "0\n1\n2\n");
  assert.equal(has("never"), false);
  assert.equal(process.emitWarning.mock.callCount(), 0);
});
