export { describeChanges, describeTree } from "./tree/describe.js";
export { type Changes, changesBetween, type Snapshot, takeSnapshot } from "./tree/snapshot.js";
