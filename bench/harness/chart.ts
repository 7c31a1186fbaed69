import { formatNumber } from "./report.js";

/** One group of horizontal bars on a scale that starts at zero. Labels that start with "crdkit" stand out. */
export interface Panel {
  readonly title: string;
  readonly values: readonly { readonly label: string; readonly value: number }[];
}

const width = 720;
const margin = 16;
const barsStart = 260;
const longestBar = 390;
const rowHeight = 24;

/** An SVG document with the panels one below another. It has its own background, for dark pages. */
export function drawChart(panels: readonly Panel[]): string {
  const elements: string[] = [];
  let y = 0;
  for (const { title, values } of panels) {
    y += 1.5 * rowHeight;
    elements.push(`<text x="${margin}" y="${y}" font-weight="bold">${escaped(title)}</text>`);
    const largest = Math.max(...values.map(({ value }) => value));
    for (const { label, value } of values) {
      y += rowHeight;
      const length = Math.max(1, Math.round((longestBar * value) / largest));
      const colour = label.startsWith("crdkit") ? "#0969da" : "#afb8c1";
      elements.push(
        `<text x="${barsStart - 8}" y="${y}" text-anchor="end">${escaped(label)}</text>`,
        `<rect x="${barsStart}" y="${y - 13}" width="${length}" height="17" fill="${colour}"/>`,
        `<text x="${barsStart + length + 6}" y="${y}">${formatNumber(value)}</text>`,
      );
    }
  }
  const size = `width="${width}" height="${y + rowHeight}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<rect ${size} fill="#ffffff"/>`,
    ...elements,
    "</svg>\n",
  ].join("\n");
}

function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}
