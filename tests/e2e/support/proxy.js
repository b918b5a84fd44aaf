// A reverse proxy that serves a server under /approvals, and can lose frames or refuse a subscription.
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import WebSocket, { WebSocketServer } from "ws";

const PREFIX = "/approvals";

/** Set `proxy.target` to the server's origin, once it has been started with `proxy.url` as its public URL. */
export async function startProxy(t) {
  const proxy = { target: undefined, loses: () => false, refuses: () => false };
  const inside = (url) => `${proxy.target}/${url.slice(PREFIX.length).replace(/^\//, "")}`;
  const server = createServer((request, response) => {
    if (!request.url.startsWith(PREFIX)) return response.writeHead(404).end();
    const onward = forward(
      inside(request.url),
      { method: request.method, headers: request.headers },
      (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  }).listen(0, "127.0.0.1");
  new WebSocketServer({ server }).on("connection", (client, request) => {
    const onward = new WebSocket(inside(request.url));
    client.pause();
    onward.on("open", () => client.resume());
    client.on("message", (text) => {
      const frame = JSON.parse(text);
      if (proxy.refuses(frame))
        client.send(JSON.stringify(["CLOSED", frame[1], "blocked: not now"]));
      else onward.send(String(text));
    });
    onward.on("message", (text) => proxy.loses(JSON.parse(text)) || client.send(String(text)));
    for (const [one, other] of [
      [client, onward],
      [onward, client],
    ])
      one.on("error", () => {}).on("close", () => other.terminate());
  });
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  proxy.url = `http://127.0.0.1:${server.address().port}${PREFIX}`;
  return proxy;
}
