import { FONT, resolveColor } from "../ui/theme";
import type { Frame } from "./model";
import type { Outline, Picture } from "./shapes";

/** Paints in CSS pixels from the context's origin. */
export function paint(context: CanvasRenderingContext2D, picture: Picture, frame: Frame, dark: boolean): void {
  const draw = ({ paths, stroke, fill, width = 1, dash = [], opacity = 1 }: Outline) => {
    context.beginPath();
    for (const path of paths) {
      context.moveTo(path[0] as number, path[1] as number);
      for (let index = 2; index < path.length; index += 2)
        context.lineTo(path[index] as number, path[index + 1] as number);
      if (fill) context.closePath();
    }
    context.globalAlpha = opacity;
    if (fill) {
      context.fillStyle = resolveColor(fill, dark);
      context.fill();
    }
    if (stroke) {
      context.strokeStyle = resolveColor(stroke, dark);
      context.lineWidth = width;
      context.setLineDash(dash);
      context.stroke();
    }
  };

  context.lineJoin = "round";
  context.save();
  context.beginPath();
  context.rect(0, 0, frame.width, frame.height);
  context.clip();
  picture.inside.forEach(draw);
  context.restore();
  picture.above.forEach(draw);

  context.globalAlpha = 1;
  context.font = `11px ${FONT}`;
  context.textBaseline = "alphabetic";
  for (const { text, x, y, color, align } of picture.captions) {
    context.fillStyle = resolveColor(color, dark);
    context.textAlign = align;
    context.fillText(text, x, y);
  }
}
