import type { VIEWPORTS } from "./report.js";

export interface Job {
  /** Of the static files. With a command, it is unused. */
  root: string;
  command: string | null;
  port: number | null;
  pages: string[];
  maxSegments: number;
  startSeconds: number;
  pageSeconds: number;
}

/** What inside/capture.mjs reads. */
export interface Order extends Job {
  viewports: typeof VIEWPORTS;
  segmentHeight: number;
  isolated: boolean;
}
