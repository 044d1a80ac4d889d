// Run as `npm run test:docker`, which starts a daemon for it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Effect } from "effect";
import * as dropIn from "shell-execute/reactive-agents";
import { folderWith, open, policyFile, ROOT, runProgram, until } from "./support.mjs";

assert.match(process.env.DOCKER_HOST ?? "", /\/dockerd-\w+\/socket$/, "this is not the tests' own daemon");

const { RUNNER_IMAGES } = dropIn;
const ESCALATING = { policy: "ci", dockerEscalation: { enabled: true } };
const docker = (...args) => execFileSync("docker", args, { encoding: "utf8" }).trim();
const containers = (...filter) => docker("ps", "--quiet", ...filter).match(/\w+/g) ?? [];

/** Waits until the container that was `used` is gone, and one other runs. */
async function onlySpare(used) {
  let running = [];
  await until(() => {
    running = containers();
    return running.length === 1 && running[0] !== used && containers("--all").join() === running[0];
  });
  return running[0];
}

function handlerFor(t, config) {
  const entries = [];
  const handler = dropIn.shellExecuteHandler({ onAudit: (entry) => entries.push(entry), ...config });
  t.after(handler.close);
  return { entries, run: (command) => Effect.runPromise(handler({ command })) };
}

test("a spare is used once, carries nothing over, and goes on close", async (t) => {
  const { executor, entries } = open(t, ESCALATING);
  const line = `python3 -c 'import os; print(os.uname().nodename, os.listdir("/tmp")); open("/tmp/left", "w")'`;
  const first = await executor.run(line);
  assert.deepEqual(
    [first.isolation, first.image, entries[0].image],
    ["docker", RUNNER_IMAGES.python, first.image],
  );
  let [spare] = first.output.split(" ");
  for (const tail of ["", " | cat"]) {
    spare = await onlySpare(spare);
    assert.equal((await executor.run(line + tail)).output, `${spare} []\n`);
  }
  docker("kill", await onlySpare(spare));
  await until(() => containers().length === 0);
  assert.equal((await executor.run(line)).exitCode, 0);
  await executor.close();
  assert.deepEqual(containers("--all"), []);
});

test("a spare does not keep the view of a protected file that the host has replaced", async (t) => {
  const cwd = folderWith({ kept: "old", free: "" });
  await runProgram("chown", ["-R", "4321", cwd]);
  const policy = policyFile('extends = "ci"\nworkspace.protect = ["kept"]\ndocker.workspace = "rw"');
  const { executor } = open(t, { ...ESCALATING, cwd, policy });
  const line = `python3 -c 'import os; print(open("kept").read(), *(os.access(f, os.W_OK) for f in ("kept", "free")))'`;
  assert.equal((await executor.run(line)).output, "old False True\n");
  await onlySpare((await executor.run("python3 -c 'import os; print(os.uname().nodename)'")).output.trim());
  fs.writeFileSync(join(cwd, "new"), "new", { mode: 0o666 });
  fs.chownSync(join(cwd, "new"), 4321, 0);
  fs.renameSync(join(cwd, "new"), join(cwd, "kept"));
  assert.equal((await executor.run(line)).output, "new False True\n");
});

test("input, streamed output, an abort and calls side by side", async (t) => {
  const { executor } = open(t, ESCALATING);
  const echoes = ["a", "b", "c"].map((stdin) => executor.run("node -p 'fs.readFileSync(0) + 1'", { stdin }));
  assert.deepEqual(
    (await Promise.all(echoes)).map(({ output }) => output),
    ["a1\n", "b1\n", "c1\n"],
  );
  const abort = new AbortController();
  const options = { signal: abort.signal, onOutput: () => abort.abort() };
  const aborted = await executor.run("node -e 'console.log(1); for (;;);'", options);
  assert.deepEqual([aborted.signal, aborted.output], ["SIGTERM", "1\n"]);
});

for (const ending of ["exit", "SIGKILL"]) {
  test(`a spare does not outlive the process: ${ending}`, async () => {
    const code = `const executor = new (require("shell-execute").Executor)(${JSON.stringify(ESCALATING)});
      executor.run("node -p 'os.hostname()'").then(({ output }) => console.log(output));
      process.stdin.on("end", () => executor.cwd).resume();`;
    const child = spawn(process.execPath, ["-e", code], { cwd: ROOT });
    await onlySpare(String(await once(child.stdout, "data")).trim());
    if (ending === "exit") child.stdin.end();
    else child.kill(ending);
    await once(child, "exit");
    await until(() => containers("--all").length === 0);
  });
}

