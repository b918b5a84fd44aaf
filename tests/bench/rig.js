// A relay, the site and a browser with a profile on disk, and the instruments in its pages.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { launchOptions } from "../e2e/support/browser.js";
import { admin, biller, deployer } from "../e2e/support/cast.js";
import { MockRelay } from "../e2e/support/mock-relay.js";
import { root, startSite } from "../e2e/support/site.js";
import { compressed } from "./size.js";

function instruments() {
  const seen = (window.seen = { longestTask: 0, elements: 0 });
  const observer = new PerformanceObserver((list) => list.getEntries().forEach(({ duration }) => (seen.longestTask = Math.max(seen.longestTask, duration))));
  observer.observe({ type: "longtask", buffered: true });
  const find = (selector) => document.querySelector(selector);
  new MutationObserver(() => {
    if (find("[data-request]")) seen.firstRow ??= performance.now();
    if (find("[data-sync=live]")) seen.live ??= performance.now();
    const pending = Number(find("[data-stat=pending]")?.dataset.value);
    if (pending !== seen.pending) Object.assign(seen, { pending, pendingAt: performance.timeOrigin + performance.now() });
    seen.elements = Math.max(seen.elements, document.getElementsByTagName("*").length);
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["data-sync", "data-value"] });
}

function send(response, content, path) {
  // Memory can be measured only in an isolated page.
  response.setHeader("Cross-Origin-Opener-Policy", "same-origin").setHeader("Cross-Origin-Embedder-Policy", "require-corp");
  const packed = compressed.get(path.split("/").at(-1));
  if (packed) response.setHeader("Content-Encoding", "br").setHeader("Cache-Control", "max-age=31536000, immutable");
  response.end(packed ?? content);
}

export async function withRig(events, measure) {
  const [relay, profile] = [await MockRelay.start(events), await mkdtemp(join(tmpdir(), "countersign-profile-"))];
  relay.query({ limit: 0 });
  const site = await startSite({ send, config: { relays: [relay.url], admins: [admin.key], agents: [deployer.key, biller.key] } });
  site.pages["/baseline.html"] = `<body data-relay="${relay.url}"><script type="module" src="/baseline.js"></script>`;
  for (const file of ["tests/bench/baseline.js", "node_modules/nostr-wasm/dist/main.js", "node_modules/nostr-wasm/dist/nostr.js"]) {
    site.pages[`/${file.split("/").at(-1)}`] = await readFile(join(root, file));
  }
  const args = [...launchOptions.args, "--enable-blink-features=ForceEagerMeasureMemory"];
  const context = await chromium.launchPersistentContext(profile, { ...launchOptions, args, viewport: { width: 1280, height: 800 } });
  context.setDefaultTimeout(1_800_000);
  const open = async (url, instrumented = true) => {
    const page = await context.newPage();
    if (instrumented) await page.addInitScript(instruments);
    await page.goto(url, { waitUntil: "commit" });
    return page;
  };
  try {
    return await measure({ relay, site, open, openBaseline: () => open(`${site.origin}/baseline.html`, false) });
  } finally {
    await context.close();
    site.stop();
    relay.stop();
    await rm(profile, { recursive: true, force: true });
  }
}

export const once = async (page, check, argument) => (await page.waitForFunction(check, argument, { polling: 100 })).jsonValue();

/** The page and its worker: JavaScript, DOM and WebAssembly. */
export const megabytes = (page) => page.evaluate(async () => (await performance.measureUserAgentSpecificMemory()).bytes / 1e6);
