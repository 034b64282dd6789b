import { gql, GraphQLClient } from "graphql-request";
import { captureError } from "../helpers.js";

const query = gql`query GetOrder($id: ID!) { order(id: $id) { id total } }`;

export default async (job) => {
  const client = new GraphQLClient(`${job.args.origin}/graphql`, { headers: { authorization: "Bearer test" } });
  return {
    query: await client.request(query, { id: "7" }),
    errors: (await captureError(() => client.request("{ absent }"), "response")).response.errors,
  };
};
