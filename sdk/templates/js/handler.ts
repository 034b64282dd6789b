import type { Job } from "wasmill";

export default function hello(job: Job<{ name: string }>): string {
  return `Hello, ${job.args.name}!`;
}
