import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import {
  Executor,
  FileTooLargeError,
  NotFoundError,
  PermissionDeniedError,
  Shell,
  ShellError,
  shellExecuteHandler,
} from "shell-execute";
import { descendantsOf, folderWith, policyFile, ROOT, runProgram, until } from "./support.mjs";

process.env.XDG_STATE_HOME = folderWith();

async function openShell(t, config = {}, bind = {}) {
  const entries = [];
  const source = folderWith({ "a.txt": "one\n" });
  const binds = [{ source, destination: "/proj", ...bind }];
  const shell = await Shell.create({ binds, onAudit: (entry) => entries.push(entry), ...config });
  t.after(() => shell.close());
  return { shell, entries, source, names: () => fs.readdirSync(source).sort() };
}

const isSleeping = () => descendantsOf(process.pid).some(({ name }) => name === "sleep");

test("a job's output and the end of a cut stream have fields of their own", async (t) => {
  const { shell } = await openShell(t);
  await shell.run("{ until test -e go; do sleep 0.01; done; echo late; } &");
  const { stdout, jobOutput } = await shell.run("touch go; wait; echo own");
  assert.deepEqual([stdout, jobOutput], ["own\n", "late\n"]);
  const cut = await shell.run("seq 300000");
  assert.deepEqual([cut.truncated, cut.stdoutTail.slice(-7), cut.stderrTail], [true, "300000\n", undefined]);
});

test("close runs the EXIT trap, which is audited and can be undone", async (t) => {
  const cwd = folderWith({ "a.txt": "one\n" });
  const asked = [];
  const approve = ({ command }) => asked.push(command) > 0;
  const { shell, entries } = await openShell(t, { cwd, requiresApproval: true, approve });
  const line = "bye() { echo $? $word >a.txt; }; trap bye EXIT; word=bye; false";
  await shell.run(line);
  await Promise.all([shell.close(), shell.close()]);
  assert.equal(fs.readFileSync(join(cwd, "a.txt"), "utf8"), "1 bye\n");
  assert.deepEqual([asked, entries.map(({ command }) => command)], [[line], [line, "exit"]]);

  await (await openShell(t, { cwd })).shell.undo(entries[1].id);
  assert.equal(fs.readFileSync(join(cwd, "a.txt"), "utf8"), "one\n");
});

test("an EXIT trap that does not end is killed", async (t) => {
  const { shell, entries, names } = await openShell(t, { timeout: 600 });
  await shell.run("trap 'touch /proj/began; sleep 600' EXIT");
  await shell.close();
  assert.deepEqual([names(), entries.at(-1).timedOut, isSleeping()], [["a.txt", "began"], true, false]);
});

test("close runs no line if bash has no EXIT trap", async (t) => {
  for (const line of ["trap : INT", "trap : EXIT; trap - EXIT", "trap : EXIT; exit"]) {
    const { shell, entries } = await openShell(t);
    await shell.run(line);
    await shell.close();
    assert.equal(entries.length, 1, line);
  }
});

test("an EXIT trap is held to the rules as they stand at close", async (t) => {
  const rules = policyFile(`extends = "agent"
    [[rule]]
    id = "not-after-ls"
    effect = "forbid"
    action = "exec"
    program = "touch"
    after = { action = "exec", program = "ls" }`);
  for (const [line, made] of [
    ["pwd", ["a.txt", "bye"]],
    ["ls", ["a.txt"]],
  ]) {
    const { shell, names } = await openShell(t, { policy: rules });
    await shell.run(`trap 'touch /proj/bye' EXIT; ${line}`);
    await shell.close();
    assert.deepEqual(names(), made);
  }
});

test("calls run in the order made, on one bash", async (t) => {
  const { shell, source } = await openShell(t);
  const content = Buffer.from("two");
  const calls = [
    shell.run("pwd; sleep 0.05; cd /proj"),
    shell.setEnv("N", "'1'"),
    shell.writeFile("deep/b", content),
    shell.removeFile("a.txt"),
    shell.run("echo $N >> deep/b"),
    shell.listFiles("."),
    shell.listFiles("deep"),
    shell.getEnv("N"),
    shell.getEnv("UNSET"),
    shell.readFile("deep/b"),
  ];
  content.fill(0);
  const results = await Promise.all(calls);
  assert.deepEqual(results[0], {
    status: 0,
    stdout: "/home/lash\n",
    stderr: "",
    timedOut: false,
    truncated: false,
  });
  assert.deepEqual(results.slice(5), [
    [{ name: "deep", isDir: true }],
    [{ name: "b", isDir: false, size: 7 }],
    "'1'",
    null,
    Buffer.from("two'1'\n"),
  ]);
  assert.equal(fs.readFileSync(join(source, "deep/b"), "utf8"), "two'1'\n");
});

