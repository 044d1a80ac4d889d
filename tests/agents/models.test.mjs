// Each provider's wire format, retries, and what a person is told when a model cannot be used.

import assert from "node:assert/strict";
import { request as forward } from "node:http";
import { test } from "node:test";
import { followPlan, modelVariables, plan, shell } from "./model.mjs";
import { Host, serveHttp, until } from "./support.mjs";

const PATHS = {
  bedrock: "/model/the-model/converse-stream",
  anthropic: "/v1/messages",
  openai: "/v1/chat/completions",
  "openai-responses": "/v1/responses",
  gemini: "/v1beta/models/the-model:streamGenerateContent",
  ollama: "/v1/chat/completions",
};

const chatChunk = (delta, finish_reason) => ({
  choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason }],
});
const geminiChunk = (part, finishReason) => ({
  candidates: [{ content: { role: "model", parts: [part] }, finishReason }],
});
const HALF_A_RESPONSE = [
  { type: "response.created", response: { id: "r" } },
  { type: "response.output_text.delta", delta: "Half an" },
];

/** The events of answers that are none, which the mock cannot make. */
const UNFINISHED = [
  ["gemini", [geminiChunk({ text: "Half an" }, "SAFETY")], /cut short \(SAFETY\)/],
  ["gemini", [geminiChunk({ functionCall: { name: "shell", args: {} } }, "RECITATION")], /RECITATION/],
  ["gemini", [{ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } }], /refused .*PROHIBITED_CONTENT/],
  ["openai", [chatChunk({ refusal: "Not " }), chatChunk({ refusal: "that" }, "stop")], /refused .*Not that/],
  ["ollama", [chatChunk({ content: "Half an" }, "abort")], /cut short \(abort\)/],
  [
    "openai-responses",
    [
      ...HALF_A_RESPONSE,
      { type: "response.incomplete", response: { incomplete_details: { reason: "content_filter" } } },
    ],
    /cut short \(content_filter\)/,
  ],
  [
    "openai-responses",
    [
      HALF_A_RESPONSE[0],
      { type: "response.refusal.done", refusal: "Timeout? No" },
      { type: "response.completed", response: {} },
    ],
    /refused .*Timeout\? No/,
  ],
];

