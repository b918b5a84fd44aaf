// The whole loop from one command. scripts/test also runs this against the release archives.
import assert from "node:assert/strict";
import { test } from "node:test";
import { admin, deployer } from "./support/people.js";
import { countersign, serve } from "./support/programs.js";
import { startSite } from "./support/site.js";
import { press, sees, trust, visit } from "./support/stage.js";
import { joinAgent, linkFrom, linkOf, setUp } from "./support/team.js";

test("serve, make a passkey, join, ask, approve, verify", async (t) => {
  const { page } = await setUp(t, await serve(t, []));
  const agent = await joinAgent(t, await linkFrom(page, "connect-agent"));
  await sees(page, "The agent is connected");

  const asking = agent(["ask", "--title", "Ship 2.1?", "--field", "service=api"]);
  await page.goto(await linkOf(asking));
  await page.click("[data-detail] [data-action=approve]");
  const { code, stdout: receipt, stderr } = await asking.exit;
  assert.equal(code, 0);
  assert.match(stderr, /approve by CTO/);

  const verified = await agent(["verify", "-", "--expect", "approved"], { input: receipt }).exit;
  assert.equal(verified.code, 0, verified.stderr);
  assert.match(verified.stdout, /signed by +CTO/);
});

test("with an admin's extension: serve, register, ask, approve, verify", async (t) => {
  const server = await serve(t, ["--admin", admin.npub]);
  const env = {
    COUNTERSIGN_KEY: deployer.nsec,
    COUNTERSIGN_RELAY: server.url,
    COUNTERSIGN_ADMIN: admin.npub,
  };
  const ask = () =>
    countersign(t, ["ask", "--title", "Ship 2.1?", "--field", "service=api"], { env }).exit;
  const refused = await ask();
  assert.deepEqual(
    [refused.code, /blocked: pubkey not in agent registry/.test(refused.stderr)],
    [2, true],
  );

  const { page } = await visit(t, `${server.page}?view=agents`);
  await page.getByLabel("public key").fill(deployer.npub);
  await page.getByLabel("Name").fill("Deploy script");
  await press(page, "Register");
  await sees(page.locator("[data-agent]"), "Deploy script");
  await page.getByRole("link", { name: "Inbox" }).click();
  const asking = ask();
  await page.click("[data-request] [data-action=approve]");
  const { code, stdout: receipt } = await asking;
  assert.equal(code, 0);

  const verify = async (input) => (await countersign(t, ["verify", "-"], { env, input }).exit).code;
  assert.deepEqual([await verify(receipt), await verify(receipt.replace("2.1", "2.2"))], [0, 1]);

  const site = await startSite({ config: { relays: [server.url], ...trust } });
  t.after(site.stop);
  const elsewhere = await visit(t, site.url);
  const again = ask();
  await elsewhere.page.click("[data-request] [data-action=reject]");
  assert.equal((await again).code, 1);
});
