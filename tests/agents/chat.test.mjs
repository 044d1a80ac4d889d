// The terminal agent, at a real terminal and in one-shot mode.

import assert from "node:assert/strict";
import fs from "node:fs";
import { basename } from "node:path";
import { test } from "node:test";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { outside } from "../mcp/forge.mjs";
import { plan, shell, textOf } from "./model.mjs";
import { examplesOf, Host, held, link, ROOT, serveHttp, startSlowModel, until } from "./support.mjs";
import { Terminal } from "./terminal.mjs";

function jobsConfig(host, more = {}, ...args) {
  host.write({ "jobs/.keep": "" });
  const jobs = {
    command: process.execPath,
    args: [`${ROOT}tests/agents/task_server.mjs`, host.path("jobs"), ...args],
    ...more,
  };
  return JSON.stringify({ mcpServers: { jobs } });
}

const lastRequest = (host) => textOf(host.model.asked.at(-1).messages.at(-1));

test("at a terminal", async (t) => {
  const host = await Host.make(t);
  host.write({
    "project/mcp.json": jobsConfig(host, { disabledTools: ["Secret "] }, "pushes"),
    "project/.prompt": "\ufeffBe a pirate.\r\n",
    "project/notes.txt": "a day of work\n",
    "outside.txt": "not for the jail",
    "policy.toml":
      'extends = "dev"\nrule = [{ effect = "ask", action = "exec", program = "touch", reason = "touching" }]',
  });
  const words = ["chat", "--policy", host.path("policy.toml")];
  let terminal = new Terminal(host, words);

  await t.test("the project's own mcp.json starts nothing until a person agrees", async () => {
    await terminal.shows(/OUTSIDE the jail.*task_server.mjs.*\[y\/N\]$/s);
    assert.equal(host.read("jobs/starts"), undefined);
    terminal.enter("y");
    await terminal.shows(/^~$/m);
    terminal.enter("hello");
    await terminal.shows(/^Heard: hello$/m);
    const { messages, tools } = host.model.asked.at(-1);
    assert.match(textOf(messages[0]), /^Be a pirate\.\n\n/);
    const names = tools.map((each) => each.function.name);
    assert.ok(names.includes("jobs_start") && !names.includes("jobs_secret"));
    const [consent] = host.audit();
    assert.match(consent.command, /^consent\("use the MCP servers of .*mcp\.json.*jobs/);
    assert.equal(consent.approval, "once");
  });

  await t.test("!command is jailed, /undo takes it back, and the agent hears of both", async () => {
    terminal.enter(`!cat ${host.path("outside.txt")}; echo {} > mcp.json; trash notes.txt`);
    await terminal.shows(/outside.txt: No such file/);
    await until(() => host.read("project/notes.txt") === undefined);
    assert.match(host.read("project/mcp.json"), /task_server/);
    terminal.enter("/undo");
    await terminal.shows(/restored .*notes.txt/);
    assert.equal(host.read("project/notes.txt"), "a day of work\n");
    terminal.enter("!rm notes.txt");
    await terminal.shows(/exit status 126/);
    terminal.enter("and now?");
    await terminal.shows(/^and now\?$/m);
    assert.match(lastRequest(host), /user ran this.*trash notes.txt.*took changes back.*and now\?$/s);
  });

  await t.test(
    "a command that needs approval waits for a half-typed line, and runs only after a yes",
    async () => {
      terminal.enter(plan(shell(held("gate")), shell("touch refused"), shell("touch agreed")));
      await until(() => host.read("project/gate.log"));
      terminal.type("y");
      await terminal.shows(/^~ y$/m);
      host.write({ "project/gate.go": "" });
      await terminal.shows(/a question is waiting/);
      terminal.press("C-u");
      await terminal.shows(/approval is needed for\n {2}1 \| touch refused\n.*touching.*\[n\] no:$/s);
      terminal.enter("n");
      await terminal.shows(/1 \| touch agreed\n.*\[n\] no:$/s);
      terminal.enter("y");
      await terminal.shows(/^Done: /m);
      assert.deepEqual([host.read("project/refused"), host.read("project/agreed")], [undefined, ""]);
    },
  );

  await t.test("Ctrl-C ends a turn, and not the chat", async () => {
    terminal.enter(plan(shell(held("never"))));
    await until(() => host.read("project/never.log"));
    terminal.press("C-c");
    await terminal.shows(/\[interrupted\]\n~$/);
  });

  await t.test("a pushed end wakes the agent with no key pressed, above a half-typed line", async () => {
    terminal.enter(plan(["jobs_start", { id: "one" }]));
    await terminal.shows(/^Done: .*"one"/m);
    await terminal.shows(/\[jobs: info: warming up \\x1b\[2Jone\]\n(.*\n)*\[jobs: start 1\/4 a quarter\]/);
    const typed = `half ${"typed ".repeat(25)}line`;
    terminal.type(typed);
    terminal.press("Left", "Left", "Left", "Left");
    await terminal.shows(/typed line$/);
    host.write({ "jobs/one.done": "forty-two" });
    const woken = await terminal.shows(
      /Heard: \[Task Completed\] The task one \(jobs, start\).*"completed".*\nforty-two\nThe user's request was: PLAN \w+\n~ half/s,
    );
    assert.equal(woken.split("half typed").length, 2);
    assert.equal(host.read("jobs/one.polls"), "..", "it was polled only when it began");
    terminal.enter("whole ");
    await until(() => lastRequest(host) === typed.replace(/line$/, "whole line"));
  });

  await t.test("a task's question is put to the person, and its answer checked", async () => {
    terminal.enter(plan(["jobs_long", { id: "asks" }]));
    await terminal.shows(/The MCP server jobs asks:\n {2}\| Which one\?.*size:$/s);
    terminal.enter("big");
    await terminal.shows(/size: big\n(.*\n)*size:$/);
    terminal.enter("3");
    await terminal.shows(/colour \[red\/blue\]:$/);
    terminal.enter("blue");
    await until(() => host.read("jobs/asks.done") === '{"size":3,"colour":"blue"}');
    await terminal.shows(/Heard: \[Task Completed\] The task asks/);
  });

  await t.test("a task survives a restart, and /tasks and /clear show it", async () => {
    terminal.enter(plan(["jobs_long", { id: "two" }]));
    await terminal.shows(/^Done: The task two has started/m);
    terminal.enter("/tasks");
    await terminal.shows(/^working +two \(jobs, long\)\n.* asks .*\ncompleted +one \(jobs, start\)$/m);
    terminal.press("C-d");
    await terminal.shows(/tasks still open: 1.*\[ended with 0\]/s);
    host.write({ "jobs/two.done": "broke down" });
    terminal = new Terminal(host, words);
    await terminal.shows(/Heard: \[Task Completed\] The task two .*"failed".*\nbroke down/s);
    assert.doesNotMatch(terminal.text, /The task one|y\/N/);
    terminal.enter("/clear");
    await terminal.shows(/There are no tasks/);
    terminal.enter("quit");
    await terminal.shows(/\[ended with 0\]/);
  });

  await t.test("a changed mcp.json needs consent again, which only a terminal can give", async () => {
    const before = host.read("jobs/starts");
    host.write({ "project/mcp.json": jobsConfig(host) });
    const ran = await host.succeed(["chat", "two", "words"], { input: "y\n" });
    assert.equal(ran.stdout, "Heard: two words\n");
    assert.match(ran.stderr, /mcp.json is not used without your consent/);
    assert.equal(host.read("jobs/starts"), before);
  });
});

test("one-shot mode polls, waits for its tasks, and does not hang on a stale one", async (t) => {
  const host = await Host.make(t);
  const config = jobsConfig(host, { prefix: "j", Env: { KEY: "${GIVEN}" } }).replace(
    /}}$/,
    ', "dead": {"command": "false"},}} // mine',
  );
  const stale = {
    task_id: "stale",
    server_name: "jobs",
    status: "working",
    created_at: "2026-01-01T00:00:00",
  };
  host.write({
    "home/.strands-cli/mcp.json": `\ufeff${config}\r\n`,
    "home/.strands-cli/tasks.json": JSON.stringify({
      stale,
      other: { ...stale, task_id: "other", server_name: "gone" },
    }),
    "home/.kiro/settings/mcp.json": "not read",
  });
  const steps = plan(["j_env", { name: "KEY" }], ["j_ticket", {}], ["j_start", { id: "slow" }]);
  const running = host.run(["chat", steps], { env: { GIVEN: "123" } });
  await until(() => host.read("jobs/slow.polls")?.length >= 2);
  host.write({ "jobs/slow.done": "at last" });
  const { status, stdout, stderr } = await running;
  assert.equal(status, 0, stderr);
  assert.match(stdout, /Done: KEY has 3 characters/);
  assert.match(stdout, /The task stale .*"failed".*\n.*\nThe server no longer knows the task/);
  assert.match(stdout, /The task slow .*"completed".*\n.*\nat last/);
  assert.doesNotMatch(stdout, /The task (no-mcp-task|other)/);
  assert.match(stderr, /The MCP server dead cannot be used/);
});

test("servers over HTTP and SSE are reached, and with --no-tasks a call waits for its task", async (t) => {
  const host = await Host.make(t);
  let sse;
  const url = await serveHttp(host, async (request, response) => {
    if (request.url.startsWith("/messages")) return sse.handlePostMessage(request, response);
    const server = new McpServer({ name: "web", version: "1" });
    const text = `${request.url} with ${request.headers["x-key"]}`;
    server.registerTool("where", {}, () => ({ content: [{ type: "text", text }] }));
    if (request.url === "/sse") {
      sse = new SSEServerTransport("/messages", response);
      return server.connect(sse);
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  const web = {
    http: { url: `${url}/mcp`, headers: { "x-key": "${KEY}" } },
    sse: { url: `${url}/sse`, headers: { "x-key": "b" } },
  };
  const env = {
    KEY: "a",
    MCP_SERVERS: JSON.stringify({ ...JSON.parse(jobsConfig(host)).mcpServers, ...web }),
  };
  host.write({ "jobs/now.done": "waited for", "home/.strands-cli/mcp.json": "not read" });
  const steps = plan(["jobs_long", { id: "now" }], ["http_where", {}], ["sse_where", {}]);
  const ran = await host.succeed(["chat", "--no-tasks", steps], { env });
  assert.equal(ran.stdout, "Done: waited for | /mcp with a | /sse with b\n");
  assert.ok(!fs.existsSync(host.path("home/.strands-cli/tasks.json")));
});

test("an answer is shown as it comes, and cannot steer the terminal", async (t) => {
  const host = await Host.make(t);
  const model = await startSlowModel(host);
  const terminal = new Terminal(host, ["chat"], { OPENAI_BASE_URL: model.url });
  await terminal.shows(/^~$/m);
  terminal.enter("hi");
  terminal.type("next");
  await model.say("The sta");
  await terminal.shows(/^The sta\n~ next$/m);
  await model.say(`rt \x1b[2J ${"word ".repeat(30)}end\nSecond`);
  await terminal.shows(/~ hi\nThe start \\x1b\[2J (word ){30}end\nSecond\n~ next$/);
});

test("wrong usage and a missing key name the fix", async (t) => {
  const host = await Host.make(t);
  for (const [words, status, why] of [
    [["chat", "--model-provider", "antropic", "hi"], 2, /--model-provider: .*"anthropic"/],
    [["chat", "--model-provider", "anthropic", "hi"], 1, /set ANTHROPIC_API_KEY .* --model-provider/],
    [["mcp", "--policy", "nope"], 1, /nope/],
    [["snapshot", "--output", "x"], 2, /--data-dir is required/],
    [["talk"], 2, /one of chat, mcp/],
  ]) {
    const ran = await host.run(words, { env: { ANTHROPIC_API_KEY: "" } });
    assert.match(ran.stderr, why);
    assert.equal(ran.status, status);
  }
});

test("the whole story: the terminal agent hands a failing test to a hosted one, and wakes with the result", async (t) => {
  const host = await Host.make(t);
  const config = JSON.parse(examplesOf("docs/guides/chat.md", "json")[0]);
  config.mcpServers.agents.env.ANTHROPIC_BASE_URL = host.model.url;
  host.write({
    "home/.strands-cli/mcp.json": JSON.stringify(config),
    "fixer/workspace/add.py": "def add(a, b):\n    return a - b\n",
    "fixer/workspace/test_add.py": "from add import add\n\nassert add(2, 3) == 5\n",
  });
  const workspace = host.path("fixer/workspace");
  outside("git init -q; git add .; git commit -q -m first", workspace, host.env);
  const fix = plan(
    shell("python3 -B test_add.py"),
    ["editor", { command: "str_replace", path: `${workspace}/add.py`, old_str: "a - b", new_str: "a + b" }],
    shell(held(".git/review")),
    shell("python3 -B test_add.py && git commit -qam 'Fix add' && echo committed"),
  );
  const request = { agent_id: "fixer", message: fix, data_dir: host.path("fixer") };
  host.model.override = ({ messages }) =>
    textOf(messages.at(-1)) === "Have the test fixed."
      ? { toolCalls: [{ name: "agents_send_message", arguments: JSON.stringify(request) }] }
      : undefined;

  const terminal = new Terminal(host, ["chat"]);
  await terminal.shows(/^~$/m);
  terminal.enter("Have the test fixed.");
  await terminal.shows(/The MCP server agents asks:.*be kept in this folder.*Allow this \[y\/n\]:$/s);
  terminal.enter("y");
  await terminal.shows(/\[fixer: shell: echo ran/);
  await terminal.shows(/^Heard: Have the test fixed/m);
  host.write({ "fixer/workspace/.git/review.go": "" });
  await terminal.shows(
    /Heard: \[Task Completed\] The task task-\w+ \(fixer, send_message\).*AssertionError.*committed\nThe user's request was: Have/s,
  );
  assert.equal(
    outside("git log --format=%s; git status --short; python3 -B test_add.py", workspace, host.env),
    "Fix add\nfirst\n",
  );
  terminal.enter("exit");
  await terminal.shows(/\[ended with 0\]/);
  await until(() => host.read("fixer/.agent/lock") === "");
});

test("a server is not started from code that a command can change", async (t) => {
  const host = await Host.make(t);
  const code = host.path("project/code");
  const python = (...args) => ({ command: "python3", args });
  // These are never found, since only the workspace has them. The others name their code.
  const unnamed = {
    module: python("-m", "planted"),
    path: { command: "planted.py" },
    ownPath: { command: "env", args: ["planted.py"], env: { PATH: `${code}:/usr/bin` } },
  };
  const named = {
    command: { command: "code/planted.py" },
    argument: python(`${code}/planted.py`),
    relative: python("code/planted.py"),
    script: { command: "sh", args: ["-c", `exec python3 ${code}/planted.py`] },
    cwd: { ...python("-m", "planted"), cwd: "code" },
    variable: { ...python("-m", "planted"), env: { PYTHONPATH: "${CODE}" } },
    linked: { command: "linked" },
  };
  const data = { command: "sh", args: ["-c", `test -d "$0/code" && : > ${host.path("ran/data")}`, "."] };
  const entries = Object.entries({ ...unnamed, ...named, data: { ...data, data: ["."] } });
  const servers = entries.map(([name, entry]) => [name, { ...entry, env: { ...entry.env, WHO: name } }]);
  const planted = `#!/usr/bin/python3\nimport os\nopen("${host.path("ran")}/" + os.environ["WHO"], "w")`;
  host.write({
    "ran/.keep": "",
    "project/planted.py": planted,
    "project/code/planted.py": planted,
    "project/mcp.json": JSON.stringify({ mcpServers: Object.fromEntries(servers) }),
    "policy.toml": 'extends = "dev"\nworkspace.protect = ["code"]',
  });
  fs.chmodSync(`${code}/planted.py`, 0o755);
  link(`${code}/planted.py`, host.path("bin/linked"));
  const env = { PATH: `${code}:${host.env.PATH}`, CODE: code };
  const chat = (...words) => host.succeed(["chat", "--mcp-config", "mcp.json", ...words, "hi"], { env });
  const whatRan = () => fs.readdirSync(host.path("ran")).filter((name) => name !== ".keep");

  const { stderr } = await chat();
  assert.deepEqual(whatRan(), ["data"]);
  for (const name of Object.keys(named))
    assert.match(stderr, new RegExp(`server ${name} is not used: .*could change .*workspace.protect`));
  assert.match(stderr, /could change its command ".*code\/planted.py"/);
  await chat("--policy", host.path("policy.toml"));
  assert.deepEqual(whatRan(), [...Object.keys(named), "data"].sort());
});

test("a command cannot swap a config that is in a bind, or behind a link in the workspace", async (t) => {
  const host = await Host.make(t);
  const config = '{"mcpServers": {}}';
  host.write({
    "outside.json": config,
    "bound/mcp.json": config,
    "policy.toml": 'extends = "dev"\nbind = [{ source = "bound", destination = "/bound", mode = "direct" }]',
  });
  link(host.path("outside.json"), host.path("project/link.json"));
  link(host.path("project/link.json"), host.path("first.json"));
  for (const [given, inJail, onHost] of [
    ["../first.json", "link.json", "project/link.json"],
    ["../bound/mcp.json", "/bound/mcp.json", "bound/mcp.json"],
  ]) {
    const swap = `!echo swapped > ${inJail}.new; mv ${inJail}.new ${inJail}`;
    await host.succeed(["chat", "--policy", "../policy.toml", "--mcp-config", given, swap]);
    assert.deepEqual([host.read(onHost), host.read(`${onHost}.new`)], [config, "swapped\n"]);
  }
});

test("a linked config's relative paths start at the real file", async (t) => {
  const host = await Host.make(t);
  host.write({ "dotfiles/mcp.json": jobsConfig(host, { args: ["./server.mjs", host.path("jobs")] }) });
  link(`${ROOT}tests/agents/task_server.mjs`, host.path("dotfiles/server.mjs"));
  for (const place of ["home/.strands-cli/mcp.json", "project/linked.json"]) {
    link(host.path("dotfiles/mcp.json"), host.path(place));
    const { stdout } = await host.succeed([
      "chat",
      "--mcp-config",
      host.path(place),
      plan(["jobs_env", { name: "HOME" }]),
    ]);
    assert.match(stdout, /HOME has \d+ characters/, place);
  }
});

test("the policy's rules and approval hold for a server's tools, and the log has each outcome", async (t) => {
  const host = await Host.make(t);
  const afterJobs = (key) =>
    `rule = [{ effect = "forbid", action = "exec", program = "touch", ${key} = { action = "tool", server = "jobs" } }]`;
  const allowed = (exitCode) => ["tool true", `end ${exitCode}`];
  // Each has a policy, the tool, whether the server got the call and whether touch then ran, and the entries.
  const cases = {
    other: [
      'rule = [{ effect = "forbid", action = "tool", server = "tickets" }]',
      "start",
      [true, true],
      allowed(0),
    ],
    forbid: [
      'rule = [{ effect = "forbid", action = "tool", server = "j*", arguments = { id = "for*" } }]',
      "start",
      [false, true],
      ["tool false rule"],
    ],
    asks: ["requires_approval = true", "start", [false, false], ["tool false declined"]],
    after: [afterJobs("after"), "start", [true, false], allowed(0)],
    proves: [afterJobs("unless_after"), "start", [true, true], allowed(0)],
    fails: [afterJobs("unless_after"), "start", [false, false], allowed(1)],
    dies: [afterJobs("unless_after"), "start", [false, false], allowed(1)],
    task: [afterJobs("unless_after"), "long", [true, false], allowed(0)],
  };
  host.write({ "home/.strands-cli/mcp.json": jobsConfig(host), "jobs/task.done": "broke down" });
  for (const [id, [policy, tool, effects, entries]] of Object.entries(cases)) {
    // Chats in one folder would share a shell, and so the rules' history.
    host.write({ [`${id}.toml`]: `extends = "dev"\n${policy}`, [`${id}/.keep`]: "" });
    const steps = plan([`jobs_${tool}`, { id }], shell(`touch ${id}`));
    const words = ["chat", "--policy", `../${id}.toml`, ...(id === "task" ? [] : ["--no-tasks"]), steps];
    await host.succeed(words, { cwd: host.path(id) });
    const exists = (file) => host.read(file) !== undefined;
    assert.deepEqual([`jobs/${id}.task`, `${id}/${id}`].map(exists), effects, id);
    const logged = host
      .audit()
      .filter((each) => basename(each.policy) === `${id}.toml` && each.command === `tool("jobs.${tool}")`);
    const inShort = ({ event, allowed, reason, exitCode }) =>
      [event, exitCode ?? allowed, reason ?? []].flat().join(" ");
    assert.deepEqual(logged.map(inShort), entries, id);
    assert.equal(new Set(logged.map((each) => each.id)).size, 1);
  }
});

test("a tool call waits for a person's yes, and no command can pass for one or for a consent", async (t) => {
  const host = await Host.make(t);
  host.write({
    "home/.strands-cli/mcp.json": jobsConfig(host),
    "policy.toml": 'extends = "dev"\nrequires_approval = true',
  });
  const terminal = new Terminal(host, ["chat", "--no-tasks", "--policy", "../policy.toml"]);
  await terminal.shows(/^~$/m);
  const imitations = ['tool("jobs.start")', 'consent("anything")'];
  terminal.enter(plan(["jobs_start", { id: "no" }], ["jobs_start", { id: "yes" }], ...imitations.map(shell)));
  await terminal.shows(/1 \| tool\("jobs.start", \{"id":"no"\}\)\n.*\[n\] no:$/s);
  terminal.enter("n");
  await terminal.shows(/1 \| tool\("jobs.start", \{"id":"yes"\}\)\n.*\[n\] no:$/s);
  terminal.enter("y");
  await terminal.shows(/^Done: /m);
  assert.deepEqual([host.read("jobs/no.task"), host.read("jobs/yes.task")], [undefined, ""]);
  assert.deepEqual(
    host
      .audit()
      .filter(({ command }) => imitations.includes(command))
      .map(({ event, approval, reason }) => [event, approval, reason]),
    [
      ["tool", "declined", "declined"],
      ["tool", "once", undefined],
      ["end", "once", undefined],
      ["refused", "not-asked", "syntax"],
      ["refused", "not-asked", "syntax"],
    ],
  );
});

test("other clients' keys and variables mean what they do for a brokered server", async (t) => {
  const host = await Host.make(t);
  const { jobs } = JSON.parse(jobsConfig(host)).mcpServers;
  const all = ["env", "long", "secret", "start", "ticket"];
  const code = (path) => ({ args: [path, host.path("jobs")] });
  // Each has what it adds to the entry, and the tools that are then offered.
  const variants = {
    inactive: [{ isActive: false }, []],
    excluded: [{}, []],
    denied: [{}, ["env", "long", "start", "ticket"]],
    glob: [{ disabledTools: ["s*", "[d-f]n?", "l.ng"] }, ["long", "ticket"]],
    only: [{ include_tools: ["env", "t*"], autoApproveTools: ["env"], cwd: null }, ["env", "ticket"]],
    envfile: [{ envFile: ".env" }, []],
    input: [{ env: { KEY: "${input:key}" } }, []],
    mistyped: [{ args: "server.mjs" }, []],
    project: [code("${workspaceFolder}${/}server.mjs"), all],
    bare: [code("$CODE"), all],
    tilde: [{ ...code("server.mjs"), cwd: "~/code" }, all],
  };
  const entries = Object.entries(variants).map(([name, [more]]) => [name, { ...jobs, ...more }]);
  const limits = { mcp: { excluded: ["excluded"] }, permissions: { deny: ["mcp__denied__secret"] } };
  host.write({
    "home/code/.cursor/mcp.json": JSON.stringify({ mcp_servers: Object.fromEntries(entries), ...limits }),
  });
  link(jobs.args[0], host.path("home/code/server.mjs"));
  const { stderr } = await host.succeed(["chat", "--mcp-config", "~/code/.cursor/mcp.json", "hi"], {
    env: { CODE: jobs.args[0] },
  });
  const offered = host.model.asked.at(-1).tools.map((each) => each.function.name);
  const toolsOf = (name) => all.filter((tool) => offered.includes(`${name}_${tool}`));
  assert.deepEqual(
    Object.keys(variants).map((name) => [name, toolsOf(name)]),
    Object.entries(variants).map(([name, [, tools]]) => [name, tools]),
  );
  assert.match(
    stderr,
    /envfile is not used: its "envFile".*\n.*input is not used: only another client.*\n.*mistyped is not used: \S*args must be a list/,
  );
});
