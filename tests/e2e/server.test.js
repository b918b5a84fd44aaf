// `countersign serve`: its gate, its API and its disk.
import assert from "node:assert/strict";
import { test } from "node:test";
import { admin, admin2, attestation, biller, decision, deployer, now, owner, profile, report, request, sha256, stranger } from "./support/cast.js";
import { connect, serve } from "./support/programs.js";

const ARGUMENTS = ["--admin", admin.npub, admin2.key, "--agent", deployer.npub];
const said = (relay, event) => relay.publish(event).then(() => "ok", (error) => error.message);

function token(who, url, body, at) {
  const tags = [["u", url], ["method", body ? "POST" : "GET"], ["nonce", `${Math.random()}`], ...(body ? [["payload", sha256(body).toString("hex")]] : [])];
  return `Nostr ${Buffer.from(JSON.stringify(who.sign(27235, tags, "", at))).toString("base64")}`;
}

async function call(server, route, { who = admin, json, headers } = {}) {
  const [url, body] = [`${server.origin}/api/governance/${route}`, json && JSON.stringify(json)];
  const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: { Authorization: token(who, url, body), ...headers } });
  return { status: response.status, ...(await response.json()) };
}

test("the gate admits each kind only from those who may publish it", async (t) => {
  const server = await serve(t, ARGUMENTS);
  const relay = await connect(t, server.url);
  const asked = request("a");
  const first = decision(asked, "approve", { by: admin, at: now() - 9 });
  const superseding = (by) => decision(asked, "reject", { by, tags: [["e", first.id, "", "supersedes"]] });
  for (const [event, expected] of [
    [request("a", { by: biller }), /^blocked: pubkey not in agent registry$/],
    [asked, /^ok/],
    [decision(asked, "approve", { by: deployer }), /^blocked: admin-only governance action response$/],
    [first, /^ok/],
    [superseding(admin2), /^blocked: unauthorised supersession$/],
    [superseding(admin), /^ok/],
    [deployer.sign(44201, [["agent", deployer.key]], "{}"), /^invalid: It needs exactly one `h`/],
    [report("crashed", { by: owner }), /proven owner/],
    [profile(owner, "Owner"), /does not know/],
    [profile(deployer, "Deployer", [attestation()]), /^ok/],
    [report("crashed", { by: owner }), /^ok/],
    [profile(owner, "Owner"), /^ok/],
    [stranger.sign(5, [["e", asked.id]], ""), /does not know/],
    [admin.sign(1, [], "hello"), /only governance events/],
    [request("long", { reasoning: "x".repeat(66_000) }), /^invalid: .*limit is 65536/],
    [{ ...request("forged"), content: "{}" }, /^invalid: bad id/],
  ]) {
    assert.match(await said(relay, event), expected);
  }
  assert.equal((await call(server, "agents/register", { json: { pubkey: biller.key, name: "Biller", rate_limit_per_min: 1 } })).status, 201);
  assert.equal(await said(relay, request("b", { by: biller })), "ok");
  assert.match(await said(relay, request("c", { by: biller })), /^rate-limited: /);
  await call(server, "agents/revoke", { json: { pubkey: deployer.key } });
  assert.match(await said(relay, request("d")), /not in agent registry/);
  assert.deepEqual(await (await fetch(`${server.origin}/api/agents/disclosure`)).json(), { agents: [{ pubkey: biller.key, name: "Biller", registered_by: admin.key }] });
  assert.equal((await (await fetch(`${server.origin}/api/check-whitelist?pubkey=${admin.key}`)).json()).isAdmin, true);
  assert.equal((await (await fetch(server.origin, { headers: { Accept: "application/nostr+json" } })).json()).limitation.auth_required, false);
});

test("the API checks NIP-98 strictly, also behind a TLS proxy", async (t) => {
  const server = await serve(t, ARGUMENTS);
  const [url, json] = [`${server.origin}/api/governance/agents`, { pubkey: biller.key, name: "Biller" }];
  const status = async (Authorization, more) => (await call(server, "agents", { headers: { Authorization, ...more } })).status;
  const once = token(stranger, url);
  assert.deepEqual([await status(once), await status(once), await status(""), await status(token(admin, `${url}?x`)), await status(token(admin, url, undefined, now() - 90))], [200, 401, 401, 401, 401]);
  const proxy = { "X-Forwarded-Proto": "https", "X-Forwarded-Host": "gov.example.org" };
  assert.equal(await status(token(admin, "https://gov.example.org/api/governance/agents"), proxy), 200);
  assert.deepEqual((await (await fetch(`${server.page}config.json`, { headers: proxy })).json()).relays, ["wss://gov.example.org"]);
  const register = async (options) => (await call(server, "agents/register", { json, ...options })).status;
  assert.equal(await register({ headers: { Authorization: token(admin, `${url}/register`, "{}") } }), 401);
  assert.deepEqual([await register({ who: stranger }), await register({ json: { ...json, pubkey: biller.npub } }), (await call(server, "roles")).status], [403, 400, 404]);
});

test("after kill -9, every acknowledged version, decision, agent and used token is still there", async (t) => {
  const before = await serve(t, ARGUMENTS);
  const relay = await connect(t, before.url);
  const [old, current] = [request("a/1", { at: now() - 90 }), request("a/1")];
  const headers = { Authorization: token(admin, `${before.origin}/api/governance/agents`) };
  await call(before, "agents", { headers });
  await call(before, "agents/register", { json: { pubkey: biller.key, name: "Biller" } });
  for (const event of [old, decision(old, "reject", { at: now() - 80 }), current, decision(current, "approve"), request("b")]) await relay.publish(event);
  before.run.child.kill("SIGKILL");
  await before.run.exit;

  const after = await serve(t, ARGUMENTS, before);
  const record = await call(after, "cases/a%2F1");
  assert.deepEqual([record.case.state, record.case.nostr_event_id, record.versions.map(JSON.parse)], ["decided", current.id, [old, current]]);
  assert.deepEqual((await call(after, "decisions?case_id=a%2F1")).decisions.map(({ outcome }) => outcome), ["approve", "reject"]);
  assert.deepEqual((await call(after, "cases?state=open")).cases.map(({ id }) => id), ["b"]);
  assert.equal((await call(after, "agents")).agents.length, 2);
  assert.equal((await call(after, "agents", { headers })).status, 401);
  assert.equal(await (await connect(t, after.url)).publish(current), "duplicate: already have this event");
});
