// The page inside a host's own page.
import assert from "node:assert/strict";
import { readFile, readdir } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { request } from "./support/people.js";
import { dist } from "./support/site.js";
import { detail, figure, inState, row, stage, until } from "./support/stage.js";

const files = await readdir(dist);
const script = `<script type="module" src="/community/governance/${files.find((name) => name.startsWith("countersign-start"))}"></script>`;

test("every file but index.html has a hashed name, and none holds the demo's signer", async () => {
  assert.deepEqual(
    files.filter((name) => !/-[0-9a-f]{16}\./.test(name)),
    ["index.html"],
  );
  for (const name of files)
    assert.doesNotMatch(await readFile(join(dist, name), "latin1"), /stand-in|\/demo\//, name);
});

test("styles leak neither way, the host's links and history work, and removal closes the sockets", async (t) => {
  const asked = request("a");
  const { page, site, relay, signer } = await stage(t, { events: [asked] });
  site.pages["/host.html"] =
    `<!doctype html><title>Host</title><style>body { font: 30px serif; letter-spacing: 9px } a { color: rgb(255, 0, 0) }</style>
    <button id="own" class="primary">Own</button> <a id="away" href="/other.html">Away</a>
    <countersign-page settings='${JSON.stringify(site.config)}'></countersign-page>${script}`;
  site.pages["/other.html"] = "<title>Other</title>";
  site.config = undefined;
  await page.goto(`${site.origin}/host.html?tab=2`);
  const style = (locator, name) =>
    locator.evaluate((element, name) => getComputedStyle(element)[name], name);
  const title = row(page, asked).getByRole("link");
  assert.deepEqual(
    [
      await style(title, "color"),
      await style(title, "letterSpacing"),
      await style(page.locator("#own"), "borderRadius"),
    ],
    ["rgb(17, 24, 39)", "normal", "0px"],
  );
  await title.click();
  assert.equal(page.url(), `${site.origin}/host.html?tab=2&request=${asked.id}`);
  assert.equal(await page.title(), "Host");
  await page.click("#away");
  await until(async () => (await page.title()) === "Other");
  await page.goBack();
  const release = signer.hold();
  await detail(page, asked).locator("[data-action=approve]").click();
  await until(() => signer.prompts.length);
  await page.evaluate(() => (window.element = document.querySelector("countersign-page")).remove());
  release();
  await until(() => relay.clients.size === 0);
  await page.evaluate(() => document.body.append(window.element));
  await detail(page, asked).locator("[data-action=approve]").click();
  await inState(detail(page, asked), "decided");
  assert.equal(relay.published.length, 1);
});

test("a DreamLab-style host needs only window.__ENV__", async (t) => {
  const asked = request("a");
  const { page, site, relay } = await stage(t, { events: [asked] });
  const environment = JSON.stringify({
    VITE_RELAY_URL: relay.url,
    VITE_AUTH_API_URL: "http://127.0.0.1:9",
    FORUM_NAME: "The forum",
  });
  site.pages["/forum.html"] =
    `<!doctype html><script>window.__ENV__ = ${environment}</script><countersign-page></countersign-page>${script}`;
  site.config = undefined;
  await page.goto(`${site.origin}/forum.html`);
  await page.getByRole("heading", { name: "The forum" }).waitFor();
  await row(page, asked).locator("[data-action=approve]").click();
  await figure(page, "pending", 0);
});
