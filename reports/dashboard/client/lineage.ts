import type { CandidateInfo } from "../pages.js";

export interface Branch {
  candidate: CandidateInfo;
  children: Branch[];
}

/** A tree for each harness. Candidates come oldest first, so a parent that is not earlier is taken as missing. */
export function lineage(candidates: CandidateInfo[]): Map<string, Branch[]> {
  const roots = new Map<string, Branch[]>();
  const branches = new Map<string | null, Branch>();
  for (const candidate of candidates) {
    const branch = { candidate, children: [] };
    const parent = branches.get(candidate.parent);
    if (parent) parent.children.push(branch);
    else roots.set(candidate.base, [...(roots.get(candidate.base) ?? []), branch]);
    branches.set(candidate.id, branch);
  }
  return roots;
}

/** The wanted candidates, and those that they grew from. */
export function pruned(branches: Branch[], wanted: (candidate: CandidateInfo) => boolean): Branch[] {
  return branches
    .map(({ candidate, children }) => ({ candidate, children: pruned(children, wanted) }))
    .filter(({ candidate, children }) => children.length > 0 || wanted(candidate));
}
