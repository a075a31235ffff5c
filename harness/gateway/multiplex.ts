import { Duplex } from "node:stream";
import type { Channel } from "../sandboxes/sandbox.js";
import { FRAME, HEADER_BYTES, MAX_CONNECTIONS, PIECE_BYTES, WINDOW_BYTES } from "./relay.js";

/** More than an honest relay can leave unread. */
const MAX_BACKLOG = 2 * MAX_CONNECTIONS * WINDOW_BYTES;

type Send = (kind: number, number: number, bytes?: Buffer) => void;

/** Our end of one connection to the relay. */
class Connection extends Duplex {
  private readonly send: Send;
  private unread = 0;
  private owed = 0;
  private onRoom: (() => void) | null = null;

  constructor(send: Send) {
    super();
    this.send = send;
  }

  /** False if the sender has ignored the window. */
  receive(bytes: Buffer): boolean {
    this.unread += bytes.length;
    if (this.push(bytes)) this._read();
    return this.readableLength <= 4 * WINDOW_BYTES;
  }

  acknowledge(bytes: number): void {
    this.owed -= bytes;
    const { onRoom } = this;
    this.onRoom = null;
    onRoom?.();
  }

  override _read(): void {
    if (this.unread > 0) this.send(FRAME.taken, this.unread);
    this.unread = 0;
  }

  override _write(bytes: Buffer, encoding: BufferEncoding, done: () => void): void {
    let at = 0;
    for (; at < bytes.length && this.owed < WINDOW_BYTES; at += PIECE_BYTES) {
      const piece = bytes.subarray(at, at + PIECE_BYTES);
      this.owed += piece.length;
      this.send(FRAME.data, piece.length, piece);
    }
    if (at >= bytes.length) done();
    else this.onRoom = () => this._write(bytes.subarray(at), encoding, done);
  }

  override _final(done: () => void): void {
    done();
    this.destroy();
  }
}

/**
 * Starts a relay and hands over each connection that it accepts. Resolves with its port, or null if it ended first.
 * The agent can write to the relay's output, so whatever breaks the rules closes the channel.
 */
export function multiplex(channel: Channel, onConnection: (connection: Duplex) => void): Promise<number | null> {
  const connections = new Map<number, Connection>();
  let held: Buffer = Buffer.alloc(0);

  function open(id: number): boolean {
    if (connections.has(id) || connections.size >= 2 * MAX_CONNECTIONS) return false;
    const send: Send = (kind, number, bytes) => {
      const header = Buffer.alloc(HEADER_BYTES, kind);
      header.writeUInt32BE(id, 1);
      header.writeUInt32BE(number, 5);
      channel.write(bytes ? Buffer.concat([header, bytes]) : header);
      if (channel.backlog() > MAX_BACKLOG) channel.close();
    };
    const connection = new Connection(send);
    connections.set(id, connection);
    connection.once("close", () => {
      connections.delete(id);
      send(FRAME.close, 0);
    });
    onConnection(connection);
    return true;
  }

  return new Promise((resolve) => {
    function take(kind: number, id: number, number: number, bytes: Buffer): boolean {
      if (kind === FRAME.open) return open(id);
      if (kind === FRAME.data) return connections.get(id)?.receive(bytes) ?? true;
      if (kind === FRAME.taken) connections.get(id)?.acknowledge(number);
      else if (kind === FRAME.close) connections.get(id)?.destroy();
      else if (kind === FRAME.listening) resolve(number);
      else return false;
      return true;
    }
    channel.start((chunk) => {
      for (held = Buffer.concat([held, chunk]); held.length >= HEADER_BYTES; ) {
        const kind = held.readUInt8(0);
        const id = held.readUInt32BE(1);
        const number = held.readUInt32BE(5);
        const end = HEADER_BYTES + (kind === FRAME.data ? number : 0);
        if (end > WINDOW_BYTES) return channel.close();
        if (held.length < end) return;
        const bytes = held.subarray(HEADER_BYTES, end);
        held = held.subarray(end);
        if (!take(kind, id, number, bytes)) return channel.close();
      }
    });
    void channel.ended.then(() => {
      channel.close();
      for (const connection of connections.values()) connection.destroy();
      resolve(null);
    });
  });
}
