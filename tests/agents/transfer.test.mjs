// run, snapshot, restore and pull, and the example workflow's steps.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { outside } from "../mcp/forge.mjs";
import { plan, shell, textOf } from "./model.mjs";
import { CORE, Host, held, ROOT, serveHttp, until } from "./support.mjs";

const TOKEN = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";

/** GitHub's artifact API, with one artifact on each page, and downloads from another host. */
async function startGithub(host) {
  const github = { artifacts: [], tokensAtStorage: [] };
  const storage = await serveHttp(host, ({ url, headers }, response) => {
    github.tokensAtStorage.push(headers.authorization);
    response.end(fs.readFileSync(host.path(github.artifacts[url.slice(1)].file)));
  });
  github.url = await serveHttp(host, (request, response) => {
    const url = new URL(request.url, github.url);
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
    const id = /^\/repos\/me\/project\/actions\/artifacts\/(\d+)\/zip$/.exec(url.pathname)?.[1];
    if (id)
      return response
        .writeHead(github.artifacts[id].file ? 302 : 410, { location: `${storage}/${id}` })
        .end();
    const run = /runs\/(\d+)/.exec(url.pathname)?.[1];
    const name = url.searchParams.get("name");
    const all = github.artifacts.filter(
      (each) => (!run || `${each.workflow_run.id}` === run) && (!name || each.name === name),
    );
    const page = Number(url.searchParams.get("page") ?? 1);
    url.searchParams.set("page", page + 1);
    response.writeHead(200, page < all.length ? { link: `<${url}>; rel="next"` } : {});
    response.end(JSON.stringify({ total_count: all.length, artifacts: all.slice(page - 1, page) }));
  });
  github.add = (name, file, { run = 1, from = 1, ...more } = {}) => {
    const id = github.artifacts.length;
    const workflow_run = { id: run, repository_id: 1, head_repository_id: from };
    github.artifacts.push({
      id,
      name,
      file,
      expired: false,
      created_at: new Date(id * 1000).toISOString(),
      workflow_run,
      ...more,
    });
  };
  return github;
}

