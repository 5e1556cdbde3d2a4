// Places a graph's nodes: all repel each other, and edges pull. The same graph always gets the same picture.

const STEPS = 300;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
export const CELL = { width: 88, height: 58 };

function settle(points, links) {
  for (let step = 0; step < STEPS; step++) {
    for (const a of points) {
      [a.dx, a.dy] = [-a.x, -a.y];
      for (const b of points) {
        const square = (a.x - b.x) ** 2 + (a.y - b.y) ** 2 + 0.01;
        a.dx += (a.x - b.x) / square;
        a.dy += (a.y - b.y) / square;
      }
    }
    for (const [a, b] of [...links, ...links.map(([a, b]) => [b, a])]) {
      a.dx += (b.x - a.x) * 0.8;
      a.dy += (b.y - a.y) * 0.8;
    }
    for (const point of points) {
      const pace = Math.min(0.1, (0.4 * (1 - step / STEPS)) / (Math.hypot(point.dx, point.dy) || 1));
      point.x += point.dx * pace;
      point.y += point.dy * pace;
    }
  }
}

/** Gives each id its {x, y}. Nodes end on the free cells of a honeycomb, so that no two labels overlap. */
export function layout(nodes, edges, width, height) {
  const spiral = (n) => ({
    x: Math.sqrt(n) * Math.cos(n * GOLDEN_ANGLE),
    y: Math.sqrt(n) * Math.sin(n * GOLDEN_ANGLE),
  });
  const places = new Map(nodes.map((node, n) => [node.id, spiral(n)]));
  const points = [...places.values()];
  settle(
    points,
    edges.map((edge) => [places.get(edge.source), places.get(edge.target)]),
  );
  const filled = Math.min(0.45, 0.15 + nodes.length * 0.04);
  for (const [axis, size] of Object.entries({ x: width, y: height })) {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    for (const point of points)
      point[axis] = size * (0.5 + (filled * (2 * point[axis] - low - high)) / (high - low || 1));
  }
  const [columns, rows] = [Math.floor(width / CELL.width), Math.floor(height / CELL.height)];
  const cells = [];
  for (let row = 0; row < rows; row++) {
    for (let column = 0.5 + (row % 2) / 2; column < columns; column++) {
      cells.push({ x: (column * width) / columns, y: ((row + 0.42) * height) / rows });
    }
  }
  for (const point of points) {
    const distance = (cell) => Math.hypot(cell.x - point.x, cell.y - point.y);
    Object.assign(point, cells.sort((a, b) => distance(b) - distance(a)).pop());
  }
  return places;
}
