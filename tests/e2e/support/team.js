// A team on a real server: people with Chromium's virtual authenticator, and versions signed by nostr-tools.
import assert from "node:assert/strict";
import { token } from "./api-client.js";
import { admin, admin2, biller, deployer, member, now, owner, person } from "./people.js";
import { countersign, scratch, serve } from "./programs.js";
import { Socket } from "./socket.js";
import { PHONE, synced, until, visit } from "./stage.js";

export const phone = person("phone");

const entry = (id, name, role, keys, groups = []) => ({
  id,
  name,
  role,
  groups,
  keys: keys.map(({ key }) => key),
});

export const acme = {
  name: "Acme",
  people: [
    entry("cto", "CTO", "owner", [owner], ["platform"]),
    entry("lead", "Finance lead", "approver", [admin, phone], ["finance"]),
    entry("controller", "Controller", "approver", [admin2], ["finance"]),
    entry("auditor", "Auditor", "viewer", [member]),
  ],
  rules: [],
};

export const largeRefunds = {
  name: "Large refunds",
  when: { category: "refund", field: "amount", above: 1000 },
  need: 2,
  from: "finance",
};

export const without = (team, id) => ({
  ...team,
  people: team.people.filter((each) => each.id !== id),
});

/** The version that follows the last of `line`. */
export function version(team, line = [], { by = owner, at = now(), open = [] } = {}) {
  const tags = line.length
    ? [
        ["e", line[0].id, "", "root"],
        ["e", line.at(-1).id, "", "previous"],
      ]
    : [];
  return by.sign(4410, tags, { ...team, open: open.map(({ id }) => id) }, at);
}

export const tokenOf = (link) => link.match(/#\w+=(\w+)/)[1];

/** Calls any route: with a signature if `who` is given, and with a session if `cookie` is. */
export async function http(server, path, { who, cookie, json, headers } = {}) {
  const url = server.origin + path;
  const body = json && JSON.stringify(json);
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    body,
    headers: {
      ...(who && { Authorization: token(who, url, body) }),
      ...(cookie && { cookie }),
      ...headers,
    },
  });
  const text = await response.text();
  const setCookie = response.headers.get("set-cookie");
  return {
    status: response.status,
    text,
    setCookie,
    cookie: setCookie?.split(";")[0],
    json: () => JSON.parse(text),
  };
}

/** A private server whose team is `team`, with these agents registered. */
export async function serveTeam(t, { team = acme, agents = [], args = [] } = {}) {
  const server = await serve(t, [...args, ...agents.flatMap(({ key }) => ["--agent", key])]);
  const first = version(team, [], { at: now() - 1000 });
  const { status } = await http(server, "/api/team/setup", {
    json: { token: tokenOf(server.setupLink), version: first },
  });
  assert.equal(status, 200);
  return { ...server, line: [first], pin: first.id };
}

/** A socket that has answered the NIP-42 challenge. `signedIn` is "ok", or the words of the refusal. */
export async function socketAs(t, server, who, relay = server.url) {
  const socket = await Socket.open(t, server.url);
  const [, challenge] = await until(() => socket.frames.find(([verb]) => verb === "AUTH"));
  const event = who.sign(
    22242,
    [
      ["relay", relay],
      ["challenge", challenge],
    ],
    "",
  );
  const [, , isTaken, words] = await socket.exchange(["AUTH", event], ([verb]) => verb === "OK");
  return Object.assign(socket, { signedIn: isTaken ? "ok" : words });
}

/** Signs in to a private server with the test's extension. */
export async function enter(t, server, as, query = "", options = {}) {
  const visitor = await visit(t, server.page + query, {
    as,
    signIn: false,
    sync: false,
    ...options,
  });
  await visitor.page.click("[data-action=sign-in]");
  await synced(visitor.page);
  return visitor;
}

/** A phone with no extension. `touches()` counts the times that its passkeys have been used or made. */
export async function device(t, url, { hasPrf = true, before, context: more } = {}) {
  const options = { as: null, sync: false, before, context: { viewport: PHONE, ...more } };
  const { page, context } = await visit(t, "about:blank", options);
  const cdp = await context.newCDPSession(page);
  await cdp.send("WebAuthn.enable");
  const { authenticatorId } = await cdp.send("WebAuthn.addVirtualAuthenticator", {
    options: {
      protocol: "ctap2",
      ctap2Version: "ctap2_1",
      transport: "internal",
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
      hasPrf,
    },
  });
  async function touches() {
    const { credentials } = await cdp.send("WebAuthn.getCredentials", { authenticatorId });
    return credentials.reduce((sum, { signCount }) => sum + signCount, 0);
  }
  await page.goto(url);
  return { page, context, touches };
}

export async function createPasskey(page, name) {
  if (name) await page.fill("[data-name]", name);
  await page.click("[data-action=create-passkey]");
}

export async function setUp(t, server, options) {
  const founder = await device(t, server.setupLink, options);
  await createPasskey(founder.page, "CTO");
  await synced(founder.page);
  return founder;
}

export const openTab = (page, name) =>
  page.getByRole("navigation").getByRole("link", { name }).click();

export async function linkFrom(page, action) {
  await page.click(`[data-action=${action}]`);
  return page.getAttribute("[data-link]", "data-link");
}

/** Compares the codes, confirms, and waits until the newcomer is in. */
export async function confirm(ownersPage, newcomersPage) {
  assert.equal(
    await ownersPage.innerText(".join-code"),
    await newcomersPage.innerText(".join-code"),
  );
  await ownersPage.click("[data-action=confirm-join]");
  await synced(newcomersPage);
}

/** Joins as an agent, and gives a function that runs the command on that machine. */
export async function joinAgent(t, link, args = [], more = {}) {
  const env = { XDG_CONFIG_HOME: await scratch(t), ...more };
  const run = (all, options) =>
    countersign(t, all, { ...options, env: { ...env, ...options?.env } });
  const joined = await run(["join", link, ...args]).exit;
  assert.equal(joined.code, 0, joined.stderr);
  return Object.assign(run, { config: env.XDG_CONFIG_HOME, joined });
}

/** Runs the command as an agent of the server's team, as a CI job does. */
export function commandAs(t, server, agent) {
  const env = {
    COUNTERSIGN_KEY: agent.nsec,
    COUNTERSIGN_RELAY: server.url,
    COUNTERSIGN_TEAM: server.pin,
    COUNTERSIGN_PAGE: server.page,
  };
  const run = (args, options) =>
    countersign(t, args, { ...options, env: { ...env, ...options?.env } });
  return Object.assign(run, { env });
}

export const linkOf = (asking) =>
  until(() => asking.stderr.match(/https?:\S+\?request=\w{64}/)?.[0]);

/** A private server with a team, the command as its agent, and the command as its finance lead. */
export async function teamAtWork(t, { team, args } = {}) {
  const server = await serveTeam(t, { team, args, agents: [deployer, biller] });
  const lead = commandAs(t, server, admin);
  /** Decides the request that this process is waiting on, and gives its id. */
  async function decide(asking, verb = "approve", ...more) {
    const link = await linkOf(asking);
    const { code, stderr } = await lead([verb, link, ...more]).exit;
    assert.equal(code, 0, stderr);
    return new URL(link).searchParams.get("request");
  }
  const listed = async (...more) =>
    JSON.parse((await lead(["list", "--json", ...more]).exit).stdout);
  return { server, agent: commandAs(t, server, deployer), lead, decide, listed };
}
