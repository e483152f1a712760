// Paints one frame of the crayfish's replay, as replay.py does for a GIF.
const { INK, FAINT, BLUE, VERMILION, GASES } = Draw;

// A trail is broken where its animal wraps round an edge.
function paintTrail(stage, side, places, colour) {
  for (let index = 1; index < places.length; index++) {
    const from = places[index - 1];
    const to = places[index];
    const hasWrapped = Math.hypot(to[0] - from[0], to[1] - from[1]) >= side / 2;
    if (!hasWrapped) stage.line([from, to], { stroke: colour });
  }
}

function paintPond(canvas, { side, shelter, trail }, life, frame) {
  const stage = Draw.stage(canvas, [-8, -8, side + 8, side + 8]);
  const recent = (places) => places.slice(Math.max(0, frame - trail), frame + 1);
  const around = ([x, y], corners) => corners.map(([right, up]) => [x + right, y + up]);
  stage.box(0, 0, side, side, { fill: "#f7f8fa", stroke: FAINT });
  stage.box(...shelter, { fill: "#d3d9e0", stroke: FAINT });
  stage.line(around(life.food[frame], [[-8, 0], [0, 8], [8, 0], [0, -8]]), { fill: `rgb(${GASES[0]})` }, true);
  paintTrail(stage, side, recent(life.crayfish), BLUE);
  paintTrail(stage, side, recent(life.predator), VERMILION);
  stage.circle([...life.crayfish[frame], 5], { fill: BLUE });
  stage.line(around(life.predator[frame], [[-8, -6], [8, -6], [0, 9]]), { fill: VERMILION }, true);
}

function paintActivations(canvas, { behaviours, scale: [threshold, most] }, life, frame) {
  const stage = Draw.stage(canvas, [-0.4 * most, -0.2 * most, 1.05 * most, 1.25 * most]);
  const top = 1.2 * most;
  const pitch = top / behaviours.length;
  behaviours.forEach((name, index) => {
    const y = top - (index + 1) * pitch;
    const isChosen = name === life.choices[frame];
    stage.box(0, y + 0.15 * pitch, life.activations[frame][index], 0.7 * pitch, { fill: isChosen ? VERMILION : BLUE });
    stage.text(name, [-0.02 * most, y + pitch / 2], isChosen ? VERMILION : INK, "right");
  });
  stage.line([[0, top], [0, 0], [most, 0]], { stroke: FAINT });
  stage.line([[threshold, 0], [threshold, top]], { stroke: FAINT, dash: [4, 3] });
  for (const value of [0, threshold, most]) stage.text(value, [value, -0.05 * most], FAINT);
  stage.text("activation", [most / 2, -0.12 * most], FAINT);
}

function paintEnergy(canvas, life, frame) {
  const points = life.energy.slice(0, frame + 1).map((energy, index) => [life.steps[index], energy]);
  const right = life.steps.at(-1);
  const top = Math.ceil(Math.max(...life.energy));
  Draw.chart(canvas, [{ label: "", points }], { right, top, across: `steps 0 to ${right}`, up: "energy" });
}

function paintFrame(canvasNamed, replay, life, frame) {
  paintPond(canvasNamed("pond"), replay, life, frame);
  paintActivations(canvasNamed("activations"), replay, life, frame);
  paintEnergy(canvasNamed("energy"), life, frame);
  const context = life.contexts ? `, in context ${life.contexts[frame]}` : "";
  return `step ${life.steps[frame]}, ${life.choices[frame]}${context}`;
}
