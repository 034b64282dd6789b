import handleFetchRequest from "./fetch.server.js";

let waitingResponses = [];

/** Adds `/barrier?count=N`, which responds only when N requests are open at once. */
export default function handleRequest(request, response) {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  if (pathname !== "/barrier") return handleFetchRequest(request, response);
  waitingResponses.push(response);
  if (waitingResponses.length < Number(searchParams.get("count"))) return;
  for (const waitingResponse of waitingResponses) waitingResponse.end("released");
  waitingResponses = [];
}
