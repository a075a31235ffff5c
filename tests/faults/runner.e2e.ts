import { survives } from "./cases.js";
import { answerBadly, fillStoreDisk, fillTempDisk, pauseForRoom, tearJournal } from "./faults.js";
import { shareStore } from "./sharing.js";

survives("429s and 500s", { sandbox: "host" }, [answerBadly("429", "500")]);
survives("cut streams, garbage and silence", { sandbox: "host" }, [answerBadly("cut streams", "garbage", "silence")]);
survives("a killed coordinator and a half-written line", { sandbox: "host" }, [tearJournal("half-written")]);
survives("a last line lost after DuckDB read it", { sandbox: "bubblewrap" }, [tearJournal("cut back")]);
survives("a full disk under the store", { sandbox: "host", smallDisks: true }, [fillStoreDisk("call")]);
survives("a full disk under the agent, and under the grader", { sandbox: "bubblewrap", smallDisks: true }, [
  fillTempDisk("call"),
  fillTempDisk("grading"),
]);
survives("a full disk that is freed during a pause", { sandbox: "host", smallDisks: true }, [pauseForRoom]);
survives("a second run and a dashboard on its store", { sandbox: "host" }, [shareStore()]);
