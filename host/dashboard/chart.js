// Renders a time series as a line chart.

import { renderCard } from "./components.js";
import { createHtml, createSvg } from "./dom.js";
import { formatTime } from "./format.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [520, 170, 54, 8, 148];

/** @type {(value: number) => number} */
function roundUpAxisMax(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {string} title
 * @param {number[]} timestamps evenly spaced
 * @param {{ name: string, color: string, values: (number | null)[] }[]} series null leaves a gap
 * @param {import("./format.js").Formatter} format
 * @returns {Child}
 */
export function renderChart(title, timestamps, series, format) {
  const axisMax = roundUpAxisMax(Math.max(...series.flatMap((entry) => entry.values.map(Number))) || 1);
  /** @type {(index: number) => number} */
  const getX = (index) => LEFT + ((WIDTH - LEFT - 2) * index) / (timestamps.length - 1);
  /** @type {(value: number) => number} */
  const getY = (value) => BOTTOM - ((BOTTOM - TOP) * value) / axisMax;

  const yAxis = [0, axisMax / 2, axisMax].map((value) => [
    createSvg("line", { class: "grid", x1: LEFT, x2: WIDTH, y1: getY(value), y2: getY(value) }),
    createSvg("text", { x: LEFT - 8, y: getY(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const xAxis = ["start", "middle", "end"].map((anchor, labelIndex) => {
    const index = Math.floor((labelIndex * (timestamps.length - 1)) / 2);
    return createSvg(
      "text",
      { x: getX(index), y: HEIGHT - 4, "text-anchor": anchor },
      formatTime(timestamps[index]).slice(11),
    );
  });
  const paths = series.map(({ color, values }) => {
    const points = values.map((value, index) =>
      value === null ? "" : `${values[index - 1] == null ? "M" : "L"}${getX(index)} ${getY(value)}`,
    );
    const area =
      !values.includes(null) && createSvg("path", { class: "area", d: `${points.join("")}V${BOTTOM}H${LEFT}z` });
    const dots = values.map(
      (value, index) =>
        value !== null &&
        values[index - 1] == null &&
        values[index + 1] == null &&
        createSvg("circle", { cx: getX(index), cy: getY(value), r: 2.5, fill: "currentcolor" }),
    );
    return createSvg("g", { class: color }, area, dots, createSvg("path", { class: "series", d: points.join("") }));
  });
  /** @type {(index: number) => string} */
  const formatValues = (index) => series.map((entry) => `${entry.name} ${format(entry.values[index])}`).join(", ");
  const stepWidth = getX(1) - getX(0);
  const tooltips = timestamps.map((timestamp, index) =>
    createSvg(
      "rect",
      { x: getX(index) - stepWidth / 2, width: stepWidth, height: BOTTOM, fill: "transparent" },
      createSvg("title", {}, `${formatTime(timestamp)}: ${formatValues(index)}`),
    ),
  );
  const legend = series.map((entry) =>
    createHtml("span", { class: `badge ${entry.color}` }, `${entry.name} ${format(entry.values.at(-1))}`),
  );
  const label = `${title}: ${formatValues(timestamps.length - 1)}`;
  return renderCard(
    [title, createHtml("span", { class: "align-end row" }, legend)],
    createSvg(
      "svg",
      { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
      yAxis,
      xAxis,
      paths,
      tooltips,
    ),
  );
}
