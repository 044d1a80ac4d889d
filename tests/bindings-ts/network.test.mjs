import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { Effect } from "effect";
import { createShellTool, Executor, Shell } from "shell-execute";
import * as dropIn from "shell-execute/reactive-agents";
import { open, policyFile } from "./support.mjs";

/** A server on loopback, with the requests that it has had. */
async function serve(t) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request);
    response.end("hello");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, seen };
}

function setVariable(t, name, value) {
  process.env[name] = value;
  t.after(() => delete process.env[name]);
}

function descriptionOf(t, create, config) {
  const { definition, handler } = create(config);
  t.after(handler.close);
  return definition.description;
}

test("an executor reaches its URLs with a secret that commands do not have", async (t) => {
  const { origin, seen } = await serve(t);
  setVariable(t, "A_KEY", "hush-hush");
  const { executor, entries } = open(t, {
    additionalCommands: ["curl"],
    allowedUrls: [`${origin}/v1`],
    credentials: [{ url: origin, kind: "header", header: "x-key", prefix: "Key ", envVar: "A_KEY" }],
  });
  const { output } = await executor.run(`echo $A_KEY; curl -sf ${origin}/v1/a; curl -sf ${origin}/v2`);
  assert.equal(output, "shell-execute-placeholder\nhello");
  assert.deepEqual(
    seen.map(({ url, headers }) => [url, headers["x-key"]]),
    [["/v1/a", "Key hush-hush"]],
  );
  assert.deepEqual(
    entries[0].requests.map(({ method, url, allowed }) => [method, url, allowed]),
    [
      ["GET", `${origin}/v1/a`, true],
      ["GET", `${origin}/v2`, false],
    ],
  );
});

test("a hint says when a secret was overwritten in a response", async (t) => {
  const { origin } = await serve(t);
  for (const [token, output, hints] of [
    ["ell", "h***o", 1],
    ["hush-hush", "hello", 0],
  ]) {
    const { executor } = open(t, {
      additionalCommands: ["curl"],
      allowedUrls: [origin],
      credentials: [{ url: origin, token }],
    });
    const result = await executor.run(`curl -sf ${origin}`);
    const said = (result.hints ?? []).filter((hint) => hint.includes("overwritten"));
    assert.deepEqual([result.output, said.length], [output, hints]);
  }
});

test("a shell with only credentials reaches their URLs, unless it allows none", async (t) => {
  const { origin, seen } = await serve(t);
  for (const allowedUrls of [undefined, []]) {
    const shell = await Shell.create({ credentials: [{ url: origin, token: "hush-hush" }], allowedUrls });
    t.after(() => shell.close());
    assert.equal((await shell.run(`curl -sf ${origin}/`)).stdout, allowedUrls ? "" : "hello");
  }
  assert.deepEqual(
    seen.map(({ headers }) => headers.authorization),
    ["Bearer hush-hush"],
  );
});

test("the description says what the network reaches", (t) => {
  const web = { commandAccess: { capabilities: ["web"] } };
  const allowedUrls = ["https://a.example/v1"];
  assert.match(descriptionOf(t, createShellTool, web), /no network/);
  assert.match(descriptionOf(t, dropIn.createShellTool, web), /\(any public host\)/);
  assert.match(descriptionOf(t, dropIn.createShellTool, { ...web, allowedUrls: [] }), /no network/);
  const narrow = descriptionOf(t, dropIn.createShellTool, { ...web, allowedUrls });
  assert.match(narrow, /\(https:\/\/a.example\/v1\)/);
  assert.doesNotMatch(narrow, /no network/);
});

test("in the drop-in, gh has a placeholder for the host's token", async (t) => {
  setVariable(t, "GH_TOKEN", "hush-hush");
  const handler = dropIn.shellExecuteHandler({ additionalCommands: ["gh"] });
  t.after(handler.close);
  const { output } = await Effect.runPromise(handler({ command: "echo $GH_TOKEN" }));
  assert.equal(output, "shell-execute-placeholder\n");
});

test("a wrong option names its fix and no secret", () => {
  const url = "https://a.example/";
  for (const [config, words] of [
    [{ allowedUrls: ["a.example"] }, /write "https:\/\/a.example\/"/],
    [{ credentials: "hush" }, /must be an array/],
    [{ credentials: ["hush"] }, /must be an object/],
    [{ credentials: [{ url, token: "hush", header: "x-key" }] }, /header needs kind: "header"/],
    [{ credentials: [{ url, token: "hush\n" }] }, /line break/],
    [{ credentials: [{ url, kind: "aws", token: "hush", accessKeyId: "a" }] }, /needs a service/],
  ]) {
    assert.throws(
      () => new Executor(config),
      ({ message }) => words.test(message) && !message.includes("hush"),
    );
  }
});

test("approve can allow an unlisted port for the executor, but a command only once", async (t) => {
  const { origin, seen } = await serve(t);
  const asked = [];
  const approve = ({ command, unlisted }) => {
    asked.push(...(unlisted ?? []));
    return unlisted || command === "true" ? "shell" : true;
  };
  const { executor } = open(t, { policy: policyFile('extends = "build"\nunlisted = "ask"'), approve });
  for (const _ of [1, 2])
    assert.equal((await executor.run(`curl -s --noproxy '' ${origin}`)).output, "hello");
  assert.deepEqual(asked, [
    { kind: "port", name: new URL(origin).host, note: "on this machine, outside the jail" },
  ]);
  assert.equal(seen.length, 2);
  assert.equal((await executor.run("true")).refusal.code, "declined");
});

test("an executor reaches its TCP addresses, and will not publish a port that is taken", async (t) => {
  const { origin, seen } = await serve(t);
  const { host, port } = new URL(origin);
  const line = `exec 3<>/dev/tcp/127.0.0.1/${port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3`;
  assert.match((await open(t, { allowedTcp: [host] }).executor.run(line)).output, /hello/);
  assert.equal(seen.length, 1);
  assert.match(descriptionOf(t, createShellTool, { allowedTcp: [host] }), /plain TCP connections to 127/);
  const refused = await open(t, { publish: [Number(port)] }).executor.run("true");
  assert.match(refused.error, /cannot publish port/);
});
