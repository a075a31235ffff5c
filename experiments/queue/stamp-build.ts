import { stampBuild } from "./version.js";

stampBuild();