test("the drop-in gives Reactive Agents' Docker shapes and reasons", async (t) => {
  const config = { ...dropIn.DEFAULT_DOCKER_CONFIG, memoryMb: 64 };
  const options = { ...ESCALATING, dockerEscalation: { enabled: true, config } };
  const { run, entries } = handlerFor(t, options);
  const common = { stderr: "", truncated: false, image: RUNNER_IMAGES.python, dockerEscalated: true };
  assert.deepEqual(await run("python3 -c 'print(\" a \")'"), {
    executed: true,
    output: "a",
    exitCode: 0,
    ...common,
  });
  const { error, ...failed } = await run("python3 -c 'exit(3)'");
  assert.deepEqual(failed, { executed: false, output: "(no output)", exitCode: 3, ...common });
  assert.match(error, /exited with code 3/);
  assert.match(
    (await run("python3 -c 'b\"x\" * (99 << 20)'")).hints[0],
    /out of memory at its limit of 64 MiB/,
  );
  const late = await handlerFor(t, { ...options, timeoutMs: 2000 }).run("python3 -c 'while True: pass'");
  assert.deepEqual([late.executed, late.exitCode, late.image], [false, 1, "unknown"]);
  assert.match(late.error, /Docker.*timed out/);
  assert.equal((await run("echo jail")).output, "jail\n");

  const sandboxed = handlerFor(t, { sandbox: "docker" });
  const { output, dockerSandboxed } = await sandboxed.run("pwd");
  assert.deepEqual([output, dockerSandboxed], ["/work", true]);
  assert.deepEqual(
    [entries[0], entries.at(-1), sandboxed.entries[0]].map(({ allowed, reason, exitCode }) => [
      allowed,
      reason,
      exitCode,
    ]),
    [
      [true, "docker-escalated", undefined],
      [true, undefined, 0],
      [true, "docker-sandbox", undefined],
    ],
  );
});

test("a named image is honoured, and one that cannot start fails closed", async (t) => {
  const config = { image: RUNNER_IMAGES.node };
  const { run } = handlerFor(t, { ...ESCALATING, dockerEscalation: { enabled: true, config } });
  const { executed, exitCode, image, error } = await run("python3 -c pass");
  assert.deepEqual([executed, exitCode, image], [false, 1, "unknown"]);
  assert.match(error, /Docker is not available.*node:22/);
});

test("the exported seccomp profile runs the interpreters, and is stricter than Docker's", async (t) => {
  const line = `node -p 1; python3 -c 'import ctypes as c; l = c.CDLL(None, use_errno=True); l.mq_unlink(b"/x"); print(c.get_errno())'`;
  const policy = policyFile(`extends = "ci"\ndocker.seccomp_profile = "${dropIn.SECCOMP_PROFILE_PATH}"`);
  assert.equal((await open(t, ESCALATING).executor.run(line)).output, "1\n2\n");
  assert.match((await open(t, { ...ESCALATING, policy }).executor.run(line)).output, /^1\n(13|38)\n$/);
});

test("makeDockerSandbox runs code and builds images", async (t) => {
  const sandbox = dropIn.makeDockerSandbox({ maxOutputChars: 4 });
  const { durationMs, outputTail, ...result } = await Effect.runPromise(
    sandbox.execute("print('abcdef')", "python"),
  );
  assert.equal(outputTail, "def\n");
  assert.deepEqual(result, {
    output: "abcd",
    stderr: "",
    exitCode: 0,
    truncated: true,
    image: RUNNER_IMAGES.python,
  });
  assert.equal((await Effect.runPromise(sandbox.executeShell("echo $((6 * 7))", {}))).output, "42");
  const failure = (effect) => Effect.runPromise(Effect.flip(effect)).then(({ _tag }) => _tag);
  assert.equal(await failure(sandbox.execute("for (;;);", "node", { timeoutMs: 300 })), "ToolTimeoutError");
  assert.equal(await failure(sandbox.execute("1", "cobol")), "ToolExecutionError");

  assert.equal(await Effect.runPromise(sandbox.available()), true);
  // Of the test images, only that of bun has the `rm` that a build uses.
  t.after(() => docker("rmi", dropIn.SANDBOX_IMAGES.bun));
  assert.deepEqual(await Effect.runPromise(sandbox.buildImages()), { bun: true, node: false, python: false });
  const { bun, node } = await Effect.runPromise(sandbox.imageStatus());
  assert.deepEqual(
    [bun, node],
    [
      { hardened: true, fallback: true },
      { hardened: false, fallback: true },
    ],
  );
});
