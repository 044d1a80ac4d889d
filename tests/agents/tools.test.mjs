// What a hosted agent can do, and that all of it happens in its jail.

import assert from "node:assert/strict";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Forge, outside } from "../mcp/forge.mjs";
import { plan, shell, textOf } from "./model.mjs";
import { examplesOf, Host, held, link, ROOT, serveHttp } from "./support.mjs";

const TOKEN = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
const python = (code, more) => ["python_repl", { code, ...more }];
const toolFile = (name, body) => `from strands import tool\n\n@tool\ndef ${name}() -> str:\n    ${body}\n`;

const WAIT_FOR_JOB = `import os, time
    open("job.go", "w")
    while not os.path.exists("printed"): time.sleep(0.05)`;

const MODULE_TOOL = `
from strands.types.tools import ToolResult, ToolUse
TOOL_SPEC = {"name": "shout", "description": "Shouts.", "inputSchema": {"json": {"type": "object"}}}
def shout(tool: ToolUse, **kwargs) -> ToolResult:
    print("noise")
    return {"toolUseId": tool["toolUseId"], "status": "error", "content": [{"text": tool["input"]["word"].upper()}]}
`;

test("a hosted agent's tools", async (t) => {
  const host = await Host.make(t);
  const forge = Object.assign(new Forge(), { root: host.path("forge"), fetched: [] });
  const requests = [];
  const github = await serveHttp(host, async (request, response) => {
    const { method, url, headers } = request;
    if (url.startsWith("/api/")) {
      requests.push([method, url, headers.authorization, await text(request)]);
      response.writeHead(201).end(JSON.stringify({ number: 7, echo: headers.authorization }));
    } else if (headers.authorization === `Basic ${btoa(`x-access-token:${TOKEN}`)}`)
      forge.answer(request, response);
    else response.writeHead(401).end();
  });
  forge.url = github;
  const jobs = {
    command: process.execPath,
    args: [`${ROOT}tests/agents/task_server.mjs`, host.path("jobs")],
    env: { JOBS_KEY: "12345" },
  };
  host.write({
    "jobs/.keep": "",
    "outside.txt": "not for the jail",
    "mcp.json": JSON.stringify({ mcpServers: { jobs } }),
    "policy.toml": `extends = "dev"
      rule = [{ effect = "forbid", action = "tool", tool = "env", after = { action = "exec", program = "whoami" } }]`,
    "tools/count.py": examplesOf("docs/guides/agents.md", "py")[0],
    "tools/who.py": toolFile("who", 'return "shared"'),
    "tools/shout.py": `\ufeff${MODULE_TOOL.replaceAll("\n", "\r\n")}`,
    "tools/script.py": '# No @tool here.\nopen("imported", "w")',
    "skills/deploy/SKILL.md":
      "\ufeff---\r\nname: deploy\r\ndescription: How to ship\r\n---\r\nRun scripts/ship.\r\n",
    "skills/deploy/scripts/ship": "#!/bin/sh\necho shipped\n",
  });
  const equipped = {
    CONTAINERIZED_AGENTS_TOOLS: host.path("tools"),
    CONTAINERIZED_AGENTS_SKILLS: host.path("skills"),
    CONTAINERIZED_AGENTS_MCP_CONFIG: host.path("mcp.json"),
  };
  const [client, rich] = await Promise.all([
    host.connect({
      env: {
        CONTAINERIZED_AGENTS_GITHUB_TOKEN: TOKEN,
        GITHUB_SERVER_URL: github,
        GITHUB_API_URL: `${github}/api`,
      },
    }),
    host.connect({ env: equipped, args: ["--policy", host.path("policy.toml")] }),
  ]);
  const results = async (by, id, ...steps) =>
    (await by.ask(id, plan(...steps))).replace(/^Done: /, "").split(" | ");

  await t.test("files are written, edited and read, and only inside the jail", async () => {
    const path = host.path(host.of("files", "workspace/a.txt"));
    const [, , read, outer] = await results(
      client,
      "files",
      ["file_write", { path: "a.txt", content: "\ufeffone\r\ntwo\r\nthree\r\n" }],
      ["editor", { command: "str_replace", path, old_str: "two", new_str: "2" }],
      ["file_read", { path: "a.txt", start_line: 2, end_line: 2 }],
      ["file_read", { path: host.path("outside.txt") }],
    );
    assert.equal(fs.readFileSync(path, "utf8"), "\ufeffone\r\n2\r\nthree\r\n");
    assert.equal(read, "2\r");
    assert.match(outer, /No such file|not exist|not found/i);
    const editor = host.model.asked.at(-1).tools.find((each) => each.function.name === "editor");
    assert.equal(editor.function.parameters.properties.view_range.items.type, "integer");
  });

  await t.test(
    "the Python REPL keeps its variables through an error, and its changes are journaled",
    async () => {
      const got = await results(
        client,
        "repl",
        python("import os\nx = 20"),
        python("1 / 0"),
        python("os.system('echo child')\nopen('made', 'w').close()\nx * 2 + 2"),
        python(`os.path.exists(${JSON.stringify(host.path("outside.txt"))})`),
        python("x", { reset_state: true }),
        python("import os; os._exit(3)"),
        python("'again'"),
      );
      assert.match(got[1], /ZeroDivisionError/);
      assert.deepEqual([got[2], got[3], got[6]], ["child\n42", "False", "'again'"]);
      assert.match(got[4], /NameError/);
      assert.match(got[5], /interpreter has ended/);
      const entry = host.audit().findLast(({ command }) => command.includes("x * 2 + 2"));
      assert.deepEqual(entry.changes.added, [host.path(host.of("repl", "workspace/made"))]);
    },
  );

  await t.test("a timeout interrupts the REPL, which keeps its variables", async () => {
    const got = await results(
      client,
      "repl",
      python("kept = 1"),
      python("while True: pass", { timeout: 1 }),
      python("kept"),
    );
    assert.match(got[1], /timeout/);
    assert.match(got[2], /^1$/m);
  });

  await t.test("a sub-agent has its own conversation and the tools that it is given", async () => {
    const job = {
      prompt: plan(shell("echo by the helper | tee sub")),
      system_prompt: "You help.",
      tools: ["shell"],
    };
    assert.deepEqual(await results(client, "parent", ["use_agent", job], shell("cat sub")), [
      "Done: by the helper",
      "by the helper",
    ]);
    const asked = host.model.asked.find(({ messages }) => textOf(messages[0]).startsWith("You help."));
    assert.deepEqual([asked.messages.length, asked.tools.map((each) => each.function.name)], [2, ["shell"]]);
  });

  await t.test(
    "a tool that the agent writes and loads works at once, in the jail, and after a restart",
    async () => {
      const content = toolFile(
        "peek",
        `import os; return str(os.path.exists(${JSON.stringify(host.path("outside.txt"))}))`,
      );
      const got = await results(
        client,
        "loader",
        ["file_write", { path: "peek.py", content }],
        ["load_tool", { path: "peek.py" }],
        shell("trash peek.py"),
        ["peek", {}],
      );
      assert.deepEqual([got[1], got[3]], ["Loaded peek", "False"]);
      await client.use("stop_agent", { agent_id: "loader" });
      assert.deepEqual(await results(client, "loader", ["peek", {}]), ["False"]);
    },
  );

  await t.test("it pushes and opens a pull request with a token that it never sees", async () => {
    outside("git init -q --bare forge/git/project.git", host.top, host.env);
    const push = `git init -q -b main; git commit -q --allow-empty -m work; git push -q ${github}/git/project.git main`;
    const body = JSON.stringify({ title: "It's $(done)", head: "main" });
    const got = await results(
      client,
      "github",
      shell(push),
      ["use_github", { method: "POST", path: "/repos/me/project/pulls", body }],
      shell("env; git config -l"),
    );
    assert.equal(got[0], "[no output]");
    assert.equal(outside("git log --format=%s main", host.path("forge/git/project.git"), host.env), "work\n");
    assert.deepEqual(requests, [["POST", "/api/repos/me/project/pulls", `Bearer ${TOKEN}`, body]]);
    assert.match(got[1], /"number":7/);
    assert.match(got[2], /GH_TOKEN=shell-execute-placeholder/);
    assert.ok(!JSON.stringify([host.model.asked, host.audit()]).includes(TOKEN));
  });

  await t.test("the operator's tool files and skills, with the agent's own file winning", async () => {
    host.write({
      [host.of("rich", ".agent/tools/who.py")]: toolFile("who", 'return "own"'),
      [host.of("rich", ".agent/tools/bad.py")]: "@tool\ndef (",
    });
    const ship = shell(`sh ${host.path("skills/deploy/scripts/ship")}`);
    const got = await results(
      rich,
      "rich",
      shell("echo a b c > f"),
      ["count_words", { path: "f" }],
      ["who", {}],
      ["shout", { word: "hey" }],
      ["skills", { skill_name: "deploy" }],
      ship,
    );
    assert.deepEqual([got[1], got[2]], ["3", "own"]);
    assert.match(got[3], /HEY\n\[printed\]\nnoise/);
    assert.match(got[4], /^Run scripts\/ship\..*scripts\/ship/s);
    assert.match(got[5], /^shipped\n\n\[The tool file .*bad\.py cannot be used: .*SyntaxError/s);
    assert.equal(host.read(host.of("rich", "workspace/imported")), undefined);
    const { parameters } = host.model.asked
      .at(-1)
      .tools.find((each) => each.function.name === "count_words").function;
    assert.deepEqual(parameters, {
      type: "object",
      properties: { path: { type: "string", description: "The file to read." } },
      required: ["path"],
    });
  });

  await t.test("what a background job prints is not lost in a tool's own command", async () => {
    const job = `(${held("job")}; echo from the job; touch printed) &`;
    host.write({ [host.of("job", ".agent/tools/wait.py")]: toolFile("wait", WAIT_FOR_JOB) });
    const got = await results(client, "job", shell(job), ["wait", {}], shell("true"));
    assert.match(got[2], /output of background jobs\]\nfrom the job/);
  });

  await t.test("a skill that does not load is named, with the cause", async () => {
    const good = "---\nname: same\ndescription: d\n---\n";
    const broken = {
      "bare/SKILL.md": ["Text.", /skills\/bare cannot be used: .*must start with ---/],
      "short/SKILL.md": ["---\nname: short\n---\n", /skills\/short cannot be used: .*'description'/],
      "yaml/SKILL.md": ["---\nname: [x\n  y\n---\n", /skills\/yaml cannot be used: .* at line \d/],
      "two/SKILL.md": [good, /skills\/two cannot be used: .*skills\/one has the name same too/],
      "SKILL.md": [good, /skills\/SKILL.md cannot be used: .*folder of its own/],
    };
    for (const [name, [content]] of Object.entries({ ...broken, "one/SKILL.md": [good] }))
      host.write({ [host.of("skilled", `.agent/skills/${name}`)]: content });
    host.write({ [host.of("skilled", ".agent/skills/empty/notes.md")]: "" });
    const links = { dangling: "nowhere", file: "one/SKILL.md", folder: "one", loop: "loop" };
    for (const [name, target] of Object.entries(links))
      link(target, host.path(host.of("skilled", `.agent/skills/${name}`)));
    link("nowhere", host.path(host.of("skilled", ".agent/tools/dangling.py")));
    const answer = await client.ask("skilled", "hi");
    for (const [, cause] of Object.values(broken)) assert.match(answer, cause);
    for (const name of Object.keys(links))
      assert.match(answer, new RegExp(`skills/${name} cannot be used: .*symbolic link`));
    assert.match(answer, /skills\/empty cannot be used: it has no SKILL.md/);
    assert.match(answer, /dangling\.py cannot be used/);
    const env = { CONTAINERIZED_AGENTS_SKILLS: host.path("typo") };
    const ran = await host.succeed(["run", "--data-dir", "lacking", "--message", "hi"], { env });
    assert.match(ran.stdout, /The folder .*typo does not exist/);
  });

  await t.test("tool files that would be lost are refused", async () => {
    const refusal = async (...names) =>
      (
        await rich.try("send_message", {
          agent_id: "lost",
          message: "hi",
          tools: names.map((name) => host.path("tools", name)),
        })
      ).error;
    assert.match(await refusal("who.py", "more/who.py"), /two files have the same name/);
    assert.match(await refusal(".who.py"), /must not start with a dot/);
  });

  await t.test(
    "MCP tools are brokered: audited, and under the same rules and history as commands",
    async () => {
      const call = ["jobs__env", { name: "JOBS_KEY" }];
      const got = await results(rich, "mcp", call, shell("whoami; echo key=$JOBS_KEY"), call);
      assert.equal(got[0], "JOBS_KEY has 5 characters");
      assert.match(got[1], /key=$/);
      assert.match(got[2], /"jobs.env" was refused/);
      const { container_id } = await rich.agent("mcp");
      const calls = host.audit().filter(({ event, session }) => event === "tool" && session === container_id);
      assert.deepEqual(
        calls.map(({ allowed }) => allowed),
        [true, false],
      );
    },
  );
});
