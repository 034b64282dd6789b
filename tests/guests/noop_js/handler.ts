import type { Job } from "wasmill";

export default (job: Job<{ n: number }>): number => job.args.n;
