import type { Point, Rect } from "./desktop.ts";

export function contains({ x, y, width, height }: Rect, point: Point): boolean {
  return point.x >= x && point.x < x + width && point.y >= y && point.y < y + height;
}

export function overlap(a: Rect, b: Rect, round = (edge: number): number => edge): Rect | undefined {
  const [x, y] = [round(Math.max(a.x, b.x)), round(Math.max(a.y, b.y))];
  const width = round(Math.min(a.x + a.width, b.x + b.width)) - x;
  const height = round(Math.min(a.y + a.height, b.y + b.height)) - y;
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}
