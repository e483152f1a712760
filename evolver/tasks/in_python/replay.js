// Paints one frame of a task's own scene, as evolver/drawing/scene.py does for a figure.
function paintFrame(canvasNamed, replay, trial, frame) {
  const stage = Draw.stage(canvasNamed("scene"), replay.bounds);
  const marksAt = (index) => trial.scenes[index].map((place) => replay.marks[place]);
  for (const [form, numbers, colour, filled] of marksAt(frame)) {
    const style = filled ? { fill: colour } : { stroke: colour, width: 1.5 };
    const [x1, y1, x2, y2] = numbers;
    if (form === "circle") stage.circle(numbers, style);
    if (form === "box") stage.box(x1, y1, x2 - x1, y2 - y1, style);
    if (form === "line") stage.line([[x1, y1], [x2, y2]], style);
  }
  const trail = [];
  for (let index = 0; index <= frame; index++) {
    for (const [form, point] of marksAt(index)) if (form === "trail") trail.push(point);
  }
  stage.line(trail, { stroke: Draw.BLUE, width: 1.5 });
  if (trail.length) stage.circle([...trail.at(-1), 3 / stage.scale], { fill: Draw.BLUE });
  Draw.network(canvasNamed("network"), replay.network, trial.outputs[frame], trial.gases[frame]);
  return `step ${trial.steps[frame] + 1}`;
}
