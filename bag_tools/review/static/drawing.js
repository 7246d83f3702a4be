// Dragging on the stage draws a box. A click moves the close-up.

import { byId } from "./api.js";

const CLICK_PX = 4;

// Both callbacks get pixels of the frame.
export function enableDrawing(onBox, onClick) {
  byId("stage").addEventListener("pointerdown", (down) => {
    const svg = down.target.closest(".scene")?.querySelector("svg");
    const scrolls = down.pointerType === "touch" && !byId("touch").checked;
    if (!svg || down.button !== 0 || scrolls || svg.closest(".unreadable")) return;

    const toFrame = svg.getScreenCTM().inverse();
    const point = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(toFrame);
    const start = point(down);
    svg.insertAdjacentHTML("beforeend", '<g class="mark drawn pending"><path class="line"/></g>');
    const pending = svg.lastElementChild;

    svg.setPointerCapture(down.pointerId);
    svg.onpointermove = (move) => {
      const { x, y } = point(move);
      pending.firstChild.setAttribute("d", `M${start.x} ${start.y}H${x}V${y}H${start.x}z`);
    };
    svg.onpointerup = (up) => {
      const { x, y } = point(up);
      const moved = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY);
      if (moved < CLICK_PX) onClick({ x: Math.round(x), y: Math.round(y) });
      else onBox([start.x, start.y, x, y]);
    };
    svg.onlostpointercapture = () => {
      svg.onpointermove = svg.onpointerup = null;
      pending.remove();
    };
  });
}
