/**
 * A frame is a kind (1 byte), a connection (4) and a number (4). The number is the length of the bytes that follow
 * `data`, the count of bytes that `taken` acknowledges, or the port in `listening`.
 */
export const FRAME = { listening: 1, open: 2, data: 3, taken: 4, close: 5 } as const;
export const HEADER_BYTES = 9;
export const PIECE_BYTES = 64 * 1024;
/** A sender waits while this much of one connection is unacknowledged, so a slow reader holds up no other. */
export const WINDOW_BYTES = 256 * 1024;
export const MAX_CONNECTIONS = 128;

/** Runs inside the sandbox, on Node 18 or later. Its title keeps it clear of an agent's `pkill node`. */
export function relayScript(port: number): string {
  return `
process.title = "harness-lab-relay";
const { stdin, stdout, stderr, exit } = process;
const sockets = new Map();
let last = 0;
let held = Buffer.alloc(0);

function send(kind, id, number, bytes = Buffer.alloc(0)) {
  const header = Buffer.alloc(${HEADER_BYTES}, kind);
  header.writeUInt32BE(id, 1);
  header.writeUInt32BE(number, 5);
  stdout.write(Buffer.concat([header, bytes]));
}

const server = require("net").createServer({ noDelay: true }, (socket) => {
  const id = ++last;
  sockets.set(id, Object.assign(socket, { owed: 0 }));
  send(${FRAME.open}, id, 0);
  socket.on("data", (bytes) => {
    send(${FRAME.data}, id, bytes.length, bytes);
    if ((socket.owed += bytes.length) >= ${WINDOW_BYTES}) socket.pause();
  });
  socket.on("error", () => {});
  socket.on("close", () => sockets.delete(id) && send(${FRAME.close}, id, 0));
});
server.maxConnections = ${MAX_CONNECTIONS};
server.on("error", (error) => stderr.write(error.message, () => exit(1)));
server.listen(${port}, "127.0.0.1", () => send(${FRAME.listening}, 0, server.address().port));

stdin.on("data", (chunk) => {
  for (held = Buffer.concat([held, chunk]); held.length >= ${HEADER_BYTES}; ) {
    const [kind, id, number] = [held[0], held.readUInt32BE(1), held.readUInt32BE(5)];
    const end = ${HEADER_BYTES} + (kind === ${FRAME.data} ? number : 0);
    if (held.length < end) return;
    const [socket, bytes] = [sockets.get(id), held.subarray(${HEADER_BYTES}, end)];
    held = held.subarray(end);
    if (!socket) continue;
    if (kind === ${FRAME.data}) socket.write(bytes, () => send(${FRAME.taken}, id, number));
    if (kind === ${FRAME.taken} && (socket.owed -= number) < ${WINDOW_BYTES}) socket.resume();
    if (kind === ${FRAME.close}) socket.destroySoon();
  }
});
stdin.on("end", () => exit());
`;
}