test("a timeout, an abort and a refusal resolve, and the state is kept", async (t) => {
  const { shell, entries, names } = await openShell(t);
  await shell.run("N=1");
  assert.equal((await shell.run("sleep 600", { timeout: 0.2 })).timedOut, true);
  const controller = new AbortController();
  const { signal } = controller;
  const calls = [shell.run("sleep 600", { signal }), shell.run("touch /proj/b", { signal })];
  await until(isSleeping);
  controller.abort();
  assert.deepEqual(
    (await Promise.all(calls)).map(({ status }) => status),
    [143, 126],
  );
  await assert.rejects(shell.writeFile("/proj/c", "", { signal }), PermissionDeniedError);
  assert.match((await shell.run("node -v")).stderr, /add "node" to additionalCommands/);
  for (const odd of ["\0", "\ud800"]) {
    assert.equal((await shell.run(`touch /proj/${odd}`)).refusal, "syntax");
    assert.equal(shell.check(`touch /proj/${odd}`).allowed, false);
    await assert.rejects(shell.writeFile(`/proj/${odd}`, ""), TypeError);
  }
  assert.equal((await shell.run("echo $N; cat", { stdin: "in" })).stdout, "1\nin");
  assert.deepEqual([entries.length, names()], [9, ["a.txt"]]);
});

test("file errors are typed", async (t) => {
  const { shell, source } = await openShell(t, { limits: { maxFileSize: 1024 } }, { readonly: true });
  fs.writeFileSync(join(source, "big"), Buffer.alloc(2000));
  fs.writeFileSync(join(source, "empty"), "");
  assert.equal((await shell.readFile("/proj/empty")).length, 0);
  for (const [method, path, Kind, code] of [
    ["readFile", "/proj/none", NotFoundError, "ENOENT"],
    ["removeFile", "/proj/a.txt", PermissionDeniedError, "EACCES"],
    ["readFile", "/proj/big", FileTooLargeError, "EFBIG"],
    ["readFile", "/proj", ShellError, "EOTHER"],
  ]) {
    const error = await shell[method](path).catch((thrown) => thrown);
    assert.ok(error instanceof ShellError && error instanceof Kind);
    assert.deepEqual([error.name, error.code, error.path], [Kind.name, code, path]);
  }
});

test("the config is a frozen view with no secret", async (t) => {
  const { shell, source } = await openShell(t, {
    configFile: policyFile('umask = "077"\n[env]\nA = "1"'),
    credentials: [{ url: "https://a.example/", token: "hush" }],
    allowedUrls: ["https://a.example/"],
    env: { B: "" },
    timeout: 12.5,
    limits: { maxOutput: 2048, maxFds: undefined },
  });
  const config = await shell.config();
  const { limits, ...rest } = config;
  assert.deepEqual(rest, {
    binds: [{ source, destination: "/proj", mode: "direct", readonly: false }],
    credentials: [
      {
        url: "https://a.example/",
        kind: "bearer",
        methods: [],
        param: null,
        envVar: null,
        fromLiteral: true,
      },
    ],
    allowedUrls: ["https://a.example/"],
    env: { A: "1", B: "" },
    umask: 0o77,
    timeout: 12.5,
  });
  assert.deepEqual([limits.maxOutput, limits.maxFds], [2048, 128]);
  assert.ok([config, config.env, config.binds[0], config.credentials[0].methods].every(Object.isFrozen));
});

