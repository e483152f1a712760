// Paints the geometry of evolver/drawing/geometry.py onto canvases. The colours are Okabe and Ito's.
const Draw = (() => {
  const INK = "#1c2430", FAINT = "#5b6675", LINE = "#d5dae1";
  const BLUE = "#0072b2", VERMILION = "#d55e00";
  const GASES = ["0,158,115", "204,121,167", "230,159,0", "86,180,233"];

  // A cleared canvas whose drawing functions take world coordinates, with y up, fitted into the given box.
  function stage(canvas, [left, bottom, right, top]) {
    const ratio = window.devicePixelRatio || 1, width = canvas.clientWidth, height = canvas.clientHeight;
    canvas.width = width * ratio;
    canvas.height = height * ratio;
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.lineJoin = "round";
    pen.textBaseline = "middle";
    const scale = Math.min(width / (right - left), height / (top - bottom));
    const at = ([x, y]) => [width / 2 + (x - (left + right) / 2) * scale, height / 2 - (y - (bottom + top) / 2) * scale];
    const finish = ({ fill, stroke, width = 1, dash = [] }) => {
      Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
      pen.setLineDash(dash);
      if (fill) pen.fill();
      if (stroke) pen.stroke();
    };
    return {
      pen, at, scale, width, height,
      line(points, style, closed) {
        pen.beginPath();
        for (const point of points) pen.lineTo(...at(point));
        if (closed) pen.closePath();
        finish(style);
      },
      box(x, y, across, up, style) {
        this.line([[x, y], [x + across, y], [x + across, y + up], [x, y + up]], style, true);
      },
      curve([start, ...rest], style) {
        pen.beginPath();
        pen.moveTo(...at(start));
        pen.bezierCurveTo(...rest.flatMap(at));
        finish(style);
      },
      circle([x, y, radius], style) {
        pen.beginPath();
        pen.arc(...at([x, y]), radius * scale, 0, 2 * Math.PI);
        finish(style);
      },
      text(text, point, colour = INK, align = "center", size = 11) {
        Object.assign(pen, { fillStyle: colour, textAlign: align, font: `${size}px system-ui, sans-serif` });
        pen.fillText(text, ...at(point));
      },
    };
  }

  // Paths that follow each other, dotted across the gaps between them.
  function trail(s, paths) {
    paths.forEach((path, index) => {
      if (index) s.line([paths[index - 1].at(-1), path[0]], { stroke: VERMILION, width: 2, dash: [2, 4] });
      s.line(path, { stroke: BLUE, width: 2 });
    });
  }

  // For a robot whose arena is unknown: its paths alone, fitted to the canvas.
  function track(canvas, paths, pose) {
    const points = [...paths.flat(), [pose.x, pose.y]], margin = 100;
    const xs = points.map(([x]) => x), ys = points.map(([, y]) => y);
    const s = stage(canvas, [Math.min(...xs) - margin, Math.min(...ys) - margin, Math.max(...xs) + margin, Math.max(...ys) + margin]);
    trail(s, paths);
    s.circle([pose.x, pose.y, 4 / s.scale], { fill: BLUE });
  }

  // Stands in for a picture that can't be drawn.
  function absent(canvas, text) {
    const s = stage(canvas, [0, 0, 1, 1]);
    s.box(0, 0, 1, 1, { stroke: LINE, dash: [4, 4] });
    s.text(text, [0.5, 0.5], FAINT, "center", 13);
  }

  function arena(canvas, geometry, layout, paths, pose) {
    const [width, depth] = geometry.size, margin = width / 100;
    const s = stage(canvas, [-margin, -margin, width + margin, depth + geometry.headroom + margin]);
    s.box(0, 0, width, depth, { fill: "#f7f8fa", stroke: FAINT });
    if (layout) for (const shape of [layout.triangle, layout.rectangle]) s.line(shape, { fill: "white", stroke: INK, width: 1.5 }, true);
    s.box(0, 0, width, depth, {});
    s.pen.clip();
    if (layout) s.circle(layout.goal, { stroke: FAINT, dash: [4, 4] });
    trail(s, paths);
    if (!pose) return;
    const ray = (angle, length) => [pose.x + length * Math.cos(pose.heading + angle), pose.y + length * Math.sin(pose.heading + angle)];
    const half = geometry.fov_deg * Math.PI / 360;
    s.line([ray(0, 0), ray(-half, 2 * width), ray(half, 2 * width)], { fill: "rgba(240,228,66,0.2)" }, true);
    s.circle([pose.x, pose.y, geometry.radius], { fill: "rgba(0,114,178,0.15)", stroke: BLUE, width: 1.5 });
    s.line([ray(0, 0), ray(0, geometry.radius)], { stroke: INK, width: 2 });
  }

  function pixels(canvas, geometry, values, shapes = []) {
    const size = geometry.image, s = stage(canvas, [-3, -3, size + 3, size + 3]);
    s.circle([size / 2, size / 2, size / 2], { fill: "#d3d9e0", stroke: FAINT });
    s.pen.save();
    s.pen.clip();
    for (const shape of shapes) s.line(shape, { fill: "white" }, true);
    s.pen.restore();
    s.line([[0, size / 2], [size, size / 2]], { stroke: "#b4bcc7" });
    s.line([[size / 2, 0], [size / 2, size]], { stroke: "#b4bcc7" });
    geometry.pixels.forEach(({ node, row, column, label }, index) => {
      const value = values?.[index] ?? 0, grey = Math.round(255 * value), y = size - row - 0.5, isWhite = value > 0.9;
      s.box(column - 0.4, y - 0.9, 1.8, 1.8, { fill: `rgb(${grey},${grey},${grey})`, stroke: isWhite ? VERMILION : INK, width: isWhite ? 2.5 : 1 });
      s.text(node, label);
    });
  }

  function cloud(s, node, level, isFlat) {
    const [x, y] = s.at(node.cloud), colour = GASES[node.gas - 1];
    const fade = s.pen.createRadialGradient(x, y, 0, x, y, node.cloud[2] * s.scale);
    for (const share of [0, 0.25, 0.5, 0.75, 1]) fade.addColorStop(share, `rgba(${colour},${0.85 * level * (isFlat ? 0.5 : Math.exp(-2 * share))})`);
    s.circle(node.cloud, { fill: fade, stroke: `rgba(${colour},0.8)`, dash: node.gas % 2 ? [] : [2, 3] });
  }

  function network(canvas, geometry, outputs, gases) {
    const s = stage(canvas, [-0.13, -0.13, 1.13, 1.13]);
    s.box(0, 0, 1, 1, { stroke: LINE });
    s.pen.save();
    s.pen.clip();
    geometry.nodes.forEach((node, index) => node.gas && cloud(s, node, gases?.[index] ?? 0, geometry.flat_clouds));
    s.pen.restore();
    for (const { weight, curve, head } of geometry.links) {
      s.curve(curve, { stroke: FAINT, width: Math.min(Math.abs(weight), 2), dash: weight < 0 ? [4, 3] : [] });
      s.line(head, { fill: FAINT }, true);
    }
    geometry.nodes.forEach(({ id, at: [x, y], role, beside, sees }, index) => {
      const output = outputs?.[index] ?? 0, radius = geometry.radius, strength = Math.min(Math.abs(output), 1);
      const fill = `color-mix(in srgb, ${output > 0 ? VERMILION : BLUE} ${100 * strength}%, white)`;
      if (sees) s.box(x - radius, y - radius, 2 * radius, 2 * radius, { fill, stroke: INK });
      else s.circle([x, y, radius], { fill, stroke: INK });
      s.text(id, [x, y], strength > 0.6 ? "white" : INK, "center", 10);
      if (role && beside) s.text(role, [x, y + 1.8 * radius], INK, x < 0.5 ? "left" : "right");
      else if (role) s.text(role, [x < 0.5 ? -0.05 : 1.05, y < 0.5 ? -0.108 : 1.108], FAINT, x < 0.5 ? "left" : "right");
    });
  }

  // A bar for each value, either side of 0, with its name and its number. The scale is 1, or the largest value.
  function bars(canvas, names = [], values = []) {
    const width = canvas.clientWidth, height = canvas.clientHeight, s = stage(canvas, [0, 0, width, height]);
    const count = Math.max(names.length, values.length), shown = Math.min(count, Math.floor(height / 14) - 1);
    const pitch = Math.min(32, height / (shown + 1)), zero = 0.62 * width, reach = 0.2 * width;
    const largest = Math.max(1, ...values.map(Math.abs));
    for (let index = 0; index < shown; index++) {
      const y = height - pitch * (index + 0.5), value = values[index] ?? 0, name = names[index] ?? `${index}`;
      s.text(name.length > 22 ? `${name.slice(0, 21)}…` : name, [0, y], INK, "left", 12);
      s.box(zero - reach, y - 0.3 * pitch, 2 * reach, 0.6 * pitch, { stroke: LINE });
      s.box(zero, y - 0.3 * pitch, reach * value / largest, 0.6 * pitch, { fill: value > 0 ? VERMILION : BLUE });
      if (index < values.length) s.text(value.toPrecision(3), [width, y], FAINT, "right", 12);
    }
    if (count > shown) s.text(`and ${count - shown} more`, [0, pitch / 2], FAINT, "left", 12);
  }

  // Each series is {label, points}. The axes start at 0 and end at `right` and `top`.
  function chart(canvas, series, { right, bottom = 0, top, across, up }) {
    const width = canvas.clientWidth, height = canvas.clientHeight, s = stage(canvas, [0, 0, width, height]);
    const place = ([x, y]) => [38 + (width - 44) * x / right, 22 + (height - 44) * Math.min((y - bottom) / (top - bottom), 1)];
    for (const value of [bottom, (bottom + top) / 2, top]) {
      s.line([place([0, value]), place([right, value])], { stroke: LINE });
      s.text(+value.toPrecision(3), [33, place([0, value])[1]], FAINT, "right");
    }
    s.text(up, [0, height - 7], FAINT, "left");
    s.text(across, [width - 6, 8], FAINT, "right");
    series.forEach(({ label, points }, index) => {
      const colour = [BLUE, VERMILION][index];
      s.line(points.map(place), { stroke: colour, width: 1.5 });
      s.text(label, [width - 6 - 70 * index, height - 7], colour, "right");
    });
  }

  return { INK, FAINT, BLUE, VERMILION, GASES, stage, arena, track, absent, pixels, network, bars, chart };
})();
