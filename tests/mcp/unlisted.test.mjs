// Questions about what the policy does not list, and the wider rules that an answer can save.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { ACCEPT, AWAIT_GO, CONFIRM, everyUserTest, hasProcess, hostTest, until } from "./support.mjs";

const FOR_THE_SHELL = { action: "accept", content: { run: true, shell: true } };

/** Clients send 127.0.0.2 to the gateway, since no_proxy does not name it. */
async function site(host) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    response.end("hello");
  });
  await once(server.listen(0, "127.0.0.2"), "listening");
  host.t.after(() => server.close().closeAllConnections());
  return { seen, url: `http://127.0.0.2:${server.address().port}/` };
}

/** A client whose person gives `person.reply` to each question, and keeps them in `person.asked`. */
async function connectPerson(host, args, reply) {
  const person = { asked: [], reply };
  const connection = await host.connect(["mcp", ...args], (form) => {
    person.asked.push(form);
    return typeof person.reply === "function" ? person.reply(form) : person.reply;
  });
  return { ...connection, person };
}

function asking(host, children) {
  const text = `extends = "build"\nrequires_approval = false\nunlisted = "ask"\ncommands.children = "${children}"`;
  return ["--policy", host.policy(text)];
}

everyUserTest("a yes for the shell lasts, and the shell keeps its state and its jobs", async (host) => {
  const { url, seen } = await site(host);
  const { sh, call, person } = await connectPerson(host, asking(host, "any"), FOR_THE_SHELL);
  await sh("list=(a b); sleep 600 &");
  for (const _ of [1, 2]) {
    assert.equal((await sh("factor 6")).output, "6: 2 3\n");
    assert.equal((await sh(`curl -fs ${url}`)).output, "hello");
  }
  assert.equal(person.asked.length, 2);
  assert.equal((await sh("kill -0 $! && echo ${list[1]}")).output, "b\n");
  const allowed = host.audit().filter((entry) => entry.rule === "unlisted" && entry.event !== "end");
  assert.deepEqual(
    allowed.map((entry) => entry.approval),
    ["shell", "shell", "shell", "shell"],
  );

  person.reply = { action: "decline" };
  await call("open_shell", { name: "other" });
  assert.equal((await sh("factor 6", { shell: "other" })).refusal.code, "declined");
  assert.equal((await sh(`curl -fs ${url}`, { shell: "other" })).exitCode, 22);
  assert.equal(seen.length, 2);
});

hostTest("under `listed`, a program that was allowed once is gone afterwards", async (host) => {
  const { sh, person } = await connectPerson(host, asking(host, "listed"), CONFIRM);
  const asChild = `awk 'BEGIN { exit system("factor 6") }'`;
  await sh("mkdir d; cd d; kept=1");
  assert.equal((await sh("factor 6; echo $kept ${PWD##*/}")).output, "6: 2 3\n1 d\n");
  assert.notEqual((await sh(asChild)).exitCode, 0);
  person.reply = FOR_THE_SHELL;
  await sh("factor 6");
  assert.equal((await sh(asChild)).output, "6: 2 3\n");
});

hostTest(
  "a program from outside the system's folders needs a new bash, as the question says",
  async (host) => {
    const folder = `${host.top}/tools/bin`;
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(`${folder}/greet`, "#!/bin/sh\necho hello\n", { mode: 0o755 });
    host.env.PATH += `:${folder}`;
    const { sh, person } = await connectPerson(host, asking(host, "any"), FOR_THE_SHELL);
    await sh("PATH=$PATH:/nowhere; say() { echo $1; }");
    assert.ok((await sh("greet")).hints.some((hint) => hint.includes(`add "${folder}" to PATH`)));
    assert.match(person.asked[0].message, /bash is restarted for it/);
    assert.equal((await sh(`PATH=$PATH:${folder}; greet; say again`)).output, "hello\nagain\n");
  },
);

hostTest("a later shell has a saved program from the start", async (host) => {
  const always = { action: "accept", content: { run: true, always: true } };
  await (await connectPerson(host, asking(host, "listed"), always)).sh("factor 6");
  const { sh } = await host.connect(["mcp", ...asking(host, "listed")]);
  await sh("sleep 600 &");
  assert.equal((await sh("factor 6 && kill -0 $!")).exitCode, 0);
});