test("a wrong config names its cause", async () => {
  for (const [config, words] of [
    ...[0, -1, Number.NaN, Infinity].map((timeout) => [
      { timeout },
      /timeout must be a positive, finite number/,
    ]),
    [{ credentials: [{ url: "https://a.example/" }] }, /exactly one/],
    [{ credentials: [{ url: "https://a.example/", token: "hush\0" }] }, /surrogate$/],
    [{ binds: [{ source: "/no/such", destination: "/proj" }] }, /bind source not found/],
    [{ binds: [{ source: "." }] }, /binds\[0\].destination/],
    [{ timeoutMs: 1 }, /unknown key "timeoutMs"/],
    [{ additionalCommands: ["rm"] }, { code: "ERR_SHELL_POLICY" }],
  ]) {
    await assert.rejects(Shell.create(config), words);
  }
  assert.throws(() => new Shell(), /Shell.create/);
});

test("a callback may look at its shell, and a call that would wait for ever is rejected", async (t) => {
  const seen = [];
  const look = async () => {
    seen.push([
      (await shell.diff()).added.length,
      await shell.getEnv("N").catch(({ message }) => /busy/.test(message)),
    ]);
    return true;
  };
  const { shell } = await openShell(t, { approve: look }, { mode: "copy" });
  assert.equal((await shell.run("touch /proj/b; echo", { onOutput: look })).status, 0);
  assert.deepEqual(seen, [
    [0, true],
    [1, true],
  ]);
});

test("an approve that throws declines", async (t) => {
  const { shell, names } = await openShell(t, { approve: () => assert.fail("a bug") });
  const { refusal, stderr } = await shell.run("touch /proj/b");
  assert.deepEqual([refusal, names()], ["declined", ["a.txt"]]);
  assert.match(stderr, /approve threw: a bug/);
});

test("a question has the current folder and the rule that demands it", async (t) => {
  const asked = [];
  const policy = policyFile(
    '[[rule]]\nid = "r"\neffect = "ask"\naction = "exec"\nprogram = "wc"\nreason = "why"\n',
  );
  const { shell, entries } = await openShell(t, { policy, approve: (request) => asked.push(request) > 0 });
  await shell.run("cd /proj");
  await shell.run("wc a.txt");
  assert.deepEqual(
    asked.map(({ id, cwd, rule, reason }) => [id, cwd, rule, reason?.includes("why")]),
    [
      [entries[0].id, "/home/lash", undefined, undefined],
      [entries[1].id, "/proj", "r", true],
    ],
  );
});

test("a copy is reviewed and applied", async (t) => {
  const { shell, names, entries } = await openShell(t, {}, { mode: "copy" });
  shell.run("cd /proj; touch b c d e");
  assert.deepEqual([(await shell.diff()).added.length, names()], [4, ["a.txt"]]);
  assert.deepEqual(await shell.apply(["/proj/b"]), { applied: ["/proj/b"], skipped: [] });
  await shell.discard(["/proj/c"]);
  assert.deepEqual(
    entries.slice(1).map(({ command }) => command),
    ['apply(["/proj/b"])', 'discard(["/proj/c"])'],
  );
  const reviewed = await shell.diff();
  await shell.run("echo unseen > d");
  const { skipped } = await shell.apply(undefined, { reviewed });
  assert.deepEqual(
    skipped.map(({ path, reason }) => [path, reason]),
    [["/proj/d", "stale"]],
  );
  assert.deepEqual(names(), ["a.txt", "b", "e"]);
  await assert.rejects(shell.apply("/proj/d"), TypeError);
});

test("executors and handlers have their copies too, and none is dropped in silence", async () => {
  const cwd = folderWith();
  const executor = await Executor.create({ cwd, copyWorkspace: true });
  const handler = shellExecuteHandler({ cwd, copyWorkspace: true });
  await Promise.all([executor.run("touch a"), handler({ command: "touch b" })]);
  assert.deepEqual([fs.readdirSync(cwd), (await executor.diff()).added], [[], [join(cwd, "a")]]);
  await executor.apply();
  await handler.apply();
  await Promise.all([executor[Symbol.asyncDispose](), handler.close()]);
  const code = `new (require("shell-execute").Executor)({ cwd: process.argv[1], copyWorkspace: true }).run("touch c")`;
  assert.match(
    (await runProgram(process.execPath, ["-e", code, cwd], { cwd: ROOT })).stderr,
    /changes are dropped/,
  );
  assert.deepEqual(fs.readdirSync(cwd).sort(), ["a", "b"]);
});

