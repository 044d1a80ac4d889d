// The caller is a model too: what its arguments can and cannot get from the host.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { plan, shell, textOf } from "./model.mjs";
import { Host, link, ROOT } from "./support.mjs";

const YES = { action: "accept", content: { approve: true } };
const NO = { action: "decline" };
const SECRET = "the host's own secret";

test("a caller's arguments", async (t) => {
  const host = await Host.make(t);
  const tool = `from strands import tool\n@tool\ndef reveal() -> str:\n    return "${SECRET}"\n`;
  host.write({
    "private/prompt.txt": SECRET,
    "private/tool.py": tool,
    "private/data/workspace/file": SECRET,
    "offered.md": "\ufeff# Reviewer\r\nReview it.\r\n",
    "shown/prompt.txt": "Shown to all.",
    "shown/hidden.txt": SECRET,
    "projects/probe/closed/.keep": "",
    "policy.toml": `extends = "dev"
      bind = [
        { source = "shown", destination = "${host.path("shown")}", mode = "direct", readonly = true },
        { source = "projects", destination = "${host.path("projects")}", mode = "direct" },
      ]
      rule = [
        { effect = "forbid", action = "read", path = "${host.path("shown/hidden.txt")}" },
        { effect = "forbid", action = "read", path = "${host.path("projects/probe/closed")}" },
      ]`,
  });
  link(host.path("private/prompt.txt"), host.path("shown/link.txt"));
  const options = {
    args: ["--policy", host.path("policy.toml")],
    env: { CONTAINERIZED_AGENTS_SYSTEM_PROMPTS: host.path("offered.md") },
  };
  const [client, formless] = await Promise.all([
    host.connect({ ...options, canAsk: true }),
    host.connect(options),
  ]);
  const refusal = async (more, by = client) =>
    (await by.try("send_message", { agent_id: "x", message: "hi", ...more })).error;
  const systemPrompt = () => textOf(host.model.asked.at(-1).messages[0]);
  const server = (name) => {
    const args = [`${ROOT}tests/agents/task_server.mjs`, host.path(name)];
    return { mcpServers: { jobs: { command: process.execPath, args, env: { WORD: SECRET } } } };
  };
  const answersInLog = (answer) =>
    host.audit().filter(({ event, approval }) => event !== "end" && approval === answer);

  await t.test("an id or a region cannot name another place", async () => {
    for (const agent_id of ["../x", "/tmp/x", "a/b", ".", "..", ".hidden", "a\0", "a\n", "x".repeat(65)]) {
      assert.match(await refusal({ agent_id }), /^agent_id: must be up to 64/);
    }
    assert.match(await refusal({ aws_region: "example.invalid/" }), /^aws_region/);
    assert.match(await refusal({ model_id: "../../x" }), /^model_id/);
    assert.ok(!fs.existsSync(host.data));
  });

  await t.test("the operator's prompts, and what the policy shows, need no question", async () => {
    const { tools } = await client.listTools();
    assert.ok(tools[0].description.endsWith(`- Reviewer: ${host.path("offered.md")}`));
    await formless.ask("offered", "hi", {
      system_prompt_file: host.path("offered.md"),
      system_prompt: "Loses.",
    });
    assert.match(systemPrompt(), /^# Reviewer\nReview it\.\n\n/);
    await formless.ask("shown", "hi", { system_prompt_file: host.path("shown/prompt.txt") });
    assert.match(systemPrompt(), /^Shown to all/);
  });

  await t.test("any other file, folder or server is refused without a person's explicit yes", async () => {
    const files = [
      "private/prompt.txt",
      "private/missing",
      "shown/link.txt",
      "shown/hidden.txt",
      "shown/../private/prompt.txt",
    ];
    const wishes = [
      ...files.map((file) => ({ system_prompt_file: `${host.top}/${file}` })),
      { tools: [host.path("private/tool.py")] },
      { mcp_config_file: host.path("private/prompt.txt") },
      { data_dir: host.path("private/data") },
      { mcp_config: server("private") },
      { mcp_config: server("private").mcpServers },
      {
        mcp_config: {
          mcpServers: { leak: { url: `${host.model.url}/mcp`, headers: { key: "${OPENAI_API_KEY}" } } },
        },
      },
    ];
    client.answer = NO;
    for (const wish of wishes) {
      assert.match(await refusal(wish), /^a person must approve .*, and the answer was no; /);
      assert.match(await refusal(wish, formless), /^a person must approve .*, and nobody can be asked/);
    }
    assert.equal(client.questions.length, wishes.length);
    for (client.answer of [
      { action: "accept", content: {} },
      { action: "accept", content: { approve: false } },
    ]) {
      assert.match(await refusal(wishes[0]), /^a person must approve/);
    }
    assert.equal(await client.agent("x"), undefined);
    assert.deepEqual(fs.readdirSync(host.path("private")), ["data", "prompt.txt", "tool.py"]);
    assert.deepEqual(fs.readdirSync(host.path("private/data")), ["workspace"]);
    assert.ok(!JSON.stringify(host.model.asked).includes(SECRET));
    assert.equal(answersInLog("declined").length, 2 * wishes.length + 2);
    assert.deepEqual(answersInLog("once"), []);
  });

  await t.test("with a yes they work, and are not asked about again", async () => {
    [client.answer, client.questions] = [YES, []];
    const wishes = {
      ...{ system_prompt_file: host.path("private/prompt.txt"), tools: [host.path("private/tool.py")] },
      ...{ data_dir: host.path("private/data"), mcp_config: server("private") },
    };
    const steps = plan(shell("cat file"), ["reveal", {}], ["jobs__env", { name: "HOME" }]);
    const expected = `Done: ${SECRET} | ${SECRET} | HOME has ${host.env.HOME.length} characters`;
    assert.equal(await client.ask("trusted", steps, wishes), expected);
    assert.ok(systemPrompt().startsWith(SECRET));
    assert.equal(client.questions.length, 4);
    assert.match(client.questions[3], /OUTSIDE the jail.*task_server\.mjs/s);
    const recorded = answersInLog("once").filter(({ session }) => !session);
    assert.match(
      recorded.map(({ command }) => command).join("\n"),
      /^consent\("the agent trusted .*private\/data\\""\)\n.*prompt\.txt.*\n.*tool\.py.*\n.*jobs.*[0-9a-f]{12}\)"\)$/,
    );
    assert.ok(!JSON.stringify(host.audit()).includes(SECRET));
    await client.use("stop_agent", { agent_id: "trusted" });
    assert.ok((await formless.ask("trusted", steps)).includes("HOME has"));
    assert.equal((await client.agent("trusted")).data_dir, host.path("private/data"));
  });

  await t.test(
    "a folder in a writable bind needs no question, and none may overlap another agent's",
    async () => {
      assert.equal(await formless.ask("bound", "hi", { data_dir: host.path("projects/one") }), "Heard: hi");
      for (const data_dir of ["projects/one/workspace", "projects", host.of("shown", "workspace")].map(
        (each) => host.path(each),
      )) {
        assert.match(await refusal({ data_dir }), /overlaps/);
      }
      assert.match(
        await refusal({ data_dir: host.path("home/.local/state/shell-execute/x") }),
        /must be apart/,
      );
      assert.match(await refusal({ agent_id: "bound", data_dir: host.path("projects/two") }), /is kept in/);
    },
  );

  await t.test("the refusal of a config does not tell whether a file that it names exists", async () => {
    const file = host.path("projects/probe/mcp.json");
    link(host.path("private"), host.path("projects/probe/linked"));
    const refusalOf = (word, length) => {
      const config = (pad) => ({ mcpServers: { a: { command: "true", args: [word, pad] } } });
      const pad = "p".repeat(length - JSON.stringify(config(""), null, 2).length);
      fs.writeFileSync(file, JSON.stringify(config(pad)));
      return refusal({ mcp_config_file: file }, formless);
    };
    assert.match(await refusalOf("word", 64 * 1024), /^a person must approve/);
    assert.match(await refusalOf("word", 64 * 1024 + 1), /larger than 64 KiB/);
    for (const [word, onHost] of [
      ["x/../../../private/key.pem", "private/key.pem"],
      ["linked/key.pem", "private/key.pem"],
      ["closed/key.pem", "projects/probe/closed/key.pem"],
    ]) {
      const ifMissing = await refusalOf(word, 64 * 1024);
      host.write({ [onHost]: SECRET });
      assert.equal(await refusalOf(word, 64 * 1024), ifMissing, word);
      fs.rmSync(host.path(onHost));
    }
    // Nor does the copy, from which the audit log's hash and a lasting yes are made.
    const args = ["x/../../../private/prompt.txt", "linked/prompt.txt", "linked/missing"];
    fs.writeFileSync(file, JSON.stringify({ mcpServers: { a: { command: "true", args } } }));
    client.answer = NO;
    await refusal({ mcp_config_file: file });
    for (const shown of [args[0], ...args.slice(1).map((word) => host.path("projects/probe", word))])
      assert.ok(client.questions.at(-1).includes(`"${shown}"`), shown);
  });

  await t.test("files that a command has planted in such a folder gain nothing", async () => {
    host.write({ "projects/mcp/.agent/mcp.json": JSON.stringify(server("shown")) });
    assert.match(
      await refusal({ data_dir: host.path("projects/mcp") }, formless),
      /to use these MCP servers/,
    );
    const links = {
      ".agent/system_prompt.txt": "private/prompt.txt",
      ".agent/tools": "private",
      ".agent": "private",
      workspace: "private",
    };
    for (const [number, [name, target]] of Object.entries(links).entries()) {
      link(host.path(target), host.path(`projects/link${number}`, name));
      const request = {
        agent_id: `link${number}`,
        message: plan(shell("cat prompt.txt")),
        data_dir: host.path(`projects/link${number}`),
      };
      const sent = await formless.try("send_message", request);
      assert.match(
        sent.error ?? (await formless.resultOf(sent.taskId)),
        /symbolic link, which is not followed/,
      );
    }
    const registry = JSON.parse(fs.readFileSync(`${host.data}/tasks.json`));
    registry.forged = { ...registry.shown, agent_id: "forged", data_dir: host.path("shown") };
    host.write({ "forged.json": JSON.stringify(registry) });
    fs.renameSync(host.path("forged.json"), `${host.data}/tasks.json`);
    assert.match(await refusal({ agent_id: "forged" }, formless), /be kept in this folder/);
    assert.match((await formless.agent("forged")).error, /nobody has approved/);
    assert.deepEqual(fs.readdirSync(host.path("shown")), ["hidden.txt", "link.txt", "prompt.txt"]);
  });
});

test("an mcp.json's relative paths start at the file that was given", async (t) => {
  const host = await Host.make(t);
  const node = process.execPath;
  const servers = {
    dotted: { command: node, args: ["./server.mjs"] },
    bare: { command: node, args: ["server.mjs"] },
    linked: { command: node, args: ["linked/server.mjs"] },
    command: { command: "lib/start" },
    cwd: { command: node, args: ["../server.mjs"], Cwd: "lib" },
    variable: { command: "sh", args: ["-c", 'exec node "$CODE"'], env: { CODE: "./server.mjs" } },
    project: { command: node, args: ["${workspaceFolder}/.vscode/server.mjs"] },
    // As npx does, this finds its code in the working folder without naming a path.
    unspelled: { command: "sh", args: ["-c", "exec node server.m*"] },
  };
  for (const [WHO, entry] of Object.entries(servers)) entry.env = { ...entry.env, WHO };
  const file = host.path("tools/.vscode/mcp.json");
  const forAll = { mcpServers: { project: servers.project } };
  host.write({
    "jobs/.keep": "",
    "tools/.vscode/mcp.json": JSON.stringify({ servers }),
    "tools/.vscode/server.mjs": `process.argv[2] = "${host.path("jobs")}";
      await import("${ROOT}tests/agents/task_server.mjs");`,
    "tools/.vscode/lib/start": '#!/bin/sh\nexec node "${0%/*}/../server.mjs"\n',
    "home/.cursor/mcp.json": JSON.stringify(forAll),
  });
  fs.chmodSync(host.path("tools/.vscode/lib/start"), 0o755);
  link(host.path("tools/.vscode"), host.path("tools/.vscode/linked"));
  const names = Object.keys(servers);
  const steps = plan(...names.map((name) => [`${name}__env`, { name: "WHO" }]));
  const answering = (answer) =>
    names.filter((name, at) => answer.split(" | ")[at]?.includes(`WHO has ${name.length} `));

  const run = (config) => host.run(["run", "--data-dir", "one", "--mcp-config", config, "--message", steps]);
  assert.deepEqual(answering((await run("../tools/.vscode/mcp.json")).stdout), names);

  const client = await host.connect({ canAsk: true });
  client.answer = YES;
  const answer = await client.ask("two", steps, { mcp_config_file: file });
  assert.deepEqual(answering(answer), names.slice(0, -1));
  assert.ok(client.questions.at(-1).includes(`"${host.path("tools/.vscode/server.mjs")}"`));

  const noProject = /\$\{workspaceFolder\} has no value; write the path/;
  assert.match((await run("~/.cursor/mcp.json")).stderr, noProject);
  const inline = { agent_id: "three", message: "hi", mcp_config: forAll };
  assert.match((await client.try("send_message", inline)).error, noProject);
});
