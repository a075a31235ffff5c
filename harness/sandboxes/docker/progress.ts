import type Docker from "dockerode";

interface EngineLine {
  stream?: string;
  status?: string;
  id?: string;
  progress?: string;
  error?: string;
  aux?: unknown;
}

const KEPT_LINES = 8;

/**
 * Follows a pull or a build. The engine answers 200 and reports a failure inside the stream, where the last lines
 * explain it. `readTrace` turns one of BuildKit's binary reports into text.
 */
export function followProgress(
  docker: Docker,
  stream: NodeJS.ReadableStream,
  onProgress: (line: string) => void,
  readTrace?: (trace: Buffer) => string[],
): Promise<void> {
  let recent: string[] = [];
  function onOutput(output: string): void {
    const line = output.trim();
    if (!line) return;
    recent = [...recent, line].slice(-KEPT_LINES);
    onProgress(line);
  }
  return new Promise((resolve, reject) => {
    docker.modem.followProgress(
      stream,
      (error) => (error ? reject(error) : resolve()),
      ({ stream: output, status, id, progress, error, aux }: EngineLine) => {
        if (error) reject(new Error([...recent, error].join("\n")));
        else if (id === "moby.buildkit.trace") readTrace?.(Buffer.from(String(aux ?? ""), "base64")).forEach(onOutput);
        else if (output) onOutput(output);
        else if (status) onProgress([id, status, progress].filter(Boolean).join(" "));
      },
    );
  });
}