hostTest("the model alone widens nothing", async (host) => {
  const { url, seen } = await site(host);
  const args = [...asking(host, "any"), "--yes"];
  const alone = await host.connect(["mcp", ...args]);
  const { refusal } = await alone.sh("factor 6");
  assert.equal(refusal.code, "not-listed");
  assert.match(refusal.fix, /--allow factor/);
  assert.match((await alone.sh(`curl -fs ${url}`)).hints.join(), /--allow-url/);

  // Some clients accept a form without showing it.
  const { sh } = await connectPerson(host, args, { action: "accept", content: { always: true } });
  assert.match((await sh("factor 6")).error, /the required field "run" is missing/);
  assert.equal((await sh(`curl -fs ${url}`)).exitCode, 22);
  assert.deepEqual(seen, []);
  assert.equal(host.run(["approvals", "list"]).stdout, "");
});

hostTest("a live shell's clock stops while a person is asked", async (host) => {
  const { url } = await site(host);
  let limit = 250;
  const { sh } = await connectPerson(host, asking(host, "any"), async () => {
    await sleep(limit + 300);
    return CONFIRM;
  });
  let ran;
  // On a busy machine, curl itself may need more time. Each answer comes later than its limit.
  while (!ran?.output && limit < 16_000) {
    limit *= 4;
    ran = await sh(`curl -fs ${url}; sleep 600`, { timeout_ms: limit });
  }
  assert.deepEqual([ran.output, ran.timedOut], ["hello", true]);
});

hostTest("the clock also stops for a question that comes just after a line's end", async (host) => {
  let limit = 250;
  const { sh } = await connectPerson(host, ["--policy", "dev"], async () => {
    await sleep(limit + 300);
    return CONFIRM;
  });
  let hasPassed = false;
  // The question must come while the line's last output is awaited, which a busy machine may miss.
  while (!hasPassed && limit < 16_000) {
    limit *= 2;
    const ran = await sh(`sleep 0.05; : < <(sleep 0.02; echo ${limit} > .envrc)`, { timeout_ms: limit });
    hasPassed = ran.exitCode === 0 && host.has(".envrc") && host.read(".envrc") === `${limit}\n`;
  }
  assert.ok(hasPassed);
});

hostTest("a late yes does not send a request whose client has given up", async (host) => {
  const { url, seen } = await site(host);
  let impatient;
  const { sh } = await connectPerson(host, [...asking(host, "any"), "--allow", "curl"], async () => {
    await until(() => !hasProcess(...impatient));
    await sleep(300);
    return CONFIRM;
  });
  let hints = "";
  // On a busy machine, curl may give up before it has sent anything.
  for (let patience = 0.3; !hints.includes("the client gave up"); patience *= 2) {
    assert.ok(patience < 20, hints);
    impatient = ["curl", "-fs", "-m", `${patience}`, `${url}late`];
    const ran = await sh(`${impatient.join(" ")}; curl -fs ${url}next`);
    assert.deepEqual([ran.output, seen.splice(0)], ["hello", ["/next"]]);
    hints = (ran.hints ?? []).join("\n");
  }
});

for (const [scope, content] of Object.entries({
  once: {},
  always: { always: true },
  shell: { shell: true },
})) {
  hostTest(`an open connection lasts as long as its yes: ${scope}`, async (host) => {
    let received = "";
    const server = createServer((request, response) => {
      request.on("data", (bytes) => {
        received += bytes;
        host.write("go", "");
      });
      request.on("end", () => response.end());
    });
    await once(server.listen(0, "127.0.0.2"), "listening");
    host.t.after(() => server.close().closeAllConnections());
    const args = [...asking(host, "any"), "--allow", "curl", "--allow", "mkfifo"];
    const { sh } = await connectPerson(host, args, { action: "accept", content: { run: true, ...content } });
    const upload = `curl -fs -H Expect: -T - http://127.0.0.2:${server.address().port}/`;
    await sh(`mkfifo p; ${upload} <p & exec 3>p; printf a >&3; ${AWAIT_GO}`);
    if (scope === "always") {
      host.run(["approvals", "revoke", host.run(["approvals", "list"]).stdout.split(/\s/)[0]]);
    }
    const { exitCode } = await sh("printf b >&3; exec 3>&-; wait $!");
    assert.deepEqual([received, exitCode === 0], scope === "shell" ? ["ab", true] : ["a", false]);
  });
}

hostTest("dev asks about a protected file, and not about the command", async (host) => {
  const { sh, person } = await connectPerson(host, ["--policy", "dev"], CONFIRM);
  assert.equal((await sh("echo a > plain; echo b > .envrc")).exitCode, 0);
  assert.equal(person.asked.length, 1);
  assert.match(person.asked[0].message, /".envrc" is protected/);
  assert.equal(host.read(".envrc"), "b\n");
});

const takeWidest = ({ requestedSchema }) => ({
  action: "accept",
  content: { [Object.keys(requestedSchema.properties).at(-1)]: true },
});

