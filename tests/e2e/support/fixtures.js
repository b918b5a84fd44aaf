// What release 349aa12 stored. tests/fixtures/README.md describes it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./programs.js";
import { root } from "./site.js";

export const fixture = (name) => join(root, "tests/fixtures/format-1", name);
export const released = JSON.parse(readFileSync(fixture("events.json"), "utf8"));
export const releasedBrowser = JSON.parse(readFileSync(fixture("browser.json"), "utf8"));

export async function releasedFolder(t) {
  const folder = await scratch(t);
  execFileSync("tar", ["-xzf", fixture("server.tar.gz"), "-C", folder]);
  return folder;
}
