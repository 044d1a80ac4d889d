import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const SOMEONE = 54321;
const BUILT =
  process.env.SHELL_EXECUTE_PROGRAM ?? fileURLToPath(new URL("../../build/shell-execute", import.meta.url));
export const ACCEPT = { action: "accept", content: {} };
/** The yes that the form of an `ask` rule needs. */
export const CONFIRM = { action: "accept", content: { run: true } };

const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "mcp-test-")));
fs.chmodSync(top, 0o755);
process.on("exit", () => fs.rmSync(top, { recursive: true, force: true, maxRetries: 5 }));

/** A copy that any user can run, wherever the checkout is. */
function sharedProgram() {
  const program = join(top, "shell-execute");
  if (fs.existsSync(program)) return program;
  for (const entry of fs.readdirSync(dirname(BUILT), { withFileTypes: true })) {
    if (entry.isFile() && /^shell-execute[a-z-]*$/.test(entry.name))
      fs.copyFileSync(join(dirname(BUILT), entry.name), join(top, entry.name));
  }
  return program;
}

/** A user with a home folder and a workspace. */
export class Host {
  constructor(t, asSomeone = false) {
    this.t = t;
    this.top = fs.mkdtempSync(join(top, "host-"));
    this.work = join(this.top, "work");
    this.env = { PATH: "/usr/bin:/bin", HOME: join(this.top, "home") };
    this.state = join(this.env.HOME, ".local/state/shell-execute");
    for (const folder of [this.work, this.env.HOME]) fs.mkdirSync(folder);
    this.write("a.txt", "one\ntwo\n");
    this.words = [BUILT];
    if (!asSomeone) return;
    spawnSync("chown", ["-R", `${SOMEONE}:${SOMEONE}`, this.top]);
    this.words = ["setpriv", `--reuid=${SOMEONE}`, `--regid=${SOMEONE}`, "--clear-groups", sharedProgram()];
  }

  write(name, content) {
    fs.writeFileSync(join(this.work, name), content);
  }
  read(name) {
    return fs.readFileSync(join(this.work, name), "utf8");
  }
  has(name) {
    return fs.existsSync(join(this.work, name));
  }
  policy(toml) {
    const path = join(this.top, `${randomInt(2 ** 40)}.toml`);
    fs.writeFileSync(path, toml);
    return path;
  }
  audit() {
    return fs.readFileSync(join(this.state, "audit.jsonl"), "utf8").trimEnd().split("\n").map(JSON.parse);
  }

  launch(args) {
    return { command: this.words[0], args: [...this.words.slice(1), ...args], cwd: this.work, env: this.env };
  }
  run(args, input = "") {
    const { command, args: all, ...options } = this.launch(args);
    return spawnSync(command, all, { ...options, input, encoding: "utf8" });
  }
  spawn(args) {
    const { command, args: all, ...options } = this.launch(args);
    const child = spawn(command, all, { ...options, stdio: ["pipe", "pipe", "inherit"] });
    this.t.after(() => child.kill("SIGKILL"));
    return child;
  }

  /** The official client. It has listed the tools, and so checks each result against its output schema. */
  async connect(args, answer, elicitation = {}) {
    const capabilities = answer ? { elicitation } : {};
    const client = new Client({ name: "test", version: "1" }, { capabilities });
    if (answer)
      client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => answer(params, signal));
    await client.connect(new StdioClientTransport(this.launch(args)));
    this.t.after(() => client.close());
    const { tools } = await client.listTools();
    const call = (name, input = {}, options = {}) =>
      client.callTool({ name, arguments: input }, undefined, options);
    return {
      client,
      call,
      tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])),
      sh: async (command, more) => (await call("shell", { command, ...more })).structuredContent,
    };
  }
}

export function hostTest(name, body) {
  test(name, { timeout: 180_000 }, (t) => body(new Host(t)));
}

/** Also runs as an ordinary user, if this is root. */
export function everyUserTest(name, body) {
  hostTest(name, body);
  if (process.getuid() === 0)
    test(`${name}, as an ordinary user`, { timeout: 180_000 }, (t) => body(new Host(t, true)));
}

/** Gives the first truthy value. The deadline only keeps a failure from hanging. */
export async function until(look) {
  for (const deadline = Date.now() + 60_000; ; await sleep(10)) {
    const found = await look();
    if (found) return found;
    assert.ok(Date.now() < deadline, `this never came true: ${look}`);
  }
}

/** Whether the host has a process with exactly these arguments. */
export function hasProcess(...words) {
  return fs.readdirSync("/proc").some((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8") === `${words.join("\0")}\0`;
    } catch {
      return false;
    }
  });
}

/** A command that does not end, and whose process the host can tell from all others. */
export function sleeper() {
  const seconds = `${randomInt(10 ** 8, 10 ** 9)}`;
  const isRunning = () => hasProcess("sleep", seconds);
  return {
    command: `sleep ${seconds}`,
    started: () => until(isRunning),
    gone: () => until(() => !isRunning()),
    isRunning,
  };
}

/** Bash that waits until the host has made the file `go`. */
export const AWAIT_GO = "until test -e go; do sleep 0.02; done";
export const SERVE = ["mcp", "--yes", "--timeout", "600"];

export const textOf = (result) => result.content[0].text;

/** A server on loopback, and the arguments under which each request to it needs a person. */
export async function guardedSite(host) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    response.end("hello");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  host.t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/`;
  const policy = host.policy(`allowed_urls = ["${url}"]\n[[rule]]\neffect = "ask"\naction = "http"\n`);
  return { url, seen, args: [...SERVE, "--allow", "curl", "--policy", policy] };
}
