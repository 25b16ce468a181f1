// A map on a canvas that pans and zooms: Mercator, in degrees, and endless from west to east.

const KM_PER_DEGREE = 111.195;
const FONT = 'system-ui, "Segoe UI", "Noto Sans", sans-serif';
const MAX_PIXELS_PER_DEGREE = 40000;
const TOLERANCES = [0.4, 0.08, 0];

const radians = (degrees) => (degrees * Math.PI) / 180;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const mercator = (lat) => (-Math.asinh(Math.tan(radians(clamp(lat, -85, 85)))) * 180) / Math.PI;
const located = ([lat, lon]) => ({ lat, lon, y: mercator(lat) });

const towns = data.ground.towns.map(([name, ...at]) => ({ name, ...located(at) }));
const land = data.ground.land.map((polygon) => {
  const rings = polygon.map((steps) => {
    const [corners, { steps: perDegree }] = [[], data.ground];
    for (let i = 0, east = 0, north = 0; i < steps.length; i += 2) {
      corners.push([(east += steps[i]) / perDegree, mercator((north += steps[i + 1]) / perDegree)]);
    }
    return corners;
  });
  const [xs, ys] = [0, 1].map((axis) => d3.extent(rings[0], (corner) => corner[axis]));
  return { rings, xs, ys, paths: {} };
});

/** A polygon's path without its details below `tolerance` degrees, made when first needed. */
function landPath({ rings, paths }, tolerance) {
  if (paths[tolerance]) return paths[tolerance];
  const path = new Path2D();
  for (const ring of rings) {
    let last = ring[0];
    path.moveTo(...last);
    for (const corner of ring) {
      if (Math.abs(corner[0] - last[0]) + Math.abs(corner[1] - last[1]) <= tolerance) continue;
      path.lineTo(corner[0], corner[1]);
      last = corner;
    }
    path.closePath();
  }
  return (paths[tolerance] = path);
}

