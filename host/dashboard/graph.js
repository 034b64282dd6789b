// Renders a workflow as a graph, from left to right.

import { getColorClass } from "./components.js";
import { createSvg } from "./dom.js";

const [NODE_WIDTH, NODE_HEIGHT, COLUMN_WIDTH, ROW_HEIGHT] = [160, 44, 220, 56];

/** @type {(workflow: Schemas["Workflow"], currentId: number) => Child} */
export function renderGraph({ jobs, edges }, currentId) {
  /** @type {Map<number, { column: number, x: number, y: number }>} */
  const positions = new Map();
  /** @type {number[]} */
  const rowCounts = [];
  // Every edge leads to a later job, so id order is a topological order.
  const nodes = jobs
    .toSorted((a, b) => a.id - b.id)
    .map(({ id, kind, state }) => {
      const column = Math.max(
        0,
        ...edges.filter((edge) => edge.target === id).map((edge) => (positions.get(edge.source)?.column ?? -1) + 1),
      );
      rowCounts[column] = (rowCounts[column] ?? 0) + 1;
      const [x, y] = [2 + column * COLUMN_WIDTH, 2 + (rowCounts[column] - 1) * ROW_HEIGHT];
      positions.set(id, { column, x, y });
      return createSvg(
        "a",
        { class: `node ${getColorClass(state)}`, href: `#/jobs/${id}`, "aria-current": id === currentId && "page" },
        createSvg("rect", { x, y, width: NODE_WIDTH, height: NODE_HEIGHT, rx: 8 }),
        createSvg("text", { class: "name", x: x + 10, y: y + 18 }, kind.length > 20 ? `${kind.slice(0, 19)}…` : kind),
        createSvg("text", { x: x + 10, y: y + 35 }, `${id} · ${state}`),
      );
    });
  const paths = edges.map(({ source, target, link }) => {
    const [from, to] = [positions.get(source), positions.get(target)];
    const d =
      from &&
      to &&
      `M${from.x + NODE_WIDTH} ${from.y + NODE_HEIGHT / 2}c30 0 ${to.x - from.x - NODE_WIDTH - 30} ${to.y - from.y} ${to.x - from.x - NODE_WIDTH} ${to.y - from.y}`;
    return d && createSvg("path", { class: `edge ${link}`, d }, createSvg("title", {}, link));
  });
  return createSvg(
    "svg",
    { width: (rowCounts.length - 1) * COLUMN_WIDTH + NODE_WIDTH + 4, height: Math.max(...rowCounts) * ROW_HEIGHT - 8 },
    paths,
    nodes,
  );
}