test("the providers", async (t) => {
  const host = await Host.make(t);
  // In front of the mock, to see the headers and to fail on demand.
  const seen = [];
  let failures = [];
  const url = await serveHttp(host, (request, response) => {
    const { method, headers } = request;
    seen.push({ path: request.url.split("?")[0], headers });
    const failure = failures.shift();
    if (Array.isArray(failure)) {
      const events = failure.map((event) => `data: ${JSON.stringify(event)}\n\n`);
      return response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
    }
    if (failure === "drop") return request.socket.destroy();
    if (failure)
      return response
        .writeHead(failure, { "content-type": "application/json" })
        .end('{"message":"no","error":{"message":"no"}}');
    request.pipe(
      forward(host.model.url + request.url, { method, headers, agent: false }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  host.write({
    "home/.aws/credentials": "[team]\naws_access_key_id = AKIDTEAM\naws_secret_access_key = dummy\n",
  });
  const noKeys = {
    OPENAI_API_KEY: "",
    OPENAI_BASE_URL: "",
    ANTHROPIC_API_KEY: "",
    GEMINI_API_KEY: "",
    AWS_ACCESS_KEY_ID: "",
    AWS_SECRET_ACCESS_KEY: "",
  };
  const [client, keyless] = await Promise.all([
    host.connect({
      env: { ...modelVariables(url), AWS_BEARER_TOKEN_BEDROCK: "dummy", AWS_ACCESS_KEY_ID: "" },
    }),
    host.connect({ env: noKeys }),
  ]);

  for (const [model_provider, path] of Object.entries(PATHS)) {
    await t.test(
      `${model_provider} calls a tool after a transient error, and names the fix for a lasting one`,
      async () => {
        const ask = (message) =>
          client.ask(model_provider, message, { model_provider, model_id: "the-model" });
        // Gemini ends a tool call with STOP. The mock would use a reason of its own.
        host.model.override =
          model_provider === "gemini"
            ? (request) => ({ ...followPlan(request), finishReason: "stop" })
            : undefined;
        failures = [{ bedrock: 429, anthropic: 529, ollama: "drop" }[model_provider] ?? 503];
        assert.match(await ask(plan(shell("echo $((6 * 7))"))), /^Done: .*42/);
        assert.deepEqual(
          seen.splice(0).map((each) => each.path),
          [path, path, path],
        );

        failures = [404];
        assert.match(
          await ask("hi"),
          /^FAILED: the model the-model of .* choose a model that this provider has, with .*model_id/,
        );
        failures = [401];
        assert.match(await ask("hi"), /^FAILED: .* To fix that, set (\w+_API_KEY|AWS_BEARER_TOKEN_BEDROCK)/);
        assert.equal((await client.agent(model_provider)).status, "error");
        assert.match(
          (await client.use("get_messages", { agent_id: model_provider })).messages[0].content[0].text,
          /^Error: the model/,
        );
        assert.equal(await ask("hi"), "Heard: hi");
        assert.equal(seen.splice(0).length, 3);
      },
    );
  }

  await t.test("an agent keeps its own AWS profile and region", async () => {
    await client.ask("team", "hi", {
      model_provider: "bedrock",
      aws_profile: "team",
      aws_region: "eu-west-1",
    });
    await client.use("stop_agent", { agent_id: "team" });
    await client.ask("team", "hi");
    assert.match(seen.at(-1).headers.authorization, /Credential=AKIDTEAM\/\d+\/eu-west-1\/bedrock/);
    await client.ask("bedrock", "hi");
    assert.equal(seen.at(-1).headers.authorization, "Bearer dummy");
  });

  await t.test("an agent that is waiting to try again says so, and can be stopped", async () => {
    failures = Array(20).fill(500);
    const taskId = await client.send("patient", "hi");
    await until(() =>
      client.pushed.some((each) => each.taskId === taskId && /Trying again in/.test(each.statusMessage)),
    );
    assert.equal((await client.use("stop_agent", { agent_id: "patient" })).cancelled_task, taskId);
  });

  await t.test("an answer that was cut short, or whose tool call was not made, is a failure", async () => {
    failures = [];
    const toolCalls = [{ name: "shell", arguments: '{"command": "true"}' }];
    for (const [answer, why] of [
      [{ content: "Half an", finishReason: "content_filter" }, /cut short \(contentFiltered\)/],
      [{ toolCalls, finishReason: "stop" }, /the call was not made/],
    ]) {
      host.model.override = () => answer;
      const result = await client.ask("cut", "hi");
      host.model.override = undefined;
      assert.match(result, /^FAILED: /);
      assert.match(result, why);
      assert.match((await client.use("get_messages", { agent_id: "cut" })).messages[0].content[0].text, why);
    }
    assert.equal(await client.ask("cut", "hi"), "Heard: hi");
  });

  await t.test("so is one that a provider has filtered or refused, and it is not tried again", async () => {
    for (const [model_provider, events, why] of UNFINISHED) {
      failures = [events];
      const result = await client.ask("filtered", "hi", { model_provider });
      assert.match(result, /^FAILED: /);
      assert.match(result, why);
    }
    for (const [model_provider, finishReason] of [
      ["anthropic", "refusal"],
      ["anthropic", "model_context_window_exceeded"],
      ["bedrock", "malformed_model_output"],
    ]) {
      host.model.override = () => ({ content: "Half an", finishReason });
      const result = await client.ask("filtered", "hi", { model_provider });
      host.model.override = undefined;
      assert.match(result, /^FAILED: .*cut short/, finishReason);
    }
  });

  await t.test("a stream that stops before its end is tried again", async () => {
    failures = [HALF_A_RESPONSE];
    assert.equal(await client.ask("broken", "hi", { model_provider: "openai-responses" }), "Heard: hi");
  });

  await t.test("a missing key is named", async () => {
    const keys = {
      bedrock: "AWS_PROFILE",
      anthropic: "ANTHROPIC_API_KEY",
      openai: "OPENAI_API_KEY",
      gemini: "GEMINI_API_KEY",
    };
    for (const [model_provider, key] of Object.entries(keys)) {
      assert.match(
        await keyless.ask(`no-${model_provider}`, "hi", { model_provider }),
        new RegExp(`^FAILED: .*set .*${key}`),
      );
    }
  });
});
