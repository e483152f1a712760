// Paints one frame of the gantry's replay, as replay.py does for a GIF.
function paintFrame(canvasNamed, replay, trial, frame) {
  const [x, y, heading] = trial.poses[frame];
  const path = trial.poses.slice(0, frame + 1);
  Draw.arena(canvasNamed("arena"), replay.arena, trial.layout, [path], { x, y, heading });
  Draw.pixels(canvasNamed("pixels"), replay.network, trial.pixels[frame], trial.shapes[frame]);
  Draw.network(canvasNamed("network"), replay.network, trial.outputs[frame], trial.gases[frame]);
  return `${trial.seconds[frame].toFixed(1)} s`;
}
