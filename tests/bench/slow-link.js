// A slow network: every connection through it shares one bandwidth, and pays the round trip.
import { once } from "node:events";
import { connect, createServer } from "node:net";

export const BYTES_PER_MS = 1_600_000 / 8 / 1000;
const ROUND_TRIP_MS = 150;
const PACKET_BYTES = 1460;

export function slowLink() {
  const flows = new Set();
  const later = (act, delay = ROUND_TRIP_MS / 2) => setTimeout(act, delay);
  let [credit, last] = [0, performance.now()];
  const pump = setInterval(() => {
    credit = Math.min(credit + (performance.now() - last) * BYTES_PER_MS, 4 * PACKET_BYTES);
    last = performance.now();
    for (let flow; credit > 0 && (flow = [...flows].find(({ waiting }) => waiting.length));) {
      const packet = flow.waiting.subarray(0, PACKET_BYTES);
      flow.waiting = flow.waiting.subarray(PACKET_BYTES);
      credit -= packet.length;
      const { client } = flow;
      later(() => client.write(packet));
      // To the back of the queue, so that flows take turns.
      flows.delete(flow);
      flows.add(flow);
    }
  }, 2);
  const servers = [];
  return {
    /** The same address, through the link. */
    async through(url) {
      const { port } = new URL(url);
      const server = createServer({ noDelay: true }, (client) => {
        const [flow, upstream, opensAt] = [
          { client, waiting: Buffer.alloc(0) },
          connect(port, "127.0.0.1"),
          performance.now() + ROUND_TRIP_MS,
        ];
        flows.add(flow);
        client.on("data", (data) =>
          later(
            () => upstream.write(data),
            Math.max(0, opensAt - performance.now()) + ROUND_TRIP_MS / 2,
          ),
        );
        upstream.on("data", (data) => (flow.waiting = Buffer.concat([flow.waiting, data])));
        client.on("error", () => {}).on("close", () => upstream.destroy());
        upstream.on("error", () => {});
      }).listen(0, "127.0.0.1");
      await once(server, "listening");
      servers.push(server);
      return url.replace(`:${port}`, `:${server.address().port}`);
    },
    stop() {
      clearInterval(pump);
      servers.forEach((server) => server.close());
    },
  };
}