class WorldMap {
  /** `paint(map)` draws over the land. `describe(x, y)` gives a tooltip; `pick(x, y)` a click. */
  constructor(selector, { label, paint, describe, pick }) {
    const holder = d3.select(selector);
    Object.assign(this, { paint, describe, pick, home: data.ground.frame });
    this.canvas = holder.append("canvas").attr("tabindex", 0).attr("role", "application");
    this.canvas.attr("aria-label", `${label}. Arrow keys pan; plus and minus zoom.`);
    this.context = this.canvas.node().getContext("2d");
    this.tip = holder.append("div").attr("class", "tip").attr("hidden", true);
    // The wheel alone scrolls the page. A pinch on a trackpad arrives as the wheel with Ctrl.
    this.zoom = d3
      .zoom()
      .filter((event) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
      .wheelDelta((event) => clamp(-event.deltaY * (event.deltaMode ? 0.3 : 0.02), -0.5, 0.5))
      .on("zoom", ({ transform }) => {
        this.view = transform;
        this.redraw();
      });
    this.canvas
      .call(this.zoom)
      .on("keydown", (event) => this.#onKey(event))
      .on("pointermove.tip click.tip", (event) => this.#showTip(...d3.pointer(event)))
      .on("mouseleave", () => this.tip.attr("hidden", true))
      .on("click.pick", (event) => this.pick?.(...d3.pointer(event)));
    const buttons = holder.append("div").attr("class", "zoom");
    for (const [sign, name, act] of [
      ["+", "Zoom in", () => this.canvas.call(this.zoom.scaleBy, 2)],
      ["−", "Zoom out", () => this.canvas.call(this.zoom.scaleBy, 0.5)],
      ["↺", "Reset the view", () => this.show(this.home)],
    ]) {
      buttons
        .append("button")
        .text(sign)
        .attr("aria-label", name)
        .attr("title", name)
        .on("click", act);
    }
    onResize(holder.node(), () => this.show(this.home));
    this.show(this.home);
  }

  /** Frame a box of west, south, east and north, and make it the view to return to. */
  show(box) {
    this.home = box;
    const node = this.canvas.node();
    if (!node.clientWidth) return;
    [this.width, this.height] = [node.clientWidth, node.clientHeight];
    const [west, south, east, north] = box;
    const [top, bottom, least] = [mercator(north), mercator(south), this.width / 360];
    const fitting = Math.min(this.width / (east - west), this.height / (bottom - top));
    const view = d3.zoomIdentity
      .translate(this.width / 2, this.height / 2)
      .scale(clamp(0.92 * fitting, least, MAX_PIXELS_PER_DEGREE))
      .translate(-(west + east) / 2, -(top + bottom) / 2);
    this.zoom.scaleExtent([least, MAX_PIXELS_PER_DEGREE]);
    this.zoom.translateExtent([
      [-Infinity, -180],
      [Infinity, 180],
    ]);
    this.canvas.call(this.zoom.transform, view);
  }

  /** Pan to a place if it is out of sight. */
  reveal(place) {
    if (!this.sees(...this.project(place)))
      this.canvas.call(this.zoom.translateTo, place.lon, place.y);
  }

  project({ lon, y }) {
    const { k, x: left, y: top } = this.view;
    const turns = Math.round(((this.width / 2 - left) / k - lon) / 360);
    return [left + k * (lon + 360 * turns), top + k * y];
  }

  sees(x, y, margin = 0) {
    return x >= -margin && y >= -margin && x <= this.width + margin && y <= this.height + margin;
  }

  nearest(places, x, y, reach = Infinity) {
    const gap = (place) => Math.hypot(...this.project(place).map((at, axis) => at - [x, y][axis]));
    const best = d3.least(places, gap);
    return best && gap(best) <= reach ? best : undefined;
  }

  get kmPerPixel() {
    return KM_PER_DEGREE / Math.cosh(radians(this.view.invertY(this.height / 2))) / this.view.k;
  }

  redraw() {
    this.tip.attr("hidden", true);
    this.waiting ||= requestAnimationFrame(() => {
      this.waiting = 0;
      this.#draw();
    });
  }

  disc(x, y, radius, fill, edge) {
    const context = this.context;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fillStyle = fill;
    context.fill();
    if (!edge) return;
    Object.assign(context, { strokeStyle: edge.color, lineWidth: edge.width });
    context.stroke();
  }

  /** A line through points of the screen, broken where it leaves one side for the other. */
  line(points, { color, width, dashes = [], halo = false }) {
    const context = this.context;
    context.beginPath();
    for (const [i, [x, y]] of points.entries()) {
      const jumps = i > 0 && Math.abs(x - points[i - 1][0]) > 180 * this.view.k;
      context[jumps ? "moveTo" : "lineTo"](x, y);
    }
    context.setLineDash(dashes);
    for (const [strokeStyle, lineWidth] of [
      ...(halo ? [["white", width + 2.5]] : []),
      [color, width],
    ]) {
      Object.assign(context, { strokeStyle, lineWidth });
      context.stroke();
    }
    context.setLineDash([]);
  }

  /** Draw a circle on the globe, and return its points on the screen. */
  circle({ lat, lon }, radiusKm, style) {
    const shape = d3
      .geoCircle()
      .center([lon, lat])
      .radius(radiusKm / KM_PER_DEGREE)
      .precision(2)();
    const points = shape.coordinates[0].map((at) => this.project(located(at.toReversed())));
    this.line(points, style);
    return points;
  }

  cross(x, y) {
    const arms = [
      [x - 7, y],
      [x + 7, y],
      [x, y],
      [x, y - 7],
      [x, y + 7],
    ];
    this.line(arms, { color: ACCENT, width: 2.5, halo: true });
    this.taken.push([x - 7, y - 7, x + 7, y + 7]);
  }

  /** Write beside a point if there is room, and say whether there was. */
  label(text, x, y, { size = 12, weight = 600, color = INK, gap = 9 } = {}) {
    const context = this.context;
    const short = [...text].length > 28 ? `${[...text].slice(0, 27).join("")}…` : text;
    context.font = `${weight} ${size}px ${FONT}`;
    const [width, half] = [context.measureText(short).width, size * 0.65];
    const [middle, rise] = [x - width / 2, gap + half];
    const beside = [
      [x + gap, y],
      [x - gap - width, y],
      [middle, y - rise],
      [middle, y + rise],
    ];
    for (const [left, level] of gap ? beside : [[middle, y]]) {
      const box = [left, level - half, left + width, level + half];
      const covers = ([l, t, r, b]) => box[0] < r && l < box[2] && box[1] < b && t < box[3];
      if (!this.sees(box[0], box[1]) || !this.sees(box[2], box[3]) || this.taken.some(covers))
        continue;
      Object.assign(context, { strokeStyle: "#ffffffe8", lineWidth: 3.2, fillStyle: color });
      context.strokeText(short, left, level);
      context.fillText(short, left, level);
      this.taken.push([box[0] - 3, box[1], box[2] + 3, box[3]]);
      return true;
    }
    return false;
  }

  nameTowns() {
    if (this.width / this.view.k > 150) return;
    const named = [];
    for (const place of towns) {
      const [x, y] = this.project(place);
      if (!this.sees(x, y) || named.some(([x0, y0]) => Math.hypot(x - x0, y - y0) < 110)) continue;
      if (!this.label(place.name, x, y, { size: 11, weight: 400, color: "#3d4852", gap: 5 }))
        continue;
      this.disc(x, y, 2, "#3d4852", { color: "white", width: 0.8 });
      named.push([x, y]);
    }
  }

  #draw() {
    const [context, ratio, { k, x, y }] = [this.context, devicePixelRatio, this.view];
    Object.assign(context.canvas, { width: this.width * ratio, height: this.height * ratio });
    Object.assign(context, { fillStyle: "#e3ebf2", lineJoin: "round", textBaseline: "middle" });
    context.fillRect(0, 0, context.canvas.width, context.canvas.height);
    const [west, top] = this.view.invert([0, 0]);
    const [east, bottom] = this.view.invert([this.width, this.height]);
    Object.assign(context, { fillStyle: "#fcfcfa", strokeStyle: "#a3adb7", lineWidth: 0.6 / k });
    for (let turn = 360 * Math.round(west / 360); turn - 180 < east; turn += 360) {
      context.setTransform(k * ratio, 0, 0, k * ratio, (x + k * turn) * ratio, y * ratio);
      const paths = land
        .filter(
          ({ xs, ys }) =>
            xs[0] + turn < east && xs[1] + turn > west && ys[0] < bottom && ys[1] > top,
        )
        .map((polygon) =>
          landPath(
            polygon,
            TOLERANCES.find((degrees) => k * degrees < 1.5),
          ),
        );
      for (const path of paths) context.fill(path, "evenodd");
      for (const path of paths) context.stroke(path);
    }
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.taken = [
      [this.width - 50, 0, this.width, 120],
      [0, this.height - 34, 120, this.height],
    ];
    this.paint(this);
    this.#drawScale();
  }

  #drawScale() {
    if (this.width / this.view.k > 150) return; // the scale differs too much across the map
    const length = d3.tickStep(0, 70 * this.kmPerPixel, 1);
    const [right, y] = [12 + length / this.kmPerPixel, this.height - 10];
    this.line(
      [
        [12, y - 4],
        [12, y],
        [right, y],
        [right, y - 4],
      ],
      { color: INK, width: 1, halo: true },
    );
    this.taken = [];
    this.label(km(length), (12 + right) / 2, y - 11, { size: 11, weight: 400, gap: 0 });
  }

  #showTip(x, y) {
    const text = this.describe(x, y);
    this.tip.attr("hidden", text ? null : true).text(text);
    const [onLeft, onTop] = [x < this.width / 2, y < this.height / 2];
    this.tip
      .style("left", onLeft ? `${x + 12}px` : null)
      .style("right", onLeft ? null : `${this.width - x + 12}px`)
      .style("top", onTop ? `${y + 12}px` : null)
      .style("bottom", onTop ? null : `${this.height - y + 12}px`);
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const way = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[
      event.key
    ];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    const middle = [this.width / 2, this.height / 2];
    if (way)
      this.canvas.call(this.zoom.translateBy, ...way.map((sign) => (60 * sign) / this.view.k));
    else if (factor) this.canvas.call(this.zoom.scaleBy, factor);
    else if (event.key !== "Enter") return;
    else if (this.pick) this.pick(...middle);
    else this.#showTip(...middle);
    event.preventDefault();
  }
}
