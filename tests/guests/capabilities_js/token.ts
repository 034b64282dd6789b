// The handler imports it, so its top level runs in each job.
export const token: string = crypto.randomUUID();
