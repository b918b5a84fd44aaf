// Prints the server's figures in docs/performance.md. Arguments are numbers of stored requests.
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { call } from "../e2e/support/api-client.js";
import { admin, biller, deployer } from "../e2e/support/people.js";
import { countersign, kill, serve } from "../e2e/support/programs.js";
import { Socket } from "../e2e/support/socket.js";
import { history } from "./data.js";

const STARTS = 9;
const cleanups = [];
const run = { after: (cleanup) => cleanups.push(cleanup) };
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

async function fill(count) {
  const server = await serve(run, ["--admin", admin.key]);
  for (const { key } of [deployer, biller])
    await call(server, "agents/register", {
      json: { pubkey: key, name: key, rate_limit_per_min: 10_000_000 },
    });
  const socket = await Socket.open(run, server.url);
  for (const event of (await history(count)).toSorted((a, b) => a.kind - b.kind)) {
    const reply = await socket.publish(event);
    if (reply !== "ok") throw new Error(reply);
  }
  await kill(server);
  return server.data;
}

/** Starts a server, asks for the newest 500 events as the page does, and kills it. */
async function measure(data) {
  const began = performance.now();
  const server = countersign(run, [
    "serve",
    "--listen",
    "127.0.0.1:0",
    "--data",
    data,
    "--admin",
    admin.key,
  ]);
  const url = await new Promise((resolve) =>
    server.child.stdout.on(
      "data",
      () => /ws:\S+\n/.test(server.stdout) && resolve(server.stdout.match(/ws:\S+/)[0]),
    ),
  );
  const start = performance.now() - began;
  const socket = await Socket.open(run, url);
  const asked = performance.now();
  await socket.query({ kinds: [31400, 31401, 31402, 31403, 31404, 31405, 44201], limit: 500 });
  const page = performance.now() - asked;
  const memory =
    (await readFile(`/proc/${server.child.pid}/status`, "utf8")).match(/VmHWM:\s+(\d+)/)[1] / 1000;
  await kill({ run: server });
  return { start, page, memory };
}

console.log(
  "| Stored requests | File | Start | Newest 500 events | Peak memory |\n|---|---|---|---|---|",
);
for (const count of process.argv.length > 2
  ? process.argv.slice(2).map(Number)
  : [0, 5000, 50_000]) {
  const data = await fill(count);
  const runs = [];
  while (runs.length < STARTS) runs.push(await measure(data));
  const [start, page, memory] = ["start", "page", "memory"].map((name) =>
    median(runs.map((each) => each[name])).toFixed(0),
  );
  const megabytes = ((await stat(join(data, "record.sqlite"))).size / 1e6).toFixed(0);
  console.log(
    `| ${count.toLocaleString("en")} | ${megabytes} MB | ${start} ms | ${page} ms | ${memory} MB |`,
  );
}
for (const cleanup of cleanups) await cleanup();