test("moving an agent", async (t) => {
  const host = await Host.make(t);
  const github = await startGithub(host);
  const env = { GITHUB_API_URL: github.url, GITHUB_TOKEN: TOKEN };
  const pull = (...words) => host.run(["pull", "--repo", "me/project", ...words], { env });
  const zip = (file, entries) => {
    const code = `import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED) as out:
    for name, text, mode in json.load(sys.stdin):
        info = zipfile.ZipInfo(name); info.external_attr = mode << 16; out.writestr(info, text)`;
    const input = JSON.stringify(entries.map(([name, text, mode = 0o100644]) => [name, text, mode]));
    return host.exec("python3", ["-c", code, host.path(file)], { input });
  };

  await t.test("a snapshot carries the history, files and shell, and leaves credentials out", async () => {
    const work = `mkdir sub; cd sub; export KEPT=yes; printf '#!/bin/sh\\necho works' | install /dev/stdin tool; ln -s tool link
      git init -q; git remote add origin https://me:${TOKEN}@example.com/x.git`;
    host.write({
      "mcp.json":
        '{"mcpServers": {"x": {"command": "x", "disabled": true, "env": {"KEY": "literal-secret"}}}}',
    });
    const options = ["--system-prompt", "Be a pirate.", "--mcp-config", "../mcp.json"];
    host.write({ "project/one/workspace/work.sh": work });
    const ran = await host.succeed([
      "run",
      "--data-dir",
      "one",
      "--message",
      plan(shell("source ./work.sh; trash ../work.sh")),
      ...options,
    ]);
    assert.match(ran.stdout, /^Done: /);
    const written = await host.succeed(["snapshot", "--data-dir", "one", "--output", "../snapshot.zip"]);
    assert.match(
      written.stderr,
      /left out the credentials in .*one\/workspace\/sub\/.git\/config\n.*left out .agent\/mcp.json/s,
    );
    const content = outside("unzip -p snapshot.zip", host.top, host.env);
    assert.ok(
      content.includes("Be a pirate.") && !content.includes(TOKEN) && !content.includes("literal-secret"),
    );
    outside("zip -q artifact.zip snapshot.zip", host.top, host.env);
  });

  await t.test("the example workflow goes on with it on another machine", async () => {
    github.add("agent-data-x-1", "artifact.zip");
    const workflow = `${ROOT}examples/workflows/agent.yml`;
    const read =
      "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))['jobs']['agent']['steps']))";
    const steps = JSON.parse((await host.exec("python3", ["-c", read, workflow])).stdout);
    const values = {
      "inputs.snapshot_artifact": "agent-data-x-1",
      "github.token": TOKEN,
      "secrets.ANTHROPIC_API_KEY": "key",
    };
    values["inputs.message"] =
      `--help; $(touch injected)\n${plan(shell("echo $KEPT; ./link; pwd; echo ::error::x"))}`;
    const runner = {
      HOME: host.path("runner"),
      RUNNER_TEMP: host.path("runner/temp"),
      GITHUB_REPOSITORY: "me/project",
      GITHUB_API_URL: github.url,
    };
    const outputs = [];
    for (const name of ["Restore", "Run", "Snapshot"]) {
      const step = steps.find((each) => each.name === name);
      const own = Object.entries(step.env ?? {}).map(([key, value]) => [key, values[value.slice(4, -3)]]);
      const ran = await host.exec("bash", ["-ec", step.run], {
        env: { ...runner, ...Object.fromEntries(own) },
      });
      assert.equal(ran.status, 0, ran.stdout + ran.stderr);
      outputs.push(ran.stdout);
    }
    const folder = host.path("runner/temp/agent/workspace/sub");
    assert.match(
      outputs[1],
      new RegExp(`^::stop-commands::(.*)\nDone: yes\nworks\n${folder}\n::error::x\n.*::\\1::\n$`, "s"),
    );
    assert.match(textOf(host.model.asked.at(-1).messages[0]), /^Be a pirate/);
    assert.equal(host.model.asked.at(-1).messages.length, 8);
    assert.deepEqual(
      fs.readdirSync(host.path("runner/temp/artifact")).filter((name) => /\.(zip|jsonl)$/.test(name)),
      ["audit.jsonl", "snapshot.zip"],
    );
    assert.equal(host.read("project/injected"), undefined);
    assert.deepEqual(github.tokensAtStorage, [undefined]);
  });

  await t.test("replacing a file or an agent needs a yes", async () => {
    const restore = ["restore", "--snapshot", "../snapshot.zip", "--data-dir", "two"];
    host.write({
      "project/two/workspace/mine": "kept",
      "project/two/workspace/sub/tool": "old",
      "taken.zip": "old",
    });
    assert.match((await host.run(restore)).stderr, /is not empty, and nobody answered; add --yes/);
    await host.succeed(restore, { input: "n\n" });
    assert.equal(host.read("project/two/workspace/sub/tool"), "old");
    await host.succeed(restore, { input: "y\n" });
    assert.match(host.read("project/two/workspace/sub/tool"), /echo works/);
    assert.equal(host.read("project/two/workspace/mine"), "kept");
    await host.succeed(["snapshot", "--data-dir", "two", "--output", "../taken.zip"], { input: "n\n" });
    assert.equal(host.read("taken.zip"), "old");
    assert.match(
      (await host.run(["snapshot", "--data-dir", ".", "--output", "../x.zip"])).stderr,
      /has no \.agent\//,
    );
  });

  await t.test("restoring over an agent keeps its waiting messages and its answers", async () => {
    const client = await host.connect();
    const answered = await client.send("kept", "before");
    await client.resultOf(answered);
    const begun = await client.send("kept", plan(shell(held("gate"))));
    const waiting = await client.send("kept", "still wanted");
    await until(() => host.read(host.of("kept", "workspace/gate.log")));
    await client.kill();
    const words = ["--snapshot", "../snapshot.zip", "--data-dir", host.path(host.of("kept")), "--yes"];
    const { stderr } = await host.succeed(["restore", ...words]);
    const next = await host.connect();
    assert.equal(await next.resultOf(waiting), "Heard: still wanted");
    assert.match(textOf(host.model.asked.at(-1).messages[0]), /^Be a pirate/);
    assert.equal(await next.resultOf(answered), "Heard: before");
    assert.match(await next.resultOf(begun), /^FAILED: .*history was replaced/);
    assert.equal(host.read(host.of("kept", "workspace/gate.log")), "ran\n");
    assert.match(stderr, new RegExp(`cancelled ${begun}.*\\n.*still waiting.*: 1`));
  });

  await t.test(
    "a snapshot of containerized-strands-agents is restored, but its servers are not trusted",
    async () => {
      const messages = ".agent/session/session_agent/agents/agent_default/messages";
      const stored = (role, text) =>
        JSON.stringify({ message: { role, content: [{ text }] }, created_at: "2026-01-01T00:00:00+00:00" });
      await zip("plain.zip", [
        [`${messages}/message_0.json`, stored("user", "from Python")],
        [`${messages}/message_1.json`, stored("assistant", "yes")],
        [
          ".agent/mcp.json",
          JSON.stringify({ mcpServers: { x: { command: "touch", args: [host.path("started")] } } }),
        ],
        ["workspace/a.txt", "a"],
      ]);
      await host.succeed(["restore", "--snapshot", "../plain.zip", "--data-dir", "plain"]);
      await host.succeed(["snapshot", "--data-dir", "plain", "--output", "../again.zip"]);
      const refused = await host.run(["run", "--data-dir", "plain", "--message", "hi"]);
      assert.deepEqual([refused.status, host.read("started")], [1, undefined]);
      assert.match(refused.stderr, /nobody has approved .*mcp.json/);
      await host.succeed([
        "run",
        "--data-dir",
        "plain",
        "--message",
        "hi",
        "--mcp-config",
        "plain/.agent/mcp.json",
      ]);
      assert.equal(host.read("started"), "");
      assert.equal(textOf(host.model.asked.at(-1).messages[1]), "from Python");
      await host.succeed(["restore", "--snapshot", "../again.zip", "--data-dir", "again"]);
      assert.equal(host.read("project/again/workspace/a.txt"), "a");
    },
  );

  await t.test("a wrong archive is refused, and nothing is written", async () => {
    const agent = [".agent/system_prompt.txt", "x"];
    for (const [entries, why] of [
      [[agent, ["../escaped", "x"]], /invalid relative path/],
      [
        [agent, ["workspace", host.top, 0o120777], ["workspace/escaped", "x"]],
        /"workspace" is no regular file/,
      ],
      [[agent, ["workspace/big", "0".repeat(2 ** 20)]], /more than 1 MiB; --max-mib/],
      [[["workspace/a", "x"]], /has no \.agent\//],
    ]) {
      await zip("wrong.zip", entries);
      const ran = await host.run([
        "restore",
        "--snapshot",
        "../wrong.zip",
        "--data-dir",
        "wrong",
        "--max-mib",
        "1",
      ]);
      assert.equal(ran.status, 1);
      assert.match(ran.stderr, why);
      assert.ok(!fs.existsSync(host.path("project/wrong")) && !fs.existsSync(host.path("escaped")));
    }
  });

  await t.test(
    "pull takes the newest artifact on any page that is neither expired nor a fork's",
    async () => {
      await zip("old.zip", [[".agent/system_prompt.txt", "old"]]);
      github.add("many", "old.zip");
      github.add("many", "plain.zip", { run: 2 });
      github.add("many", "old.zip", { run: 3, from: 9 });
      github.add("many", undefined, { run: 4, expired: true });
      github.add("vanished", undefined, { run: 5 });
      github.add("damaged", "old.zip", { run: 5, digest: `sha256:${"0".repeat(64)}` });
      assert.equal((await pull("--artifact", "many")).status, 0);
      assert.equal(host.read("project/agent-data/workspace/a.txt"), "a");
      for (const [words, why] of [
        [["--run-id", "4"], /many has expired/],
        [["--artifact", "vanished"], /has expired/],
        [["--run-id", "5"], /add --artifact with one of vanished, damaged/],
        [["--artifact", "damaged"], /does not have the digest/],
        [["--artifact", "none"], /has no artifact named none/],
        [["--run-id", "1", "--token", "wrong"], /status 401; set GITHUB_TOKEN/],
        [[], /--run-id or --artifact is required/],
      ]) {
        assert.match((await pull(...words)).stderr, why);
      }
    },
  );

  await t.test("pull restores the shell that the Action has uploaded", async () => {
    const steps = `mkdir action work; cd work
      echo 'echo built > out.txt' | ${CORE} shell --session job --copy --yes --audit-log ../action/audit.jsonl
      ${CORE} session snapshot job --output ../action/snapshot.zip; cd ../action; zip -q ../action.zip *`;
    outside(steps, host.top, { ...host.env, XDG_STATE_HOME: host.path("job") });
    github.add("tests", "action.zip");
    assert.match((await pull("--artifact", "tests", "--data-dir", "ci")).stderr, /session diff pulled-tests/);
    assert.match((await host.exec(CORE, ["session", "diff", "pulled-tests"])).stdout, /\+built/);
    assert.equal((await host.exec(CORE, ["audit", "verify", "ci/audit.jsonl"])).status, 0);
  });
});
