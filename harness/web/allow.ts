import { z } from "zod";

const host = z
  .string()
  .refine(
    (text) => /^([^\s/\\@?#*:]+|\[[\da-f:.]+\])(:\d+)?$/i.test(text) && URL.canParse(`http://${text}`),
    'Write a host alone, such as "wiki.lan", "10.0.0.5:8080" or "[::1]", with no scheme, path or wildcard',
  );

/** The hosts that may be read although their address is not public. */
export const allowSchema = z.union([z.array(host), z.literal("all")]);
export type Allow = z.output<typeof allowSchema>;
