import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  ACCEPT,
  CONFIRM,
  guardedSite,
  hasProcess,
  hostTest,
  SERVE,
  sleeper,
  textOf,
  until,
} from "./support.mjs";

const ASKS_FOR_TOUCH =
  '[[rule]]\neffect = "ask"\naction = "exec"\nprogram = "touch"\nreason = "mind the files"\n';

hostTest("a person sees the escaped command, and their answer decides", async (host) => {
  const messages = [];
  let reply;
  const { sh, call } = await host.connect(["mcp"], ({ message }) => {
    messages.push(message);
    if (reply instanceof Error) throw reply;
    return reply;
  });
  for (reply of [{ action: "decline" }, { action: "cancel" }, new Error("no screen")]) {
    assert.equal((await sh("touch x")).refusal.code, "declined");
    assert.equal((await call("write_file", { file_path: "x", content: "" })).isError, true);
  }
  assert.ok(!host.has("x"));

  reply = ACCEPT;
  assert.equal((await sh("touch x\necho '\x1b[2K\u202e'")).exitCode, 0);
  assert.ok(host.has("x"));
  assert.match(messages.at(-1), /^ {2}1 \| touch x\n {2}2 \| echo '\\x1b\[2K\\u\{202e\}'$/m);

  reply = { action: "accept", content: { always: true } };
  await sh("ls");
  messages.length = 0;
  await sh("ls");
  await sh("rm x");
  assert.deepEqual(messages, []);
  const ends = host.audit().filter((entry) => entry.event === "end");
  assert.deepEqual(
    ends.map((entry) => entry.approval),
    ["once", "always", "saved"],
  );
});

hostTest("a client that cannot ask is refused at once, and --yes does not answer a rule", async (host) => {
  const { call } = await host.connect(["mcp"]);
  assert.match(textOf(await call("shell", { command: "touch x" })), /cannot ask.*--yes/);
  const { sh } = await host.connect([...SERVE, "--policy", host.policy(ASKS_FOR_TOUCH)]);
  assert.match((await sh("touch x")).error, /mind the files.*a person has to answer/);
  assert.ok(!host.has("x"));
});

hostTest("a question that nobody answers is declined and withdrawn", async (host) => {
  let withdrawn = false;
  const { sh } = await host.connect(["mcp", "--approval-timeout", "0.2"], async (_, signal) => {
    if (!signal.aborted) await once(signal, "abort");
    withdrawn = true;
    return ACCEPT;
  });
  assert.match((await sh("touch x")).error, /nobody answered in 0.2 s/);
  await until(() => withdrawn);
  assert.ok(!host.has("x"));
});

hostTest("other commands run while one awaits approval, but cannot change what it means", async (host) => {
  let meanwhile;
  const { sh } = await host.connect([...SERVE, "--policy", host.policy(ASKS_FOR_TOUCH)], async () => {
    assert.equal((await sh(meanwhile)).exitCode, 0);
    return CONFIRM;
  });
  meanwhile = "echo first > log";
  assert.equal((await sh("touch x; cat log")).output, "first\n");
  meanwhile = "cat() { echo other; }";
  assert.match((await sh("touch y; cat log")).error, /functions or traps changed/);
  meanwhile = "mkdir d; cd d";
  assert.match((await sh("touch y")).error, /folder, functions or traps changed/);
  assert.deepEqual([host.has("x"), host.has("y"), host.has("d/y")], [true, false, false]);
});

hostTest("a rule's question needs a person, whatever was saved before it applied", async (host) => {
  const policy = host.policy(`${ASKS_FOR_TOUCH}after = { action = "exec", program = "cat" }\n`);
  const required = [];
  let content = { always: true };
  const { sh } = await host.connect(["mcp", "--policy", policy], ({ requestedSchema }) => {
    required.push(requestedSchema.required);
    return { action: "accept", content };
  });
  for (const command of ["touch x", "touch x", "cat x"]) assert.equal((await sh(command)).exitCode, 0);
  content = { run: false };
  assert.equal((await sh("touch x")).refusal.code, "declined");
  content = { run: true };
  assert.equal((await sh("touch x")).exitCode, 0);
  assert.deepEqual(required, [undefined, undefined, ["run"], ["run"]]);
});

hostTest("a yes that comes after the command's time limit sends nothing", async (host) => {
  const { url, seen, args } = await guardedSite(host);
  let asked = 0;
  const { sh } = await host.connect(args, async () => {
    // The second yes waits until the time limit has ended curl.
    if (++asked > 1) await until(() => !hasProcess("curl", "-s", url));
    return CONFIRM;
  });
  assert.equal((await sh(`curl -s ${url}`)).output, "hello");
  let late;
  // On a busy machine, curl may not get as far as the question.
  for (let limit = 300; asked === 1; limit *= 2) late = await sh(`curl -s ${url}`, { timeout_ms: limit });
  assert.equal(late.timedOut, true);
  assert.match(late.hints.join("\n"), /after the time limit/);
  assert.equal(seen.length, 1);
});

hostTest("the time limit holds during a question that a line raises at once", async (host) => {
  const { url } = await guardedSite(host);
  const { port } = new URL(url);
  const policy = host.policy(`[[rule]]\neffect = "ask"\naction = "http"\nurl = "tcp://127.0.0.1:${port}"\n`);
  const { command, gone } = sleeper();
  let asked = 0;
  let ended = 0;
  const { sh } = await host.connect(
    [...SERVE, "--policy", policy, "--allow-tcp", `127.0.0.1:${port}`],
    async () => {
      asked++;
      await sleep(300);
      await gone();
      ended++;
      return { action: "decline" };
    },
  );
  // Bash connects by itself, so once the gateway runs, the question comes within a millisecond or two.
  for (let limit = 100; asked < 3; limit += 100)
    assert.ok((await sh(`: <>/dev/tcp/127.0.0.1/${port}; ${command}`, { timeout_ms: limit })).timedOut);
  assert.equal(ended, asked);
});

hostTest("an always holds only in the folder where it was given, which the question shows", async (host) => {
  const messages = [];
  const { sh } = await host.connect(["mcp", "--allow", "ln"], ({ message }) => {
    messages.push(message);
    if (!message.includes("echo x > out")) return ACCEPT;
    return /folder +\S+\/a$/m.test(message)
      ? { action: "accept", content: { always: true } }
      : { action: "decline" };
  });
  await sh("mkdir a b && ln -s a link && cd a");
  assert.equal((await sh("echo x > out")).exitCode, 0);
  await sh("cd ../link");
  messages.length = 0;
  assert.equal((await sh("echo x > out")).exitCode, 0);
  assert.deepEqual(messages, []);

  for (const move of ["cd .. && ln -sfn b link && cd link", "cd ../b", "cd .."]) {
    await sh(move);
    assert.equal((await sh("echo x > out")).refusal.code, "declined", move);
  }
  assert.deepEqual([host.has("a/out"), host.has("b/out"), host.has("out")], [true, false, false]);
});
