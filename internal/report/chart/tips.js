// Shows the tip of a chart's shape at once, and to a finger too: the browser's
// own comes late, and only to a mouse.
(() => {
  "use strict";

  const offset = 14;
  const margin = 8;
  const tip = document.createElement("div");
  tip.className = "tip";
  tip.role = "tooltip";
  tip.hidden = true;
  document.body.append(tip);

  /**
   * Returns a shape's tip. It moves the text out of the shape's title, or the
   * browser would show it a second time.
   * @param {EventTarget | null} shape
   * @returns {string | undefined}
   */
  function tipOf(shape) {
    if (!(shape instanceof SVGElement)) return undefined;
    const title = shape.querySelector(":scope > title");
    if (title) {
      shape.dataset.tip = title.textContent ?? "";
      title.remove();
    }
    return shape.dataset.tip;
  }

  /**
   * Places the tip after the pointer along one axis, or before it at the edge.
   * @param {number} pointer
   * @param {number} size
   * @param {number} room
   * @returns {string}
   */
  function beside(pointer, size, room) {
    const fits = pointer + offset + size <= room - margin;
    return `${fits ? pointer + offset : Math.max(pointer - offset - size, margin)}px`;
  }

  /** @param {PointerEvent} event */
  function show(event) {
    const text = tipOf(event.target);
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = beside(event.clientX, tip.offsetWidth, document.documentElement.clientWidth);
    tip.style.top = beside(event.clientY, tip.offsetHeight, window.innerHeight);
  }

  function hide() {
    tip.hidden = true;
  }

  document.addEventListener("pointermove", show);
  document.addEventListener("pointerdown", show);
  // A finger that starts to scroll cancels its pointer.
  document.addEventListener("pointercancel", hide);
  document.addEventListener("wheel", hide, { passive: true });
  document.documentElement.addEventListener("mouseleave", hide);
})();
