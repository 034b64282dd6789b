// `npm run typecheck` generates the API's types from host/src/web/openapi.snapshot.json.
type Schemas = import("../../target/openapi.d.ts").components["schemas"];

type Child = Node | string | number | false | null | undefined | Child[];
type PageRenderer = (query: URLSearchParams, id: string) => Promise<Child>;

interface JSON {
  rawJSON(text: string): unknown;
}
