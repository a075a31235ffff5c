import { z } from "zod";

const size = z.int().positive().optional().catch(undefined);

const listSchema = z.object({
  data: z.array(
    z.object({ id: z.string(), owned_by: z.string().nullish(), max_model_len: size, context_length: size }),
  ),
});
const llamaCppSchema = z.object({ default_generation_settings: z.object({ n_ctx: size }) });
const ollamaSchema = z.object({ models: z.array(z.object({ name: z.string(), context_length: size })) });

/**
 * The context size that a server states. vLLM and OpenRouter put it in their list of models. llama.cpp and Ollama run
 * a model with less than it was trained for, so they are asked about the loaded one: call this after the model has
 * answered once.
 */
export async function statedContextWindow(
  model: string,
  lookUp: (path: string) => Promise<unknown>,
): Promise<number | null> {
  const listed = listSchema.safeParse(await lookUp("models")).data?.data ?? [];
  const names = [model, `${model}:latest`, model.replace(/:[^:]*$/, "")];
  const entry = names.map((name) => listed.find(({ id }) => id === name)).find(Boolean);
  const stated = entry?.max_model_len ?? entry?.context_length;
  if (stated) return stated;
  // llama.cpp answers to any model name.
  if (listed.some(({ owned_by }) => owned_by === "llamacpp")) {
    const props = await lookUp(listed.length > 1 ? `../props?model=${encodeURIComponent(model)}` : "../props");
    return llamaCppSchema.safeParse(props).data?.default_generation_settings.n_ctx ?? null;
  }
  // Ollama names as the owner `library`, or the user before the slash in the model's name.
  if (
    entry &&
    (entry.owned_by === "library" || entry.id.split("/").at(-2) === entry.owned_by) &&
    entry.id.includes(":")
  ) {
    const loaded = ollamaSchema.safeParse(await lookUp("../api/ps")).data?.models;
    return loaded?.find(({ name }) => name === entry.id)?.context_length ?? null;
  }
  return null;
}