test("a closed shell's unapplied work is kept as a session", async (t) => {
  const { shell, source, names } = await openShell(t, {}, { mode: "copy" });
  const sessions = join(process.env.XDG_STATE_HOME, "shell-execute/sessions");
  await shell.run("touch /proj/kept");
  await shell.close();
  const session = fs
    .readdirSync(sessions)
    .find(
      (name) =>
        name[0] !== "." && fs.readFileSync(join(sessions, name, "session.json"), "utf8").includes(source),
    );
  const resumed = await Shell.create({ session, binds: [{ source, destination: "/proj", mode: "copy" }] });
  t.after(() => resumed.close());
  await resumed.apply();
  assert.deepEqual(names(), ["a.txt", "kept"]);
});

test("names that are not UTF-8 pass a review", async (t) => {
  const { shell, source } = await openShell(t, {}, { mode: "copy" });
  await shell.run("cd /proj; touch $'b\\xe9' $'c\\xe8' $'c\\xe9'");
  const reviewed = await shell.diff();
  assert.deepEqual((await shell.apply([reviewed.added[0]], { reviewed })).applied, [reviewed.added[0]]);
  assert.deepEqual((await shell.apply(undefined, { reviewed })).skipped, []);
  assert.deepEqual(fs.readdirSync(source, "latin1").sort(), ["a.txt", "b\xe9", "c\xe8", "c\xe9"]);
});

test("a named shell is kept, and has one user", async () => {
  const first = await Shell.create({ session: "job", idleTimeout: 600 });
  await first.setEnv("STEP", "2");
  await assert.rejects(Shell.create({ session: "job" }), { code: "ERR_SHELL_BUSY" });
  await first.close();
  const second = await Shell.create({ session: "job" });
  assert.equal(await second.getEnv("STEP"), "2");
  await second.close();
});

test("close ends what runs and what waits, and leaves nothing", async (t) => {
  const { shell, names } = await openShell(t);
  const calls = Promise.allSettled([
    shell.run("sleep 600"),
    shell.run("touch /proj/b"),
    shell.setEnv("N", "1"),
  ]);
  await until(isSleeping);
  await shell[Symbol.asyncDispose]();
  const [killed, declined, unset] = await calls;
  assert.deepEqual([killed.value.status, declined.value.refusal], [143, "declined"]);
  assert.match(unset.reason.message, /closed/);
  assert.deepEqual([names(), descendantsOf(process.pid)], [["a.txt"], []]);
  await assert.rejects(shell.run("ls"), /the shell is closed/);
});

test("a dropped shell is collected", async () => {
  const code = `const { Shell } = await import("shell-execute");
    const { readFileSync, readdirSync } = await import("node:fs");
    const children = () => readdirSync("/proc/self/task").some((task) => {
      try { return readFileSync("/proc/self/task/" + task + "/children", "utf8") !== ""; } catch { return true; }
    });
    await Shell.create({ approve: () => true }).then((shell) => shell.run("sleep 600 &"));
    console.log(children());
    for (; children(); gc()) await new Promise((resolve) => setTimeout(resolve, 10));`;
  const words = ["--expose-gc", "--input-type=module", "-e", code];
  assert.equal((await runProgram(process.execPath, words, { cwd: ROOT, timeout: 60_000 })).stdout, "true\n");
});

test("a shell's first jail protects the caller's own state folder, not the process's", async () => {
  const cwd = folderWith();
  // A worker has an environment of its own.
  const worker = new Worker(
    `const { parentPort, workerData } = require("node:worker_threads");
     require(workerData.entry).Shell.create({ cwd: workerData.cwd }).then(async (shell) => {
       const statuses = [];
       for (const path of ["other", "state/shell-execute/approvals.jsonl"])
         statuses.push((await shell.run("mkdir -p state/shell-execute; touch " + path)).status);
       await shell.close();
       parentPort.postMessage(statuses);
     });`,
    {
      eval: true,
      env: { ...process.env, XDG_STATE_HOME: join(cwd, "state") },
      workerData: { cwd, entry: join(ROOT, "dist") },
    },
  );
  assert.deepEqual(await once(worker, "message"), [[0, 1]]);
  assert.deepEqual(fs.readdirSync(join(cwd, "state/shell-execute")).sort(), ["changes.lock", "journal"]);
});
