// Shows the tip of a chart's shape at once, to a mouse, a sliding finger and the
// arrow keys: the browser's own comes late, and only to a mouse.
(() => {
  "use strict";

  const offset = 14;
  const margin = 8;
  /** How many shapes Page Up and Page Down skip. */
  const leap = 10;
  const tip = document.createElement("div");
  tip.className = "tip";
  tip.role = "tooltip";
  tip.hidden = true;
  // A screen reader hears changes only of what stays in the page.
  const spoken = document.createElement("div");
  spoken.className = "spoken";
  spoken.ariaLive = "polite";
  document.body.append(tip, spoken);

  /** @type {SVGElement | undefined} The shape whose tip shows, or last did. */
  let current;
  /** Whether the keys chose it. */
  let keyed = false;
  /** @type {SVGElement | undefined} Stays quiet after Escape, until the pointer has left it. */
  let dismissed;

  /**
   * Lists the shapes that have a tip. It moves the text out of their titles, or
   * the browser would show it a second time.
   * @param {Element} within
   * @returns {SVGElement[]}
   */
  function shapesOf(within) {
    for (const title of within.querySelectorAll("svg title")) {
      title.parentElement?.setAttribute("data-tip", title.textContent ?? "");
      title.remove();
    }
    return [...within.querySelectorAll("[data-tip]")].filter((shape) => shape instanceof SVGElement);
  }

  /**
   * Finds the shape at a point. A finger is wider than a short bar, so it gets
   * the nearest of the row.
   * @param {PointerEvent} event
   * @returns {SVGElement | undefined}
   */
  function shapeAt({ clientX, clientY, pointerType }) {
    // A finger's events all go to where it came down, so their target is no guide.
    const under = document.elementFromPoint(clientX, clientY);
    const row = under?.closest(".bars .row, .plot .columns");
    if (!row) return undefined;
    const shapes = shapesOf(row);
    const hit = shapes.find((shape) => shape === under);
    if (hit || pointerType === "mouse") return hit;
    /** @param {SVGElement} shape */
    const distance = (shape) => {
      const { left, right } = shape.getBoundingClientRect();
      return Math.max(left - clientX, clientX - right, 0);
    };
    return shapes.sort((a, b) => distance(a) - distance(b))[0];
  }

  /**
   * Places the tip after a point along one axis, or before it at the edge.
   * @param {number} point
   * @param {number} size
   * @param {number} room
   * @returns {string}
   */
  function beside(point, size, room) {
    const fits = point + offset + size <= room - margin;
    return `${fits ? point + offset : Math.max(point - offset - size, margin)}px`;
  }

  /**
   * @param {SVGElement} shape
   * @param {number} x
   * @param {number} y
   * @param {boolean} above Set for a finger, whose hand would hide a tip below.
   */
  function show(shape, x, y, above) {
    hide();
    current = shape;
    shape.classList.add("current");
    tip.textContent = shape.dataset.tip ?? "";
    tip.hidden = false;
    tip.style.left = beside(x, tip.offsetWidth, document.documentElement.clientWidth);
    tip.style.top = above ? beside(y - offset, tip.offsetHeight, 0) : beside(y, tip.offsetHeight, window.innerHeight);
  }

  function hide() {
    tip.hidden = true;
    keyed = false;
    current?.classList.remove("current");
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const shape = shapeAt(event);
    // Scrolling under a resting mouse moves it too, by nothing.
    const resting = event.type === "pointermove" && event.movementX === 0 && event.movementY === 0;
    if (keyed && resting) return;
    if (shape !== dismissed || event.type === "pointerdown") dismissed = undefined;
    if (shape && !dismissed) show(shape, event.clientX, event.clientY, event.pointerType === "touch");
    else hide();
  }

  /** @param {SVGElement} shape */
  function showKeyed(shape) {
    const { right, top } = shape.getBoundingClientRect();
    show(shape, right, Math.max(top, 0), false);
    keyed = true;
  }

  /**
   * Returns the index of the shape that a key leads to from the one at i, which
   * is -1 before the first; undefined for a key that is left to the page.
   * @param {string} key
   * @param {SVGElement[]} shapes
   * @param {number} i
   * @returns {number | undefined}
   */
  function destination(key, shapes, i) {
    const rows = shapes.map((shape) => shape.closest(".row"));
    const row = rows[i] ?? null;
    /** @type {Record<string, number | undefined>} */
    const moves = { ArrowLeft: i - 1, ArrowRight: i + 1, Home: 0, End: shapes.length - 1 };
    if (rows[0]) {
      moves.ArrowDown = rows.lastIndexOf(row) + 1;
      moves.ArrowUp = rows.indexOf(rows[rows.indexOf(row) - 1] ?? null);
    } else if (i >= 0) {
      moves.PageDown = i + leap;
      moves.PageUp = i - leap;
    }
    const to = moves[key];
    return to === undefined ? undefined : Math.min(Math.max(to, 0), shapes.length - 1);
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    if (event.key === "Escape") {
      dismissed = current;
      hide();
    }
    const chart = event.target;
    if (!(chart instanceof Element) || !chart.matches(".bars, .plot") || event.altKey || event.ctrlKey || event.metaKey) return;
    const shapes = shapesOf(chart);
    const shape = shapes[destination(event.key, shapes, current ? shapes.indexOf(current) : -1) ?? -1];
    if (!shape) return;
    event.preventDefault();
    shape.scrollIntoView({ block: "nearest" });
    showKeyed(shape);
    const label = shape.closest(".row")?.querySelector(".label")?.firstChild?.textContent ?? "";
    spoken.textContent = tip.textContent?.startsWith(label) ? tip.textContent : `${label}: ${tip.textContent}`;
  }

  document.addEventListener("pointermove", point);
  document.addEventListener("pointerdown", point);
  document.addEventListener("keydown", press);
  document.addEventListener("focusout", () => keyed && hide());
  // A finger that starts to scroll cancels its pointer.
  document.addEventListener("pointercancel", hide);
  document.addEventListener("wheel", hide, { passive: true });
  document.addEventListener("scroll", () => keyed && current && showKeyed(current));
  document.documentElement.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && hide());
})();
