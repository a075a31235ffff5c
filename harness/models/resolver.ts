import type { ModelSource } from "./model.js";
import { type ResolveOptions, resolveModel } from "./resolve.js";

/** Resolves each name once, so that all who name a model share its connection and its warnings. */
export function modelResolver(options: ResolveOptions): (name: string) => ModelSource {
  const sources = new Map<string, ModelSource>();
  return (name) => {
    const source = sources.get(name) ?? resolveModel(name, options);
    sources.set(name, source);
    return source;
  };
}
