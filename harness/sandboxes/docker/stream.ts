import { type Duplex, PassThrough } from "node:stream";
import type { ShellStreams } from "../shell/shell.js";

const FRAME_HEADER = 8;

/** Splits the engine's framed stream. Unlike dockerode's own, it stops reading when an output is paused. */
export function demultiplex(socket: Duplex): ShellStreams {
  const stdout = new PassThrough();
  const stderr = new PassThrough();
  let header: Buffer = Buffer.alloc(0);
  let remaining = 0;
  let target = stdout;
  socket.on("data", (chunk: Buffer) => {
    for (let rest = chunk; rest.length > 0; ) {
      const piece = rest.subarray(0, remaining || FRAME_HEADER - header.length);
      rest = rest.subarray(piece.length);
      if (remaining > 0) {
        remaining -= piece.length;
        if (!target.write(piece) && target.isPaused()) socket.pause();
        continue;
      }
      header = Buffer.concat([header, piece]);
      if (header.length < FRAME_HEADER) continue;
      target = header[0] === 2 ? stderr : stdout;
      remaining = header.readUInt32BE(4);
      header = Buffer.alloc(0);
    }
  });
  for (const output of [stdout, stderr]) output.on("drain", () => socket.resume());
  for (const event of ["end", "close"]) socket.on(event, () => stdout.end());
  return { stdin: socket, stdout, stderr };
}