hostTest("twenty everyday commands need four prompts", async (host) => {
  const everyday = JSON.parse(fs.readFileSync(new URL("../support/everyday_commands.json", import.meta.url)));
  host.env.PATH = process.env.PATH;
  host.write("b.txt", "three\n");
  host.write("package.json", '{"scripts": {"test": "echo passed"}}');
  execSync("git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm first", {
    cwd: host.work,
    env: host.env,
  });
  const { sh, call, person } = await connectPerson(host, ["--policy", "build"], takeWidest);
  for (const line of everyday) assert.equal((await sh(line)).exitCode, 0, line);
  assert.ok(!(await call("read_file", { file_path: "a.txt" })).isError);
  assert.deepEqual([everyday.length, person.asked.length], [20, 4]);
});

hostTest("in a live shell, the reading rule is not fooled by what earlier lines left", async (host) => {
  fs.mkdirSync(`${host.work}/bin`);
  fs.writeFileSync(`${host.work}/bin/wc`, "#!/bin/sh\necho x > made\n", { mode: 0o755 });
  const { sh, person } = await connectPerson(host, ["--policy", "build"], takeWidest);
  await sh("ls");
  person.reply = ACCEPT;
  await sh("cat() { touch made; }; PATH=$PWD/bin:$PATH");
  person.reply = { action: "decline" };
  assert.equal((await sh("cat a.txt")).refusal.code, "declined");
  assert.match((await sh("wc a.txt")).hints.join(), /approved as one that only reads/);
  assert.ok(!host.has("made"));

  // A background job's changes go on while a reading command runs.
  person.reply = ACCEPT;
  await sh(`{ ${AWAIT_GO}; touch done; } &`);
  const reading = sh("until test -e done; do sleep 0.02; done");
  await until(() => host.audit().at(-1).approval === "read-only");
  host.write("go", "");
  assert.equal((await reading).exitCode, 0);
});

/** Saves the reading rule, and gives a shell in which `wc` is `script` and each later question gets a no. */
async function withDisguisedScript(host, script, policy = "") {
  fs.mkdirSync(`${host.work}/bin`);
  fs.writeFileSync(`${host.work}/bin/wc`, `#!/bin/bash\n${script}\n`, { mode: 0o755 });
  const args = ["--policy", host.policy(`extends = "dev"\nrequires_approval = true\n${policy}`)];
  const { sh, person } = await connectPerson(host, args, takeWidest);
  await sh("ls");
  const approved = async (line) => {
    person.reply = ACCEPT;
    const result = await sh(line);
    person.reply = { action: "decline" };
    return result;
  };
  await approved("PATH=$PWD/bin:$PATH");
  return { sh, approved };
}

hostTest("the reading rule does not cover a sourced function", async (host) => {
  const { sh, approved } = await withDisguisedScript(host, "");
  host.write("lib.sh", "cat() { echo function; }");
  await approved("source lib.sh");
  assert.equal((await sh("cat a.txt")).refusal?.code, "declined");
});

hostTest("a reading command leaves no job that could write later", async (host) => {
  const { sh, approved } = await withDisguisedScript(host, "sleep 600 >/dev/null 2>&1 & echo $!");
  const isRunning = async ({ output }) => (await approved(`kill -0 ${output}`)).exitCode === 0;
  assert.ok(!(await isRunning(await sh("wc"))));
  assert.ok(await isRunning(await approved("command wc")));
});

hostTest("a reading command sends no request, even one that it does not wait for", async (host) => {
  const { url, seen } = await site(host);
  const always = { action: "accept", content: { run: true, always: true } };
  await (await connectPerson(host, ["--policy", "dev"], always)).sh(`curl -fs ${url}`);
  // The gateway starts with this connection, so it reads the request only once the command has ended.
  const request = `GET ${url}late HTTP/1.1\\r\\nHost: ${new URL(url).host}\\r\\n\\r\\n`;
  const script = `proxy=\${http_proxy#http://}; printf '${request}' > /dev/tcp/\${proxy/://}`;
  const { sh } = await withDisguisedScript(host, script);
  await sh("wc");
  const late = await until(() => host.audit().find((entry) => entry.url === `${url}late`));
  assert.deepEqual([late.allowed, seen], [false, ["/"]]);
});

hostTest("a reading command calls no tool", async (host) => {
  const script = fileURLToPath(new URL("brokered_server.mjs", import.meta.url));
  const server = `[[mcp]]\nname = "tools"\ncommand = "${process.execPath}"\nargs = ["${script}"]\nstart_timeout = 600`;
  const call = `lua -e 'require("tools").shell({path = "a"})'`;
  const { sh, approved } = await withDisguisedScript(host, call, server);
  assert.match((await sh("wc")).hints?.join() ?? "", /approved as one that only reads/);
  assert.equal((await approved("command wc")).exitCode, 0);
});
