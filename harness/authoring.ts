/** What a user's own tool or middleware gets from `import ... from "harness-lab"`, wherever its folder lies. */
export { z } from "zod";
export { type Message, type Part, type ToolCall, textOf, textParts } from "./loop/messages.js";
export { defineMiddleware, type Middleware, type MiddlewareContext } from "./middleware/middleware.js";
export { defineTool, type Tool, type ToolContext, type ToolResult, toolError } from "./tools/tool.js";
