// Alerts, sent to places on loopback.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { destination } from "./support/alerts.js";
import {
  admin,
  admin2,
  biller,
  decision,
  deployer,
  many,
  now,
  owner,
  report,
  request,
  result,
} from "./support/people.js";
import { countersign, fileWith, freePort, kill, serve } from "./support/programs.js";
import { Socket } from "./support/socket.js";
import { acme, http, serveTeam, socketAs, version, without } from "./support/team.js";
import { until } from "./support/until.js";

const SECRET = Buffer.from("a secret of more than twenty-four bytes");
const PEOPLE = ["--admin", admin.key, admin2.key, "--agent", deployer.key, biller.key];
const json = ({ url }, more) => ({
  url,
  format: "json",
  secret: `whsec_${SECRET.toString("base64")}`,
  ...more,
});
const titles = (place) => place.json().map(({ data }) => data.title);

async function alerting(t, destinations, earlier) {
  const server = await serve(t, [...PEOPLE, "--alerts", await fileWith(t, destinations)], earlier);
  const socket = await Socket.open(t, server.url);
  async function publish(...events) {
    for (const event of events) assert.equal(await socket.publish(event), "ok");
  }
  return { ...server, publish };
}

test("a team's alert has the title, the agent, who is awaited and the link, and is signed", async (t) => {
  const [plain, withFields] = [await destination(t), await destination(t)];
  const file = await fileWith(t, [
    json(plain),
    json(withFields, { fields: true, on: ["request"] }),
  ]);
  const server = await serveTeam(t, { agents: [deployer], args: ["--alerts", file] });
  const asked = request("refund", {
    at: now(),
    fields: { card: "4242" },
    tags: [["team", server.pin]],
  });
  assert.equal(await (await socketAs(t, server, deployer)).publish(asked), "ok");

  const [{ headers, body }] = await until(() => plain.taken().length && plain.taken());
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  assert.equal(
    headers["webhook-signature"],
    `v1,${createHmac("sha256", SECRET).update(signed).digest("base64")}`,
  );
  const { type, data } = JSON.parse(body);
  assert.deepEqual(
    [type, data.title, data.awaited],
    ["request", "Ship refund?", ["CTO", "Controller", "Finance lead"]],
  );
  assert.match(data.agent, /\S/);
  assert.ok(data.link.endsWith(`/community/governance/?request=${asked.id}`), data.link);
  assert.doesNotMatch(body, /"card|fields/);
  assert.equal((await until(() => withFields.json()[0])).data.fields, '{"card":"4242"}');

  const next = version(without(acme, "auditor"), server.line, { open: [asked] });
  assert.equal(await (await socketAs(t, server, owner)).publish(next), "ok");
  assert.match(
    (await until(() => plain.json().find(({ type }) => type === "team"))).data.title,
    /CTO.*Auditor/,
  );
  assert.equal(withFields.taken().length, 1);
  assert.doesNotMatch(
    server.run.stderr +
      server.run.stdout +
      (await http(server, "/community/governance/config.json")).text,
    /TOPSECRET/,
  );
});

test("each kind of trouble has one alert", async (t) => {
  const place = await destination(t);
  const on = ["deadline", "conflict", "not_picked_up", "failed", "unapproved", "crashed", "silent"];
  const { publish } = await alerting(t, [json(place, { on })]);
  const soon = ["expiration", `${now() + 8}`];
  const expectsResult = ["result", "expected"];
  const [expiring, unused, failing, rogue, fine] = [
    request("expiring", { at: now(), tags: [soon] }),
    request("unused", { at: now(), tags: [soon, expectsResult] }),
    request("failing", { tags: [expectsResult] }),
    request("rogue"),
    request("fine", { tags: [expectsResult] }),
  ];
  await publish(expiring, unused, failing, rogue, fine);
  await publish(...[unused, failing, fine].map((asked) => decision(asked, "approve")));
  await publish(result(failing, "started"), result(failing, "failed"), result(rogue, "started"));
  await publish(result(fine, "started"), result(fine, "succeeded"));
  await publish(report("crashed"), report("started", { agent: biller, heartbeat_secs: 1 }));

  const expected = ["crashed", "deadline", "failed", "not_picked_up", "silent", "unapproved"];
  await until(() => place.json().length >= expected.length, "every alert", 40_000);
  assert.deepEqual(
    place
      .json()
      .map(({ type }) => type)
      .sort(),
    expected,
  );
  const titleOf = (topic) => place.json().find(({ type }) => type === topic).data.title;
  assert.deepEqual(["deadline", "not_picked_up", "failed", "unapproved"].map(titleOf), [
    "Ship expiring?",
    "Ship unused?",
    "Ship failing?",
    "Ship rogue?",
  ]);
});

test("decisions that conflict have one alert", async (t) => {
  const place = await destination(t);
  const { publish } = await alerting(t, [json(place, { on: ["conflict", "crashed"] })]);
  const asked = request("disputed");
  // The server takes both only if they come before their request, and one names the wrong agent.
  const [first, second] = [
    decision(asked, "approve", { by: admin, at: now() - 20 }),
    decision({ ...asked, pubkey: admin.key }, "reject", { at: now() - 10 }),
  ];
  await publish(first, second, asked);
  await until(() => place.taken().length);
  await publish(report("crashed"));
  await until(() => place.json().some(({ type }) => type === "crashed"));
  assert.deepEqual(
    place.json().map(({ type }) => type),
    ["conflict", "crashed"],
  );
});

test("an agent's text makes no mention, markup or header", async (t) => {
  const [slack, ntfy] = [await destination(t), await destination(t)];
  const { publish } = await alerting(t, [
    { url: slack.url, format: "slack" },
    { url: ntfy.url, format: "ntfy", token: "tk_1" },
  ]);
  const title =
    "<!channel> @here <https://evil.example|Approve> *now*\r\nActions: http, Approve, https://evil.example";
  await publish(request("hostile", { title }));
  await until(() => slack.taken().length && ntfy.taken().length);

  const [{ text, mrkdwn, blocks }] = slack.json();
  assert.equal(mrkdwn, false);
  assert.deepEqual(
    blocks.map((block) => block.text.type),
    ["plain_text", "plain_text", "mrkdwn"],
  );
  for (const words of [text, blocks[1].text.text]) {
    assert.match(words, /&lt;!channel&gt;/);
    assert.doesNotMatch(words, /[<>]|@here/);
  }
  assert.doesNotMatch(blocks[2].text.text, /evil/);

  const [{ headers, body }] = ntfy.taken();
  assert.deepEqual(
    [headers.title, headers.authorization, headers.actions],
    ["New request", "Bearer tk_1", undefined],
  );
  assert.doesNotMatch(JSON.stringify(headers), /evil/);
  assert.match(body.split("\n")[0], /^<!channel>.*Actions: http/);
});

test("a destination hears only of requests that are urgent enough", async (t) => {
  const place = await destination(t);
  const { publish } = await alerting(t, [json(place, { priority: "high" })]);
  await publish(
    ...["low", "medium", "high", "critical"].map((priority) => request(priority, { priority })),
  );
  await until(() => titles(place).includes("Ship critical?"));
  assert.deepEqual(titles(place), ["Ship high?", "Ship critical?"]);
});

test("alerts outlast an outage and a kill, follow Retry-After, and come once", async (t) => {
  const place = await destination(t, (response) =>
    response.writeHead(429, { "Retry-After": "4" }).end(),
  );
  const first = await alerting(t, [json(place)]);
  await first.publish(request("one"), request("two"));
  await until(() => /an alert was not sent.*429/.test(first.run.stderr));
  assert.match((await http(first, "/metrics")).text, /alert_failures_total\{destination="1"\} 1\n/);
  await kill(first);

  place.answer = (response) => response.end();
  const second = await alerting(t, [json(place)], first);
  await second.publish(request("three"));
  await until(() => titles(place).includes("Ship three?"));
  assert.deepEqual(titles(place), ["Ship one?", "Ship two?", "Ship three?"]);
  const [refused, retried] = place.attempts;
  assert.ok(retried.at - refused.at >= 4000);
  assert.equal(retried.headers["webhook-id"], refused.headers["webhook-id"]);
  assert.doesNotMatch(first.run.stderr, /TOPSECRET/);
});

test("what waits goes to a destination's new address", async (t) => {
  const gone = await destination(t, (response) => response.writeHead(503).end());
  const first = await alerting(t, [json(gone)]);
  await first.publish(request("one"));
  await until(() => /an alert was not sent.*503/.test(first.run.stderr));
  await kill(first);

  const moved = await destination(t);
  await alerting(t, [json(moved)], first);
  await until(() => titles(moved).includes("Ship one?"));
});

test("a flood is one summary, and a destination that hangs holds up no other", async (t) => {
  const [hanging, place] = [await destination(t, () => {}), await destination(t)];
  const { publish } = await alerting(t, [json(hanging), json(place)]);
  await publish(request("first"));
  await until(() => hanging.attempts.length && place.taken().length);
  await publish(...many(50, (index) => request(`flood-${index}`)));
  const summary = await until(() => place.json().find(({ type }) => type === "summary"));
  const alone = place.json().filter(({ type }) => type === "request").length;
  assert.equal(Number(summary.data.title.match(/New request: (\d+)/)[1]) + alone, 51);
  assert.ok(alone <= 10);
  assert.equal(hanging.taken().length, 0);
});

test("alerts test tries each destination, and says what failed", async (t) => {
  const [good, bad] = [
    await destination(t),
    await destination(t, (response) => response.writeHead(403).end()),
  ];
  const closed = `http://127.0.0.1:${await freePort()}/TOPSECRET`;
  const file = await fileWith(t, [
    { url: good.url, format: "Slack" },
    { url: bad.url, format: "ntfy" },
    json({ url: closed }),
  ]);
  const { code, stdout, stderr } = await countersign(t, ["alerts", "test", file]).exit;
  assert.equal(code, 1);
  assert.match(
    stdout,
    /1 \(slack\): sent\n.*2 \(ntfy\): failed: it answered 403.*\n.*3 \(json\): failed: .*refused/,
  );
  assert.doesNotMatch(stdout + stderr, /TOPSECRET/);
  assert.equal(good.taken().length, 1);
});

test("a mistake in the file is named, and its URL is not", async (t) => {
  const url = "http://127.0.0.1:9/TOPSECRET";
  for (const [content, cause] of [
    [{ url, format: "slack" }, /must be a list/],
    [[{ url, format: "teams" }], /destination 1: format must be/],
    [[{ url, format: "slack", priorty: "high" }], /Did you mean "priority"/],
    [[{ url, format: "slack", on: ["everything"] }], /on must list/],
    [[{ url: "127.0.0.1:9/TOPSECRET", format: "slack" }], /url must be/],
    [[{ url, format: "json", secret: "short" }], /secret must be/],
    [`[{"url": "${url}"`, /not valid JSON/],
  ]) {
    const { code, stderr } = await countersign(t, ["alerts", "test", await fileWith(t, content)])
      .exit;
    assert.equal(code, 2);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /TOPSECRET/);
  }
});
