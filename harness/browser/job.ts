import type { VIEWPORTS } from "./report.js";

export interface Job {
  /** The folder of static files to serve. It is unused if there is a `command`. */
  root: string;
  command: string | null;
  port: number | null;
  pages: string[];
  maxSegments: number;
  startSeconds: number;
  pageSeconds: number;
}

/** What inside/capture.mjs reads. */
export interface CaptureConfig extends Job {
  viewports: typeof VIEWPORTS;
  segmentHeight: number;
  isolated: boolean;
}
