import { Octokit } from "@octokit/rest";
import { captureError } from "../helpers.js";

export default async (job) => {
  const octokit = new Octokit({ auth: "test-token", baseUrl: `${job.args.origin}/github` });
  const repository = { owner: "acme", repo: "shop" };
  return {
    issue: (await octokit.rest.issues.create({ ...repository, title: "Grüße", labels: ["bug"] })).data,
    pagination: await octokit.paginate(octokit.rest.issues.listForRepo, { ...repository, labels: "a b,c", per_page: 1 }),
    error: await captureError(() => octokit.rest.repos.get({ ...repository, repo: "absent" }), "status"),
  };
};
