// A map that pans, zooms, tells of the spot under the pointer, and can be saved as an image.

import { data } from "../data.js";
import { button, fill, make } from "../dom.js";
import { clamp } from "./ground.js";
import { saveImage, showLegend } from "./legend.js";
import { FONT, fitting, Pane } from "./pane.js";

/**
 * @typedef {object} Scene
 * @property {string} title
 * @property {Box} box
 * @property {Legend} legend
 * @property {(pane: Pane) => void} paint draws on the main map and on each inset.
 * @property {(pane: Pane) => void} annotate draws on the main map alone.
 * @property {(spot: Spot) => string} describe
 * @property {(spot: Spot) => void} [pick]
 * @property {Position} [focus] is what the zoom buttons close in on, while it is in view.
 */

const MOST_PIXELS_PER_DEGREE = 40_000;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class WorldMap {
  /** @type {Scene | undefined} */ #scene;
  /** Where the reader has moved to, if anywhere.
   * @type {import("./pane.js").Camera | undefined} */
  #moved;
  /** @type {Pane[]} */ #panes = [];
  #waiting = 0;
  #canvas = make("canvas", { tabIndex: 0, role: "application" });
  #tip = make("div", { className: "tip", role: "status", hidden: true });
  #buttons = make("div", { className: "zoom" });
  #legend = make("div", { className: "legend" });
  /** @type {d3.ZoomBehavior<HTMLCanvasElement, unknown>} */
  #zoom = d3.zoom();

  /** @param {HTMLElement} holder */
  constructor(holder) {
    const canvas = this.#canvas;
    /** @type {[string, string, () => void][]} */
    const controls = [
      ["+", "Zoom in", () => this.#zoomBy(2)],
      ["−", "Zoom out", () => this.#zoomBy(0.5)],
      ["↺", "Reset the view", () => this.#moveTo(undefined)],
    ];
    const buttons = controls.map(([sign, name, act]) =>
      Object.assign(button(sign, act), { ariaLabel: name, title: name }),
    );
    fill(this.#buttons, ...buttons);
    const saver = button("Save as image", () => {
      if (this.#scene) saveImage(this.#draw(make("canvas"), 2), this.#scene);
    });
    fill(
      holder,
      make("div", { className: "map" }, canvas, this.#tip, this.#buttons),
      make("div", { className: "under" }, this.#legend, saver),
    );
    this.#zoom
      .touchable(true)
      .filter(movesTheMap)
      .wheelDelta((event) => clamp(-event.deltaY * (event.deltaMode ? 0.3 : 0.02), -0.5, 0.5))
      .on("zoom", ({ transform, sourceEvent }) => {
        if (!sourceEvent) return;
        const [lon, y] = transform.invert([canvas.clientWidth / 2, canvas.clientHeight / 2]);
        this.#moved = { lon, y, scale: transform.k };
        this.#redraw();
      });
    d3.select(canvas).call(this.#zoom).on("dblclick.zoom", null);
    canvas.onkeydown = (event) => this.#onKey(event);
    canvas.onmousemove = ({ offsetX, offsetY }) => this.#tell(offsetX, offsetY);
    canvas.onclick = ({ offsetX, offsetY }) => this.#pick(offsetX, offsetY);
    canvas.onmouseleave = canvas.onblur = () => this.#tip.toggleAttribute("hidden", true);
    new ResizeObserver(() => this.#moveTo(this.#moved)).observe(canvas);
  }

  /** The reader's own view stays only if the scene has the same subject as the last.
   * @param {Scene} scene */
  show(scene, sameSubject = false) {
    this.#scene = scene;
    this.#canvas.ariaLabel = `Map: ${scene.title}. Arrow keys pan, plus and minus zoom, Enter reads the middle.`;
    showLegend(this.#legend, scene.legend);
    this.#moveTo(sameSubject ? this.#moved : undefined);
  }

  get #camera() {
    const { clientWidth, clientHeight } = this.#canvas;
    return this.#moved ?? fitting(this.#scene?.box ?? data.ground.box, clientWidth, clientHeight);
  }

  /** @param {import("./pane.js").Camera | undefined} camera */
  #moveTo(camera) {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    this.#moved = camera;
    if (!width) return;
    if (camera) camera.scale = clamp(camera.scale, width / 360, MOST_PIXELS_PER_DEGREE);
    const { lon, y, scale } = this.#camera;
    const transform = d3.zoomIdentity.translate(width / 2, height / 2).scale(scale);
    this.#zoom.scaleExtent([width / 360, MOST_PIXELS_PER_DEGREE]);
    this.#zoom.transform(d3.select(this.#canvas), transform.translate(-lon, -y));
    this.#redraw();
  }

  /** @param {number} factor */
  #zoomBy(factor) {
    const [camera, focus] = [this.#camera, this.#scene?.focus];
    const pane = this.#mainPane(this.#canvas);
    const at = focus && pane.project(focus);
    const [x, y] = factor > 1 && at && pane.sees(at[0], at[1]) ? at : pane.middle;
    this.#moveTo({
      lon: camera.lon + (x - pane.middle[0]) / camera.scale,
      y: camera.y + (y - pane.middle[1]) / camera.scale,
      scale: camera.scale * factor,
    });
  }

  #redraw() {
    this.#tip.hidden = true;
    this.#waiting ||= requestAnimationFrame(() => {
      this.#waiting = 0;
      if (this.#canvas.clientWidth) this.#draw(this.#canvas, devicePixelRatio);
    });
  }

  /** @param {HTMLCanvasElement} canvas */
  #mainPane(canvas) {
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const { clientWidth, clientHeight } = this.#canvas;
    return new Pane(context, new DOMRect(0, 0, clientWidth, clientHeight), this.#camera);
  }

  /** @param {HTMLCanvasElement} canvas @param {number} sharpness */
  #draw(canvas, sharpness) {
    const [scene, main] = [this.#scene, this.#mainPane(canvas)];
    const { context, rect } = main;
    if (!scene) return canvas;
    Object.assign(canvas, { width: rect.width * sharpness, height: rect.height * sharpness });
    context.save();
    context.scale(sharpness, sharpness);
    context.lineJoin = "round";
    const insets = !this.#moved && scene.box === data.ground.box ? insetsOf(main) : [];
    main.taken = [
      [this.#buttons.offsetLeft - 4, 0, rect.right, this.#buttons.offsetHeight + 12],
      [rect.right - 110, rect.bottom - 32, rect.right, rect.bottom],
      ...insets.map(({ rect }) => [rect.left, rect.top, rect.right, rect.bottom]),
    ];
    main.draw(scene.paint);
    scene.annotate(main);
    main.scaleBar();
    for (const [at, inset] of insets.entries()) {
      const { x, y, width, height } = inset.rect;
      inset.draw(scene.paint);
      Object.assign(context, { strokeStyle: "#8d98a3", lineWidth: 0.8, font: `10px ${FONT}` });
      context.strokeRect(x, y, width, height);
      const { name } = data.ground.insets[at];
      inset.write(name, x + 4 + context.measureText(name).width / 2, y + height - 8);
    }
    context.restore();
    this.#panes = [main, ...insets];
    return canvas;
  }

  /** @param {number} x @param {number} y */
  #tell(x, y) {
    const spot = this.#panes.findLast((pane) => pane.sees(x, y))?.spotAt(x, y);
    const [tip, { clientWidth, clientHeight }] = [this.#tip, this.#canvas];
    tip.textContent = (spot && this.#scene?.describe(spot)) || "";
    tip.hidden = !tip.textContent;
    const left = clamp(x - tip.offsetWidth / 2, 4, clientWidth - tip.offsetWidth - 4);
    const top = y < clientHeight / 2 ? y + 16 : y - 12 - tip.offsetHeight;
    tip.style.translate = `${left}px ${top}px`;
    return spot;
  }

  /** @param {number} x @param {number} y */
  #pick(x, y) {
    const spot = this.#tell(x, y);
    if (spot) this.#scene?.pick?.(spot);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [way, { lon, y, scale }] = [ARROWS[event.key], this.#camera];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (way)
      this.#moveTo({ lon: lon - (60 * way[0]) / scale, y: y - (60 * way[1]) / scale, scale });
    else if (factor) this.#zoomBy(factor);
    else if (event.key !== "Enter") return;
    else this.#pick(this.#canvas.clientWidth / 2, this.#canvas.clientHeight / 2);
    event.preventDefault();
  }
}

/** The wheel alone, and one finger, scroll the page. A trackpad's pinch is the wheel with Ctrl.
 * @param {WheelEvent & TouchEvent} event */
function movesTheMap(event) {
  if (event.type === "wheel") return event.ctrlKey || event.metaKey;
  return event.type === "touchstart" ? event.touches.length > 1 : !event.button;
}

/** Side by side in the lower left corner.
 * @param {Pane} main */
function insetsOf({ context, rect }) {
  let left = 6;
  return data.ground.insets.map(({ box }, at) => {
    const width = Math.min(rect.width, 1.7 * rect.height) * (at ? 0.1 : 0.17);
    const own = new DOMRect(left, rect.height - 6 - 0.78 * width, width, 0.78 * width);
    left += width + 5;
    return new Pane(context, own, fitting(box, own.width, own.height));
  });
}
